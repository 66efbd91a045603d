"""Videos as phones, editors, broadcasters and downloads store them."""

import io
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from facetell import Verdict
from facetell.errors import ErrorCode, MediaError
from facetell.media.readers import open_media, open_video
from facetell.media.sampling import FrameSampler, Sampling
from facetell.media.sources import resolve_source
from tests.support.media import COLLINS, HOPPER, generate_numbered_frames, read_frame_number, read_frames, write_video

IMAGE = np.ascontiguousarray(HOPPER[:, 16:368])


def create_rotated_case(degrees):
    return "a.mp4", np.rot90(IMAGE, -degrees // 90), {"configure": lambda stream: stream.set_display_rotation(degrees)}


def create_color_case(matrix, color_range):
    """`matrix` is 5 for BT.601 and 1 for BT.709; `color_range` is 1 for limited and 2 for full."""

    def convert_frame(frame):
        return frame.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range=color_range)

    return "a.mp4", IMAGE, {"convert": convert_frame, "colorspace": matrix, "color_range": color_range}


def convert_to_ycgco(frame):
    red, green, blue = frame.to_ndarray().astype(float).transpose(2, 0, 1)
    planes = [(red + 2 * green + blue) / 4, (2 * green - red - blue) / 4 + 128, (red - blue) / 2 + 128]
    return av.VideoFrame.from_ndarray(np.clip(np.round(planes), 0, 255).astype(np.uint8), format="yuv444p")


def create_codec_case(name, codec, **context):
    return name, IMAGE, {"codec": codec, "options": {"qmax": "2"}} | context


ENCODINGS = {
    **{f"rotated {degrees}": create_rotated_case(degrees) for degrees in (90, 180, 270)},
    **{f"matrix {matrix}, range {span}": create_color_case(matrix, span) for matrix in (1, 5) for span in (1, 2)},
    "YCgCo": ("a.mp4", IMAGE, {"convert": convert_to_ycgco, "pix_fmt": "yuv444p", "colorspace": 8, "color_range": 2}),
    "mirrored": ("a.mp4", IMAGE[:, ::-1], {"configure": lambda stream: stream.set_display_rotation(0, hflip=True)}),
    "10-bit HEVC": ("a.mov", IMAGE, {"codec": "libx265", "pix_fmt": "yuv420p10le"}),
    "VP9": ("a.webm", IMAGE, {"codec": "libvpx-vp9", "options": {"crf": "10", "b": "0", "cpu-used": "8"}}),
    "AV1": ("a.mkv", IMAGE, {"codec": "libsvtav1", "options": {"crf": "10", "preset": "12"}}),
    "AVI": create_codec_case("a.avi", "mpeg4"),
    "MPEG-PS": create_codec_case("a.mpg", "mpeg1video"),
    "VOB": create_codec_case("a.vob", "mpeg2video"),
    "MXF": create_codec_case("a.mxf", "mpeg2video"),
    "MPEG-2 elementary stream": create_codec_case("a.m2v", "mpeg2video"),
    "WMV": create_codec_case("a.wmv", "wmv2"),
    "FLV": create_codec_case("a.flv", "flv"),
    "RealMedia": create_codec_case("a.rm", "rv20"),
    "Ogg": ("a.ogv", IMAGE, {"codec": "libvpx", "options": {"qmax": "4", "b": "9M"}}),
    "MPEG-TS": ("a.ts", IMAGE, {}),
    "AVCHD": ("a.mts", IMAGE, {"muxer": {"mpegts_m2ts_mode": "1"}}),
    "H.264 elementary stream": ("a.h264", IMAGE, {}),
    "HEVC elementary stream": ("a.hevc", IMAGE, {"codec": "libx265"}),
    "Y4M": ("a.y4m", IMAGE, {"codec": "rawvideo"}),
    "wide pixels": (
        "a.mp4",
        cv2.resize(IMAGE, (264, 384), interpolation=cv2.INTER_AREA),
        {"sample_aspect_ratio": Fraction(4, 3), "pix_fmt": "yuv444p"},
    ),
    "variable rate": ("a.mp4", IMAGE, {"times": [0, 0.02, 0.5, 0.53, 2]}),
    "late start": ("a.mkv", IMAGE, {"times": [100, 100.04, 100.08, 100.12, 100.16]}),
    "no duration or count": ("a.mkv", IMAGE, {"muxer": {"live": "1"}}),
    "fragments": ("a.mp4", IMAGE, {"muxer": {"movflags": "frag_keyframe+empty_moov"}}),
}


