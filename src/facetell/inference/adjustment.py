"""What a card does to its graph's logits: an early exit, a refitted last layer, and shrinkage for poor quality."""

from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeFloat

from facetell.arrays import Floats
from facetell.errors import BundleError
from facetell.faces.quality import QUALITY_MEASURES
from facetell.settings import Settings

type PerMeasure[T] = Annotated[tuple[T, ...], Field(min_length=len(QUALITY_MEASURES), max_length=len(QUALITY_MEASURES))]


def _validate_exit_band(band: tuple[float, float]) -> tuple[float, float]:
    if not band[0] < band[1]:
        raise ValueError(f"the lower limit {band[0]:g} must be below the upper limit {band[1]:g}")
    return band


type ExitBand = Annotated[tuple[float, float], AfterValidator(_validate_exit_band)]
"""The lower and upper limit of a graph's early logit. Outside them, that logit is final."""


class LinearHead(Settings):
    """Replaces the graph's logit by a linear function of its `features` and of that logit."""

    weights: tuple[float, ...]
    bias: float
    logit_weight: float = 0.0

    def compute_logits(self, logits: Floats, features: Floats) -> Floats:
        if features.shape[1] != len(self.weights):
            raise BundleError(f"linear_head has {len(self.weights)} weights for {features.shape[1]} features")
        return self.logit_weight * logits + features @ np.array(self.weights) + self.bias


class ReliabilityModel(Settings):
    """A logit's distance from `neutral_logit` is multiplied by exp(-weights @ deficits), which widens the band.

    A deficit is how far a quality measure lies below its `reference_quality`. `real_weights` apply below
    `neutral_logit` and `fake_weights` above it, because poor quality hides a forgery more often than it imitates one.
    """

    neutral_logit: float
    reference_quality: PerMeasure[float]
    real_weights: PerMeasure[NonNegativeFloat]
    fake_weights: PerMeasure[NonNegativeFloat]

    def compute_reliabilities(self, logits: Floats, qualities: Floats) -> Floats:
        """Return a factor in (0, 1] for each of N `logits`, from `qualities` (N x measures)."""
        deficits = (np.array(self.reference_quality) - qualities).clip(0)
        weights = np.where((logits < self.neutral_logit)[:, None], self.real_weights, self.fake_weights)
        return np.exp(-(weights * deficits).sum(1))


def adjust_logits(
    graph_logits: Floats,
    features: Floats,
    qualities: Floats,
    linear_head: LinearHead | None,
    reliability: ReliabilityModel | None,
) -> tuple[Floats, Floats]:
    """Return the logits after `linear_head` and `reliability`, and the factors by which they were shrunk."""
    logits = linear_head.compute_logits(graph_logits, features) if linear_head else graph_logits
    if reliability is None:
        return logits, np.ones(len(logits))
    reliabilities = reliability.compute_reliabilities(logits, qualities)
    return reliability.neutral_logit + reliabilities * (logits - reliability.neutral_logit), reliabilities
