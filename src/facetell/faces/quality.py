"""Measurements of a face crop's quality, and the limits past which a face is not scored."""

from typing import Literal

import cv2
import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from facetell.arrays import Floats, Rgb
from facetell.augmentation.transforms import resize_image
from facetell.faces.geometry import Detection
from facetell.settings import Settings

type Rejection = Literal["uncertain_detection", "face_too_small", "face_turned", "face_blurred"]

QUALITY_MEASURES = ("size", "sharpness", "contrast", "noise", "compression")
MEASURED_SIZE_PX = 224
# Immerkaer's (1996) operator cancels smooth gradients and straight edges. Its gain on white noise is 1.
NOISE_KERNEL = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32) / 6


def _convert_to_grey(crop: Rgb, size_px: int) -> Floats:
    return cv2.cvtColor(resize_image(crop, size_px), cv2.COLOR_RGB2GRAY).astype(np.float32)


def measure_sharpness(crop: Rgb) -> float:
    """Return fine detail relative to contrast, so that a dark face does not count as a blurred one."""
    grey = _convert_to_grey(crop, 96)
    return float((grey - cv2.GaussianBlur(grey, (0, 0), 1.5)).std() / max(float(grey.std()), 4))


def measure_quality(crop: Rgb, size_px: float) -> Floats:
    """Return the `QUALITY_MEASURES` of a crop whose side was `size_px` before resizing. Higher is better in each."""
    grey = _convert_to_grey(crop, MEASURED_SIZE_PX)
    contrast = max(float(grey.std()), 1)
    noise = float(np.median(np.abs(cv2.filter2D(cv2.pyrDown(grey), -1, NOISE_KERNEL))))
    # Quantisation erases skin texture, which leaves neighbourhoods with no curvature at all.
    curvature = cv2.blur(np.abs(cv2.Laplacian(grey, -1)), (5, 5))
    flat_fraction = float((curvature < 1).mean())
    ratios = [max(size_px, 1), max(measure_sharpness(crop), 1e-3), contrast, contrast / (noise + 0.1)]
    return np.append(np.log(ratios), -flat_fraction)


class QualityThresholds(Settings):
    """Past these limits, a score is too unreliable to report. `min_width` is in pixels."""

    min_width: NonNegativeFloat = 40
    min_confidence: NonNegativeFloat = 0.9
    max_turn: PositiveFloat = 0.5
    min_sharpness: NonNegativeFloat = 0.08

    def find_rejection(self, crop: Rgb, face: Detection) -> Rejection | None:
        """Return why `face` cannot be scored, or None if it can."""
        if face.confidence < self.min_confidence:
            return "uncertain_detection"
        if face.width < self.min_width:
            return "face_too_small"
        if face.yaw_ratio > self.max_turn:
            return "face_turned"
        if measure_sharpness(crop) < self.min_sharpness:
            return "face_blurred"
        return None
