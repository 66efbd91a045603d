"""The one CSV reader and writer. It accepts tables as spreadsheets, R and pandas save them."""

import csv
import difflib
import io
import itertools
import math
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from facetell.errors import DataError
from facetell.files import write_text
from facetell.paths import match_unicode_form

DELIMITERS = ",;\t|"
MAX_TITLE_LINES = 20
MIN_MISSPELLING_SIMILARITY = 0.75
# What R, pandas, SQL exports and spreadsheets write for a missing value.
MISSING_MARKERS = frozenset(
    ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "none", "\\N", "-", "\u2013", "\u2014")
)
_SPLIT_DECIMAL = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?%?")

type RequiredColumns = Sequence[str | tuple[str, ...]]
"""Column names. Of a tuple, any one suffices."""


def normalize_cell(text: str) -> str:
    """Strip whitespace and zero-width marks, and map each of `MISSING_MARKERS` to the empty string."""
    text = text.strip().strip("\ufeff\u200b").strip()
    return "" if text in MISSING_MARKERS else text


def _normalize_column_name(text: str) -> str:
    return re.sub(r"[\s-]+", "_", normalize_cell(text).lower())


@dataclass(frozen=True)
class Table:
    """A CSV whose rows are parsed on iteration.

    `header` holds the column names as written, and `columns` the same in lower_snake_case ("" if unnamed).
    """

    path: Path
    delimiter: str
    header: Sequence[str]
    columns: Sequence[str]
    header_line_number: int
    body_lines: Sequence[str] = field(repr=False)

    def __iter__(self) -> Iterator[tuple[str, dict[str, str]]]:
        """Yield each row's location, for error messages, and its normalized cells by column name."""
        for location, cells in self.iterate_raw_rows():
            yield location, {name: normalize_cell(cell) for name, cell in zip(self.columns, cells, strict=True) if name}

    def iterate_raw_rows(self) -> Iterator[tuple[str, list[str]]]:
        """Yield each row's location and its cells as written, one per column. Skip blank rows and repeated headers."""
        reader = csv.reader(self.body_lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        column_count, first_cell_count = len(self.columns), 0
        header_text = "".join(self.header).strip()
        try:
            for cells in reader:
                if not (text := "".join(cells).strip()) or text.removeprefix("\ufeff") == header_text:
                    continue
                location = f"{self.path}, line {self.header_line_number + reader.line_num}"
                first_cell_count = first_cell_count or len(cells)
                self._validate_alignment(cells, first_cell_count, location)
                yield location, (cells + [""] * column_count)[:column_count]
        except csv.Error as error:
            line_number = self.header_line_number + reader.line_num
            raise DataError(f"{self.path}, line {line_number} is not valid CSV: {error}") from error

    def _validate_alignment(self, cells: Sequence[str], first_cell_count: int, location: str) -> None:
        """Reject a row in which an unquoted delimiter may have shifted cells. One at the end of every row is valid."""
        column_count = len(self.columns)
        is_too_long = len(cells) > column_count
        if self.delimiter == "," and (is_too_long or not all(self.columns[1:])):
            for index, pair in enumerate(itertools.pairwise(cells), 1):
                if (is_too_long or not self.columns[index]) and _SPLIT_DECIMAL.fullmatch(number := ",".join(pair)):
                    raise DataError(
                        f"{location}: more cells than named columns, and '{number}' may be a number with a decimal "
                        "comma; write decimal points, or save the file with ';' between cells"
                    )
        if is_too_long and ("".join(cells[column_count:]).strip() or len(cells) != first_cell_count):
            raise DataError(
                f"{location}: more cells than columns ({len(cells)} and {column_count}); "
                f"quote cells that contain {self.delimiter!r}"
            )


def decode_text(data: bytes, path: Path) -> str:
    """Decode the contents of `path` as UTF-8, with or without a byte-order mark."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(
            f"{path} is not UTF-8 text (byte 0x{error.object[error.start]:02x} on line {line_number}); "
            "save it as UTF-8, which spreadsheets call 'CSV UTF-8'"
        ) from error


def parse_table(data: bytes, path: Path, required: RequiredColumns, optional: Collection[str] = ()) -> Table:
    """Parse the contents of `path`. The header is the first line that names all `required` columns.

    A column whose name resembles an absent `optional` one is rejected as a misspelling.
    """
    lines = io.StringIO(decode_text(data, path), newline="").readlines()
    alternatives = [(names,) if isinstance(names, str) else names for names in required]
    for (index, line), delimiter in itertools.product(enumerate(lines[:MAX_TITLE_LINES]), DELIMITERS):
        header = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])
        columns = [_normalize_column_name(name) for name in header]
        if all(set(names) & set(columns) for names in alternatives):
            _validate_columns(path, columns, list(itertools.chain(*alternatives)), optional)
            return Table(path, delimiter, header, columns, index + 1, lines[index + 1 :])
    raise DataError(
        f"{path} needs a header row with the columns {', '.join(map(' or '.join, alternatives))}, in UTF-8 CSV; "
        f"its first line is {lines[0].rstrip()[:80] if lines else ''!r}"
    )


def read_table(path: Path, required: RequiredColumns, optional: Collection[str] = ()) -> Table:
    """Read `path` with `parse_table`."""
    return parse_table(path.read_bytes(), path, required, optional)


def _validate_columns(path: Path, columns: Sequence[str], required: Sequence[str], optional: Collection[str]) -> None:
    absent_columns = [name for name in optional if name not in columns]
    seen_columns = set()
    for name in filter(None, columns):
        if name in seen_columns:
            raise DataError(f"{path}: the column '{name}' appears twice")
        seen_columns.add(name)
        is_known = name in required or name in optional
        if not is_known and (matches := difflib.get_close_matches(name, absent_columns, 1, MIN_MISSPELLING_SIMILARITY)):
            raise DataError(
                f"{path}: unknown column '{name}'; rename it to '{matches[0]}', "
                f"or add an empty '{matches[0]}' column if it means something else"
            )


def parse_number(text: str, column: str, location: str) -> float:
    """Parse a cell with a decimal point or comma, an exponent or a percent sign. NaN is rejected."""
    digits = text.replace(",", ".").replace("\u2212", "-")
    try:
        value = float(digits.removesuffix("%")) / (100 if digits.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise DataError(f"{location}: the {column} '{text}' is not a number")
    return value


def resolve_path_cell(text: str, base_directory: Path, location: str) -> Path:
    """Return the absolute path for a cell that is relative to `base_directory` and may have Windows separators.

    Composed and decomposed accents give the same path: the one on disk, or else the composed one.
    """
    if not text or "\0" in text:
        raise DataError(f"{location}: the path is empty or not text")
    return match_unicode_form(Path(os.path.normpath(base_directory.absolute() / text.replace("\\", "/"))))


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, text.getvalue())
