"""Detection metrics from one sort of the scores.

A bootstrap resample is a vector of sample weights over the same order, so it needs no further sort.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from facetell.arrays import Floats, Integers

type Metric = Literal[
    "auc",
    "accuracy",
    "calibrated_accuracy",
    "average_precision",
    "eer",
    "detected_at_1",
    "detected_at_5",
    "calibration_error",
]
METRIC_LABELS: dict[Metric, str] = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "calibrated_accuracy": "Cal. acc.",
    "average_precision": "AP",
    "eer": "EER",
    "detected_at_1": "TPR@1%",
    "detected_at_5": "TPR@5%",
    "calibration_error": "ECE",
}
ERROR_METRICS = ("eer", "calibration_error")
ACCURACY_METRICS = ("accuracy", "calibrated_accuracy")
CALIBRATED_METRICS = ("calibrated_accuracy", "calibration_error")
CALIBRATION_BIN_COUNT = 10


def _compute_cumulative_rates(counts: Floats) -> Floats:
    """Return the fraction of a class above each threshold."""
    cumulative_counts = np.cumulative_sum(counts, axis=-1, include_initial=True)
    return cumulative_counts / cumulative_counts[..., -1:]


class Ranking:
    """Labels and fake probabilities, merged by equal score, highest first.

    `logits` are the uncalibrated scores, of which `probabilities` is a non-decreasing function. If given, they
    set the order, so that saturated probabilities do not tie, and `accuracy` thresholds them at 0.
    """

    def __init__(self, labels: Integers, probabilities: Floats, logits: Floats | None = None) -> None:
        scores, threshold = (probabilities, 0.5) if logits is None else (logits, 0)
        _, first_indices, ranks = np.unique(-scores, return_index=True, return_inverse=True)
        self._probabilities = probabilities[first_indices]
        self._is_predicted_fake = scores[first_indices] > threshold
        self._cell_indices = ranks + len(first_indices) * (labels == 1)
        bins = np.minimum(self._probabilities * CALIBRATION_BIN_COUNT, CALIBRATION_BIN_COUNT - 1) // 1
        self._bin_starts = np.sort(np.unique(bins, return_index=True)[1])

    def _count_classes(self, weights: Floats | Integers | None = None) -> Floats:
        """Return the number of reals, and of fakes, at each score."""
        counts = np.bincount(self._cell_indices, weights, 2 * len(self._probabilities))
        return counts.reshape(2, -1).astype(float, copy=False)

    def _sum_bins(self, reals: Floats, fakes: Floats) -> Iterator[Floats]:
        """Yield each bin's total weight, weighted probability and weight of fakes, with the classes balanced."""
        reals, fakes = (counts / (2 * counts.sum(-1, keepdims=True)) for counts in (reals, fakes))
        totals = reals + fakes
        for values in (totals, totals * self._probabilities, fakes):
            yield np.add.reduceat(values, self._bin_starts, -1)

    def compute_roc(self) -> Floats:
        """Return the false positive rates and the true positive rates at every threshold."""
        return _compute_cumulative_rates(self._count_classes())

    def compute_reliability(self) -> tuple[Floats, Floats, Floats]:
        """Return each occupied bin's fraction of the samples, mean probability and fraction of fakes."""
        weights, probability_sums, fake_weights = (values[::-1] for values in self._sum_bins(*self._count_classes()))
        return weights, probability_sums / weights, fake_weights / weights

    def compute_metrics(self, weights: Floats | Integers | None = None) -> dict[Metric, float]:
        """Return every metric. With one class, all but `ACCURACY_METRICS` are NaN."""
        return dict(zip(METRIC_LABELS, self.compute_metric_rows([weights])[0].tolist(), strict=True))

    @np.errstate(invalid="ignore")
    def compute_metric_rows(self, weightings: Sequence[Floats | Integers | None]) -> Floats:
        """Return one row per vector of sample weights, with the metrics in the order of `METRIC_LABELS`."""
        reals, fakes = np.stack([self._count_classes(weights) for weights in weightings], 1)
        fpr, tpr, totals = _compute_cumulative_rates(reals), _compute_cumulative_rates(fakes), reals + fakes
        precision = fakes.cumsum(1) / np.maximum(totals.cumsum(1), 1e-12)
        _, probability_sums, fake_weights = self._sum_bins(reals, fakes)
        is_fake, is_calibrated_fake = self._is_predicted_fake, self._probabilities > 0.5
        values = np.column_stack(
            [
                np.asarray(np.trapezoid(tpr, fpr)),
                (fakes * is_fake + reals * ~is_fake).sum(1) / totals.sum(1),
                (fakes * is_calibrated_fake + reals * ~is_calibrated_fake).sum(1) / totals.sum(1),
                (precision * fakes).sum(1) / fakes.sum(1),
                np.array([np.interp(1, x + y, x) for x, y in zip(fpr, tpr, strict=True)]),
                tpr.max(1, where=fpr <= 0.01, initial=0),
                tpr.max(1, where=fpr <= 0.05, initial=0),
                np.abs(probability_sums - fake_weights).sum(1),
            ]
        )
        is_defined = (reals.any(1) & fakes.any(1))[:, None] | [name in ACCURACY_METRICS for name in METRIC_LABELS]
        return np.where(is_defined, values, np.nan)
