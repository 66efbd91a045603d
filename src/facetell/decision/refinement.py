"""Which further frames of a track would confirm, locate or dismiss its high scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from facetell.decision.aggregation import MIN_VIDEO_FRAME_COUNT, AggregateScore, FrameScore, aggregate_track_logits
from facetell.decision.segments import Run, find_high_runs
from facetell.inference.calibration import Calibration
from facetell.inference.verdict import Verdict

# The step outwards from a run is this much for each of its frames, and at most half the gap to the next frame.
STEP_SECONDS_PER_FRAME = 0.2
# A run's boundary is located once the next frame is this close.
MAX_BOUNDARY_GAP_SECONDS = 0.45
MIN_INTERIOR_GAP_SECONDS = 0.15


@dataclass(frozen=True)
class RefinementRequest:
    """The `times` at which to examine a track next. Requests with a higher `logit` come first."""

    logit: float
    times: list[float]


def _plan_neighbour_times(scores: Sequence[FrameScore], gap_before: float, gap_after: float) -> list[float]:
    """Return times just outside `scores`, and between them until there are `MIN_VIDEO_FRAME_COUNT`."""
    missing_count = max(0, MIN_VIDEO_FRAME_COUNT - len(scores))
    outer_times = [
        score.time + direction * min(STEP_SECONDS_PER_FRAME * len(scores), gap / 2)
        for score, direction, gap in ((scores[0], -1, gap_before), (scores[-1], 1, gap_after))
        if gap > MAX_BOUNDARY_GAP_SECONDS and (missing_count or math.isfinite(gap))
    ]
    longest_intervals = sorted(pairwise(score.time for score in scores), key=lambda pair: pair[0] - pair[1])
    return outer_times + [
        (start + end) / 2 for start, end in longest_intervals[:missing_count] if end - start > MIN_INTERIOR_GAP_SECONDS
    ]


def _can_change_result(run: Run, track_aggregate: AggregateScore) -> bool:
    """Return whether more frames around `run` could change the verdict or the reported segments of its track.

    A track whose mean is inconclusive cannot be cleared, so its run matters only if it is reported, or if one of its
    frames reaches the level that the mean of a confirmed run needs.
    """
    if track_aggregate.decide_verdict() is Verdict.LIKELY_REAL:
        return True
    if run.is_suspicious and track_aggregate.compute_probability() <= 0.5:
        return True
    peak_logit = max(score.logit or 0.0 for score in run.scores)
    return track_aggregate.calibration.photo.decide_verdict(peak_logit, run.selection_factor) is Verdict.LIKELY_FAKE


def plan_refinement(scores: Sequence[FrameScore], calibration: Calibration) -> list[RefinementRequest]:
    """Return the next round of frames for a track.

    A track with too few frames for a video verdict gets more unless it is cleared. In any other track that is not
    fake as a whole, each high run that can change the result gets its neighbours.
    """
    if not (aggregate := aggregate_track_logits(scores, calibration)):
        return []
    verdict = aggregate.decide_verdict()
    if len(scores) < MIN_VIDEO_FRAME_COUNT and verdict is not Verdict.LIKELY_REAL:
        return [RefinementRequest(aggregate.logit, _plan_neighbour_times(scores, math.inf, math.inf))]
    if verdict is Verdict.LIKELY_FAKE:
        return []
    return [
        RefinementRequest(run.aggregate.logit, times)
        for run in find_high_runs(scores, calibration)
        if _can_change_result(run, aggregate)
        and (times := _plan_neighbour_times(run.scores, run.gap_before, run.gap_after))
    ]
