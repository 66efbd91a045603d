import numpy as np
import pytest
import torch

from facetell import networks
from facetell.evaluation.gradcam import compute_grad_cam
from facetell.inference.inputs import InputFormat, create_input_batch
from facetell.networks.finegrained.attention import ATTENTIONS
from facetell.training.graph import export_graph
from tests.support.crops import create_texture
from tests.support.networks import FINEGRAINED, M2EH, NARROW_NETWORKS

CROPS, LABELS = [create_texture(seed) for seed in range(4)], torch.tensor([0, 1, 1, 0])
VARIANTS = [
    *(("finegrained", FINEGRAINED | {"attention": attention}) for attention in ATTENTIONS),
    *(("finegrained", FINEGRAINED | {"placement": placement}) for placement in range(1, 9)),
    ("finegrained", FINEGRAINED | {"localisation": False}),
    ("finegrained", FINEGRAINED | {"fusion": 0}),
    ("finegrained", FINEGRAINED | {"similarity": "cosine", "fusion": 0.001}),
    ("finegrained", {"size": 64, "width": 16, "placement": 2}),
    ("finegrained", FINEGRAINED | {"trunk": "convnext_atto"}),
    ("m2eh-t", M2EH | {"branches": ["convnext", "additive"], "branch_loss": [0.1, 0.2]}),
    ("m2eh-t", M2EH | {"fusion": False, "pyramid_levels": 1, "branch_loss": 0, "stems": "separate"}),
]


def create_network(name, settings):
    torch.manual_seed(0)
    network = networks.create(name, **settings)
    input_format = InputFormat(size=network.size, mean=network.mean, std=network.std)
    return network, input_format, torch.from_numpy(create_input_batch(CROPS, input_format))


def test_every_registered_network_has_a_narrow_variant():
    assert set(networks.list_names()) <= set(NARROW_NETWORKS)


@pytest.mark.parametrize(("name", "settings"), [*NARROW_NETWORKS.values(), *VARIANTS])
def test_every_trainable_parameter_gets_a_gradient(name, settings):
    network, _, images = create_network(name, settings)
    network.loss(network.outputs(images), LABELS).backward()
    gradients = {name: parameter.grad for name, parameter in network.named_parameters() if parameter.requires_grad}
    invalid_names = {name for name, gradient in gradients.items() if gradient is None or not gradient.isfinite().all()}
    assert invalid_names <= {"patch_head.weight", "patch_head.bias"}  # Trained by optim.mask_weight alone.
    assert set(network.trunk_parameters()) < set(network.parameters())


@pytest.mark.parametrize("key", NARROW_NETWORKS)
def test_network_overfits_exports_and_has_grad_cam_maps(key):
    network, input_format, images = create_network(*NARROW_NETWORKS[key])
    learning_rate = {"xception": 3e-4, "custom": 3e-2, "capsule": 1e-2}.get(key, 3e-3)
    optimizer = torch.optim.Adam(network.parameters(), learning_rate)
    for _ in range(150):
        outputs = network.outputs(images)
        if outputs.logits.softmax(1)[range(4), LABELS].min() > 0.6:
            break
        optimizer.zero_grad()
        network.loss(outputs, LABELS).backward()
        optimizer.step()
    else:
        pytest.fail("the network did not fit four images in 150 steps")
    # Sets the running statistics, so that the export is checked on scores that vary.
    torch.optim.swa_utils.update_bn([images], network)
    assert export_graph(network, input_format, CROPS)
    maps = compute_grad_cam(network.eval(), input_format, CROPS[0])
    assert len(maps) == {"m2eh-t": 4, "m2eh-s": 4, "finegrained": 4}.get(key, 1)
    assert all(heat_map.ndim == 2 and len(heat_map) > 1 and np.ptp(heat_map) > 0 for heat_map in maps.values())
    assert not any(module._forward_hooks for module in network.modules())


def test_every_attention_module_exports():
    network, input_format, _ = create_network(*NARROW_NETWORKS["custom"][:1], {"channels": 16})
    network.body.extend([create_attention(16) for create_attention in ATTENTIONS.values()])
    assert export_graph(network, input_format, CROPS)


@pytest.mark.parametrize("key", ["m2eh-t", "finegrained"])
def test_published_networks_compile_as_one_graph(key):
    network, _, images = create_network(*NARROW_NETWORKS[key])
    compiled = torch.compile(network.outputs, backend="eager", fullgraph=True)
    with torch.random.fork_rng():  # Swin drops paths at random.
        expected = network.outputs(images).logits
    torch.testing.assert_close(compiled(images).logits, expected)
