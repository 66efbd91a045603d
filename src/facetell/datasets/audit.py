"""Audits a dataset for leaks between splits, class imbalance and shortcuts."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facetell.arrays import Floats
from facetell.datasets.duplicates import compute_signature, find_near_duplicates
from facetell.datasets.manifest import FAKE, REAL, Sample
from facetell.datasets.shortcuts import compute_shortcut_features, measure_shortcuts
from facetell.datasets.splits import find_split_leaks
from facetell.errors import MediaError
from facetell.media.image import apply_orientation, open_image
from facetell.parallel import map_ordered
from facetell.progress import track_progress
from facetell.text_tables import TextTable

MAX_SHORTCUT_AUC = 0.7
MAX_LISTED_FINDINGS = 10
SPLIT_ORDER = ("train", "val", "test", "")


@dataclass(frozen=True)
class Duplicate:
    first: str
    second: str
    splits: tuple[str, str]
    similarity: float


@dataclass(frozen=True)
class AuditReport:
    """The fields are the keys of `--json`. `balance` counts reals and fakes by source and split."""

    crossings: dict[str, list[str]]
    duplicates: list[Duplicate]
    balance: dict[str, dict[str, tuple[int, int]]]
    shortcuts: dict[str, float]
    unreadable: dict[str, str]
    blank_split_count: int

    @property
    def problems(self) -> list[str]:
        counts = {
            "groups, pairs, videos or people cross splits": len(self.crossings),
            "images have a near-duplicate in another split": len(self.duplicates),
            "rows have no split, though others have one": self.blank_split_count,
            "files cannot be read": len(self.unreadable),
        }
        return [f"{count:,} {description}" for description, count in counts.items() if count] + [
            f"shortcut: {name} gives AUC {100 * auc:.1f}"
            for name, auc in self.shortcuts.items()
            if auc > MAX_SHORTCUT_AUC
        ]

    def create_tables(self) -> list[TextTable]:
        splits = [split for split in SPLIT_ORDER if any(split in counts for counts in self.balance.values())]
        balance_rows = [
            [source or "-", *("{:,} : {:,}".format(*counts.get(split, (0, 0))) for split in splits)]
            for source, counts in self.balance.items()
        ]
        shortcut_note = (
            f"Cross-validated by group. 50 is chance; above {100 * MAX_SHORTCUT_AUC:.0f} counts as a shortcut."
            if self.shortcuts
            else "Not measured: cross-validation needs at least two groups of each class."
        )
        findings = {
            "Crossing splits": [f"{name}: {', '.join(crossed)}" for name, crossed in self.crossings.items()],
            "Near-duplicates": [
                f"{d.first} ({d.splits[0]}) and {d.second} ({d.splits[1]}): {d.similarity:.2f}" for d in self.duplicates
            ],
            "Unreadable": [f"{path}: {reason}" for path, reason in self.unreadable.items()],
        }
        return [
            TextTable("Real : fake", ["Source", *(split or "no split" for split in splits)], balance_rows),
            TextTable(
                "AUC from file properties alone",
                ["Property", "AUC"],
                [[name, f"{100 * auc:.1f}"] for name, auc in self.shortcuts.items()],
                [shortcut_note],
            ),
            *(
                TextTable(f"{title} ({len(lines):,}; --json lists all)", [], [], lines[:MAX_LISTED_FINDINGS])
                for title, lines in findings.items()
                if lines
            ),
        ]


def _inspect_file(sample: Sample) -> tuple[list[float], Floats] | str:
    """Return the file's shortcut features and signature, or why it cannot be read."""
    try:
        with open_image(sample.path) as image:
            pixels = apply_orientation(image)
            return compute_shortcut_features(image, pixels, sample.path.stat().st_size), compute_signature(pixels)
    except MediaError as error:
        return str(error)


def _format_path(sample: Sample, root: Path) -> str:
    return str(sample.path.relative_to(root) if sample.path.is_relative_to(root) else sample.path)


def _find_duplicates(samples: Sequence[Sample], signatures: Floats, root: Path) -> list[Duplicate]:
    indices = {split: [i for i, s in enumerate(samples) if s.split == split] for split in ("test", "val", "train")}
    duplicates = []
    for first, second in itertools.combinations(filter(indices.get, indices), 2):
        matches = find_near_duplicates(signatures[indices[first]], signatures[indices[second]])
        for query, (match, similarity) in matches.items():
            query_path, match_path = (
                _format_path(samples[index], root) for index in (indices[first][query], indices[second][match])
            )
            duplicates.append(Duplicate(query_path, match_path, (first, second), similarity))
    return sorted(duplicates, key=lambda duplicate: -duplicate.similarity)


def audit_samples(samples: Sequence[Sample], root: Path) -> AuditReport:
    """Audit `samples`, reporting paths relative to `root`."""
    readable, features, signatures, unreadable = [], [], [], {}
    results = track_progress(map_ordered(_inspect_file, samples, prefetch_count=32), "Reading", len(samples))
    for sample, result in zip(samples, results, strict=True):
        if isinstance(result, str):
            unreadable[_format_path(sample, root)] = result
        else:
            readable.append(sample)
            features.append(result[0])
            signatures.append(result[1])
    counts = Counter((sample.source, sample.split, sample.label) for sample in samples)
    balance: dict[str, dict[str, tuple[int, int]]] = {}
    for source, split, _ in sorted(counts):
        balance.setdefault(source, {})[split] = (counts[source, split, REAL], counts[source, split, FAKE])
    blank_split_count = sum(not sample.split for sample in samples)
    return AuditReport(
        find_split_leaks(samples, include_identities=True),
        _find_duplicates(readable, np.array(signatures), root),
        balance,
        measure_shortcuts(readable, np.array(features)),
        unreadable,
        blank_split_count if blank_split_count < len(samples) else 0,
    )
