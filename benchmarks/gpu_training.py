"""Trains, evaluates and exports one of the papers' networks, or its baseline, on the corpus."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.gpu_speed import TOY_SETTINGS
from facetell.datasets.scoring import score_samples
from facetell.datasets.selection import Selection
from facetell.datasets.splits import sample_per_class
from facetell.inference.calibration import sigmoid
from facetell.metrics.intervals import draw_bootstrap_metrics, estimate_means
from facetell.metrics.ranking import Ranking
from facetell.training.checkpoint_model import load_checkpoint_model
from facetell.training.export import export_run
from facetell.training.runs import RunDirectory
from facetell.training.train import train

RECIPES = Path(__file__).parents[1] / "recipes" / "corpus"
TEST_SOURCES = ("dfdc", "ffpp")
TOY_BASELINE = {"trunk": "test_efficientnet", "size": 64}
# Each baseline replaces only the network in its part's recipe: M2EH's convolutional branch, and the bare backbone.
PARTS = {
    "m2eh": ("m2eh-t", {"trunk": "convnext_tiny.fb_in1k", "size": 224}),
    "finegrained": ("finegrained", {"trunk": "efficientnet_b0.ra_in1k", "size": 224}),
}


def train_network(
    part: str, is_baseline: bool, directory: Path, step_count: int, overrides: Mapping[str, Any], is_toy: bool
) -> dict[str, Any]:
    """Train for `step_count` steps with one validation at the end, and return the run's settings and times."""
    name, baseline_settings = PARTS[part]
    settings = {"optim.steps": step_count, "run.round_steps": step_count, "run.out": str(directory)}
    settings |= {"export.enabled": False}
    if is_baseline:
        settings |= {"network.name": "timm", "network.settings": baseline_settings}
    if is_toy:
        toy_settings = TOY_BASELINE if is_baseline else TOY_SETTINGS[name]
        settings |= {"network.pretrained": False, "network.settings": toy_settings, "run.val_limit": 8}
        settings |= {"data.batch": [{"draw": "pairs", "count": 2}]}
    start_time = time.monotonic()
    result = train(RECIPES / f"{name}.yaml", settings | dict(overrides))
    run = RunDirectory(directory)
    recipe = run.load_record().recipe
    return {
        "network": recipe.network.model_dump(mode="json", exclude={"start_from"}),
        "device": torch.cuda.get_device_name() if torch.cuda.is_available() else "cpu",
        "precision": recipe.run.precision,
        "step_count": step_count,
        "images_per_step": recipe.images_per_step,
        "seconds": time.monotonic() - start_time,
        "seconds_per_step": float(run.read_log()[-1]["seconds_per_step"]),
        "val_auc": result.validation.auc,
    }


def evaluate_checkpoint(directory: Path, is_toy: bool) -> dict[str, Any]:
    """Return AUC and accuracy on each test source, with 95 % intervals, from the checkpoint in PyTorch."""
    classifier, results = load_checkpoint_model(directory).classifier, {}
    manifest = RunDirectory(directory).load_record().recipe.data.manifest
    for source in TEST_SOURCES:
        samples = Selection(manifest=manifest, include={"source": [source]}).load_samples("test")
        samples = sample_per_class(samples, 8) if is_toy else samples
        logits, labels = score_samples(classifier, samples), np.array([sample.label for sample in samples])
        draws = draw_bootstrap_metrics([Ranking(labels, sigmoid(logits), logits)], [s.group_key for s in samples])
        estimates = estimate_means(draws)
        results[source] = {"crop_count": len(samples)} | {
            metric: [estimates[metric].value, estimates[metric].low, estimates[metric].high]
            for metric in ("auc", "accuracy")
        }
    return results


def export_checkpoint(directory: Path) -> dict[str, Any]:
    start_time = time.monotonic()
    bundle = export_run(RunDirectory(directory), directory / "bundle", {"export.trainable": False})
    return {"seconds": time.monotonic() - start_time, "val_auc": bundle.card.error_rates["val"].auc}
