"""Finds cuts by comparing thumbnails of the frames that are decoded anyway."""

import math
import statistics
from bisect import bisect_right
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from facetell.arrays import Floats
from facetell.media.frames import RawFrame

MAX_PAN_PIXELS = 6
MIN_CONTRAST_LEVELS = 8.0
# Distances are mean absolute differences of standardized signatures; unrelated pictures are about 1.1 apart.
MIN_CUT_DISTANCE = 0.15
DRIFT_PER_SECOND = 0.2
CERTAIN_CUT_DISTANCE = 0.7
LONG_STEP_SECONDS = 1.0
MOTION_RATIO = 3.0
MOTION_HISTORY_LENGTH = 5


def _measure_mean_difference(first: Floats, second: Floats) -> float:
    return cv2.norm(first, second, cv2.NORM_L1) / first.size


@dataclass(frozen=True)
class _Signature:
    time: float
    size: tuple[int, int]
    levels: Floats

    def measure_distance(self, other: _Signature) -> float:
        """A change of resolution is always a cut."""
        return _measure_mean_difference(self.levels, other.levels) if self.size == other.size else math.inf

    def measure_aligned_distance(self, other: _Signature) -> float:
        """Return the distance after the translation that minimizes it, so that a pan or a shake is no cut."""
        center = self.levels[MAX_PAN_PIXELS:-MAX_PAN_PIXELS, MAX_PAN_PIXELS:-MAX_PAN_PIXELS]
        _, _, (left, top), _ = cv2.minMaxLoc(cv2.matchTemplate(other.levels, center, cv2.TM_SQDIFF))
        window = other.levels[top : top + center.shape[0], left : left + center.shape[1]]
        return _measure_mean_difference(center, window) if self.size == other.size else math.inf


def _compute_signature(frame: RawFrame, time: float) -> _Signature:
    """Halve and smooth the thumbnail, and standardize it, so that a change of lighting is no cut."""
    levels = np.asarray(cv2.blur(cv2.pyrDown(frame.create_thumbnail().astype(np.float32)), (3, 3)), np.float32)
    mean, deviation = (value.item() for value in cv2.meanStdDev(levels))
    return _Signature(time, frame.size, (levels - mean) / max(deviation, MIN_CONTRAST_LEVELS))


class ShotDetector:
    """Assigns frames to shots. `start_times` holds the time of the first frame seen of each shot."""

    def __init__(self) -> None:
        self.start_times: list[float] = []
        self._cuts: list[tuple[_Signature, _Signature]] = []
        self._previous: _Signature | None = None
        self._recent_motion: deque[float] = deque(maxlen=MOTION_HISTORY_LENGTH)

    def add_frame(self, frame: RawFrame, time: float) -> int:
        """Return the shot index of `frame`, which is later than every frame added before."""
        previous = self._previous
        self._previous = signature = _compute_signature(frame, time)
        if previous is None:
            self.start_times.append(time)
        elif self._detect_cut(previous, signature):
            self.start_times.append(time)
            self._cuts.append((previous, signature))
        return len(self._cuts)

    def _detect_cut(self, previous: _Signature, current: _Signature) -> bool:
        """A cut is a change well above the recent motion, which grows about as the root of the time step."""
        distance, step_seconds = previous.measure_distance(current), max(current.time - previous.time, 1e-3)
        motion = statistics.median(self._recent_motion or [0.0]) * math.sqrt(step_seconds)
        threshold = max(MIN_CUT_DISTANCE + DRIFT_PER_SECOND * step_seconds, MOTION_RATIO * motion)
        if step_seconds >= LONG_STEP_SECONDS:
            threshold = min(threshold, CERTAIN_CUT_DISTANCE)
        self._recent_motion.append(min(distance, 2.0) / math.sqrt(step_seconds))
        return distance > threshold and previous.measure_aligned_distance(current) > threshold

    def find_shot(self, frame: RawFrame, time: float) -> int:
        """Return the shot index of any `frame`. One between the two sides of a cut joins the side that it resembles."""
        shot_index = max(bisect_right(self.start_times, time) - 1, 0)
        if shot_index < len(self._cuts) and time > self._cuts[shot_index][0].time:
            before, after = map(_compute_signature(frame, time).measure_distance, self._cuts[shot_index])
            return shot_index + (after < before)
        return shot_index
