"""Splits that keep related samples together."""

import copy
import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from facetell.datasets.identifiers import normalize_identifier
from facetell.datasets.manifest import FAKE, REAL, Sample
from facetell.errors import DataError

DEFAULT_FRACTIONS = {"train": 0.8, "val": 0.1, "test": 0.1}
TRAIN_AND_VAL = {"train": 0.9, "val": 0.1}
# A smaller split may exceed its share by this factor, since a component cannot be divided.
MAX_OVERSHOOT = 1.25


def find_components(key_sets: Sequence[Sequence[Hashable]]) -> list[int]:
    """Return, for each of `key_sets`, the lowest index among those that it is connected to through shared keys."""
    parents = list(range(len(key_sets)))

    def find_root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    first_indices: dict[Hashable, int] = {}
    for index, keys in enumerate(key_sets):
        for key in keys:
            roots = find_root(index), find_root(first_indices.setdefault(key, index))
            parents[max(roots)] = min(roots)
    return [find_root(index) for index in range(len(parents))]


def _iterate_links(sample: Sample, include_identities: bool) -> Iterator[tuple[tuple[str, str, int], str]]:
    """Yield the normalized key and the name of each unit that `sample` must share its split with."""
    video = sample.video and "/".join(filter(None, (sample.source, sample.method, sample.video)))
    people = [("person", name) for name in sample.identities.split()] if include_identities else []
    for kind, name in (("group", sample.group), ("pair", sample.pair), ("video", video), *people):
        if name:
            yield (kind, normalize_identifier(name), sample.label if kind == "video" else 0), name


def find_linked_samples(samples: Sequence[Sample], include_identities: bool = True) -> list[int]:
    """Return each sample's component: all that a group, pair, video or person connects it to."""
    return find_components(
        [[sample.group_key, *(key for key, _ in _iterate_links(sample, include_identities))] for sample in samples]
    )


def _compute_shuffle_key(name: str, seed: int) -> bytes:
    return hashlib.sha256(f"{seed}/{name}".encode(errors="backslashreplace")).digest()


def split_names(weights: Mapping[str, int], fractions: Mapping[str, float], seed: int = 0) -> dict[str, str]:
    """Assign each name in `weights` to a split, approximating `fractions`. No split is empty while names suffice."""
    remaining = dict.fromkeys(sorted(weights, key=lambda name: _compute_shuffle_key(name, seed)))
    largest_split, *smaller_splits = sorted(fractions, key=lambda split: -fractions[split])
    splits = {}
    for split in smaller_splits:
        target_weight, weight = max(1, round(sum(weights.values()) * fractions[split] / sum(fractions.values()))), 0
        names = []
        for name in remaining:
            if weight < target_weight and weight + weights[name] <= target_weight * MAX_OVERSHOOT:
                names.append(name)
                weight += weights[name]
        for name in (names or sorted(remaining, key=weights.__getitem__)[:1])[: len(remaining) - 1]:
            splits[name] = split
            del remaining[name]
    return splits | dict.fromkeys(remaining, largest_split)


def split_by_group(samples: Sequence[Sample], fractions: Mapping[str, float], seed: int = 0) -> list[Sample]:
    """Give every sample a new split, with `fractions` counted in groups. Linked samples stay together.

    Real, fake and mixed components are split separately, so that each split gets both classes.
    """
    components = find_linked_samples(samples)
    groups, labels = defaultdict(set), defaultdict(set)
    for component, sample in zip(components, samples, strict=True):
        groups[component].add(sample.group_key)
        labels[component].add(sample.label)
    names = {component: min(members) for component, members in groups.items()}
    splits: dict[str, str] = {}
    for stratum in ({REAL}, {FAKE}, {REAL, FAKE}):
        weights = {names[component]: len(groups[component]) for component in groups if labels[component] == stratum}
        splits |= split_names(weights, fractions, seed)
    return [copy.replace(s, split=splits[names[component]]) for component, s in zip(components, samples, strict=True)]


def add_validation_split(samples: Sequence[Sample], seed: int = 0) -> list[Sample]:
    """Move a tenth of the training groups to val, unless `samples` has a val split."""
    if any(sample.split == "val" for sample in samples):
        return list(samples)
    resplit = iter(split_by_group([sample for sample in samples if sample.split == "train"], TRAIN_AND_VAL, seed))
    return [next(resplit) if sample.split == "train" else sample for sample in samples]


def find_split_leaks(samples: Iterable[Sample], include_identities: bool = False) -> dict[str, list[str]]:
    """Return the splits of each group, pair, video and, optionally, person that is in more than one."""
    splits, spellings = defaultdict(set), defaultdict(set)
    for sample in samples:
        for key, name in _iterate_links(sample, include_identities) if sample.split else ():
            splits[key].add(sample.split)
            spellings[key].add(name)
    return {
        f"{key[0]} {' or '.join(f"'{name}'" for name in sorted(spellings[key]))}": sorted(key_splits)
        for key, key_splits in splits.items()
        if len(key_splits) > 1
    }


def validate_split_separation(samples: Iterable[Sample]) -> None:
    if leaks := find_split_leaks(samples):
        name, splits = next(iter(leaks.items()))
        others = f" ({len(leaks) - 1:,} more like it)" if len(leaks) > 1 else ""
        raise DataError(f"the {name} is in both {' and '.join(splits)}{others}; each must stay in one split")


def sample_per_class(samples: Sequence[Sample], limit: int, seed: int = 0) -> list[Sample]:
    """Return at most `limit` random samples of each class, in their original order."""
    rng, labels = np.random.default_rng(seed), np.array([sample.label for sample in samples])
    indices = [rng.permutation(np.flatnonzero(labels == label))[:limit] for label in (REAL, FAKE)]
    return [samples[index] for index in np.sort(np.concatenate(indices)).tolist()]
