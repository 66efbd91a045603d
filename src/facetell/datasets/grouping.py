"""Infers from file and directory names which media show the same person or come from the same video."""

import copy
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from facetell.datasets.identifiers import normalize_identifier
from facetell.datasets.manifest import FAKE, LABEL_NAMES, REAL, Sample
from facetell.datasets.splits import find_components
from facetell.media.formats import VIDEO_SUFFIXES

# Fewer distinct names than these denote collections, such as cameras or datasets, not people or videos.
MIN_DIRECTORY_COUNT, MIN_PREFIX_COUNT = 3, 5
_FRAME_SUFFIX = re.compile(r"(?i)(?P<prefix>.+?)[ _.-]+((?P<word>frame)[_-]?|f)?\d+")

type Tokens = tuple[str, ...]


@dataclass
class _Item:
    """`names` holds the directories below the class directory, then the file's stem."""

    sample: Sample
    names: list[str]

    @property
    def is_video(self) -> bool:
        return self.sample.path.suffix.lower() in VIDEO_SUFFIXES


def tokenize_name(name: str) -> Tokens:
    return tuple(re.findall(r"[^\W_]+", normalize_identifier(name)))


def _tokenize_without_class(name: str) -> Tokens:
    return tuple(token for token in tokenize_name(name) if token not in LABEL_NAMES) or (name,)


def _find_originals(name: str, real_names: set[Tokens], is_video: bool) -> set[Tokens]:
    """Return the `real_names` in a fake's `name`: `000_003` holds 000 and 003, and `id0_id5_0001` holds id0_0001.

    An image's name must start with one, because numbers elsewhere in it are usually seeds or counters.
    """
    tokens = _tokenize_without_class(name)
    without_donor = tokens[:1] + tokens[2:]
    prefixes = {variant[:end] for variant in (tokens, without_donor) for end in range(1, len(variant) + 1)}
    if not is_video and real_names.isdisjoint(prefixes):
        return set()
    runs = {tokens[start:end] for end in range(len(tokens) + 1) for start in range(1, end)}
    return real_names & (prefixes | runs)


def _strip_collections(items: Sequence[_Item], other_class_names: set[Tokens]) -> None:
    """Remove a first level of one or two directories that hold videos or further directories."""
    if len({item.names[0] for item in items if len(item.names) > 1}) < MIN_DIRECTORY_COUNT:
        for item in items:
            has_level = len(item.names) > (1 if item.is_video else 2)
            if has_level and _tokenize_without_class(item.names[0]) not in other_class_names:
                del item.names[0]


def _strip_frame_numbers(items: Sequence[_Item]) -> bool:
    """Reduce top-level images such as `clip7_0012.jpg` or `Ada_Lovelace_3.jpg` to their prefix; return True if any."""
    images = [item for item in items if len(item.names) == 1 and not item.is_video]
    matches = [(item, match) for item in images if (match := _FRAME_SUFFIX.fullmatch(item.names[0]))]
    has_many_prefixes = len({match["prefix"] for _, match in matches}) >= MIN_PREFIX_COUNT
    frames = [(item, match) for item, match in matches if has_many_prefixes or match["word"]]
    for item, match in frames:
        item.names.insert(0, match["prefix"])
    return bool(frames)


def _strip_methods(fakes: Sequence[_Item], real_names: set[Tokens]) -> None:
    """Treat a directory as a method if it is not named after a real item but most of its contents are."""
    votes: Counter[str] = Counter()
    for item in fakes:
        if len(item.names) > 1 and not _find_originals(item.names[0], real_names, False):
            is_frame = len(item.names) == 2 and not item.is_video and item.names[1].isdecimal()
            has_original = not is_frame and _find_originals(item.names[1], real_names, item.is_video)
            votes[item.names[0]] += 1 if has_original else -1
    for item in fakes:
        if len(item.names) > 1 and votes[item.names[0]] > 0:
            item.sample = copy.replace(item.sample, method=item.sample.method or item.names[0])
            del item.names[0]


def _iterate_keys(item: _Item, real_names: set[Tokens]) -> Iterator[Hashable]:
    tokens = _tokenize_without_class(item.names[0])
    yield tokens
    yield from (token for token in tokens if re.fullmatch(r"id\d+", token))
    if item.sample.label == FAKE:
        yield from _find_originals(item.names[0], real_names, item.is_video)


def _assign_groups(items: Sequence[_Item], prefix: str) -> None:
    reals, fakes = ([item for item in items if item.sample.label == label] for label in (REAL, FAKE))
    _strip_collections(reals, {_tokenize_without_class(item.names[0]) for item in fakes if len(item.names) > 1})
    are_reals_frames = _strip_frame_numbers(reals)
    real_names = {_tokenize_without_class(item.names[0]) for item in reals}
    _strip_methods(fakes, real_names)
    _strip_collections(fakes, real_names)
    # Unless the real images are frames too, the last number of a fake that names its original is the donor.
    _strip_frame_numbers([f for f in fakes if are_reals_frames or not _find_originals(f.names[0], real_names, False)])
    components = find_components([list(_iterate_keys(item, real_names)) for item in items])
    names: dict[int, str] = {}
    for component, item in zip(components, items, strict=True):
        names[component] = min(names.get(component, item.names[0]), item.names[0], key=lambda name: (len(name), name))
    for component, item in zip(components, items, strict=True):
        item.sample = copy.replace(item.sample, group=prefix + names[component])


def infer_groups(samples: Sequence[Sample], names: Sequence[Sequence[str]]) -> list[Sample]:
    """Set each sample's `group` from its `names`: the directories below its class directory, then its stem.

    Names are compared within a split, since numbering often restarts in each.
    """
    items = [_Item(sample, list(sample_names)) for sample, sample_names in zip(samples, names, strict=True)]
    items_by_split = defaultdict(list)
    for item in items:
        items_by_split[item.sample.split].append(item)
    for split, split_items in items_by_split.items():
        _assign_groups(split_items, f"{split}/" if split else "")
    return [item.sample for item in items]


def get_default_names(samples: Sequence[Sample]) -> list[tuple[str, ...]]:
    """Return names for `infer_groups` where no class directory is known: the video, directory or file name."""
    directory_counts = Counter(label for label, _ in {(sample.label, sample.path.parent) for sample in samples})

    def get_names(sample: Sample) -> tuple[str, ...]:
        is_image = sample.path.suffix.lower() not in VIDEO_SUFFIXES
        if is_image and not sample.video and directory_counts[sample.label] >= MIN_PREFIX_COUNT:
            return sample.path.parent.name, sample.path.stem
        return (sample.video or sample.path.stem,)

    return [get_names(sample) for sample in samples]
