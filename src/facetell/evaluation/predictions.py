"""One run's scores on an evaluation set, at frame level and pooled per video."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from facetell.arrays import Booleans, Floats, Integers
from facetell.evaluation.evaluation_set import EvaluationSet
from facetell.evaluation.models import TrainedModel
from facetell.evaluation.options import Level, Pooling
from facetell.inference.calibration import sigmoid
from facetell.metrics.ranking import Ranking

POOLED_LOGIT_DECIMALS = 10  # Equal mean probabilities must tie, whatever the order of summation.


@dataclass(frozen=True)
class LevelScores:
    """Uncalibrated logits and fake probabilities of a level's members, NaN where unscored.

    `pooling` says how a video's score was made from its frames.
    """

    logits: Floats
    probabilities: Floats
    pooling: str | None = None

    def select(self, mask: Booleans) -> LevelScores:
        return LevelScores(self.logits[mask], self.probabilities[mask], self.pooling)

    def create_ranking(self, labels: Integers) -> Ranking:
        return Ranking(labels, self.probabilities, self.logits)


@dataclass(frozen=True)
class Predictions:
    """`reference` is the run, bundle or file that gave the scores. `unscored_counts` is by cause."""

    reference: str
    levels: Mapping[Level, LevelScores]
    unscored_counts: Mapping[str, int] = field(default_factory=dict)
    warnings: Sequence[str] = ()


type Detectors = Mapping[str, Sequence[Predictions]]
"""The runs of each detector by name, one per seed. The first detector is the baseline."""


def pool_logits(logits: Floats, pooling: Pooling) -> float:
    """Return the mean logit, or the logit of the mean probability. NaNs are skipped."""
    if not len(logits := logits[~np.isnan(logits)]):
        return np.nan
    if pooling == "mean_logit":
        return float(logits.mean())
    log_fake, log_real = (np.logaddexp.reduce(-np.logaddexp(0, sign * logits)) for sign in (-1, 1))
    return round(float(log_fake - log_real), POOLED_LOGIT_DECIMALS)


def compute_level_logits(evaluation_set: EvaluationSet, logits: Floats, pooling: Pooling) -> dict[Level, Floats]:
    """Return each level's logits from one logit per sample."""
    logits = logits.astype(float)
    return {
        level: logits[np.ravel(members)]
        if level == "frame"
        else np.array([pool_logits(logits[indices], pooling) for indices in members])
        for level, members in evaluation_set.indices_by_level.items()
    }


def create_model_predictions(
    model: TrainedModel, evaluation_set: EvaluationSet, logits: Floats, pooling: Pooling
) -> Predictions:
    """Pool the model's logit for each sample, and apply its calibration if it has one."""
    levels = {}
    for level, level_logits in compute_level_logits(evaluation_set, logits, pooling).items():
        is_video = level == "video"
        calibrator = model.calibration and (model.calibration.video if is_video else model.calibration.photo)
        probabilities = calibrator.compute_probabilities(level_logits) if calibrator else sigmoid(level_logits)
        levels[level] = LevelScores(level_logits, probabilities, pooling.replace("_", " ") if is_video else None)
    return Predictions(model.reference, levels)
