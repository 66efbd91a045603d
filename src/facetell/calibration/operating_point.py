"""Fits a card's thresholds, and optionally its last layer, so that verdicts on whole files meet target error rates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facetell.arrays import Floats, Integers
from facetell.calibration.dataset import ScannedFile, iterate_folds
from facetell.calibration.fitting import (
    MAX_REAL_THRESHOLD,
    MIN_FAKE_THRESHOLD,
    compute_conformal_threshold,
    fit_calibrator,
    fit_logistic_regression,
)
from facetell.calibration.replay import rescore_evidence, summarize_main_track
from facetell.datasets.manifest import FAKE, REAL
from facetell.decision.files import FileEvidence, decide_file_verdict
from facetell.inference.adjustment import LinearHead
from facetell.inference.calibration import Calibration, PlattCalibrator
from facetell.inference.card import Card
from facetell.inference.verdict import Verdict

# The regression sees the graph's logit with this standard deviation, and the features with this root of their total
# variance. Under its L2 penalty, a larger scale means less shrinkage.
LOGIT_SCALE, FEATURE_SCALE = 3.0, 3.0


@dataclass(frozen=True)
class ErrorTargets:
    """The fractions of reals to be called fake, and of fakes to be called real. None: fit from reals alone."""

    false_alarm_rate: float
    miss_rate: float | None


def _replace_thresholds(calibration: Calibration, **thresholds: float) -> Calibration:
    return Calibration(
        photo=calibration.photo.model_copy(update=thresholds), video=calibration.video.model_copy(update=thresholds)
    )


def _find_accusing_threshold(evidence: FileEvidence, calibration: Calibration) -> float:
    """Return the lowest `fake_above` at which the file is not called fake. Its score depends on that threshold too."""
    threshold = MIN_FAKE_THRESHOLD
    while True:
        decision = decide_file_verdict(evidence, _replace_thresholds(calibration, fake_above=threshold))
        if decision.verdict is not Verdict.LIKELY_FAKE or (decision.probability or 0) <= threshold:
            return threshold
        threshold = decision.probability or 0


def _find_clearing_threshold(evidence: FileEvidence, calibration: Calibration) -> float:
    """Return a `real_below` up to which the file is not called real."""
    decision = decide_file_verdict(evidence, _replace_thresholds(calibration, real_below=MAX_REAL_THRESHOLD))
    if decision.verdict is not Verdict.LIKELY_REAL:
        return MAX_REAL_THRESHOLD
    return max(track.probability or 0 for track in decision.tracks)


def _fit_fake_threshold(reals: Sequence[FileEvidence], calibration: Calibration, false_alarm_rate: float) -> float:
    thresholds = np.array([_find_accusing_threshold(evidence, calibration) for evidence in reals])
    return compute_conformal_threshold(thresholds, false_alarm_rate)


def _fit_from_reals(card: Card, files: Sequence[ScannedFile], false_alarm_rate: float) -> Card:
    """Only `fake_above` changes, and it is never lowered for a kind of media that `files` lacks."""
    reals = [file for file in files if file.sample.label == REAL]
    threshold = _fit_fake_threshold([file.evidence for file in reals], card.calibration, false_alarm_rate)
    kinds = {file.kind for file in reals}
    calibrators = {
        kind: calibrator.model_copy(
            update={"fake_above": threshold if kind in kinds else max(threshold, calibrator.fake_above)}
        )
        for kind, calibrator in card.calibration
    }
    return card.model_copy(update={"calibration": Calibration(**calibrators)})


def _summarize_files(files: Sequence[ScannedFile]) -> tuple[Floats, Floats, Integers]:
    """Return one graph logit, feature vector and label per file."""
    logits, features = zip(*(summarize_main_track(file.evidence) for file in files), strict=True)
    return np.array(logits), np.array(features), np.array([file.sample.label for file in files])


def _fit_linear_head(files: Sequence[ScannedFile], l2_penalty: float) -> LinearHead:
    """The graph's logit is an input too, so with few files the head stays close to the trained one."""
    logits, features, labels = _summarize_files(files)
    inputs = np.column_stack([logits, features])
    scales = np.full(inputs.shape[1], FEATURE_SCALE / max(float(features.var(0).sum()) ** 0.5, 1e-9))
    scales[0] = LOGIT_SCALE / max(float(logits.std()), 1e-9)
    coefficients, bias = fit_logistic_regression((inputs - inputs.mean(0)) * scales, labels, l2_penalty)
    weights = coefficients * scales
    return LinearHead(logit_weight=weights[0], weights=weights[1:].tolist(), bias=bias - inputs.mean(0) @ weights)


def _replace_scoring(card: Card, head: LinearHead | None, calibrator: PlattCalibrator) -> Card:
    """Low quality must keep shrinking a logit towards even odds, which `calibrator` moves."""
    reliability = card.reliability and card.reliability.model_copy(update={"neutral_logit": calibrator.compute_logit()})
    calibration = Calibration(photo=calibrator, video=calibrator)
    return card.model_copy(update={"linear_head": head, "reliability": reliability, "calibration": calibration})


def _fit_calibrator(
    held_out_sets: Sequence[tuple[LinearHead | None, Sequence[ScannedFile]]], targets: tuple[float, float]
) -> PlattCalibrator:
    all_logits, all_labels = [], []
    for head, files in held_out_sets:
        logits, features, labels = _summarize_files(files)
        all_logits.append(head.compute_logits(logits, features) if head else logits)
        all_labels.append(labels)
    return fit_calibrator(np.concatenate(all_logits), np.concatenate(all_labels), *targets)


def fit_card(card: Card, files: Sequence[ScannedFile], targets: ErrorTargets, refit: bool = False) -> Card:
    """Return a copy of `card`, which scanned `files`, that meets `targets` on files like them.

    With `refit`, the calibrator and thresholds come from scores of heads that were fitted without the scored file.
    """
    if targets.miss_rate is None:
        return _fit_from_reals(card, files, targets.false_alarm_rate)
    head = card.linear_head
    held_out_sets = [(head, files)]
    if refit:
        head = _fit_linear_head(files, 1)
        # A penalty in proportion to the file count gives every head the same scale of logits.
        held_out_sets = [
            (_fit_linear_head(training, len(training) / len(files)), held_out)
            for training, held_out in iterate_folds(files)
        ]
    calibrator = _fit_calibrator(held_out_sets, (targets.false_alarm_rate, targets.miss_rate))
    evidence_by_label: dict[int, list[FileEvidence]] = {REAL: [], FAKE: []}
    for fold_head, held_out in held_out_sets:
        fold_card = _replace_scoring(card, fold_head, calibrator)
        for file in held_out:
            evidence_by_label[file.sample.label].append(rescore_evidence(file.evidence, fold_card))
    card = _replace_scoring(card, head, calibrator)
    fake_above = _fit_fake_threshold(evidence_by_label[REAL], card.calibration, targets.false_alarm_rate)
    calibration = _replace_thresholds(card.calibration, fake_above=fake_above)
    thresholds = np.array([_find_clearing_threshold(evidence, calibration) for evidence in evidence_by_label[FAKE]])
    real_below = -compute_conformal_threshold(-thresholds, targets.miss_rate)
    return card.model_copy(update={"calibration": _replace_thresholds(calibration, real_below=real_below)})
