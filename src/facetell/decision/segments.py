"""Time ranges in which a track scores high, even if the rest of it does not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from facetell.decision.aggregation import (
    MAX_HALF_INTERVAL_SECONDS,
    MIN_VIDEO_FRAME_COUNT,
    AggregateScore,
    FrameScore,
    aggregate_track_logits,
)
from facetell.inference.calibration import Calibration
from facetell.inference.verdict import Verdict

# High frames that low ones confine to less than this are noise, such as a blink or motion blur.
MIN_SEGMENT_SECONDS = 0.5
# A run extends this far past a frame that has no neighbour on that side.
EDGE_SECONDS = 0.25
# A run continues across one low frame between high ones that are this close.
MAX_BRIDGE_SECONDS = 2.5
# Windows of one person are strongly correlated, so n of them count as the square root of n / this.
FREE_WINDOW_COUNT = 10
# A confirmed segment lies this many robust standard deviations above the track's other frames.
MIN_CONTRAST = 2.0
# A run is selected for being high, so even in a short video it needs this multiple of the odds that accuse a person.
SELECTION_ODDS_FACTOR = 3
# The mean of a longer run is less noisy, so the factor's logarithm falls with the square root of its length.
SELECTION_SECONDS = 3.0
# Up to this many frames at each end of a confirmed run may be genuine ones that happened to score high.
MAX_TRIMMED_FRAME_COUNT, MIN_END_MARGIN_FRACTION = 2, 0.75
MAD_TO_STANDARD_DEVIATION = 1.4826


@dataclass(frozen=True)
class Run:
    """Consecutive high frames from `start` to `end` seconds.

    `gap_before` and `gap_after` are the seconds to the track's neighbouring scored frames; infinite where it has none.
    `visible_seconds` is the time for which the whole track is in view.
    """

    scores: tuple[FrameScore, ...]
    start: float
    end: float
    gap_before: float
    gap_after: float
    visible_seconds: float
    aggregate: AggregateScore

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def is_noise(self) -> bool:
        return self.seconds < MIN_SEGMENT_SECONDS

    @property
    def selection_factor(self) -> float:
        return SELECTION_ODDS_FACTOR ** math.sqrt(min(1, SELECTION_SECONDS / self.seconds))

    @property
    def window_count(self) -> float:
        """The effective number of independent ranges of this length in the track."""
        return math.sqrt(max(1, self.visible_seconds / self.seconds / FREE_WINDOW_COUNT))

    @property
    def odds_divisor(self) -> float:
        return self.window_count * self.selection_factor

    @property
    def is_suspicious(self) -> bool:
        """Whether the run is reported as a segment even if it is not confirmed."""
        return self.is_fake() or self.aggregate.compute_probability(self.window_count) > 0.5

    def is_fake(self, odds_divisor: float = 1) -> bool:
        return self.aggregate.decide_verdict(odds_divisor) is Verdict.LIKELY_FAKE


@dataclass(frozen=True)
class SuspiciousSegment:
    """`odds_divisor` corrects the odds for the run's selection and the number of such ranges in the track."""

    start: float
    end: float
    is_confirmed: bool
    aggregate: AggregateScore
    odds_divisor: float


def _find_runs_above(scores: Sequence[FrameScore], threshold: float, calibration: Calibration) -> list[Run]:
    """Return the runs of `scores` whose logits exceed `threshold`. A run never spans an absence."""
    scored, visible_seconds = [score for score in scores if score.logit is not None], compute_visible_seconds(scores)
    times = np.array([score.time for score in scored])
    gaps = np.diff(times, prepend=-np.inf, append=np.inf)
    margins = np.where(np.isinf(gaps), EDGE_SECONDS, np.minimum(gaps / 2, MAX_HALF_INTERVAL_SECONDS))
    max_gap = max(MAX_BRIDGE_SECONDS, 1.5 * float(np.median(gaps[1:-1]))) if len(scored) > 1 else 0
    high_indices = np.flatnonzero(np.array([score.logit for score in scored]) > threshold)
    steps, intervals = np.diff(high_indices), np.diff(times[high_indices])
    is_break = (steps > 2) | (intervals > np.where(steps == 2, MAX_BRIDGE_SECONDS, max_gap))
    runs = []
    for indices in np.split(high_indices, np.flatnonzero(is_break) + 1) if len(high_indices) else ():
        first, stop = int(indices[0]), int(indices[-1]) + 1
        aggregate = aggregate_track_logits(scored[first:stop], calibration)
        assert aggregate
        start, end = max(0.0, float(times[first] - margins[first])), float(times[stop - 1] + margins[stop])
        gap_before, gap_after = gaps[[first, stop]].tolist()
        runs.append(Run(tuple(scored[first:stop]), start, end, gap_before, gap_after, visible_seconds, aggregate))
    return runs


