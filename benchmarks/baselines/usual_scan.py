"""The field's usual pipeline, for timing only: Xception has random weights, which cost what trained ones do.

OpenCV reads every frame, facenet-pytorch's MTCNN searches 32 of them at half size, and eager Xception
scores the crops at 299 px. Photos are processed one at a time, at full size. Prints its time after start-up.
"""

import sys
import time
from collections.abc import Iterator
from unittest.mock import patch

import cv2
import numpy as np
import timm
import torch
from facenet_pytorch import MTCNN

from facetell.networks.checkpoints import load_state_dict

FRAME_COUNT, CROP_SIZE_PX = 32, 299


def read_frames(path: str) -> Iterator[tuple[np.ndarray, float]]:
    """Yield each sampled RGB frame, with the scale at which it is searched."""
    if (image := cv2.imread(path)) is not None:
        yield image[..., ::-1], 1
        return
    video = cv2.VideoCapture(path)
    total_count = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    selected_indices = set(np.linspace(0, total_count - 1, FRAME_COUNT).astype(int))
    for index in range(total_count):
        is_read, frame = video.read()
        if is_read and index in selected_indices:
            yield frame[..., ::-1], 0.5


with patch("torch.load", load_state_dict):  # PyTorch's safe loader refuses the format of facenet-pytorch's weights.
    detector = MTCNN(keep_all=True)
network = timm.create_model("legacy_xception", num_classes=2).eval()
start_time = time.perf_counter()
for path in sys.argv[1:]:
    crops = []
    for image, scale in read_frames(path):
        boxes, _ = detector.detect(cv2.resize(image, None, fx=scale, fy=scale))
        for x0, y0, x1, y1 in [] if boxes is None else (boxes.astype(float) / scale).clip(0).astype(int):
            if (crop := image[y0:y1, x0:x1]).size:
                crops.append(cv2.resize(crop, (CROP_SIZE_PX, CROP_SIZE_PX)))
    if crops:
        with torch.inference_mode():
            network(torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2) / 127.5 - 1)
print(time.perf_counter() - start_time)
