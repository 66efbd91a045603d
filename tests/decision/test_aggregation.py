import pytest

from facetell.decision.aggregation import aggregate_track_logits
from tests.support.scores import CALIBRATION, create_scores


@pytest.mark.parametrize(
    ("scores", "expected_logit", "expected_count", "expected_calibrator"),
    [
        pytest.param(create_scores([2]), 2, 1, "photo", id="one frame"),
        pytest.param(create_scores([1, 2, 6]), 3, 3, "photo", id="too few frames for a video"),
        pytest.param(create_scores([1, 2, 3, 6]), 3, 4, "video", id="video"),
        pytest.param(create_scores([1, None, 3]), 2, 2, "photo", id="unscored frame"),
        pytest.param(
            create_scores([3]) + create_scores([3] * 30, start=1, is_repeat=True), 3, 1, "photo", id="held picture"
        ),
        pytest.param(create_scores([3, 3], is_repeat=True), 3, 1, "photo", id="only repeats"),
        pytest.param(
            create_scores([0] * 5) + create_scores([10] * 11, 0.001, 5.5) + create_scores([0] * 4, start=6.5),
            1,
            20,
            "video",
            id="clustered frames weigh as one",
        ),
    ],
)
def test_aggregate_track_logits(scores, expected_logit, expected_count, expected_calibrator):
    aggregate = aggregate_track_logits(scores, CALIBRATION)
    assert aggregate.logit == pytest.approx(expected_logit, abs=0.02)
    assert (aggregate.frame_count, aggregate.calibrator_name) == (expected_count, expected_calibrator)


def test_track_without_a_logit_has_no_aggregate():
    assert aggregate_track_logits(create_scores([None, None]), CALIBRATION) is None
