"""How AUC falls as crops are compressed, downscaled, blurred or made noisy."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from facetell.arrays import Rgb
from facetell.augmentation import degradations
from facetell.datasets.scoring import score_samples
from facetell.evaluation.evaluation_set import EvaluationSet
from facetell.evaluation.models import TrainedModel
from facetell.evaluation.predictions import Detectors, Predictions, create_model_predictions
from facetell.evaluation.subsets import SubsetMetrics, collect_levels, measure_subsets, partition_subset
from facetell.metrics.intervals import Estimate

type Degradation = Callable[[Rgb, float], Rgb]


def _add_repeatable_noise(crop: Rgb, sigma: float) -> Rgb:
    return degradations.add_noise(crop, sigma, np.random.default_rng(zlib.crc32(crop.tobytes())))


SWEEPS: dict[str, tuple[Degradation, tuple[float, ...]]] = {
    "JPEG quality": (degradations.compress_jpeg, (80, 60, 40, 20)),
    "H.264 quantiser": (degradations.compress_h264, (23, 30, 35, 40)),
    "Downscaled to": (degradations.downscale_image, (0.75, 0.5, 0.33, 0.25)),
    "Blur (sigma, px)": (degradations.blur_image, (0.5, 1, 2, 3)),
    "Noise (sigma, of 255)": (_add_repeatable_noise, (2, 5, 10, 20)),
}


@dataclass(frozen=True)
class Robustness:
    """Frame-level AUC by degradation, detector and strength. `basis` says how datasets were combined."""

    basis: str
    aucs: dict[str, dict[str, dict[str, Estimate]]]


def _measure_frames(evaluation_set: EvaluationSet, runs: Sequence[Predictions]) -> SubsetMetrics:
    """Return the mean over datasets or, if there is none, the metrics of all frames."""
    frames = collect_levels(evaluation_set, {"": runs})[0]
    results = measure_subsets(list(partition_subset(frames, with_methods=False)))
    return results[-1] if results[-1].kind == "mean" else results[0]


def _predict_degraded(model: TrainedModel, evaluation_set: EvaluationSet) -> dict[tuple[str, float], Predictions]:
    classifier = model.load_classifier()

    def predict(degrade: Degradation, strength: float) -> Predictions:
        logits = score_samples(classifier, evaluation_set.samples, lambda crop: degrade(crop, strength))
        return create_model_predictions(model, evaluation_set, logits, "mean_logit")

    return {
        (kind, strength): predict(degrade, strength)
        for kind, (degrade, strengths) in SWEEPS.items()
        for strength in strengths
    }


def sweep_degradations(
    models: Mapping[str, Sequence[TrainedModel]], evaluation_set: EvaluationSet, undegraded: Detectors
) -> Robustness:
    """Degrade both classes alike. `undegraded` holds the predictions of `models` on the crops as they are."""
    aucs: dict[str, dict[str, dict[str, Estimate]]] = {kind: {} for kind in SWEEPS}
    for name, runs in models.items():
        reference = _measure_frames(evaluation_set, undegraded[name])
        degraded_runs = [_predict_degraded(model, evaluation_set) for model in runs]
        for kind, (_, strengths) in SWEEPS.items():
            results = {"none": reference} | {
                f"{strength:g}": _measure_frames(evaluation_set, [run[kind, strength] for run in degraded_runs])
                for strength in strengths
            }
            aucs[kind][name] = {strength: result.models[""]["auc"] for strength, result in results.items()}
    basis = {"mean": "frame level, mean over datasets", "pooled": "frame level, datasets pooled"}
    return Robustness(basis.get(reference.kind, "frame level"), aucs)
