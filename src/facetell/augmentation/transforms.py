"""Deterministic resampling, filtering and alignment."""

import cv2
import numpy as np

from facetell.arrays import Floats, Rgb


def resize_image(image: Rgb, width: int, height: int | None = None) -> Rgb:
    """Averages when shrinking, so that fine texture does not alias into false evidence."""
    height = height or width
    if image.shape[:2] == (height, width):
        return image
    shrinking = width * height < image.shape[0] * image.shape[1]
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)


def sharpen_image(image: Rgb, amount: float) -> Rgb:
    """An unsharp mask of one pixel's deviation."""
    return cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), 1), -amount, 0)


def estimate_similarity_transform(source: Floats, target: Floats) -> Floats:
    """The 2 x 3 rotation, scaling and shift that best maps one set of points onto another."""
    z, w = source @ [1, 1j], target @ [1, 1j]
    factor = np.vdot(z - z.mean(), w - w.mean()) / max(np.vdot(z - z.mean(), z - z.mean()).real, 1e-9)
    shift = w.mean() - factor * z.mean()
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])
