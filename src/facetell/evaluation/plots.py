"""Plots of scores: ROC, reliability, robustness and an experiment's estimates."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from facetell.arrays import Floats
from facetell.evaluation.robustness import Robustness
from facetell.evaluation.subsets import ScoredSubset, SubsetMetrics
from facetell.metrics.intervals import Estimate
from facetell.metrics.ranking import METRIC_LABELS, Metric, Ranking
from facetell.plotting.figures import COLOURS, create_figure

LINE_STYLES = ("-", "--", ":")


def _convert_to_percent(estimates: Sequence[Estimate]) -> Floats:
    """Return the values, lower bounds and upper bounds, NaN where undefined."""
    return 100 * np.array([(estimate.value, estimate.low, estimate.high) for estimate in estimates], float).T


def _describe_subset(heading: str, real_count: int, fake_count: int) -> str:
    return f"{heading}\n{real_count:,} real, {fake_count:,} fake"


def _iterate_curves(
    subsets: Mapping[str, ScoredSubset], grid: Any, metric: Metric
) -> Iterator[tuple[Any, Ranking, dict[str, Any]]]:
    """Yield a row of axes, a ranking and line options for every run. The runs of a detector share a legend entry."""
    detectors = list(dict.fromkeys(detector for subset in subsets.values() for detector in subset.scores))
    for row, (heading, subset) in zip(grid, subsets.items(), strict=True):
        row[0].set_title(_describe_subset(heading, *np.bincount(subset.labels).tolist()))
        for detector, runs in subset.scores.items():
            rankings = [run.create_ranking(subset.labels) for run in runs]
            value = 100 * np.mean([ranking.compute_metrics()[metric] for ranking in rankings])
            details = [runs[0].pooling, f"mean of {len(runs)} runs" if len(runs) > 1 else None]
            label = ", ".join(filter(None, [f"{detector}: {METRIC_LABELS[metric]} {value:.1f}", *details]))
            style_index, colour_index = divmod(detectors.index(detector), len(COLOURS))
            options = {"color": COLOURS[colour_index], "linestyle": LINE_STYLES[style_index % len(LINE_STYLES)]}
            for index, ranking in enumerate(rankings):
                # Matplotlib hides a label that starts with an underscore.
                yield row, ranking, options | {"linewidth": 1.2, "label": None if index else f" {label}"}


def plot_roc(path: Path, title: str, subsets: Mapping[str, ScoredSubset]) -> None:
    """Plot one row per subset: the whole curves, and their low false positive range."""
    with create_figure(path, f"ROC\n{title}", (len(subsets), 2), (4.8, 4)) as grid:
        for row, ranking, options in _iterate_curves(subsets, grid, "auc"):
            for axes in row:
                axes.plot(*100 * ranking.compute_roc(), **options)
        for full_axes, zoomed_axes in grid:
            full_axes.plot([0, 100], [0, 100], ":", color="grey")
            full_axes.set(
                xlabel="False positive rate (%)", ylabel="True positive rate (%)", xlim=(-1, 100), ylim=(0, 101)
            )
            zoomed_axes.set(xlabel="False positive rate (%), enlarged", xlim=(-0.1, 10), ylim=(0, 101))
            full_axes.legend(loc="lower right", fontsize="x-small")


def plot_reliability(path: Path, title: str, subsets: Mapping[str, ScoredSubset]) -> None:
    with create_figure(path, f"Reliability, classes balanced\n{title}", (len(subsets), 2), (4.8, 4)) as grid:
        for (curve_axes, bin_axes), ranking, options in _iterate_curves(subsets, grid, "calibration_error"):
            bin_fractions, mean_probabilities, fake_fractions = ranking.compute_reliability()
            curve_axes.plot(mean_probabilities, fake_fractions, marker="o", **options)
            bin_axes.plot(mean_probabilities, 100 * bin_fractions, marker="o", **options)
        for curve_axes, bin_axes in grid:
            curve_axes.plot([0, 1], [0, 1], ":", color="grey")
            curve_axes.set(xlabel="Fake probability", ylabel="Fraction that is fake")
            bin_axes.set(xlabel="Fake probability", ylabel="Samples in the bin (%)", xlim=(0, 1), ylim=(0, None))
            curve_axes.legend(loc="upper left", fontsize="x-small")


def plot_robustness(path: Path, title: str, robustness: Robustness) -> None:
    title = f"Robustness, with 95 % intervals\n{title}, {robustness.basis}"
    with create_figure(path, title, (1, len(robustness.aucs)), (3, 3.2), sharey=True) as (row,):
        for axes, (kind, aucs) in zip(row, robustness.aucs.items(), strict=True):
            for detector, estimates in aucs.items():
                values, lows, highs = _convert_to_percent(list(estimates.values()))
                axes.plot(list(estimates), values, "o-", label=f" {detector}")
                axes.fill_between(list(estimates), lows, highs, alpha=0.15)
            axes.set(xlabel=kind)
            axes.grid(axis="y", alpha=0.3)
        row[0].set(ylabel="AUC (%)")
        row[0].legend(loc="lower left")


def plot_estimates(path: Path, title: str, results: Mapping[str, SubsetMetrics], metric: Metric) -> None:
    """Plot one panel per result, with each detector's mean, interval and single runs."""
    detectors = list(dict.fromkeys(detector for result in results.values() for detector in result.models))
    title += f"\n{METRIC_LABELS[metric]} with 95 % intervals; crosses are single seeds"
    axes_inches = (3 + 2.5 / len(results), 1.4 + 0.42 * len(detectors))
    with create_figure(path, title, (1, len(results)), axes_inches, sharex=True, sharey=True) as (row,):
        for axes, (heading, result) in zip(row, results.items(), strict=True):
            indices = [detectors.index(detector) for detector in result.models]
            estimates = [model[metric] for model in result.models.values()]
            values, lows, highs = _convert_to_percent(estimates)
            axes.hlines(indices, lows, highs)
            axes.plot(values, indices, "o")
            for index, estimate in zip(indices, estimates, strict=True):
                if len(run_values := 100 * np.array(estimate.run_values)) > 1:
                    axes.plot(run_values, np.full(len(run_values), index), "x", color=COLOURS[1])
            axes.set(title=_describe_subset(heading, result.reals, result.fakes), xlabel=f"{METRIC_LABELS[metric]} (%)")
            axes.grid(axis="x", alpha=0.3)
        row[0].set_yticks(range(len(detectors)), detectors, size="small")
        row[0].set_ylim(len(detectors) - 0.5, -0.5)
