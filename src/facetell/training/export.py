"""Turns a run's checkpoint into a calibrated bundle."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch

from facetell.calibration.fitting import compute_error_rates, fit_calibration
from facetell.datasets.scoring import score_samples
from facetell.datasets.splits import sample_per_class
from facetell.files import compute_sha256, validate_output_path, write_atomically
from facetell.inference.bundle import CARD, GRAPH, TRAINED_ON, WEIGHTS, Bundle, open_bundle
from facetell.inference.card import Architecture, Card, write_card
from facetell.inference.classifier import ForgeryClassifier
from facetell.networks import Network
from facetell.progress import messages
from facetell.training.data import TrainingData
from facetell.training.graph import export_graph
from facetell.training.history import TrainedRun, collect_fingerprints, load_trained_run, summarize_training
from facetell.training.identity import find_changed_modules
from facetell.training.recipe import Recipe
from facetell.training.runs import RunDirectory
from facetell.training.weights import get_input_format

CALIBRATION_FACES_PER_CLASS = 10_000
PARITY_FACES_PER_CLASS = 4


def export_network(network: Network, recipe: Recipe, data: TrainingData) -> bytes:
    """Return the graph of `network`, checked against PyTorch on a few validation crops."""
    crops = [sample.read_image() for sample in sample_per_class(data.val, PARITY_FACES_PER_CLASS)]
    input_format, settings = get_input_format(network, recipe.network), recipe.export
    return export_graph(network, input_format, crops, settings.quantize, settings.early_exit is not None)


def export_run(directory: RunDirectory, output_directory: Path, overrides: Mapping[str, Any] | None = None) -> Bundle:
    """`overrides` may change the recipe's `export` settings, or give the manifest's new location."""
    validate_output_path(output_directory)
    run = load_trained_run(directory, overrides)
    # Not an error, because making a network exportable after training requires changing its code.
    if changed_modules := find_changed_modules(directory, run.record):
        messages.print(
            f"{', '.join(changed_modules)} changed after training; the bundle is exported from the new code."
        )
    return write_bundle(run, output_directory)


def write_bundle(run: TrainedRun, output_directory: Path) -> Bundle:
    """Export the network of `run`, and calibrate its graph on the run's validation samples."""
    recipe, network, settings = run.record.recipe, run.network, run.record.recipe.export
    graph, input_format = export_network(network, recipe, run.data), get_input_format(network, recipe.network)
    samples = sample_per_class(run.data.val, CALIBRATION_FACES_PER_CLASS)
    logits = score_samples(
        ForgeryClassifier(graph, input_format, settings.mirror, early_exit=settings.early_exit), samples
    )
    calibration = fit_calibration(samples, logits, settings.false_alarms, settings.misses)
    verdicts = [calibration.photo.decide_verdict(logit) for logit in logits]
    with write_atomically(output_directory) as temporary_directory:
        temporary_directory.mkdir()
        (temporary_directory / GRAPH).write_bytes(graph)
        (temporary_directory / TRAINED_ON).write_bytes("\n".join([*sorted(collect_fingerprints(run)), ""]).encode())
        if settings.trainable:
            weights = {name: value.contiguous() for name, value in network.state_dict().items()}
            (temporary_directory / WEIGHTS).write_bytes(safetensors.torch.save(weights))
        card = Card(
            name=settings.name,
            terms=settings.terms,
            architecture=Architecture(
                name=recipe.network.name, settings=recipe.network.settings, parameters=network.count_parameters()
            ),
            crop=run.data.crop,
            input=input_format,
            mirror=settings.mirror,
            framing_scales=settings.framing_scales,
            early_exit=settings.early_exit,
            calibration=calibration,
            limits=settings.limits,
            training=summarize_training(run),
            error_rates={"val": compute_error_rates(np.array([sample.label for sample in samples]), logits, verdicts)},
            checksums={file.name: compute_sha256(file) for file in sorted(temporary_directory.iterdir())},
        )
        write_card(temporary_directory / CARD, card)
    return open_bundle(output_directory)
