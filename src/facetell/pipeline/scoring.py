"""From a detected face to its logit."""

from concurrent.futures import Future
from dataclasses import dataclass, replace

from facetell.arrays import Rgb
from facetell.decision.aggregation import FrameScore
from facetell.decision.reasons import ReasonCode
from facetell.faces.crop import compute_crop_window, crop_face
from facetell.faces.geometry import Detection
from facetell.inference.card import Card
from facetell.inference.classifier import ForgeryClassifier
from facetell.media.frames import Frame


@dataclass(frozen=True)
class FaceScorer:
    """Thread-safe. `classifier` may still be loading while the first faces are detected.

    With `cropped`, each frame is scored as it is. `keep_features` keeps the classifier's raw outputs in each score.
    `keep_evidence_maps` keeps those of still pictures, so that their heat maps need no second run of the graph.
    """

    card: Card
    classifier: Future[ForgeryClassifier]
    cropped: bool = False
    keep_features: bool = False
    keep_evidence_maps: bool = False

    def extract_crop(self, image: Rgb, face: Detection) -> Rgb:
        return image if self.cropped else crop_face(image, face, self.card.crop)

    def score_face(self, frame: Frame, face: Detection, is_still: bool) -> FrameScore:
        """A still picture has no other frames to average over, so it is scored on all of the card's crops."""
        crop = self.extract_crop(frame.image, face)
        if rejection := self.card.limits.find_rejection(crop, face):
            return FrameScore(frame.time, None, ReasonCode(rejection), frame.shot_index)
        size_px = (
            min(crop.shape[:2]) if self.cropped else compute_crop_window(face, self.card.crop, frame.image.shape)[1]
        )
        configs = self.card.tta_crop_configs[1:] if is_still and not self.cropped else []
        crops = (crop, *(crop_face(frame.image, face, config) for config in configs))
        # A deinterlaced frame has half the vertical resolution.
        sizes_px = [size_px / 2 if frame.is_deinterlaced else size_px]
        keep_map = self.keep_evidence_maps and is_still and not configs
        logits_only = not (self.keep_features or keep_map)
        scores = self.classifier.result().predict_logits([crops], sizes_px, logits_only=logits_only)
        score = FrameScore(
            frame.time, float(scores.logits[0]), None, frame.shot_index, reliability=float(scores.reliabilities[0])
        )
        if keep_map and scores.evidence is not None:
            score = replace(score, evidence_map=scores.evidence[0])
        if not self.keep_features:
            return score
        return replace(
            score, features=scores.features[0], graph_logit=float(scores.graph_logits[0]), quality=scores.qualities[0]
        )
