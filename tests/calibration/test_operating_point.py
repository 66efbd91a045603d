"""Calibration on synthetic network outputs, whose true error rates can be measured on further samples."""

from pathlib import Path
from statistics import NormalDist

import numpy as np
import pytest

from facetell.calibration.calibrate import calibrate_card, validate_sample_counts, write_calibrated_bundle
from facetell.calibration.dataset import assign_folds, iterate_folds
from facetell.calibration.operating_point import ErrorTargets, fit_card
from facetell.calibration.replay import replay_decision, rescore_evidence
from facetell.calibration.validation import estimate_rate
from facetell.datasets.manifest import FAKE, REAL, Sample
from facetell.decision.aggregation import FrameScore
from facetell.decision.files import FileEvidence, TrackEvidence
from facetell.errors import DataError
from facetell.faces.quality import QUALITY_MEASURES
from facetell.inference.adjustment import ReliabilityModel
from facetell.inference.bundle import open_bundle
from facetell.inference.calibration import Calibration, PlattCalibrator

CALIBRATOR = PlattCalibrator(slope=1, offset=0, real_below=0.2, fake_above=0.9)
ONES = (1.0,) * len(QUALITY_MEASURES)
CARD = open_bundle().card.model_copy(
    update={
        "calibration": Calibration(photo=CALIBRATOR, video=CALIBRATOR),
        "linear_head": None,
        "reliability": ReliabilityModel(neutral_logit=0, reference_quality=ONES, real_weights=ONES, fake_weights=ONES),
    }
)
TARGETS = ErrorTargets(false_alarm_rate=0.02, miss_rate=0.05)
FEATURE_COUNT = 16


def create_evidence(logits_by_track, features, quality=1.0):
    qualities = np.full(len(ONES), quality)
    tracks = [
        TrackEvidence(
            [
                FrameScore(index / 2, logit, features=features, graph_logit=logit, quality=qualities)
                for index, logit in enumerate(logits)
            ],
            relative_size=0.3,
        )
        for logits in logits_by_track
    ]
    return rescore_evidence(FileEvidence(tracks), CARD)


def generate_scans(count, label, mean_logit, *, seed=0, feature_shift=0, face_count=1, frame_count=1):
    """Logits have unit variance between faces. The first feature has mean `feature_shift`, and the rest are noise."""
    rng = np.random.default_rng([seed, label])
    scans = []
    for index in range(count):
        logits = rng.normal(mean_logit, 1, (face_count, 1)) + np.zeros(frame_count)
        if frame_count > 1 and index % 4 == 0:
            logits[0, 2:7] += rng.uniform(0, 6)
        features = rng.normal(size=FEATURE_COUNT) + feature_shift * (np.arange(FEATURE_COUNT) == 0)
        kind = "video" if frame_count > 1 else "photo"
        scans.append((Sample(Path(f"{label}-{index}"), label), kind, create_evidence(logits.tolist(), features)))
    return scans


def measure_rate(card, scans, verdict):
    return np.mean([replay_decision(evidence, card).verdict == verdict for _, _, evidence in scans])


@pytest.mark.parametrize("shape", [{}, {"face_count": 4}], ids=["portraits", "crowds"])
def test_other_reals_stay_within_stated_interval(shape):
    result = calibrate_card(CARD, assign_folds(generate_scans(300, REAL, 1.5, **shape)), TARGETS, refit=False)
    estimate = result.after.estimates["reals_called_fake"]
    assert result.regression is None and result.before.get_value("reals_called_fake") > 0.1
    assert estimate.low < 0.02 < estimate.high < 0.05
    unseen_rate = measure_rate(result.card, generate_scans(2000, REAL, 1.5, seed=1, **shape), "likely_fake")
    assert estimate.low < unseen_rate < estimate.high
    assert result.card.calibration.photo.real_below == CALIBRATOR.real_below
    assert "No forged ones were measured" in result.card.error_summary


def test_threshold_accounts_for_segments_in_videos():
    scans = generate_scans(199, REAL, 0.5, frame_count=20)
    card = fit_card(CARD, assign_folds(scans), ErrorTargets(0.05, None))
    assert measure_rate(card, scans, "likely_fake") * 199 == pytest.approx(9)


def test_threshold_is_not_lowered_for_absent_media_kind():
    card = fit_card(CARD, assign_folds(generate_scans(200, REAL, -2)), ErrorTargets(0.02, None))
    assert card.calibration.photo.fake_above < CALIBRATOR.fake_above == card.calibration.video.fake_above


def test_both_classes_fit_both_thresholds_and_low_quality_stays_inconclusive():
    files = assign_folds(generate_scans(300, REAL, 3) + generate_scans(150, FAKE, 5))
    result = calibrate_card(CARD, files, TARGETS, refit=False)
    assert result.regression is None and result.card.linear_head is None
    for name, scans, verdict in (
        ("reals_called_fake", generate_scans(1000, REAL, 3, seed=1), "likely_fake"),
        ("fakes_called_real", generate_scans(1000, FAKE, 5, seed=1), "likely_real"),
    ):
        estimate = result.after.estimates[name]
        assert estimate.low < measure_rate(result.card, scans, verdict) < estimate.high
    assert result.after.get_value("reals_called_real") > 0.5 > result.before.get_value("reals_called_real")
    blurred_fake = create_evidence([[5]], np.zeros(FEATURE_COUNT), quality=0)
    assert replay_decision(blurred_fake, result.card).verdict == "inconclusive"


