"""Fits probabilities and thresholds to validation logits, with NumPy alone."""

import math
from collections.abc import Sequence

import numpy as np

from facetell.arrays import Floats, Integers
from facetell.datasets.manifest import FAKE, REAL, Sample
from facetell.datasets.scoring import pool_video_logits
from facetell.inference.calibration import Calibration, PlattCalibrator, sigmoid
from facetell.inference.card import ErrorRates
from facetell.inference.verdict import Verdict
from facetell.metrics.ranking import Ranking

MIN_VIDEOS_PER_CLASS = 20
# The inconclusive band always covers this range, however few errors validation shows.
MAX_REAL_THRESHOLD, MIN_FAKE_THRESHOLD = 0.35, 0.65
MAX_NEWTON_STEPS = 100


def compute_conformal_threshold(scores: Floats, exceedance_rate: float) -> float:
    """Return the ceil((n + 1) * (1 - `exceedance_rate`))-th smallest of the n `scores`, or the largest."""
    rank = min(len(scores), math.ceil((len(scores) + 1) * (1 - exceedance_rate)))
    return float(np.sort(scores)[rank - 1])


def fit_logistic_regression(features: Floats, labels: Integers, l2_penalty: float = 1.0) -> tuple[Floats, float]:
    """Return the weights and bias for `features` (N x D), with balanced classes and no penalty on the bias."""
    if features.shape[1] > len(features):
        # The penalised optimum lies in the span of the rows, so an N x N problem has the same solution.
        basis, coordinates = np.linalg.qr(features.T.astype(np.float64))
        weights, bias = fit_logistic_regression(coordinates.T, labels, l2_penalty)
        return basis @ weights, bias
    design = np.column_stack([features, np.ones(len(labels))]).astype(np.float64)
    sample_weights = len(labels) / (2 * np.bincount(labels)[labels])
    penalties = np.append(np.full(features.shape[1], l2_penalty), 1e-9)

    def compute_loss(parameters: Floats) -> float:
        margins = (2 * labels - 1) * (design @ parameters)
        return float(sample_weights @ np.logaddexp(0, -margins) + penalties @ parameters**2 / 2)

    parameters = np.zeros(design.shape[1])
    for _ in range(MAX_NEWTON_STEPS):
        probabilities = sigmoid(design @ parameters)
        gradient = design.T @ (sample_weights * (probabilities - labels)) + penalties * parameters
        hessian = (design.T * (sample_weights * probabilities * (1 - probabilities))) @ design + np.diag(penalties)
        step, loss = np.linalg.solve(hessian, gradient), compute_loss(parameters)
        if gradient @ step < 1e-9:
            break
        while compute_loss(parameters - step) > loss:
            step /= 2
        parameters = parameters - step
    return parameters[:-1], float(parameters[-1])


def fit_calibrator(logits: Floats, labels: Integers, target_fpr: float, target_fnr: float) -> PlattCalibrator:
    """Fit Platt scaling, and thresholds that `target_fpr` of reals exceed and `target_fnr` of fakes fall below."""
    weights, offset = fit_logistic_regression(logits[:, None], labels)
    # A network no better than chance may get a negative slope, which must not reverse its ranking.
    slope = max(float(weights[0]), 1e-3)
    probabilities = sigmoid(slope * logits.astype(float) + offset)
    return PlattCalibrator(
        slope=slope,
        offset=offset,
        real_below=min(-compute_conformal_threshold(-probabilities[labels == FAKE], target_fnr), MAX_REAL_THRESHOLD),
        fake_above=max(compute_conformal_threshold(probabilities[labels == REAL], target_fpr), MIN_FAKE_THRESHOLD),
    )


def fit_calibration(samples: Sequence[Sample], logits: Floats, target_fpr: float, target_fnr: float) -> Calibration:
    """Videos get a calibrator of their own where each class has `MIN_VIDEOS_PER_CLASS` of them."""
    photo = fit_calibrator(logits, np.array([sample.label for sample in samples]), target_fpr, target_fnr)
    frame_indices = [index for index, sample in enumerate(samples) if sample.video]
    videos, mean_logits = pool_video_logits([samples[index] for index in frame_indices], logits[frame_indices])
    labels = np.array([video.label for video in videos], int)
    if np.bincount(labels, minlength=2).min() < MIN_VIDEOS_PER_CLASS:
        return Calibration(photo=photo, video=photo)
    video = fit_calibrator(mean_logits, labels, target_fpr, target_fnr)
    # A few dozen videos cannot show a rate of one or two per cent, so the photo band is the minimum.
    band = {
        "real_below": min(video.real_below, photo.real_below),
        "fake_above": max(video.fake_above, photo.fake_above),
    }
    return Calibration(photo=photo, video=video.model_copy(update=band))


def compute_error_rates(labels: Integers, scores: Floats, verdicts: Sequence[Verdict]) -> ErrorRates:
    verdict_array = np.array(verdicts)

    def compute_rate(label: int, verdict: Verdict) -> float:
        return float((verdict_array[labels == label] == verdict).mean())

    return ErrorRates(
        reals=int((labels == REAL).sum()),
        fakes=int((labels == FAKE).sum()),
        auc=float(Ranking(labels, scores).compute_metrics()["auc"]),
        reals_called_fake=compute_rate(REAL, Verdict.LIKELY_FAKE),
        reals_called_real=compute_rate(REAL, Verdict.LIKELY_REAL),
        fakes_called_fake=compute_rate(FAKE, Verdict.LIKELY_FAKE),
        fakes_called_real=compute_rate(FAKE, Verdict.LIKELY_REAL),
    )
