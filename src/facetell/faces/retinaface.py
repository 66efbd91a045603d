"""Detects faces with RetinaFace, from the user's weights."""

import json
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from facetell import runtime
from facetell.arrays import Floats, Rgb
from facetell.augmentation.degradations import downscale_image
from facetell.faces.geometry import Detection, apply_nms, compute_iou

STRIDES = (8, 16, 32)
MEAN_BGR = np.array([104, 117, 123], np.float32)
CENTER_VARIANCE, SIZE_VARIANCE = 0.1, 0.2
# Sizes in the network's input, after downscaling.
MIN_FACE_PX, EXPECTED_FACE_PX, MAX_FACE_PX, COARSE_IMAGE_PX = 24, 40, 128, 224
SCORE_THRESHOLD, NMS_IOU_THRESHOLD = 0.7, 0.4


@lru_cache(maxsize=8)
def _compute_anchors(height: int, width: int, anchor_sizes: tuple[float, ...]) -> Floats:
    """Return each anchor's center x, center y and size, in the order of the network's outputs."""
    levels = []
    for stride, level_sizes in zip(STRIDES, np.reshape(anchor_sizes, (3, 2)), strict=True):
        centers = (np.arange(stride / 2, end, stride) for end in (height, width))
        ys, xs, sizes = np.meshgrid(*centers, level_sizes, indexing="ij")
        levels.append(np.column_stack([xs.ravel(), ys.ravel(), sizes.ravel()]))
    return np.concatenate(levels)


class RetinaFace:
    def __init__(self, graph: bytes) -> None:
        self._session = runtime.create_session(graph)
        self._anchor_sizes = tuple(json.loads(self._session.get_modelmeta().custom_metadata_map["anchor_sizes"]))

    def detect_faces(
        self, image: Rgb, min_size_px: float, expected: Sequence[Detection] = (), is_coarse: bool = False
    ) -> list[Detection]:
        """A face larger than the anchors yields small false detections, so a coarse scale is searched first."""
        fine_scale = min(1, max([MIN_FACE_PX / min_size_px, *(EXPECTED_FACE_PX / face.width for face in expected)]))
        coarse_scale = min(fine_scale, COARSE_IMAGE_PX / min(image.shape[:2]))
        coarse_faces = self._detect_at_scale(image, coarse_scale)
        if coarse_scale == fine_scale:
            return coarse_faces
        large_faces = [face for face in coarse_faces if face.height * fine_scale > MAX_FACE_PX]
        large_boxes = np.array([face.xyxy for face in large_faces]).reshape(-1, 4)
        return large_faces + [
            face
            for face in self._detect_at_scale(image, fine_scale)
            if not (compute_iou(face.xyxy[None], large_boxes, of_smaller=True) > 0.5).any()
        ]

    def _detect_at_scale(self, image: Rgb, scale: float) -> list[Detection]:
        resized = downscale_image(image, scale)
        height, width = resized.shape[:2]
        padded = np.zeros((1, 3, height + -height % 32, width + -width % 32), np.float32)
        padded[0, :, :height, :width] = (resized[..., ::-1] - MEAN_BGR).transpose(2, 0, 1)
        box_offsets, landmark_offsets, scores = self._session.run(None, {"image": padded})
        is_accepted = scores > SCORE_THRESHOLD
        anchors = _compute_anchors(padded.shape[2], padded.shape[3], self._anchor_sizes)[is_accepted]
        box_offsets, scores = box_offsets[is_accepted], scores[is_accepted]
        inverse_scale = np.array([image.shape[1] / width, image.shape[0] / height])
        origins, sizes = anchors[:, :2] * inverse_scale, anchors[:, 2:] * inverse_scale
        centers = origins + box_offsets[:, :2] * CENTER_VARIANCE * sizes
        half_sizes = np.exp(box_offsets[:, 2:] * SIZE_VARIANCE) * sizes / 2
        boxes = np.hstack([centers - half_sizes, centers + half_sizes])
        landmark_offsets = landmark_offsets[is_accepted].reshape(-1, 5, 2)
        landmarks = origins[:, None] + landmark_offsets * CENTER_VARIANCE * sizes[:, None]
        return [
            Detection(boxes[index], landmarks[index], float(scores[index]))
            for index in apply_nms(boxes, scores, NMS_IOU_THRESHOLD)
        ]