def test_refit_uses_informative_features():
    files = assign_folds(generate_scans(200, REAL, -1) + generate_scans(100, FAKE, 0, feature_shift=3))
    result = calibrate_card(CARD, files, TARGETS, refit=True)
    assert result.regression is None and result.card.linear_head
    assert result.after.get_value("auc") > 0.95 > 0.85 > result.before.get_value("auc")
    assert measure_rate(result.card, generate_scans(500, FAKE, 0, seed=1, feature_shift=3), "likely_fake") > 0.6


def test_refitted_head_meets_false_alarm_target_on_average():
    """The inputs are normally distributed, so each fitted card's true rate has a closed form."""
    rates = []
    for seed in range(10):
        scans = generate_scans(100, REAL, -1, seed=seed) + generate_scans(60, FAKE, 0, seed=seed, feature_shift=1)
        card = fit_card(CARD, assign_folds(scans), ErrorTargets(0.05, 0.05), refit=True)
        head, calibrator = card.linear_head, card.calibration.photo
        threshold = (np.log(calibrator.fake_above / (1 - calibrator.fake_above)) - calibrator.offset) / calibrator.slope
        logits = NormalDist(head.bias - head.logit_weight, np.linalg.norm([head.logit_weight, *head.weights]))
        rates.append(1 - logits.cdf(threshold))
    assert np.mean(rates) == pytest.approx(0.05, abs=0.015)


def test_refit_on_uninformative_features_keeps_last_layer():
    files = assign_folds(generate_scans(200, REAL, 1) + generate_scans(100, FAKE, 3))
    result = calibrate_card(CARD, files, TARGETS, refit=True)
    assert result.card.linear_head is None and not result.fitted_samples and "was kept" in result.notes[0]


@pytest.mark.parametrize(
    ("scans", "message"),
    [
        (lambda: generate_scans(200, REAL, 1) + generate_scans(100, FAKE, -1), "check the labels"),
        (lambda: generate_scans(200, REAL, -4) + generate_scans(100, FAKE, 8), "does not improve"),
    ],
    ids=["swapped labels", "already perfect"],
)
def test_worse_bundle_is_not_written(tmp_path, scans, message):
    result = calibrate_card(CARD, assign_folds(scans()), TARGETS, refit=False)
    with pytest.raises(DataError, match=message):
        write_calibrated_bundle(tmp_path / "bundle", open_bundle(), result)
    assert not list(tmp_path.iterdir())


def test_raising_threshold_is_a_regression_when_original_meets_target():
    files = assign_folds(generate_scans(300, REAL, 1))
    card = fit_card(CARD, files, ErrorTargets(0.021, None))
    assert measure_rate(card, generate_scans(300, REAL, 1), "likely_fake") < 0.017
    assert "does not improve" in calibrate_card(card, files, ErrorTargets(0.017, None), refit=False).regression


@pytest.mark.parametrize(
    ("samples", "refit", "message"),
    [
        ([Sample(Path(str(i)), REAL) for i in range(148)], False, "2% needs at least 149 real files, but 148"),
        ([Sample(Path(str(i)), REAL, video=str(i % 20)) for i in range(200)], False, "20 can be used .frames of"),
        ([Sample(Path(str(i)), REAL, group=str(i % 3)) for i in range(200)], False, "10 unrelated groups, but they"),
        ([Sample(Path(str(i)), int(i < 58)) for i in range(300)], True, "5% needs at least 59 fake files, but 58"),
    ],
)
def test_too_few_files_are_refused_with_required_count(samples, refit, message):
    with pytest.raises(DataError, match=message):
        validate_sample_counts(samples, TARGETS, refit)


def test_related_files_share_a_fold():
    evidence = create_evidence([[0]], np.zeros(FEATURE_COUNT))
    scans = [(Sample(Path(str(i)), i % 2, pair=str(i // 2)), "photo", evidence) for i in range(60)]
    folds = list(iterate_folds(assign_folds(scans)))
    assert [len(held_out) for _, held_out in folds] == [12] * 5
    for training, held_out in folds:
        assert {file.sample.pair for file in training}.isdisjoint(file.sample.pair for file in held_out)


@pytest.mark.parametrize(("error_count", "total"), [(0, 149), (6, 300), (40, 100), (59, 59)])
def test_rate_interval_matches_scipy_for_independent_files(error_count, total):
    from scipy.stats import binomtest

    estimate = estimate_rate(np.arange(total) < error_count, [str(index) for index in range(total)])
    expected = binomtest(error_count, total).proportion_ci(method="wilsoncc")
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected), abs=1e-6)


def test_repeated_outcomes_within_groups_do_not_narrow_interval():
    outcomes, groups = np.arange(50) < 5, np.arange(50).astype(str)
    repeated, single = estimate_rate(outcomes.repeat(10), groups.repeat(10)), estimate_rate(outcomes, groups)
    assert (repeated.low, repeated.high) == pytest.approx((single.low, single.high))
