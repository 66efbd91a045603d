import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facetell.faces.association import Tracker
from facetell.media.limits import MAX_FACES

DESCRIPTORS = np.eye(5) + 0.01
frame_contents = st.lists(st.tuples(st.integers(0, 4), st.floats(0, 1000)), max_size=5, unique_by=lambda pair: pair[0])


def create_box(x):
    return np.array([x, 0, x + 80, 100])


@given(st.lists(frame_contents, max_size=12))
def test_different_appearances_keep_their_tracks_at_any_position(frames):
    tracker, pairs = Tracker(), set()
    for frame in frames:
        track_ids = tracker.update_tracks([create_box(x) for _, x in frame], [DESCRIPTORS[who] for who, _ in frame])
        pairs |= {(person, track_id) for (person, _), track_id in zip(frame, track_ids, strict=True)}
    assert len(pairs) == len({person for person, _ in pairs}) == len({track_id for _, track_id in pairs})


@given(st.lists(st.permutations(range(4)), min_size=1, max_size=8), st.floats(-20, 20))
def test_equal_appearances_are_matched_by_position(orders, drift):
    tracker = Tracker()
    tracker.update_tracks([create_box(150 * seat) for seat in range(4)], [np.ones(1)] * 4)
    for step, order in enumerate(orders):
        boxes = [create_box(150 * seat + step * drift) for seat in order]
        assert tracker.update_tracks(boxes, [np.ones(1)] * 4) == list(order)


@pytest.mark.parametrize(("x", "shot_index", "expected_track_id"), [(10, 0, 0), (10, 1, 1), (300, 0, 1)])
def test_position_supports_a_weak_match_only_within_a_shot(x, shot_index, expected_track_id):
    tracker = Tracker()
    tracker.update_tracks([create_box(0)], [np.array([1, 1e-6])])
    assert tracker.update_tracks([create_box(x)], [np.array([0.5, 0.87])], 1, shot_index) == [expected_track_id]


@pytest.mark.parametrize(
    ("empty_frame_count", "interval_seconds", "expected_track_id"), [(40, 2, 1), (40, 1, 0), (3, 600, 0)]
)
def test_track_expires_after_both_a_time_and_a_frame_count(empty_frame_count, interval_seconds, expected_track_id):
    tracker = Tracker()
    tracker.update_tracks([create_box(0)], [DESCRIPTORS[0]])
    for index in range(1, empty_frame_count + 1):
        tracker.update_tracks([], [], index * interval_seconds)
    time = (empty_frame_count + 1) * interval_seconds
    assert tracker.update_tracks([create_box(0)], [DESCRIPTORS[0]], time) == [expected_track_id]


def test_track_count_is_unlimited_and_active_tracks_are_bounded():
    tracker, rng = Tracker(), np.random.default_rng(0)
    for index in range(70):
        boxes = [create_box(100 * seat) for seat in range(10)]
        track_ids = tracker.update_tracks(boxes, rng.normal(size=(10, 128)), index / 10, shot_index=index)
    assert max(track_ids) == 699
    assert tracker.active_track_count <= MAX_FACES + 10
