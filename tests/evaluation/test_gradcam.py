import numpy as np

from facetell.evaluation.gradcam import WHOLE_MODEL, compute_grad_cam
from facetell.inference.classifier import ForgeryClassifier
from facetell.inference.heatmaps import normalize_heat_map
from facetell.training.weights import load_bundle_network
from tests.support.crops import create_texture


def create_forged_crop(seed):
    """Large enough for a map of 4 x 4, with the synthetic forgery in its top left quarter."""
    crop = create_texture(seed, 128)
    crop[8:56:4, 8:56] = 255
    return crop


def compute_maps(bundle, input_format, crops):
    network = load_bundle_network(bundle)
    return np.array([compute_grad_cam(network, input_format, crop)[WHOLE_MODEL] for crop in crops])


def test_grad_cam_locates_a_known_forgery(synthetic_bundle):
    crops = [create_forged_crop(seed) for seed in range(100, 106)]
    maps = compute_maps(synthetic_bundle, synthetic_bundle.card.input.model_copy(update={"size": 128}), crops)
    heat = np.mean([normalize_heat_map(crop_map, (128, 128)) for crop_map in maps], 0)
    assert heat[:64, :64].sum() / heat.sum() > 0.25


def test_grad_cam_differs_from_a_pooled_linear_heads_evidence_map_by_its_bias(synthetic_bundle):
    crops = [create_forged_crop(seed) for seed in range(3)]
    evidence = ForgeryClassifier.from_bundle(synthetic_bundle).predict_logits(crops).evidence
    assert np.ptp(evidence) > 0.1
    assert np.ptp(compute_maps(synthetic_bundle, synthetic_bundle.card.input, crops) - evidence) < 1e-3
