"""Where in a crop the evidence of forgery lies, with ONNX Runtime alone."""

import cv2
import numpy as np

from facetell.arrays import Floats, Rgb
from facetell.inference.classifier import ForgeryClassifier

OCCLUSION_GRID = 6


def occlude_region(crop: Rgb, region: tuple[slice, slice]) -> Rgb:
    """A copy with one region filled with its own mean colour."""
    copy = crop.copy()
    copy[region] = crop[region].mean((0, 1))
    return copy


def compute_occlusion_map(classifier: ForgeryClassifier, crop: Rgb) -> Floats:
    """How far the logit falls when each part of the crop is covered with its own mean colour."""
    rows, columns = (np.linspace(0, side, OCCLUSION_GRID + 2).astype(int) for side in crop.shape[:2])
    cells = np.ndindex(OCCLUSION_GRID, OCCLUSION_GRID)
    variants = [occlude_region(crop, np.s_[rows[y] : rows[y + 2], columns[x] : columns[x + 2]]) for y, x in cells]
    logits = classifier.predict_logits([crop, *variants]).logits
    return (logits[0] - logits[1:]).reshape(OCCLUSION_GRID, OCCLUSION_GRID)


def compute_evidence_map(classifier: ForgeryClassifier, crop: Rgb) -> Floats:
    """The graph's own map, where it has one."""
    evidence = classifier.predict_logits([crop]).evidence
    return compute_occlusion_map(classifier, crop) if evidence is None else evidence[0]


def normalize_heat_map(evidence: Floats, shape: tuple[int, ...]) -> Floats:
    """A coarse map's positive part at a crop's size, with a peak of 1 unless it is empty."""
    heat = cv2.resize(evidence.astype(np.float32), shape[1::-1], interpolation=cv2.INTER_CUBIC).clip(0)
    return heat / max(float(heat.max()), 1e-12)


def overlay_heat_map(crop: Rgb, heat: Floats) -> Rgb:
    """The crop in grey, turning red and then yellow with the heat."""
    grey = cv2.cvtColor(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    colour = cv2.applyColorMap((heat**2 * 220).astype(np.uint8), cv2.COLORMAP_AUTUMN)[..., ::-1]
    opacity = 0.7 * heat[..., None]
    return (grey * (1 - opacity) + colour * opacity).astype(np.uint8)
