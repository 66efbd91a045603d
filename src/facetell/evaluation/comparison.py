"""Tables for a paper: detectors as rows, datasets as columns, and paired tests."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from facetell.evaluation.latex import GroupedTable, format_latex
from facetell.evaluation.notes import describe_estimates, get_run_counts
from facetell.evaluation.options import Level
from facetell.evaluation.subsets import SubsetMetrics
from facetell.files import write_text
from facetell.metrics.formatting import UNDEFINED, format_estimate, format_interval, format_p_value, format_value
from facetell.metrics.intervals import Estimate
from facetell.metrics.ranking import ERROR_METRICS, METRIC_LABELS, Metric
from facetell.text_tables import TextTable

MAX_METRIC_COLUMNS = 8  # Further metrics continue in another table, so that each fits a page or a terminal.
NO_DATA = "no data"
MEAN_HEADING = "Mean over datasets"


@dataclass(frozen=True)
class Comparison:
    """`results` holds each level's columns by heading; None marks a dataset that is missing.

    `published` holds quoted frame-level figures in per cent, by detector, heading and metric.
    """

    title: str
    detectors: Sequence[str]
    results: Mapping[Level, Mapping[str, SubsetMetrics | None]]
    metrics: Sequence[Metric]
    parameter_counts: Mapping[str, int]
    notes: Sequence[str]
    with_differences: bool = True
    published: Mapping[str, Mapping[str, Mapping[Metric, float]]] = field(default_factory=dict)


def _find_best_indices(estimates: Sequence[Estimate | None], metric: Metric) -> list[int]:
    """Return the indices of the best values as they are printed, if at least two are defined."""
    values = {i: round(100 * e.value, 1) for i, e in enumerate(estimates) if e and e.value is not None}
    if len(values) < 2:
        return []
    best_value = (min if metric in ERROR_METRICS else max)(values.values())
    return [index for index, value in values.items() if value == best_value]


def _create_leading_columns(
    comparison: Comparison, detectors: Sequence[str], results: Sequence[SubsetMetrics]
) -> dict[tuple[str, str], list[str]]:
    run_counts = get_run_counts(results)
    poolings = {detector: pooling for result in results for detector, pooling in result.pooling.items()}
    optional_columns = {
        "Parameters": {detector: f"{count:,}" for detector, count in comparison.parameter_counts.items()},
        "Runs": {name: str(count) for name, count in run_counts.items() if max(run_counts.values()) > 1},
        "Pooling": poolings,
    }
    names = [name if name in comparison.detectors else f"{name} (quoted only)" for name in detectors]
    return {("", "Model"): names} | {
        ("", heading): [cells.get(detector, "") for detector in detectors]
        for heading, cells in optional_columns.items()
        if cells
    }


def _describe_counts(results: Mapping[str, SubsetMetrics | None]) -> str:
    counts = (
        f"{heading}: {result.reals:,} real, {result.fakes:,} fake, {result.groups:,} groups"
        for heading, result in results.items()
        if result and result.kind != "mean"
    )
    return "; ".join(counts) + "."


def _create_metric_table(
    comparison: Comparison, level: Level, metrics: Sequence[Metric], with_intervals: bool
) -> GroupedTable:
    results = comparison.results[level]
    measured_results = [result for result in results.values() if result]
    published = comparison.published if level == "frame" else {}
    detectors = list(dict.fromkeys([*comparison.detectors, *published]))
    columns, bold_cells = _create_leading_columns(comparison, detectors, measured_results), set()
    format_cell = format_estimate if with_intervals else format_value
    for (heading, result), metric in itertools.product(results.items(), metrics):
        estimates = [result.models[name][metric] if result and name in result.models else None for name in detectors]
        bold_cells |= {(index, len(columns)) for index in _find_best_indices(estimates, metric)}
        columns[heading, METRIC_LABELS[metric]] = [
            format_cell(estimate) if estimate else NO_DATA if name in comparison.detectors else ""
            for name, estimate in zip(detectors, estimates, strict=True)
        ]
        figures = [published.get(name, {}).get(heading, {}).get(metric) for name in detectors]
        if any(figure is not None for figure in figures):
            cells = ["" if figure is None else f"{figure:.2f}" for figure in figures]
            columns[heading, f"{METRIC_LABELS[metric]}, published"] = cells
    legend = describe_estimates(get_run_counts(measured_results).values(), metrics, with_intervals)
    rows, notes = list(zip(*columns.values(), strict=True)), [legend, _describe_counts(results)]
    return GroupedTable(f"{comparison.title} ({level} level)", list(columns), rows, notes, bold_cells)


def _create_metric_tables(comparison: Comparison, with_intervals: bool) -> Iterator[GroupedTable]:
    column_limit = MAX_METRIC_COLUMNS // (2 if with_intervals else 1)
    for level, results in comparison.results.items():
        for metrics in itertools.batched(comparison.metrics, max(1, column_limit // len(results)), strict=False):
            yield _create_metric_table(comparison, level, metrics, with_intervals)


def _create_difference_tables(comparison: Comparison, minus_sign: str) -> Iterator[GroupedTable]:
    if not comparison.with_differences:
        return
    headings = ["Comparison", "Dataset", "Difference", "95 % interval", "p", "Covers"]
    note = "In percentage points. Two-sided p, not corrected for multiple comparisons."
    for (level, results), metric in itertools.product(comparison.results.items(), comparison.metrics):
        rows = [
            [
                f"{detector} less {next(iter(result.models))}",
                heading,
                format_value(replace(estimate, deviation=None), "+").replace("-", minus_sign),
                format_interval(estimate, "+").replace("-", minus_sign),
                format_p_value(estimate),
                estimate.covers or UNDEFINED,
            ]
            for detector in comparison.detectors
            for heading, result in results.items()
            if result and (estimate := result.differences.get(detector, {}).get(metric))
        ]
        if rows:
            title = f"Paired differences in {METRIC_LABELS[metric]} ({level} level)"
            yield GroupedTable(title, [("", heading) for heading in headings], rows, [note])


def create_comparison_tables(comparison: Comparison) -> list[TextTable]:
    """Return the tables for the terminal and Markdown, with intervals. The general notes follow the last."""
    tables = [*_create_metric_tables(comparison, with_intervals=True), *_create_difference_tables(comparison, "-")]
    tables[-1] = replace(tables[-1], notes=[*tables[-1].notes, *comparison.notes])
    return [
        TextTable(table.title, [" ".join(filter(None, column)) for column in table.columns], table.rows, table.notes)
        for table in tables
    ]


def write_comparison(comparison: Comparison, stem: Path) -> None:
    """Write `stem`.md and `stem`.tex."""
    sections = (f"# {table.title}\n\n{table.format_markdown()}" for table in create_comparison_tables(comparison))
    write_text(Path(f"{stem}.md"), "\n".join(sections))
    metric_tables = [
        replace(table, notes=[*table.notes, *comparison.notes])
        for table in _create_metric_tables(comparison, with_intervals=False)
    ]
    difference_tables = _create_difference_tables(comparison, "\N{MINUS SIGN}")
    write_text(Path(f"{stem}.tex"), format_latex([*metric_tables, *difference_tables]))
