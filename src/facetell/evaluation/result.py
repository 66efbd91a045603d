"""The result of `facetell.evaluate`."""

from dataclasses import dataclass
from pathlib import Path

from facetell.errors import SettingsError
from facetell.evaluation.options import Level
from facetell.evaluation.robustness import Robustness
from facetell.evaluation.subsets import ALL, MEAN, SubsetMetrics
from facetell.evaluation.tables import create_robustness_table, create_subset_tables, describe_subset_tables
from facetell.metrics.intervals import Estimate
from facetell.metrics.ranking import Metric
from facetell.settings import format_unknown_name
from facetell.text_tables import TextTable


@dataclass(frozen=True)
class EvaluationResult:
    """`runs` lists the bundles, run directories or files behind each detector.

    `unscored` counts, by file and cause, the samples that a scores file has no score for.
    """

    data_name: str
    runs: dict[str, list[str]]
    findings: list[SubsetMetrics]
    robustness: Robustness | None
    unscored: dict[str, dict[str, int]]
    warnings: list[str]
    output_directory: Path | None

    def get_estimate(
        self, detector: str, metric: Metric = "auc", level: Level = "frame", subset: str | None = None
    ) -> Estimate:
        """Return one figure. `subset` defaults to the mean over datasets if there is one, or else to all samples."""
        results = {result.subset: result for result in self.findings if result.level == level}
        if not results:
            raise SettingsError(format_unknown_name("level", level, {result.level for result in self.findings}))
        if (subset := subset or (MEAN if MEAN in results else ALL)) not in results:
            raise SettingsError(format_unknown_name("subset", subset, results))
        if detector not in (models := results[subset].models):
            raise SettingsError(format_unknown_name(f"{level}-level detector", detector, models))
        if metric not in models[detector]:
            raise SettingsError(format_unknown_name("metric", metric, models[detector]))
        return models[detector][metric]

    def show(self) -> None:
        """Print the tables that the command prints."""
        tables = create_subset_tables(self.findings, self.data_name)
        if self.robustness:
            tables.append(create_robustness_table(self.robustness, self.data_name))
        *leading_tables, last = tables
        notes = ["", *describe_subset_tables(self.findings), *(f"Warning: {warning}." for warning in self.warnings)]
        for table in (*leading_tables, TextTable(last.title, last.header, last.rows, notes)):
            table.show()
