"""A model card's figures, from the results of scans."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import get_corpus_directory
from facetell.arrays import Floats
from facetell.datasets.manifest import Sample
from facetell.inference.card import Figure, VerdictCounts
from facetell.inference.verdict import Verdict
from facetell.metrics.intervals import draw_bootstrap_metrics, estimate_means
from facetell.metrics.ranking import Ranking

type Result = dict[str, Any]
type Scanned = tuple[Sample, Result]


def list_news_photos(split: str) -> list[Path]:
    with (get_corpus_directory() / "photos.csv").open(encoding="utf-8") as file:
        return sorted({get_corpus_directory() / row["path"] for row in csv.DictReader(file) if row["split"] == split})


def get_probabilities(results: Sequence[Result]) -> Floats:
    """An unjudged face counts as 0.5, so that refusing difficult faces gains no AUC."""
    return np.array([0.5 if result["fake_probability"] is None else result["fake_probability"] for result in results])


def create_ranking(scanned: Sequence[Scanned]) -> Ranking:
    return Ranking(np.array([sample.label for sample, _ in scanned]), get_probabilities([r for _, r in scanned]))


def create_rate_figure(name: str, results: Sequence[Result], verdict: Verdict, unit: str) -> Figure:
    count = sum(result["verdict"] == verdict for result in results)
    return Figure(name=name, value=100 * count / len(results), basis=f"{count} of {len(results):,} {unit}")


def create_auc_figure(name: str, scanned: Sequence[Scanned]) -> Figure:
    """The interval resamples groups, but DFDC's pairs, since its test split has only four groups."""
    groups = [sample.pair if sample.source == "dfdc" else sample.group_key for sample, _ in scanned]
    auc = estimate_means(draw_bootstrap_metrics([create_ranking(scanned)], groups))["auc"]
    fake_count = sum(sample.label for sample, _ in scanned)
    counts = f"{len(scanned) - fake_count} real and {fake_count} fake crops"
    return Figure(
        name=name, value=100 * auc.value, basis=f"{counts}; 95 % interval {100 * auc.low:.1f} to {100 * auc.high:.1f}"
    )


def count_verdicts(scanned: Sequence[Scanned]) -> VerdictCounts:
    def count(label: int, *verdicts: Verdict) -> int:
        return sum(sample.label == label and result["verdict"] in verdicts for sample, result in scanned)

    return VerdictCounts(
        reals=count(0, *Verdict),
        reals_called_fake=count(0, Verdict.LIKELY_FAKE),
        reals_called_real=count(0, Verdict.LIKELY_REAL),
        fakes=count(1, *Verdict),
        fakes_called_fake=count(1, Verdict.LIKELY_FAKE),
        fakes_called_real=count(1, Verdict.LIKELY_REAL),
    )
