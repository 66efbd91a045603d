"""What is kept of each tracked face once its frames' pixels are released."""

import bisect
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from facetell.arrays import Rgb
from facetell.decision.aggregation import FrameScore
from facetell.decision.files import TrackEvidence
from facetell.decision.reasons import ReasonCode
from facetell.faces.appearance import is_same_picture
from facetell.faces.tracking import TrackedFace
from facetell.pipeline.results import Box

# A new observation is compared with this many earlier distinct ones, which also catches short loops.
REPEAT_CANDIDATE_COUNT = 3
MAX_REPEAT_SIZE_CHANGE = 0.25
# The backdrop test misses some frames, so this fraction of a shot's frames decides for all of them.
MIN_BACKDROP_FRACTION = 1 / 3


@dataclass(eq=False, slots=True)
class Observation:
    """A face in one frame of `frame_size` (width, height). `is_lead` marks the frame's largest face.

    An observation that repeats the picture of an `original` takes its logit from it, and keeps no `thumbnail`.
    """

    face: TrackedFace
    frame_index: int
    frame_size: tuple[int, int]
    score: FrameScore
    is_lead: bool = False
    thumbnail: Rgb | None = None
    original: Observation | None = None
    has_repeat: bool = False

    def compute_box(self, output_size: tuple[int, int]) -> Box:
        """Return the box in the coordinates of a frame of `output_size`, clipped to it."""
        box = self.face.detection.bounding_box * np.tile(np.divide(output_size, self.frame_size), 2)
        x0, y0, x1, y1 = np.clip(box.round(), 0, output_size * 2).astype(int).tolist()
        return x0, y0, x1, y1


@dataclass(eq=False)
class Track:
    """The `observations` of one person, in time order, in the picture or video numbered `part`."""

    part: int
    observations: list[Observation] = field(default_factory=list)

    def find_insertion_index(self, time: float) -> int:
        return bisect.bisect(self.observations, time, key=lambda observation: observation.score.time)

    def find_nearest_observation(self, time: float) -> Observation:
        index = self.find_insertion_index(time)
        return min(self.observations[max(0, index - 1) : index + 1], key=lambda other: abs(other.score.time - time))

    def add_observation(self, observation: Observation) -> None:
        """Insert `observation`, and set its `original` if it repeats the picture of a neighbour."""
        index = self.find_insertion_index(observation.score.time)
        neighbours = self.observations[max(0, index - REPEAT_CANDIDATE_COUNT) : index + 1]
        height = observation.face.detection.height
        for original in dict.fromkeys(neighbour.original or neighbour for neighbour in reversed(neighbours)):
            if (
                original.thumbnail is not None
                and observation.thumbnail is not None
                and abs(original.face.detection.height - height) < MAX_REPEAT_SIZE_CHANGE * height
                and is_same_picture(original.thumbnail, observation.thumbnail)
            ):
                observation.original, observation.thumbnail = original, None
                break
        self.observations.insert(index, observation)

    def collect_scores(self) -> list[FrameScore]:
        """Return a score for each of `observations`."""
        frame_counts = Counter(item.score.shot_index for item in self.observations)
        backdrop_counts = Counter(item.score.shot_index for item in self.observations if item.face.is_backdrop)
        scores = []
        for observation in self.observations:
            score, shot_index = observation.score, observation.score.shot_index
            if backdrop_counts[shot_index] >= MIN_BACKDROP_FRACTION * frame_counts[shot_index]:
                score = FrameScore(score.time, None, ReasonCode.BACKGROUND_COPY, shot_index)
            elif observation.original:
                score = replace(observation.original.score, time=score.time, shot_index=shot_index, is_repeat=True)
            scores.append(score)
        return scores

    def collect_evidence(self) -> TrackEvidence:
        sizes = [item.face.detection.width / np.sqrt(np.prod(item.frame_size)) for item in self.observations]
        lead_frame_count = sum(item.is_lead for item in self.observations)
        return TrackEvidence(self.collect_scores(), float(np.median(sizes)), lead_frame_count, self.part)

    def rank_observations(self) -> list[tuple[Observation, FrameScore]]:
        """Return the distinct observations from the most suspicious, and then the unscored ones from the largest."""
        pairs = [pair for pair in zip(self.observations, self.collect_scores(), strict=True) if not pair[1].is_repeat]
        return sorted(
            pairs,
            key=lambda pair: (
                (True, -pair[0].face.detection.width) if pair[1].logit is None else (False, -pair[1].logit)
            ),
        )
