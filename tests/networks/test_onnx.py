import pytest

from facetell import networks
from facetell.errors import SettingsError
from facetell.inference.inputs import InputFormat
from facetell.networks.onnx import quantize_graph
from facetell.training.graph import export_graph
from tests.support.bundles import FORMAT_1_BUNDLE
from tests.support.crops import create_texture


def test_quantization_stores_large_layers_in_one_byte_per_weight():
    options = {"embed_dim": 192, "depth": 1, "mlp_ratio": 16}
    network = networks.create("timm", trunk="test_vit", size=32, options=options)
    input_format = InputFormat(size=32, mean=network.mean, std=network.std)
    graph = export_graph(network, input_format, [create_texture(seed) for seed in range(2)], quantize=True)
    assert len(graph) < 2 * network.count_parameters()


def test_quantization_rejects_a_graph_without_large_linear_layers():
    with pytest.raises(SettingsError, match="needs a network with large linear layers"):
        quantize_graph((FORMAT_1_BUNDLE / "model.onnx").read_bytes())
