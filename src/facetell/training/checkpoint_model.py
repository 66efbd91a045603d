"""Scores crops with a run's checkpoint in PyTorch, for a run that has no bundle."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from facetell.arrays import Floats, Rgb
from facetell.faces.crop import CropConfig
from facetell.inference.classifier import GPU_BATCH, ForgeryClassifier
from facetell.inference.inputs import InputFormat, create_input_batch
from facetell.networks import Network
from facetell.training.hardware import select_device_type
from facetell.training.history import collect_fingerprints, load_trained_run
from facetell.training.identity import validate_user_code_match
from facetell.training.runs import RunDirectory
from facetell.training.sampling import count_steps
from facetell.training.weights import get_input_format, read_checkpoint_step


class NetworkClassifier(ForgeryClassifier):
    """The same test-time transforms as a bundle's classifier, with `network` in place of the ONNX graph."""

    def __init__(self, network: Network, input_format: InputFormat, mirror: bool, device_type: str) -> None:
        self._network, self._device_type = network.to(device_type).eval(), device_type
        self._input_format, self._mirror = input_format, mirror
        self._linear_head = self._reliability = None
        self._batch_size = 1 if device_type == "cpu" else GPU_BATCH

    @torch.no_grad()
    def _run_graph(self, views: Sequence[Rgb], logits_only: bool) -> list[Floats]:
        batch_outputs = []
        for crops in itertools.batched(views, self._batch_size, strict=False):
            images = torch.from_numpy(create_input_batch(crops, self._input_format)).to(self._device_type)
            batch_outputs.append([tensor.cpu().numpy() for tensor in self._network.outputs(images).get_graph_outputs()])
        return [np.concatenate(parts) for parts in zip(*batch_outputs, strict=True)]


@dataclass(frozen=True)
class CheckpointModel:
    """The uncalibrated counterpart of a bundle. `fingerprints` are those of a bundle's `trained-on.txt`."""

    name: str
    classifier: ForgeryClassifier
    crop: CropConfig
    parameter_count: int
    fingerprints: set[str]
    checkpoint_path: Path
    step_count: int
    is_finished: bool


def load_checkpoint_model(run_directory: Path) -> CheckpointModel:
    """Load the checkpoint that `run.keep` selects. This imports the user's code that `run.yaml` names."""
    directory = RunDirectory(run_directory)
    validate_user_code_match(directory, directory.load_record())
    run = load_trained_run(directory)
    recipe, network = run.record.recipe, run.network
    device_type = select_device_type("cpu" if recipe.run.accelerator == "cpu" else "auto")
    return CheckpointModel(
        recipe.export.name,
        NetworkClassifier(network, get_input_format(network, recipe.network), recipe.export.mirror, device_type),
        run.data.crop,
        network.count_parameters(),
        collect_fingerprints(run),
        run.checkpoint_path,
        run.step_count,
        read_checkpoint_step(directory.last_checkpoint) >= count_steps(recipe, run.data.train),
    )
