"""The conversion between a result and the cells of its CSV row."""

import json
from collections.abc import Mapping
from dataclasses import asdict

from facetell.datasets.tables import parse_number
from facetell.errors import DataError
from facetell.pipeline.options import ScanOptions
from facetell.pipeline.results import ScanResult
from facetell.report import formatting
from facetell.text import escape_control_characters, escape_csv_formula

# New columns go at the end, so that none moves. The last one is never empty, which marks a row as complete.
COLUMNS = (
    "path",
    "kind",
    "verdict",
    "fake_probability",
    "faces_judged",
    "frames_examined",
    "partial",
    "error",
    "reason",
    "faces",
    "suspicious_ranges",
    "metadata_claims",
    "model",
    "priority",
    "reason_code",
    "suggested_action",
    "worst_moment_seconds",
    "max_gap_seconds",
    "provenance_state",
    "is_ai_generated",
    "error_code",
    "sha256",
    "size_bytes",
    "options",
    "face_detector",
    "trust_list_sha256",
    "version",
    "file_uri",
)
REQUIRED_COLUMNS = ("path", "verdict", "fake_probability", "model")
TEXT_FIELDS = ("verdict", "model", "error_code", "sha256", "face_detector", "trust_list_sha256", "version")
NUMBER_FIELDS = ("fake_probability", "faces_judged", "frames_examined")


def _get_worst_moment(result: ScanResult) -> float | None:
    """Return the time of the most suspicious frame of the most suspicious person."""
    return next((face.time for _, face in formatting.rank_faces(result) if face.fake_probability is not None), None)


def _format_options(options: ScanOptions) -> str:
    defaults = asdict(ScanOptions())
    return json.dumps({name: value for name, value in asdict(options).items() if value != defaults[name]})


def create_cells(result: ScanResult, file_uri: str) -> dict[str, object]:
    """Return the value of each of `COLUMNS`, with text escaped for spreadsheets."""
    ranges = (time_range for face in result.faces for time_range in face.suspicious_ranges)
    derived_values = {
        "faces": "; ".join(f"{face.verdict} {formatting.format_score(face.fake_probability)}" for face in result.faces),
        "suspicious_ranges": formatting.format_time_ranges(ranges),
        "metadata_claims": "; ".join(result.metadata_claims),
        "worst_moment_seconds": _get_worst_moment(result),
        "max_gap_seconds": result.coverage and result.coverage.max_gap_seconds,
        "provenance_state": result.provenance and result.provenance.state,
        "is_ai_generated": result.provenance and result.provenance.is_ai_generated,
        "options": result.options and _format_options(result.options),
        "file_uri": file_uri,
    }
    values = {column: derived_values.get(column, getattr(result, column, None)) for column in COLUMNS}
    return {
        column: escape_csv_formula(escape_control_characters(value)) if isinstance(value, str) else value
        for column, value in values.items()
    }


def parse_cells(cells: Mapping[str, str], location: str) -> ScanResult:
    """Return a result with the `path`, `options`, `TEXT_FIELDS` and `NUMBER_FIELDS` of a row."""
    values: dict[str, object] = {name: cells[name].removeprefix("'") for name in TEXT_FIELDS if cells.get(name)}
    values |= {name: parse_number(cells[name], name, location) for name in NUMBER_FIELDS if cells.get(name)}
    try:
        options = json.loads(cells.get("options") or "null")
        return ScanResult.from_dict(
            values | {"path": cells["path"].removeprefix("'"), "kind": None, "options": options}
        )
    except json.JSONDecodeError as error:
        raise DataError(f"{location}: the options are not JSON: {error.msg}") from error
    except DataError as error:
        raise DataError(f"{location} is {error}. Keep remarks in a column of their own.") from error
