"""Everything that a photo file holds: further images, and the video of a motion photo."""

import re
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from PIL import ExifTags, Image

from facetell.arrays import Rgb
from facetell.errors import MediaError
from facetell.media.image import apply_orientation, open_image, translate_decode_errors
from facetell.media.limits import MAX_IMAGES, MAX_PHOTO_PIXELS, MAX_TOTAL_PIXELS, check_pixels
from facetell.media.sources import Encoded, open_binary

CHUNK_BYTES = 2**20
MP_ENTRY_TAG = 0xB002
TIFF_REDUCED_OR_MASK = 0b101  # Bits of the NewSubfileType tag.
_MULTI_IMAGE_FORMATS = ("MPO", "TIFF", "HEIF")
_EMBEDDED_VIDEO = re.compile(rb"ftyp(?<=\0\0\0[\x10-\x40]ftyp)(?:mp4|iso|qt  |avc1|3gp|M4V)")
_AUXILIARY_XMP = re.compile(rb"hdrgm:|HDRGainMap|AuxiliaryImageType")


def read_embedded_video(encoded: Encoded, on_activity: Callable[[], None]) -> bytes | None:
    """Return the MP4 that follows the image in a motion photo. Vendors mark it differently, so it is searched for."""
    with open_binary(encoded) as file:
        chunk = b""
        while data := file.read(CHUNK_BYTES):
            on_activity()
            chunk = chunk[-16:] + data
            if match := _EMBEDDED_VIDEO.search(chunk):
                return chunk[match.start() - 4 :] + file.read()
    return None


def _is_camera_raw(image: Any) -> bool:
    """Raw formats are TIFF files whose first image is a preview."""
    if image.format != "TIFF":
        return False
    image.fp.seek(8)
    tags = image.tag_v2
    has_raw_subimage = ExifTags.Base.SubIFDs in tags and _is_auxiliary(image)
    return ExifTags.Base.DNGVersion in tags or has_raw_subimage or image.fp.read(3) == b"CR\2"


def _is_auxiliary(image: Any) -> bool:
    """Whether the file declares the current image to be a thumbnail, a mask, or a gain or depth map."""
    if image.format == "TIFF":
        return bool(image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & TIFF_REDUCED_OR_MASK)
    if image.format == "MPO":
        image_type = image.mpinfo[MP_ENTRY_TAG][image.tell()]["Attribute"]["MPType"]
        return "Thumbnail" in image_type or bool(_AUXILIARY_XMP.search(image.info.get("xmp", b"")))
    return False


def _seek_image(image: Image.Image, index: int) -> bool:
    """Select image `index` and return true, or return false if the file has fewer images."""
    try:
        image.seek(index)
    except EOFError:
        return False
    check_pixels(*image.size, MAX_PHOTO_PIXELS)
    return True


class Photo:
    """The still images of a file, whose main `image` is open and is decoded at once.

    `partial_reason` and `notes` are final once `decode_images` is exhausted.
    """

    def __init__(self, encoded: Encoded, image: Image.Image) -> None:
        self._encoded, self._main_index = encoded, image.tell()
        self._has_further_images = image.format in _MULTI_IMAGE_FORMATS
        self.partial_reason: str | None = None
        self.notes: tuple[str, ...] = ()
        with translate_decode_errors():
            if _is_camera_raw(image):
                self.partial_reason = "only the preview of this camera raw file was scanned, not its sensor data"
                self._has_further_images = False
            elif "sequence" in (getattr(image, "custom_mimetype", None) or ""):
                self.partial_reason = "only the still images of this HEIF file were scanned, not its image sequence"
            self._main_image = apply_orientation(image)

    def decode_images(self) -> Iterator[Rgb]:
        """Yield the main image, then each further one. A further one that fails sets `partial_reason`."""
        yield self._main_image
        if self._has_further_images:
            try:
                yield from self._decode_further_images()
            except MediaError as error:
                self.partial_reason = f"a further image in the file was not scanned ({error})"

    def _decode_further_images(self) -> Iterator[Rgb]:
        pixel_count = self._main_image.size // 3
        for index in (index for index in count() if index != self._main_index):
            # `apply_orientation` modifies the open image, so the file is opened again for each index.
            with open_image(self._encoded) as image:
                if not _seek_image(image, index):
                    return
                pixel_count += image.width * image.height
                if index >= MAX_IMAGES or pixel_count > MAX_TOTAL_PIXELS:
                    raise MediaError(f"past the limit of {MAX_IMAGES} images or {MAX_TOTAL_PIXELS // 10**6} megapixels")
                if _is_auxiliary(image):
                    self.notes = ("an embedded thumbnail, mask, gain map or depth map was not scanned",)
                    continue
                rgb = apply_orientation(image)
            yield rgb
