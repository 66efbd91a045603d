"""Scans the files of stored results again, and compares the results."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from facetell.batch.evidence import CHECKSUM_FILE_NAME, RESULT_FILE_NAME
from facetell.batch.inputs import find_file, get_file_uri
from facetell.batch.result_file import parse_result_file
from facetell.batch.scan_task import ScanRequest
from facetell.batch.scanning import scan_files
from facetell.errors import DataError
from facetell.execution.task import Executor
from facetell.inference.verdict import Verdict
from facetell.pipeline.options import ScanOptions
from facetell.pipeline.results import ScanOutput, ScanResult

# Processors differ in their rounding, and a spreadsheet saves a score with the digits that it displays.
TOLERANCES = {"fake_probability": 0.01, "box": 2}
# The wording of sentences may change between versions; the codes beside them are compared.
IGNORED_FIELDS = frozenset(
    {"path", "version", "reason", "suggested_action", "error", "partial_cause", "notes", "detail"}
)
_LEADING_FIELDS = ("sha256", "model", "face_detector", "trust_list_sha256", "verdict", "fake_probability")


class VerificationStatus(StrEnum):
    REPRODUCED = "reproduced"
    FILE_CHANGED = "file_changed"
    FILE_MISSING = "file_missing"
    RESULT_DIFFERS = "result_differs"
    NO_CHECKSUM = "no_checksum"


@dataclass(frozen=True)
class Difference:
    field: str
    recorded: object
    actual: object


@dataclass(frozen=True)
class Verification:
    """`path` is as recorded, and `checked_path` the file that was scanned for it."""

    path: str
    checked_path: str
    status: VerificationStatus
    differences: tuple[Difference, ...]


@dataclass(frozen=True)
class Record:
    result: ScanResult
    fields: dict[str, object]
    file_uri: str | None


def read_records(path: Path) -> list[Record]:
    """Read a result file, or the results in an evidence directory."""
    if path.is_dir() and not (path / CHECKSUM_FILE_NAME).is_file():
        raise DataError(f"{path} is not an evidence directory: it has no {CHECKSUM_FILE_NAME}")
    records = []
    for result_path in sorted(path.glob(f"[!.]*/{RESULT_FILE_NAME}")) if path.is_dir() else [path]:
        contents = parse_result_file(result_path.read_bytes(), result_path)
        records += [Record(r.result, contents.get_recorded_fields(r), r.file_uri) for r in contents.rows if r.result]
    if not records:
        raise DataError(f"{path} holds no results")
    return records


def locate_files(records: Sequence[Record], results_path: Path, root: Path | None) -> list[Path]:
    """Return the file to scan for each record.

    A copy of a case is checked in preference to the original: relative paths are tried from the working directory and
    from beside `results_path` before the recorded location. With `root`, only files under it are checked.
    """
    recorded_uris = {record.file_uri for record in records}

    def locate_file(record: Record) -> Path:
        path, recorded_path = Path(record.result.path), find_file(record.file_uri)
        if root:
            parts = [part for part in Path(record.result.path.replace("\\", "/")).parts if part not in ("/", "..")]
            candidates = [root.joinpath(*parts[start:]) for start in range(len(parts))] or [root]
            return next(filter(os.path.isfile, candidates), candidates[0])
        for candidate in filter(os.path.isfile, (path, results_path.parent / path)):
            file_uri = get_file_uri(candidate)
            belongs_to_other_record = file_uri != record.file_uri and file_uri in recorded_uris
            if not (recorded_path and belongs_to_other_record):
                return candidate
        return recorded_path or path

    return list(map(locate_file, records))


def find_differences(recorded: Any, actual: Any, field: str = "", tolerance: float = 0) -> Iterator[Difference]:
    """Compare two JSON values. Only the keys of `recorded` count, so a result may have gained fields since."""
    if isinstance(recorded, dict) and isinstance(actual, dict):
        keys = [key for key in _LEADING_FIELDS if key in recorded]
        for key in keys + [key for key in recorded if key not in keys and key not in IGNORED_FIELDS]:
            name = f"{field}.{key}" if field else key
            yield from find_differences(recorded[key], actual.get(key), name, TOLERANCES.get(key, 0))
    elif isinstance(recorded, list) and isinstance(actual, list):
        if len(recorded) != len(actual):
            yield Difference(f"{field}.length", len(recorded), len(actual))
            return
        for index, (recorded_item, actual_item) in enumerate(zip(recorded, actual, strict=True)):
            yield from find_differences(recorded_item, actual_item, f"{field}[{index}]", tolerance)
    elif isinstance(recorded, int | float) and isinstance(actual, int | float):
        if not abs(recorded - actual) <= tolerance:
            yield Difference(field, recorded, actual)
    elif recorded != actual:
        yield Difference(field, recorded, actual)


def _get_status(recorded: ScanResult, actual: ScanResult, path: Path, has_differences: bool) -> VerificationStatus:
    if has_differences and not os.path.lexists(path):
        return VerificationStatus.FILE_MISSING
    if recorded.sha256 and actual.sha256 and recorded.sha256 != actual.sha256:
        return VerificationStatus.FILE_CHANGED
    if has_differences:
        return VerificationStatus.RESULT_DIFFERS
    has_record = recorded.sha256 or recorded.verdict is Verdict.ERROR
    return VerificationStatus.REPRODUCED if has_record else VerificationStatus.NO_CHECKSUM


def verify_records(
    executor: Executor[ScanRequest, ScanOutput], records: Sequence[Record], paths: Sequence[Path]
) -> Iterator[Verification]:
    """Scan each of `paths` with the options of its record."""
    requests = [
        ScanRequest(path, record.result.path, record.result.options or ScanOptions())
        for record, path in zip(records, paths, strict=True)
    ]
    for record, path, output in zip(records, paths, scan_files(executor, requests), strict=True):
        differences = tuple(find_differences(record.fields, output.result.to_dict()))
        status = _get_status(record.result, output.result, path, bool(differences))
        is_missing = status is VerificationStatus.FILE_MISSING
        yield Verification(record.result.path, str(path), status, () if is_missing else differences)
