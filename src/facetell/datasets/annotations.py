"""Reads the forgery masks and landmarks that a dataset provides for an entry's frames."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from facetell.arrays import Floats, Rgb
from facetell.augmentation.transforms import resize_image
from facetell.datasets.sequences import SequenceReader, list_frame_files
from facetell.errors import MediaError
from facetell.media.image import read_image
from facetell.media.readers import is_video, open_video

MEAN_MASK_FRAME_COUNT, MEAN_MASK_SIZE_PX = 4, 64
# The indices in dlib's 68-point scheme, which its 81-point scheme extends, that make each of the five landmarks.
_DLIB_INDICES = (range(36, 42), range(42, 48), [30], [48], [54])


def read_mean_mask(path: Path) -> Floats | None:
    """Return a small square map of where the forged face is over time; None if the masks are empty."""
    try:
        sequences = SequenceReader(path, MEAN_MASK_FRAME_COUNT)
        masks = [resize_image(frame.image, MEAN_MASK_SIZE_PX) for _, frames in sequences for frame in frames]
    except MediaError as error:
        raise MediaError(f"its mask cannot be read: {path}: {error}") from error
    return np.mean(masks, (0, 3)) if np.any(masks) else None


def read_frame_masks(mask_path: Path, media_path: Path, frame_indices: Sequence[int]) -> Iterator[tuple[int, Rgb]]:
    """Yield the index and mask of each of `frame_indices` that has one. In directories, file stems are matched."""
    if mask_path.is_dir():
        masks = {path.stem: path for path in list_frame_files(mask_path)}
        frame_files = list_frame_files(media_path) if media_path.is_dir() else []
        for index in frame_indices:
            if index < len(frame_files) and (path := masks.get(frame_files[index].stem)):
                yield index, read_image(path)
    elif is_video(mask_path):
        with open_video(mask_path) as video:
            for frame in video.decode_frames([index for index in frame_indices if index < len(video)]):
                yield frame.index, frame.image
    else:
        mask = read_image(mask_path)
        yield from ((index, mask) for index in frame_indices)


def read_frame_landmarks(media_path: Path, frame_indices: Sequence[int]) -> dict[int, Floats]:
    """Return 5 x 2 landmarks in pixels by frame index, from DeepfakeBench's `landmarks/VIDEO/FRAME.npy`."""
    directory = media_path.parent.parent / "landmarks" / media_path.name
    if not media_path.is_dir() or not directory.is_dir():
        return {}
    frame_files, landmarks = list_frame_files(media_path), {}
    for index in frame_indices:
        if (path := directory / f"{frame_files[index].stem}.npy").is_file():
            try:
                points = np.load(path).reshape(-1, 2)
                landmarks[index] = np.array([points[list(indices)].mean(0) for indices in _DLIB_INDICES])
            except (ValueError, IndexError, EOFError) as error:
                raise MediaError(f"its landmarks cannot be read: {path} must hold 68 or 81 points") from error
    return landmarks
