"""Comparisons of faces by their pixels: the same person, or the same picture. Neither is face recognition."""

import cv2
import numpy as np

from facetell.arrays import Floats, Rgb
from facetell.faces.geometry import Detection, create_window, sample_window

# Hair, collar and background separate people better than the face does.
DESCRIPTOR_SCALE = 1.7
THUMBNAIL_SIZE_PX, CELL_COUNT, ORIENTATION_COUNT = 64, 4, 8
ORIENTATIONS = np.linspace(0, 2 * np.pi, ORIENTATION_COUNT, endpoint=False, dtype=np.float32)
# In grey levels, after blurring. Codec noise stays below it; a blink or a moving lip does not.
MAX_REPEAT_DIFFERENCE = 8
MIN_UNALIGNED_CORRELATION = 0.9


def create_thumbnail(image: Rgb, face: Detection, scale: float = 1) -> Rgb:
    """Return a small, blurred, grey square of `scale` face heights around `face`."""
    size_px = (2 * THUMBNAIL_SIZE_PX,) * 2
    window = create_window(face.centre, size_px, face.roll_degrees, scale * face.height / size_px[0])
    grey = cv2.cvtColor(sample_window(image, window, size_px), cv2.COLOR_RGB2GRAY)
    return np.ascontiguousarray(cv2.GaussianBlur(grey, (0, 0), 2)[::2, ::2], np.uint8)


def compute_appearance_descriptor(image: Rgb, face: Detection) -> Floats:
    """Return a grid of gradient-orientation histograms, with zeros for the cells that are centred outside `image`.

    Its direction is invariant to brightness, colour cast and resolution.
    """
    grey = create_thumbnail(image, face, DESCRIPTOR_SCALE).astype(np.float32)
    magnitudes, angles = cv2.cartToPolar(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    squared_cosines = np.square(np.cos(angles[..., None] - ORIENTATIONS).clip(0))
    votes = magnitudes[..., None] * squared_cosines * squared_cosines * squared_cosines
    cell_px = THUMBNAIL_SIZE_PX // CELL_COUNT
    histograms = np.sqrt(votes.reshape(CELL_COUNT, cell_px, CELL_COUNT, cell_px, -1).mean((1, 3)))
    stride = DESCRIPTOR_SCALE * face.height / CELL_COUNT
    grid = create_window(face.centre, (CELL_COUNT, CELL_COUNT), face.roll_degrees, stride)
    cell_centres = np.dstack(np.meshgrid(range(CELL_COUNT), range(CELL_COUNT))) @ grid[:, :2].T + grid[:, 2]
    is_visible = ((cell_centres >= 0) & (cell_centres < image.shape[1::-1])).all(2, keepdims=True)
    return np.where(is_visible, histograms - histograms.mean(), 0).ravel()


def compute_descriptor_distances(first: Floats, second: Floats) -> Floats:
    """Return the cosine distance of every pair of descriptors, over the cells that are visible in both."""
    squared_norms = (first**2 @ (second != 0).T) * ((first != 0) @ (second**2).T)
    return 1 - first @ second.T / np.sqrt(squared_norms + 1e-12)


def is_same_picture(first: Rgb, second: Rgb) -> bool:
    """Return whether two results of `create_thumbnail` differ only by codec noise and a small pan or zoom."""
    if cv2.norm(first, second, cv2.NORM_INF) > MAX_REPEAT_DIFFERENCE:
        if cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED).item() < MIN_UNALIGNED_CORRELATION:
            return False
        criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 1e-4)
        try:
            _, window = cv2.findTransformECC(first, second, np.eye(2, 3, dtype=np.float32), cv2.MOTION_AFFINE, criteria)
        except cv2.error:  # OpenCV raises it when the alignment does not converge.
            return False
        second = sample_window(second, np.asarray(window), (THUMBNAIL_SIZE_PX,) * 2)
    interior = np.s_[6:-6, 6:-6]
    # The limit shrinks with the contrast, so that a dark face that moves is not taken for a still one.
    max_difference = min(MAX_REPEAT_DIFFERENCE, 0.25 * float(first[interior].std()))
    return cv2.norm(first[interior], second[interior], cv2.NORM_INF) <= max_difference