def sample_video(source, sampling=None):
    """Return the closed video and the frames that were sampled from it."""
    with open_video(source) as video:
        return video, list(FrameSampler(video, sampling or Sampling()).decode_planned_frames())


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_encoding_does_not_change_the_decoded_image(tmp_path, encoding):
    name, stored_image, options = ENCODINGS[encoding]
    # Run as root, SVT-AV1 gives its calling thread real-time priority, which later processes would inherit.
    with ThreadPoolExecutor(1) as executor:
        path = executor.submit(write_video, tmp_path / name, [stored_image] * 5, **options).result()
    video, frames = sample_video(path.rename(tmp_path / "no-suffix"))
    assert ([frame.index for frame in frames], frames[0].time, video.partial_reason) == ([0, 1, 2, 3, 4], 0, None)
    assert not any(frame.is_deinterlaced or frame.shot_index for frame in frames)
    error = frames[-1].image.astype(float) - IMAGE
    assert np.abs(error).mean() < 4
    assert np.abs(cv2.blur(error, (31, 31))).max() < 4


@pytest.mark.parametrize("tag", ["colormatrix", "colorprim", "transfer"])
def test_every_color_tag_is_readable(tmp_path, tag):
    values = {
        "colormatrix": "fcc smpte240m YCgCo bt2020nc bt2020c smpte2085 chroma-derived-nc chroma-derived-c ICtCp",
        "colorprim": "bt470m film smpte428 smpte431",
        "transfer": "linear log100 log316 iec61966-2-4 bt1361e smpte428",
    }
    for value in values[tag].split():
        path = write_video(tmp_path / "a.mp4", [IMAGE[::4, ::4]], options={"x264-params": f"{tag}={value}"})
        assert np.corrcoef(read_frames(path)[0].image[..., 1].flat, IMAGE[::4, ::4, 1].flat)[0, 1] > 0.8, value


def test_hdr_is_tone_mapped(tmp_path):
    hlg = {"color_trc": 18, "color_primaries": 9, "colorspace": 9}

    def convert_frame(frame):
        frame.color_trc = frame.color_primaries = 1
        return frame.reformat(format="yuv420p10le", dst_colorspace=9, dst_color_trc=18, dst_color_primaries=9)

    path = write_video(tmp_path / "a.mov", [IMAGE] * 2, "libx265", pix_fmt="yuv420p10le", convert=convert_frame, **hlg)
    with av.open(str(path)) as container:
        unmapped = next(container.decode(video=0)).to_ndarray(format="rgb24")
    mapped = read_frames(path)[0].image
    assert np.abs(mapped.astype(float) - IMAGE).mean() < np.abs(unmapped.astype(float) - IMAGE).mean()


def test_single_frame_of_odd_size_is_scanned(scanner, tmp_path):
    result = scanner.scan(write_video(tmp_path / "a.mp4", [HOPPER[:381, :363]], pix_fmt="yuv444p"))
    assert (result.kind, result.width, result.height, result.frames_examined) == ("video", 363, 381, 1)


@pytest.mark.parametrize("wrap", [bytes, bytearray, io.BytesIO])
def test_in_memory_source_gives_the_frames_of_its_file(tmp_path, wrap):
    path = write_video(tmp_path / "a.mp4", generate_numbered_frames(50))
    with open_media(resolve_source(wrap(path.read_bytes()))) as media:
        assert [read_frame_number(frame.image) for frame in media.video.decode_frames([40, 3])] == [3, 40]


