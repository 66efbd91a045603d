"""Reads the rows of another detector's scores, or of `facetell scan`, from CSV or JSON Lines."""

import io
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from facetell.datasets.tables import decode_text, normalize_cell, parse_number, read_table
from facetell.errors import DataError

KEY_COLUMNS = ("path", "video")
SCORE_COLUMNS = ("fake_probability", "logit", "score")
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson", ".json")


@dataclass(frozen=True)
class ScoreRow:
    """`logit` is NaN for a row without a score. `location` is the file and line, for error messages."""

    location: str
    cells: Mapping[str, str]
    logit: float

    @property
    def unscored_cause(self) -> str:
        """A scan's verdict, such as `no_face`, or a generic cause for other files."""
        return self.cells.get("verdict") or "blank score"


def _iterate_json_lines(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    for line_number, line in enumerate(io.StringIO(decode_text(path.read_bytes(), path), newline=None), 1):
        if not line.strip():
            continue
        location = f"{path}, line {line_number}"
        try:
            values = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise DataError(f"{location} is not one whole JSON object, as JSON Lines requires: {error}") from error
        for columns in (KEY_COLUMNS, SCORE_COLUMNS):
            if not isinstance(values, dict) or values.keys().isdisjoint(columns):
                raise DataError(f"{location} must be a JSON object with the key {' or '.join(columns)}")
        yield location, {key: normalize_cell(str(value)) for key, value in values.items()}


def _parse_logit(cells: Mapping[str, str], location: str) -> float:
    column = next(column for column in SCORE_COLUMNS if column in cells)
    if not cells[column]:
        return math.nan
    value = parse_number(cells[column], column, location)
    if column == "logit":
        return value
    if not 0 <= value <= 1:
        raise DataError(
            f"{location}: the {column} '{cells[column]}' is not a number from 0 to 1; "
            "if the column holds logits, name it 'logit'"
        )
    return math.copysign(math.inf, value - 0.5) if value in (0, 1) else math.log(value / (1 - value))


def read_score_rows(path: Path) -> list[ScoreRow]:
    is_json = path.suffix.lower() in JSON_LINES_SUFFIXES
    rows = _iterate_json_lines(path) if is_json else read_table(path, (KEY_COLUMNS, SCORE_COLUMNS))
    return [ScoreRow(location, cells, _parse_logit(cells, location)) for location, cells in rows]
