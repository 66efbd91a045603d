"""The terminal tables of `evaluate`: every subset and metric, one table per detector."""

from collections.abc import Mapping, Sequence

from facetell.evaluation.notes import describe_estimates, get_run_counts
from facetell.evaluation.robustness import Robustness
from facetell.evaluation.subsets import SubsetMetrics
from facetell.metrics.formatting import format_estimate, format_p_value, format_value
from facetell.metrics.intervals import Estimate
from facetell.metrics.ranking import METRIC_LABELS, Metric
from facetell.text_tables import TextTable

SUBSET_LABELS = {"mean": "mean over datasets", "pooled": "all, pooled"}
KIND_ORDER = {"mean": 1, "pooled": 2}


def _format_metrics(estimates: Mapping[Metric, Estimate], sign: str = "") -> list[str]:
    return [(format_estimate if metric == "auc" else format_value)(value, sign) for metric, value in estimates.items()]


def _get_subset_label(result: SubsetMetrics) -> str:
    return SUBSET_LABELS.get(result.kind, result.subset)


def _create_detector_table(results: Sequence[SubsetMetrics], detector: str, data_name: str) -> TextTable:
    rows = [
        [
            _get_subset_label(result),
            f"{result.level}, {result.pooling[detector]}" if detector in result.pooling else result.level,
            *(f"{count:,}" for count in (result.reals, result.fakes, result.groups)),
            *_format_metrics(result.models[detector]),
        ]
        for result in results
        if detector in result.models
    ]
    header = ["Subset", "Level", "Real", "Fake", "Groups", *METRIC_LABELS.values()]
    return TextTable(f"{detector} on {data_name}", header, rows)


def _create_difference_tables(results: Sequence[SubsetMetrics], data_name: str) -> list[TextTable]:
    rows_by_title: dict[str, list[list[str]]] = {}
    for result in results:
        for detector, estimates in result.differences.items():
            auc = estimates["auc"]
            coverage = f", covering the {covers}" if (covers := estimates["accuracy"].covers) else ""
            title = f"Paired difference, {detector} less {next(iter(result.models))} on {data_name}{coverage}"
            auc_cell, *other_cells = _format_metrics(estimates, "+")
            row = [_get_subset_label(result), result.level, auc_cell, format_p_value(auc), *other_cells]
            rows_by_title.setdefault(title, []).append(row)
    auc_label, *other_labels = METRIC_LABELS.values()
    header = ["Subset", "Level", auc_label, "p (AUC)", *other_labels]
    return [TextTable(title, header, rows) for title, rows in rows_by_title.items()]


def create_subset_tables(results: Sequence[SubsetMetrics], data_name: str) -> list[TextTable]:
    """Return one table per detector, then one per difference from the first detector."""
    results = sorted(results, key=lambda result: (result.level, KIND_ORDER.get(result.kind, 0)))
    detector_tables = [_create_detector_table(results, detector, data_name) for detector in get_run_counts(results)]
    return detector_tables + _create_difference_tables(results, data_name)


def create_robustness_table(robustness: Robustness, data_name: str) -> TextTable:
    detectors = list(next(iter(robustness.aucs.values())))
    rows = [
        [f"{kind}: {strength}", *(format_estimate(aucs[detector][strength]) for detector in detectors)]
        for kind, aucs in robustness.aucs.items()
        for strength in aucs[detectors[0]]
    ]
    return TextTable(f"AUC under degradation on {data_name}, {robustness.basis}", ["Degradation", *detectors], rows)


def describe_subset_tables(results: Sequence[SubsetMetrics]) -> list[str]:
    notes = [describe_estimates(get_run_counts(results).values(), METRIC_LABELS)]
    if any(not (result.reals and result.fakes) for result in results):
        notes.append("A subset of one class has only accuracies, and is in no mean over datasets.")
    if any(result.kind == "pooled" for result in results):
        notes.append("A pooled row ranks all datasets together, so score offsets between them distort it.")
    return notes
