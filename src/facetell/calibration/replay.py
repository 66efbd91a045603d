"""Decides a scanned file again under another card, without running the network."""

from dataclasses import replace

import numpy as np

from facetell.arrays import Floats
from facetell.decision.aggregation import FrameScore, compute_frame_weights
from facetell.decision.files import (
    FileDecision,
    FileEvidence,
    TrackEvidence,
    decide_file_verdict,
    find_prominent_tracks,
)
from facetell.inference.adjustment import adjust_logits
from facetell.inference.card import Card


def _stack_network_outputs(frames: list[FrameScore]) -> tuple[Floats, Floats, Floats]:
    """Return the graph's logits, the features and the quality measures of scored `frames`."""
    return (
        np.array([frame.graph_logit for frame in frames]),
        np.array([frame.features for frame in frames]),
        np.array([frame.quality for frame in frames]),
    )


def _rescore_track(track: TrackEvidence, card: Card) -> TrackEvidence:
    scores = list(track.scores)
    if indices := [index for index, frame in enumerate(scores) if frame.logit is not None]:
        outputs = _stack_network_outputs([scores[index] for index in indices])
        logits, reliabilities = adjust_logits(*outputs, card.linear_head, card.reliability)
        for index, logit, reliability in zip(indices, logits.tolist(), reliabilities.tolist(), strict=True):
            scores[index] = replace(scores[index], logit=logit, reliability=reliability)
    return replace(track, scores=scores)


def rescore_evidence(evidence: FileEvidence, card: Card) -> FileEvidence:
    """Return `evidence` with the logits that the linear head and reliability model of `card` give its frames."""
    return replace(evidence, tracks=[_rescore_track(track, card) for track in evidence.tracks])


def replay_decision(evidence: FileEvidence, card: Card) -> FileDecision:
    return decide_file_verdict(rescore_evidence(evidence, card), card.calibration)


def summarize_main_track(evidence: FileEvidence) -> tuple[float, Floats]:
    """Return the mean graph logit and features of the face that the file's label most likely describes.

    That is the highest-scoring prominent face or, if none is scored, the highest-scoring of the others.
    """
    candidates = []
    for track, is_prominent in zip(evidence.tracks, find_prominent_tracks(evidence.tracks), strict=True):
        if frames := [frame for frame in track.scores if frame.logit is not None]:
            (logits, features, _), weights = _stack_network_outputs(frames), compute_frame_weights(frames)
            candidates.append((is_prominent, np.average(logits, 0, weights), np.average(features, 0, weights)))
    _, logit, features = max(candidates, key=lambda candidate: candidate[:2])
    return float(logit), features
