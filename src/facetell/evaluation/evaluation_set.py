"""The samples on which a set of detectors is compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from facetell.datasets.manifest import Sample, compute_fingerprints
from facetell.datasets.scoring import group_video_frames
from facetell.datasets.selection import Selection
from facetell.datasets.splits import sample_per_class
from facetell.errors import DataError
from facetell.evaluation.models import TrainedModel
from facetell.evaluation.options import Level
from facetell.media.formats import VIDEO_SUFFIXES


def is_video_file(sample: Sample) -> bool:
    return sample.path.suffix.lower() in VIDEO_SUFFIXES


@dataclass(frozen=True)
class EvaluationSet:
    """`warnings` name the samples that were excluded from `selection`, or that inflate its metrics.

    `file_fingerprints` are hashes of the files' contents. They are computed only if a model is evaluated.
    """

    selection: Selection
    samples: list[Sample]
    warnings: list[str]
    file_fingerprints: Mapping[Path, str]

    @cached_property
    def indices_by_level(self) -> dict[Level, list[list[int]]]:
        """The sample indices of each frame and each video. A level without members is absent."""
        samples = self.samples
        levels: dict[Level, list[list[int]]] = {
            "frame": [[index] for index, sample in enumerate(samples) if not is_video_file(sample)],
            "video": [
                indices
                for indices in group_video_frames(samples)
                if samples[indices[0]].video or is_video_file(samples[indices[0]])
            ],
        }
        return {level: members for level, members in levels.items() if members}

    def get_members(self, level: Level) -> list[Sample]:
        """Return the frames, or the first sample of each video."""
        return [self.samples[indices[0]] for indices in self.indices_by_level[level]]


def _select_shared_split(
    selection: Selection, split: str, models: Sequence[TrainedModel]
) -> tuple[list[Sample], list[str]]:
    """Select the samples that are in `split` for every model: by its run's own assignment, or else the manifest's."""
    assignments = [model.assignment for model in models] or [None]
    distinct_assignments = [item for index, item in enumerate(assignments) if item not in assignments[:index]]
    first, *others = (selection.load_samples(split, assignment) for assignment in distinct_assignments)
    path_sets = [{sample.path for sample in samples} for samples in (first, *others)]
    shared_paths, all_paths = set.intersection(*path_sets), set.union(*path_sets)
    if not shared_paths:
        raise DataError(f"the models' runs split {selection.name} differently, and share no {split} sample")
    warnings = []
    if shared_paths != all_paths:
        warnings.append(
            f"the models' runs split {selection.name} differently: only the {len(shared_paths):,} of "
            f"{len(all_paths):,} samples that are in every run's {split} split are evaluated"
        )
    return [sample for sample in first if sample.path in shared_paths], warnings


def _exclude_training_data(
    samples: list[Sample], fingerprints: Mapping[Path, Sequence[str]], split: str, models: Sequence[TrainedModel]
) -> tuple[list[Sample], list[str]]:
    """Exclude samples whose file or group a model was trained on. For the splits train and all, only warn."""
    overlaps = [{path for path, marks in fingerprints.items() if not m.fingerprints.isdisjoint(marks)} for m in models]
    if not (paths := set().union(*overlaps)):
        return samples, []
    names = dict.fromkeys(f"'{model.name}'" for model, overlap in zip(models, overlaps, strict=True) if overlap)
    cause = (
        f"{len(paths):,} of {len(samples):,} samples, or their groups, were in the training data of {', '.join(names)}"
    )
    if split.lower().startswith(("train", "all")):
        return samples, [f"{cause}, so the metrics are inflated"]
    if len(paths) == len(samples):
        raise DataError(f"{cause}; choose other data, or the split `all` to score them regardless")
    return [sample for sample in samples if sample.path not in paths], [f"{cause}, and are excluded for every detector"]


def load_evaluation_set(
    selection: Selection, split: str, models: Sequence[TrainedModel], class_limit: int | None = None
) -> EvaluationSet:
    """Select the samples of `split` that none of `models` was trained on, at most `class_limit` per class."""
    samples, split_warnings = _select_shared_split(selection, split, models)
    samples = sample_per_class(samples, class_limit) if class_limit else samples
    if models and (video := next(filter(is_video_file, samples), None)):
        raise DataError(
            f"{video.path} is a video, not a face crop; run `facetell prepare` first, "
            "or `facetell scan --output` and pass its file as --predictions"
        )
    fingerprints = {sample.path: compute_fingerprints(sample) for sample in samples} if models else {}
    samples, overlap_warnings = _exclude_training_data(samples, fingerprints, split, models)
    file_fingerprints = {path: marks[0] for path, marks in fingerprints.items()}
    return EvaluationSet(selection, samples, split_warnings + overlap_warnings, file_fingerprints)
