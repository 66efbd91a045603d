"""The notes that say what a table's figures mean."""

from collections.abc import Collection, Iterable

from facetell.evaluation.subsets import SubsetMetrics
from facetell.metrics.ranking import Metric

METRIC_NOTES: dict[Metric, str] = {
    "accuracy": "Accuracy thresholds the detector's own probability at 0.5, as papers do.",
    "calibrated_accuracy": "Cal. acc. thresholds the calibrated probability at 0.5.",
}


def get_run_counts(results: Iterable[SubsetMetrics]) -> dict[str, int]:
    return {
        detector: len(estimates["accuracy"].run_values)
        for result in results
        for detector, estimates in result.models.items()
    }


def describe_estimates(run_counts: Collection[int], metrics: Iterable[Metric], with_intervals: bool = True) -> str:
    """Say what the figures are, and which sources of variation their intervals cover."""
    sentences = ["In per cent."]
    if max(run_counts) > 1:
        sentences.append("Several runs are given as mean ± standard deviation over seeds.")
    if with_intervals and max(run_counts) > 1:
        sentences.append("Their 95 % intervals cover the test sample and the seeds.")
    if with_intervals and min(run_counts) == 1:
        sentences.append(
            "A single run's 95 % interval covers the test sample only: two seeds of one recipe can differ by more."
        )
    return " ".join([*sentences, *(METRIC_NOTES[metric] for metric in metrics if metric in METRIC_NOTES)])
