import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from facetell.calibration.fitting import fit_calibrator, fit_logistic_regression


@pytest.mark.parametrize(("separation", "feature_count"), [(0.5, 3), (50, 3), (0.1, 300)])
def test_logistic_regression_agrees_with_scikit_learn(separation, feature_count):
    labels = np.repeat([0, 1], [40, 160])
    features = np.random.default_rng(0).normal(3 + separation * labels[:, None], size=(200, feature_count))
    expected = LogisticRegression(class_weight="balanced", tol=1e-10, solver="newton-cholesky").fit(features, labels)
    weights, bias = fit_logistic_regression(features, labels)
    assert [*weights, bias] == pytest.approx([*expected.coef_[0], *expected.intercept_], rel=0.01, abs=1e-3)


def test_thresholds_meet_their_error_rates_on_new_scores():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], [4000, 12000])
    calibrator = fit_calibrator(rng.normal(2 * labels + 5), labels, 0.015, 0.05)
    assert (calibrator.slope, calibrator.offset) == pytest.approx((2, -12), rel=0.05)
    reals, fakes = (calibrator.compute_probabilities(rng.normal(mean, size=50_000)) for mean in (5, 7))
    assert (reals > calibrator.fake_above).mean() == pytest.approx(0.015, abs=0.005)
    assert (fakes < calibrator.real_below).mean() == pytest.approx(0.05, abs=0.01)
