"""The text and number formats that the terminal, the report and the page share."""

import re
from collections.abc import Iterable
from dataclasses import asdict

from facetell.errors import SettingsError
from facetell.inference.verdict import Verdict
from facetell.pipeline.options import ScanOptions
from facetell.pipeline.results import FaceResult, ScanResult
from facetell.text import escape_control_characters, format_count

CAVEAT = (
    "A score is evidence, not proof. A verdict is about faces alone: "
    "it tells nothing of the voice, the caption or the context."
)


def format_score(probability: float | None) -> str:
    """Never print 0 or 1, which would claim a certainty that no detector has."""
    if probability is None:
        return "-"
    return "<0.01" if probability < 0.01 else ">0.99" if probability > 0.99 else f"{probability:.2f}"


def format_timestamp(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{f'{hours}:{minutes:02}' if hours else minutes}:{tenths / 10:04.1f}"


def parse_timestamp(text: str) -> float:
    """Return the seconds in `text`, which is a number of seconds or [H:]M:SS."""
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)", text.strip()):
        raise SettingsError(f"a time must be seconds or [H:]M:SS, and not negative, not {text!r}")
    return sum(float(field) * 60**power for power, field in enumerate(reversed(text.split(":"))))


def format_time_ranges(time_ranges: Iterable[tuple[float, float]]) -> str:
    return ", ".join(f"{format_timestamp(start)} to {format_timestamp(end)}" for start, end in time_ranges)


def format_sentence(text: str) -> str:
    """Capitalise `text`, end it with a period, and escape its control characters."""
    return escape_control_characters(text[:1].upper() + text[1:].removesuffix(".")) + "."


def get_subject_noun(result: ScanResult) -> str:
    return "Person" if result.kind == "video" else "Face"


def format_coverage(result: ScanResult) -> str:
    """Return the face count and, for a video, the examined frames, shots and longest gap, as one line."""
    if result.kind != "video":
        return format_count(len(result.faces), "face") if result.faces else ""
    parts = [
        format_count(len(result.faces), "person", "people"),
        f"a face in {result.frames_with_face} of {format_count(result.frames_examined, 'frame')} examined",
    ]
    if coverage := result.coverage:
        if result.options and result.options.time_range:
            parts.append(f"{format_time_ranges([(coverage.start, coverage.end)])} only")
        if coverage.shot_count > 1:
            parts.append(f"{coverage.shots_examined} of {coverage.shot_count} shots")
        parts.append(f"longest gap {coverage.max_gap_seconds:.1f} s")
    return "; ".join(parts)


def format_options(options: ScanOptions) -> str:
    """Return the flags of `facetell scan` that reproduce `options`; an empty string for the defaults."""
    flags = []
    for name, value in asdict(options).items():
        if value:
            numbers = () if value is True else value if isinstance(value, tuple) else (value,)
            argument = ("," if name == "region" else " ").join(f"{number:.10g}" for number in numbers)
            flags.append(f"--{name.replace('_', '-')} {argument}".rstrip())
    return " ".join(flags)


def rank_faces(result: ScanResult) -> list[tuple[int, FaceResult]]:
    """Return each face with its 1-based number: likely fake first, then by descending score, unscored last."""

    def get_sort_key(numbered_face: tuple[int, FaceResult]) -> tuple[bool, int, float]:
        face = numbered_face[1]
        return face.fake_probability is None, list(Verdict).index(face.verdict), -(face.fake_probability or 0)

    return sorted(enumerate(result.faces, 1), key=get_sort_key)


def format_finding(result: ScanResult) -> str:
    """Return the reason for the verdict as sentences, with a time if the reason names no segment of a fake video."""
    parts = [reason] if (reason := result.error or result.reason) else []
    if result.verdict is Verdict.LIKELY_FAKE and result.faces:
        _, face = rank_faces(result)[0]
        if face.time is not None and not face.segments:
            parts.append(f"most suspicious at {format_timestamp(face.time)}")
    return " ".join(map(format_sentence, parts))
