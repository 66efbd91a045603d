"""Uncalibrated logits of a manifest's crops, in constant memory."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from facetell.arrays import Floats, Rgb
from facetell.datasets.manifest import Sample
from facetell.inference.classifier import GPU_BATCH, ForgeryClassifier
from facetell.parallel import map_ordered
from facetell.progress import track_progress


def score_samples(
    classifier: ForgeryClassifier, samples: Sequence[Sample], transform: Callable[[Rgb], Rgb] = lambda crop: crop
) -> Floats:
    """Return the uncalibrated logit of each sample's image, after `transform`."""

    def score_batch(batch: Sequence[Sample]) -> Floats:
        return classifier.predict_logits([transform(sample.read_image()) for sample in batch], logits_only=True).logits

    logits = map_ordered(score_batch, itertools.batched(samples, GPU_BATCH, strict=False))
    return np.concatenate(list(track_progress(logits, "Scoring", math.ceil(len(samples) / GPU_BATCH))))


def group_video_frames(samples: Sequence[Sample]) -> list[list[int]]:
    """Return the sample indices of each video. A sample without `video` forms a list of its own."""
    indices_by_video: dict[object, list[int]] = {}
    for index, sample in enumerate(samples):
        indices_by_video.setdefault(sample.video_key, []).append(index)
    return list(indices_by_video.values())


def pool_video_logits(samples: Sequence[Sample], logits: Floats) -> tuple[list[Sample], Floats]:
    """Return the first sample of each video, and the mean of its frames' logits."""
    videos = group_video_frames(samples)
    return [samples[indices[0]] for indices in videos], np.array([logits[indices].mean() for indices in videos])
