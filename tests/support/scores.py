"""Tracks with given logits, under a calibration in which a logit is the log-odds of fake."""

from facetell.decision.aggregation import FrameScore
from facetell.decision.reasons import ReasonCode
from facetell.inference.calibration import Calibration, PlattCalibrator

# Real is below a logit of -1.1, and fake above 2.2.
CALIBRATOR = PlattCalibrator(slope=1, offset=0, real_below=0.25, fake_above=0.9)
CALIBRATION = Calibration(photo=CALIBRATOR, video=CALIBRATOR)


def create_scores(logits, interval=1.0, start=0.5, **fields):
    """Return evenly spaced frames. A logit of None is a face that is too blurred to score."""
    return [
        FrameScore(start + index * interval, logit, ReasonCode.FACE_BLURRED if logit is None else None, **fields)
        for index, logit in enumerate(logits)
    ]
