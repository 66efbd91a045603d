"""The verdict on one face in a photo, or one person in a video."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from facetell.decision.aggregation import AggregateScore, FrameScore, aggregate_track_logits
from facetell.decision.reasons import Reason, ReasonCode
from facetell.decision.segments import SuspiciousSegment, find_suspicious_segments
from facetell.inference.calibration import Calibration
from facetell.inference.verdict import Verdict

# A person is not cleared if they cannot be judged for this long, or for a whole shot.
MAX_UNJUDGED_SECONDS = 2.0
# A frame below this fraction of the track's highest reliability must be cleared by its own score.
MIN_RELATIVE_RELIABILITY = 0.85
# Below this mean reliability, an uncertain score is attributed to low quality.
LOW_RELIABILITY = 0.75


@dataclass(frozen=True)
class TrackDecision:
    """`probability` is the track's own, and `file_probability` is corrected for the other faces in the file."""

    verdict: Verdict
    reason: Reason | None
    aggregate: AggregateScore | None = None
    probability: float | None = None
    file_probability: float | None = None
    segments: tuple[SuspiciousSegment, ...] = ()


def _find_main_rejection(scores: Sequence[FrameScore]) -> ReasonCode:
    return Counter(score.rejection or ReasonCode.LOW_QUALITY for score in scores).most_common(1)[0][0]


def _format_time_range(start: float, end: float) -> str:
    return f" at {start:.1f} s" if round(start, 1) == round(end, 1) else f" from {start:.1f} to {end:.1f} s"


def find_unjudged_stretch(scores: Sequence[FrameScore], calibration: Calibration) -> Reason | None:
    """Return why a part of the track cannot be cleared by the scores of the rest, if there is such a part."""
    rejected = [score for score in scores if score.logit is None]
    if len(rejected) > len(scores) / 2:
        return Reason.from_code(_find_main_rejection(rejected), " in most frames")
    min_reliability = MIN_RELATIVE_RELIABILITY * max(score.reliability for score in scores if score.logit is not None)

    def is_unjudged(score: FrameScore) -> bool:
        if score.logit is None:
            return True
        return (
            score.reliability < min_reliability
            and calibration.photo.decide_verdict(score.logit) is not Verdict.LIKELY_REAL
        )

    judged_shots = {score.shot_index for score in scores if not is_unjudged(score)}
    for (is_stretch, shot_index), group in groupby(scores, lambda score: (is_unjudged(score), score.shot_index)):
        stretch = list(group)
        start, end = stretch[0].time, stretch[-1].time
        if is_stretch and (shot_index not in judged_shots or end - start >= MAX_UNJUDGED_SECONDS):
            return Reason.from_code(_find_main_rejection(stretch), _format_time_range(start, end))
    return None


def find_suspicious_shot(scores: Sequence[FrameScore], calibration: Calibration) -> Reason | None:
    """Return the reason for a shot that leans towards fake as a whole, which the other shots cannot clear."""
    for _, group in groupby(scores, lambda score: score.shot_index):
        shot = list(group)
        if (aggregate := aggregate_track_logits(shot, calibration)) and aggregate.compute_probability() > 0.5:
            return Reason.from_code(ReasonCode.UNCONFIRMED_SEGMENT, _format_time_range(shot[0].time, shot[-1].time))
    return None


def _select_reason(
    scores: Sequence[FrameScore], aggregate: AggregateScore, segment: SuspiciousSegment | None, comparison_count: float
) -> Reason | None:
    """Return the first reason that applies, from the most severe. `segment` is the most suspicious one."""
    if aggregate.decide_verdict(comparison_count) is Verdict.LIKELY_FAKE:
        return Reason.from_code(ReasonCode.HIGH_SCORE)
    if segment and segment.is_confirmed:
        return Reason.from_code(ReasonCode.FORGED_SEGMENT, _format_time_range(segment.start, segment.end))
    if aggregate.decide_verdict() is Verdict.LIKELY_FAKE:
        return Reason.from_code(ReasonCode.HIGH_SCORE_IN_CROWD)
    if segment:
        return Reason.from_code(ReasonCode.UNCONFIRMED_SEGMENT, _format_time_range(segment.start, segment.end))
    if aggregate.decide_verdict() is Verdict.INCONCLUSIVE:
        reliabilities = [score.reliability for score in scores if score.logit is not None]
        is_low_quality = sum(reliabilities) < LOW_RELIABILITY * len(reliabilities)
        return Reason.from_code(ReasonCode.LOW_QUALITY if is_low_quality else ReasonCode.UNCERTAIN_SCORE)
    return find_suspicious_shot(scores, aggregate.calibration) or find_unjudged_stretch(scores, aggregate.calibration)


def _compute_segment_probability(segment: SuspiciousSegment, comparison_count: float) -> float:
    """An unconfirmed segment raises a score at most to the threshold for fake, so that it agrees with the verdict."""
    probability = segment.aggregate.compute_probability(segment.odds_divisor * comparison_count)
    return probability if segment.is_confirmed else min(probability, segment.aggregate.calibrator.fake_above)


def decide_track_verdict(
    scores: Sequence[FrameScore], calibration: Calibration, comparison_count: float = 1
) -> TrackDecision:
    """Judge a track by its `scores`, in time order, with its odds of fake divided by `comparison_count`."""
    if not (aggregate := aggregate_track_logits(scores, calibration)):
        return TrackDecision(Verdict.INCONCLUSIVE, Reason.from_code(_find_main_rejection(scores)))
    is_fake_overall = aggregate.decide_verdict(comparison_count) is Verdict.LIKELY_FAKE
    segments = find_suspicious_segments(scores, calibration, comparison_count) if aggregate.frame_count > 1 else []
    if not is_fake_overall and aggregate.compute_probability() > 0.5:
        # An unconfirmed run says nothing more about a track that leans towards fake as a whole.
        segments = [segment for segment in segments if segment.is_confirmed]
    worst_segment = max(segments, key=lambda segment: (segment.is_confirmed, segment.aggregate.logit), default=None)
    reason = _select_reason(scores, aggregate, worst_segment, comparison_count)
    probability, file_probability = (
        max(
            aggregate.compute_probability(count),
            _compute_segment_probability(worst_segment, count) if worst_segment and not is_fake_overall else 0,
        )
        for count in (1, comparison_count)
    )
    is_fake = reason is not None and reason.code in (ReasonCode.HIGH_SCORE, ReasonCode.FORGED_SEGMENT)
    verdict = Verdict.LIKELY_FAKE if is_fake else Verdict.INCONCLUSIVE if reason else Verdict.LIKELY_REAL
    if is_fake_overall:  # A segment that stands out explains the verdict, and the weaker ones may be genuine.
        confirmed_segments = [segment for segment in segments if segment.is_confirmed]
        segments = confirmed_segments or [replace(segment, is_confirmed=True) for segment in segments]
    return TrackDecision(verdict, reason, aggregate, probability, file_probability, tuple(segments))
