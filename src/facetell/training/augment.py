"""Random augmentations, which are independent of a crop's label."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from facetell.arrays import Floats, Rgb
from facetell.augmentation import degradations
from facetell.augmentation.transforms import sharpen_image
from facetell.errors import SettingsError
from facetell.references import import_object
from facetell.training.recipe import Augment

type ImageTransform = Callable[[Rgb, Generator], Rgb]

EMBOSS_KERNEL = np.array([[-0.5, -0.5, 0], [-0.5, 1, 0.5], [0, 0.5, 0.5]], np.float32)
# Eyes and mouth corners are ordered as seen in the image, so a reflection exchanges them.
REFLECTED_LANDMARK_ORDER = [1, 0, 2, 4, 3]


class GeometricTransform(NamedTuple):
    """The same transform for an image and for its landmarks. Both functions must consume the same random numbers."""

    transform_image: ImageTransform
    transform_landmarks: Callable[[Floats, Generator], Floats]


def _draw_jitter_matrix(width: int, height: int, rng: Generator) -> Floats:
    matrix: Floats = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(-10, 10), rng.uniform(0.92, 1.2))
    matrix[:, 2] += rng.uniform(-0.05, 0.05, 2) * [width, height]
    return matrix


def _jitter_image(image: Rgb, rng: Generator) -> Rgb:
    """Simulate the face detector's error, and other crop conventions."""
    height, width = image.shape[:2]
    matrix = _draw_jitter_matrix(width, height, rng)
    return cv2.warpAffine(image, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT_101)


def _jitter_landmarks(points: Floats, rng: Generator) -> Floats:
    matrix = _draw_jitter_matrix(1, 1, rng)
    return points @ matrix[:, :2].T + matrix[:, 2]


def _rotate_landmarks(points: Floats, rng: Generator) -> Floats:
    for _ in range(rng.integers(1, 4)):
        points = np.column_stack([points[:, 1], 1 - points[:, 0]])
    return points


def _enhance_image(image: Rgb, rng: Generator) -> Rgb:
    """Apply one of CLAHE, sharpening, embossing, and brightness with contrast."""
    match rng.integers(4):
        case 0:
            lab = cv2.cvtColor(image, cv2.COLOR_RGB2LAB)
            lab[..., 0] = cv2.createCLAHE(2.0).apply(lab[..., 0])
            return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)
        case 1:
            return sharpen_image(image, rng.uniform(0.5, 1.5))
        case 2:
            return cv2.filter2D(image, -1, EMBOSS_KERNEL)
    return cv2.addWeighted(image, rng.uniform(0.8, 1.2), image, 0, rng.uniform(-50, 50))


def _retouch_skin(image: Rgb, rng: Generator) -> Rgb:
    """Simulate a beauty filter with edge-preserving smoothing and gamma correction."""
    smoothed, strength = cv2.bilateralFilter(image, 7, rng.uniform(15, 50), 3), rng.uniform(0.5, 1)
    gamma_table = 255 * np.linspace(0, 1, 256) ** rng.uniform(0.65, 1)
    return cv2.LUT(cv2.addWeighted(smoothed, strength, image, 1 - strength, 0), gamma_table.round().astype(np.uint8))


def _erase_rectangle(image: Rgb, rng: Generator) -> Rgb:
    """Occlude a random rectangle, so that the prediction does not depend on one feature."""
    size = rng.uniform(0.15, 0.45, 2)
    corner = rng.uniform(0, 1 - size)
    top_left, bottom_right = ((point * image.shape[1::-1]).astype(int).tolist() for point in (corner, corner + size))
    return cv2.rectangle(image.copy(), top_left, bottom_right, rng.integers(256, size=3).tolist(), cv2.FILLED)


def _downscale_randomly(image: Rgb, rng: Generator) -> Rgb:
    kernel = int(rng.choice([cv2.INTER_AREA, cv2.INTER_AREA, cv2.INTER_LINEAR, cv2.INTER_CUBIC]))
    return degradations.downscale_image(image, rng.uniform(0.28, 0.9), kernel)


def _compress_heavily(image: Rgb, rng: Generator) -> Rgb:
    if rng.random() < 0.6:
        return degradations.compress_h264(image, rng.uniform(36, 47))
    return degradations.compress_jpeg(image, rng.uniform(12, 40))


