"""Examines a video: the planned frames first, then the neighbours of those that score high."""

import math
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice

import numpy as np

from facetell.decision.aggregation import MIN_VIDEO_FRAME_COUNT
from facetell.decision.files import decide_track_verdicts
from facetell.decision.refinement import plan_refinement
from facetell.errors import MediaError
from facetell.faces.tracking import TrackedFace, follow_face
from facetell.inference.verdict import Verdict
from facetell.media.frames import Frame, Video
from facetell.media.sampling import FrameSampler, Sampling
from facetell.parallel import prefetch_items
from facetell.pipeline.collection import ScanContext, TrackCollector
from facetell.pipeline.evidence import PreviewRecorder
from facetell.pipeline.results import Coverage
from facetell.pipeline.tracks import Track

# The default plan has one frame a second, or as few as one every two seconds past TARGET_FRAME_COUNT frames.
MIN_GAP_SECONDS, MAX_GAP_SECONDS = 1.0, 2.0
MIN_FRAME_COUNT, TARGET_FRAME_COUNT = 8, 32
# A video is clearly fake if a person passes the threshold with their odds divided by this.
CLEARLY_FAKE_ODDS_RATIO = 4
REFINEMENT_ROUND_COUNT = 3
# A round of refinement scores up to this many faces, or this fraction of the planned frames if that is more.
MIN_ROUND_BUDGET, ROUND_BUDGET_FRACTION = 16, 0.25
PLANNED_PROGRESS_FRACTION = 0.9


class VideoExaminer:
    """Fills `collector` from `video`. `interruption` is the error that ended the examination early, if any."""

    def __init__(
        self, video: Video, context: ScanContext, collector: TrackCollector, previews: PreviewRecorder
    ) -> None:
        self._video, self._context, self._collector, self._previews = video, context, collector, previews
        options = context.options
        time_range = None if collector.part else options.time_range
        start, end = time_range or (0, math.inf)
        duration = min(end, video.duration) - start
        self._gap_seconds = float(np.clip(duration / TARGET_FRAME_COUNT, MIN_GAP_SECONDS, MAX_GAP_SECONDS))
        self._sampler = FrameSampler(
            video,
            Sampling(
                options.frames,
                options.sample_rate,
                time_range=time_range,
                max_gap_seconds=self._gap_seconds,
                min_frame_count=MIN_FRAME_COUNT,
            ),
        )
        self._shots_by_searched_index: dict[int, int] = {}
        self._is_clearly_fake = False
        self.interruption: str | None = None

    def examine_frames(self) -> None:
        options = self._context.options
        self._examine_planned_frames()
        for _ in range(REFINEMENT_ROUND_COUNT if options.dense or not options.frames else 0):
            if not (tracks_by_index := self._plan_refinement_round()):
                break
            times = self._video.times[list(tracks_by_index)].tolist()
            with self._prefetch_frames(self._sampler.decode_extra_frames(times)) as frames:
                tracked_frames = (self._follow_tracks(frame, tracks_by_index) for frame in frames)
                self._collector.add_frames(self._stop_on_error(tracked_frames), is_full_search=False)

    def measure_coverage(self) -> Coverage:
        """Only frames that were searched in full count."""
        coverage = self._sampler.get_coverage(self._shots_by_searched_index)
        shots_examined = len(set(self._shots_by_searched_index.values()))
        return Coverage(
            coverage.start_seconds, coverage.end_seconds, coverage.max_gap_seconds, coverage.shot_count, shots_examined
        )

    def _prefetch_frames(self, frames: Iterator[Frame]) -> closing[Generator[Frame]]:
        """Decode ahead on another thread, which has stopped when the context exits."""
        return closing(prefetch_items(frames, 2 if self._context.thread_count > 1 else 0))

    def _examine_planned_frames(self) -> None:
        options = self._context.options
        with self._prefetch_frames(self._sampler.decode_planned_frames()) as frames:
            tracked_frames = self._collector.track_frames(self._select_frames(frames))
            tracked_frames = self._record_searches(self._stop_on_error(tracked_frames))
            if not (options.dense or options.frames):
                self._collector.add_frames(islice(tracked_frames, MIN_VIDEO_FRAME_COUNT))
                self._is_clearly_fake = self._has_clearly_fake_track()
            self._collector.add_frames(tracked_frames)

    def _select_frames(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        """Yield `frames`; once the video is clearly fake, only those that each shot and `MAX_GAP_SECONDS` need."""
        previous_time, previous_shot = -math.inf, -1
        for count, frame in enumerate(frames):
            self._context.progress.report_progress(
                PLANNED_PROGRESS_FRACTION * min(1, count / self._sampler.planned_count)
            )
            is_optional = frame.time + self._gap_seconds - previous_time <= MAX_GAP_SECONDS + 1e-6
            if not (self._is_clearly_fake and is_optional and frame.shot_index == previous_shot):
                previous_time, previous_shot = frame.time, frame.shot_index
                yield frame

    def _stop_on_error[T](self, items: Iterator[T]) -> Iterator[T]:
        """End `items` at a `MediaError` after the first frame, so that what was found until then is kept."""
        try:
            yield from items
        except MediaError as error:
            if not self._collector.frame_count:
                raise
            self.interruption = f"the scan stopped early ({error})"

    def _record_searches[T](self, tracked_frames: Iterator[tuple[Frame, T]]) -> Iterator[tuple[Frame, T]]:
        for frame, faces in tracked_frames:
            self._shots_by_searched_index[frame.index] = frame.shot_index
            self._previews.record_frame(frame, self._sampler.planned_count)
            yield frame, faces

    def _has_clearly_fake_track(self) -> bool:
        tracks = [track.collect_evidence() for track in self._collector.select_tracks()]
        return any(
            decision.verdict is Verdict.LIKELY_FAKE
            and decision.aggregate is not None
            and decision.aggregate.decide_verdict(CLEARLY_FAKE_ODDS_RATIO) is Verdict.LIKELY_FAKE
            for decision in decide_track_verdicts(tracks, self._context.scorer.card.calibration)
        )

    def _plan_refinement_round(self) -> dict[int, list[Track]]:
        """Return the tracks to follow in each frame index, for the highest scores that fit the round's budget."""
        calibration = self._context.scorer.card.calibration
        requests = [
            (request, track)
            for track in self._collector.tracks.values()  # Neighbours may prove a doubtful track a face.
            for request in plan_refinement(track.collect_scores(), calibration)
        ]
        budget = max(MIN_ROUND_BUDGET, ROUND_BUDGET_FRACTION * self._sampler.planned_count)
        tracks_by_index: dict[int, list[Track]] = defaultdict(list)
        for request, track in sorted(requests, key=lambda pair: -pair[0].logit):
            if budget <= 0:
                break
            budget -= len(request.times)
            for index in (np.searchsorted(self._video.times, request.times, side="right") - 1).tolist():
                if index >= 0 and track not in tracks_by_index[index]:
                    tracks_by_index[index].append(track)
        return dict(tracks_by_index)

    def _follow_tracks(self, frame: Frame, tracks_by_index: dict[int, list[Track]]) -> tuple[Frame, list[TrackedFace]]:
        # Where a packet yields no frame, the reader returns a slightly later one.
        tracks = tracks_by_index[max(index for index in tracks_by_index if index <= frame.index)]
        self._previews.record_frame(frame, self._sampler.planned_count)
        faces = (
            follow_face(self._context.detector, frame, nearest.face, nearest.score.shot_index == frame.shot_index)
            for nearest in (track.find_nearest_observation(frame.time) for track in tracks)
        )
        return frame, [face for face in faces if face]
