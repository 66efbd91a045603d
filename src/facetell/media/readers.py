"""Opens any source as a photo, a video or both."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Literal

from PIL import Image

from facetell.arrays import Rgb
from facetell.errors import MediaError
from facetell.media.animation import Animation
from facetell.media.formats import IMAGE, detect_format
from facetell.media.frames import Video
from facetell.media.image import open_image, parse_image, translate_decode_errors
from facetell.media.photo import Photo, read_embedded_video
from facetell.media.sources import Encoded, open_binary

ACTIVITY_INTERVAL_SECONDS = 0.2


@dataclass(frozen=True)
class Media:
    """The content of one file. A motion photo has both `photo` and `video`.

    `image` is the open image of a photo or animation, for reading its metadata.
    """

    image: Image.Image | None
    photo: Photo | None
    video: Video | None

    @property
    def kind(self) -> Literal["photo", "video"]:
        return "video" if self.photo is None else "photo"

    @property
    def partial_reason(self) -> str | None:
        """Why a part of the file was not examined. It is final once the images and frames are decoded."""
        reasons = [part.partial_reason for part in (self.photo, self.video) if part is not None]
        return "; ".join(filter(None, reasons)) or None

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences about content that was left out because viewers and players do not show it."""
        return tuple(note for part in (self.photo, self.video) if part is not None for note in part.notes)

    @property
    def video_tags(self) -> Mapping[str, str]:
        return {} if self.video is None else self.video.tags

    def decode_images(self) -> Iterator[Rgb]:
        """Yield every still image, the main one first. A video has none."""
        return iter(()) if self.photo is None else self.photo.decode_images()


def _throttle_callback(callback: Callable[[], object] | None) -> Callable[[], None]:
    next_call_time = 0.0

    def call_if_due() -> None:
        nonlocal next_call_time
        if callback and (now := time.monotonic()) >= next_call_time:
            next_call_time = now + ACTIVITY_INTERVAL_SECONDS
            callback()

    return call_if_due


def _is_animation(image: Image.Image) -> bool:
    """The further images of a TIFF, HEIF or JPEG file are not frames."""
    with translate_decode_errors():
        return image.format in ("GIF", "WEBP", "PNG", "AVIF") and getattr(image, "is_animated", False)


def is_video(encoded: Encoded) -> bool:
    """An animation is a video."""
    if detect_format(encoded) != IMAGE:
        return True
    with open_image(encoded) as image:
        return _is_animation(image)


def open_video(encoded: Encoded, thread_count: int = 1, on_activity: Callable[[], object] | None = None) -> Video:
    """Index a video or animation. `on_activity` is called several times a second while data is being read."""
    demuxer = detect_format(encoded)
    if demuxer == IMAGE:
        return Animation(encoded, _throttle_callback(on_activity))
    from facetell.media.video import ContainerVideo  # Imported here, so that a photo scan does not load FFmpeg.

    return ContainerVideo(encoded, demuxer, thread_count, _throttle_callback(on_activity))


@contextmanager
def open_media(
    encoded: Encoded, thread_count: int = 1, on_activity: Callable[[], object] | None = None
) -> Iterator[Media]:
    """Open everything that `encoded` holds. The parameters are those of `open_video`."""
    with ExitStack() as stack:
        image, photo, video = None, None, None
        if detect_format(encoded) == IMAGE:
            image = stack.enter_context(parse_image(stack.enter_context(open_binary(encoded))))
        if image is None or _is_animation(image):
            video = stack.enter_context(open_video(encoded, thread_count, on_activity))
        else:
            embedded_video = read_embedded_video(encoded, _throttle_callback(on_activity))
            photo = Photo(encoded, image)
            try:
                if embedded_video:
                    video = stack.enter_context(open_video(embedded_video, thread_count, on_activity))
            except MediaError as error:
                photo.partial_reason = f"the video in this motion photo was not scanned ({error})"
        yield Media(image, photo, video)
