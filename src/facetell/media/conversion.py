"""Converts FFmpeg's frames to what a player shows: upright, progressive RGB with square pixels."""

import threading
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Interpolation, VideoReformatter

from facetell.arrays import Floats, Integers, Rgb
from facetell.errors import MediaError
from facetell.media.frames import THUMBNAIL_SIZE, Frame
from facetell.media.interlacing import has_combing, interpolate_field
from facetell.media.limits import MAX_FRAME_PIXELS, check_pixels

ACCURATE_SWS_FLAGS = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
# Transfer characteristics and matrix coefficients, as numbered in ITU-T H.273.
HDR_TRANSFERS = (16, 18)
BT709, YCGCO, BT2020, BT2020_CONSTANT_LUMINANCE = 1, 8, 9, 10
SWSCALE_MATRICES = (0, 1, 2, 4, 5, 6, 7, 9)
YCGCO_TO_RGB = np.array([[1, -1, 1, 0], [1, 1, 0, -128], [1, -1, -1, 256]], np.float32)

# Building a tone-mapping table takes seconds, so consecutive videos of one format share it.
_hdr_reformatter, _hdr_lock = VideoReformatter(), threading.Lock()


def _read_display_matrix(frame: Any) -> Floats | None:
    """Return the 2 x 2 matrix from stored to shown pixels. A rotation alone would miss a front camera's mirroring."""
    data = frame.side_data.get("DISPLAYMATRIX")
    return None if data is None else np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2].astype(float)


def _apply_display_matrix(image: Rgb, matrix: Floats) -> Rgb:
    (a, b), (c, d) = matrix
    x_scale, y_scale = (a, d) if abs(a) >= abs(b) else (c, b)
    upright = image if abs(a) >= abs(b) else cv2.transpose(image)
    if min(x_scale, y_scale) < 0:
        upright = cv2.flip(upright, 0 if x_scale >= 0 else 1 if y_scale >= 0 else -1)
    return np.asarray(upright, np.uint8)


def _reformat_frame(
    reformatter: VideoReformatter, frame: Any, size: tuple[int, int], pixel_format: str, **options: Any
) -> Any:
    """Call `reformatter`. A color matrix that it refuses is replaced by the nearest one that it supports."""
    matrix = frame.colorspace
    if matrix not in SWSCALE_MATRICES:
        frame.colorspace = BT709 if matrix < BT2020_CONSTANT_LUMINANCE else BT2020
    try:
        return reformatter.reformat(frame, *size, pixel_format, threads=1, **options).to_ndarray()
    except (av.FFmpegError, ValueError) as error:
        raise MediaError(f"the video's colors cannot be converted: {error}") from error
    finally:
        frame.colorspace = matrix


class FrameConverter:
    """Keeps the scaler contexts of one video. `pixel_aspect_ratio` is a pixel's width over its height."""

    def __init__(self, pixel_aspect_ratio: float) -> None:
        self._pixel_aspect_ratio = pixel_aspect_ratio
        self._rgb_reformatter, self._thumbnail_reformatter = VideoReformatter(), VideoReformatter()

    def create_thumbnail(self, frame: Any) -> Integers:
        options = {"interpolation": Interpolation.POINT}
        return _reformat_frame(self._thumbnail_reformatter, frame, THUMBNAIL_SIZE, "gray", **options)

    def convert_frame(self, frame: Any, index: int, time: float) -> Frame:
        image = self._convert_to_rgb(frame)
        if is_combed := has_combing(image, is_flagged=frame.interlaced_frame):
            image = interpolate_field(image)
        if (matrix := _read_display_matrix(frame)) is not None:
            image = _apply_display_matrix(image, matrix)
        return Frame(index, time, image, is_deinterlaced=is_combed)

    def _convert_to_rgb(self, frame: Any) -> Rgb:
        size = max(1, round(frame.width * self._pixel_aspect_ratio)), frame.height
        check_pixels(*size, MAX_FRAME_PIXELS)
        # Only unscaled 8-bit frames have a fast path. The general one shifts colors unless it rounds accurately.
        is_plain = size[0] == frame.width and frame.format.components[0].bits <= 8
        options: dict[str, Any] = {"interpolation": Interpolation.BILINEAR if is_plain else ACCURATE_SWS_FLAGS}
        if frame.colorspace == YCGCO:
            planes = _reformat_frame(
                self._rgb_reformatter, frame, size, "yuv444p", dst_color_range=ColorRange.JPEG, **options
            )
            return np.asarray(cv2.transform(cv2.merge(list(planes)), YCGCO_TO_RGB), np.uint8)
        if frame.color_trc in HDR_TRANSFERS:
            options |= {"dst_color_trc": BT709, "dst_color_primaries": BT709}
            with _hdr_lock:
                return _reformat_frame(_hdr_reformatter, frame, size, "rgb24", **options)
        return _reformat_frame(self._rgb_reformatter, frame, size, "rgb24", **options)
