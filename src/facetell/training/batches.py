"""Samples as tensors, for training and for validation."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from facetell.arrays import Floats, Rgb
from facetell.augmentation.blending import Region, create_graft, create_self_blend
from facetell.augmentation.transforms import resize_image
from facetell.datasets.manifest import FAKE, LANDMARK_COUNT, REAL, Sample
from facetell.errors import DataError
from facetell.inference.inputs import InputFormat, create_input_batch
from facetell.training.augment import augment_image, augment_landmarks
from facetell.training.recipe import Recipe
from facetell.training.sampling import BatchSampler, Draw

VALIDATION_BATCH_SIZE = 16


class Batch(NamedTuple):
    """N images. The fields from `pairs` on are those that a network's `loss` may name as parameters."""

    images: Tensor
    labels: Tensor
    batch_index: int
    pairs: Tensor = torch.empty(0, 2, dtype=torch.long)
    """K x 2: the index of a real image, and that of the fake made from it."""
    masks: Tensor = torch.empty(0)
    """N x mask_size x mask_size: the forged fraction of each cell, or NaN for a fake whose mask is unknown."""
    landmarks: Tensor = torch.empty(0)
    """N x 5 x 2, in fractions of the side, or NaN where they are unknown."""
    methods: Sequence[str] = ()


class _Example(NamedTuple):
    """One image with its annotations, before augmentation."""

    image: Rgb
    label: int
    method: str
    mask: Floats | None
    landmarks: Floats | None


def _read_example(sample: Sample) -> _Example:
    return _Example(sample.read_image(), sample.label, sample.method, sample.read_mask(), sample.parse_landmarks())


def _create_blend(examples: Sequence[_Example], regions: Sequence[Region], rng: np.random.Generator) -> _Example:
    region = regions[int(rng.integers(len(regions)))] if len(regions) > 1 else regions[0]
    images = [example.image for example in examples]
    if len(images) == 1:
        method, blend = "blend", create_self_blend(images[0], rng, region=region)
    elif images[0].shape == images[1].shape:
        method, blend = "graft", create_graft(images[0], images[1], region, rng)
    else:
        raise DataError(f"draw 'grafts' needs pixel-aligned pairs, not {images[0].shape} and {images[1].shape}")
    return _Example(blend.image, FAKE, method, blend.mask / blend.mask.max(), examples[0].landmarks)


def _load_examples(draw: Draw, rng: np.random.Generator) -> list[_Example]:
    examples = [_read_example(sample) for sample in draw.samples]
    return [examples[0], _create_blend(examples, draw.regions, rng)] if draw.regions else examples


class TrainingBatches(Dataset[Batch]):
    def __init__(self, sampler: BatchSampler, recipe: Recipe, input_format: InputFormat, mask_size: int) -> None:
        self.sampler, self.input_format, self.mask_size = sampler, input_format, mask_size
        self.augment, self.seed = recipe.augment, recipe.run.seed

    def _create_mask(self, example: _Example, seed: int) -> Floats:
        if example.label == REAL or example.mask is None:
            return np.full((self.mask_size, self.mask_size), 0 if example.label == REAL else np.nan)
        mask = resize_image((255 * example.mask).astype(np.uint8), self.mask_size)
        return augment_image(mask, self.augment, seed, is_mask=True) / 255

    def _create_landmarks(self, example: _Example, seed: int) -> Floats:
        if example.landmarks is None:
            return np.full((LANDMARK_COUNT, 2), np.nan)
        return augment_landmarks(example.landmarks, self.augment, seed)

    def __getitem__(self, batch_index: int) -> Batch:
        rng = np.random.default_rng([self.seed, batch_index])
        seeded_examples: list[tuple[_Example, int]] = []
        pairs = []
        for draw in self.sampler.get_draws(batch_index):
            examples, seed = _load_examples(draw, rng), int(rng.integers(2**63))
            if len(examples) == 2:
                pairs.append((len(seeded_examples), len(seeded_examples) + 1))
            seeded_examples += [(example, seed) for example in examples]
        crops = [augment_image(example.image, self.augment, seed) for example, seed in seeded_examples]
        return Batch(
            torch.from_numpy(create_input_batch(crops, self.input_format)),
            torch.tensor([example.label for example, _ in seeded_examples]),
            batch_index,
            torch.tensor(pairs, dtype=torch.long).reshape(-1, 2),
            torch.from_numpy(np.array([self._create_mask(*item) for item in seeded_examples], np.float32)),
            torch.from_numpy(np.array([self._create_landmarks(*item) for item in seeded_examples], np.float32)),
            [example.method for example, _ in seeded_examples],
        )


class ValidationBatches(Dataset[Batch]):
    def __init__(self, samples: Sequence[Sample], input_format: InputFormat) -> None:
        self.samples, self.input_format = samples, input_format

    def __len__(self) -> int:
        return math.ceil(len(self.samples) / VALIDATION_BATCH_SIZE)

    def __getitem__(self, batch_index: int) -> Batch:
        samples = self.samples[batch_index * VALIDATION_BATCH_SIZE : (batch_index + 1) * VALIDATION_BATCH_SIZE]
        images = create_input_batch([sample.read_image() for sample in samples], self.input_format)
        return Batch(torch.from_numpy(images), torch.tensor([sample.label for sample in samples]), batch_index)
