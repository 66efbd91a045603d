"""Faces in the enlarged, blurred copy of a clip that fills the margins of a repost in another aspect ratio."""

from dataclasses import replace

import cv2
import numpy as np

from facetell.arrays import Booleans, Floats, Rgb
from facetell.faces.geometry import Detection, create_window, sample_window

MAGNIFICATIONS = np.geomspace(1.5, 4.5, 48)
# In sample pixels. The copy is sampled with the first, and the clip with each, to match an unknown blur.
BLUR_SIGMAS = (1.0, 1.6)
SAMPLE_SIZE_PX = 24
# A face below this fraction of the image's longer side is not enlarged, and is not tested.
MIN_HEIGHT_FRACTION = 0.1
MIN_VISIBLE_FRACTION = 0.15
MIN_CORRELATION = 0.87


def _compute_margin_masks(face: Detection, image_size: Floats) -> Booleans:
    """Return, for each magnification and axis, which of the face's sample pixels lie outside the clip."""
    stride, half_size = face.height / SAMPLE_SIZE_PX, image_size[:, None] / 2
    steps = np.arange(SAMPLE_SIZE_PX) - (SAMPLE_SIZE_PX - 1) / 2
    distances = np.abs(face.centre[:, None] + steps * stride - half_size)
    # Blurring mixes in what lies across an edge, so the two samples next to one are left out.
    is_inside_x, is_inside_y = distances < half_size - stride
    extents = np.stack(np.meshgrid(*((distances - 2 * stride) / half_size))) * np.outer(is_inside_y, is_inside_x)
    return extents > 1 / MAGNIFICATIONS[:, None, None, None]


def _shrink_towards_centre(face: Detection, image_size: Floats, magnification: float) -> Detection:
    centre = np.tile(image_size / 2, 2)
    return replace(face, xyxy=centre + (face.xyxy - centre) / magnification)


def _sample_grey(image: Rgb, face: Detection) -> Floats:
    size_px = (2 * SAMPLE_SIZE_PX,) * 2
    pixels = sample_window(image, create_window(face.centre, size_px, 0, face.height / size_px[0]), size_px)
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return np.asarray(cv2.resize(grey, (SAMPLE_SIZE_PX,) * 2, interpolation=cv2.INTER_AREA))


def _compute_gradients(samples: Floats, sigma: float) -> Floats:
    """Return the N x 2 x H x W gradients of N blurred `samples`."""
    blurred = np.atleast_3d(cv2.GaussianBlur(np.moveaxis(samples, 0, 2).copy(), (0, 0), sigma))
    return np.moveaxis(np.array(np.gradient(blurred, axis=(0, 1))), 3, 0)


def locate_original_face(image: Rgb, face: Detection) -> Detection | None:
    """If `face` lies in a margin that repeats the centre of `image`, return the box of what it repeats.

    For each magnification the clip is taken to fill the width or the height of `image`. The gradients of the part of
    the face outside the clip are correlated with those of the corresponding part inside it.
    """
    image_size = np.array(image.shape[1::-1], float)
    if face.height < MIN_HEIGHT_FRACTION * image_size.max():
        return None
    masks = _compute_margin_masks(face, image_size)
    masks &= masks.mean((2, 3), keepdims=True) >= MIN_VISIBLE_FRACTION
    if not (indices := np.flatnonzero(masks.any((1, 2, 3)))).size:
        return None
    candidates = [_shrink_towards_centre(face, image_size, value) for value in MAGNIFICATIONS[indices]]
    samples = np.stack([_sample_grey(image, candidate) for candidate in candidates])
    copy = _compute_gradients(_sample_grey(image, face)[None], BLUR_SIGMAS[0])

    def sum_over_masks(products: Floats) -> Floats:
        return (products.sum(1, keepdims=True) * masks[indices]).sum((2, 3))

    copy_energy = sum_over_masks(copy**2)
    correlations = np.max(
        [
            sum_over_masks(original * copy) / np.sqrt(sum_over_masks(original**2) * copy_energy + 1e-6)
            for original in (_compute_gradients(samples, sigma) for sigma in BLUR_SIGMAS)
        ],
        axis=(0, 2),
    )
    return candidates[correlations.argmax()] if correlations.max() > MIN_CORRELATION else None
