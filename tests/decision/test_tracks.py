import math

import pytest

from facetell import Verdict
from facetell.decision.tracks import decide_track_verdict
from tests.support.scores import CALIBRATION, CALIBRATOR, create_scores

FAKE, INCONCLUSIVE, REAL = Verdict.LIKELY_FAKE, Verdict.INCONCLUSIVE, Verdict.LIKELY_REAL
REAL_SHOT = create_scores([-4] * 10)


def append_shot(logits, **fields):
    return REAL_SHOT + create_scores(logits, 0.2, start=10, shot_index=1, **fields)


@pytest.mark.parametrize(
    ("scores", "comparison_count", "expected_verdict", "expected_code"),
    [
        (create_scores([-4]), 1, REAL, None),
        (create_scores([-4]), 50, REAL, None),
        (create_scores([0]), 1, INCONCLUSIVE, "uncertain_score"),
        (create_scores([0], reliability=0.3), 1, INCONCLUSIVE, "low_quality"),
        (create_scores([3]), 1, FAKE, "high_score"),
        (create_scores([3]), 8, INCONCLUSIVE, "high_score_in_crowd"),
        (create_scores([None]), 1, INCONCLUSIVE, "face_blurred"),
        (create_scores([1] * 8), 1, INCONCLUSIVE, "uncertain_score"),
        (create_scores([-4] * 12 + [5] * 4 + [-4] * 14), 1, FAKE, "forged_segment"),
        (create_scores([-4] * 12 + [5] + [-4] * 14), 1, INCONCLUSIVE, "unconfirmed_segment"),
        (create_scores([-4] * 12 + [5] + [-4] * 14, 0.2), 1, REAL, None),
        (create_scores([-5, None, None, None], 0.1), 1, INCONCLUSIVE, "face_blurred"),
        (create_scores([-4] * 4 + [None] + [-4] * 4), 1, REAL, None),
        (create_scores([-4] * 4 + [None] * 3 + [-4] * 4), 1, INCONCLUSIVE, "face_blurred"),
        (append_shot([None]), 1, INCONCLUSIVE, "face_blurred"),
        (append_shot([-0.5] * 4), 1, REAL, None),
        (append_shot([-0.5] * 4, reliability=0.4), 1, INCONCLUSIVE, "low_quality"),
        (append_shot([-3] * 4, reliability=0.4), 1, REAL, None),
        (append_shot([-0.3, 1.5, -0.3, -0.3]), 1, INCONCLUSIVE, "unconfirmed_segment"),
    ],
)
def test_decide_track_verdict(scores, comparison_count, expected_verdict, expected_code):
    decision = decide_track_verdict(scores, CALIBRATION, comparison_count)
    assert (decision.verdict, decision.reason and decision.reason.code) == (expected_verdict, expected_code)


def test_own_probability_is_not_divided_and_the_file_probability_is():
    decision = decide_track_verdict(create_scores([3]), CALIBRATION, 4)
    odds = [probability / (1 - probability) for probability in (decision.probability, decision.file_probability)]
    assert odds == pytest.approx([math.exp(3), math.exp(3) / 4])


def test_confirmed_segment_sets_the_probability_and_names_its_range():
    decision = decide_track_verdict(create_scores([-4] * 12 + [5] * 4 + [-4] * 14), CALIBRATION)
    assert decision.probability == pytest.approx(1 / (1 + 3 ** math.sqrt(3 / 4) * math.exp(-5)))
    assert decision.reason.message.endswith("from 12.0 to 16.0 s")


def test_unconfirmed_segment_raises_the_probability_into_the_inconclusive_band():
    decision = decide_track_verdict(create_scores([-4] * 12 + [9] + [-4] * 14), CALIBRATION)
    assert decision.probability == CALIBRATOR.fake_above


def test_weak_runs_are_not_called_forged_beside_a_segment_that_stands_out():
    decision = decide_track_verdict(create_scores([2] * 6 + [0] * 6 + [9] * 6 + [0] * 2), CALIBRATION)
    assert decision.reason.code == "high_score"
    assert [(segment.start, segment.end) for segment in decision.segments] == [(12, 18)]
