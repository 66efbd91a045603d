"""Matches the rows of a scores file to a manifest's samples, by path or by video name."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from facetell.datasets.manifest import LABEL_NAMES, Sample
from facetell.datasets.tables import resolve_path_cell
from facetell.errors import DataError
from facetell.evaluation.score_files import ScoreRow
from facetell.media.formats import VIDEO_SUFFIXES

TAG_COLUMNS = ("source", "method", "label")


def _add_row(rows_by_key: dict[object, ScoreRow], key: object, row: ScoreRow) -> None:
    """Accept a repeated row only if it has the same score, or if one of the two has none."""
    previous = rows_by_key.get(key)
    if previous is None or np.isnan(previous.logit):
        rows_by_key[key] = row
    elif not np.isnan(row.logit) and previous.logit != row.logit:
        raise DataError(f"{row.location}: {row.cells['path']} already has another score, at {previous.location}")


def _list_local_paths(row: ScoreRow, roots: Sequence[Path]) -> Iterator[set[Path]]:
    """Yield candidates by priority: relative to a manifest, then to the working directory, as `scan` writes them."""
    # A leading apostrophe may be the escape that keeps a spreadsheet from evaluating the cell.
    for text in dict.fromkeys(filter(None, (row.cells["path"], row.cells["path"].removeprefix("'")))):
        for directories in (roots, [Path()]):
            yield {resolve_path_cell(text, directory, row.location) for directory in directories}


def _list_relocated_paths(row: ScoreRow, roots: Sequence[Path]) -> Iterator[set[Path]]:
    """Yield candidates for a path from another machine: what follows the name of a manifest's directory."""
    parts = row.cells["path"].replace("\\", "/").split("/")
    for index, part in enumerate(parts[:-1], 1):
        if remainder := "/".join(parts[index:]):
            yield {resolve_path_cell(remainder, root, row.location) for root in roots if root.name == part}


def _match_paths(
    rows: Iterable[ScoreRow], paths: set[Path], list_candidates: Callable[[ScoreRow], Iterator[set[Path]]]
) -> dict[object, ScoreRow]:
    rows_by_path: dict[object, ScoreRow] = {}
    for row in rows:
        matches = sorted(next(filter(None, (candidates & paths for candidates in list_candidates(row))), ()))
        if len(matches) > 1:
            raise DataError(
                f"{row.location}: {row.cells['path']} could be {matches[0]} or {matches[1]}; "
                "give paths that are absolute or relative to the working directory"
            )
        if matches:
            _add_row(rows_by_path, matches[0], row)
    return rows_by_path


def match_paths(rows: Sequence[ScoreRow], samples: Sequence[Sample], roots: Sequence[Path]) -> dict[object, ScoreRow]:
    """Return the row for each sample path. `roots` are the directories of the manifests."""
    rows, paths = [row for row in rows if row.cells.get("path")], {sample.path for sample in samples}
    local_matches = _match_paths(rows, paths, lambda row: _list_local_paths(row, roots))
    return local_matches or _match_paths(rows, paths, lambda row: _list_relocated_paths(row, roots))


def _fold_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _parse_video_path(text: str) -> tuple[str, Sequence[str]]:
    """Return a video's name without a video suffix, and its parent directories."""
    path = PurePosixPath(_fold_name(text).replace("\\", "/"))
    return path.stem if path.suffix in VIDEO_SUFFIXES else path.name, path.parts[:-1]


def _identify_video(row: ScoreRow) -> tuple[str, frozenset[str]]:
    """Return the name of the row's video ("" if none), and the tags that tell videos of one name apart."""
    path = row.cells.get("path", "")
    is_video_path = PurePosixPath(path).suffix.lower() in VIDEO_SUFFIXES
    name, video_directories = _parse_video_path(row.cells.get("video") or (path if is_video_path else ""))
    cells = (_fold_name(row.cells.get(column, "")) for column in TAG_COLUMNS)
    return name, frozenset(filter(None, (*video_directories, *_parse_video_path(path)[1], *cells)))


def _count_shared_tags(video: Sample, tags: frozenset[str]) -> int:
    names = (
        video.dataset,
        video.source,
        video.method,
        LABEL_NAMES[video.label],
        str(video.label),
        *_parse_video_path(video.video)[1],
    )
    return len(tags.intersection(map(_fold_name, names)))


def _select_best[T](candidates: Sequence[T], match_counts: Sequence[int], row: ScoreRow, name: str) -> T:
    if match_counts.count(best_count := max(match_counts)) > 1:
        raise DataError(
            f"{row.location}: several videos are named '{name}'; "
            f"tell them apart by a column {' or '.join(TAG_COLUMNS)} with the manifest's values"
        )
    return candidates[match_counts.index(best_count)]


def match_videos(rows: Sequence[ScoreRow], samples: Sequence[Sample]) -> dict[object, list[ScoreRow]]:
    """Return the rows for each `Sample.video_key`, by the `video` column or the name of a video file."""
    videos_by_name = defaultdict(list)
    for video in {sample.video_key: sample for sample in samples if sample.video}.values():
        videos_by_name[_parse_video_path(video.video)[0]].append(video)
    rows_by_identity = defaultdict(list)
    for row in rows:
        rows_by_identity[_identify_video(row)].append(row)
    candidates_by_key = defaultdict(list)
    for (name, tags), video_rows in rows_by_identity.items():
        if videos := videos_by_name.get(name):
            match_counts = [_count_shared_tags(video, tags) for video in videos]
            video = _select_best(videos, match_counts, video_rows[0], name)
            candidates_by_key[video.video_key].append((video_rows, max(match_counts), name))
    rows_by_key: dict[object, list[ScoreRow]] = {}
    for key, candidates in candidates_by_key.items():
        row_lists, match_counts, names = map(list, zip(*candidates, strict=True))
        rows_by_key[key] = _select_best(row_lists, match_counts, row_lists[-1][0], names[0])
    return rows_by_key
