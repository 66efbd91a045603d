"""Manifests: which files are real or fake, and how they are related."""

import contextlib
import copy
import functools
import hashlib
import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator

from facetell.arrays import Floats, Rgb
from facetell.datasets.identifiers import fold_spelling, normalize_identifier
from facetell.datasets.tables import normalize_cell, read_table, resolve_path_cell, write_table
from facetell.errors import DataError, MediaError
from facetell.faces.crop import CropConfig
from facetell.files import write_text
from facetell.media.image import read_image
from facetell.yaml_settings import load_settings

REAL, FAKE = 0, 1
LABEL_NAMES = ("real", "fake")
SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(("val", "valid", "validation", "dev"), "val")
DESCRIPTORS = ("group", "pair", "source", "family", "method", "video")
COLUMNS = ("path", "label", "split", *DESCRIPTORS)
LANDMARK_COUNT = 5


def _convert_to_strings(values: Any) -> list[Any]:
    """Accept a scalar for a list, and the integer that YAML makes of a numeric name."""
    return [str(v) if type(v) is int else v for v in (values if isinstance(values, list | tuple) else [values])]


Filter = dict[
    Literal["split", "group", "pair", "source", "family", "method", "video"],
    Annotated[list[str], BeforeValidator(_convert_to_strings)],
]
"""The matching values of each column."""


@dataclass(frozen=True, slots=True)
class Sample:
    """One manifest row.

    A `group` never crosses splits, and a `pair` joins a real face and the fakes made from it. `identities` names the
    people whose faces contribute, separated by spaces. `relative_path` is the path cell of the manifest that was read,
    and `dataset` that manifest's name if it was one of several.
    """

    path: Path
    label: int
    split: str = ""
    group: str = ""
    pair: str = ""
    source: str = ""
    family: str = ""
    method: str = ""
    video: str = ""
    extra: Mapping[str, str] = field(default_factory=dict, hash=False)
    identities: str = ""
    mask: Path | None = None
    relative_path: str = field(default="", compare=False)
    dataset: str = field(default="", compare=False)

    @property
    def video_key(self) -> tuple[str, str, str, int, str]:
        """Distinguishes videos even where methods share a file name. A still image is its own video."""
        return self.dataset, self.source, self.method, self.label, self.video or str(self.path)

    @property
    def group_key(self) -> str:
        """The largest known unit of related samples."""
        return self.group or self.pair or self.video or str(self.path)

    def copy_with_extra(self, **extra: str) -> Sample:
        return copy.replace(self, extra={**self.extra, **extra})

    def read_image(self) -> Rgb:
        return read_dataset_image(self.path)

    def read_mask(self) -> Floats | None:
        """Return the forgery mask as float32 from 0 to 1, or None if the row has none."""
        return read_dataset_image(self.mask).max(2).astype(np.float32) / 255 if self.mask else None

    def parse_landmarks(self) -> Floats | None:
        """Return the 5 x 2 landmarks in fractions of the crop's side, or None if the row has none."""
        if not (text := self.extra.get("landmarks")):
            return None
        try:
            return np.array(text.split(), np.float32).reshape(LANDMARK_COUNT, 2)
        except ValueError as error:
            raise DataError(f"{self.path}: landmarks must be ten numbers between spaces, not '{text}'") from error


def read_dataset_image(path: Path) -> Rgb:
    """Read an image; the error names `path`."""
    try:
        return read_image(path)
    except MediaError as error:
        raise DataError(f"{path}: {error}") from error


def format_landmarks(landmarks: Floats) -> str:
    """Return the `landmarks` cell that `Sample.parse_landmarks` reads."""
    return " ".join(f"{value:.4f}" for value in landmarks.ravel())


def normalize_filter_value(column: str, value: str) -> str:
    """Return the key by which `value` is compared with the cells of `column`."""
    key = normalize_identifier(normalize_cell(value))
    return SPLITS.get(key, key) if column == "split" else key


def select_samples(
    samples: Iterable[Sample], include: Filter | None = None, exclude: Filter | None = None
) -> list[Sample]:
    """Return the samples that match every column of `include` and no column of `exclude`."""
    selected = list(samples)
    for columns, is_included in ((include, True), (exclude, False)):
        for column, values in (columns or {}).items():
            keys = {normalize_filter_value(column, value) for value in values}
            selected = [s for s in selected if (normalize_identifier(getattr(s, column)) in keys) == is_included]
    return selected


