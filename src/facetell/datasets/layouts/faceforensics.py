"""FaceForensics++, with the DFD videos that share its tree."""

from pathlib import Path

from facetell.datasets.layouts.listing import (
    MISSING,
    Entry,
    Listing,
    find_frame_masks,
    list_videos,
    list_visible,
    read_json,
)
from facetell.datasets.manifest import FAKE, REAL, Sample
from facetell.errors import DataError

COMPRESSIONS = ("raw", "c23", "c40")
REENACTMENT_METHODS = ("Face2Face", "NeuralTextures")
DFD_REALS, DFD_FAKES = "actors", "DeepFakeDetection"

type Couple = tuple[str, ...]
"""The sorted ids of two videos that swap faces with each other."""


def _read_official_splits(root: Path) -> dict[Couple, str]:
    splits: dict[Couple, str] = {}
    for split in ("train", "val", "test"):
        for path in filter(Path.is_file, (root / "splits" / f"{split}.json", root / f"{split}.json")):
            try:
                couples = [tuple(sorted((f"{int(a):03}", f"{int(b):03}"))) for a, b in read_json(path)]
            except (TypeError, ValueError) as error:
                raise DataError(f"{path} must hold a list of pairs of video ids") from error
            for couple in couples:
                if splits.setdefault(couple, split) != split:
                    raise DataError(f"{path}: the videos {' and '.join(couple)} are also in the {splits[couple]} split")
    return splits


def _create_dfd_sample(path: Path, name: str, label: int, compression: str) -> Sample:
    """Swaps link nearly all of DFD's actors, so it has no leak-free split and is a test set."""
    actor_ids, _, rest = name.partition("__")
    actors, scene = [f"dfd-actor{actor}" for actor in actor_ids.split("_")], rest.split("__")[0]
    pair, video = f"dfd-{actor_ids.split('_')[0]}__{scene}-{compression}", f"{name}-{compression}"
    family, method = ("swap", DFD_FAKES) if label else ("real", "")
    return Sample(path, label, "test", actors[0], pair, "dfd", family, method, video, identities=" ".join(actors))


def _create_sample(path: Path, name: str, method: str, compression: str, couple: Couple, split: str) -> Sample:
    """`method` is empty for a real video."""
    family = "real" if not method else "reenactment" if method in REENACTMENT_METHODS else "swap"
    group, pair = f"ffpp-{'_'.join(couple)}", f"ffpp-{name.partition('_')[0]}-{compression}"
    return Sample(path, FAKE if method else REAL, split, group, pair, "ffpp", family, method, f"{name}-{compression}")


def read_faceforensics(root: Path) -> Listing | None:
    subsets = [*list_visible(root / "original_sequences"), *list_visible(root / "manipulated_sequences")]
    directories = [subset / compression for subset in subsets for compression in COMPRESSIONS]
    if not (videos := {directory: list_videos(directory) for directory in directories if directory.is_dir()}):
        return None
    listing, official_splits = Listing("FaceForensics++"), _read_official_splits(root)
    if not official_splits:
        listing.notes.append("The official splits/{train,val,test}.json were not found, so facetell made the splits.")
    names = {name for directory in videos for name in videos[directory] if name.count("_") == 1}
    all_couples = sorted({tuple(sorted(name.split("_"))) for name in names}) + list(official_splits)
    couples = {video_id: couple for couple in all_couples for video_id in couple}
    entries = []
    for directory, paths in videos.items():
        subset, compression = directory.parent.name, directory.name
        label = REAL if directory.parents[1].name == "original_sequences" else FAKE
        is_dfd, mask_videos = subset in (DFD_REALS, DFD_FAKES), list_videos(directory.parent / "masks")
        for name, path in paths.items():
            couple = couples.get(target := name.partition("_")[0], (target,))
            if is_dfd:
                sample = _create_dfd_sample(path, name, label, compression)
            elif official_splits and couple not in official_splits:
                listing.skipped.append((path, "in none of the official splits"))
                continue
            else:
                method, split = subset if label else "", official_splits.get(couple, "")
                sample = _create_sample(path, name, method, compression, couple, split)
            mask = find_frame_masks(path) if path.is_dir() else mask_videos.get(name)
            entries.append(Entry(sample.copy_with_extra(compression=compression), mask))
        for couple in () if is_dfd else official_splits:
            expected_names = ("_".join(couple), "_".join(couple[::-1])) if label else couple
            listing.skipped += [(directory / "videos" / f"{n}.mp4", MISSING) for n in expected_names if n not in paths]
    pair_masks = {entry.sample.pair: entry.mask for entry in reversed(entries) if entry.mask and entry.mask.is_file()}
    listing.entries = [
        entry if entry.mask or entry.sample.path.is_dir() else Entry(entry.sample, pair_masks.get(entry.sample.pair))
        for entry in entries
    ]
    return listing