def test_text_mode_file_object_is_refused():
    with pytest.raises(MediaError, match="text mode"):
        resolve_source(io.StringIO("text"))


def test_activity_is_reported_while_indexing(tmp_path):
    calls = []
    with open_video(write_video(tmp_path / "a.mp4", generate_numbered_frames(3)), on_activity=lambda: calls.append(1)):
        assert calls


@pytest.mark.parametrize("declared_count", [0, 5, 5000])
def test_declared_frame_count_is_ignored(tmp_path, declared_count):
    path = write_video(tmp_path / "a.avi", generate_numbered_frames(100), "mpeg4")
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"avih") + 24, declared_count)
    struct.pack_into("<I", data, data.index(b"strh") + 40, declared_count)
    video, frames = sample_video(bytes(data), Sampling(4))
    assert ([frame.index for frame in frames], video.partial_reason) == ([12, 37, 62, 87], None)


def add_cover_art(path, image):
    """Append an iTunes cover to the `moov` box, which must be the file's last."""

    def create_box(box_type, payload):
        return struct.pack(">I", 8 + len(payload)) + box_type + payload

    cover = create_box(
        b"covr", create_box(b"data", struct.pack(">2I", 13, 0) + cv2.imencode(".jpg", image)[1].tobytes())
    )
    handler = create_box(b"hdlr", bytes(8) + b"mdirappl" + bytes(9))
    box = create_box(b"udta", create_box(b"meta", bytes(4) + handler + create_box(b"ilst", cover)))
    data = bytearray(path.read_bytes())
    start = data.rindex(b"moov") - 4
    struct.pack_into(">I", data, start, len(data) - start + len(box))
    path.write_bytes(data + box)


def write_audio(path, codec):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 48000), np.int16), format="s16", layout="mono")
        frame.sample_rate, frame.pts = 48000, 0
        container.mux([*stream.encode(frame), *stream.encode()])
    return path


def write_tracks(path, *tracks):
    """Each track is its size in pixels, its frame count and whether it has the default flag."""
    with av.open(str(path), "w") as container:
        streams = [container.add_stream("libx264", 25) for _ in tracks]
        for stream, (size_px, _, is_default) in zip(streams, tracks, strict=True):
            stream.codec_context.width = stream.codec_context.height = size_px
            stream.disposition = av.stream.Disposition(int(is_default))
        for stream, (size_px, frame_count, _) in zip(streams, tracks, strict=True):
            for image in generate_numbered_frames(frame_count, size_px):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
            container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("tracks", "is_partial"),
    [
        ([(128, 1, False), (64, 5, True)], False),
        ([(128, 1, True), (64, 5, True)], False),
        ([(128, 1, False), (64, 5, False)], False),
        ([(128, 5, False), (64, 5, True)], True),
        ([(64, 5, False), (128, 5, False)], True),
        ([(128, 5, False), (64, 1, True)], True),
    ],
)
def test_default_track_is_read_and_other_tracks_are_reported(tmp_path, tracks, is_partial):
    video, frames = sample_video(write_tracks(tmp_path / "a.mkv", *tracks))
    assert frames[0].image.shape == (64, 64, 3)
    assert ("2 video tracks" in (video.partial_reason or ""), bool(video.notes)) == (is_partial, not is_partial)


