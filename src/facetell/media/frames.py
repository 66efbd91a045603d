"""Frames, and the interface that videos and animations share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Self

import numpy as np

from facetell.arrays import Floats, Integers, Rgb

THUMBNAIL_SIZE = (128, 72)


@dataclass(frozen=True)
class Frame:
    """An upright frame. `index` counts from 0 in display order, and `time` is in seconds from frame 0.

    `is_deinterlaced` is true if combing was found and every other row of `image` is interpolated.
    """

    index: int
    time: float
    image: Rgb
    shot_index: int = 0
    is_deinterlaced: bool = False


@dataclass(frozen=True)
class RawFrame:
    """A decoded frame whose pixels are converted only on demand.

    `requested_indices` are the requests that it answers; a frame that was only decoded on the way has none.
    `create_thumbnail` returns gray levels at `THUMBNAIL_SIZE`.
    """

    index: int
    size: tuple[int, int]
    requested_indices: tuple[int, ...]
    create_thumbnail: Callable[[], Integers]
    convert: Callable[[], Frame]


class Video(ABC):
    """Random access to frames, through one iterator at a time.

    `times` holds each frame's start in seconds. `partial_reason` says why a part of the file cannot be
    examined, and is final once the frames are decoded. `notes` name content that players do not show.
    `tags` is the metadata of the container and the track.
    """

    times: Floats
    duration: float
    partial_reason: str | None = None
    notes: tuple[str, ...] = ()
    tags: Mapping[str, str] = MappingProxyType({})
    keyframe_indices: Integers = np.zeros(1, int)

    def __len__(self) -> int:
        return len(self.times)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def close(self) -> None:  # noqa: B027 - an animation keeps no file open.
        """Release the file and the decoder."""

    def find_cut_candidates(self) -> Integers:
        """Return the frames that must be decoded, besides the sampled ones, for every cut to be seen."""
        return np.empty(0, int)

    @abstractmethod
    def decode_raw_frames(self, indices: Iterable[int]) -> Iterator[RawFrame]:
        """Yield the frames at `indices`, and those decoded on the way to them, in display order."""

    def decode_frames(self, indices: Iterable[int]) -> Iterator[Frame]:
        """Yield the frames at `indices` in display order. A damaged frame is left out and sets `partial_reason`."""
        return (frame.convert() for frame in self.decode_raw_frames(indices) if frame.requested_indices)
