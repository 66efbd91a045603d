"""Decides which stored rows still hold for the input files."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from pathlib import Path, PurePath

from facetell.batch.inputs import find_file
from facetell.batch.result_file import get_row_key
from facetell.batch.rows import StoredRow
from facetell.errors import PERMANENT_ERROR_CODES
from facetell.files import compute_sha256
from facetell.inference.verdict import Verdict
from facetell.parallel import map_ordered
from facetell.pipeline.options import ScanOptions
from facetell.pipeline.results import ModelSummary, ScanResult
from facetell.progress import track_progress
from facetell.text import escape_control_characters


class RescanCause(StrEnum):
    """The values complete the phrase "3 files ..."."""

    FAILED = "failed"
    OTHER_MODEL = "had another model or trust list"
    OTHER_OPTIONS = "had other options"
    FILE_CHANGED = "changed"


@dataclass
class ResumePlan:
    """`current_results` are the stored results that still hold, by file URI.

    `file_uri_by_key` maps row keys to the input files that have, or will have, more than one row.
    `unmatched_outdated_count` counts the rows of other files that have another model.
    """

    current_results: dict[str, ScanResult] = field(default_factory=dict)
    file_uri_by_key: dict[str, str] = field(default_factory=dict)
    rescan_counts: Counter[RescanCause] = field(default_factory=Counter)
    unmatched_outdated_count: int = 0


def _compute_optional_sha256(path: str) -> str | None:
    try:
        return compute_sha256(Path(path)) if Path(path).is_file() else None
    except OSError:
        return None


def _get_path_parts(path: str) -> tuple[str, ...]:
    """Return the components of `path` as a CSV cell would hold them."""
    return tuple(part for part in PurePath(escape_control_characters(os.path.normpath(path))).parts if part != "..")


def _match_by_path(row_paths: Iterable[str], path_by_uri: Mapping[str, str]) -> dict[str, str]:
    """Match rows that store only a path as typed: from this working directory, or else as the end of a single input."""
    uris_by_suffix = defaultdict(list)
    for file_uri, path in path_by_uri.items():
        parts = _get_path_parts(str(Path(path).absolute()))
        for start in range(len(parts)):
            uris_by_suffix[parts[start:]].append(file_uri)
    matches = {}
    for row_path in row_paths:
        local_path = Path(row_path).absolute()
        file_uris = uris_by_suffix.get(_get_path_parts(str(local_path)), [])
        if not file_uris and not os.path.lexists(local_path):
            file_uris = uris_by_suffix.get(_get_path_parts(row_path), [])
        if len(file_uris) == 1:
            matches[row_path] = file_uris[0]
    return matches


class _RowMatcher:
    def __init__(self, rows: Sequence[StoredRow], path_by_uri: Mapping[str, str]) -> None:
        self._rows, self._path_by_uri = rows, path_by_uri
        self.get_sha256 = cache(lambda file_uri: _compute_optional_sha256(path_by_uri[file_uri]))

    def match_rows(self) -> dict[str, str]:
        """Return the input's file URI by row key."""
        matches = {key: key for key in map(get_row_key, self._rows) if key in self._path_by_uri}
        if row_paths := [row.result.path for row in self._rows if row.result and not row.file_uri]:
            matches |= _match_by_path(row_paths, self._path_by_uri)
        matched_uris = set(matches.values())
        return matches | self._match_moved_files(uri for uri in self._path_by_uri if uri not in matched_uris)

    def _match_moved_files(self, unmatched_uris: Iterable[str]) -> dict[str, str]:
        """Match rows whose file no longer exists to an input with the same name and content."""
        orphans: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for row in self._rows:
            file_uri, sha256 = row.file_uri, row.result and row.result.sha256
            if file_uri and sha256 and file_uri not in self._path_by_uri and not find_file(file_uri):
                orphans[file_uri.rpartition("/")[2]][sha256].append(file_uri)
        matches = {}
        for file_uri in unmatched_uris:
            by_sha256 = orphans.get(file_uri.rpartition("/")[2])
            if by_sha256 and (keys := by_sha256.get(self.get_sha256(file_uri) or "")):
                matches[keys.pop(0)] = file_uri
        return matches


def _has_other_model(result: ScanResult, model: ModelSummary) -> bool:
    if result.face_detector is None:
        return result.model != model.identity
    recorded = result.model, result.face_detector, result.trust_list_sha256
    return recorded != (model.identity, model.face_detector, model.trust_list_sha256)


def _find_outdated_setting(result: ScanResult, options: ScanOptions, model: ModelSummary) -> RescanCause | None:
    if result.verdict is Verdict.ERROR and not (result.error_code in PERMANENT_ERROR_CODES and result.sha256):
        return RescanCause.FAILED
    if _has_other_model(result, model):
        return RescanCause.OTHER_MODEL
    return RescanCause.OTHER_OPTIONS if (result.options or ScanOptions()) != options else None


def plan_resume(
    rows: Sequence[StoredRow],
    path_by_uri: Mapping[str, str],
    options: ScanOptions,
    model: ModelSummary,
    rows_modification_time: float,
) -> ResumePlan:
    """A row holds if the model, `options` and the file's SHA-256 are unchanged.

    A row without a SHA-256 holds unless its file was modified after `rows_modification_time`.
    """
    matcher = _RowMatcher(rows, path_by_uri)
    plan, matches = ResumePlan(), matcher.match_rows()
    latest_results = {}
    row_counts: Counter[str] = Counter()
    for row in rows:
        if row.result and (file_uri := matches.get(get_row_key(row))):
            latest_results[file_uri] = row.result
            row_counts[file_uri] += 1
        elif row.result and row.result.model:
            plan.unmatched_outdated_count += _has_other_model(row.result, model)

    def find_rescan_cause(file_uri: str) -> RescanCause | None:
        result, path = latest_results[file_uri], Path(path_by_uri[file_uri])
        if cause := _find_outdated_setting(result, options, model):
            return cause
        if result.sha256:
            is_unchanged = matcher.get_sha256(file_uri) == result.sha256
        else:
            is_unchanged = path.is_file() and path.stat().st_mtime <= rows_modification_time
        return None if is_unchanged else RescanCause.FILE_CHANGED

    causes = track_progress(map_ordered(find_rescan_cause, latest_results), "Checking", len(latest_results))
    for (file_uri, result), cause in zip(latest_results.items(), causes, strict=True):
        if cause:
            plan.rescan_counts[cause] += 1
            row_counts[file_uri] += 1
        else:
            plan.current_results[file_uri] = result
    for key, file_uri in matches.items():
        if row_counts[file_uri] > 1:
            plan.file_uri_by_key |= {key: file_uri, file_uri: file_uri}
    return plan
