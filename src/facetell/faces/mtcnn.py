"""Face detection with MTCNN's cascade of three networks."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from facetell import runtime
from facetell.arrays import Booleans, Floats, Rgb
from facetell.faces.geometry import Detection, apply_nms, compute_iou, expand_to_squares, sample_window
from facetell.faces.mtcnn_graphs import read_mtcnn_graph

WINDOW_PX = 12
PYRAMID_FACTOR = 0.709
# The refinement threshold is low, because that stage is the one that rejects dark and turned faces.
PROPOSAL_THRESHOLD, REFINEMENT_THRESHOLD, OUTPUT_THRESHOLD = 0.6, 0.1, 0.6
STRICT_REFINEMENT_THRESHOLD = 0.7
# For the first two stages of a coarse search, which needs only the faces of high confidence.
COARSE_THRESHOLD = 0.9
LOW_CONFIDENCE, HIGH_CONFIDENCE, VERY_HIGH_CONFIDENCE = 0.85, 0.98, 0.995
# Lets a window extend past the image's edge, as it must for a face that fills the frame.
PADDING_PX = 2
PATCH_BATCH_SIZE = 16
STABILIZATION_ROUNDS = 2
BOX_JITTERS = 0.05 * np.array([[-1, -1, 1, 1], [-1, -1, -1, -1], [1, 1, 1, 1]])


class _Mipmap:
    """An image at every half size, so that the cost of sampling a region does not depend on its size."""

    def __init__(self, image: Rgb) -> None:
        self.levels = [image]
        while min(image.shape[:2]) >= 2 * WINDOW_PX:
            even_sized = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
            image = np.asarray(cv2.resize(even_sized, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
            self.levels.append(image)

    def sample_region(self, left: float, top: float, stride: float, size_px: tuple[int, int]) -> Rgb:
        """Return `size_px` pixels that each cover `stride` of the image's. Pixels outside the image are black."""
        level = min(max(0, math.floor(math.log2(stride) + 0.25)), len(self.levels) - 1)
        window = np.array([[stride, 0, left], [0, stride, top]]) / 2**level
        window[:, 2] += (window[0, 0] - 1) / 2
        return sample_window(self.levels[level], window, size_px, cv2.BORDER_CONSTANT)


def _normalize_pixels(images: Rgb) -> Floats:
    """Convert N x H x W x 3 bytes to the networks' input."""
    batch = images.transpose(0, 3, 1, 2).astype(np.float32, order="C")
    batch -= 127.5
    batch /= 128
    return batch


def _apply_offsets(xyxy: Floats, offsets: Floats) -> Floats:
    return xyxy + offsets * np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)


def _stack_boxes(faces: Sequence[Detection]) -> Floats:
    return np.reshape([face.xyxy for face in faces], (-1, 4))


def _find_duplicates(xyxy: Floats, faces: Sequence[Detection]) -> Booleans:
    """Return which boxes lie mostly inside one of `faces`, or around one."""
    return compute_iou(xyxy, _stack_boxes(faces), of_smaller=True).max(1, initial=0) > 0.7


def _run_on_patches(session: Any, mipmap: _Mipmap, squares: Floats, size_px: int) -> list[Floats]:
    outputs = []
    for start in range(0, len(squares), PATCH_BATCH_SIZE):
        patches = [
            mipmap.sample_region(x0, y0, max(x1 - x0, 1) / size_px, (size_px, size_px))
            for x0, y0, x1, _ in squares[start : start + PATCH_BATCH_SIZE].tolist()
        ]
        outputs.append(session.run(None, {"pixels": _normalize_pixels(np.stack(patches))}))
    return [np.concatenate(batches) for batches in zip(*outputs, strict=True)]


