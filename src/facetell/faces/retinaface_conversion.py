"""Converts RetinaFace weights to ONNX. Needs the `train` extra."""

import json
from pathlib import Path

import onnx
import torch
from matplotlib import cbook

from facetell.errors import FacetellError
from facetell.faces.geometry import compute_iou
from facetell.faces.mtcnn import Mtcnn
from facetell.faces.retinaface import RetinaFace
from facetell.media.image import read_image
from facetell.networks.checkpoints import load_state_dict
from facetell.networks.onnx import export_onnx
from facetell.networks.retinaface import RetinaFaceNetwork

# The published files have the same layer names, but differ in LeakyReLU's negative slope and in anchor sizes.
VARIANTS = (
    (0.1, (16, 32, 64, 128, 256, 512)),  # MobileNet-0.25 of biubug6/Pytorch_Retinaface
    (0.0, (16, 32, 64, 128, 256, 512)),  # ResNet-50 of the same
    (0.0, (10, 20, 32, 64, 128, 256)),  # MobileNet-0.25 of biubug6/Face-Detector-1MB-with-landmark
)
DYNAMIC_AXES = {"image": {2: "height", 3: "width"}, **{name: {0: "n"} for name in ("boxes", "landmarks", "scores")}}
REFERENCE_MIN_FACE_PX, MIN_AGREEMENT = 40, 0.6


def _create_variant(graph: bytes, negative_slope: float, anchor_sizes: tuple[int, ...]) -> bytes:
    """Editing one exported graph is much faster than exporting each variant."""
    model = onnx.load_model_from_string(graph)
    for node in model.graph.node:
        if node.op_type == "LeakyRelu":
            node.ClearField("attribute")
            node.attribute.append(onnx.helper.make_attribute("alpha", negative_slope))
    onnx.helper.set_model_props(model, {"anchor_sizes": json.dumps(anchor_sizes)})
    return model.SerializeToString()


def convert_weights(weights_path: Path) -> bytes:
    """Return the graph of the variant that agrees best with MTCNN on a reference portrait: no file names its own."""
    try:
        network = RetinaFaceNetwork(load_state_dict(weights_path), negative_slope=VARIANTS[0][0])
    except (FacetellError, RuntimeError) as error:
        raise FacetellError(f"{weights_path} does not hold RetinaFace MobileNet-0.25 or ResNet-50 weights") from error
    portrait = read_image(Path(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    reference = Mtcnn().detect_faces(portrait, REFERENCE_MIN_FACE_PX)[0]

    def compute_agreement(graph: bytes) -> float:
        detections = RetinaFace(graph).detect_faces(portrait, REFERENCE_MIN_FACE_PX)
        return max(
            (compute_iou(reference.xyxy[None], d.xyxy[None]).item() * d.confidence for d in detections), default=0
        )

    exported_graph = export_onnx(network, torch.zeros(1, 3, 64, 64), DYNAMIC_AXES)
    best_graph = max((_create_variant(exported_graph, *variant) for variant in VARIANTS), key=compute_agreement)
    if compute_agreement(best_graph) < MIN_AGREEMENT:
        raise FacetellError(f"{weights_path} has RetinaFace's layers, but detects no face as any known variant of it")
    return best_graph
