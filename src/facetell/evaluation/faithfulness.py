"""Whether heat maps locate the forged region, and the region that the score depends on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from facetell.arrays import Floats, Rgb
from facetell.augmentation.blending import create_self_blend
from facetell.inference.classifier import ForgeryClassifier
from facetell.inference.heatmaps import normalize_heat_map, occlude_region

RANDOM_OCCLUSION_COUNT = 4


@dataclass(frozen=True)
class Faithfulness:
    """Means over self-blends. The first two are fractions of a crop; the falls are in uncalibrated logits."""

    heat_in_mask: float
    mask_area: float
    fall_when_hottest_is_covered: float
    fall_when_any_is_covered: float


def measure_faithfulness(
    classifier: ForgeryClassifier, compute_map: Callable[[Rgb], Floats], real_crops: Sequence[Rgb]
) -> Faithfulness:
    """Blend each crop with itself. An occlusion is a square of a third of the crop's side, in its mean colour."""
    rng, rows = np.random.default_rng(0), []
    for crop in real_crops:
        blend, size_px = create_self_blend(crop, rng), min(crop.shape[:2]) // 3
        evidence, mask = compute_map(blend.image), blend.mask > blend.mask.max() / 2
        heat = normalize_heat_map(evidence, crop.shape)
        # An all-negative map has no heat in the mask, but its maximum still selects the occlusion.
        shifted_heat = normalize_heat_map(evidence - evidence.min(), crop.shape)
        sums = cv2.boxFilter(shifted_heat, -1, (size_px, size_px), anchor=(0, 0))[:-size_px, :-size_px]
        random_corners = rng.integers(sums.shape, size=(RANDOM_OCCLUSION_COUNT, 2))
        corners = [np.unravel_index(sums.argmax(), sums.shape), *random_corners]
        occluded = [occlude_region(blend.image, np.s_[y : y + size_px, x : x + size_px]) for y, x in corners]
        logit, peak_logit, *random_logits = classifier.predict_logits([blend.image, *occluded], logits_only=True).logits
        heat_fraction = heat[mask].sum() / max(float(heat.sum()), 1e-9)
        rows.append([heat_fraction, mask.mean(), logit - peak_logit, logit - np.mean(random_logits)])
    return Faithfulness(*np.mean(rows, 0).tolist())
