"""The detection type, and arithmetic on boxes given as x0, y0, x1, y1."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from facetell.arrays import Floats, Rgb


def create_rotation_matrix(degrees: float) -> Floats:
    """Return the 2 x 2 clockwise rotation in image coordinates. It is exact for multiples of 90."""
    cosine, sine = (round(function(math.radians(degrees)), 12) for function in (math.cos, math.sin))
    return np.array([[cosine, -sine], [sine, cosine]])


@dataclass(frozen=True)
class Detection:
    """A face in image coordinates.

    Its box is `xyxy` rotated clockwise by `roll_degrees` about its centre, so `width` and `height` are measured along
    the face's own axes. `landmarks` are 5 x (x, y): the eyes, the nose and the corners of the mouth, with the one on
    the left of the upright face first. `jitter_confidence` is the mean confidence of slightly displaced boxes, where
    the detector measures it.
    """

    xyxy: Floats
    landmarks: Floats
    confidence: float
    roll_degrees: float = 0.0
    jitter_confidence: float = 1.0

    @classmethod
    def from_crop(cls, crop: Rgb) -> Detection:
        """Return the detection that covers all of a ready-made `crop`, and is taken to be frontal."""
        return cls(np.array([0.0, 0.0, crop.shape[1], crop.shape[0]]), np.zeros((5, 2)), 1.0)

    @property
    def width(self) -> float:
        return float(self.xyxy[2] - self.xyxy[0])

    @property
    def height(self) -> float:
        return float(self.xyxy[3] - self.xyxy[1])

    @property
    def centre(self) -> Floats:
        return (self.xyxy[:2] + self.xyxy[2:]) / 2

    @property
    def bounding_box(self) -> Floats:
        """The axis-aligned box around the ellipse that is inscribed in the rotated box."""
        half_size = np.hypot(*(create_rotation_matrix(self.roll_degrees) * [self.width, self.height]).T) / 2
        return np.concatenate([self.centre - half_size, self.centre + half_size])

    @property
    def yaw_ratio(self) -> float:
        """The nose's offset from the midline, in eye-to-mouth distances; 0 is frontal."""
        eyes, mouth = self.landmarks[:2].mean(0), self.landmarks[3:].mean(0)
        (down_x, down_y), (nose_x, nose_y) = mouth - eyes, self.landmarks[2] - eyes
        return float(abs(down_x * nose_y - down_y * nose_x) / max(down_x**2 + down_y**2, 1e-6))

    @property
    def residual_roll_degrees(self) -> float:
        """The clockwise rotation of the landmarks relative to the box."""
        points = self.landmarks @ [1, 1j]
        across = points[1] - points[0] + points[4] - points[3]
        down = points[3] - points[0] + points[4] - points[1]
        return (math.degrees(np.angle(across - 1j * down)) - self.roll_degrees + 180) % 360 - 180


def compute_iou(first: Floats, second: Floats, *, of_smaller: bool = False) -> Floats:
    """Return the intersection over union of every pair or, with `of_smaller`, over the smaller box's area."""
    a, b = first[:, None], second[None]
    intersection = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    area_a, area_b = (a[..., 2:] - a[..., :2]).prod(-1), (b[..., 2:] - b[..., :2]).prod(-1)
    denominator = np.minimum(area_a, area_b) if of_smaller else area_a + area_b - intersection
    return intersection / np.maximum(denominator, 1e-9)


def apply_nms(xyxy: Floats, scores: Floats, max_iou: float, min_score: float = 0) -> list[int]:
    """Return the indices of the boxes that non-maximum suppression keeps, highest score first."""
    xywh = np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])
    return list(cv2.dnn.NMSBoxes(xywh.tolist(), scores.tolist(), min_score, max_iou))


def expand_to_squares(xyxy: Floats) -> Floats:
    centres = (xyxy[:, :2] + xyxy[:, 2:]) / 2
    half_sizes = (xyxy[:, 2:] - xyxy[:, :2]).max(1, keepdims=True) / 2
    return np.hstack([centres - half_sizes, centres + half_sizes])


def create_window(centre: Floats, size_px: tuple[int, int], roll_degrees: float = 0, stride: float = 1) -> Floats:
    """Return the 2 x 3 map from the pixels of a window of `size_px` (width, height) to those of the image.

    The window is centred on `centre` and rotated by `roll_degrees`; each of its pixels covers `stride` image pixels.
    """
    linear = create_rotation_matrix(roll_degrees) * stride
    return np.column_stack([linear, centre - 0.5 - linear @ (np.array(size_px) - 1) / 2])


def sample_window(image: Rgb, window: Floats, size_px: tuple[int, int], border_mode: int = cv2.BORDER_REPLICATE) -> Rgb:
    """Return the bilinearly interpolated pixels of `window`, a map as `create_window` returns it."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(image, window, size_px, flags=flags, borderMode=border_mode))
