"""Accounts for every media file and archive under a dataset's root."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from facetell.datasets.layouts.listing import SkippedPath
from facetell.media.listing import MediaListing
from facetell.text import format_count

UNKNOWN_LAYOUT = "outside any known layout"
MAX_NAMED_LOCATIONS = 5
_ARCHIVE_NAME = re.compile(r"(?i)[^.].*\.(zip|7z|rar|tgz|tar(\.\w+)?)")


class Inventory:
    """The files under `root`. A path covers a file if it is that file or its directory, as for a video's frames."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: list[Path] = []
        if root.is_dir():
            archives = [path for path in root.rglob("*") if _ARCHIVE_NAME.fullmatch(path.name) and path.is_file()]
            self.files = sorted({*map(Path, MediaListing([root])), *archives})

    def count_covered(self, paths: Collection[Path]) -> int:
        return sum(file in paths or file.parent in paths for file in self.files)

    def list_uncovered(self, paths: Collection[Path]) -> list[SkippedPath]:
        """Return the files that `paths` do not cover, each with its topmost directory that holds none of `paths`."""
        known_directories = {self.root}
        for directory in {path.parent for path in paths}:
            known_directories.update([directory, *directory.parents])
        uncovered = []
        for file in self.files:
            if file not in paths and file.parent not in paths:
                location = next(path for path in (file, *file.parents) if path.parent in known_directories)
                directory = file.parent if location == file else location
                uncovered.append((file, f"{UNKNOWN_LAYOUT}: in {directory.relative_to(self.root).as_posix()}/"))
        return uncovered


def describe_uncovered(uncovered: Sequence[SkippedPath]) -> str:
    """Return a sentence that counts the result of `Inventory.list_uncovered` by directory."""
    counts = Counter(reason.partition(": ")[2] for _, reason in uncovered)
    locations = [f"{count:,} {location}" for location, count in counts.most_common(MAX_NAMED_LOCATIONS)]
    if len(counts) > MAX_NAMED_LOCATIONS:
        locations.append(f"and more in {format_count(len(counts) - MAX_NAMED_LOCATIONS, 'directory', 'directories')}")
    return f"Not used, because {UNKNOWN_LAYOUT}: {format_count(len(uncovered), 'file')} ({', '.join(locations)})."
