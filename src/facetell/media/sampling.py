"""Selects the frames of a video that are examined, and measures their coverage."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from facetell.arrays import Floats, Integers
from facetell.errors import MediaError
from facetell.media.frames import Frame, RawFrame, Video
from facetell.media.shots import ShotDetector

MIN_KEYFRAME_STEP_FRACTION = 0.75  # A keyframe is cheaper to decode, but a shorter step means more frames to score.
SNAP_BEYOND_FRAMES = 30  # With a fixed count, a frame this far from its keyframe may be replaced by a keyframe.
SHOT_ENTRY_SECONDS = 0.3  # The first frames of a shot are often blended or coarsely coded.
TIME_TOLERANCE_SECONDS = 1e-6


@dataclass(frozen=True)
class Sampling:
    """By default: every shot, no gap above `max_gap_seconds`, and at least `min_frame_count` frames.

    `rate` samples that many frames a second, and every shot. Otherwise `frame_count` fixes the number of evenly
    spread frames; unless `exact`, a nearby keyframe may replace one that is slow to reach. `time_range` is the start
    and end, in seconds, of the part to sample.
    """

    frame_count: int | None = None
    rate: float | None = None
    exact: bool = False
    time_range: tuple[float, float] | None = None
    max_gap_seconds: float = 2.0
    min_frame_count: int = 12


@dataclass(frozen=True)
class Coverage:
    """What was examined between `start_seconds` and `end_seconds`.

    `max_gap_seconds` is the longest stretch, the two ends included, in which no examined frame is on screen.
    """

    frame_count: int
    shot_count: int
    max_gap_seconds: float
    start_seconds: float
    end_seconds: float


def _spread_over_time(times: Floats, duration: float, sample_count: int) -> Integers:
    """Return distinct, rising indices of the frames on screen in the middle of `sample_count` equal intervals."""
    sample_count = min(sample_count, len(times))
    steps = np.arange(sample_count)
    on_screen = np.searchsorted(times, (steps + 0.5) * duration / sample_count, side="right") - 1
    # Where one long frame spans several intervals, its neighbors are selected too.
    return np.maximum.accumulate((on_screen - steps).clip(0, len(times) - sample_count)) + steps


def select_even_indices(item_count: int, sample_count: int) -> Integers:
    """Return `sample_count` evenly spread indices below `item_count`, or all of them."""
    return _spread_over_time(np.arange(item_count, dtype=float), item_count, sample_count)


def _find_frames_on_screen(times: Floats, seconds: Floats | float) -> Integers:
    return np.maximum(np.searchsorted(times, np.add(seconds, TIME_TOLERANCE_SECONDS), side="right") - 1, 0)


def _bound_gaps(times: Floats, duration: float, keyframes: Integers, max_gap_seconds: float) -> Integers:
    """Return few frames such that no step, from time 0 to `duration`, exceeds `max_gap_seconds`."""
    indices = [int(_find_frames_on_screen(times, max_gap_seconds / 2))]
    while (time := times[indices[-1]]) + max_gap_seconds < duration and indices[-1] + 1 < len(times):
        index = max(int(_find_frames_on_screen(times, time + max_gap_seconds)), indices[-1] + 1)
        preceding = keyframes[: np.searchsorted(keyframes, index, side="right")]
        if len(preceding) and times[preceding[-1]] >= time + MIN_KEYFRAME_STEP_FRACTION * max_gap_seconds:
            index = int(preceding[-1])
        indices.append(index)
    return np.array(indices)


def _plan_default_frames(times: Floats, duration: float, keyframes: Integers, sampling: Sampling) -> Integers:
    bounded = _bound_gaps(times, duration, keyframes, sampling.max_gap_seconds)
    if len(bounded) >= sampling.min_frame_count:
        return bounded
    even = _spread_over_time(times, duration, sampling.min_frame_count)
    has_long_step = np.diff([0, *times[even], duration]).max() > sampling.max_gap_seconds
    return np.union1d(even, bounded) if has_long_step else even


def _snap_to_keyframes(indices: Integers, times: Floats, keyframes: Integers, max_shift_seconds: float) -> Integers:
    if not len(keyframes):
        return indices
    following = np.searchsorted(keyframes, indices, side="right")
    before, after = keyframes[np.maximum(following - 1, 0)], keyframes[np.minimum(following, len(keyframes) - 1)]
    nearest = np.where(np.abs(indices - before) <= np.abs(after - indices), before, after)
    is_near = np.abs(times[nearest] - times[indices]) < max_shift_seconds
    snapped = np.unique(np.where(is_near & (indices - before > SNAP_BEYOND_FRAMES), nearest, indices))
    return snapped if len(snapped) == len(indices) else indices


def _resolve_time_range(video: Video, sampling: Sampling) -> tuple[float, float, range]:
    """Return the start and end in seconds, clipped to the video, and the frames on screen between them."""
    requested_start, requested_end = sampling.time_range or (0.0, video.duration)
    start, end = max(requested_start, 0.0), min(requested_end, video.duration)
    if not start < end:
        raise MediaError(
            f"the time range {requested_start:g} to {requested_end:g} s holds no frame: "
            f"the video lasts {video.duration:.2f} s"
        )
    first_index = int(_find_frames_on_screen(video.times, start)) if start else 0
    return start, end, range(first_index, max(int(np.searchsorted(video.times, end)), first_index + 1))


def plan_frame_indices(video: Video, sampling: Sampling) -> Integers:
    """Return the rising indices that `sampling` selects before any shot is known."""
    start, end, frames = _resolve_time_range(video, sampling)
    times, duration = video.times[frames.start : frames.stop] - start, end - start
    keyframes = video.keyframe_indices - frames.start
    keyframes = keyframes[(keyframes >= 0) & (keyframes < len(times))]
    if sampling.rate:
        indices = _spread_over_time(times, duration, max(1, round(min(duration * sampling.rate, len(times)))))
    elif sampling.frame_count:
        indices = _spread_over_time(times, duration, sampling.frame_count)
        if not sampling.exact:
            indices = _snap_to_keyframes(indices, times, keyframes, duration / len(indices) / 4)
    else:
        indices = _plan_default_frames(times, duration, keyframes, sampling)
    return indices + frames.start


class FrameSampler:
    """Decodes the frames that `sampling` selects, then any further ones, and records what was returned."""

    def __init__(self, video: Video, sampling: Sampling) -> None:
        self._video = video
        self._start_seconds, self._end_seconds, self._frame_range = _resolve_time_range(video, sampling)
        self._planned_indices = set(plan_frame_indices(video, sampling).tolist())
        self._samples_every_shot = bool(sampling.rate or not sampling.frame_count)
        self._shots = ShotDetector()
        self._returned_indices: set[int] = set()

    @property
    def planned_count(self) -> int:
        """The number of planned frames, without those that short shots add."""
        return len(self._planned_indices)

    @property
    def shot_start_times(self) -> list[float]:
        """The start of each shot found so far, in seconds."""
        return [self._start_seconds, *self._shots.start_times[1:]]

    def decode_planned_frames(self) -> Iterator[Frame]:
        """Yield the planned frames, and one of each shot that has none, in display order. Call this once."""
        indices = set(self._planned_indices)
        if self._samples_every_shot:
            indices.update(index for index in self._video.find_cut_candidates().tolist() if index in self._frame_range)
        fallback: RawFrame | None = None  # Represents the current shot until a planned frame does.
        current_shot = sampled_shot = -1
        for frame in self._video.decode_raw_frames(indices):
            is_planned = not self._planned_indices.isdisjoint(frame.requested_indices)
            if frame.index not in self._frame_range and not is_planned:
                continue
            time = float(self._video.times[frame.index])
            shot_index = self._shots.add_frame(frame, time)
            if shot_index != current_shot and fallback:
                yield self._convert_frame(fallback, current_shot)
            current_shot = shot_index
            if is_planned:
                fallback, sampled_shot = None, shot_index
                yield self._convert_frame(frame, shot_index)
            elif self._samples_every_shot and sampled_shot != shot_index:
                fallback = frame if time <= self._shots.start_times[-1] + SHOT_ENTRY_SECONDS else fallback
        if fallback:
            yield self._convert_frame(fallback, current_shot)
        if not self._returned_indices:
            raise MediaError("the video cannot be decoded: none of the requested frames is readable")

    def decode_extra_frames(self, times: Iterable[float]) -> Iterator[Frame]:
        """Yield the frames on screen at `times` in display order, except those out of range or returned before."""
        seconds = np.array([time for time in times if self._start_seconds <= time < self._end_seconds])
        indices = set(_find_frames_on_screen(self._video.times, seconds).tolist()) - self._returned_indices
        for frame in self._video.decode_raw_frames(indices):
            if frame.requested_indices and frame.index not in self._returned_indices:
                yield self._convert_frame(frame, self._shots.find_shot(frame, float(self._video.times[frame.index])))

    def _convert_frame(self, frame: RawFrame, shot_index: int) -> Frame:
        self._returned_indices.add(frame.index)
        return copy.replace(frame.convert(), shot_index=shot_index)

    def get_coverage(self, frame_indices: Iterable[int] | None = None) -> Coverage:
        """Measure the frames at `frame_indices`, by default all that were returned so far."""
        indices = np.unique(np.fromiter(self._returned_indices if frame_indices is None else frame_indices, int))
        boundaries = np.append(self._video.times, self._video.duration)
        gaps = np.append(boundaries[indices], self._end_seconds) - np.append(
            self._start_seconds, boundaries[indices + 1]
        )
        return Coverage(
            frame_count=len(indices),
            shot_count=len(self.shot_start_times),
            max_gap_seconds=round(max(float(gaps.max()), 0.0), 3),
            start_seconds=round(self._start_seconds, 3),
            end_seconds=round(self._end_seconds, 3),
        )
