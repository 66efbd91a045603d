"""The score files, tables and figures in an evaluation's output directory."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from facetell.datasets.manifest import LABEL_NAMES
from facetell.datasets.tables import write_table
from facetell.evaluation.comparison import MEAN_HEADING, Comparison, write_comparison
from facetell.evaluation.evaluation_set import EvaluationSet, is_video_file
from facetell.evaluation.options import FigureFormat, Level
from facetell.evaluation.plots import plot_reliability, plot_robustness, plot_roc
from facetell.evaluation.predictions import Detectors
from facetell.evaluation.result import EvaluationResult
from facetell.evaluation.subsets import ScoredSubset, SubsetMetrics
from facetell.metrics.ranking import Metric
from facetell.text import escape_csv_formula

DESCRIPTOR_COLUMNS = ("source", "method", "group", "video")
SCORE_FILE_NAMES: dict[Level, str] = {"frame": "scores.csv", "video": "video-scores.csv"}
POOLED_HEADING = "All, pooled"


def _iterate_score_rows(
    evaluation_set: EvaluationSet, detectors: Detectors, level: Level
) -> Iterator[dict[str, object]]:
    members, has_one_root = evaluation_set.get_members(level), len(evaluation_set.selection.manifests) == 1
    runs = [(name, run) for name, runs in detectors.items() for run in runs if level in run.levels]
    for name, run in runs:
        scores = run.levels[level]
        for member, probability, logit in zip(members, scores.probabilities, scores.logits, strict=True):
            path = member.relative_path if has_one_root else str(member.path)
            texts = {column: getattr(member, column) for column in DESCRIPTOR_COLUMNS} | {
                "path": path if level == "frame" or is_video_file(member) else "",
                "label": LABEL_NAMES[member.label],
                "model": name,
                "run": run.reference,
            }
            numbers = {} if np.isnan(logit) else {"fake_probability": float(probability), "logit": float(logit)}
            yield {**{column: escape_csv_formula(text) for column, text in texts.items()}, **numbers}


def write_scores(directory: Path, evaluation_set: EvaluationSet, detectors: Detectors) -> None:
    columns = ["path", "label", *DESCRIPTOR_COLUMNS, "model", "fake_probability", "logit", "run"]
    for level in evaluation_set.indices_by_level:
        write_table(directory / SCORE_FILE_NAMES[level], columns, _iterate_score_rows(evaluation_set, detectors, level))


def _select_columns(results: Sequence[SubsetMetrics], whole_heading: str) -> dict[str, SubsetMetrics]:
    """Select the datasets of both classes and their mean. The pooled set stands in for datasets of one class."""
    datasets = [result for result in results if result.kind == "dataset"]
    if len(datasets) == 1:
        return {whole_heading: datasets[0]}
    columns = {result.subset: result for result in datasets if result.reals and result.fakes}
    is_complete, results_by_kind = len(columns) == len(datasets), {result.kind: result for result in results}
    if "mean" in results_by_kind:
        columns[MEAN_HEADING] = results_by_kind["mean"]
    if not is_complete:
        columns[POOLED_HEADING] = results_by_kind["pooled"]
    return columns


def write_tables_and_figures(
    directory: Path,
    result: EvaluationResult,
    subsets: Sequence[ScoredSubset],
    metrics: Sequence[Metric],
    parameter_counts: Mapping[str, int],
    figure_format: FigureFormat,
) -> None:
    columns_by_level = {}
    for index, level in enumerate(dict.fromkeys(subset.level for subset in subsets)):
        level_subsets = {(subset.name, subset.kind): subset for subset in subsets if subset.level == level}
        whole_heading = next(iter(level_subsets.values())).members[0].source or "All"
        findings = [finding for finding in result.findings if finding.level == level]
        columns_by_level[level] = columns = _select_columns(findings, whole_heading)
        curve_subsets = {
            heading: subset
            for heading, column in columns.items()
            if (subset := level_subsets.get((column.subset, column.kind))) and subset.has_both_classes
        }
        if curve_subsets:
            suffix, title = f"{f'-{level}' if index else ''}.{figure_format}", f"{result.data_name}, {level} level"
            plot_roc(directory / f"roc{suffix}", title, curve_subsets)
            plot_reliability(directory / f"reliability{suffix}", title, curve_subsets)
    if result.robustness:
        plot_robustness(directory / f"robustness.{figure_format}", result.data_name, result.robustness)
    notes = [f"Warning: {warning}." for warning in result.warnings]
    comparison = Comparison(result.data_name, list(result.runs), columns_by_level, metrics, parameter_counts, notes)
    write_comparison(comparison, directory / "table")
