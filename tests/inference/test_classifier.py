import numpy as np
import pytest

from facetell.augmentation import degradations
from facetell.augmentation.transforms import resize_image
from facetell.errors import BundleError
from facetell.faces.quality import QUALITY_MEASURES, measure_quality
from facetell.inference.adjustment import LinearHead, ReliabilityModel
from facetell.inference.bundle import GRAPH, open_bundle
from facetell.inference.classifier import ForgeryClassifier, flip_horizontal
from tests.support.bundles import FORMAT_1_BUNDLE
from tests.support.media import HOPPER

CROP = resize_image(HOPPER[110:340, 150:380], 224)
OTHER_CROP = resize_image(HOPPER[100:350, 130:380], 224)


def create_classifier(**options):
    bundle = open_bundle(FORMAT_1_BUNDLE)
    return ForgeryClassifier(bundle.read(GRAPH), bundle.card.input, **options)


def test_faces_with_different_view_counts_are_averaged_separately():
    views = [CROP, flip_horizontal(CROP), flip_horizontal(OTHER_CROP)]
    plain, mirrored, other_mirrored = create_classifier().predict_logits(views).logits
    actual = create_classifier(mirror=True).predict_logits([(CROP, OTHER_CROP, OTHER_CROP), CROP]).logits
    assert actual == pytest.approx([(plain + 2 * other_mirrored) / 3, (plain + mirrored) / 2], abs=1e-5)


def test_linear_head_replaces_the_graph_logit():
    scores = create_classifier(linear_head=LinearHead(weights=(1,) * 48, bias=3, logit_weight=2)).predict_logits([CROP])
    assert scores.logits == pytest.approx(2 * scores.graph_logits + scores.features.sum() + 3, abs=1e-4)
    with pytest.raises(BundleError, match="2 weights for 48 features"):
        create_classifier(linear_head=LinearHead(weights=(1, 1), bias=0)).predict_logits([CROP])


@pytest.mark.parametrize(("neutral_logit", "expected_reliability"), [(100, 1 / 4), (-100, 1 / 2)])
def test_small_face_is_shrunk_by_the_weights_of_its_side(neutral_logit, expected_reliability):
    reliability = ReliabilityModel(
        neutral_logit=neutral_logit,
        reference_quality=(np.log(200), 0, 0, 0, 0),
        real_weights=(2, 0, 0, 0, 0),
        fake_weights=(1, 0, 0, 0, 0),
    )
    scores = create_classifier(reliability=reliability).predict_logits([CROP, CROP], sizes_px=[400, 100])
    assert scores.reliabilities == pytest.approx([1, expected_reliability])
    assert scores.logits - neutral_logit == pytest.approx(scores.reliabilities * (scores.graph_logits - neutral_logit))


@pytest.mark.parametrize(
    ("measure", "degrade"),
    [
        ("sharpness", lambda crop: degradations.blur_image(crop, 3)),
        ("contrast", lambda crop: degradations.reduce_exposure(crop, 0.25, np.random.default_rng(0))),
        ("noise", lambda crop: degradations.add_grain(crop, 12, np.random.default_rng(0))),
        ("compression", lambda crop: degradations.compress_h264(crop, 45)),
    ],
)
def test_degradation_lowers_its_quality_measure(measure, degrade):
    change = measure_quality(degrade(CROP), 224) - measure_quality(CROP, 224)
    assert change[QUALITY_MEASURES.index(measure)] < -0.2