def parse_label(text: str, location: str) -> int:
    if (name := fold_spelling(text).strip()) in LABEL_NAMES:
        return LABEL_NAMES.index(name)
    with contextlib.suppress(ValueError):
        return (REAL, FAKE).index(float(name.replace(",", ".")))
    raise DataError(f"{location}: the label {text!r} is none of real, fake, 0 (real) and 1 (fake)")


def parse_split(text: str, location: str) -> str:
    if (name := fold_spelling(text).strip()) and name not in SPLITS:
        raise DataError(f"{location}: the split {text!r} is none of train, val and test")
    return SPLITS.get(name, "")


def unify_spellings(samples: Sequence[Sample]) -> list[Sample]:
    """Give the values of a descriptor that differ only in letter case or Unicode form their commonest spelling."""
    unified = list(samples)
    for column in DESCRIPTORS:
        counts = Counter(getattr(sample, column) for sample in samples)
        spellings = {fold_spelling(name): name for name in sorted(counts, key=lambda name: (counts[name], name))}
        if len(spellings) < len(counts):
            unified = [copy.replace(s, **{column: spellings[fold_spelling(getattr(s, column))]}) for s in unified]
    return unified


def read_manifest(path: Path) -> list[Sample]:
    samples: dict[Path, Sample] = {}
    directory = path.parent.absolute()
    for location, row in read_table(path, ("path", "label"), ("split", *DESCRIPTORS)):
        path_cell, mask_cell = row.pop("path"), row.pop("mask", "")
        media_path = resolve_path_cell(path_cell, directory, location)
        if media_path in samples:
            raise DataError(f"{location}: {path_cell} is listed twice")
        samples[media_path] = Sample(
            media_path,
            parse_label(row.pop("label"), location),
            parse_split(row.pop("split", ""), location),
            **{name: row.pop(name, "") for name in (*DESCRIPTORS, "identities")},
            extra={name: value for name, value in row.items() if value},
            mask=resolve_path_cell(mask_cell, directory, location) if mask_cell else None,
            relative_path=posixpath.normpath(path_cell.replace("\\", "/")),
        )
    if not samples:
        raise DataError(f"{path} lists no files")
    return unify_spellings(list(samples.values()))


def write_manifest(path: Path, samples: Sequence[Sample], crop: CropConfig | None = None) -> None:
    """Write `samples` with paths relative to `path`, so that its directory can be moved."""

    def format_path(media_path: Path | None) -> str:
        return Path(os.path.relpath(media_path, path.parent)).as_posix() if media_path else ""

    if crop:
        write_text(_get_crop_config_path(path), crop.model_dump_json(indent=2) + "\n")
    columns = [*COLUMNS, *(name for name in ("identities", "mask") if any(getattr(s, name) for s in samples))]
    rows = (
        {name: getattr(sample, name) for name in columns}
        | {name: format_path(getattr(sample, name)) for name in ("path", "mask") if name in columns}
        | {"label": LABEL_NAMES[sample.label], **sample.extra}
        for sample in samples
    )
    write_table(path, [*columns, *sorted({name for sample in samples for name in sample.extra})], rows)


def _get_crop_config_path(manifest: Path) -> Path:
    return manifest.with_name(f"{manifest.stem}.crop.json")


def read_crop_config(manifest: Path) -> CropConfig | None:
    """Return the settings with which the crops of `manifest` were cut, if they were recorded."""
    path = _get_crop_config_path(manifest)
    return load_settings(CropConfig, path) if path.is_file() else None


def compute_fingerprints(sample: Sample) -> list[str]:
    """Return short hashes of the file's bytes and of its group, which identify a bundle's training data."""
    create_hash = functools.partial(hashlib.blake2b, digest_size=6)
    with sample.path.open("rb") as file:
        hashes = [hashlib.file_digest(file, create_hash)]
    if sample.source and sample.group:
        hashes.append(create_hash(f"{sample.source}/{sample.group}".encode(errors="backslashreplace")))
    return [each.hexdigest() for each in hashes]
