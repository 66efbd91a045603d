"""Scan results for the terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from rich.console import Console
from rich.text import Text

from facetell.inference.verdict import Verdict
from facetell.pipeline.results import FaceResult, ModelSummary, ScanResult
from facetell.provenance.results import ProvenanceState
from facetell.report import formatting
from facetell.text import escape_control_characters, format_count

STYLES = {
    Verdict.LIKELY_FAKE: "bold red",
    Verdict.INCONCLUSIVE: "yellow",
    Verdict.LIKELY_REAL: "green",
    Verdict.NO_FACE: "dim",
    Verdict.ERROR: "bold magenta",
}
VERDICT_WIDTH, SCORE_WIDTH = 13, 6
DETAIL_INDENT = VERDICT_WIDTH + SCORE_WIDTH + 2
MIN_DETAIL_WIDTH = 30
MAX_LISTED_FACES = 8
MAX_LISTED_SEGMENTS = 5
MAX_LISTED_SKIPPED_FILES = 3

# A label for the left column, and the text beside it.
type Detail = tuple[str, Text]


def _create_text(text: str, style: str = "") -> Text:
    return Text(escape_control_characters(text), style)


def _format_segments(face: FaceResult) -> Iterator[Text]:
    for segment in face.segments[:MAX_LISTED_SEGMENTS]:
        time_range = formatting.format_time_ranges([(segment.start, segment.end)])
        state = "likely fake" if segment.verdict is Verdict.LIKELY_FAKE else "suspicious, not confirmed"
        score = formatting.format_score(segment.fake_probability)
        yield Text.assemble(f"{time_range}  ", (state, STYLES[segment.verdict]), f" {score}")
    if len(face.segments) > MAX_LISTED_SEGMENTS:
        yield Text(f"and {len(face.segments) - MAX_LISTED_SEGMENTS} more segments; --json lists all", "dim")


def _format_face(face: FaceResult) -> Text:
    score = "" if face.fake_probability is None else f" {formatting.format_score(face.fake_probability)}"
    time = "" if face.time is None else f" at {formatting.format_timestamp(face.time)}"
    part = f" in embedded part {face.part}" if face.part else ""
    location = f"  box {','.join(map(str, face.box))}{time}{part}"
    return Text.assemble((face.verdict.words.lower(), STYLES[face.verdict]), score, (location, "dim"))


def _create_face_details(result: ScanResult) -> Iterator[Detail]:
    """List the most suspicious faces in the result's order. A single face is described by the file's own line."""
    if len(result.faces) == 1:
        yield from (("Segment", line) for line in _format_segments(result.faces[0]))
        return
    ranked_faces = formatting.rank_faces(result)
    for number, face in sorted(ranked_faces[:MAX_LISTED_FACES]):
        yield f"{formatting.get_subject_noun(result)} {number}", _format_face(face)
        if face.reason and face.reason not in (result.reason or ""):
            yield "", _create_text(face.reason, "dim")
        yield from (("", line) for line in _format_segments(face))
    if unlisted_count := len(ranked_faces[MAX_LISTED_FACES:]):
        yield "", Text(f"and {unlisted_count} more, less suspicious; --json lists all", "dim")


def _create_details(result: ScanResult) -> Iterator[Detail]:
    if reason := result.error or result.reason:
        yield "Error" if result.error else "Reason", _create_text(reason)
    if result.partial_cause and result.partial_cause.rstrip(".") not in (reason or ""):
        yield "Incomplete", _create_text(result.partial_cause, "yellow")
    yield from _create_face_details(result)
    if result.kind == "video":
        yield "Coverage", _create_text(formatting.format_coverage(result), "dim")
    if result.options and result.options.region and not result.error:
        yield "Region", Text(f"only faces in {','.join(map(str, result.options.region))} were judged", "dim")
    yield from (("Note", _create_text(note, "dim")) for note in result.notes)
    if result.provenance and result.provenance.state is not ProvenanceState.ABSENT:
        style = "bold cyan" if result.provenance.is_ai_generated else "cyan"
        yield "Provenance", _create_text(result.provenance.format_summary(), style)
    for claim in result.metadata_claims:
        yield "Metadata", _create_text(f"{claim} (not in the score)", "cyan")
    if result.suggested_action:
        yield "Next step", _create_text(result.suggested_action)


def _print_detail(console: Console, label: str, text: Text) -> None:
    """Wrap `text` on a terminal. In a file or a pipe it stays on one line, where it can be searched for."""
    width = max(MIN_DETAIL_WIDTH, console.width - DETAIL_INDENT)
    for index, line in enumerate(text.wrap(console, width) if console.is_terminal else [text]):
        line.rstrip()
        prefix = f"{'' if index else label:>{DETAIL_INDENT - 2}}  "
        console.print(Text.assemble((prefix, "dim"), line), soft_wrap=True)


def print_result(console: Console, result: ScanResult, with_heading: bool = False) -> None:
    if with_heading:
        console.print(Text(f"{'Verdict':<{VERDICT_WIDTH}}{'Fake':>{SCORE_WIDTH}}  File", "bold"))
    verdict = (result.verdict.words.ljust(VERDICT_WIDTH), STYLES[result.verdict])
    score = formatting.format_score(result.fake_probability).rjust(SCORE_WIDTH)
    console.print(Text.assemble(verdict, f"{score}  ", _create_text(result.path, "bold")), soft_wrap=True)
    for label, text in _create_details(result):
        _print_detail(console, label, text)


def print_summary(
    console: Console, verdict_counts: Counter[Verdict], skipped_paths: Sequence[str], model: ModelSummary
) -> None:
    counts = ", ".join(f"{verdict_counts[v]:,} {v.words.lower()}" for v in Verdict if verdict_counts[v])
    lines = [Text(f"\n{format_count(verdict_counts.total(), 'file')}: {counts}.", "bold")]
    if skipped_paths:
        names = ", ".join(PurePath(path).name for path in skipped_paths[:MAX_LISTED_SKIPPED_FILES])
        ellipsis = ", ..." if len(skipped_paths) > MAX_LISTED_SKIPPED_FILES else ""
        lines.append(
            _create_text(f"Passed over {format_count(len(skipped_paths), 'non-media file')}: {names}{ellipsis}")
        )
    lines += [Text(formatting.CAVEAT), _create_text(f"Model {model.identity}. {model.terms}", "dim")]
    for line in lines:
        console.print(line, soft_wrap=not console.is_terminal)
