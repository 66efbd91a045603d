"""What the CSV and JSON Lines formats of a result file have in common."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from facetell.pipeline.results import ScanResult


@dataclass(frozen=True, slots=True)
class StoredRow:
    """A row's `content` as a line of its file, and what it records.

    `result` is None for a row that a user added, and otherwise omits `faces`. Rows of version 0.1 have no `file_uri`.
    """

    content: bytes
    result: ScanResult | None = None
    file_uri: str | None = None


class ResultFormat(Protocol):
    """The contents of a result file, parsed by the constructor. An incomplete last row is dropped."""

    header: bytes
    rows: list[StoredRow]

    def encode_result(self, result: ScanResult, file_uri: str) -> bytes:
        """Return the line for `result`."""

    def merge_rows(self, row: StoredRow, superseded_rows: Iterable[StoredRow]) -> bytes:
        """Return the line of `row`, with the fields that users added to `superseded_rows`."""

    def get_recorded_fields(self, row: StoredRow) -> dict[str, object]:
        """Return the fields of `ScanResult.to_dict` that `row` stores."""
