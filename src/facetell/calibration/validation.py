"""Cross-validated verdict rates, and whether a fitted card is worse than the original."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from facetell.arrays import Booleans, Floats
from facetell.calibration.dataset import ScannedFile, iterate_folds
from facetell.calibration.operating_point import ErrorTargets
from facetell.calibration.replay import replay_decision
from facetell.datasets.manifest import FAKE, REAL
from facetell.inference.card import Card
from facetell.inference.verdict import Verdict
from facetell.metrics.intervals import Estimate, draw_bootstrap_metrics, estimate_differences, estimate_means
from facetell.metrics.ranking import Ranking

Z_95 = 1.959964
RATE_DEFINITIONS = {
    "reals_called_fake": (REAL, Verdict.LIKELY_FAKE),
    "reals_called_real": (REAL, Verdict.LIKELY_REAL),
    "fakes_called_fake": (FAKE, Verdict.LIKELY_FAKE),
    "fakes_called_real": (FAKE, Verdict.LIKELY_REAL),
}


@dataclass(frozen=True)
class Performance:
    """`estimates` has `auc` and the keys of RATE_DEFINITIONS. `draws` are the bootstrap's, for paired comparisons."""

    estimates: dict[str, Estimate]
    draws: Floats

    def get_value(self, name: str) -> float:
        """Return the point estimate, or NaN if it is undefined."""
        value = self.estimates[name].value
        return math.nan if value is None else value

    def has_higher_auc(self, baseline: Performance) -> bool:
        """Return whether the 95 % interval of the paired difference lies above zero."""
        return (estimate_differences(self.draws, baseline.draws)["auc"].low or 0) > 0


def estimate_rate(outcomes: Booleans, groups: Sequence[str]) -> Estimate:
    """Return the mean of `outcomes` with a continuity-corrected Wilson interval.

    A bootstrap gives no interval for a rate of zero. Correlation within `groups` lowers the effective sample size,
    at most to the number of groups.
    """
    if not len(outcomes):
        return Estimate(None)
    rate, group_indices = float(outcomes.mean()), np.unique(groups, return_inverse=True)[1]
    variance = float(np.sum(np.bincount(group_indices, outcomes - rate) ** 2)) / len(outcomes) ** 2
    size = np.clip(rate * (1 - rate) / variance if variance else 0, group_indices.max() + 1, len(outcomes))
    signs = np.array([-1, 1])
    rates = (rate + signs / (2 * size)).clip(0, 1)
    margins = Z_95 * np.sqrt(rates * (1 - rates) / size + (Z_95 / size / 2) ** 2)
    low, high = ((rates + Z_95**2 / (2 * size) + signs * margins) / (1 + Z_95**2 / size)).clip(0, 1).tolist()
    return Estimate(rate, min(low, rate), max(high, rate))


def cross_validate(files: Sequence[ScannedFile], fit: Callable[[list[ScannedFile]], Card]) -> Performance:
    """Decide each file under the card that `fit` returns for the other folds."""
    rows = []
    for training, held_out in iterate_folds(files):
        card = fit(training)
        for file in held_out:
            decision = replay_decision(file.evidence, card)
            rows.append((file.sample.label, file.group, decision.verdict, decision.probability))
    labels, groups, verdicts, probabilities = map(np.array, zip(*rows, strict=True))
    draws = draw_bootstrap_metrics([Ranking(labels, probabilities)], groups.tolist())
    rates = {
        name: estimate_rate(verdicts[labels == label] == verdict, groups[labels == label].tolist())
        for name, (label, verdict) in RATE_DEFINITIONS.items()
    }
    return Performance(rates | {"auc": estimate_means(draws)["auc"]}, draws)


def describe_regression(
    before: Performance, after: Performance, targets: ErrorTargets, is_more_sensitive: bool
) -> str | None:
    """Return why the fitted card is worse than the original, or None if it is not.

    `is_more_sensitive` says that it has a lower threshold for fake, which decides where it was fitted without fakes.
    """
    limits = {"reals_called_fake": targets.false_alarm_rate}
    if targets.miss_rate is None:
        is_improvement = is_more_sensitive
    else:
        if (after.estimates["auc"].low or 0) <= 0.5:
            return "the scores do not separate these reals from these fakes; check the labels"
        limits["fakes_called_real"] = targets.miss_rate
        detection_gain, clearance_gain = (
            after.get_value(name) - before.get_value(name) for name in ("fakes_called_fake", "reals_called_real")
        )
        is_improvement = detection_gain >= 0 and detection_gain + clearance_gain > 0
    if any((after.estimates[name].low or 0) > limit for name, limit in limits.items()):
        return "the fitted thresholds miss the targets on held-out files"
    exceeded = [name for name, limit in limits.items() if before.get_value(name) > limit]
    if is_improvement or any(after.get_value(name) < before.get_value(name) for name in exceeded):
        return None
    return "the fit does not improve on the present bundle for these targets, so keep using that"
