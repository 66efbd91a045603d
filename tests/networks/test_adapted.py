import pytest
import torch

from facetell import networks
from facetell.errors import SettingsError
from facetell.networks.adapted import LowRankLinear
from tests.support.networks import ADAPTED


def test_only_adapters_norms_and_heads_are_trainable():
    network = networks.create("adapted", **ADAPTED)
    for name, parameter in network.named_parameters():
        assert parameter.requires_grad == any(part in name for part in (".down.", ".up.", "norm", "head")), name


def test_merged_network_has_no_adapters_and_the_same_outputs():
    torch.manual_seed(0)
    network, images = (
        networks.create("adapted", **ADAPTED, detail_trunk="test_resnet").eval(),
        torch.randn(2, 3, 64, 64),
    )
    untrained_logits = network(images)
    for module in network.modules():
        if isinstance(module, LowRankLinear):
            torch.nn.init.normal_(module.up.weight)
    expected, merged = network(images), network.prepare_for_export()
    assert not torch.allclose(expected, untrained_logits, atol=1e-3)
    assert not any(isinstance(module, LowRankLinear) for module in merged.modules())
    torch.testing.assert_close(merged(images), expected, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(network(images), expected)


@pytest.mark.parametrize("overrides", [{"depth": 99}, {"trunk": "test_resnet"}])
def test_unsuitable_trunk_is_refused(overrides):
    with pytest.raises(SettingsError):
        networks.create("adapted", **ADAPTED | overrides)


def test_new_adapter_leaves_its_layer_unchanged():
    layer, tokens = torch.nn.Linear(5, 3), torch.randn(4, 5)
    torch.testing.assert_close(LowRankLinear(layer, 2)(tokens), layer(tokens))


def test_prediction_weights_the_two_branches_and_evidence_has_one_cell_per_patch():
    network = networks.create("adapted", **ADAPTED, detail_trunk="test_resnet", detail_weight=0.25)
    outputs = network.outputs(torch.randn(2, 3, 64, 64))
    torch.testing.assert_close(outputs.logits, 0.75 * outputs.heads[0] + 0.25 * outputs.heads[1])
    assert outputs.evidence.shape == (2, 3, 3)
