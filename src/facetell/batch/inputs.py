"""Lists of input paths, and the identity of an input file."""

import codecs
import os
from pathlib import Path

from facetell.errors import SettingsError


def parse_path_list(data: bytes, origin: str) -> list[str]:
    """Split `data` at null bytes if it has any, as `find -print0` writes, and otherwise into non-blank lines."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0\0" in data:
        raise SettingsError(f"{origin} must list paths as UTF-8 text, but holds UTF-16 or binary data")
    if b"\0" in data:
        return [os.fsdecode(entry) for entry in data.split(b"\0") if entry]
    lines = data.removeprefix(codecs.BOM_UTF8).splitlines()
    return [_unquote_path(os.fsdecode(line)) for line in lines if line.strip()]


def _unquote_path(line: str) -> str:
    """Remove the quotes and spaces that file managers and editors add, unless they are part of an existing name."""
    return line if os.path.lexists(line) else line.strip().removeprefix('"').removesuffix('"')


def get_file_uri(path: str | Path) -> str:
    """Return a name for `path` that is independent of the working directory, and lossless in any text format.

    A link to a directory is resolved. A link to a file is an input of its own.
    """
    path = Path(path)
    return (path.parent.resolve() / path.name).as_uri()


def find_file(file_uri: str | None) -> Path | None:
    """Return the path of `file_uri` if it exists on this machine."""
    try:
        path = Path.from_uri(file_uri or "")
    except ValueError:
        return None
    return path if os.path.lexists(path) else None
