"""Reads samples from a manifest, or from a directory whose subdirectories name the classes."""

import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path

from facetell.datasets.grouping import infer_groups, tokenize_name
from facetell.datasets.manifest import LABEL_NAMES, SPLITS, Sample, read_manifest
from facetell.errors import DataError
from facetell.files import compute_sha256
from facetell.media.listing import MediaListing
from facetell.progress import messages
from facetell.text import escape_control_characters, format_count

MANIFEST = "manifest.csv"
# Directory names that imply no class, split, person or video.
GENERIC_NAMES = frozenset(("images", "imgs", "photos", "videos", "frames", "faces", "crops", "data", "set"))


def list_media_files(directory: Path) -> list[Path]:
    return [Path(name) for name in MediaListing([directory], include_hidden=False)] if directory.is_dir() else []


@functools.lru_cache(1024)
def parse_directory_name(name: str) -> tuple[int | None, str] | None:
    """Return the label and split in a name such as `0_real`, `val`, `fake_test` or `images`; None for other names."""
    tokens = [token for token in tokenize_name(name) if token not in GENERIC_NAMES]
    labels = [LABEL_NAMES.index(t.removesuffix("s")) for t in tokens if t.removesuffix("s") in LABEL_NAMES]
    splits = [SPLITS[token] for token in tokens if token in SPLITS]
    index_count = int(bool(labels) and tokens[0].isdecimal())
    if max(len(labels), len(splits)) > 1 or len(labels) + len(splits) + index_count != len(tokens):
        return None
    return (labels[0] if labels else None), (splits[0] if splits else "")


def _parse_directories(directories: Iterable[str]) -> tuple[int | None, str, list[str]]:
    """Return the label, the split and the other directories below the class directory.

    An unknown directory above both the split and the class gives no label: it may be a held-out split.
    """
    label, split, names = None, "", []
    for name in directories:
        if parsed := parse_directory_name(name):
            label, split = parsed[0] if label is None else label, split or parsed[1]
        elif label is not None:
            names.append(name)
        elif not split:
            break
    return label, split, names


def list_labelled_files(root: Path) -> dict[Sample, tuple[str, ...]]:
    """Return the media in `root`'s class directories, each with its names for `infer_groups`."""
    names = {}
    for path in list_media_files(root):
        relative_path = path.relative_to(root)
        label, split, directories = _parse_directories(relative_path.parts[:-1])
        if label is not None:
            sample = Sample(path.absolute(), label, split, relative_path=relative_path.as_posix())
            names[sample] = (*directories, path.stem)
    return names


def find_manifest(path: Path) -> Path:
    """Return the manifest in a prepared directory, or else `path` itself."""
    return path / MANIFEST if (path / MANIFEST).is_file() else path


def get_dataset_root(path: Path) -> Path:
    """Return the directory that the paths of a manifest or dataset directory are relative to."""
    return (path.parent if path.is_file() else path).absolute()


@functools.cache
def _warn_once(message: str) -> None:
    messages.print(f"Warning: {escape_control_characters(message)}", soft_wrap=True)


def read_samples(path: Path) -> list[Sample]:
    if not path.exists():
        raise DataError(f"{path}: no such manifest or directory")
    if find_manifest(path).is_file():
        return read_manifest(find_manifest(path))
    if not (names := list_labelled_files(path)):
        raise DataError(f"{path} has no {MANIFEST}, and no media in directories named real and fake")
    if unlabelled := set(list_media_files(path.absolute())) - {sample.path for sample in names}:
        count = format_count(len(unlabelled), "media file")
        _warn_once(f"ignoring {count} outside the real and fake directories, such as {min(unlabelled)}")
    return infer_groups(list(names), list(names.values()))


def compute_dataset_checksum(path: Path) -> str:
    """Return the SHA-256 of the manifest, or of a directory's file names."""
    if find_manifest(path).is_file():
        return compute_sha256(find_manifest(path))
    names = "\n".join(sample.relative_path for sample in read_samples(path))
    return hashlib.sha256(names.encode(errors="backslashreplace")).hexdigest()
