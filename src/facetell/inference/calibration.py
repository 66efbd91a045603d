"""From a network's logits to probabilities and verdicts."""

import math

import numpy as np
from pydantic import Field, PositiveFloat

from facetell.arrays import Floats
from facetell.inference.verdict import Verdict
from facetell.settings import Settings


def sigmoid(logits: Floats | float) -> Floats:
    return np.exp(-np.logaddexp(0, -np.asarray(logits, np.float64)))


class PlattCalibrator(Settings):
    """A line from raw to calibrated logits at even prior odds, and the inconclusive band."""

    slope: PositiveFloat
    offset: float
    real_below: float = Field(ge=0, le=0.5)
    fake_above: float = Field(ge=0.5, le=1)

    def compute_logit(self, probability: float = 0.5) -> float:
        """Return the raw logit that has this `probability`, by default that of even odds."""
        return (math.log(probability / (1 - probability)) - self.offset) / self.slope

    def compute_probabilities(self, logits: Floats | float, comparison_count: float = 1) -> Floats:
        """Each of `comparison_count` faces or windows gets that fraction of the prior odds."""
        return sigmoid(self.slope * np.asarray(logits) + self.offset - math.log(comparison_count))

    def decide_verdict(self, logit: float, comparison_count: float = 1) -> Verdict:
        """A larger `comparison_count` makes it harder to accuse a face, and no easier to clear one."""
        if self.compute_probabilities(logit, comparison_count) > self.fake_above:
            return Verdict.LIKELY_FAKE
        return Verdict.LIKELY_REAL if self.compute_probabilities(logit) < self.real_below else Verdict.INCONCLUSIVE


class Calibration(Settings):
    """`photo` is for one frame's logit, `video` for the mean over a person's frames."""

    photo: PlattCalibrator
    video: PlattCalibrator
