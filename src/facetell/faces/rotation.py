"""Detection of tilted, sideways and upside-down faces with a detector for upright ones."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import cv2
import numpy as np

from facetell.arrays import Floats, Rgb
from facetell.augmentation.degradations import downscale_image
from facetell.faces.detection import HIGH_CONFIDENCE, FaceDetector, compute_mean_side, compute_min_face_size
from facetell.faces.geometry import Detection, compute_iou, create_window, sample_window

# Training crops keep their natural tilt, so a smaller one is not corrected.
MAX_RESIDUAL_ROLL_DEGREES = 22
# The search at three more rotations is limited to faces of this size, and of half the largest upright face's.
MIN_ROTATED_SIZE_PX, MIN_ROTATED_SIZE_FRACTION = 48, 1 / 16
# A rotated detection replaces an overlapping one whose 1 - confidence is this many times larger.
REPLACEMENT_ERROR_RATIO = 2
# Beside a confident upright face, a rotated detection is more often a hand or a fold of cloth unless it reaches this.
MIN_JITTER_CONFIDENCE = 0.95
QUARTER_TURNS = (90, 180, -90)
LEVELLING_ROUND_COUNT = 2
SEARCH_WINDOW_HEIGHTS = 2.5


def _detect_in_window(
    detector: FaceDetector,
    image: Rgb,
    centre: Floats,
    size_px: tuple[int, int],
    roll_degrees: float,
    min_size_px: float,
    is_coarse: bool = False,
) -> list[Detection]:
    """Return the faces that are upright in a rotated window of `image`, in the coordinates of `image`."""
    window = create_window(centre, size_px, roll_degrees)
    pixels = sample_window(image, window, size_px, cv2.BORDER_CONSTANT)
    rotation, origin = window[:, :2].T, window @ [-0.5, -0.5, 1] + 0.5
    return [
        replace(
            face,
            xyxy=face.xyxy + np.tile(face.centre @ rotation + origin - face.centre, 2),
            landmarks=face.landmarks @ rotation + origin,
            roll_degrees=roll_degrees,
        )
        for face in detector.detect_faces(pixels, min_size_px, is_coarse=is_coarse)
    ]


def redetect_face(detector: FaceDetector, image: Rgb, face: Detection) -> Detection | None:
    """Return the face of `image` nearest to `face`, at its roll and within one face height, or None."""
    size_px = 2 * round(SEARCH_WINDOW_HEIGHTS * face.height / 2 + 1)
    faces = _detect_in_window(
        detector, image, face.centre.round(), (size_px, size_px), face.roll_degrees, max(0.5 * face.height, 12)
    )
    distances = [float(np.linalg.norm(other.centre - face.centre)) for other in faces]
    return faces[int(np.argmin(distances))] if min(distances, default=np.inf) < face.height else None


def _is_level(face: Detection) -> bool:
    return abs(face.residual_roll_degrees) <= MAX_RESIDUAL_ROLL_DEGREES


def level_face(detector: FaceDetector, image: Rgb, face: Detection) -> Detection:
    """Return `face`, detected again at the roll of its landmarks if they are tilted.

    A quarter turn is preferred where it leaves a small enough tilt, because it needs no interpolation.
    """
    for _ in range(LEVELLING_ROUND_COUNT):
        roll_degrees = face.roll_degrees + face.residual_roll_degrees
        if abs(math.remainder(roll_degrees, 90)) <= MAX_RESIDUAL_ROLL_DEGREES:
            roll_degrees = 90 * round(roll_degrees / 90)
        elif _is_level(face):
            break
        if (roll_degrees := math.remainder(roll_degrees, 360)) == math.remainder(face.roll_degrees, 360):
            break
        rotated = redetect_face(detector, image, replace(face, roll_degrees=roll_degrees))
        if not rotated or rotated.confidence < min(face.confidence, HIGH_CONFIDENCE):
            break
        face = rotated
    return face


def _detect_at_quarter_turn(
    detector: FaceDetector, image: Rgb, roll_degrees: float, min_size_px: float, is_coarse: bool = False
) -> list[Detection]:
    height, width = image.shape[:2]
    size_px = (height, width) if roll_degrees % 180 else (width, height)
    centre = np.array([width, height]) / 2
    return _detect_in_window(detector, image, centre, size_px, roll_degrees, min_size_px, is_coarse)


def _detect_rotated_candidates(detector: FaceDetector, image: Rgb, min_size_px: float) -> list[Detection]:
    """Return approximate detections at the other quarter turns, most confident first, from a downscaled `image`."""
    factor = min(1, MIN_ROTATED_SIZE_PX / min_size_px)
    thumbnail = downscale_image(image, factor)
    candidates = (
        replace(face, xyxy=face.xyxy / factor, landmarks=face.landmarks / factor)
        for degrees in QUARTER_TURNS
        for face in _detect_at_quarter_turn(detector, thumbnail, degrees, MIN_ROTATED_SIZE_PX, is_coarse=True)
    )
    return sorted(candidates, key=lambda face: -face.confidence)


def _partition_by_overlap(faces: Sequence[Detection], face: Detection) -> tuple[list[Detection], list[Detection]]:
    """Return the `faces` that overlap `face`, and the others."""
    boxes = np.reshape([other.bounding_box for other in faces], (-1, 4))
    overlaps = compute_iou(face.bounding_box[None], boxes, of_smaller=True)[0] > 0.5
    return list(compress(faces, overlaps)), list(compress(faces, ~overlaps))


def add_rotated_faces(detector: FaceDetector, image: Rgb, upright_faces: Sequence[Detection]) -> list[Detection]:
    """Return `upright_faces` and the sideways or upside-down faces, which replace poor detections of themselves."""
    min_size_px = max(
        MIN_ROTATED_SIZE_PX,
        MIN_ROTATED_SIZE_FRACTION * compute_mean_side(image),
        *(face.width / 2 for face in upright_faces if face.confidence > HIGH_CONFIDENCE),
    )
    faces = list(upright_faces)
    for candidate in _detect_rotated_candidates(detector, image, min_size_px):
        rivals, others = _partition_by_overlap(faces, candidate)
        rival_errors = [(1 - face.confidence) / REPLACEMENT_ERROR_RATIO for face in rivals if _is_level(face)]
        max_error = min([1 - HIGH_CONFIDENCE, *rival_errors])
        if 1 - candidate.confidence > 10 * max_error or not (rotated := redetect_face(detector, image, candidate)):
            continue
        rotated = level_face(detector, image, rotated)
        has_upright_neighbour = any(face.confidence > HIGH_CONFIDENCE and not face.roll_degrees for face in others)
        if has_upright_neighbour and rotated.jitter_confidence < MIN_JITTER_CONFIDENCE:
            continue
        if 1 - rotated.confidence < max_error and _is_level(rotated):
            faces = [*others, rotated]
    # The whole image is probably stored turned. A full search gives the upright image's boxes, and its small faces.
    for degrees in QUARTER_TURNS:
        if any((face.roll_degrees - degrees) % 360 == 0 for face in faces):
            for face in _detect_at_quarter_turn(detector, image, degrees, compute_min_face_size(image)):
                rivals, others = _partition_by_overlap(faces, face)
                is_uncontested = all((rival.roll_degrees - degrees) % 360 == 0 for rival in rivals)
                if face.confidence > HIGH_CONFIDENCE and is_uncontested and _is_level(face):
                    faces = [*others, face]
    return sorted(faces, key=lambda face: face.centre[0])
