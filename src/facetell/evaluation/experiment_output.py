"""An experiment's tables, figures and JSON record."""

from pathlib import Path

from facetell.errors import DataError
from facetell.evaluation.comparison import MEAN_HEADING, Comparison, write_comparison
from facetell.evaluation.experiment import Experiment
from facetell.evaluation.options import Level
from facetell.evaluation.plots import plot_estimates, plot_roc
from facetell.evaluation.runner import ExperimentResult
from facetell.evaluation.subsets import SubsetMetrics
from facetell.files import write_json


def _arrange_columns(experiment: Experiment, result: ExperimentResult, level: Level) -> dict[str, SubsetMetrics | None]:
    """Return the level's findings by heading, with None for a column whose data is missing."""
    findings = {
        MEAN_HEADING if finding.kind == "mean" else finding.subset: finding
        for finding in result.findings
        if finding.level == level
    }
    headings = [heading for heading in experiment.columns if heading in findings or heading not in result.runs]
    return dict.fromkeys(headings) | findings if findings else {}


def create_comparison(experiment: Experiment, result: ExperimentResult, with_differences: bool) -> Comparison:
    columns_by_level = {level: _arrange_columns(experiment, result, level) for level in experiment.levels}
    if not result.findings:
        raise DataError(f"no column has scores at the levels {experiment.levels}; change `levels`")
    published = experiment.published
    notes = [f"Published figures are the authors', from {published.source}."] if published else []
    notes += [f"Missing {description}." for description in result.missing]
    notes += [f"Warning: {warning}." for warning in result.warnings]
    return Comparison(
        title=experiment.title,
        detectors=list(experiment.expand_rows()),
        results={level: columns for level, columns in columns_by_level.items() if columns},
        metrics=experiment.metrics,
        parameter_counts=result.parameter_counts,
        notes=notes,
        with_differences=with_differences,
        published=published.figures if published else {},
    )


def write_experiment_output(
    experiment: Experiment, result: ExperimentResult, comparison: Comparison, stem: Path
) -> None:
    """Write `stem` as JSON, Markdown and LaTeX, and each level's figures beside it."""
    record = {name: getattr(result, name) for name in ("runs", "parameter_counts", "missing", "warnings", "findings")}
    write_json(Path(f"{stem}.json"), {"experiment": experiment.model_dump(mode="json")} | record)
    write_comparison(comparison, stem)
    for index, (level, columns) in enumerate(comparison.results.items()):
        suffix, title = (
            f"{f'-{level}' if index else ''}.{experiment.figure_format}",
            f"{experiment.title} ({level} level)",
        )
        findings = {heading: finding for heading, finding in columns.items() if finding}
        plot_estimates(Path(f"{stem}{suffix}"), title, findings, experiment.metrics[0])
        if subsets := {s.name: s for s in result.subsets if s.level == level and s.has_both_classes}:
            plot_roc(Path(f"{stem}-roc{suffix}"), title, subsets)