# Augmentations apply in the order of an image's processing: framing, editing, scaling, and compression last.
GEOMETRIC_TRANSFORMS = {
    "flip": GeometricTransform(
        lambda image, _: cv2.flip(image, 1), lambda points, _: points[REFLECTED_LANDMARK_ORDER] * [-1, 1] + [1, 0]
    ),
    "vertical_flip": GeometricTransform(
        lambda image, _: cv2.flip(image, 0), lambda points, _: points[REFLECTED_LANDMARK_ORDER] * [1, -1] + [0, 1]
    ),
    "quarter_turn": GeometricTransform(
        lambda image, rng: np.rot90(image, int(rng.integers(1, 4))).copy(), _rotate_landmarks
    ),
    "transpose": GeometricTransform(
        lambda image, _: cv2.transpose(image), lambda points, _: points[REFLECTED_LANDMARK_ORDER, ::-1]
    ),
    "jitter": GeometricTransform(_jitter_image, _jitter_landmarks),
}
PHOTOMETRIC_TRANSFORMS: dict[str, ImageTransform] = {
    "colour": lambda image, rng: degradations.jitter_colour(image, 0.3, rng),
    "grey": lambda image, _: cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB),
    "enhance": _enhance_image,
    "retouch": _retouch_skin,
    "erase": _erase_rectangle,
    "blur": lambda image, rng: degradations.blur_image(image, rng.uniform(0.4, 1.6)),
    "downscale": _downscale_randomly,
    "sharpen": lambda image, rng: sharpen_image(image, rng.uniform(0.3, 1.5)),
    "low_light": lambda image, rng: degradations.reduce_exposure(image, rng.uniform(0.18, 0.6), rng),
    "grain": lambda image, rng: degradations.add_grain(image, rng.uniform(3, 15), rng, rng.uniform(1, 2)),
    "noise": lambda image, rng: degradations.add_noise(image, rng.uniform(1, 7), rng),
    "h264": lambda image, rng: degradations.compress_h264(image, rng.uniform(22, 38)),
    "webp": lambda image, rng: degradations.compress_webp(image, rng.uniform(50, 95)),
    "jpeg": lambda image, rng: degradations.compress_jpeg(image, rng.uniform(40, 100)),
    "heavy_compression": _compress_heavily,
}


def _select_transforms[T](transforms: Mapping[str, T], settings: Augment, rng: Generator) -> Iterator[T]:
    """Yield each of `transforms` with its probability. It is lazy, because the transforms also consume `rng`."""
    if rng.random() < settings.chance:
        for name, transform in transforms.items():
            probability = settings.custom[name] if name in settings.custom else getattr(settings, name)
            if probability and rng.random() < probability:
                yield transform


def _load_custom_transform(name: str) -> ImageTransform:
    function = import_object(name, "augmentation")

    def apply_transform(image: Rgb, rng: Generator) -> Rgb:
        result = function(image.copy(), rng)
        if not isinstance(result, np.ndarray) or result.dtype != np.uint8 or result.shape[2:] != (3,):
            raise SettingsError(f"augment.custom: '{name}' must return a uint8 array of height x width x 3")
        return np.ascontiguousarray(result)

    return apply_transform


def augment_image(image: Rgb, settings: Augment, seed: int, *, is_mask: bool = False) -> Rgb:
    """Return `image` augmented. Equal seeds select equal transforms, so both images of a pair get the same.

    A mask gets only the geometric transforms, so that it stays aligned with its image.
    """
    transforms = {name: transform.transform_image for name, transform in GEOMETRIC_TRANSFORMS.items()}
    if not is_mask:
        transforms |= {name: _load_custom_transform(name) for name in settings.custom} | PHOTOMETRIC_TRANSFORMS
    rng = np.random.default_rng(seed)
    for transform in _select_transforms(transforms, settings, rng):
        image = transform(image, rng)
    return image


def augment_landmarks(points: Floats, settings: Augment, seed: int) -> Floats:
    """Return the 5 x 2 `points`, in fractions of the side, where `augment_image` with the same `seed` moves them."""
    rng = np.random.default_rng(seed)
    for transform in _select_transforms(GEOMETRIC_TRANSFORMS, settings, rng):
        points = transform.transform_landmarks(points, rng)
    return points
