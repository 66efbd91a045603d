"""Gives every entry of a listing a group and a split that does not leak."""

import copy
from collections.abc import Sequence

from facetell.datasets.grouping import infer_groups
from facetell.datasets.layouts.listing import Entry, Listing
from facetell.datasets.manifest import LABEL_NAMES, Sample
from facetell.datasets.splits import (
    DEFAULT_FRACTIONS,
    add_validation_split,
    find_linked_samples,
    find_split_leaks,
    split_by_group,
)
from facetell.text import format_count

_SPLIT_PRECEDENCE = ("", "train", "val", "test")


def _find_component_splits(samples: Sequence[Sample], include_identities: bool) -> list[str]:
    """Return, for each sample, the most held-out split among the samples that it is linked to."""
    components = find_linked_samples(samples, include_identities)
    splits: dict[int, str] = {}
    for component, sample in zip(components, samples, strict=True):
        splits[component] = max(splits.get(component, ""), sample.split, key=_SPLIT_PRECEDENCE.index)
    return [splits[component] for component in components]


def _get_grouped_samples(entries: Sequence[Entry], own_splits: bool) -> list[Sample]:
    samples = [copy.replace(entry.sample, split="") if own_splits else entry.sample for entry in entries]
    indices = [index for index, entry in enumerate(entries) if entry.names]
    grouped = infer_groups([samples[index] for index in indices], [entries[index].names for index in indices])
    for index, sample in zip(indices, grouped, strict=True):
        samples[index] = sample
    return samples


def _describe_splits(name: str, samples: Sequence[Sample], generated: Sequence[Sample]) -> list[str]:
    notes = []
    if generated:
        component_count = len(set(find_linked_samples(generated)))
        notes.append(
            f"Split {format_count(len(generated), 'item')} ({name}) 8:1:1, "
            f"in {format_count(component_count, 'group')} with no known person or source video in common."
        )
        present = {(sample.split, sample.label) for sample in samples}
        labels = sorted({sample.label for sample in samples})
        gaps = [f"{s} has no {LABEL_NAMES[n]}s" for s in DEFAULT_FRACTIONS for n in labels if (s, n) not in present]
        if gaps:
            notes.append(f"There are too few groups: {', '.join(gaps)}. `evaluate --split all` uses every item.")
    if person_count := len(find_split_leaks(samples, include_identities=True)):
        notes.append(
            f"The given splits of {name} have {format_count(person_count, 'person', 'people')} on both sides; "
            "--own-splits separates them."
        )
    return notes


def assign_splits(listing: Listing, own_splits: bool, seed: int) -> Listing:
    """Keep given splits unless `own_splits`, split the rest 8:1:1, and take val from train if there is none.

    Where given splits share a group, pair or video, only the most held-out entries are kept.
    """
    samples, skipped = _get_grouped_samples(listing.entries, own_splits), list(listing.skipped)
    kept = []
    for sample, split in zip(samples, _find_component_splits(samples, include_identities=False), strict=True):
        if sample.split in ("", split):
            kept.append(copy.replace(sample, split=split))
        else:
            skipped.append((sample.path, f"would leak: its group {sample.group_key} is also in {split}"))
    person_splits = _find_component_splits(kept, include_identities=True)
    kept = [copy.replace(s, split=s.split or split) for s, split in zip(kept, person_splits, strict=True)]
    generated = split_by_group([sample for sample in kept if not sample.split], DEFAULT_FRACTIONS, seed)
    assigned = {s.path: s for s in (*add_validation_split([s for s in kept if s.split], seed), *generated)}
    entries = [copy.replace(e, sample=assigned[e.sample.path]) for e in listing.entries if e.sample.path in assigned]
    notes = listing.notes + _describe_splits(listing.name, list(assigned.values()), generated)
    return Listing(listing.name, entries, skipped, notes)
