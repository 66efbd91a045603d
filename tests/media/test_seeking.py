"""A frame reached by seeking equals the one reached by decoding from the start."""

import csv
import weakref
import zlib
from itertools import islice

import av
import numpy as np
import pytest

from facetell.media import container
from facetell.media.readers import open_video
from facetell.media.sampling import FrameSampler, Sampling
from tests.support.media import HOPPER, generate_numbered_frames, read_frame_number, write_video

OPEN_GOP = {"x264-params": "open-gop=1:keyint=24:scenecut=0:b-adapt=0:bframes=3"}
CLOSED_GOP = {"g": "40", "bf": "3", "sc_threshold": "0", "b_strategy": "0"}
MPEG_GOP = {"g": "15", "bf": "2", "qmax": "2", "sc_threshold": "1000000000"}
INTRA_REFRESH = {"intra-refresh": "1", "g": "25", "tune": "zerolatency", "sc_threshold": "0"}
ENCODINGS = {
    "closed GOP": ("a.mp4", "libx264", CLOSED_GOP),
    "open GOP": ("a.mkv", "libx264", OPEN_GOP),
    "open GOP in MPEG-TS": ("a.ts", "libx264", OPEN_GOP),
    "intra refresh": ("a.mp4", "libx264", INTRA_REFRESH),
    "intra refresh in MPEG-TS": ("a.ts", "libx264", INTRA_REFRESH),
    "HEVC": ("a.mp4", "libx265", {"x265-params": "crf=10:keyint=24:scenecut=0:b-adapt=0:log-level=none"}),
    "VP8": ("a.webm", "libvpx", {"g": "50", "b": "1M"}),
    "MPEG-4 B-frames in AVI": ("a.avi", "mpeg4", MPEG_GOP),
    "H.264 B-frames in AVI": ("a.avi", "libx264", CLOSED_GOP),
    "H.264 in FLV": ("a.flv", "libx264", CLOSED_GOP),
    "elementary stream": ("a.h264", "libx264", CLOSED_GOP),
    "MPEG-PS": ("a.vob", "mpeg2video", MPEG_GOP),
    "MXF": ("a.mxf", "mpeg2video", MPEG_GOP),
    "WMV": ("a.wmv", "wmv2", {"g": "30", "qmax": "2"}),
}


def generate_textured_frames(count, start=0):
    """Yield numbered frames with a moving texture, which a wrong reference frame would corrupt."""
    for index, frame in enumerate(generate_numbered_frames(count, 96, start), start):
        frame[32:64] = np.roll(HOPPER[160:192], index, axis=1)[:, :96]
        yield frame


def compute_checksums(frames):
    return {frame.index: zlib.crc32(frame.image.tobytes()) for frame in frames}


def assert_random_access_is_exact(source, frame_count, thread_count=1):
    with open_video(source) as video:
        frames = list(video.decode_frames(range(frame_count)))
        assert (len(video), video.partial_reason) == (frame_count, None)
    assert [read_frame_number(frame.image) for frame in frames] == list(range(frame_count))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(frame_count) / 25, abs=0.05)
    expected = compute_checksums(frames)
    with open_video(source, thread_count) as video:
        for indices in np.random.default_rng(0).permutation(frame_count).reshape(-1, 2).tolist():
            assert compute_checksums(video.decode_frames(indices)) == {index: expected[index] for index in indices}
        assert video.partial_reason is None


@pytest.fixture(autouse=True)
def seek_over_short_distances(monkeypatch):
    monkeypatch.setattr(container, "MAX_SKIPPED_PACKETS", 10)


@pytest.mark.parametrize("thread_count", [1, 2])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_random_access_equals_sequential_decoding(tmp_path, encoding, thread_count):
    name, codec, options = ENCODINGS[encoding]
    path = write_video(tmp_path / name, generate_textured_frames(100), codec, options=options)
    assert_random_access_is_exact(path, 100, thread_count)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_seeking_reads_only_nearby_packets(tmp_path, name, monkeypatch):
    monkeypatch.setattr("facetell.media.readers.ACTIVITY_INTERVAL_SECONDS", 0)
    packets_read = []
    path = write_video(tmp_path / name, generate_numbered_frames(1000), options=CLOSED_GOP)
    with open_video(path, on_activity=lambda: packets_read.append(1)) as video:
        for index in (900, 10, 500):
            packets_read.clear()
            assert [read_frame_number(frame.image) for frame in video.decode_frames([index])] == [index % 256]
            assert len(packets_read) < 120


