"""The sampling plan, shots and coverage."""

import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facetell.errors import MediaError
from facetell.media.readers import open_video
from facetell.media.sampling import Coverage, FrameSampler, Sampling, plan_frame_indices, select_even_indices
from tests.support.commands import measure_peak_megabytes
from tests.support.media import COLLINS, HOPPER, generate_numbered_frames, read_frames, save_image, write_video

SCENES = [cv2.resize(image, (128, 128), interpolation=cv2.INTER_AREA) for image in (HOPPER, COLLINS)]
SCENES.append(cv2.resize(HOPPER[24:344, 32:352], (128, 128), interpolation=cv2.INTER_AREA))  # A closer view.
FIXED_GOP = {"g": "100", "sc_threshold": "0"}


def create_timeline(frame_durations, keyframe_interval=1000):
    return SimpleNamespace(
        times=np.cumsum([0, *frame_durations[:-1]]),
        duration=sum(frame_durations),
        keyframe_indices=np.arange(0, len(frame_durations), keyframe_interval),
    )


def generate_shots(*shots):
    """Yield slowly swaying frames. Each shot is an index into `SCENES` and a frame count."""
    for scene_index, frame_count in shots:
        for index in range(frame_count):
            shift = np.float32([[1, 0, 2 * np.sin(index / 10)], [0, 1, 0]])
            yield cv2.warpAffine(SCENES[scene_index], shift, (128, 128), borderMode=cv2.BORDER_REPLICATE)


def sample_shots(path, sampling=None):
    with open_video(path) as video:
        sampler = FrameSampler(video, sampling or Sampling())
        return sampler, list(sampler.decode_planned_frames())


@given(st.lists(st.floats(0.001, 5), min_size=1, max_size=200), st.integers(1, 64), st.integers(1, 100))
def test_fixed_count_gives_that_many_distinct_frames(frame_durations, frame_count, keyframe_interval):
    indices = plan_frame_indices(create_timeline(frame_durations, keyframe_interval), Sampling(frame_count))
    assert len(indices) == min(frame_count, len(frame_durations))
    assert indices[0] >= 0 and indices[-1] < len(frame_durations) and (np.diff(indices) > 0).all()


@given(st.integers(1, 100_000), st.integers(1, 64))
def test_even_indices_are_the_centers_of_equal_intervals(item_count, sample_count):
    sample_count = min(sample_count, item_count)
    centers = (np.arange(sample_count) + 0.5) * item_count / sample_count
    assert np.abs(select_even_indices(item_count, sample_count) + 0.5 - centers).max() <= 0.5 + 1e-9


@given(st.integers(1, 5000), st.sampled_from([5, 24, 25, 29.97, 60]), st.integers(1, 300), st.sampled_from([1, 2]))
def test_default_plan_bounds_every_gap_frugally(frame_count, rate, keyframe_interval, max_gap_seconds):
    timeline = create_timeline([1 / rate] * frame_count, keyframe_interval)
    indices = plan_frame_indices(timeline, Sampling(max_gap_seconds=max_gap_seconds))
    assert np.diff([0, *timeline.times[indices], timeline.duration]).max() <= max_gap_seconds + 1e-5
    assert min(12, frame_count) <= len(indices) <= max(24, 1 + timeline.duration / (0.75 * max_gap_seconds))


@given(st.lists(st.floats(0.001, 5), min_size=1, max_size=200))
def test_default_plan_bounds_unexamined_time_at_a_variable_rate(frame_durations):
    timeline = create_timeline(frame_durations, 7)
    indices = plan_frame_indices(timeline, Sampling())
    starts, ends = timeline.times[indices], timeline.times[indices] + np.take(frame_durations, indices)
    assert (np.append(starts, timeline.duration) - np.append(0, ends)).max() <= 2 + 1e-5


def test_rate_gives_that_many_frames_each_second():
    assert plan_frame_indices(create_timeline([1 / 32] * 128), Sampling(rate=4)).tolist() == list(range(4, 128, 8))


def test_keyframes_replace_nearby_frames_unless_exact():
    timeline = create_timeline([1 / 32] * 2000, 90)
    assert plan_frame_indices(timeline, Sampling(4)).tolist() == [270, 750, 1260, 1710]
    assert plan_frame_indices(timeline, Sampling(4, exact=True)).tolist() == [250, 750, 1250, 1750]


