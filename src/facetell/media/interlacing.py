"""Detects and removes the combing of interlaced video. Re-encoded files often keep the combs and lose the flag."""

import cv2
import numpy as np

from facetell.arrays import Integers, Rgb

MIN_STEP_LEVELS = 4
ALTERNATION_LENGTH = 6
LINE_STRIDE = 4
MIN_COMBED_FRACTION = 0.001
MIN_COMBED_FRACTION_IF_FLAGGED = 0.0001
MIN_ANISOTROPY = 3
_HALF_ROW_KERNEL = np.array([[-1], [9], [9], [-1]], np.float32) / 16


def _measure_alternation(gray: Integers) -> float:
    """Return the fraction of pixels at which brightness rises and falls in turn over `ALTERNATION_LENGTH` rows."""
    steps = np.diff(gray.astype(np.int16), axis=0)
    steps[1::2] *= -1
    kernel = np.ones((ALTERNATION_LENGTH, 1), np.uint8)
    in_phase = cv2.erode(steps, kernel) >= MIN_STEP_LEVELS
    out_of_phase = cv2.dilate(steps, kernel) <= -MIN_STEP_LEVELS
    return np.count_nonzero(in_phase | out_of_phase) / steps.size


def has_combing(image: Rgb, *, is_flagged: bool) -> bool:
    """Whether the even and odd rows show different moments. Less evidence suffices if the frame `is_flagged`."""
    if min(image.shape[:2]) <= 4 * ALTERNATION_LENGTH:
        return False
    fraction = _measure_alternation(image[:, ::LINE_STRIDE, 1])
    if fraction <= (MIN_COMBED_FRACTION_IF_FLAGGED if is_flagged else MIN_COMBED_FRACTION):
        return False
    # Noise and fine texture alternate along rows too; combs alternate only down columns.
    return fraction > MIN_ANISOTROPY * _measure_alternation(np.ascontiguousarray(image[::LINE_STRIDE, :, 1].T))


def interpolate_field(image: Rgb) -> Rgb:
    """Keep the even rows and replace the odd ones by cubic interpolation."""
    interpolated = cv2.filter2D(image[::2], -1, _HALF_ROW_KERNEL, anchor=(0, 1), borderType=cv2.BORDER_REPLICATE)
    progressive = image.copy()
    progressive[1::2] = interpolated[: len(image) // 2]
    return progressive
