"""Celeb-DF v1 and v2, and Celeb-DF++."""

import re
from pathlib import Path

from facetell.datasets.layouts.listing import MISSING, Entry, Listing, list_videos, list_visible
from facetell.datasets.manifest import FAKE, REAL, Sample
from facetell.datasets.tables import decode_text
from facetell.errors import DataError

NAME = "Celeb-DF"
TEST_LIST = "List_of_testing_videos.txt"
DIRECTORY_LABELS = {"celeb-real": REAL, "youtube-real": REAL, "celeb-synthesis": FAKE}
LISTED_LABELS = {"1": REAL, "0": FAKE}  # The reverse of every other dataset.
SCENARIO_FAMILIES = {"faceswap": "swap", "facereenact": "reenactment", "talkingface": "animation"}
_VIDEO_NAME = re.compile(r"(?P<target>id\d+)(_(?P<donor>id\d+))?_(?P<scene>\d+)")


def read_test_list(path: Path) -> dict[str, str]:
    """Return each listed video's relative path, keyed by the same in lower case without its extension."""
    videos = {}
    for line_number, line in enumerate(decode_text(path.read_bytes(), path).splitlines(), 1):
        if not (text := line.strip().replace("\\", "/")):
            continue
        row = re.fullmatch(r"([01])\s+(([\w-]+)/.+)(\.\w+)", text)
        if not row or DIRECTORY_LABELS.get(row[3].lower()) != LISTED_LABELS[row[1]]:
            raise DataError(
                f"{path}, line {line_number}: expected '1 <real video>' or '0 <fake video>', not '{line[:80]}'"
            )
        videos[row[2].lower()] = row[2] + row[4]
    if not videos:
        raise DataError(f"{path} lists no videos; restore it, or delete it to have facetell make the splits")
    return videos


def _create_sample(path: Path, name: str, label: int, split: str, family: str, method: str) -> Sample:
    parts = _VIDEO_NAME.match(name)
    original = f"celebdf-{parts['target']}_{parts['scene']}" if parts else f"celebdf-{name}"
    people = " ".join(f"celebdf-{person}" for person in parts.group("target", "donor") if person) if parts else ""
    return Sample(path, label, split, original, original, "celebdf", family, method, name, identities=people)


def read_celebdf(root: Path) -> Listing | None:
    class_directories = [path for path in list_visible(root, "*/") if path.name.lower() in DIRECTORY_LABELS]
    has_test_list = (root / TEST_LIST).is_file()
    if not has_test_list and not class_directories:
        return None
    listing, test_videos = Listing(NAME), read_test_list(root / TEST_LIST) if has_test_list else {}
    if not has_test_list:
        listing.notes.append(f"{root / TEST_LIST} was not found, so facetell made the splits.")
    directories = {}
    for directory in class_directories:
        label = DIRECTORY_LABELS[directory.name.lower()]
        directories[directory] = (label, "swap", "Celeb-synthesis") if label else (label, "real", "")
        for scenario in list_visible(directory, "*/") if label else ():
            if family := SCENARIO_FAMILIES.get(scenario.name.lower()):
                directories |= {method: (label, family, method.name) for method in list_visible(scenario, "*/")}
    for directory, (label, family, method) in directories.items():
        for name, path in list_videos(directory).items():
            is_test = test_videos.pop(f"{directory.relative_to(root).as_posix()}/{name}".lower(), None)
            split = "test" if is_test else "train" if has_test_list else ""
            listing.entries.append(Entry(_create_sample(path, name, label, split, family, method)))
    listing.skipped = [(root / relative_path, MISSING) for relative_path in test_videos.values()]
    return listing
