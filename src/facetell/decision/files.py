"""The verdicts on all of a file's tracks, and on the file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from facetell.decision.aggregation import FrameScore
from facetell.decision.crowds import compute_comparison_counts
from facetell.decision.reasons import Reason, ReasonCode
from facetell.decision.segments import compute_visible_seconds
from facetell.decision.tracks import TrackDecision, decide_track_verdict
from facetell.inference.calibration import Calibration
from facetell.inference.verdict import Verdict

PROMINENT_SIZE_FRACTION = 0.5


@dataclass(frozen=True)
class TrackEvidence:
    """A track's frames in time order, and its median face width relative to the mean side of the frame.

    `lead_frame_count` counts the frames in which it is the largest face. `part` identifies the picture or video.
    """

    scores: Sequence[FrameScore]
    relative_size: float
    lead_frame_count: int = 0
    part: int = 0

    @property
    def is_scored(self) -> bool:
        return any(score.logit is not None for score in self.scores)

    @property
    def is_backdrop(self) -> bool:
        return all(score.rejection is ReasonCode.BACKGROUND_COPY for score in self.scores)

    @property
    def prominence(self) -> float:
        return self.relative_size * math.sqrt(compute_visible_seconds(self.scores))


@dataclass(frozen=True)
class FileEvidence:
    """Everything that the verdict on a file depends on, besides the calibration."""

    tracks: Sequence[TrackEvidence]
    partial_cause: str | None = None
    is_declared_generated: bool = False
    is_video: bool = False


@dataclass(frozen=True)
class FileDecision:
    """`tracks` and `is_prominent` are in the order of the input."""

    verdict: Verdict
    reason: Reason | None
    probability: float | None = None
    tracks: tuple[TrackDecision, ...] = ()
    is_prominent: tuple[bool, ...] = ()


def find_prominent_tracks(tracks: Sequence[TrackEvidence]) -> list[bool]:
    """Return which tracks are half as wide as the widest of their part, or the largest face in two frames."""
    max_sizes: dict[int, float] = {}
    for track in tracks:
        max_sizes[track.part] = max(max_sizes.get(track.part, 0), 0 if track.is_backdrop else track.relative_size)
    return [
        not track.is_backdrop
        and (track.relative_size >= PROMINENT_SIZE_FRACTION * max_sizes[track.part] or track.lead_frame_count >= 2)
        for track in tracks
    ]


def decide_track_verdicts(tracks: Sequence[TrackEvidence], calibration: Calibration) -> list[TrackDecision]:
    """Judge each track with its fraction of the file's false-alarm budget."""
    prominences = {index: track.prominence for index, track in enumerate(tracks) if track.is_scored}
    counts = dict(zip(prominences, compute_comparison_counts(list(prominences.values())), strict=True))
    return [decide_track_verdict(track.scores, calibration, counts.get(index, 1)) for index, track in enumerate(tracks)]


def _summarize_reasons(decisions: Sequence[TrackDecision], candidates: Sequence[int], is_video: bool) -> Reason:
    """Return the reason of the most suspicious of `candidates`, with the number of faces that share its verdict."""
    index = max(candidates, key=lambda index: decisions[index].probability or -1)
    verdict, reason = decisions[index].verdict, decisions[index].reason
    assert reason
    if len(decisions) == 1:
        return reason
    count = sum(decision.verdict is verdict for decision in decisions)
    singular, plural = ("person", "people") if is_video else ("face", "faces")
    summary = f"{count} of {len(decisions)} {plural} {'is' if count == 1 else 'are'} {verdict.replace('_', ' ')}"
    return replace(reason, message=f"{summary}; {singular} {index + 1}: {reason.message}")


def decide_file_verdict(evidence: FileEvidence, calibration: Calibration) -> FileDecision:
    """A file is fake if any track is, and real only if every scored or prominent track is and nothing was missed."""
    tracks, partial_cause = evidence.tracks, evidence.partial_cause
    if not tracks:
        suffix = f" in the part that could be examined: {partial_cause}" if partial_cause else ""
        return FileDecision(Verdict.NO_FACE, Reason.from_code(ReasonCode.NO_FACE, suffix))
    decisions, is_prominent = decide_track_verdicts(tracks, calibration), find_prominent_tracks(tracks)
    probabilities = [decision.file_probability for decision in decisions if decision.file_probability is not None]
    fake_indices = [index for index, decision in enumerate(decisions) if decision.verdict is Verdict.LIKELY_FAKE]
    uncleared_indices = [
        index
        for index, decision in enumerate(decisions)
        if decision.verdict is Verdict.INCONCLUSIVE and (is_prominent[index] or decision.aggregate or not probabilities)
    ]
    verdict, reason = Verdict.INCONCLUSIVE, None
    if fake_indices:
        verdict, reason = Verdict.LIKELY_FAKE, _summarize_reasons(decisions, fake_indices, evidence.is_video)
    elif uncleared_indices:
        reason = _summarize_reasons(decisions, uncleared_indices, evidence.is_video)
    elif evidence.is_declared_generated:
        reason = Reason.from_code(ReasonCode.DECLARED_AI_GENERATED)
    elif partial_cause:
        reason = Reason.from_code(ReasonCode.PARTIAL_FILE, f": {partial_cause}")
    else:
        verdict = Verdict.LIKELY_REAL
    return FileDecision(verdict, reason, max(probabilities, default=None), tuple(decisions), tuple(is_prominent))