def test_variable_rate_is_sampled_by_time(tmp_path):
    times = [*np.arange(100) / 100, *(1 + np.arange(30) * 0.3)]
    frames = read_frames(write_video(tmp_path / "a.mp4", generate_numbered_frames(130), times=times), 10)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(10) * 0.97 + 0.49, abs=0.31)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", FIXED_GOP),
        ("a.mp4", "libx264", {"g": "250"}),
        ("a.mp4", "libx264", {"g": "25", "sc_threshold": "0"}),
        ("a.mp4", "libx264", {"g": "25", "keyint_min": "1"}),
        ("a.mp4", "libx264", {"g": "1"}),
        ("a.ts", "libx264", {"intra-refresh": "1", "g": "25", "tune": "zerolatency"}),
        ("a.mpg", "mpeg2video", {"g": "15", "bf": "2", "qmax": "4"}),
    ],
)
def test_every_shot_is_sampled(tmp_path, name, codec, options):
    shots = [(0, 207), (1, 9), (0, 190), (2, 12), (0, 215), (1, 8)]
    boundaries = np.cumsum([frame_count for _, frame_count in shots])
    sampler, frames = sample_shots(write_video(tmp_path / name, generate_shots(*shots), codec, options=options))
    expected_shots = np.searchsorted(boundaries, [frame.index for frame in frames], side="right").tolist()
    assert [frame.shot_index for frame in frames] == expected_shots
    assert set(expected_shots) == set(range(6))
    assert sampler.shot_start_times == pytest.approx([0, *boundaries[:-1] / 25], abs=0.3)
    assert len(frames) <= sampler.planned_count + 3


def test_every_shot_of_an_animation_is_sampled(tmp_path):
    first, *rest = map(Image.fromarray, generate_shots((0, 30), (1, 1), (0, 30)))
    _, frames = sample_shots(save_image(tmp_path / "a.png", first, save_all=True, append_images=rest, duration=100))
    assert [frame.index for frame in frames if frame.shot_index == 1] == [30]


def test_fixed_count_adds_no_frames_for_shots(tmp_path):
    path = write_video(tmp_path / "a.mp4", generate_shots((0, 40), (1, 9), (0, 51)), options=FIXED_GOP)
    assert [frame.index for frame in sample_shots(path, Sampling(2))[1]] == [25, 75]


def test_lighting_changes_and_pans_are_not_cuts(tmp_path):
    lit = [
        cv2.transform(image, np.diag(gains))
        for gains in ([1, 1, 1], [0.4] * 3, [1.2, 1, 0.6])
        for image in SCENES[:1] * 10
    ]
    panned = [np.roll(SCENES[0], round(0.1 * index**2), axis=1) for index in range(40)]
    assert sample_shots(write_video(tmp_path / "a.mp4", lit + panned))[0].shot_start_times == [0]


def test_noise_does_not_make_every_frame_a_shot(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (200, 8, 8, 3), np.uint8)
    _, frames = sample_shots(write_video(tmp_path / "a.mp4", (cv2.resize(image, (64, 64)) for image in noise)))
    assert len(frames) < 16


def test_resolution_change_starts_a_shot_at_the_native_size(tmp_path):
    sizes = [(128, 128), (64, 96)]
    parts = [write_video(tmp_path / "a.ts", [cv2.resize(SCENES[0], size)] * 30).read_bytes() for size in sizes]
    _, frames = sample_shots(b"".join(parts))
    assert {(frame.shot_index, frame.image.shape[1::-1]) for frame in frames} == set(enumerate(sizes))


def test_extra_frames_are_new_in_range_and_on_their_side_of_the_cut(tmp_path):
    options = FIXED_GOP | {"b_strategy": "0", "bf": "3"}
    with open_video(write_video(tmp_path / "a.mp4", generate_shots((0, 51), (1, 49)), options=options)) as video:
        sampler = FrameSampler(video, Sampling(time_range=(1, 3), min_frame_count=2))
        planned = [frame.index for frame in sampler.decode_planned_frames()]
        assert (planned, sampler.get_coverage()) == ([37, 62], Coverage(2, 2, 0.96, 1, 3))
        extra = [*sampler.decode_extra_frames(np.arange(50, 100) / 25), *sampler.decode_extra_frames(video.times)]
    assert sorted(planned + [frame.index for frame in extra]) == list(range(25, 75))
    assert [frame.shot_index for frame in extra] == [int(frame.index >= 51) for frame in extra]
    assert sampler.get_coverage() == Coverage(50, 2, 0, 1, 3)
    assert sampler.get_coverage([30]) == Coverage(1, 2, 1.76, 1, 3)


def test_time_range_outside_the_video_names_the_duration(tmp_path):
    with pytest.raises(MediaError, match=r"5 to 6 s holds no frame: the video lasts 0\.40 s"):
        read_frames(write_video(tmp_path / "a.mp4", generate_numbered_frames(10)), time_range=(5, 6))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_does_not_grow_with_duration(tmp_path):
    code = (
        "import pathlib; from facetell.media import readers, sampling\n"
        "video = readers.open_video(pathlib.Path({!r}))\n"
        "for frame in sampling.FrameSampler(video, sampling.Sampling(rate=5)).decode_planned_frames(): pass"
    )
    paths = [write_video(tmp_path / f"{n}.mp4", [HOPPER] * n, options={"preset": "ultrafast"}) for n in (100, 1000)]
    short, long = (measure_peak_megabytes(code.format(str(path))) for path in paths)
    assert long < short + 10
