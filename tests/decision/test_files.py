import numpy as np
import pytest

from facetell import ReasonCode, Verdict
from facetell.decision.aggregation import FrameScore
from facetell.decision.files import FileEvidence, TrackEvidence, decide_file_verdict
from facetell.decision.reasons import Reason
from tests.support.scores import CALIBRATION, create_scores

FAKE, INCONCLUSIVE, REAL = Verdict.LIKELY_FAKE, Verdict.INCONCLUSIVE, Verdict.LIKELY_REAL
BACKDROP = TrackEvidence([FrameScore(0, None, ReasonCode.BACKGROUND_COPY)], 3)


def create_track(*logits, size=1.0, **fields):
    return TrackEvidence(create_scores(logits), size, **fields)


def decide(tracks, **fields):
    return decide_file_verdict(FileEvidence(tracks, **fields), CALIBRATION)


@pytest.mark.parametrize(
    ("tracks", "expected_verdict", "expected_code"),
    [
        ([], Verdict.NO_FACE, "no_face"),
        ([create_track(-4)], REAL, None),
        ([create_track(None)], INCONCLUSIVE, "face_blurred"),
        ([create_track(-4), create_track(-4), create_track(5)], FAKE, "high_score"),
        ([create_track(-4), create_track(0, size=0.3)], INCONCLUSIVE, "uncertain_score"),
        ([create_track(-4), create_track(None, size=0.9)], INCONCLUSIVE, "face_blurred"),
        ([create_track(-4), create_track(None, size=0.3)], REAL, None),
        ([create_track(-4), create_track(None, None, size=0.3, lead_frame_count=2)], INCONCLUSIVE, "face_blurred"),
        ([create_track(-4), create_track(None, size=0.3, part=1)], INCONCLUSIVE, "face_blurred"),
        ([create_track(2.3)] + [create_track(-4, size=0.6)] * 40, FAKE, "high_score"),
        ([create_track(-4)] * 19 + [create_track(3)], INCONCLUSIVE, "high_score_in_crowd"),
        ([create_track(3, size=0.3)] + [create_track(-4)] * 3, INCONCLUSIVE, "high_score_in_crowd"),
        ([create_track(6, size=0.3)] + [create_track(-4)] * 3, FAKE, "high_score"),
        ([BACKDROP, create_track(-4)], REAL, None),
        ([BACKDROP], INCONCLUSIVE, "background_copy"),
    ],
)
def test_decide_file_verdict(tracks, expected_verdict, expected_code):
    decision = decide(tracks)
    assert (decision.verdict, decision.reason and decision.reason.code) == (expected_verdict, expected_code)


@pytest.mark.parametrize(
    ("fields", "expected_code"),
    [({"partial_cause": "it is cut off"}, "partial_file"), ({"is_declared_generated": True}, "declared_ai_generated")],
)
def test_partial_or_declared_file_is_never_cleared_and_keeps_its_score(fields, expected_code):
    decision = decide([create_track(-4)], **fields)
    assert (decision.verdict, decision.reason.code) == (INCONCLUSIVE, expected_code)
    assert decision.probability == decide([create_track(-4)]).probability
    assert decide([create_track(4)], **fields).verdict == FAKE


def test_unscored_file_has_no_probability():
    assert decide([create_track(None)]).probability is None


def test_reason_counts_every_inconclusive_face_and_names_the_most_suspicious():
    tracks = [create_track(-4)] * 5 + [create_track(1)] + [create_track(None, size=0.2)] * 12
    assert decide(tracks).reason.message.startswith("13 of 18 faces are inconclusive; face 6: the score lies between")


@pytest.mark.parametrize("code", sorted(set(ReasonCode) - {ReasonCode.SCAN_FAILED}))
def test_every_reason_code_has_a_message(code):
    assert Reason.from_code(code).message


def test_twenty_real_faces_are_accused_at_most_five_percent_of_the_time():
    # Calibrated log-odds of a real face are normal with a variance of twice minus their mean. Here 2 % pass 2.2.
    crowds = np.random.default_rng(0).normal(-2.2, 4.4**0.5, (300, 20))
    assert (crowds > 2.2).mean() == pytest.approx(0.02, abs=0.005)
    assert np.mean([decide([create_track(logit) for logit in crowd]).verdict == FAKE for crowd in crowds]) <= 0.05
