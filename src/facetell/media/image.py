"""Single images as upright sRGB arrays."""

import errno
import io
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, JpegImagePlugin, PngImagePlugin

from facetell.arrays import Rgb
from facetell.errors import ErrorCode, MediaError
from facetell.files import write_atomically
from facetell.media.limits import MAX_PHOTO_PIXELS, MAX_TEXT_BYTES, check_pixels, create_limit_error
from facetell.media.sources import MediaSource, open_binary, resolve_source

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# Pillow has only process-wide limits. It refuses an image at twice `MAX_IMAGE_PIXELS`.
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PHOTO_PIXELS // 2)
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, MAX_TEXT_BYTES)

# An allowlist, because Pillow's other plugins include one that runs Ghostscript. TGA has no signature, so it is last.
FORMATS = (
    *("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF"),
    *("JPEG2000", "PPM", "PSD", "QOI", "DDS", "ICO", "PCX", "SGI", "TGA"),
)
DECODE_ERRORS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, IndexError, TypeError, struct.error)
JPEG_END_MARKER = b"\xff\xd9"
STRIP_PIXELS = 16_000_000


@contextmanager
def translate_decode_errors() -> Iterator[None]:
    """Raise any of Pillow's failures as a `MediaError`, and silence its warnings about damaged metadata."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Image.DecompressionBombError as error:
        raise create_limit_error(f"too large: past the limit of {MAX_PHOTO_PIXELS // 10**6} megapixels") from error
    except Image.UnidentifiedImageError as error:
        raise MediaError("the image cannot be decoded: its header is damaged or unknown") from error
    except DECODE_ERRORS as error:
        code = ErrorCode.IO_ERROR if getattr(error, "errno", None) == errno.EIO else ErrorCode.INVALID_MEDIA
        raise MediaError(f"the image cannot be decoded: {error}", code) from error


def parse_image(file: BinaryIO) -> Image.Image:
    """Read the header of an image within the pixel limit. `file` must stay open until its pixels are decoded."""
    with translate_decode_errors():
        image = Image.open(file, formats=FORMATS)
    check_pixels(*image.size, MAX_PHOTO_PIXELS)
    return image


@contextmanager
def open_image(source: MediaSource) -> Iterator[Image.Image]:
    """Open an image. Any failure to read it inside the block becomes a `MediaError`."""
    with open_binary(resolve_source(source)) as file, parse_image(file) as image, translate_decode_errors():
        yield image


def read_image(source: MediaSource) -> Rgb:
    """Decode the main image of `source`."""
    with open_image(source) as image:
        return apply_orientation(image)


def write_image(path: Path, image: Rgb) -> None:
    """Write a PNG, or a JPEG of quality 95, by the suffix of `path`."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(cv2.imencode(path.suffix, image[..., ::-1])[1].tobytes())


def _decode_jpeg(data: bytes, image_index: int) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=["JPEG"])
    image.seek(image_index)
    image.load()
    return image


def _load_pixels(image: Image.Image) -> Image.Image:
    """Return `image` decoded, or a decoded copy if it is a JPEG that lacks only its end marker."""
    try:
        image.load()
    except OSError:
        if not isinstance(image, JpegImagePlugin.JpegImageFile) or image.fp is None:
            raise
        image.fp.seek(0)
        data = image.fp.read()
        # libjpeg invents the rest of a truncated scan. The scan is complete if filler bytes do not change the pixels.
        checksum = zlib.crc32(_decode_jpeg(data + bytes(range(255)) * 16 + JPEG_END_MARKER, image.tell()).tobytes())
        image = _decode_jpeg(data + JPEG_END_MARKER, image.tell())
        if zlib.crc32(image.tobytes()) != checksum:
            raise
    return image


def apply_orientation(image: Image.Image) -> Rgb:
    """Decode an open image and apply its EXIF orientation, which modifies `image`."""
    image = _load_pixels(image)
    with suppress(SyntaxError, struct.error):  # Viewers ignore damaged EXIF too.
        image.getexif()
    # Pillow would serialize the tags after transposing, which fails on the invalid values that some cameras store.
    image.info.pop("exif", None)
    ImageOps.exif_transpose(image, in_place=True)
    return convert_to_rgb(image)


def convert_to_rgb(image: Image.Image) -> Rgb:
    """Return what a viewer shows: eight bits, in sRGB, with transparent parts over white."""
    if image.width * image.height <= STRIP_PIXELS:
        return _convert_strip(image)
    # Each step copies its input, so a large image is converted in strips.
    rgb = np.empty((image.height, image.width, 3), np.uint8)
    row_count = max(1, STRIP_PIXELS // image.width)
    for top in range(0, image.height, row_count):
        bottom = min(top + row_count, image.height)
        rgb[top:bottom] = _convert_strip(image.crop((0, top, image.width, bottom)))
    return rgb


def _convert_strip(image: Image.Image) -> Rgb:
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        gray = np.asarray(image, np.float32)
        white_level = 1 if image.mode == "F" else 65535
        image = Image.fromarray((gray * (255 / white_level)).round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode not in ("RGB", "CMYK", "L"):
        image = image.convert("RGB")
    if profile:
        # Viewers ignore a profile that is damaged or does not match the pixel format.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
