"""The one crop that preparing, training, evaluating and scanning share."""

import cv2
import numpy as np
from pydantic import Field

from facetell.arrays import Floats, Rgb
from facetell.augmentation.degradations import compress_jpeg
from facetell.augmentation.transforms import estimate_similarity_transform, resize_image
from facetell.faces.geometry import Detection, create_window
from facetell.settings import Settings

# Where an upright face's five landmarks lie, from its box's centre, in box heights.
FRONTAL_LANDMARKS = np.array([[-0.19, -0.14], [0.19, -0.14], [0.0, 0.055], [-0.15, 0.255], [0.15, 0.255]])


class CropConfig(Settings):
    """A square around the face: `scale` times its box's height, resampled to `size` pixels.

    `jpeg` is a quality to compress it at, for a network whose training crops were all stored so.
    """

    size: int = Field(224, ge=16, le=2048)
    scale: float = Field(0.9, ge=0.3, le=4)
    align: bool = False
    jpeg: int | None = Field(None, ge=1, le=100)

    def has_same_geometry(self, other: CropConfig) -> bool:
        """Return whether both show the same part of a face. Their resolution and compression may differ."""
        return (self.scale, self.align) == (other.scale, other.align)


def compute_crop_window(face: Detection, config: CropConfig, image_shape: tuple[int, ...]) -> tuple[Floats, int]:
    """Return the 2 x 3 map from the crop's pixels, before resizing, to the image's; and the crop's side in pixels.

    An unaligned window is shifted and shrunk to stay inside the image, because padded borders look like tampering.
    """
    if config.align:
        similarity = estimate_similarity_transform(FRONTAL_LANDMARKS, face.landmarks)
        height = max(float(np.hypot(*similarity[:, 0])), 1e-6)
        size_px = max(1, round(height * config.scale))
        rotation = similarity[:, :2] / height
        return np.column_stack([rotation, similarity[:, 2] - rotation @ [size_px / 2, size_px / 2]]), size_px
    size_px = max(1, min(round(face.height * config.scale), *image_shape[:2]))
    corner = np.clip(np.round(face.centre - size_px / 2), 0, [image_shape[1] - size_px, image_shape[0] - size_px])
    return create_window(corner + size_px / 2, (size_px, size_px), face.roll_degrees), size_px


def extract_native_crop(image: Rgb, face: Detection, config: CropConfig) -> Rgb:
    """Return the crop at the image's own resolution, before resizing and compression."""
    window, size_px = compute_crop_window(face, config, image.shape)
    if config.align or face.roll_degrees:
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        size = (size_px, size_px)
        return np.asarray(cv2.warpAffine(image, window, size, flags=flags, borderMode=cv2.BORDER_REFLECT_101))
    left, top = window[:, 2].astype(int)
    return image[top : top + size_px, left : left + size_px].copy()


def crop_face(image: Rgb, face: Detection, config: CropConfig) -> Rgb:
    crop = resize_image(extract_native_crop(image, face, config), config.size)
    return compress_jpeg(crop, config.jpeg) if config.jpeg else crop


def project_landmarks(face: Detection, config: CropConfig, image_shape: tuple[int, ...]) -> Floats:
    """Return the 5 x 2 landmarks of `face` in its crop, as fractions of the crop's side."""
    window, size_px = compute_crop_window(face, config, image_shape)
    return ((face.landmarks - 0.5 - window[:, 2]) @ window[:, :2] + 0.5) / size_px
