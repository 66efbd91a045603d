"""A result file that grows by whole rows, and ends with one row per input file."""

import itertools
import os
import shutil
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from facetell.batch.csv_format import CsvFormat
from facetell.batch.jsonl_format import JsonLinesFormat
from facetell.batch.rows import ResultFormat, StoredRow
from facetell.errors import DataError, SettingsError
from facetell.files import write_atomically
from facetell.inference.verdict import Verdict
from facetell.pipeline.results import ScanResult


def parse_result_file(data: bytes, path: Path) -> ResultFormat:
    return CsvFormat(data, path) if path.suffix.lower() == ".csv" else JsonLinesFormat(data, path)


def get_row_key(row: StoredRow) -> str:
    """Return what identifies the file of `row`; an empty string for a row that a user added."""
    return (row.file_uri or row.result.path) if row.result else ""


class ResultFile:
    """The constructor only reads. The caller holds the lock on `path`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._data = path.read_bytes() if path.exists() else b""
        self.modification_time = path.stat().st_mtime if self._data else 0.0
        try:
            self._format = parse_result_file(self._data, path)
        except DataError as error:
            raise SettingsError(f"cannot resume: {error}") from error
        self.rows = self._format.rows

    def open_for_appending(self) -> None:
        """Create the file, or complete its header and its last line."""
        data = self._format.header + b"".join(row.content for row in self.rows)
        if data != self._data or not self._path.exists():
            self._replace_contents(data)
        self._data = b""

    def append_result(self, result: ScanResult, file_uri: str) -> None:
        size = self._path.stat().st_size
        try:
            with self._path.open("ab") as file:
                file.write(self._format.encode_result(result, file_uri))
        except BaseException:
            os.truncate(self._path, size)
            raise

    def remove_superseded_rows(self, file_uri_by_key: Mapping[str, str]) -> Path | None:
        """Give each file in `file_uri_by_key` only its last row, at the index of its first.

        If that removes a verdict, first copy the file, and return the path of the copy.
        """
        contents = parse_result_file(self._path.read_bytes(), self._path)
        groups: dict[object, list[StoredRow]] = defaultdict(list)
        for index, row in enumerate(contents.rows):
            groups[file_uri_by_key.get(get_row_key(row), index)].append(row)
        superseded_results = [row.result for rows in groups.values() for row in rows[:-1] if row.result]
        if not superseded_results:
            return None
        has_verdict = any(result.verdict is not Verdict.ERROR for result in superseded_results)
        backup_path = self._create_backup() if has_verdict else None
        lines = (contents.merge_rows(last, reversed(rest)) if rest else last.content for *rest, last in groups.values())
        self._replace_contents(contents.header + b"".join(lines))
        return backup_path

    def _create_backup(self) -> Path:
        candidates = (self._path.with_name(f"{self._path.name}.{number}.bak") for number in itertools.count(1))
        backup_path = next(path for path in candidates if not path.exists())
        with write_atomically(backup_path) as temporary_path:
            shutil.copy2(self._path, temporary_path)
        return backup_path

    def _replace_contents(self, data: bytes) -> None:
        with write_atomically(self._path.resolve()) as temporary_path, temporary_path.open("wb") as file:
            if self._path.exists():
                shutil.copymode(self._path, temporary_path)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
