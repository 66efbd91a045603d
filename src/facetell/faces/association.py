"""Assignment of each frame's detections to tracks, by appearance and position."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facetell.arrays import Booleans, Floats
from facetell.faces.appearance import compute_descriptor_distances
from facetell.media.limits import MAX_FACES

# Cosine distances between appearance descriptors. The second applies to a face that stays in place within a shot.
MAX_DISTANCE, MAX_DISTANCE_IN_PLACE = 0.35, 0.6
# In face heights, plus the logarithm of the change in size.
MAX_DISPLACEMENT_IN_PLACE = 0.7
DISPLACEMENT_WEIGHT = 0.1
# A track expires when it is absent for both of these.
EXPIRY_SECONDS, EXPIRY_FRAME_COUNT = 60, 16


@dataclass(frozen=True)
class _TrackState:
    box: Floats
    descriptor: Floats
    shot_index: int
    time: float
    frame_count: int


def _compute_displacements(boxes: Floats, previous_boxes: Floats) -> Floats:
    new, old = boxes[:, None], previous_boxes[None]
    new_heights, old_heights = new[..., 3] - new[..., 1], old[..., 3] - old[..., 1]
    shifts = np.linalg.norm(new[..., :2] + new[..., 2:] - old[..., :2] - old[..., 2:], axis=-1) / 2
    return shifts / np.maximum(new_heights, old_heights) + np.abs(np.log(new_heights / old_heights))


def is_same_person(distances: Floats, is_in_place: Booleans | bool) -> Booleans:
    """Return which cosine `distances` between appearance descriptors are small enough for a match."""
    return distances < np.where(is_in_place, MAX_DISTANCE_IN_PLACE, MAX_DISTANCE)


class Tracker:
    """Numbers tracks from 0. An ambiguous detection starts a new track, because a merge could dilute a forgery."""

    def __init__(self) -> None:
        self._states: dict[int, _TrackState] = {}
        self._track_count = self._frame_count = 0

    @property
    def active_track_count(self) -> int:
        return len(self._states)

    def update_tracks(
        self, boxes: Sequence[Floats], descriptors: Sequence[Floats], time: float = 0, shot_index: int = 0
    ) -> list[int]:
        """Return the track of each box in the next frame. No two boxes of one frame get the same track."""
        self._frame_count += 1
        self._states = {
            track_id: state
            for track_id, state in list(self._states.items())[-MAX_FACES:]
            if time - state.time <= EXPIRY_SECONDS or self._frame_count - state.frame_count <= EXPIRY_FRAME_COUNT
        }
        matches = self._match_tracks(np.array(boxes), np.array(descriptors), shot_index) if len(boxes) else {}
        for index, (box, descriptor) in enumerate(zip(boxes, descriptors, strict=True)):
            if index not in matches:
                matches[index] = self._track_count
                self._track_count += 1
            self._states.pop(matches[index], None)  # Keeps the states ordered by their last update.
            self._states[matches[index]] = _TrackState(box, descriptor, shot_index, time, self._frame_count)
        return [matches[index] for index in range(len(boxes))]

    def _match_tracks(self, boxes: Floats, descriptors: Floats, shot_index: int) -> dict[int, int]:
        """Return the track for each index of `boxes` that has one, matched greedily from the lowest cost."""
        if not self._states:
            return {}
        track_ids, states = list(self._states), list(self._states.values())
        distances = compute_descriptor_distances(descriptors, np.array([state.descriptor for state in states]))
        displacements = _compute_displacements(boxes, np.array([state.box for state in states]))
        is_same_shot = np.array([state.shot_index == shot_index for state in states])
        is_in_place = is_same_shot & (displacements < MAX_DISPLACEMENT_IN_PLACE)
        pairs = np.argwhere(is_same_person(distances, is_in_place))
        costs = distances + DISPLACEMENT_WEIGHT * displacements.clip(max=2)
        matches: dict[int, int] = {}
        matched_columns = set()
        for row, column in pairs[np.argsort(costs[tuple(pairs.T)], kind="stable")].tolist():
            if row not in matches and column not in matched_columns:
                matches[row] = track_ids[column]
                matched_columns.add(column)
        return matches