def test_attached_cover_art_is_noted_and_not_read(tmp_path):
    path = write_video(tmp_path / "a.mp4", generate_numbered_frames(5))
    add_cover_art(path, COLLINS)
    video, frames = sample_video(path)
    assert (len(frames), frames[0].image.shape, video.partial_reason) == (5, (64, 64, 3), None)
    assert "cover art" in video.notes[0]


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "aac"), ("a.wav", "pcm_s16le"), ("a.mkv", "mp2"), ("a.ogg", "libopus")]
)
def test_audio_only_file_is_named_as_such(tmp_path, name, codec):
    path = write_audio(tmp_path / name, codec)
    if codec == "aac":
        add_cover_art(path, HOPPER)
    with pytest.raises(MediaError, match=r"^audio only"):
        open_video(path)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"muxer": {"movflags": "faststart"}}),
        ("a.mkv", {}),
        ("a.avi", {"codec": "mpeg4"}),
        ("a.wmv", {"codec": "wmv2"}),
        ("a.flv", {}),
        ("a.mxf", {"codec": "mpeg2video"}),
    ],
)
def test_truncated_video_is_partial(tmp_path, name, options):
    path = write_video(tmp_path / name, (np.roll(IMAGE, n, 1) for n in range(24)), options={"g": "3"}, **options)
    assert sample_video(path)[0].partial_reason is None
    video, frames = sample_video(path.read_bytes()[: path.stat().st_size * 6 // 10], Sampling(24))
    assert video.partial_reason
    assert 4 < len(frames) < 24


def test_truncated_video_is_never_cleared(scanner, tmp_path):
    path = write_video(tmp_path / "a.mkv", [IMAGE] * 6, options={"g": "1"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    result = scanner.scan(path)
    assert (result.partial, result.faces_judged) == (True, 1)
    assert result.verdict != Verdict.LIKELY_REAL


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_overwritten_packets_make_a_video_partial(tmp_path, name):
    path = write_video(tmp_path / name, (np.roll(IMAGE, 3 * n, 1) for n in range(40)), options={"g": "10"})
    data = bytearray(path.read_bytes())
    start, stop = len(data) // 3, len(data) * 2 // 3
    data[start:stop] = bytes(stop - start)
    video, frames = sample_video(bytes(data))
    assert frames
    assert "damaged" in video.partial_reason


def test_vendor_trailer_is_not_truncation(tmp_path):
    data = write_video(tmp_path / "a.mp4", generate_numbered_frames(5)).read_bytes()
    assert sample_video(data + b"SEFHsome vendor dataSEFT")[0].partial_reason is None


def test_appended_second_movie_makes_a_video_partial(tmp_path):
    data = write_video(tmp_path / "a.mov", generate_numbered_frames(5)).read_bytes()
    assert "appended" in sample_video(data + data)[0].partial_reason


def test_video_cut_before_its_index_names_the_cause(tmp_path):
    with pytest.raises(MediaError, match="cut off before its index"):
        open_video(write_video(tmp_path / "a.mp4", [IMAGE] * 5).read_bytes()[:5000])


def test_duration_limit_is_enforced(tmp_path):
    with pytest.raises(MediaError, match="12 hours") as error:
        open_video(write_video(tmp_path / "a.mkv", generate_numbered_frames(2), times=[0, 13 * 3600]))
    assert error.value.code == ErrorCode.LIMIT_EXCEEDED


def test_frame_size_limit_is_enforced(tmp_path):
    data = bytearray(write_video(tmp_path / "a.avi", generate_numbered_frames(2), "rawvideo").read_bytes())
    struct.pack_into("<2I", data, data.index(b"strf") + 12, 9000, 9000)
    with pytest.raises(MediaError, match="36 megapixels"):
        open_video(bytes(data))


@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile real.mp4\n",
        "    ftyp\n#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n",
        '<MPD profiles="urn:mpeg:dash:profile:isoff-live:2011"><BaseURL>{url}</BaseURL></MPD>',
    ],
)
def test_disguised_playlist_opens_nothing(tmp_path, text):
    write_video(tmp_path / "real.mp4", generate_numbered_frames(1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (tmp_path / "a.mp4").write_text(text.format(url=f"http://127.0.0.1:{listener.getsockname()[1]}/a.ts"))
        with pytest.raises(MediaError):
            open_video(tmp_path / "a.mp4")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_tags_are_read_even_if_not_utf8(tmp_path):
    def set_title(stream):
        stream.container.metadata.update(title="caf#!")

    data = write_video(tmp_path / "a.mkv", generate_numbered_frames(3), configure=set_title).read_bytes()
    video, frames = sample_video(data.replace(b"caf#!", b"caf\xe9!"))
    assert (len(frames), video.tags["title"][:3]) == (3, "caf")
