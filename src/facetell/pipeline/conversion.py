"""From tracks and decisions to the public result types."""

from dataclasses import replace
from typing import TypedDict

from facetell.decision.reasons import Reason, ReasonCode
from facetell.decision.tracks import TrackDecision
from facetell.inference.calibration import Calibration
from facetell.inference.verdict import Verdict
from facetell.pipeline.results import Coverage, FaceResult, Segment, TimelineEntry
from facetell.pipeline.tracks import Track

PROBABILITY_DIGITS = 6


class ReasonFields(TypedDict, total=False):
    reason: str
    reason_code: ReasonCode
    suggested_action: str | None


def convert_reason(reason: Reason | None) -> ReasonFields:
    if reason is None:
        return {}
    return {"reason": reason.message, "reason_code": reason.code, "suggested_action": reason.suggested_action}


def round_probability(probability: float | None) -> float | None:
    return None if probability is None else round(probability, PROBABILITY_DIGITS)


def compute_frame_probability(logit: float | None, calibration: Calibration) -> float | None:
    return None if logit is None else round_probability(float(calibration.photo.compute_probabilities(logit)))


def create_face_result(
    track: Track,
    decision: TrackDecision,
    calibration: Calibration,
    output_size: tuple[int, int],
    coverage: Coverage | None,
) -> FaceResult:
    """Boxes refer to a frame of `output_size`. `coverage` is that of the track's video, or None in a photo."""
    peak, peak_score = track.rank_observations()[0]
    face = FaceResult(
        peak.compute_box(output_size),
        decision.verdict,
        round_probability(decision.probability),
        part=track.part,
        **convert_reason(decision.reason),
    )
    if coverage is None:
        return face
    timeline = tuple(
        TimelineEntry(
            round(score.time, 3),
            observation.compute_box(output_size),
            compute_frame_probability(score.logit, calibration),
        )
        for observation, score in zip(track.observations, track.collect_scores(), strict=True)
    )
    segments = tuple(
        Segment(
            round(max(segment.start, coverage.start), 2),
            round(min(segment.end, coverage.end), 2),
            Verdict.LIKELY_FAKE if segment.is_confirmed else Verdict.INCONCLUSIVE,
            round(segment.aggregate.compute_probability(segment.odds_divisor), PROBABILITY_DIGITS),
        )
        for segment in decision.segments
    )
    ranges = tuple((segment.start, segment.end) for segment in segments)
    return replace(face, time=round(peak_score.time, 3), timeline=timeline, segments=segments, suspicious_ranges=ranges)
