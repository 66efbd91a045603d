"""Finds the datasets in a directory tree."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from facetell.datasets.layouts import celebdf, dfdc, faceforensics, named_directories
from facetell.datasets.layouts.listing import Listing, list_visible
from facetell.errors import DataError

MAX_DEPTH = 4

type Readers = Mapping[str, Callable[[Path], Listing | None]]

PUBLISHED_READERS: Readers = {
    "FaceForensics++: original_sequences/ and manipulated_sequences/": faceforensics.read_faceforensics,
    "Celeb-DF: Celeb-real/, Celeb-synthesis/ and List_of_testing_videos.txt": celebdf.read_celebdf,
    "DFDC: videos beside metadata.json or labels.csv": dfdc.read_dfdc,
    "UADFV: real/0000.mp4 and fake/0000_fake.mp4": named_directories.read_uadfv,
    "WildDeepfake: archives in real_train/, fake_train/, real_test/, fake_test/": named_directories.read_wilddeepfake,
    "DiFF: train/, val/ or test/, each with T2I/, I2I/, FS/ or FE/": named_directories.read_diff,
    "HybridGenFace: real/ and BlendFace/, E4S/, VecGAN/, DiffFace/ or DiffAE/": named_directories.read_hybridgenface,
}
ALL_READERS: Readers = {
    "a CSV manifest, or a directory with manifest.csv": named_directories.read_manifest_layout,
    **PUBLISHED_READERS,
    "real/ and fake/ directories, alone or in train/, val/ and test/": named_directories.read_class_directories,
}
# Two directories in one of these layouts are different datasets. In the others they are parts of one.
_DISTINCT_LAYOUTS = (celebdf.NAME, named_directories.CLASS_DIRECTORIES)


def _find_datasets(directory: Path, readers: Readers, depth: int) -> Iterator[tuple[Path, Listing]]:
    """Inside a dataset, only published layouts are recognised: a `holdout/real/` must not become training data."""
    used_names = set()
    if listing := next(filter(None, (read(directory) for read in readers.values())), None):
        yield directory, listing
        paths = (entry.sample.path for entry in listing.entries)
        used_names = {path.relative_to(directory).parts[0] for path in paths if directory in path.parents}
    for child in list_visible(directory, "*/") if depth else ():
        if child.name not in used_names:
            yield from _find_datasets(child, PUBLISHED_READERS if listing else readers, depth - 1)


def discover_datasets(root: Path) -> list[Listing]:
    """Return one listing per layout at or below `root`, so that datasets which share videos are split together."""
    if not root.exists():
        raise DataError(f"{root}: no such directory or manifest")
    datasets: dict[str, dict[Path, Listing]] = defaultdict(dict)
    for directory, listing in _find_datasets(root, ALL_READERS, MAX_DEPTH):
        datasets[listing.name][directory] = listing
    if not datasets:
        expected = "".join(f"\n  {layout}" for layout in ALL_READERS)
        raise DataError(f"{root} holds no known layout. Expected, in it or its subdirectories:{expected}")
    return [_merge_listings(name, listings, root) for name, listings in datasets.items()]


def _merge_listings(name: str, listings: Mapping[Path, Listing], root: Path) -> Listing:
    merged = Listing(name)
    for directory, listing in listings.items():
        entries = listing.entries
        if len(listings) > 1 and name in _DISTINCT_LAYOUTS:
            source = directory.relative_to(root).as_posix()
            entries = [copy.replace(entry, sample=copy.replace(entry.sample, source=source)) for entry in entries]
        merged.entries += entries
        merged.skipped += listing.skipped
        merged.notes += [note for note in listing.notes if note not in merged.notes]
    return merged
