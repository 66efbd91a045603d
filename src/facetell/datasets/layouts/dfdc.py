"""One directory of the Deepfake Detection Challenge, labelled by metadata.json, labels.csv or both."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from facetell.datasets.grouping import tokenize_name
from facetell.datasets.identifiers import fold_spelling
from facetell.datasets.layouts.listing import MISSING, Entry, Listing, list_videos, list_visible, read_json
from facetell.datasets.manifest import SPLITS, Sample, parse_label, parse_split
from facetell.datasets.tables import read_table
from facetell.errors import DataError

NAME, PART_PREFIX = "DFDC", "dfdc_train_part_"


@dataclass(frozen=True)
class _Row:
    location: str
    file_name: str
    label: int
    split: str
    original: str = ""


def _read_metadata(path: Path) -> Iterator[_Row]:
    """Yield nothing for the test set's file, which has no `label` keys."""
    try:
        for file_name, values in read_json(path).items():
            if "label" in values or not path.with_name("labels.csv").is_file():
                location = f"{path}, {file_name}"
                label, split = parse_label(str(values["label"]), location), values.get("split") or ""
                yield _Row(location, file_name, label, parse_split(split, location), values.get("original") or "")
    except (AttributeError, KeyError, TypeError) as error:
        raise DataError(f"{path} must map each video's file name to an object with its label") from error


def _read_labels(path: Path) -> Iterator[_Row]:
    for location, row in read_table(path, ("filename", "label"), ("split",)):
        label, split = parse_label(row["label"], location), parse_split(row.get("split", ""), location)
        yield _Row(location, row["filename"], label, split)


def _get_video_key(file_name: str) -> str:
    return fold_spelling(PureWindowsPath(file_name).stem)


def read_dfdc(root: Path) -> Listing | None:
    """A row without a split takes its directory's; or else train with a labelled metadata.json, and test without."""
    metadata_path, labels_path = root / "metadata.json", root / "labels.csv"
    if not metadata_path.is_file() and not labels_path.is_file():
        # The parts are read one by one; their parent is recognised so that nothing beside them counts as a dataset.
        has_parts = any(list_visible(directory, f"{PART_PREFIX}*/") for directory in (root, root / "train"))
        return Listing(NAME) if has_parts else None
    videos = {fold_spelling(name): (name, path) for name, path in list_videos(root).items()}
    if not videos and not root.name.startswith("dfdc_"):
        return None
    rows = list(_read_metadata(metadata_path)) if metadata_path.is_file() else []
    named_splits = [SPLITS[token] for token in tokenize_name(root.name) if token in SPLITS]
    default_split = named_splits[0] if named_splits else "train" if rows else "test"
    rows += _read_labels(labels_path) if labels_path.is_file() else []
    unique_rows: dict[str, _Row] = {}
    for row in rows:
        first = unique_rows.setdefault(_get_video_key(row.file_name), row)
        if row.label != first.label or row.split not in ("", first.split or default_split):
            raise DataError(f"{row.location}: {row.file_name} has another label or split at {first.location}")
    listing, part = Listing(NAME), root.name.removeprefix(PART_PREFIX)
    for key, row in sorted(unique_rows.items()):
        if key not in videos:
            listing.skipped.append((root / PureWindowsPath(row.file_name).name, MISSING))
            continue
        name, path = videos.pop(key)
        pair = f"dfdc-{_get_video_key(row.original) or key}"
        # Actors recur between the videos of a part, so a whole part is one group.
        group = f"dfdc-part{part}" if part.isdigit() else pair
        family, method = ("swap", "dfdc") if row.label else ("real", "")
        sample = Sample(path, row.label, row.split or default_split, group, pair, "dfdc", family, method, name)
        listing.entries.append(Entry(sample))
    listing.skipped += [(path, "without a label") for _, path in videos.values()]
    return listing
