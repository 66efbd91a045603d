"""95 % confidence intervals and paired tests, over the test sample and over training seeds.

`draws` is an array of runs x (1 + resamples) x metrics: the metrics on the data as it is, then on each resample.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facetell.arrays import Floats
from facetell.metrics.ranking import METRIC_LABELS, Metric, Ranking

RESAMPLE_COUNT = 1000
MIN_GROUP_COUNT = 3
SEED_DRAWS_PER_RESAMPLE = 20  # Student's t has heavy tails for few seeds, so its quantiles need more draws.
MAX_BATCH_WEIGHTS = 16_000  # Small sets are resampled many times at once, within what fits in the CPU cache.


@dataclass(frozen=True)
class Estimate:
    """A mean over runs with its 95 % interval. What is undefined, such as the AUC of one class, is None.

    `covers` names the sources of variation in the interval. `deviation` is the sample standard deviation of
    `run_values`. A difference has the two-sided `p_value` of its being zero.
    """

    value: float | None
    low: float | None = None
    high: float | None = None
    covers: str | None = None
    deviation: float | None = None
    p_value: float | None = None
    run_values: tuple[float, ...] = ()


def draw_bootstrap_metrics(
    rankings: Sequence[Ranking], groups: Sequence[str], resample_count: int = RESAMPLE_COUNT
) -> Floats:
    """Return `draws` with one run per ranking, by resampling whole `groups` (one name per sample).

    The generator is seeded by the group names. Subsets with the same groups therefore share their resamples, as all
    rankings do, and other datasets get independent ones. Resamples of fewer than `MIN_GROUP_COUNT` groups are NaN.
    """
    names, group_indices = np.unique(groups, return_inverse=True)
    rng = np.random.default_rng(zlib.crc32("\n".join(names).encode(errors="backslashreplace")))
    draws = np.full((len(rankings), 1 + resample_count, len(METRIC_LABELS)), np.nan)
    draws[:, :1] = [ranking.compute_metric_rows([None]) for ranking in rankings]
    if (group_count := len(names)) < MIN_GROUP_COUNT:
        return draws
    batch_size = 1 + MAX_BATCH_WEIGHTS // len(groups)
    for start in range(1, 1 + resample_count, batch_size):
        batch = draws[:, start : start + batch_size]
        selections = rng.integers(group_count, size=(batch.shape[1], group_count))
        weightings = [np.bincount(selection, minlength=group_count)[group_indices] for selection in selections]
        batch[:] = [ranking.compute_metric_rows(weightings) for ranking in rankings]
    return draws


def _draw_mean_distribution(draws: Floats, seed: int = 0) -> Floats:
    """Return the resampled means over runs, each shifted by the mean's standard error times a t variate.

    With no variation between resamples, quantiles of the result are those of Student's t interval over the runs.
    """
    means, run_count = draws[:, 1:].mean(0).repeat(SEED_DRAWS_PER_RESAMPLE, 0), len(draws)
    if run_count == 1:
        return means
    standard_errors = draws[:, 0].std(0, ddof=1) / np.sqrt(run_count)
    variates = np.random.default_rng(seed).standard_t(run_count - 1, len(means) // 2)
    return means + np.resize(np.r_[variates, -variates], len(means))[:, None] * standard_errors


def _summarize_distribution(
    run_values: Floats, distribution: Floats, covers: str, is_difference: bool
) -> dict[Metric, Estimate]:
    estimates = {}
    for metric, values, column in zip(METRIC_LABELS, run_values.T, distribution.T, strict=True):
        if np.isnan(values).any():
            estimates[metric] = Estimate(None)
            continue
        low = high = p_value = None
        if len(valid := column[~np.isnan(column)]):
            low, high = np.quantile(valid, [0.025, 0.975]).clip(-1 if is_difference else 0, 1).tolist()
            tail = max(min(np.mean(valid <= 0), np.mean(valid >= 0)), SEED_DRAWS_PER_RESAMPLE / len(valid))
            p_value = min(1.0, 2 * float(tail)) if is_difference else None
        deviation = float(values.std(ddof=1)) if len(values) > 1 else None
        estimates[metric] = Estimate(
            float(values.mean()), low, high, None if low is None else covers, deviation, p_value, tuple(values.tolist())
        )
    return estimates


def _describe_coverage(*run_counts: int) -> str:
    if min(run_counts) > 1:
        return "test sample and seeds"
    return "test sample only" if max(run_counts) == 1 else "test sample and one side's seeds"


def estimate_means(draws: Floats) -> dict[Metric, Estimate]:
    """Return each metric's mean over the runs of one detector."""
    return _summarize_distribution(draws[:, 0], _draw_mean_distribution(draws), _describe_coverage(len(draws)), False)


def estimate_differences(draws: Floats, baseline_draws: Floats) -> dict[Metric, Estimate]:
    """Return each metric's difference from the baseline, paired by resample.

    Equally many runs are also paired by index. Otherwise the two sets of runs count as independent.
    """
    covers = _describe_coverage(len(draws), len(baseline_draws))
    if len(draws) == len(baseline_draws):
        differences = draws - baseline_draws
        return _summarize_distribution(differences[:, 0], _draw_mean_distribution(differences), covers, True)
    values = draws[:, :1].mean(0) - baseline_draws[:, :1].mean(0)
    distribution = _draw_mean_distribution(draws) - _draw_mean_distribution(baseline_draws, seed=1)
    return _summarize_distribution(values, distribution, covers, True)
