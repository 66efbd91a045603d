"""The losses of quality under which the shipped detector is calibrated and measured."""

from collections.abc import Callable

import numpy as np

from facetell.arrays import Rgb
from facetell.augmentation import degradations


def _add_grain(crop: Rgb, sigma: float) -> Rgb:
    return degradations.add_grain(crop, sigma, np.random.default_rng(int(crop.sum())))


DEGRADATIONS: dict[str, Callable[[Rgb], Rgb]] = {
    "JPEG 40": lambda crop: degradations.compress_jpeg(crop, 40),
    "half size": lambda crop: degradations.downscale_image(crop, 0.5),
    "grain": lambda crop: _add_grain(crop, 12),
    "low light": lambda crop: _add_grain(crop // 4, 4),
    "H.264 at QP 45": lambda crop: degradations.compress_h264(crop, 45),
    "quarter size": lambda crop: degradations.downscale_image(crop, 0.25),
}
