"""One logit from a track's frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from facetell.arrays import Floats
from facetell.decision.reasons import ReasonCode
from facetell.inference.calibration import Calibration, PlattCalibrator
from facetell.inference.verdict import Verdict

# A mean over fewer distinct frames is as noisy as a photo's score.
MIN_VIDEO_FRAME_COUNT = 4
# A frame stands for the time up to halfway to each neighbour, and at most this much on each side.
MAX_HALF_INTERVAL_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class FrameScore:
    """A face in one frame, with its uncalibrated `logit` or the `rejection` that kept it from being scored.

    `is_repeat` marks the same picture as an earlier frame, whose logit it shares. `reliability` is below 1 where the
    classifier shrank the logit for low quality. `features`, `graph_logit` and `quality` are the inputs of
    `adjust_logits`. They and the graph's `evidence_map` are kept only on request.
    """

    time: float
    logit: float | None
    rejection: ReasonCode | None = None
    shot_index: int = 0
    is_repeat: bool = False
    reliability: float = 1.0
    features: Floats | None = field(default=None, compare=False)
    graph_logit: float | None = None
    quality: Floats | None = field(default=None, compare=False)
    evidence_map: Floats | None = field(default=None, compare=False)


@dataclass(frozen=True)
class AggregateScore:
    """The mean `logit` of `frame_count` distinct frames, and the calibrator that applies to it."""

    logit: float
    frame_count: int
    calibration: Calibration

    @property
    def calibrator_name(self) -> Literal["photo", "video"]:
        return "video" if self.frame_count >= MIN_VIDEO_FRAME_COUNT else "photo"

    @property
    def calibrator(self) -> PlattCalibrator:
        return self.calibration.video if self.calibrator_name == "video" else self.calibration.photo

    def compute_probability(self, comparison_count: float = 1) -> float:
        """Return the probability of fake, with the odds divided by `comparison_count`."""
        return float(self.calibrator.compute_probabilities(self.logit, comparison_count))

    def decide_verdict(self, comparison_count: float = 1) -> Verdict:
        return self.calibrator.decide_verdict(self.logit, comparison_count)


def compute_frame_weights(scores: Sequence[FrameScore]) -> Floats:
    """Return each frame's weight in the mean: the time that it stands for, or 0 if it is a repeat or has no logit.

    Frames that refinement clusters around one moment therefore weigh no more than that moment.
    """
    is_scored = np.array([score.logit is not None for score in scores], bool)
    is_distinct = is_scored & np.array([not score.is_repeat for score in scores], bool)
    if not is_distinct.any():  # The first occurrence of the picture lies outside `scores`.
        is_distinct = is_scored & (is_scored.cumsum() == 1)
    weights = np.zeros(len(scores))
    times = np.array([score.time for score in scores])[is_distinct]
    half_intervals = (np.diff(times) / 2).clip(1e-3, MAX_HALF_INTERVAL_SECONDS)
    if len(half_intervals):
        half_intervals = np.pad(half_intervals, 1, "edge")
    weights[is_distinct] = half_intervals[:-1] + half_intervals[1:] if len(half_intervals) else 1
    return weights


def aggregate_track_logits(scores: Sequence[FrameScore], calibration: Calibration) -> AggregateScore | None:
    """Return the time-weighted mean of `scores`, which are in time order, or None if no frame has a logit."""
    weights = compute_frame_weights(scores)
    if not weights.any():
        return None
    mean = np.average([score.logit or 0.0 for score in scores], weights=weights)
    return AggregateScore(float(mean), int(np.count_nonzero(weights)), calibration)
