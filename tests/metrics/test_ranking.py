import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from facetell.inference.calibration import sigmoid
from facetell.metrics.ranking import Ranking

ROWS = st.tuples(st.integers(0, 1), st.integers(0, 10).map(lambda n: n / 10) | st.floats(0, 1), st.integers(1, 3))


def compute_metrics(labels, probabilities, logits=None, weights=None):
    return Ranking(np.array(labels), np.array(probabilities), logits).compute_metrics(weights)


@given(st.lists(ROWS, min_size=1, max_size=150))
def test_metrics_agree_with_scikit_learn(rows):
    labels, scores, weights = map(np.array, zip(*rows, strict=True))
    actual = compute_metrics(labels, scores, weights=weights)
    labels, scores = labels.repeat(weights), scores.repeat(weights)
    accuracies = [actual.pop("accuracy"), actual.pop("calibrated_accuracy")]
    assert accuracies == pytest.approx([metrics.accuracy_score(labels, scores > 0.5)] * 2)
    if len(set(labels)) == 1:
        assert np.isnan(list(actual.values())).all()
        return
    fpr, tpr, _ = metrics.roc_curve(labels, scores, drop_intermediate=False)
    assert actual["auc"] == pytest.approx(metrics.roc_auc_score(labels, scores))
    assert actual["average_precision"] == pytest.approx(metrics.average_precision_score(labels, scores))
    expected_rates = [tpr[fpr <= limit].max() for limit in (0.01, 0.05)]
    assert [actual["detected_at_1"], actual["detected_at_5"]] == pytest.approx(expected_rates)
    assert np.interp(actual["eer"] + 1e-9, fpr, tpr) + 1e-6 >= 1 - actual["eer"]
    assert np.interp(actual["eer"] - 1e-9, fpr, tpr, left=0) - 1e-6 <= 1 - actual["eer"]


def test_calibration_error_weighs_the_classes_equally():
    assert compute_metrics([0, 1, 1, 1], [0.5] * 4)["calibration_error"] == pytest.approx(0)
    assert compute_metrics([0, 1, 1, 1], [0.2, 0.9, 0.9, 0.9])["calibration_error"] == pytest.approx(0.15)


def test_accuracy_thresholds_the_uncalibrated_logit():
    logits = np.array([1.0, 2, 4, 5])
    actual = compute_metrics([0, 0, 1, 1], sigmoid(logits - 3), logits)
    assert (actual["accuracy"], actual["calibrated_accuracy"]) == (0.5, 1)


def test_saturated_probabilities_do_not_tie():
    logits = np.array([50.0, 60, 70, 80])
    assert compute_metrics([0, 0, 1, 1], sigmoid(logits), logits)["auc"] == 1
