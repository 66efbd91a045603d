"""Result files in CSV, which a spreadsheet may have saved with other separators and further columns."""

import codecs
import csv
import io
from collections.abc import Iterable
from pathlib import Path

from facetell.batch.csv_columns import COLUMNS, NUMBER_FIELDS, REQUIRED_COLUMNS, TEXT_FIELDS, create_cells, parse_cells
from facetell.batch.rows import StoredRow
from facetell.datasets.tables import Table, normalize_cell, parse_table
from facetell.pipeline.results import ScanResult


def _encode_cells(cells: Iterable[object], delimiter: str = ",") -> bytes:
    line = io.StringIO()
    # Quoting all text keeps a semicolon from starting a new cell in a spreadsheet that separates by semicolons.
    csv.writer(line, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
    return line.getvalue().encode()


def _decode_cells(line: bytes, delimiter: str) -> list[str]:
    return next(csv.reader([line.decode(errors="replace")], delimiter=delimiter))


_DEFAULT_HEADER = codecs.BOM_UTF8 + _encode_cells(COLUMNS)


def _parse_complete_rows(data: bytes, path: Path) -> Table:
    """Parse `data` without a last row that was being written. A row that only lacks its newline is kept."""
    if _DEFAULT_HEADER.startswith(data):
        return parse_table(_DEFAULT_HEADER, path, REQUIRED_COLUMNS)
    terminated_data, newline, last_line = data.rpartition(b"\n")
    if newline and last_line.startswith(b'"') and terminated_data.count(b'"') % 2 == 0:
        table = parse_table(terminated_data + newline, path, REQUIRED_COLUMNS)
        last_column_index = max(index for index, column in enumerate(table.columns) if column in COLUMNS)
        if last_line.count(b'"') % 2 or not any(_decode_cells(last_line, table.delimiter)[last_column_index:]):
            return table
    return parse_table(data, path, REQUIRED_COLUMNS)


class CsvFormat:
    """See `ResultFormat`. Keeps the file's delimiter, decimal separator and columns, and appends absent `COLUMNS`."""

    def __init__(self, data: bytes, path: Path) -> None:
        table = _parse_complete_rows(data, path)
        absent_columns = [column for column in COLUMNS if column not in table.columns]
        self._columns, self._delimiter = [*table.columns, *absent_columns], table.delimiter
        self._has_decimal_comma = False
        title_lines = data.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)[: table.header_line_number - 1]
        column_names = _encode_cells([*table.header, *absent_columns], table.delimiter)
        self.header = b"".join([codecs.BOM_UTF8, *title_lines, column_names])
        self.rows = [
            self._parse_row(raw_cells + [""] * len(absent_columns), location)
            for location, raw_cells in table.iterate_raw_rows()
        ]

    def _parse_row(self, raw_cells: list[str], location: str) -> StoredRow:
        cells = dict(zip(self._columns, map(normalize_cell, raw_cells), strict=True))
        self._has_decimal_comma |= "," in cells["fake_probability"]
        result = parse_cells(cells, location) if cells["path"] and cells["verdict"] else None
        if result and not cells["priority"]:  # Otherwise a row of version 0.1 would sort last, whatever its verdict.
            priority = _use_decimal_comma(result.priority) if self._has_decimal_comma else result.priority
            raw_cells[self._columns.index("priority")] = str(priority)
        return StoredRow(self._encode_raw_cells(raw_cells), result, cells["file_uri"] or None)

    def _encode_raw_cells(self, raw_cells: Iterable[str]) -> bytes:
        return _encode_cells(map(_restore_literal, raw_cells), self._delimiter)

    def encode_result(self, result: ScanResult, file_uri: str) -> bytes:
        cells = map(create_cells(result, file_uri).get, self._columns)
        if self._has_decimal_comma:
            cells = map(_use_decimal_comma, cells)
        return _encode_cells(cells, self._delimiter)

    def merge_rows(self, row: StoredRow, superseded_rows: Iterable[StoredRow]) -> bytes:
        cells = _decode_cells(row.content, self._delimiter)
        for superseded_row in superseded_rows:
            for index, cell in enumerate(_decode_cells(superseded_row.content, self._delimiter)):
                if self._columns[index] not in COLUMNS:
                    cells[index] = cells[index] or cell
        return self._encode_raw_cells(cells)

    def get_recorded_fields(self, row: StoredRow) -> dict[str, object]:
        cells = dict(zip(self._columns, _decode_cells(row.content, self._delimiter), strict=True))
        recorded_fields = {name: getattr(row.result, name) for name in TEXT_FIELDS + NUMBER_FIELDS if cells[name]}
        state = cells["provenance_state"]
        return recorded_fields | ({"provenance": {"state": state}} if state else {})


def _restore_literal(cell: str) -> object:
    """Return the number or truth value that is written exactly as `cell`, so that a rewrite does not quote it."""
    if cell in ("True", "False"):
        return cell == "True"
    for parse in (int, float):
        try:
            if str(number := parse(cell)) == cell:
                return number
        except ValueError:
            continue
    return cell


def _use_decimal_comma(cell: object) -> object:
    return str(cell).replace(".", ",") if isinstance(cell, float) else cell
