"""Animated GIF, WebP, PNG and AVIF files, read as videos."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from PIL import Image, ImageSequence

from facetell.arrays import Integers
from facetell.errors import MediaError
from facetell.media.frames import THUMBNAIL_SIZE, Frame, RawFrame, Video
from facetell.media.image import DECODE_ERRORS, convert_to_rgb, open_image
from facetell.media.limits import MAX_FRAME_PIXELS, MAX_TOTAL_PIXELS, check_duration, check_pixels, create_limit_error
from facetell.media.sources import Encoded

DEFAULT_FRAME_MILLISECONDS = 100  # What browsers use for a frame without a duration.


class Animation(Video):
    """Each frame builds on the previous one, so decoding always starts at frame 0."""

    def __init__(self, encoded: Encoded, on_activity: Callable[[], None]) -> None:
        self._encoded, self._on_activity = encoded, on_activity
        milliseconds = [0.0]
        with open_image(encoded) as image:
            check_pixels(*image.size, MAX_FRAME_PIXELS)
            if image.width * image.height * getattr(image, "n_frames", 1) > MAX_TOTAL_PIXELS:
                raise create_limit_error(
                    f"too long: an animation may hold {MAX_TOTAL_PIXELS // 10**6} megapixels in all"
                )
            for frame in self._load_frames(image):
                milliseconds.append(milliseconds[-1] + (frame.info.get("duration") or DEFAULT_FRAME_MILLISECONDS))
                check_duration(milliseconds[-1] / 1000, len(milliseconds))
        if len(milliseconds) == 1:
            raise MediaError("the animation cannot be decoded: none of its frames is readable")
        self.times, self.duration = np.array(milliseconds[:-1]) / 1000, milliseconds[-1] / 1000

    def _load_frames(self, image: Image.Image) -> Iterator[Image.Image]:
        try:
            for frame in ImageSequence.Iterator(image):
                frame.load()
                self._on_activity()
                yield frame
        except DECODE_ERRORS:
            self.partial_reason = "the animation is truncated or damaged"

    def find_cut_candidates(self) -> Integers:
        return np.array([len(self) - 1])

    def decode_raw_frames(self, indices: Iterable[int]) -> Iterator[RawFrame]:
        requested = set(map(int, indices))
        with open_image(self._encoded) as image:
            for index, frame in zip(range(max(requested, default=-1) + 1), self._load_frames(image), strict=False):
                yield self._wrap_frame(index, frame.copy(), is_requested=index in requested)

    def _wrap_frame(self, index: int, image: Image.Image, *, is_requested: bool) -> RawFrame:
        return RawFrame(
            index,
            image.size,
            (index,) if is_requested else (),
            lambda: convert_to_rgb(image.resize(THUMBNAIL_SIZE, Image.Resampling.NEAREST))[..., 1],
            lambda: Frame(index, float(self.times[index]), convert_to_rgb(image)),
        )
