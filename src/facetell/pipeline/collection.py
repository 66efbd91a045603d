"""Collects the scored tracks of one picture or video."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from facetell.decision.aggregation import MIN_VIDEO_FRAME_COUNT, FrameScore
from facetell.decision.reasons import ReasonCode
from facetell.faces.appearance import create_thumbnail
from facetell.faces.detection import FaceDetector
from facetell.faces.tracking import TrackedFace, is_spurious_track, track_faces
from facetell.media.frames import Frame
from facetell.parallel import map_ordered
from facetell.pipeline.options import ScanOptions
from facetell.pipeline.scoring import FaceScorer
from facetell.pipeline.tracks import Observation, Track

type TrackedFrames = Iterable[tuple[Frame, Sequence[TrackedFace]]]


class ProgressReporter:
    """Passes a fraction from 0 to 1 that never decreases to `callback`."""

    def __init__(self, callback: Callable[[float], object] | None) -> None:
        self._callback, self._fraction = callback, 0.0

    def report_progress(self, fraction: float = 0) -> None:
        """Without `fraction`, repeat the last one as a heartbeat."""
        self._fraction = min(1, max(self._fraction, fraction))
        if self._callback:
            self._callback(self._fraction)


@dataclass(frozen=True)
class ScanContext:
    """The models and settings of one scan."""

    detector: FaceDetector
    scorer: FaceScorer
    options: ScanOptions
    thread_count: int
    progress: ProgressReporter


@dataclass(frozen=True)
class _ScoringJob:
    """Scores `face` in `frame`, for `observation`."""

    observation: Observation
    frame: Frame
    face: TrackedFace
    is_still: bool


class TrackCollector:
    """Scores the faces of the picture or video numbered `part`.

    `frame_size` is the width and height of its first frame. `region_size` is the size that the option `region` refers
    to, where that is another picture's.
    """

    def __init__(self, context: ScanContext, part: int, is_photo: bool, region_size: tuple[int, int] | None) -> None:
        self.part, self.is_photo = part, is_photo
        self.frame_size = (0, 0)
        self.frame_count = 0
        self._searched_indices: list[int] = []
        self._context, self._region_size = context, region_size
        self.tracks: dict[int, Track] = {}

    def track_frames(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, list[TrackedFace]]]:
        return track_faces(frames, self._context.detector, cropped=self._context.options.cropped)

    def add_frames(self, tracked_frames: TrackedFrames, is_full_search: bool = True) -> None:
        """Score the faces of `tracked_frames` on the scan's threads, while the next frames are searched."""

        def run_job(job: _ScoringJob) -> tuple[Observation, FrameScore]:
            return job.observation, self._context.scorer.score_face(job.frame, job.face.detection, job.is_still)

        jobs = (job for frame, faces in tracked_frames for job in self._observe_faces(frame, faces, is_full_search))
        for observation, score in map_ordered(run_job, jobs, self._context.thread_count):
            observation.score = replace(score, time=observation.score.time, shot_index=observation.score.shot_index)
            self._context.progress.report_progress()

    def select_tracks(self) -> list[Track]:
        """Return the tracks that are faces, in order of appearance."""
        confidences = {track: self._map_confidences(track) for track in self.tracks.values()}
        frame_count = len(self._searched_indices)
        tracks = [track for track, values in confidences.items() if not is_spurious_track(values, frame_count)]
        # Cups and wheels get low-confidence boxes too, so those are listed only beside a confident one.
        min_confidence = self._context.scorer.card.limits.min_confidence
        return tracks if any(max(confidences[track].values()) >= min_confidence for track in tracks) else []

    def _map_confidences(self, track: Track) -> dict[int, float]:
        """Return the confidence at each position among the frames that were searched in full or hold `track`."""
        indices = [observation.frame_index for observation in track.observations]
        positions = np.searchsorted(np.union1d(self._searched_indices, indices), indices).tolist()
        return dict(zip(positions, (item.face.detection.confidence for item in track.observations), strict=True))

    def _is_in_region(self, face: TrackedFace, frame_size: tuple[int, int]) -> bool:
        if not (region := self._context.options.region):
            return True
        x, y = face.detection.centre / frame_size * (self._region_size or self.frame_size)
        return bool(region[0] <= x < region[2] and region[1] <= y < region[3])

    def _observe_faces(self, frame: Frame, faces: Sequence[TrackedFace], is_full_search: bool) -> Iterator[_ScoringJob]:
        """Add `faces` to their tracks, and yield a job for each that needs the classifier."""
        frame_size = frame.image.shape[1], frame.image.shape[0]
        if not self.frame_count:
            self.frame_size = frame_size
        self.frame_count += 1
        if is_full_search:
            self._searched_indices.append(frame.index)
        self._context.progress.report_progress()
        faces = [face for face in faces if self._is_in_region(face, frame_size)]
        lead = max(
            (face for face in faces if not face.is_backdrop), key=lambda face: face.detection.width, default=None
        )
        for face in faces:
            track = self.tracks.setdefault(face.track_id, Track(self.part))
            # Only a backdrop keeps this initial score.
            score = FrameScore(frame.time, None, ReasonCode.BACKGROUND_COPY, frame.shot_index)
            thumbnail = None if self.is_photo or face.is_backdrop else create_thumbnail(frame.image, face.detection)
            observation = Observation(face, frame.index, frame_size, score, is_full_search and face is lead, thumbnail)
            track.add_observation(observation)
            if not (original := observation.original):
                if not face.is_backdrop:
                    yield _ScoringJob(observation, frame, face, self.is_photo)
            elif not original.has_repeat:
                original.has_repeat = True
                if sum(not other.original for other in track.observations) < MIN_VIDEO_FRAME_COUNT:
                    yield _ScoringJob(original, frame, face, is_still=True)  # A held picture is scored as a photo.
