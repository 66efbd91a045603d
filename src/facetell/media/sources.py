"""The forms in which an encoded image or video is passed in: a path, bytes or a file object."""

import io
import os
import re
import stat
from pathlib import Path
from typing import IO, BinaryIO

from facetell.errors import ErrorCode, MediaError

type MediaSource = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]
"""What a caller may pass."""

type Encoded = Path | bytes
"""A source that can be opened any number of times."""


def resolve_source(source: MediaSource) -> Encoded:
    """Normalize `source`. A file object is read from its current position to its end, and left open."""
    if isinstance(source, str | os.PathLike):
        return Path(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, io.TextIOBase):
        raise MediaError("the file object is in text mode; open it with mode 'rb'")
    try:
        return source.read()
    except (OSError, ValueError) as error:
        raise MediaError(f"the file object cannot be read: {error}", ErrorCode.IO_ERROR) from error


def open_binary(encoded: Encoded) -> BinaryIO:
    """Open `encoded` at offset 0. Raise `MediaError` unless it is bytes or a readable regular file."""
    if isinstance(encoded, bytes):
        return io.BytesIO(encoded)
    try:
        mode = encoded.stat().st_mode
        if not stat.S_ISREG(mode):
            raise MediaError(
                "a directory, not a file" if stat.S_ISDIR(mode) else "not a regular file", ErrorCode.IO_ERROR
            )
        return encoded.open("rb")
    except FileNotFoundError as error:
        if re.match(r"(?i)([a-z][a-z0-9+]+:[/\\]|www\.)", str(encoded)):
            raise MediaError("a URL: facetell never uses the network, so download the file first") from error
        raise MediaError("no such file", ErrorCode.IO_ERROR) from error
    except (OSError, ValueError) as error:
        raise MediaError(
            f"cannot be opened: {getattr(error, 'strerror', None) or error}", ErrorCode.IO_ERROR
        ) from error
