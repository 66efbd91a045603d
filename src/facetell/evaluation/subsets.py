"""Metrics of every detector on subsets of an evaluation set, and their mean over datasets."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from facetell.arrays import Booleans, Floats, Integers
from facetell.datasets.manifest import FAKE, REAL, Sample
from facetell.errors import DataError
from facetell.evaluation.evaluation_set import EvaluationSet
from facetell.evaluation.options import Level
from facetell.evaluation.predictions import Detectors, LevelScores
from facetell.metrics.intervals import Estimate, draw_bootstrap_metrics, estimate_differences, estimate_means
from facetell.metrics.ranking import Metric

type SubsetKind = Literal["dataset", "method", "mean", "pooled"]

ALL = "all"
MEAN = "mean"


@dataclass(frozen=True)
class SubsetMetrics:
    """The metrics of each detector on one subset, whose size is given by `reals`, `fakes` and `groups`.

    `differences` are those of each later detector from the first in `models`. `pooling` is set at video level.
    """

    level: Level
    subset: str
    kind: SubsetKind
    reals: int
    fakes: int
    groups: int
    pooling: dict[str, str]
    models: dict[str, dict[Metric, Estimate]]
    differences: dict[str, dict[Metric, Estimate]]


@dataclass(frozen=True)
class ScoredSubset:
    """Frames or videos, with their scores from every run of each detector."""

    level: Level
    name: str
    kind: SubsetKind
    members: Sequence[Sample]
    scores: Mapping[str, Sequence[LevelScores]]

    @cached_property
    def labels(self) -> Integers:
        return np.array([member.label for member in self.members])

    @property
    def has_both_classes(self) -> bool:
        return len(set(self.labels.tolist())) == 2

    @cached_property
    def draws(self) -> dict[str, Floats]:
        """Each detector's bootstrap draws, all from the same resamples."""
        rankings = [run.create_ranking(self.labels) for runs in self.scores.values() for run in runs]
        draws = draw_bootstrap_metrics(rankings, [member.group_key for member in self.members])
        boundaries = np.cumsum([len(runs) for runs in self.scores.values()])[:-1]
        return dict(zip(self.scores, np.split(draws, boundaries), strict=True))

    def select(self, name: str, kind: SubsetKind, mask: Booleans) -> ScoredSubset:
        members = list(itertools.compress(self.members, mask))
        scores = {detector: [run.select(mask) for run in runs] for detector, runs in self.scores.items()}
        return ScoredSubset(self.level, name, kind, members, scores)


def collect_levels(evaluation_set: EvaluationSet, detectors: Detectors, name: str = ALL) -> list[ScoredSubset]:
    """Return one subset per level: the members that every detector with that level has scored."""
    subsets = []
    for level in evaluation_set.indices_by_level:
        scores = {
            detector: [run.levels[level] for run in runs]
            for detector, runs in detectors.items()
            if all(level in run.levels for run in runs)
        }
        if scores:
            is_scored = np.all([~np.isnan(run.logits) for runs in scores.values() for run in runs], axis=0)
            if not is_scored.any():
                raise DataError(f"no {level} of {evaluation_set.selection.name} has a score from every detector")
            subset = ScoredSubset(level, name, "dataset", evaluation_set.get_members(level), scores)
            subsets.append(subset.select(name, "dataset", is_scored))
    return subsets


def _name_datasets(members: Sequence[Sample]) -> list[str]:
    """Return each member's source. A source with both classes in several manifests is one dataset per manifest."""
    label_counts = Counter(key[:2] for key in {(member.dataset, member.source, member.label) for member in members})
    manifest_counts = Counter(source for (_, source), count in label_counts.items() if count == 2)
    return [f"{m.dataset}/{m.source}" if manifest_counts[m.source] > 1 else m.source for m in members]


def partition_subset(subset: ScoredSubset, with_methods: bool = True) -> Iterator[ScoredSubset]:
    """Yield the whole, each source if there are several, and each method's fakes with its source's reals."""
    sources = np.array(_name_datasets(subset.members))
    methods = np.array([member.method for member in subset.members])
    source_names = sorted(set(sources.tolist()))
    yield subset.select(subset.name, "pooled" if len(source_names) > 1 else "dataset", np.ones(len(sources), bool))
    for source in source_names:
        is_in_source = sources == source
        if len(source_names) > 1:
            yield subset.select(source or "no source", "dataset", is_in_source)
        method_names = sorted(set(methods[is_in_source & (subset.labels == FAKE)].tolist()))
        for method in method_names if with_methods and len(method_names) > 1 else ():
            mask = is_in_source & ((subset.labels == REAL) | (methods == method))
            yield subset.select(f"{source}/{method or 'no method'}".removeprefix("/"), "method", mask)


def _measure_mean(subsets: Sequence[ScoredSubset], name: str, kind: SubsetKind) -> SubsetMetrics:
    """Average the draws with equal weight per subset, for the detectors that have scores on all of them."""
    draws = {
        detector: np.mean([subset.draws[detector] for subset in subsets], 0)
        for detector in subsets[0].scores
        if all(detector in subset.scores for subset in subsets)
    }
    detectors, labels = list(draws), np.concatenate([subset.labels for subset in subsets])
    poolings = {d: {run.pooling for subset in subsets for run in subset.scores[d] if run.pooling} for d in detectors}
    return SubsetMetrics(
        level=subsets[0].level,
        subset=name,
        kind=kind,
        reals=int((labels == REAL).sum()),
        fakes=int((labels == FAKE).sum()),
        groups=len({member.group_key for subset in subsets for member in subset.members}),
        pooling={detector: " or ".join(sorted(names)) for detector, names in poolings.items() if names},
        models={detector: estimate_means(draws[detector]) for detector in detectors},
        differences={
            detector: estimate_differences(draws[detector], draws[detectors[0]]) for detector in detectors[1:]
        },
    )


def measure_subsets(subsets: Sequence[ScoredSubset]) -> list[SubsetMetrics]:
    """Measure each subset. A level with several datasets of both classes also gets their unweighted mean."""
    results = []
    for level in dict.fromkeys(subset.level for subset in subsets):
        level_subsets = [subset for subset in subsets if subset.level == level]
        results += [_measure_mean([subset], subset.name, subset.kind) for subset in level_subsets]
        datasets = [subset for subset in level_subsets if subset.kind == "dataset" and subset.has_both_classes]
        if len(datasets) > 1:
            results.append(_measure_mean(datasets, MEAN, "mean"))
    return results
