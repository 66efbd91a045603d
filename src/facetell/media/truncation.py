"""Compares a video file's size and structure with what its container declares.

FFmpeg reads a truncated file to its end without an error, and declared frame counts are too often wrong to tell.
"""

from collections.abc import Callable, Iterator
from typing import BinaryIO

from facetell.media.sources import Encoded, open_binary

MAX_BOXES = 1_000_000
ASF_FILE_PROPERTIES_GUID = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def _read_mov_boxes(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Yield the type and end offset of each top-level box."""
    end_offset = 0
    file_size = file.seek(0, 2)
    for _ in range(MAX_BOXES):
        file.seek(min(end_offset, file_size))
        header = file.read(16)
        size = int.from_bytes(header[:4])
        size = int.from_bytes(header[8:]) if size == 1 else size
        if len(header) < 8 or size < 8 or not header[4:8].isalnum():
            return
        end_offset += size
        yield header[4:8], end_offset


def _read_mov_size(file: BinaryIO) -> int:
    # Phones append vendor data that is not a box, so only boxes with media data count.
    return max((end for box_type, end in _read_mov_boxes(file) if box_type in (b"mdat", b"moof")), default=0)


def _read_avi_size(file: BinaryIO) -> int:
    end_offset = 0
    while (header := file.read(8))[:4] == b"RIFF" and (size := int.from_bytes(header[4:], "little")) < 2**32 - 1:
        end_offset = file.seek(size, 1)
    return end_offset


def _read_matroska_size(file: BinaryIO) -> int:
    header = file.read(256)
    start = header.find(b"\x18\x53\x80\x67") + 4  # The segment, whose size follows as a variable-length integer.
    if start < 4 or start == len(header) or not header[start]:
        return 0
    length = 9 - header[start].bit_length()
    unknown_size = 2 ** (7 * length) - 1
    size = int.from_bytes(header[start : start + length]) & unknown_size
    return 0 if size == unknown_size else start + length + size


def _read_asf_size(file: BinaryIO) -> int:
    _, _, properties = file.read(2**16).partition(ASF_FILE_PROPERTIES_GUID)
    is_broadcast = int.from_bytes(properties[72:73]) & 1  # The size of a broadcast is not valid.
    return 0 if is_broadcast else int.from_bytes(properties[24:32], "little")


_SIZE_READERS: dict[str, Callable[[BinaryIO], int]] = {
    "mov": _read_mov_size,
    "avi": _read_avi_size,
    "matroska": _read_matroska_size,
    "asf": _read_asf_size,
}


def is_truncated(encoded: Encoded, demuxer: str) -> bool:
    """Whether the file is shorter than it declares. Streaming formats declare no size."""
    with open_binary(encoded) as file:
        return demuxer in _SIZE_READERS and _SIZE_READERS[demuxer](file) > file.seek(0, 2)


def has_appended_movie(encoded: Encoded, demuxer: str) -> bool:
    """Whether a second MP4 or MOV file follows the first, which FFmpeg ignores."""
    with open_binary(encoded) as file:
        box_types = [box_type for box_type, _ in _read_mov_boxes(file)] if demuxer == "mov" else []
    return box_types.count(b"ftyp") > 1 and box_types.count(b"moov") > 1
