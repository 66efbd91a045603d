"""Result files with one JSON object per line."""

import json
from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path

from facetell.batch.rows import StoredRow
from facetell.datasets.tables import decode_text
from facetell.errors import DataError
from facetell.pipeline.results import ScanResult

_ROW_PREFIX = '{"path": '
_RESULT_FIELDS = frozenset(field.name for field in fields(ScanResult))


def _encode_object(values: dict[str, object]) -> bytes:
    return json.dumps(values).encode() + b"\n"


class JsonLinesFormat:
    """See `ResultFormat`."""

    header = b""

    def __init__(self, data: bytes, path: Path) -> None:
        self.rows: list[StoredRow] = []
        lines = decode_text(data, path).split("\n")
        for line_number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                values = json.loads(line)
                result = replace(ScanResult.from_dict(values), faces=())
            except json.JSONDecodeError as error:
                if line_number == len(lines) and _ROW_PREFIX.startswith(line[: len(_ROW_PREFIX)]):
                    break
                raise DataError(f"{path}, line {line_number} is not JSON: {error.msg}") from error
            except DataError as error:
                raise DataError(f"{path}, line {line_number} is {error}") from error
            self.rows.append(StoredRow(line.encode() + b"\n", result, str(values.get("file_uri") or "") or None))

    def encode_result(self, result: ScanResult, file_uri: str) -> bytes:
        return _encode_object(result.to_dict() | {"file_uri": file_uri})

    def merge_rows(self, row: StoredRow, superseded_rows: Iterable[StoredRow]) -> bytes:
        values = json.loads(row.content)
        for superseded_row in superseded_rows:
            for key, value in json.loads(superseded_row.content).items():
                if key not in _RESULT_FIELDS:
                    values.setdefault(key, value)
        return _encode_object(values)

    def get_recorded_fields(self, row: StoredRow) -> dict[str, object]:
        return {key: value for key, value in json.loads(row.content).items() if key in _RESULT_FIELDS}
