"""The terminal output of `facetell verify`."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from rich.console import Console
from rich.text import Text

from facetell.batch.verification import Record, Verification, VerificationStatus
from facetell.pipeline.results import ModelSummary
from facetell.progress import print_json_line
from facetell.text import escape_control_characters, format_count
from facetell.version import VERSION

STATUS_WIDTH = 16
MAX_LISTED_DIFFERENCES = 6
SUMMARY_LABELS = {
    VerificationStatus.REPRODUCED: "reproduced",
    VerificationStatus.FILE_CHANGED: "with a changed file",
    VerificationStatus.FILE_MISSING: "with a missing file",
    VerificationStatus.RESULT_DIFFERS: "different",
    VerificationStatus.NO_CHECKSUM: "without a checksum",
}


def print_verification(console: Console, verification: Verification, as_json: bool) -> None:
    if as_json:
        print_json_line(console, json.dumps(asdict(verification)))
        return
    style = "green" if verification.status is VerificationStatus.REPRODUCED else "bold red"
    status = verification.status.replace("_", " ").capitalize().ljust(STATUS_WIDTH)
    console.print(Text.assemble((status, style), escape_control_characters(verification.checked_path)), soft_wrap=True)
    lines = [
        f"{difference.field}: recorded {difference.recorded}, now {difference.actual}"
        for difference in verification.differences[:MAX_LISTED_DIFFERENCES]
    ]
    if unlisted_count := len(verification.differences) - len(lines):
        lines.append(f"and {unlisted_count} more; --json lists all")
    for line in lines:
        console.print(" " * STATUS_WIDTH + escape_control_characters(line), soft_wrap=True)


def create_hints(records: Sequence[Record], model: ModelSummary) -> list[str]:
    """Return a sentence for each recorded setting that differs from this run's, and how to match it."""
    settings = {
        "model": (model.identity, "pass its bundle with --model"),
        "face_detector": (model.face_detector, "match it with --retinaface"),
        "trust_list_sha256": (model.trust_list_sha256, "pass that list with --trust-list"),
        "version": (VERSION, "install that version of facetell if results differ"),
    }
    return [
        f"Recorded with {name} {value}: {action}."
        for name, (current_value, action) in settings.items()
        for value in sorted({getattr(record.result, name) for record in records} - {current_value, None})
    ]


def print_summary(
    console: Console, status_counts: Counter[VerificationStatus], altered_files: Sequence[str], hints: Sequence[str]
) -> None:
    counts = ", ".join(f"{status_counts[s]:,} {label}" for s, label in SUMMARY_LABELS.items() if status_counts[s])
    console.print(f"\n{format_count(status_counts.total(), 'result')}: {counts}.", style="bold")
    for name in altered_files:
        line = f"Evidence does not match its checksum list: {escape_control_characters(name)}"
        console.print(line, style="bold red", soft_wrap=True)
    for hint in hints:
        console.print(escape_control_characters(hint), soft_wrap=True)
