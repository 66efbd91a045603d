"""A PyTorch module as ONNX bytes."""

import logging
import math
import tempfile
import warnings
from pathlib import Path

import onnx
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from facetell.errors import SettingsError

OPSET_VERSION = 18
# Smaller matrices, such as classifier heads, cost little and lose the most precision.
MIN_QUANTIZED_WEIGHT_COUNT = 100_000


def export_onnx(module: nn.Module, example: Tensor, axes: dict[str, dict[int, str]]) -> bytes:
    """`axes` names the input and then the outputs, each with the dimensions that may vary.

    A variable dimension of `example` must be at least 2, since PyTorch treats a size of 1 as a constant.
    """
    input_name, *output_names = axes
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"torch\.|onnxscript\.|copyreg")
        program = torch.onnx.export(
            module.eval(),
            (example.contiguous(),),
            input_names=[input_name],
            output_names=output_names,
            dynamic_shapes=(axes[input_name],),
            opset_version=OPSET_VERSION,
            verbose=False,
        )
    assert program is not None
    # The exporter records stack traces, which would publish the paths of the exporting machine.
    ClearMetadataAndDocStringPass()(program.model)
    return bytes(program.model_proto.SerializeToString())


def _scale_rows(product: onnx.NodeProto) -> list[onnx.NodeProto]:
    """Return nodes that compute `product` on rows scaled to a peak of 1, and scale the result back.

    A transformer has a few tokens with very large activations. One quantisation range for all tokens would erase
    the others.
    """
    make_node, name = onnx.helper.make_node, product.output[0]
    rows, weights = product.input
    return [
        make_node("Abs", [rows], [f"{name}.magnitudes"]),
        make_node("ReduceMax", [f"{name}.magnitudes", "last_axis"], [f"{name}.peaks"]),
        make_node("Max", [f"{name}.peaks", "min_peak"], [f"{name}.scales"]),
        make_node("Div", [rows, f"{name}.scales"], [f"{name}.rows"]),
        make_node("MatMul", [f"{name}.rows", weights], [f"{name}.scaled"], name=product.name),
        make_node("Mul", [f"{name}.scaled", f"{name}.scales"], [name]),
    ]


def quantize_graph(graph: bytes) -> bytes:
    """Run the large matrix products in integers, with a scale per weight column and per activation row.

    The weights use 7 bits. With 8, the 16-bit sums of a processor without VNNI would saturate, and change its scores.
    """
    from onnxruntime.quantization import QuantType, quantize_dynamic

    model = onnx.load_model_from_string(graph)
    weight_counts = {tensor.name: math.prod(tensor.dims) for tensor in model.graph.initializer}
    product_names, nodes = [], []
    for node in model.graph.node:
        if node.op_type == "MatMul" and weight_counts.get(node.input[1], 0) >= MIN_QUANTIZED_WEIGHT_COUNT:
            product_names.append(node.name)
            nodes += _scale_rows(node)
        else:
            nodes.append(node)
    if not product_names:
        raise SettingsError("export.quantize needs a network with large linear layers, such as a transformer")
    del model.graph.node[:], model.graph.value_info[:]
    model.graph.node.extend(nodes)
    model.graph.initializer.extend(
        [
            onnx.helper.make_tensor("last_axis", onnx.TensorProto.INT64, [1], [-1]),
            onnx.helper.make_tensor("min_peak", onnx.TensorProto.FLOAT, [], [1e-12]),
        ]
    )
    # Without this property the quantiser logs advice to preprocess, which the exporter's optimiser has already done.
    onnx.helper.set_model_props(model, {"onnx.quant.pre_process": "onnxruntime.quant"})
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "quantized.onnx")
        quantize_dynamic(
            model,
            path,
            op_types_to_quantize=["MatMul"],
            nodes_to_quantize=product_names,
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
        return path.read_bytes()
