"""A network as an ONNX graph whose scores are checked against PyTorch's."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from facetell.arrays import Rgb
from facetell.errors import FacetellError, SettingsError
from facetell.inference.calibration import sigmoid
from facetell.inference.classifier import OUTPUTS, ForgeryClassifier
from facetell.inference.inputs import InputFormat, create_input_batch
from facetell.networks import Network
from facetell.networks.early_exit import EARLY_LOGIT, add_early_exit
from facetell.networks.onnx import export_onnx, quantize_graph

# The largest difference in uncalibrated probability. A quantised graph is calibrated afterwards, on its own scores.
TOLERANCE, QUANTIZED_TOLERANCE = 1e-3, 0.2


class ExportError(FacetellError):
    """A network has no equivalent ONNX graph that a bundle may hold."""


def _describe_export_failure(error: BaseException) -> str:
    """Return the cause of the exporter's `error`, whose own message is a page long."""
    while error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {str(error).strip().partition('\n')[0][:300]}"


class _ScoringModule(nn.Module):
    def __init__(self, network: Network, has_early_exit: bool = False) -> None:
        super().__init__()
        self.network, self.has_early_exit = network, has_early_exit

    def forward(self, faces: Tensor) -> tuple[Tensor, ...]:
        outputs = self.network.outputs(faces)
        if not self.has_early_exit:
            return outputs.get_graph_outputs()
        if outputs.early_logits is None:
            raise SettingsError("export.early_exit needs a network that outputs `early_logits`")
        return *outputs.get_graph_outputs(), outputs.early_logits[:, 1] - outputs.early_logits[:, 0]


def export_graph(
    network: Network,
    input_format: InputFormat,
    crops: Sequence[Rgb],
    quantize: bool = False,
    has_early_exit: bool = False,
) -> bytes:
    """Export `network`, and check the graph's scores on `crops` against PyTorch's."""
    faces = torch.from_numpy(create_input_batch(crops, input_format))
    with torch.no_grad():
        expected = _ScoringModule(network, has_early_exit).eval()(faces)

    def finalize_graph(graph: bytes, tolerance: float, kind: str) -> bytes:
        graph = add_early_exit(graph) if has_early_exit else graph
        try:  # On the CPU, because the CUDA provider's TF32 arithmetic alone exceeds the tolerance.
            logits = ForgeryClassifier(graph, input_format, use_gpu=False).predict_logits(crops).logits
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ExportError(f"the {kind} graph does not run: {_describe_export_failure(error)}") from error
        difference = np.abs(sigmoid(logits) - sigmoid(expected[0].numpy())).max()
        if not difference <= tolerance:
            raise ExportError(f"the {kind} graph's scores differ from PyTorch's by {difference:.2g}")
        return graph

    output_names = [*OUTPUTS[: len(expected) - 1], EARLY_LOGIT] if has_early_exit else OUTPUTS[: len(expected)]
    axes = {name: {0: "batch"} for name in ("faces", *output_names)}
    try:
        graph = export_onnx(_ScoringModule(network.prepare_for_export(), has_early_exit), faces[:2], axes)
    except torch.onnx.OnnxExporterError as error:
        raise ExportError(f"the network cannot be exported to ONNX: {_describe_export_failure(error)}") from error
    float_graph = finalize_graph(graph, TOLERANCE, "exported")
    return finalize_graph(quantize_graph(graph), QUANTIZED_TOLERANCE, "quantised") if quantize else float_graph
