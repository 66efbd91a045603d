import pytest

from facetell.decision.refinement import plan_refinement
from tests.support.scores import CALIBRATION, create_scores


@pytest.mark.parametrize(
    ("scores", "expected_times"),
    [
        pytest.param(create_scores([-4] * 8), [], id="real"),
        pytest.param(create_scores([5] * 8), [], id="fake"),
        pytest.param(create_scores([1] * 8), [], id="evenly uncertain"),
        pytest.param(create_scores([None] * 2), [], id="unscored"),
        pytest.param(create_scores([-4]), [], id="one cleared frame"),
        pytest.param(create_scores([5]), [0.3, 0.7], id="one high frame"),
        pytest.param(create_scores([-4, -4, 5, -4, -4]), [2.3, 2.7], id="spike"),
        pytest.param(create_scores([-4, -4, 5, -4, -4], 0.2), [], id="spike with examined neighbours"),
        pytest.param(create_scores([-4] * 3 + [5] * 3 + [-4] * 3), [3, 4, 6], id="run of three"),
        pytest.param(create_scores([-4] * 4 + [5] * 4), [4], id="run to the end"),
        pytest.param(create_scores([-4] * 4 + [5] * 4 + [-4] * 4, 0.4), [], id="located run"),
        pytest.param(create_scores([-4, -4, 1, -4, -4]), [2.3, 2.7], id="weak spike that prevents a clearance"),
        pytest.param(create_scores([-1, -1, 1, -1, -1]), [2.3, 2.7], id="weak spike that would be reported"),
        pytest.param(create_scores([-1] * 20 + [0.65] + [-1] * 40), [], id="weak spike in a long uncertain track"),
        pytest.param(create_scores([1, 1, 3, 1, 1]), [], id="weak spike in a track that leans towards fake"),
        pytest.param(create_scores([1, 1, 4, 1, 1]), [2.3, 2.7], id="spike that could be confirmed"),
    ],
)
def test_plan_refinement(scores, expected_times):
    times = sorted(time for request in plan_refinement(scores, CALIBRATION) for time in request.times)
    assert times == pytest.approx(expected_times)
