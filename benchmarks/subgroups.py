"""The subgroups of faces that the model card reports errors for."""

import math
from bisect import bisect_right

import cv2
import numpy as np

from facetell.arrays import Rgb
from facetell.datasets.manifest import Sample

# Bounds of the individual typology angle (Chardon et al. 1991), with the two lightest classes merged.
SKIN_TONE_BOUNDS_DEGREES = (-30, 10, 28, 41)
SKIN_TONES = ("below -30°", "-30° to 10°", "10° to 28°", "28° to 41°", "41° and above")
SIZE_BOUNDS_PX = (128, 256, 512)
SIZES = ("under 128 px", "128 to 255 px", "256 to 511 px", "512 px and more")


def measure_typology_angle(crop: Rgb) -> float:
    """Return the individual typology angle, in degrees, of the median colour across the cheeks of a tight crop."""
    height, width = crop.shape[:2]
    cheeks = crop[round(0.48 * height) : round(0.62 * height), round(0.25 * width) : round(0.75 * width)]
    lightness, _, yellowness = np.median(cv2.cvtColor(cheeks.astype(np.float32) / 255, cv2.COLOR_RGB2LAB), (0, 1))
    return math.degrees(math.atan2(lightness - 50, abs(yellowness)))


def classify_sample(sample: Sample, is_seen: bool) -> dict[str, tuple[object, str]]:
    """Return, for each table, the sort key and the name of the row that `sample` belongs to."""
    tone_index = bisect_right(SKIN_TONE_BOUNDS_DEGREES, measure_typology_angle(sample.read_image()))
    rows: dict[str, tuple[object, str]] = {
        "source": ((is_seen, sample.source), sample.source if is_seen else f"{sample.source} (unseen)"),
        "forgery family": (sample.family, sample.family),
        "skin tone": (tone_index, SKIN_TONES[tone_index]),
    }
    if native_px := sample.extra.get("native_px"):
        size_index = bisect_right(SIZE_BOUNDS_PX, float(native_px))
        rows["face size"] = size_index, SIZES[size_index]
    return rows
