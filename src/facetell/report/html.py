"""The HTML report, and the evidence for one file, which the upload page also shows."""

import base64
import hashlib
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import starmap
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from facetell.files import write_atomically
from facetell.inference.verdict import Verdict
from facetell.pipeline.results import ModelSummary, ScanOutput, ScanResult
from facetell.report import formatting
from facetell.report.frames import select_frames
from facetell.report.images import create_data_url
from facetell.text import escape_control_characters, format_count
from facetell.version import VERSION

REPORT_TITLE = "Face forgery report"
SHARED_STYLESHEETS = ("base.css", "evidence.css")

EAGER_FILE_COUNT = 30
# The time to open a report grows with its size, so its pictures are recompressed, and most for files not flagged.
CROP_SIZE_PX, FRAME_SIZE_PX, UNFLAGGED_FRAME_SIZE_PX = 160, 640, 448

templates = Environment(
    loader=PackageLoader("facetell.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals.update(formatting=formatting, format_count=format_count, Verdict=Verdict)
templates.filters.update(
    data_url=create_data_url,
    printable=escape_control_characters,
    sentence=formatting.format_sentence,
    score=formatting.format_score,
    timestamp=formatting.format_timestamp,
    utc=lambda time: f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC",
)


def render_evidence(
    output: ScanOutput, model: ModelSummary, scanned_at: datetime, element_id: str, interactive: bool = False
) -> str:
    """Return one file's `<article>`. With `interactive`, it holds every examined frame and the viewer's controls."""
    is_flagged = output.result.verdict in (Verdict.LIKELY_FAKE, Verdict.INCONCLUSIVE)
    return templates.get_template("evidence.html").render(
        crop_size_px=None if interactive else CROP_SIZE_PX,
        frame_size_px=None if interactive else FRAME_SIZE_PX if is_flagged else UNFLAGGED_FRAME_SIZE_PX,
        result=output.result,
        face_images=output.face_images,
        frames=select_frames(output, all_examined=interactive),
        model=model,
        scanned_at=scanned_at,
        element_id=element_id,
        interactive=interactive,
    )


def is_facetell_report(path: Path) -> bool:
    """Return whether `path` starts like a report of this or an earlier version."""
    with path.open("rb") as file:
        return f"<title>{REPORT_TITLE}</title>".encode() in file.read(1024)


@dataclass(frozen=True)
class _Row:
    """A file in the summary table. Its evidence is the `byte_count` bytes at `offset` of the spool file."""

    result: ScanResult
    finding: str
    element_id: str
    offset: int
    byte_count: int


class Report:
    """A self-contained HTML document. Evidence is spooled to an unnamed file, so memory holds only the summary."""

    def __init__(self, model: ModelSummary) -> None:
        self._model = model
        self._rows: list[_Row] = []
        self._omitted_files: list[tuple[str, str]] = []
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115 - closed by `generate_chunks`

    def add(self, output: ScanOutput, scanned_at: datetime | None = None) -> None:
        """Add a scanned file. `scanned_at` defaults to the current time."""
        result, element_id = output.result, f"file-{len(self._rows) + 1}"
        evidence = render_evidence(output, self._model, scanned_at or datetime.now(UTC), element_id).encode()
        finding = formatting.format_finding(result)
        self._rows.append(_Row(replace(result, faces=()), finding, element_id, self._spool.tell(), len(evidence)))
        self._spool.write(evidence)

    def add_omitted(self, path: str, reason: str) -> None:
        """List a file that has no result in this report."""
        self._omitted_files.append((path, reason))

    def _read_evidence(self, row_index: int, row: _Row) -> Markup:
        self._spool.seek(row.offset)
        evidence = self._spool.read(row.byte_count).decode()
        if row_index >= EAGER_FILE_COUNT:
            # With scripts on, a browser parses <noscript> as plain text, and report.js expands it when it is needed.
            evidence = evidence.replace("<!--pictures-->", "<noscript>").replace("<!--/pictures-->", "</noscript>")
        return Markup(evidence)

    def generate_chunks(self) -> Iterator[str]:
        """Yield the document, with files in order of descending priority. This can be called only once."""
        rows = sorted(self._rows, key=lambda row: -row.result.priority)
        script = templates.get_template("report.js").render()
        stream = templates.get_template("report.html").stream(
            title=REPORT_TITLE,
            stylesheets=(*SHARED_STYLESHEETS, "report.css"),
            script=Markup(script),
            script_sha256=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            rows=rows,
            verdict_counts=Counter(row.result.verdict for row in rows),
            omitted_files=self._omitted_files,
            evidence_sections=starmap(self._read_evidence, enumerate(rows)),
            model=self._model,
            created_at=datetime.now(UTC),
            version=VERSION,
        )
        stream.enable_buffering(32)
        with self._spool:
            yield from stream

    def write(self, path: Path) -> None:
        with write_atomically(path) as temporary_path, temporary_path.open("w", encoding="utf-8") as file:
            file.writelines(self.generate_chunks())
