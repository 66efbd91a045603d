"""The result type of the layout readers, and the helpers that they share."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from facetell.datasets.manifest import Sample
from facetell.errors import DataError
from facetell.media.formats import VIDEO_SUFFIXES

MISSING = "missing"

type SkippedPath = tuple[Path, str]
"""A file or directory that is not used, and why. The text before any colon is the cause that is counted."""


@dataclass(frozen=True)
class Entry:
    """An image, a video, a directory of frames, or an archive of such directories.

    `mask` marks the forged face, in the same form. A real entry may borrow its fake's, to select the same person.
    `names` is set where the group must be inferred: see `infer_groups`.
    """

    sample: Sample
    mask: Path | None = None
    names: tuple[str, ...] = ()


@dataclass
class Listing:
    """The entries of one dataset. Those without a split get one from `assign_splits`."""

    name: str
    entries: list[Entry] = field(default_factory=list)
    skipped: list[SkippedPath] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def list_visible(directory: Path, pattern: str = "*") -> list[Path]:
    """Return the sorted matches of `pattern` in `directory`, without hidden ones."""
    return sorted(path for path in directory.glob(pattern) if not path.name.startswith("."))


def list_videos(directory: Path) -> dict[str, Path]:
    """Return the videos of `directory` by name: files, or else DeepfakeBench's directories of frames."""
    files = list_visible(directory) + list_visible(directory / "videos")
    frame_directories = {path.name: path for path in list_visible(directory / "frames", "*/")}
    return frame_directories | {path.stem: path for path in files if path.suffix.lower() in VIDEO_SUFFIXES}


def find_frame_masks(video: Path) -> Path | None:
    """Return DeepfakeBench's `masks/VIDEO/` for its `frames/VIDEO/`."""
    masks = video.parents[1] / "masks" / video.name
    return masks if video.is_dir() and masks.is_dir() else None


def read_json(path: Path) -> Any:
    """Parse `path`, rejecting a key that is repeated with another value."""

    def create_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key, value in pairs:
            if values.setdefault(key, value) != value:
                raise DataError(f"{path}: '{key}' is listed twice, with different values")
        return values

    try:
        return json.loads(path.read_bytes(), object_pairs_hook=create_object)
    except ValueError as error:
        raise DataError(f"{path} is not valid UTF-8 JSON: {error}") from error
