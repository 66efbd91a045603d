import numpy as np
import pytest
from scipy import stats

from facetell.inference.calibration import sigmoid
from facetell.metrics.intervals import draw_bootstrap_metrics, estimate_differences, estimate_means
from facetell.metrics.ranking import METRIC_LABELS, Ranking

LABELS = np.arange(60) % 2
SCORES = sigmoid(np.random.default_rng(0).normal(LABELS))
GROUPS = np.arange(60).astype(str)


def create_constant_draws(run_values):
    """Draws without test-sample variation."""
    return np.broadcast_to(np.array(run_values)[:, None, None], (len(run_values), 1001, len(METRIC_LABELS)))


def test_interval_resamples_whole_groups():
    def measure_width(groups):
        draws = draw_bootstrap_metrics([Ranking(LABELS.repeat(20), SCORES.repeat(20))], groups.astype(str), 300)
        auc = estimate_means(draws)["auc"]
        assert auc.low < auc.value < auc.high
        assert auc.covers == "test sample only"
        return auc.high - auc.low

    assert measure_width(np.arange(60).repeat(20)) > 3 * measure_width(np.arange(1200))


def test_difference_is_paired_by_resample():
    draws = draw_bootstrap_metrics([Ranking(LABELS, SCORES), Ranking(LABELS, SCORES**2)], GROUPS, 100)
    auc = estimate_differences(draws[1:], draws[:1])["auc"]
    assert (auc.value, auc.low, auc.high, auc.p_value) == (0, 0, 0, 1)


def test_two_groups_give_no_interval():
    auc = estimate_means(draw_bootstrap_metrics([Ranking(LABELS, SCORES)], ["a"] * 30 + ["b"] * 30))["auc"]
    assert auc.value > 0.5
    assert (auc.low, auc.high, auc.covers) == (None, None, None)


def test_datasets_with_other_groups_get_other_resamples():
    first, second = (
        draw_bootstrap_metrics([Ranking(LABELS, SCORES)], np.char.add(prefix, GROUPS), 300)[0, 1:, 0] for prefix in "ab"
    )
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.2


def test_seed_variation_alone_gives_the_paired_t_test():
    values, baseline_values = [0.83, 0.86, 0.81], [0.80, 0.82, 0.80]
    expected = stats.ttest_rel(values, baseline_values)
    actual = estimate_differences(create_constant_draws(values), create_constant_draws(baseline_values))["auc"]
    assert actual.p_value == pytest.approx(expected.pvalue, abs=0.01)
    assert (actual.low, actual.high) == pytest.approx(expected.confidence_interval(), abs=0.003)
    assert actual.covers == "test sample and seeds"
    assert estimate_means(create_constant_draws(values))["auc"].deviation == pytest.approx(np.std(values, ddof=1))


def test_seeds_against_one_fixed_detector_give_the_one_sample_t_test():
    actual = estimate_differences(create_constant_draws([0.8]), create_constant_draws([0.83, 0.86, 0.81]))["auc"]
    assert actual.value == pytest.approx(0.8 - 2.5 / 3)
    assert actual.p_value == pytest.approx(stats.ttest_1samp([0.83, 0.86, 0.81], 0.8).pvalue, abs=0.01)
    assert actual.covers == "test sample and one side's seeds"


def test_seeds_of_one_recipe_rarely_compare_as_different():
    """Each run has its own separation between the classes, which an interval over the test sample does not see."""
    rng, labels, trial_count = np.random.default_rng(0), np.arange(300) % 2, 40
    single_run_rejections = three_run_rejections = 0
    for _ in range(trial_count):
        noise = rng.normal(size=len(labels))
        rankings = [Ranking(labels, sigmoid(noise + rng.normal(1, 0.2) * labels)) for _ in range(6)]
        draws = draw_bootstrap_metrics(rankings, np.arange(len(labels)).astype(str), 40)
        single_run_rejections += estimate_differences(draws[:1], draws[1:2])["auc"].p_value <= 0.05
        three_run_rejections += estimate_differences(draws[:3], draws[3:])["auc"].p_value <= 0.05
    assert single_run_rejections > 0.5 * trial_count
    assert three_run_rejections <= 0.1 * trial_count
