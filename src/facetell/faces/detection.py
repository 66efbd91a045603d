"""The choice of face detector, and the search for upright faces in one image."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from facetell.arrays import Rgb
from facetell.errors import ErrorCode, MediaError
from facetell.faces.geometry import Detection
from facetell.faces.mtcnn import Mtcnn
from facetell.media.limits import MAX_FACES

MIN_FACE_SIZE_PX = 33
# Above 2.5 megapixels the minimum size is this fraction of the image's mean side, which bounds the work.
MIN_FACE_SIZE_FRACTION = 1 / 48
# A detection from this confidence up is a face in all but rare cases.
HIGH_CONFIDENCE = 0.98


class FaceDetector(Protocol):
    def detect_faces(
        self, image: Rgb, min_size_px: float, expected: Sequence[Detection] = (), is_coarse: bool = False
    ) -> list[Detection]:
        """`expected` holds the faces of the previous frame, and allows a less sensitive search elsewhere.

        `is_coarse` allows approximate boxes, and missing the faces of low confidence.
        """


def create_face_detector(retinaface: Path | None = None) -> FaceDetector:
    """Return MTCNN, or RetinaFace with the weights in the file `retinaface`."""
    if retinaface is None:
        return Mtcnn()
    from facetell.faces.retinaface import RetinaFace
    from facetell.faces.retinaface_cache import load_retinaface_graph

    return RetinaFace(load_retinaface_graph(retinaface))


def compute_mean_side(image: Rgb) -> float:
    return math.sqrt(image.shape[0] * image.shape[1])


def compute_min_face_size(image: Rgb) -> float:
    return max(MIN_FACE_SIZE_PX, compute_mean_side(image) * MIN_FACE_SIZE_FRACTION)


def detect_faces(
    detector: FaceDetector, image: Rgb, min_size_px: float = 0, expected: Sequence[Detection] = ()
) -> list[Detection]:
    """Return the upright faces, from left to right."""
    faces = detector.detect_faces(image, max(min_size_px, compute_min_face_size(image)), expected)
    if len(faces) > MAX_FACES:
        raise MediaError(f"too many faces: {len(faces)} is past the limit of {MAX_FACES}", ErrorCode.LIMIT_EXCEEDED)
    return sorted(faces, key=lambda face: face.centre[0])