def find_high_runs(scores: Sequence[FrameScore], calibration: Calibration) -> list[Run]:
    """Return the runs of frames that lean towards fake and are not noise, in time order.

    Their threshold lies midway from the track's lower quartile to the threshold for fake, and at least at even odds.
    A run that is too weak to confirm is replaced by any parts of it that are not, since its other frames dilute them.
    """
    if not (logits := [score.logit for score in scores if score.logit is not None]):
        return []
    photo, lower_quartile = calibration.photo, np.quantile(logits, 0.25)
    fake_logit = photo.compute_logit(min(photo.fake_above, 1 - 1e-9))
    threshold = float(np.clip((lower_quartile + fake_logit) / 2, photo.compute_logit(), fake_logit))

    def is_strong(run: Run) -> bool:
        return not run.is_noise and run.is_fake(run.selection_factor)

    peaks, runs = list(filter(is_strong, _find_runs_above(scores, fake_logit, calibration))), []
    for run in _find_runs_above(scores, threshold, calibration):
        parts = [peak for peak in peaks if run.start <= peak.scores[0].time <= run.end]
        runs += parts if parts and not is_strong(run) else [run]
    return [run for run in runs if not run.is_noise]


def _compute_contrast_threshold(scores: Sequence[FrameScore], runs: Sequence[Run]) -> float:
    """Return the logit that the frames outside `runs` do not reach by their own variation."""
    run_times = {score.time for run in runs for score in run.scores}
    logits = [s.logit for s in scores if s.logit is not None and not s.is_repeat and s.time not in run_times]
    if len(logits) < MIN_VIDEO_FRAME_COUNT:
        return -math.inf
    median = np.median(logits)
    return float(median + MIN_CONTRAST * MAD_TO_STANDARD_DEVIATION * np.median(np.abs(np.array(logits) - median)))


def _trim_range(run: Run, calibration: Calibration) -> tuple[float, float]:
    """Return the range of `run` without end frames whose mean margin over even odds is well below its median."""
    margins = np.array([score.logit for score in run.scores]) - calibration.photo.compute_logit()
    deficits = MIN_END_MARGIN_FRACTION * np.median(margins) - margins
    limit = min(MAX_TRIMMED_FRAME_COUNT, (len(margins) - 1) // 2)
    first, trailing_count = (int(np.cumsum([0, *values[:limit]]).argmax()) for values in (deficits, deficits[::-1]))
    boundaries = [run.start, *((a.time + b.time) / 2 for a, b in pairwise(run.scores)), run.end]
    return boundaries[first], boundaries[-1 - trailing_count]


def compute_visible_seconds(scores: Sequence[FrameScore]) -> float:
    """Return the approximate time for which the track is in view."""
    return float(np.diff([score.time for score in scores]).clip(max=2 * MAX_HALF_INTERVAL_SECONDS).sum() + EDGE_SECONDS)


def find_suspicious_segments(
    scores: Sequence[FrameScore], calibration: Calibration, comparison_count: float = 1
) -> list[SuspiciousSegment]:
    """Return the high runs of a track that are confirmed, or too suspicious to drop.

    A run is confirmed if it has `MIN_VIDEO_FRAME_COUNT` distinct frames, stands out from the track's other frames,
    and passes the threshold for fake after correcting for selection, track length and `comparison_count`.
    """
    runs, segments = find_high_runs(scores, calibration), []
    # Weaker runs stay among the other frames: without them, a noisy track would appear steady.
    contrast_threshold = _compute_contrast_threshold(scores, [run for run in runs if run.is_fake(run.odds_divisor)])
    for run in runs:
        is_confirmed = (
            run.aggregate.frame_count >= MIN_VIDEO_FRAME_COUNT
            and run.aggregate.logit > contrast_threshold
            and run.is_fake(run.odds_divisor * comparison_count)
        )
        if run.is_suspicious:
            start, end = _trim_range(run, calibration) if is_confirmed else (run.start, run.end)
            segments.append(SuspiciousSegment(start, end, is_confirmed, run.aggregate, run.odds_divisor))
    return segments
