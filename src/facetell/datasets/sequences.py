"""Reads the frames of a dataset entry: an image, a video, a directory of frames or an archive of directories."""

import re
import tarfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath, PurePosixPath

from facetell.errors import MediaError
from facetell.media.formats import PHOTO_SUFFIXES
from facetell.media.frames import Frame
from facetell.media.image import read_image
from facetell.media.readers import is_video, open_video
from facetell.media.sampling import FrameSampler, Sampling, select_even_indices

MAX_MEMBER_BYTES = 200_000_000


def _is_image_name(path: PurePath) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES and not path.name.startswith(".")


def _get_natural_sort_key(name: str) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def _select_evenly[T](items: Sequence[T], count: int) -> list[tuple[int, T]]:
    return [(index, items[index]) for index in select_even_indices(len(items), count).tolist()] if items else []


def list_frame_files(directory: Path) -> list[Path]:
    """Return the images of `directory` in frame order, so that a frame's index is its position."""
    return sorted(filter(_is_image_name, directory.iterdir()), key=lambda path: _get_natural_sort_key(path.name))


def _read_archive(path: Path, frame_count: int) -> Iterator[tuple[str, Iterator[Frame]]]:
    """Each directory of images is a sequence. Members are read in stored order and never extracted to disk."""
    try:
        with tarfile.open(path) as archive:
            directories = defaultdict(list)
            for member in archive:
                if member.isfile() and member.size < MAX_MEMBER_BYTES and _is_image_name(PurePosixPath(member.name)):
                    directories[PurePosixPath(member.name).parent].append(member)
            for sequence_index, members in enumerate(directories.values()):
                members.sort(key=lambda member: _get_natural_sort_key(member.name))
                selected = sorted(_select_evenly(members, frame_count), key=lambda pair: pair[1].offset)
                data = {index: file.read() for index, member in selected if (file := archive.extractfile(member))}
                yield f"-{sequence_index}", iter([Frame(i, i, read_image(data[i])) for i in sorted(data)])
    except (tarfile.TarError, EOFError) as error:
        raise MediaError(f"the archive cannot be read: {error}") from error


class SequenceReader:
    """Yields each sequence's name suffix, which is None for a still image, and up to `frame_count` of its frames.

    `partial_reason` is set after iterating over a video that is partly unreadable.
    """

    def __init__(
        self, path: Path, frame_count: int, thread_count: int = 1, on_activity: Callable[[], object] | None = None
    ) -> None:
        self._path, self._frame_count = path, frame_count
        self._thread_count, self._on_activity = thread_count, on_activity
        self.partial_reason: str | None = None

    def __iter__(self) -> Iterator[tuple[str | None, Iterator[Frame]]]:
        path = self._path
        if path.is_dir():
            files = _select_evenly(list_frame_files(path), self._frame_count)
            yield "", (Frame(index, index, read_image(file)) for index, file in files)
        elif ".tar" in path.suffixes:
            yield from _read_archive(path, self._frame_count)
        elif is_video(path):
            with open_video(path, self._thread_count, self._on_activity) as video:
                yield "", FrameSampler(video, Sampling(self._frame_count, exact=True)).decode_planned_frames()
                self.partial_reason = video.partial_reason
        else:
            yield None, iter([Frame(0, 0, read_image(path))])
