"""The layouts that directory names alone describe, and manifests."""

import copy
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from facetell.datasets.directories import find_manifest, list_labelled_files, list_media_files, parse_directory_name
from facetell.datasets.grouping import get_default_names
from facetell.datasets.layouts.listing import MISSING, Entry, Listing, list_videos, list_visible
from facetell.datasets.manifest import FAKE, LABEL_NAMES, REAL, SPLITS, Sample, read_manifest

CLASS_DIRECTORIES = "real and fake directories"
DIFF_CONDITIONS = ("T2I", "I2I", "FS", "FE")
HYBRID_FAMILIES = {"BlendFace": "gan", "E4S": "gan", "VecGAN": "gan", "DiffFace": "diffusion", "DiffAE": "diffusion"}
_HYBRID_METHODS = {name.lower(): name for name in HYBRID_FAMILIES}
_SIZE_DIRECTORY = re.compile(r"(?i)(size_?)?\d{3,4}(px|x\d{3,4})?")


def _create_listing(name: str, entries: Iterable[Entry]) -> Listing | None:
    listing = Listing(name, list(entries))
    return listing if listing.entries else None


def read_uadfv(root: Path) -> Listing | None:
    fakes = list_videos(root / "fake")
    if not fakes or not all(re.fullmatch(r"\d+_fake", name) for name in fakes):
        return None
    listing = Listing("UADFV")
    for label, videos in ((REAL, list_videos(root / "real")), (FAKE, fakes)):
        for name, path in videos.items():
            pair, family = f"uadfv-{name.removesuffix('_fake')}", "swap" if label else "real"
            listing.entries.append(Entry(Sample(path, label, "", pair, pair, "uadfv", family, "", name)))
    return listing


def read_wilddeepfake(root: Path) -> Listing | None:
    entries = []
    for label, class_name in enumerate(LABEL_NAMES):
        for split in ("train", "test"):
            for archive in list_visible(root / f"{class_name}_{split}", "*.tar*"):
                name = f"{class_name}_{split}-{archive.name.partition('.')[0]}"
                entries.append(Entry(Sample(archive, label, split, f"wild-{name}", source="wilddeepfake", video=name)))
    return _create_listing("WildDeepfake", entries)


def _list_by_person(directory: Path, template: Sample) -> Iterator[Entry]:
    """Yield a copy of `template` for each file in `directory`, whose subdirectories are people."""
    for path in list_media_files(directory):
        *directories, _ = path.relative_to(directory).parts
        person = "_".join((template.source, *directories[0].split())) if directories else ""
        yield Entry(copy.replace(template, path=path, identities=person), names=(*directories, path.stem))


def read_diff(root: Path) -> Listing | None:
    splits = {path: SPLITS[path.name.lower()] for path in list_visible(root, "*/") if path.name.lower() in SPLITS}
    entries: list[Entry] = []
    for directory, split in splits.items():
        for condition in DIFF_CONDITIONS:
            for method in list_visible(directory / condition, "*/"):
                name = f"{condition}/{method.name}"
                entries += _list_by_person(method, Sample(method, FAKE, split, "", "", "diff", "diffusion", name))
    for directory, split in splits.items() if entries else ():
        entries += _list_by_person(directory / "real", Sample(directory, REAL, split, source="diff", family="real"))
    return _create_listing("DiFF", entries)


def read_separate_reals(directory: Path, source: str) -> list[Entry]:
    """Return the real images that are distributed apart from the dataset `source`."""
    return list(_list_by_person(directory, Sample(directory, REAL, source=source, family="real")))


def _find_hybrid_directories(directory: Path, split: str = "", depth: int = 3) -> Iterator[tuple[Path, str, str]]:
    """Yield each method's or real directory below split, size and `fake` directories, with its method and split."""
    for child in list_visible(directory, "*/"):
        label, child_split = (parsed := parse_directory_name(child.name)) or (None, "")
        if label == REAL or child.name.lower() in _HYBRID_METHODS:
            yield child, _HYBRID_METHODS.get(child.name.lower(), ""), split or child_split
        elif label == FAKE and not all(path.name.lower() in _HYBRID_METHODS for path in list_visible(child)):
            continue
        elif depth and (parsed or _SIZE_DIRECTORY.fullmatch(child.name)):
            yield from _find_hybrid_directories(child, split or child_split, depth - 1)


def read_hybridgenface(root: Path) -> Listing | None:
    directories = list(_find_hybrid_directories(root))
    if not any(method for _, method, _ in directories):
        return None
    entries = []
    for directory, method, outer_split in directories:
        label, family = (FAKE, HYBRID_FAMILIES[method]) if method else (REAL, "real")
        for path in list_media_files(directory):
            names = map(str.lower, path.relative_to(directory).parts[:-1])
            split = next((SPLITS[name] for name in names if name in SPLITS), outer_split)
            sample = Sample(path, label, split, source="hybridgenface", family=family, method=method)
            entries.append(Entry(sample, names=(path.stem,)))
    return _create_listing("HybridGenFace", entries)


def read_manifest_layout(root: Path) -> Listing | None:
    if not find_manifest(root).is_file():
        return None
    listing, samples = Listing("a manifest"), read_manifest(find_manifest(root))
    for sample, names in zip(samples, get_default_names(samples), strict=True):
        if missing := [path for path in (sample.path, sample.mask) if path and not path.exists()]:
            listing.skipped.append((sample.path, MISSING if sample.path in missing else f"{MISSING} its mask"))
        else:
            inferred_names = () if sample.group or sample.pair else names
            listing.entries.append(Entry(copy.replace(sample, mask=None), sample.mask, inferred_names))
    return listing


def read_class_directories(root: Path) -> Listing | None:
    if not any(parse_directory_name(path.name) for path in list_visible(root, "*/")):
        return None
    files = list_labelled_files(root).items()
    return _create_listing(CLASS_DIRECTORIES, (Entry(copy.replace(s, source=root.name), names=n) for s, n in files))
