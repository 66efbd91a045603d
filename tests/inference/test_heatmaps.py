"""Heat maps point at what was forged, and at what the score depends on."""

import cv2
import numpy as np
import pytest

from facetell.evaluation.faithfulness import measure_faithfulness
from facetell.faces.crop import crop_face
from facetell.faces.detection import create_face_detector, detect_faces
from facetell.inference.bundle import open_bundle
from facetell.inference.classifier import ForgeryClassifier
from facetell.inference.heatmaps import compute_evidence_map, compute_occlusion_map
from tests.support.media import COLLINS, HOPPER


@pytest.fixture(scope="module")
def classifier():
    return ForgeryClassifier.from_bundle(open_bundle())


@pytest.fixture(scope="module")
def faces():
    detector = create_face_detector()
    crops = [crop_face(image, detect_faces(detector, image)[0], open_bundle().card.crop) for image in (HOPPER, COLLINS)]
    return [*crops, *(cv2.flip(crop, 1) for crop in crops)] * 2


@pytest.mark.parametrize("mapper", [compute_evidence_map, compute_occlusion_map])
def test_maps_are_faithful_on_self_blends(classifier, faces, mapper):
    faithfulness = measure_faithfulness(classifier, lambda crop: mapper(classifier, crop), faces)
    assert faithfulness.heat_in_mask > faithfulness.mask_area
    assert faithfulness.fall_when_hottest_is_covered > faithfulness.fall_when_any_is_covered


def test_evidence_map_of_a_linear_head_averages_to_the_logit(synthetic_bundle, faces):
    scores = ForgeryClassifier.from_bundle(synthetic_bundle).predict_logits(faces[:2])
    np.testing.assert_allclose(scores.evidence.mean((1, 2)), scores.logits, atol=1e-4)
