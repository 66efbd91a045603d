"""Puts a real image through the resizing and compression that its fake's file went through."""

import io
from pathlib import Path

from PIL import Image, JpegImagePlugin

from facetell.arrays import Rgb
from facetell.augmentation.transforms import resize_image
from facetell.errors import DataError, MediaError
from facetell.media.image import apply_orientation, open_image, read_image

LOSSLESS_FORMATS = ("PNG", "BMP", "PPM", "TIFF")


def read_fake_with_control(fake_path: Path, real: Rgb) -> tuple[Rgb, Rgb]:
    """Return the image at `fake_path`, and `real` at the same size and with the same JPEG tables, if any."""
    try:
        with open_image(fake_path) as file:
            is_jpeg = isinstance(file, JpegImagePlugin.JpegImageFile)
            if not is_jpeg and file.format not in LOSSLESS_FORMATS:
                raise DataError(
                    f"{fake_path} is {file.format}, whose compression cannot be repeated on its real image; "
                    "have the generator write PNG or JPEG"
                )
            quantization, subsampling = getattr(file, "quantization", None), JpegImagePlugin.get_sampling(file)
            fake = apply_orientation(file)
    except MediaError as error:
        raise DataError(f"{fake_path}: {error}") from error
    (height, width), (real_height, real_width) = fake.shape[:2], real.shape[:2]
    if abs(width / height - real_width / real_height) > 0.02:
        raise DataError(
            f"{fake_path} ({width} x {height}) is not framed like its target ({real_width} x {real_height})"
        )
    control = resize_image(real, width, height)
    if not is_jpeg:
        return fake, control
    encoded = io.BytesIO()
    Image.fromarray(control).save(encoded, "JPEG", qtables=quantization, subsampling=subsampling)
    return fake, read_image(encoded.getvalue())
