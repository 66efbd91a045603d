"""The one path from face crops to logits, on ONNX Runtime."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from facetell import runtime
from facetell.arrays import Floats, Rgb
from facetell.errors import BundleError
from facetell.faces.quality import measure_quality
from facetell.inference.adjustment import ExitBand, LinearHead, ReliabilityModel, adjust_logits
from facetell.inference.bundle import GRAPH, SHIPPED, Bundle
from facetell.inference.inputs import InputFormat, create_input_batch

GPU_BATCH = 32
OUTPUTS = ["logit", "features", "evidence"]

type FaceCrops = Rgb | tuple[Rgb, ...]
"""One crop of a face, or its crops by `Card.tta_crop_configs`."""


@dataclass(frozen=True)
class Scores:
    """Uncalibrated `logits` for fake (N), `features` (N x D), and `evidence` maps (N x h x w) where the graph has them.

    `reliabilities` (N) are the factors by which poor quality has shrunk the logits; 1 means not at all.
    `graph_logits` and `qualities` are the inputs of `adjust_logits`.
    """

    logits: Floats
    features: Floats
    evidence: Floats | None
    reliabilities: Floats
    graph_logits: Floats
    qualities: Floats


def flip_horizontal(crop: Rgb) -> Rgb:
    return cv2.flip(crop, 1)


class ForgeryClassifier:
    """Thread-safe. With `mirror`, a single crop's score is averaged with that of its mirror image.

    `graph` is validated if it is bytes. A path loads faster and is trusted, so it is only for the shipped bundle.
    """

    def __init__(
        self,
        graph: bytes | Path,
        input_format: InputFormat,
        mirror: bool = False,
        origin: object = "the graph",
        *,
        use_gpu: bool = True,
        early_exit: ExitBand | None = None,
        linear_head: LinearHead | None = None,
        reliability: ReliabilityModel | None = None,
    ) -> None:
        try:
            if isinstance(graph, bytes):  # Importing onnx takes longer than scanning a photo.
                from facetell.inference.graph_validation import validate_onnx_graph

                validate_onnx_graph(graph)
            self._session = runtime.create_session(graph, gpu=use_gpu)
        except Exception as error:  # ONNX Runtime's and protobuf's errors share no narrower base.
            raise BundleError(f"{origin} is refused: {error}") from error
        inputs = {node.name: node.shape[1:] for node in self._session.get_inputs()}
        outputs = [node.name for node in self._session.get_outputs()]
        if inputs != {"faces": [3, input_format.size, input_format.size]} or outputs not in (OUTPUTS[:2], OUTPUTS):
            raise BundleError(f"{origin} is refused: its inputs and outputs do not match its card")
        optional_inputs = {node.name for node in self._session.get_overridable_initializers()}
        if early_exit and not optional_inputs >= {"exit_band", "logit_only"}:
            raise BundleError(f"{origin} is refused: its card sets early_exit, but it has no early exit")
        self._early_exit = early_exit
        self._input_format, self._mirror = input_format, mirror
        self._linear_head, self._reliability = linear_head, reliability
        # On a CPU one face at a time stays in the cache, and a score never depends on its batch.
        self._batch_size = GPU_BATCH if "CUDAExecutionProvider" in self._session.get_providers() else 1

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        card = bundle.card
        return cls(
            bundle.verify_file(GRAPH) if bundle.directory == SHIPPED else bundle.read(GRAPH),
            card.input,
            card.mirror,
            origin=bundle.directory / GRAPH,
            early_exit=card.early_exit,
            linear_head=card.linear_head,
            reliability=card.reliability,
        )

    def predict_logits(
        self, faces: Sequence[FaceCrops], sizes_px: Sequence[float] | None = None, *, logits_only: bool = False
    ) -> Scores:
        """Score each face with the card's test-time transforms.

        `sizes_px` are the crops' sides before resizing, and default to their present sides. `logits_only` gives the
        same logits without `features` and `evidence`, which lets a graph with an early exit skip its costly part.
        """
        crops_by_face = [face if isinstance(face, tuple) else (face,) for face in faces]
        views_by_face = [self._create_views(crops) for crops in crops_by_face]
        all_views = [view for views in views_by_face for view in views]
        logits, *outputs = self._run_graph(all_views, logits_only and not self._linear_head)
        features, *evidence = outputs or [np.empty((len(logits), 0))]
        view_counts = np.array([len(views) for views in views_by_face])
        starts = np.cumsum(view_counts) - view_counts

        def average_views(values: Floats) -> Floats:
            return (np.add.reduceat(values, starts).T / view_counts.astype(values.dtype)).T

        if evidence:  # Every view but a face's first is mirrored.
            is_mirrored = ~np.isin(np.arange(len(logits)), starts)
            evidence[0][is_mirrored] = evidence[0][is_mirrored, :, ::-1]
        graph_logits, features = average_views(logits), average_views(features)
        crops = [face_crops[0] for face_crops in crops_by_face]
        sizes_px = [min(crop.shape[:2]) for crop in crops] if sizes_px is None else sizes_px
        qualities = np.array([measure_quality(*pair) for pair in zip(crops, sizes_px, strict=True)])
        logits, reliabilities = adjust_logits(graph_logits, features, qualities, self._linear_head, self._reliability)
        if not np.isfinite(logits).all():
            raise BundleError("the bundle's network gave a score that is not a number")
        evidence_maps = average_views(evidence[0]) if evidence else None
        return Scores(logits, features, evidence_maps, reliabilities, graph_logits, qualities)

    def _create_views(self, crops: tuple[Rgb, ...]) -> list[Rgb]:
        """Return the first crop, then the mirror images of the other framings or, if there are none, its own."""
        return [crops[0], *map(flip_horizontal, crops[1:] or (crops if self._mirror else ()))]

    def _run_graph(self, views: Sequence[Rgb], logits_only: bool) -> list[Floats]:
        output_names, exit_inputs = OUTPUTS[:1] if logits_only else None, {}
        if self._early_exit:
            exit_inputs = {"exit_band": np.array(self._early_exit, np.float32), "logit_only": np.array([logits_only])}
        runs = [
            self._session.run(
                output_names, {"faces": create_input_batch(batch, self._input_format).copy(), **exit_inputs}
            )
            for batch in itertools.batched(views, self._batch_size, strict=False)
        ]
        return [np.concatenate(parts) for parts in zip(*runs, strict=True)]
