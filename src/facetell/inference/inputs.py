"""The one way that crops become a network's input, in training and in scanning."""

from collections.abc import Sequence

import cv2
import numpy as np
from pydantic import Field, PositiveFloat

from facetell.arrays import Floats, Rgb
from facetell.augmentation.transforms import resize_image, sharpen_image
from facetell.settings import Settings


class InputFormat(Settings):
    """`sharpen_blur` is the fine-grained paper's filter, which applies at test time too."""

    size: int = Field(ge=16, le=2048)
    mean: tuple[float, float, float]
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat]
    sharpen_blur: bool = False


def create_input_batch(crops: Sequence[Rgb], input_format: InputFormat) -> Floats:
    """A normalised float32 batch, N x 3 x size x size, with the channels last in memory."""
    images = [resize_image(crop, input_format.size) for crop in crops]
    if input_format.sharpen_blur:
        images = [cv2.GaussianBlur(sharpen_image(image, 1), (3, 3), 0.8) for image in images]
    mean, std = 255 * np.array([input_format.mean, input_format.std], np.float32)
    table = (np.arange(256, dtype=np.float32)[:, None, None] - mean) / std
    return cv2.LUT(np.vstack(images), table).reshape(-1, input_format.size, input_format.size, 3).transpose(0, 3, 1, 2)
