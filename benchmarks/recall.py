"""The recall of a face detector on the corpus's news photos."""

import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

from facetell.faces.detection import FaceDetector, detect_faces
from facetell.faces.geometry import compute_iou
from facetell.media.image import read_image

MIN_FACE_WIDTH_PX = 48
MIN_IOU = 0.3  # The labels enclose ellipses, so they are taller than a detector's boxes.


def match_labelled_faces(detector: FaceDetector, corpus_directory: Path) -> list[bool]:
    """Return, for each labelled face of `MIN_FACE_WIDTH_PX` or more, whether `detector` finds it."""
    labelled_boxes = defaultdict(list)
    with (corpus_directory / "photos.csv").open() as file:
        for row in csv.DictReader(file):
            box = [float(row[name]) for name in ("x0", "y0", "x1", "y1")]
            if box[2] - box[0] >= MIN_FACE_WIDTH_PX:
                labelled_boxes[row["path"]].append(box)
    matches = []
    for path, boxes in labelled_boxes.items():
        detections = detect_faces(detector, read_image(corpus_directory / path))
        detected_boxes = np.reshape([detection.xyxy for detection in detections], (-1, 4))
        matches += list(compute_iou(np.array(boxes), detected_boxes).max(1, initial=0) >= MIN_IOU)
    return matches
