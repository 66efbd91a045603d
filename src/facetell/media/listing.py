"""The media files among the paths that a user names."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from facetell.media.formats import is_media_file

# Version control, virtual environments, caches and trash. Any other hidden directory is walked.
_SYSTEM_DIRECTORY = re.compile(r"\.(git|hg|svn|venv|cache|thumbnails|AppleDouble|Trash(es|-\d+)?|Spotlight-V100)")


class MediaListing:
    """Yields named files as they were typed, and the media files of directories in sorted order.

    `skipped_paths` lists the entries of directories that were not yielded: non-media files, system
    directories and, without `include_hidden`, every name that starts with a dot. A directory that is
    linked twice is walked once, and one that cannot be listed is yielded, so that it is reported.
    """

    def __init__(self, paths: Iterable[str | Path], *, include_hidden: bool = True) -> None:
        self.paths = [os.fspath(path) for path in paths]
        self.skipped_paths: list[str] = []
        self._include_hidden = include_hidden

    @property
    def skipped_count(self) -> int:
        return len(self.skipped_paths)

    def __iter__(self) -> Iterator[str]:
        self.skipped_paths = []
        for path in self.paths:
            if os.path.isdir(path):  # noqa: PTH112 - `Path("")` would be the working directory.
                yield from map(str, self._walk_directory(Path(path), set()))
            else:
                yield path

    def _walk_directory(self, directory: Path, visited: set[Path]) -> Iterator[Path]:
        if directory.resolve() in visited:
            return
        visited.add(directory.resolve())
        try:
            entries = sorted(directory.iterdir())
        except OSError:
            yield directory
            return
        for entry in entries:
            if (entry.name.startswith(".") and not self._include_hidden) or _SYSTEM_DIRECTORY.fullmatch(entry.name):
                self.skipped_paths.append(str(entry))
            elif entry.is_dir():
                yield from self._walk_directory(entry, visited)
            elif is_media_file(entry):
                yield entry
            else:
                self.skipped_paths.append(str(entry))
