"""The build hook: converts MTCNN's three networks (Zhang et al. 2016) from the `mtcnn` package's weights to ONNX.

Those weights are pickles, so they are read here, from a pinned release, and never at run time.
"""

import io
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import joblib
import lz4.frame
import numpy as np
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

GRAPH_DIRECTORY = "src/facetell/faces/graphs"
INPUT_NAME, CHANNEL_BLOCK_SIZE = "pixels", 8


def _pad_channels(array: NDArray[np.floating], axis: int) -> NDArray[np.floating]:
    """Pad `axis` with zeros to a multiple of CHANNEL_BLOCK_SIZE."""
    return np.pad(array, [(0, -size % CHANNEL_BLOCK_SIZE * (index == axis)) for index, size in enumerate(array.shape)])


class _GraphBuilder:
    """Adds layers in the order of the weight file, whose arrays have Keras's layout."""

    def __init__(self, network_name: str) -> None:
        # Importing the package would need TensorFlow.
        path = distribution("mtcnn").locate_file(f"mtcnn/assets/weights/{network_name}.lz4")
        # joblib's own decompression closes the lz4 file twice, which Python reports on standard error.
        self.weights = iter(joblib.load(io.BytesIO(lz4.frame.decompress(Path(str(path)).read_bytes()))))
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []

    def add_node(self, operator: str, inputs: list[str], *constants: NDArray[np.floating], **attributes: Any) -> str:
        """Return the name of the new node's output."""
        output_name = f"n{len(self.nodes)}"
        initializers = [
            numpy_helper.from_array(constant.astype(np.float32), f"{output_name}c{index}")
            for index, constant in enumerate(constants)
        ]
        self.initializers += initializers
        input_names = [*inputs, *(initializer.name for initializer in initializers)]
        self.nodes.append(helper.make_node(operator, input_names, [output_name], **attributes))
        return output_name

    def add_convolution_block(self, source: str, pool_size: int) -> str:
        """Add a convolution, a PReLU and, unless `pool_size` is 0, max pooling, in ONNX Runtime's NCHWc layout.

        That layout needs blocks of channels, so zero channels are added. It has no PReLU, so PReLU(x) is written
        as x + (1 - a) ReLU(-x) with depthwise convolutions. This halves the inference time.
        """
        kernel, bias, slope = next(self.weights).transpose(3, 2, 0, 1), next(self.weights), next(self.weights).ravel()
        kernel = _pad_channels(kernel if source == INPUT_NAME else _pad_channels(kernel, 1), 0)
        features = self.add_node("Conv", [source], kernel, _pad_channels(bias, 0))
        slope = _pad_channels(slope, 0).reshape(-1, 1, 1, 1)
        negated = self.add_node("Conv", [features], -np.ones_like(slope), group=len(slope))
        correction = self.add_node("Conv", [self.add_node("Relu", [negated])], 1 - slope, group=len(slope))
        features = self.add_node("Add", [correction, features])
        if not pool_size:
            return features
        return self.add_node("MaxPool", [features], kernel_shape=[pool_size, pool_size], strides=[2, 2], ceil_mode=1)

    def add_linear_layer(self, source: str, subtract_outputs: bool = False) -> str:
        """Add a dense layer or 1 x 1 convolution. `subtract_outputs` turns two class scores into one logit."""
        weight, bias = next(self.weights), next(self.weights)
        if subtract_outputs:
            weight, bias = np.diff(weight), np.diff(bias)
        if weight.ndim == 4:
            return self.add_node("Conv", [source], weight.transpose(3, 2, 0, 1), bias)
        return self.add_node("Gemm", [source], weight, bias)

    def add_hidden_layer(self, source: str) -> str:
        column_major = self.add_node("Flatten", [self.add_node("Transpose", [source], perm=[0, 3, 2, 1])])
        return self.add_node("PRelu", [self.add_linear_layer(column_major)], next(self.weights))


def build_graph(network_name: str, pool_sizes: tuple[int, ...], has_hidden_layer: bool, regression_count: int) -> bytes:
    """Return a graph whose outputs are `regression_count` regressions and then the face probability."""
    builder, features = _GraphBuilder(network_name), INPUT_NAME
    for pool_size in pool_sizes:
        features = builder.add_convolution_block(features, pool_size)
    if has_hidden_layer:
        features = builder.add_hidden_layer(features)
    outputs = [builder.add_linear_layer(features) for _ in range(regression_count)]
    outputs.append(builder.add_node("Sigmoid", [builder.add_linear_layer(features, subtract_outputs=True)]))
    graph = helper.make_graph(
        builder.nodes,
        "mtcnn",
        [helper.make_tensor_value_info(INPUT_NAME, TensorProto.FLOAT, ["n", 3, "h", "w"])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        builder.initializers,
    )
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]).SerializeToString()


class MtcnnBuildHook(BuildHookInterface):
    """Writes the graphs and their licence into the source tree, where an editable install finds them too."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        contents = {
            "pnet.onnx": build_graph("pnet", (2, 0, 0), has_hidden_layer=False, regression_count=1),
            "rnet.onnx": build_graph("rnet", (3, 3, 0), has_hidden_layer=True, regression_count=1),
            "onet.onnx": build_graph("onet", (3, 3, 2, 0), has_hidden_layer=True, regression_count=2),
            "LICENSE": distribution("mtcnn").read_text("LICENSE").encode(),
        }
        directory = Path(self.root, GRAPH_DIRECTORY)
        directory.mkdir(exist_ok=True)
        for filename, content in contents.items():
            (directory / filename).write_bytes(content)
            build_data["artifacts"].append(f"/{GRAPH_DIRECTORY}/{filename}")
