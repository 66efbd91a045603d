import numpy as np
import pytest
import torch

from facetell import networks, runtime
from facetell.errors import BundleError, SettingsError
from facetell.inference.adjustment import LinearHead
from facetell.inference.classifier import ForgeryClassifier
from facetell.inference.inputs import InputFormat, create_input_batch
from facetell.training.graph import export_graph
from facetell.training.train import train
from tests.support.crops import create_texture
from tests.support.networks import ADAPTED, CustomNetwork

CROPS = [create_texture(seed) // (seed + 1) for seed in range(5)]
NETWORK_SETTINGS = ADAPTED | {"detail_trunk": "test_resnet"}
INPUT_FORMAT = InputFormat(size=64, mean=(0.5, 0.5, 0.5), std=(0.1, 0.1, 0.1))
FACES = create_input_batch(CROPS, INPUT_FORMAT).copy()


@pytest.fixture(scope="module")
def exported():
    """A graph, a band that only the lowest and the highest early logit leave, and the outputs in PyTorch."""
    torch.manual_seed(0)
    network = networks.create("adapted", **NETWORK_SETTINGS).eval()
    with torch.no_grad():
        outputs = network.outputs(torch.from_numpy(FACES))
    early_logits = (outputs.early_logits[:, 1] - outputs.early_logits[:, 0]).numpy()
    ordered = np.sort(early_logits)
    band = (float(ordered[:2].mean()), float(ordered[-2:].mean()))
    is_outside = np.isin(early_logits, ordered[[0, -1]])
    expected = np.where(is_outside, early_logits, outputs.fake_logits.numpy())
    assert np.abs(expected - outputs.fake_logits.numpy())[is_outside].min() > 0.01
    return export_graph(network, INPUT_FORMAT, CROPS, has_early_exit=True), band, outputs, expected, is_outside


@pytest.mark.parametrize("logits_only", [False, True])
def test_early_logit_is_final_outside_the_band(exported, logits_only):
    graph, band, _, expected, _ = exported
    scores = ForgeryClassifier(graph, INPUT_FORMAT, early_exit=band).predict_logits(CROPS, logits_only=logits_only)
    np.testing.assert_allclose(scores.logits, expected, atol=1e-4)


def test_without_a_band_the_whole_network_decides(exported):
    graph, _, outputs, _, _ = exported
    logits = ForgeryClassifier(graph, INPUT_FORMAT).predict_logits(CROPS, logits_only=True).logits
    np.testing.assert_allclose(logits, outputs.fake_logits, atol=1e-4)


def test_evidence_and_a_refitted_head_still_get_the_whole_network(exported):
    graph, band, outputs, _, _ = exported
    head = LinearHead(weights=(1.0,) * outputs.features.shape[1], bias=0)
    classifier = ForgeryClassifier(graph, INPUT_FORMAT, early_exit=band, linear_head=head)
    np.testing.assert_allclose(classifier.predict_logits(CROPS).evidence, outputs.evidence, atol=1e-3)
    logits = classifier.predict_logits(CROPS, logits_only=True).logits
    np.testing.assert_allclose(logits, outputs.features.sum(1), atol=1e-2)


def test_batch_is_skipped_only_if_all_of_it_is_confident_and_no_logit_depends_on_it(exported):
    graph, band, _, expected, is_outside = exported
    inputs = {"exit_band": np.array(band, np.float32), "logit_only": np.array([True])}
    for mask, is_skipped in ((is_outside, True), (np.ones_like(is_outside), False)):
        logits, features, _ = runtime.create_session(graph).run(None, inputs | {"faces": FACES[mask]})
        np.testing.assert_allclose(logits, expected[mask], atol=1e-4)
        assert (features.ndim == 1) == is_skipped


def test_recipe_puts_the_band_into_the_card_and_its_identity(create_small_recipe):
    network = {"name": "adapted", "settings": NETWORK_SETTINGS, "pretrained": False}
    bundle = train(create_small_recipe({"network": network, "export": {"early_exit": [-1, 2]}})).bundle
    assert bundle.card.early_exit == (-1, 2)
    assert bundle.card.identity != bundle.card.model_copy(update={"early_exit": None}).identity
    assert np.isfinite(ForgeryClassifier.from_bundle(bundle).predict_logits(CROPS, logits_only=True).logits).all()


def test_early_exit_is_refused_without_a_branch_for_it_or_with_reversed_limits(create_small_recipe):
    network, input_format = CustomNetwork(False, 4), INPUT_FORMAT.model_copy(update={"size": 32})
    with pytest.raises(SettingsError, match="outputs `early_logits`"):
        export_graph(network, input_format, CROPS, has_early_exit=True)
    with pytest.raises(BundleError, match="has no early exit"):
        ForgeryClassifier(export_graph(network, input_format, CROPS), input_format, early_exit=(0, 1))
    with pytest.raises(SettingsError, match="must be below the upper limit"):
        train(create_small_recipe({"export.early_exit": [2, -1]}))