class Mtcnn:
    """A thread-safe `FaceDetector`."""

    def __init__(self) -> None:
        self._proposal_session, self._refinement_session, self._output_session = (
            runtime.create_session(read_mtcnn_graph(name)) for name in ("pnet", "rnet", "onet")
        )

    def detect_faces(
        self, image: Rgb, min_size_px: float, expected: Sequence[Detection] = (), is_coarse: bool = False
    ) -> list[Detection]:
        """Return the faces from about `min_size_px` up.

        Most candidates are parts of a face, and are dropped once it is detected, so the highest scores go first.
        """
        mipmap = _Mipmap(image)
        faces = self._add_faces(mipmap, _stack_boxes(expected), [], HIGH_CONFIDENCE, stabilization_rounds=1)
        squares = self._propose_squares(mipmap, min_size_px, COARSE_THRESHOLD if is_coarse else PROPOSAL_THRESHOLD)
        if not len(squares := squares[~_find_duplicates(squares, faces)]):
            return faces
        offsets, scores = _run_on_patches(self._refinement_session, mipmap, squares, 24)
        min_score = STRICT_REFINEMENT_THRESHOLD if expected else REFINEMENT_THRESHOLD
        indices = apply_nms(squares, scores[:, 0], 0.7, COARSE_THRESHOLD if is_coarse else min_score)
        boxes, scores = _apply_offsets(squares[indices], offsets[indices]), scores[indices, 0]
        best_boxes = boxes[apply_nms(boxes, scores, 0.2, HIGH_CONFIDENCE)]
        if is_coarse:
            return self._add_faces(mipmap, boxes, faces, LOW_CONFIDENCE, stabilization_rounds=0)
        faces = self._add_faces(mipmap, best_boxes, faces, VERY_HIGH_CONFIDENCE)
        faces = self._add_faces(mipmap, boxes[scores > HIGH_CONFIDENCE], faces, OUTPUT_THRESHOLD)
        return self._add_faces(mipmap, boxes[scores <= HIGH_CONFIDENCE], faces, OUTPUT_THRESHOLD)

    def _propose_squares(self, mipmap: _Mipmap, min_size_px: float, min_score: float) -> Floats:
        height, width = mipmap.levels[0].shape[:2]
        stride, level_proposals = min_size_px / WINDOW_PX, [np.empty((0, 9))]
        while min(height, width) / stride + 2 * PADDING_PX >= WINDOW_PX:
            size_px = (round(width / stride) + 2 * PADDING_PX, round(height / stride) + 2 * PADDING_PX)
            level = mipmap.sample_region(-PADDING_PX * stride, -PADDING_PX * stride, stride, size_px)
            offsets, scores = self._proposal_session.run(None, {"pixels": _normalize_pixels(level[None])})
            rows, columns = np.nonzero(scores[0, 0] > min_score)
            corners = np.column_stack([columns, rows]) * 2 - PADDING_PX
            windows = np.hstack([corners, corners + WINDOW_PX]) * stride
            proposals = np.column_stack([windows, scores[0, 0, rows, columns], offsets[0, :, rows, columns]])
            level_proposals.append(proposals[apply_nms(windows, proposals[:, 4], 0.5)])
            stride /= PYRAMID_FACTOR
        proposals = np.concatenate(level_proposals)
        proposals = proposals[apply_nms(proposals[:, :4], proposals[:, 4], 0.7)]
        return expand_to_squares(_apply_offsets(proposals[:, :4], proposals[:, 5:]))

    def _run_output_stage(self, mipmap: _Mipmap, candidates: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the boxes, landmarks and confidences for `candidates`."""
        squares = expand_to_squares(candidates)
        offsets, points, scores = _run_on_patches(self._output_session, mipmap, squares, 48)
        sizes = (squares[:, 2] - squares[:, 0])[:, None, None]
        landmarks = points.reshape(-1, 2, 5).transpose(0, 2, 1) * sizes + squares[:, None, :2]
        return _apply_offsets(squares, offsets), landmarks, scores[:, 0]

    def _add_faces(
        self,
        mipmap: _Mipmap,
        candidates: Floats,
        known_faces: list[Detection],
        min_confidence: float,
        stabilization_rounds: int = STABILIZATION_ROUNDS,
    ) -> list[Detection]:
        """Return `known_faces`, and the other faces among `candidates`."""
        if not len(candidates := candidates[~_find_duplicates(candidates, known_faces)]):
            return known_faces
        boxes, landmarks, confidences = self._run_output_stage(mipmap, candidates)
        is_valid = (confidences > min_confidence) & (boxes[:, 2:] > boxes[:, :2]).all(1)
        remaining = np.flatnonzero(is_valid & ~_find_duplicates(boxes, known_faces))
        faces = list(known_faces)
        while len(remaining):
            best = remaining[confidences[remaining].argmax()]
            face = Detection(boxes[best], landmarks[best], float(confidences[best]))
            if face.confidence > LOW_CONFIDENCE:
                for _ in range(stabilization_rounds):
                    face = self._stabilize_box(mipmap, face)
            else:
                face = self._average_confidence(mipmap, face)
            if not _find_duplicates(face.xyxy[None], faces)[0]:
                faces.append(face)
            remaining = remaining[~_find_duplicates(boxes[remaining], [face]) & (remaining != best)]
        return faces

    def _stabilize_box(self, mipmap: _Mipmap, face: Detection) -> Detection:
        """Average the box over jittered inputs. Otherwise it moves with every re-encoding, and the score with it."""
        boxes, landmarks, confidences = self._run_output_stage(mipmap, face.xyxy + BOX_JITTERS * face.height)
        if (is_face := confidences > OUTPUT_THRESHOLD).any():
            face = replace(face, xyxy=boxes[is_face].mean(0), landmarks=landmarks[is_face].mean(0))
        return replace(face, jitter_confidence=float(confidences.mean()))

    def _average_confidence(self, mipmap: _Mipmap, face: Detection) -> Detection:
        """Average the confidence over jittered inputs, which a background pattern survives less often than a face."""
        *_, confidences = self._run_output_stage(mipmap, face.xyxy + BOX_JITTERS * face.height)
        return replace(face, confidence=float(np.mean([face.confidence, *confidences])))
