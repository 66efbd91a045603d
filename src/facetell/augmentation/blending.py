"""Blended forgeries of face crops, for the dataset builder and, on the fly, for training."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from facetell.arrays import Floats, Rgb
from facetell.augmentation import degradations
from facetell.augmentation.transforms import estimate_similarity_transform, resize_image, sharpen_image

type Region = Literal["face", "mouth", "eyes", "whole"]

FACE_AREA = (0.12, 0.5)
# As (x, y) fractions of a tight crop's side. Radii are drawn between the two bounds.
REGION_CENTRES = {"face": (0.5, 0.57), "mouth": (0.5, 0.77), "eyes": (0.5, 0.35)}
REGION_RADII = {"mouth": ((0.2, 0.12), (0.36, 0.24)), "eyes": ((0.34, 0.09), (0.42, 0.15))}


@dataclass(frozen=True)
class Blend:
    """The forged crop, and how much of each pixel is foreign, from 0 to 1."""

    image: Rgb
    mask: Floats


def create_region_mask(
    shape: tuple[int, ...], region: Region, rng: np.random.Generator, face_area: tuple[float, float] = FACE_AREA
) -> Floats:
    """Return a deformed, feathered ellipse over `region` of a tight crop.

    For `face`, it covers a fraction of the crop within `face_area`.
    """
    height, width = shape[:2]
    if region == "whole":
        return np.ones((height, width), np.float32)
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ripples = np.sum([rng.uniform(0, 0.2 / k) * np.cos(k * angles + rng.uniform(0, 7)) for k in (2, 3, 4, 5)], 0)
    if region == "face":
        radii = np.full(2, np.sqrt(rng.uniform(*face_area) / np.pi))
    else:
        radii = rng.uniform(*REGION_RADII[region])
    centre = np.array(REGION_CENTRES[region]) + rng.uniform(-0.06, 0.06, 2) * (1 if region == "face" else 0.5)
    outline = centre + np.column_stack([np.cos(angles), np.sin(angles)]) * radii * (1 + ripples[:, None])
    mask = np.zeros((height, width), np.float32)
    cv2.fillPoly(mask, [(outline * [width, height]).round().astype(np.int32)], (1,))
    return cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.008, 0.04) * width)


def _paste_patch(base: Rgb, patch: Rgb, mask: Floats) -> Blend:
    return Blend(cv2.blendLinear(patch, base, mask, 1 - mask), mask)


def create_self_blend(
    crop: Rgb, rng: np.random.Generator, area: tuple[float, float] = FACE_AREA, region: Region = "face"
) -> Blend:
    """Blends a face with an altered, slightly moved copy of itself.

    Either copy may end up inside the mask, so "the middle is softer" is not the only clue.
    """
    height, width = crop.shape[:2]
    altered = degradations.jitter_colour(crop, 0.12, rng)
    if rng.random() < 0.7:
        altered = resize_image(degradations.downscale_image(altered, rng.uniform(0.25, 0.5)), width, height)
    else:
        altered = sharpen_image(altered, rng.uniform(0.5, 1.5))
    outer, inner = (crop, altered) if rng.random() < 0.7 else (altered, crop)
    move: Floats = cv2.getRotationMatrix2D((width / 2, height / 2), 0, rng.uniform(0.95, 1.05))
    move[:, 2] += rng.uniform(-0.03, 0.03, 2) * [width, height]
    inner = cv2.warpAffine(inner, move, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return _paste_patch(
        outer, inner, create_region_mask(crop.shape, region, rng, area) * np.float32(rng.uniform(0.6, 1))
    )


def create_graft(real: Rgb, fake: Rgb, region: Region, rng: np.random.Generator) -> Blend:
    """Paste `region` of `fake` into `real`, with which it must be pixel-aligned."""
    return _paste_patch(real, fake, create_region_mask(real.shape, region, rng, (0.25, 0.7)))


def create_warp_blend(
    target: Rgb, target_landmarks: Floats, source: Rgb, source_landmarks: Floats, rng: np.random.Generator
) -> Blend:
    """Warps the source's face onto the target's landmarks, matches its colour and blends it in."""
    move = estimate_similarity_transform(source_landmarks, target_landmarks)
    donor = cv2.warpAffine(source, move, target.shape[1::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    middle = target_landmarks.mean(0)
    outline = cv2.convexHull((middle + (target_landmarks - middle) * rng.uniform(1.5, 1.8)).astype(np.int32))
    inside = np.zeros(target.shape[:2], np.uint8)
    cv2.fillConvexPoly(inside, outline, (1,))
    (want_mean, want_std), (mean, std) = (cv2.meanStdDev(image, mask=inside) for image in (target, donor))
    matched = (donor - mean.ravel()) * (want_std / np.maximum(std, 1)).ravel() + want_mean.ravel()
    feather = rng.uniform(0.08, 0.14) * float(np.linalg.norm(target_landmarks[0] - target_landmarks[1]))
    mask = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), max(feather, 0.5))
    return _paste_patch(target, matched.round().clip(0, 255).astype(np.uint8), mask)
