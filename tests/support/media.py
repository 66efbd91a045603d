"""Images and videos that tests generate for themselves."""

from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from PIL import Image

from facetell.media.readers import open_video
from facetell.media.sampling import FrameSampler, Sampling

EXAMPLES = Path(__file__).parents[2] / "examples"
HOPPER_FILE, COLLINS_FILE, VIDEO_FILE = (
    EXAMPLES / name for name in ("grace-hopper.jpg", "eileen-collins.jpg", "two-portraits.mp4")
)
HOPPER = np.asarray(Image.open(HOPPER_FILE))[40:424, 64:448]
COLLINS = np.asarray(Image.open(COLLINS_FILE))[:384, 32:416]
ENCODER_OPTIONS = {
    "libx264": {"crf": "14", "preset": "veryfast"},
    "libx265": {"x265-params": "crf=14:log-level=none", "preset": "veryfast"},
}


def save_image(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, **options)
    return path


def generate_numbered_frames(count, size_px=64, start=0):
    """Yield frames that encode their own index, modulo 256, as two gray levels."""
    for index in range(start, start + count):
        frame = np.full((size_px, size_px, 3), 8 + index % 16 * 15, np.uint8)
        frame[: size_px // 2] = 8 + index // 16 % 16 * 15
        yield frame


def read_frame_number(image):
    """Return the index that `generate_numbered_frames` encoded in `image`."""
    high, low = (round((part.mean() - 8) / 15) for part in (image[4:24], image[-24:-4]))
    return 16 * high + low


def write_video(
    path,
    frames,
    codec="libx264",
    rate=25,
    times=None,
    options=None,
    muxer=None,
    configure=None,
    convert=None,
    **context,
):
    """Encode RGB `frames`, shown at `times` in seconds or else at `rate`, with encoder `options` and `muxer` options.

    `configure` receives the stream before the first frame, `convert` maps each `av.VideoFrame`, and `context` sets
    attributes of the codec context.
    """
    frames = iter(frames)
    first = next(frames)
    path.parent.mkdir(parents=True, exist_ok=True)
    time_base = Fraction(1, rate if times is None else 1000)
    defaults = {"height": first.shape[0], "width": first.shape[1], "pix_fmt": "yuv420p", "time_base": time_base}
    with av.open(str(path), "w", container_options=muxer or {}) as container:
        stream = container.add_stream(codec, rate, options=ENCODER_OPTIONS.get(codec, {}) | (options or {}))
        for name, value in (defaults | {"thread_count": 1} | context).items():
            setattr(stream.codec_context, name, value)
        if configure:
            configure(stream)
        for index, image in enumerate(chain([first], frames)):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            frame = convert(frame) if convert else frame
            frame.pts, frame.time_base = index if times is None else round(1000 * times[index]), time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read_frames(path, count=32, **sampling):
    """Return `count` evenly spread frames, or with None those of the default plan."""
    with open_video(path) as video:
        return list(FrameSampler(video, Sampling(count, **sampling)).decode_planned_frames())
