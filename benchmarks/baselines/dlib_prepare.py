"""DeepfakeBench's way of preparing crops, for timing only, on every core. Prints the number of crops.

OpenCV reads every frame, dlib's HOG detector runs on the full frame upsampled once and again on the
crop, and crops are saved as PNG. Its landmark steps are left out, which favours it.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path

import cv2
import dlib
import numpy as np

FRAME_COUNT, CROP_SIZE_PX, CROP_SCALE = 32, 256, 1.3


def prepare_video(video_index: int, path: str) -> int:
    """Write the crops of one video to the output directory, and return their number."""
    detect_faces, video, crop_count = dlib.get_frontal_face_detector(), cv2.VideoCapture(path), 0
    total_count = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    selected_indices = set(np.linspace(0, total_count - 1, FRAME_COUNT).astype(int))
    for index in range(total_count):
        is_read, frame = video.read()
        if is_read and index in selected_indices and (faces := detect_faces(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB), 1)):
            face = max(faces, key=lambda box: box.area())
            size_px, center = round(face.width() * CROP_SCALE), (face.center().x, face.center().y)
            crop = cv2.resize(cv2.getRectSubPix(frame, (size_px, size_px), center), (CROP_SIZE_PX, CROP_SIZE_PX))
            if detect_faces(crop, 1):
                crop_count += cv2.imwrite(str(Path(sys.argv[1], f"{video_index}-{index}.png")), crop)
    return crop_count


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        print(sum(pool.map(prepare_video, count(), sys.argv[2:])))
