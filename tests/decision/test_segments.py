import numpy as np
import pytest

from facetell.decision.segments import find_suspicious_segments
from tests.support.scores import CALIBRATION, create_scores


def create_splice(logits, padding_count=40, interval=0.2, baseline=(-4,)):
    padding = [*baseline] * (padding_count // len(baseline))
    return create_scores([*padding, *logits, *padding], interval, start=0)


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        pytest.param(create_splice([]), [], id="real"),
        pytest.param(create_splice([3.5] * 10), [(7.9, 9.9, True)], id="two forged seconds"),
        pytest.param(create_splice([5, 5, -1, 5, 5]), [(7.9, 8.9, True)], id="one low frame is bridged"),
        pytest.param(create_splice([5] * 4 + [-4] * 5 + [5] * 4), [(7.9, 8.7, True), (9.7, 10.5, True)], id="two"),
        pytest.param(create_splice([9]), [], id="spike between low neighbours"),
        pytest.param(create_splice([9], 4, 2), [(7, 9, False)], id="spike with unexamined neighbours"),
        pytest.param(create_splice([5] * 3), [(7.9, 8.5, False)], id="too few frames"),
        pytest.param(create_splice([1.5] * 10), [(7.9, 9.9, False)], id="below the threshold"),
        pytest.param(create_splice([3] * 10), [(7.9, 9.9, False)], id="above the threshold, within selection bias"),
        pytest.param(create_splice([3] * 50), [(7.9, 17.9, True)], id="a long run has less selection bias"),
        pytest.param(create_splice([1] * 10 + [4] * 10), [(9.9, 11.9, True)], id="weak neighbours do not dilute"),
        pytest.param(create_splice([1] * 5 + [5] + [1] * 4), [(7.9, 9.9, False)], id="a spike does not replace a run"),
        pytest.param(create_splice([3, 1] + [5] * 8), [(8.3, 9.9, True)], id="weak end frames are trimmed"),
        pytest.param(create_splice([3.5] * 10, 1500), [(299.9, 301.9, False)], id="weak in ten minutes"),
        pytest.param(create_splice([5] * 10, 1500), [(299.9, 301.9, True)], id="strong in ten minutes"),
        pytest.param(create_splice([0.5] * 10, 1500), [], id="faint in ten minutes"),
        pytest.param(create_splice([3.5] * 10, baseline=(-10, -7, -3, -1)), [(7.9, 9.9, False)], id="no contrast"),
        pytest.param(
            create_scores([5] * 4, 0.2) + create_scores([5] * 4, 0.2, start=20.5),
            [(0.25, 2.1, True), (19.5, 21.35, True)],
            id="an absence splits a run",
        ),
        pytest.param(
            create_scores([-4] * 5) + create_scores([6], start=5.5) + create_scores([6] * 5, start=6.5, is_repeat=True),
            [(5, 10.75, False)],
            id="repeats confirm nothing",
        ),
    ],
)
def test_find_suspicious_segments(scores, expected):
    segments = find_suspicious_segments(scores, CALIBRATION)
    assert [(round(s.start, 2), round(s.end, 2), s.is_confirmed) for s in segments] == expected


def test_other_faces_raise_the_bar_for_confirmation():
    scores = create_splice([3.5] * 10)
    assert [find_suspicious_segments(scores, CALIBRATION, count)[0].is_confirmed for count in (1, 8)] == [True, False]


def test_weaker_runs_count_as_the_tracks_own_variation():
    def count_confirmed(baseline):
        scores = create_scores([*baseline * 4, -1, -1, *[3.5] * 10, -1, -1, *baseline * 4], 0.2)
        return sum(segment.is_confirmed for segment in find_suspicious_segments(scores, CALIBRATION))

    assert count_confirmed([-1, -1, 0, 0]) == 1
    assert count_confirmed([-1, -1, -1, 1, 2, 2, 2, 2]) == 0


def test_noise_over_an_hour_confirms_no_segment():
    scores = create_scores(np.random.default_rng(0).normal(-2, 2, 20_000).tolist(), 0.2)
    assert not any(segment.is_confirmed for segment in find_suspicious_segments(scores, CALIBRATION))
