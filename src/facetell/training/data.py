"""The validated train and validation samples of a recipe. Test samples are never returned."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from facetell.datasets.assignment import SplitAssignment
from facetell.datasets.manifest import DESCRIPTORS, LABEL_NAMES, Sample
from facetell.errors import DataError
from facetell.faces.crop import CropConfig
from facetell.parallel import map_ordered
from facetell.progress import track_progress
from facetell.training.recipe import Data

MAX_UNREADABLE_FRACTION = 0.1


class UnreadableSample(NamedTuple):
    key: str
    error: str


@dataclass(frozen=True)
class TrainingData:
    """`checksum` covers the train and val rows and the `unreadable` ones, so deleting those does not change it."""

    train: list[Sample]
    val: list[Sample]
    crop: CropConfig
    assignment: SplitAssignment
    unreadable: list[UnreadableSample]
    checksum: str


def _compute_sample_key(sample: Sample) -> str:
    """Return a digest of all that training reads from a row. It does not depend on the dataset's location."""
    cells = [getattr(sample, column) for column in ("relative_path", "label", "split", *DESCRIPTORS)]
    cells += [sample.mask and sample.mask.name, sample.extra.get("landmarks")]
    return hashlib.blake2b(ascii(cells).encode(), digest_size=8).hexdigest()


def _try_reading(sample: Sample) -> UnreadableSample | None:
    try:
        sample.read_image()
        sample.read_mask()
    except DataError as error:
        return UnreadableSample(_compute_sample_key(sample), str(error))
    return None


def find_unreadable_samples(samples: Collection[Sample]) -> list[UnreadableSample]:
    """Decode every image and mask once."""
    return list(filter(None, track_progress(map_ordered(_try_reading, samples), "Checking images", len(samples))))


def _select_crop_config(data: Data) -> CropConfig:
    recorded_config = data.read_crop_config()
    if recorded_config and data.crop and recorded_config != data.crop:
        raise DataError(f"{data.name} was prepared with the crop ({recorded_config}), but data.crop is ({data.crop})")
    return recorded_config or data.crop or CropConfig()


def load_training_data(
    data: Data, assignment: SplitAssignment | None = None, unreadable: Iterable[UnreadableSample] = ()
) -> TrainingData:
    """Return the samples of `data` without the `unreadable` ones. `assignment` defaults to that of a new run."""
    assignment, unreadable = assignment or data.assign_training_splits(), list(unreadable)
    # A row without a split is one that the assignment does not cover. It changes the checksum, and is not used.
    rows = [(_compute_sample_key(s), s) for s in data.load_samples("all", assignment) if s.split != "test"]
    unreadable_keys = {sample.key for sample in unreadable}
    all_keys = unreadable_keys.union(key for key, _ in rows)
    if len(unreadable_keys) > max(1, MAX_UNREADABLE_FRACTION * len(all_keys)):
        raise DataError(f"{len(unreadable_keys):,} of {len(all_keys):,} images are unreadable; {unreadable[0].error}")
    samples = [sample for key, sample in rows if key not in unreadable_keys]
    splits = {split: [sample for sample in samples if sample.split == split] for split in ("train", "val")}
    for split, split_samples in splits.items():
        for label, label_name in enumerate(LABEL_NAMES):
            if not any(sample.label == label for sample in split_samples):
                raise DataError(
                    f"{data.name}: the {split} split has no {label_name} faces; "
                    "it needs both classes, from groups or subdirectories that no other split has"
                )
    if missing_paths := [sample.path for sample in samples if not sample.path.is_file()]:
        raise DataError(f"{missing_paths[0]}: no such file ({len(missing_paths):,} missing in all)")
    checksum = hashlib.sha256("".join(sorted(all_keys)).encode()).hexdigest()
    return TrainingData(splits["train"], splits["val"], _select_crop_config(data), assignment, unreadable, checksum)
