"""The one stage that turns frames into tracked faces, for scanning and for preparing datasets."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from facetell.arrays import Floats, Rgb
from facetell.faces.appearance import compute_appearance_descriptor, compute_descriptor_distances
from facetell.faces.association import Tracker, is_same_person
from facetell.faces.backdrop import locate_original_face
from facetell.faces.detection import HIGH_CONFIDENCE, FaceDetector, detect_faces
from facetell.faces.geometry import Detection, compute_iou
from facetell.faces.rotation import add_rotated_faces, level_face, redetect_face
from facetell.media.frames import Frame

# After a shot's first frame, the search stops a little below the smallest face that can be scored.
MIN_FOLLOW_UP_SIZE_PX = 44
ROTATED_SEARCH_INTERVAL = MAIN_FACE_SEARCH_INTERVAL = 8
# A face under this fraction of the widest one's width cannot be the main face while that stays in view.
MAIN_FACE_WIDTH_FRACTION = 0.5
# Below MIN_CONFIDENCE a detection is more often a background pattern than a face.
MIN_CONFIDENCE, PROBABLE_CONFIDENCE = 0.7, 0.9


@dataclass(frozen=True)
class TrackedFace:
    """`is_backdrop` marks a face in an enlarged copy of the clip behind the clip itself."""

    track_id: int
    detection: Detection
    descriptor: Floats | None = None
    is_backdrop: bool = False


def is_spurious_track(confidences: Mapping[int, float], frame_count: int) -> bool:
    """Return whether a track is a false detection.

    `confidences` maps the position of each of its frames, among the `frame_count` examined, to the detector's
    confidence. A track that is never confident must persist: in half of all frames, or in two consecutive ones.
    """
    if max(confidences.values()) >= HIGH_CONFIDENCE:
        return False
    probable_positions = {position for position, value in confidences.items() if value >= PROBABLE_CONFIDENCE}
    return len(confidences) < frame_count / 2 and not any(p + 1 in probable_positions for p in probable_positions)


def _select_main_faces(faces: Sequence[Detection]) -> list[Detection]:
    min_width = MAIN_FACE_WIDTH_FRACTION * max((face.width for face in faces), default=0)
    return [face for face in faces if face.confidence > PROBABLE_CONFIDENCE and face.width >= min_width]


def _follow_main_faces(
    detector: FaceDetector, image: Rgb, previous_faces: Sequence[Detection], is_search_due: bool
) -> list[Detection] | None:
    """Return the main faces near their previous positions, or None if one is lost and `image` needs a full search."""
    expected = _select_main_faces(previous_faces)
    if not expected or any(face.roll_degrees for face in expected):
        return None
    min_sizes_px = [min(image.shape[:2]), 0.6 * min(face.width for face in expected)]
    for min_size_px in min_sizes_px[is_search_due:]:
        faces = detect_faces(detector, image, min_size_px, expected)
        if len(_select_main_faces(faces)) >= len(expected):
            return faces
    return None


def _search_frame(
    detector: FaceDetector, image: Rgb, previous_faces: Sequence[Detection], index_in_shot: int, main_only: bool
) -> list[Detection]:
    if main_only and index_in_shot:
        faces = _follow_main_faces(detector, image, previous_faces, index_in_shot % MAIN_FACE_SEARCH_INTERVAL == 0)
        if faces is not None:
            return [level_face(detector, image, face) for face in faces]
    has_small_face = any(face.width < MIN_FOLLOW_UP_SIZE_PX for face in previous_faces)
    min_size_px = MIN_FOLLOW_UP_SIZE_PX if index_in_shot and not has_small_face else 0
    faces = [level_face(detector, image, face) for face in detect_faces(detector, image, min_size_px)]
    if main_only and any(face.confidence > HIGH_CONFIDENCE for face in faces):
        return faces
    if index_in_shot % ROTATED_SEARCH_INTERVAL == 0 or any(abs(face.roll_degrees) > 45 for face in previous_faces):
        return add_rotated_faces(detector, image, faces)
    return faces


def _mark_backdrops(
    detector: FaceDetector, image: Rgb, faces: Sequence[Detection], foreground_faces: Sequence[Detection]
) -> list[tuple[Detection, bool]]:
    """Return `faces` with whether each is a backdrop, and any face in the clip that an overlapping backdrop hid.

    A face in the position of one of the previous frame's `foreground_faces` is not tested again.
    """
    foreground_boxes = np.reshape([face.xyxy for face in foreground_faces], (-1, 4))
    originals = [
        None if (compute_iou(face.xyxy[None], foreground_boxes) > 0.5).any() else locate_original_face(image, face)
        for face in faces
    ]
    marked_faces = [(face, original is not None) for face, original in zip(faces, originals, strict=True)]
    for original in filter(None, originals):
        if face := redetect_face(detector, image, original):
            boxes = np.array([other.xyxy for other, _ in marked_faces])
            if face.confidence >= MIN_CONFIDENCE and compute_iou(face.xyxy[None], boxes).max() < 0.4:
                marked_faces.append((face, False))
    return sorted(marked_faces, key=lambda pair: pair[0].centre[0])


def follow_face(detector: FaceDetector, frame: Frame, face: TrackedFace, is_same_shot: bool) -> TrackedFace | None:
    """Return `face`, from a nearby frame, as it appears in `frame`; or None. Only its surroundings are searched."""
    if face.descriptor is None:  # The frames are ready-made crops.
        return TrackedFace(face.track_id, Detection.from_crop(frame.image))
    if not (detection := redetect_face(detector, frame.image, face.detection)):
        return None
    descriptor = compute_appearance_descriptor(frame.image, detection)
    if not is_same_person(compute_descriptor_distances(descriptor[None], face.descriptor[None]), is_same_shot).item():
        return None
    return TrackedFace(face.track_id, detection, descriptor, face.is_backdrop)


def track_faces(
    frames: Iterable[Frame], detector: FaceDetector, *, main_only: bool = False, cropped: bool = False
) -> Iterator[tuple[Frame, list[TrackedFace]]]:
    """Yield each of `frames`, which are in time order, with its faces from left to right.

    Every frame is searched for new faces. With `main_only`, a shot's large faces are followed instead for as long as
    they stay, and new large ones are searched for in every eighth frame. With `cropped`, each frame is one face.
    """
    tracker, previous_frame, index_in_shot = Tracker(), None, 0
    faces: list[Detection] = []
    marked_faces: list[tuple[Detection, bool]] = []
    for frame in frames:
        image = frame.image
        if cropped:
            yield frame, [TrackedFace(0, Detection.from_crop(image))]
            continue
        index_in_shot = index_in_shot + 1 if previous_frame and previous_frame.shot_index == frame.shot_index else 0
        if not (previous_frame and np.array_equal(previous_frame.image, image)):
            faces = _search_frame(detector, image, faces, index_in_shot, main_only)
            faces = [face for face in faces if face.confidence >= MIN_CONFIDENCE]
            foreground_faces = [face for face, is_backdrop in marked_faces if index_in_shot and not is_backdrop]
            marked_faces = _mark_backdrops(detector, image, faces, foreground_faces)
            faces = [face for face, _ in marked_faces]
        previous_frame = frame
        descriptors = [compute_appearance_descriptor(image, face) for face in faces]
        track_ids = tracker.update_tracks([face.xyxy for face in faces], descriptors, frame.time, frame.shot_index)
        tracked_faces = zip(track_ids, descriptors, marked_faces, strict=True)
        yield (
            frame,
            [
                TrackedFace(track_id, face, descriptor, is_backdrop)
                for track_id, descriptor, (face, is_backdrop) in tracked_faces
            ],
        )
