"""A run at its kept checkpoint, and the data that it was trained on."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from facetell.datasets.manifest import FAKE, REAL, compute_fingerprints
from facetell.errors import SettingsError
from facetell.inference.bundle import TRAINED_ON, open_bundle
from facetell.inference.card import Source, Training
from facetell.networks import Network
from facetell.training.data import TrainingData
from facetell.training.identity import validate_data_match, validate_settings_match
from facetell.training.recipe import Recipe
from facetell.training.records import RunRecord
from facetell.training.runs import RunDirectory
from facetell.training.weights import load_checkpoint_network


@dataclass(frozen=True)
class TrainedRun:
    record: RunRecord
    data: TrainingData
    checkpoint_path: Path
    network: Network
    step_count: int

    @cached_property
    def teacher(self) -> TrainedRun | None:
        return load_teacher_run(self.record.recipe)


def load_trained_run(run: RunDirectory, overrides: Mapping[str, Any] | None = None) -> TrainedRun:
    """`overrides` may change the settings that the weights do not depend on, such as the manifest's location."""
    record = run.load_record(overrides)
    recipe = record.recipe
    validate_settings_match(run, run.load_record(), recipe, ignored=record.removed_settings)
    if not (checkpoint_path := run.get_kept_checkpoint(recipe)).is_file():
        raise SettingsError(f"{run.path} has no {checkpoint_path.name} yet")
    data = run.load_data(recipe.data)
    validate_data_match(run, record, recipe, data)
    return TrainedRun(record, data, checkpoint_path, *load_checkpoint_network(checkpoint_path, recipe.network))


def load_teacher_run(recipe: Recipe) -> TrainedRun | None:
    return load_trained_run(RunDirectory(recipe.distillation.teacher)) if recipe.distillation else None


def summarize_training(run: TrainedRun) -> Training:
    """Return the card's `training`.

    It includes a teacher's sources, and the `start_from` bundle's with its steps at this run's batch size.
    """
    recipe, step_count = run.record.recipe, run.step_count
    counts = Counter((sample.source, sample.label) for sample in run.data.train)
    sources = {
        name or "unnamed": Source(
            real=counts[name, REAL], fake=counts[name, FAKE], credit=recipe.export.credits.get(name, "")
        )
        for name, _ in counts
    }
    if recipe.network.start_from:
        initial = open_bundle(recipe.network.start_from).card.training
        step_count += round(initial.steps * initial.batch_images / recipe.images_per_step)
        sources = initial.sources | sources
    if run.teacher:
        sources = summarize_training(run.teacher).sources | sources
    return Training(
        sources=dict(sorted(sources.items())),
        steps=step_count,
        batch_images=recipe.images_per_step,
        commit=run.record.commit,
        manifest_sha256=run.record.manifest_sha256,
    )


def collect_fingerprints(run: TrainedRun) -> set[str]:
    """Return the fingerprints of the training samples, and those of any bundle or run that the weights derive from."""
    fingerprints = {fingerprint for sample in run.data.train for fingerprint in compute_fingerprints(sample)}
    for model in (run.record.recipe.network.start_from, run.record.removed_settings.get("network.teacher")):
        if model:
            fingerprints.update(open_bundle(model).read(TRAINED_ON).decode().split())
    if run.teacher:
        fingerprints |= collect_fingerprints(run.teacher)
    return fingerprints