@pytest.mark.parametrize(("name", "codec"), [("a.ts", "libx264"), ("a.vob", "mpeg2video")])
@pytest.mark.parametrize("first_times", [(0, 0), (100, 0), (0, 5000)])
def test_joined_streams_have_continuous_time(tmp_path, name, codec, first_times):
    options = CLOSED_GOP if codec == "libx264" else MPEG_GOP
    data = b""
    for start, first_time in zip((0, 50), first_times, strict=True):
        frames = generate_textured_frames(50, start)

        def shift_timestamps(stream, offset=first_time):
            stream.container.container_options["output_ts_offset"] = str(offset)

        data += write_video(tmp_path / name, frames, codec, options=options, configure=shift_timestamps).read_bytes()
    assert_random_access_is_exact(data, 100)


def test_joined_stream_with_another_track_is_partial(tmp_path):
    parts = [
        write_video(tmp_path / "a.ts", generate_textured_frames(200), muxer={"mpegts_start_pid": pid}).read_bytes()
        for pid in ("256", "300")
    ]
    with open_video(b"".join(parts)) as video:
        assert len(video) == 400 or video.partial_reason


def test_joined_mov_with_two_sample_descriptions_is_read(tmp_path):
    """An editor that joins clips without re-encoding stores each clip's parameter sets in a sample description."""
    parts = [
        write_video(tmp_path / f"{start}.mov", generate_textured_frames(50, start), options=options)
        for start, options in ((0, {"g": "10", "bf": "0"}), (50, {"g": "10", "profile": "baseline"}))
    ]
    with av.open(str(parts[0])) as first, av.open(str(parts[1])) as second, av.open(tmp_path / "a.mov", "w") as output:
        stream = output.add_stream_from_template(first.streams.video[0])
        packets = [packet for part in (first, second) for packet in part.demux() if packet.size]
        extradata = second.streams.video[0].codec_context.extradata
        side_data = av.packet.PacketSideData(
            av.packet.packet_sidedata_type_from_literal("new_extradata"), len(extradata)
        )
        side_data.update(extradata)
        packets[50].set_sidedata(side_data)
        for index, packet in enumerate(packets):
            packet.pts = packet.dts = index * packet.duration
            packet.stream = stream
            output.mux(packet)
    assert (tmp_path / "a.mov").read_bytes().count(b"avcC") == 2
    assert_random_access_is_exact(tmp_path / "a.mov", 100)


@pytest.mark.parametrize("codec", ["mpeg4", "libx264"])
def test_predicted_frames_flagged_as_keyframes_are_not_entry_points(tmp_path, codec):
    source = write_video(tmp_path / "a.avi", generate_textured_frames(60), codec, options=MPEG_GOP | {"bf": "0"})
    with av.open(str(source)) as original, av.open(tmp_path / "b.avi", "w") as output:
        stream = output.add_stream_from_template(original.streams.video[0])
        for packet in original.demux():
            if packet.size:
                packet.is_keyframe, packet.pts, packet.stream = True, packet.dts, stream
                output.mux(packet)
    assert_random_access_is_exact(tmp_path / "b.avi", 60)


def test_frames_hidden_by_an_edit_list_are_not_counted(tmp_path):
    times = np.arange(-30, 60) / 25
    frames = generate_textured_frames(90, start=256 - 30)
    assert_random_access_is_exact(write_video(tmp_path / "a.mp4", frames, times=times, options=CLOSED_GOP), 60)


def test_capture_that_starts_between_keyframes_is_not_partial(tmp_path):
    data = write_video(tmp_path / "a.ts", generate_textured_frames(200), options=CLOSED_GOP).read_bytes()
    with open_video(data[len(data) // 10 + 7 :]) as video:
        frames = list(FrameSampler(video, Sampling()).decode_planned_frames())
        assert (len(frames) >= 10, video.partial_reason) == (True, None)
    assert {read_frame_number(frame.image) - frame.index for frame in frames} == {200 - len(video)}


def test_seeking_is_exact_for_every_corpus_video(corpus):
    """Most are 4:4:4 streams of an old x264, which need the encoder version from the first packet."""
    with (corpus / "videos.csv").open() as file:
        paths = [corpus / row["path"] for row in csv.DictReader(file)]
    for path in paths:
        with open_video(path) as video, av.open(str(path)) as reference:
            index = int(video.keyframe_indices[1]) + 5
            expected = next(islice(reference.decode(video=0), index, None)).to_ndarray(format="rgb24")
            (frame,) = video.decode_frames([index])
            assert np.array_equal(frame.image, expected), path
            assert video.partial_reason is None


def test_closed_video_frees_its_decoder_without_the_garbage_collector(tmp_path):
    with open_video(write_video(tmp_path / "a.mp4", [np.zeros((64, 64, 3), np.uint8)] * 20)) as video:
        assert [frame.index for frame in video.decode_frames([3])] == [3]
    reader_reference = weakref.ref(video._reader)
    del video
    assert reader_reference() is None
