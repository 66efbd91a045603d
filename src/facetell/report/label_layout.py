"""Positions the number labels of face boxes so that no label covers another."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from facetell.pipeline.results import Box

type Rectangle = tuple[float, float, float, float]

LABEL_HEIGHT_FRACTION = 1 / 24
MAX_COVERED_FRACTION = 0.15
MAX_RING_COUNT = 40


@dataclass(frozen=True)
class Label:
    """A label's top left corner and size, in the frame's pixels. `anchor` is the nearest point of its face box."""

    text: str
    x: float
    y: float
    width: float
    height: float
    anchor: tuple[float, float]


def _intersects_any(rectangle: Rectangle, others: Sequence[Rectangle]) -> bool:
    x0, y0, x1, y1 = rectangle
    return any(x0 < right and left < x1 and y0 < bottom and top < y1 for left, top, right, bottom in others)


def _generate_ring(box: Box, width: float, height: float, gap: float) -> Iterator[Rectangle]:
    """Yield positions above, below, left and right of `box`, at a distance of `gap`."""
    x0, y0, x1, y1 = box
    above, below, left, right = y0 - gap - height, y1 + gap, x0 - gap - width, x1 + gap
    sides = [(x0, above), (x1 - width, above), (x0, below), (x1 - width, below), (left, y0), (right, y0)]
    corners = [(left, above), (right, above), (left, below), (right, below)]
    for x, y in sides + corners:
        yield x, y, x + width, y + height


def _find_position(
    box: Box, size: tuple[float, float], frame_size: tuple[int, int], labels: list[Rectangle], boxes: list[Box]
) -> Rectangle:
    """Return the nearest position in the frame that is clear of `labels` and, in the first two rings, of `boxes`."""
    width, height = size

    def is_free(position: Rectangle) -> bool:
        x0, y0, x1, y1 = position
        is_in_frame = x0 >= 0 and y0 >= 0 and x1 <= frame_size[0] and y1 <= frame_size[1]
        return is_in_frame and not _intersects_any(position, labels)

    def generate_free_positions(ring_indices: range) -> Iterator[Rectangle]:
        for ring_index in ring_indices:
            yield from filter(is_free, _generate_ring(box, width, height, ring_index * height))

    for position in generate_free_positions(range(2)):
        if not _intersects_any(position, boxes):
            return position
    corner = (box[0], box[1], box[0] + width, box[1] + height)
    return corner if is_free(corner) else next(generate_free_positions(range(MAX_RING_COUNT)), corner)


def place_labels(labelled_boxes: Sequence[tuple[str, Box]], frame_size: tuple[int, int]) -> list[Label]:
    """Return one label per box. In a crowd, labels shrink until they cover `MAX_COVERED_FRACTION` of the frame."""
    aspect_ratios = [0.5 + 0.5 * len(text) for text, _ in labelled_boxes]
    crowd_height = math.sqrt(MAX_COVERED_FRACTION * math.prod(frame_size) / (sum(aspect_ratios) or 1))
    height = min(max(frame_size) * LABEL_HEIGHT_FRACTION, crowd_height)
    boxes = [box for _, box in labelled_boxes]
    occupied: list[Rectangle] = []
    labels = []
    for (text, box), aspect_ratio in zip(labelled_boxes, aspect_ratios, strict=True):
        width = aspect_ratio * height
        occupied.append(_find_position(box, (width, height), frame_size, occupied, boxes))
        x, y = occupied[-1][:2]
        anchor = min(max(x + width / 2, box[0]), box[2]), min(max(y + height / 2, box[1]), box[3])
        labels.append(Label(text, x, y, width, height, anchor))
    return labels
