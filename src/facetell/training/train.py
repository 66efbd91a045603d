"""From a recipe to a finished run and its bundle."""

import copy
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from facetell.errors import DataError, SettingsError
from facetell.files import validate_output_path
from facetell.inference.bundle import open_bundle
from facetell.networks import Network
from facetell.progress import messages
from facetell.settings import apply_overrides, validate_settings
from facetell.training.data import TrainingData, find_unreadable_samples, load_training_data
from facetell.training.export import export_network, export_run
from facetell.training.graph import ExportError
from facetell.training.hardware import select_device_type, select_precision
from facetell.training.identity import (
    NEW_RUN_ADVICE,
    validate_data_match,
    validate_settings_match,
    validate_user_code_match,
)
from facetell.training.loop import create_trainer, fit_network
from facetell.training.recipe import Recipe
from facetell.training.records import LENGTH_SETTINGS, RunRecord, get_source_commit, has_same_export
from facetell.training.results import TrainingResult
from facetell.training.runs import RunDirectory
from facetell.training.sampling import count_steps
from facetell.training.user_code import compute_user_code_digests
from facetell.training.weights import create_initial_network, read_checkpoint_step
from facetell.version import VERSION
from facetell.yaml_settings import load_settings

type RecipeSource = Recipe | Mapping[str, Any] | str | os.PathLike[str]


def _load_recipe(source: RecipeSource, overrides: Mapping[str, Any]) -> Recipe:
    if isinstance(source, str | os.PathLike):
        return load_settings(Recipe, Path(source), overrides)
    values = source.model_dump() if isinstance(source, Recipe) else source
    return validate_settings(Recipe, apply_overrides(values, overrides), "the recipe")


def _load_previous_record(run: RunDirectory, recipe: Recipe) -> RunRecord | None:
    """Return the record of the run that `recipe` continues, or None if nothing has been trained in `run`."""
    if not run.record_file.exists():
        validate_output_path(run.path, NEW_RUN_ADVICE)
    if not (run.last_checkpoint.exists() or run.bundle.exists()):
        return None
    record = run.load_record()
    validate_settings_match(run, record, recipe, ignored=LENGTH_SETTINGS)
    validate_user_code_match(run, record)
    return record


def _exclude_unreadable(recipe: Recipe, data: TrainingData) -> TrainingData:
    if not (unreadable := find_unreadable_samples([*data.train, *data.val])):
        return data
    return load_training_data(recipe.data, data.assignment, [*data.unreadable, *unreadable])


def _create_record(recipe: Recipe, data: TrainingData, network: Network, previous: RunRecord | None) -> RunRecord:
    if (precision := (previous.recipe if previous else recipe).run.precision) == "auto":
        precision = select_precision(network, select_device_type(recipe.run.accelerator))
    resolved = {"data": recipe.data.resolve_paths(), "run": recipe.run.model_copy(update={"precision": precision})}
    record = previous or RunRecord(facetell=VERSION, commit=get_source_commit(), manifest_sha256="", recipe=recipe)
    return record.model_copy(
        update={
            "manifest_sha256": recipe.data.compute_checksum(),
            "samples_sha256": data.checksum,
            "user_code": compute_user_code_digests(recipe),
            "recipe": recipe.model_copy(update=resolved),
        }
    )


def _read_completed_steps(run: RunDirectory, previous: RunRecord, recipe: Recipe, data: TrainingData) -> int:
    """Return the steps that the run has taken, and check that it can reach the length of `recipe`."""
    step_count = count_steps(recipe, data.train)
    if run.bundle.exists():  # The run finished, and its checkpoints may have been deleted since.
        completed_steps = count_steps(previous.recipe, data.train)
    else:
        completed_steps = read_checkpoint_step(run.last_checkpoint)
    if step_count < completed_steps:
        raise SettingsError(
            f"{run.path} has taken {completed_steps:,} steps, but optim.steps or optim.epochs gives {step_count:,}. "
            + NEW_RUN_ADVICE
        )
    if step_count > completed_steps and not run.last_checkpoint.exists():
        raise SettingsError(f"{run.path} cannot be extended: it has no {run.last_checkpoint.name}")
    return completed_steps


def _start_run(run: RunDirectory, record: RunRecord, data: TrainingData) -> None:
    """Write `record`, after archiving the bundle of the previous settings."""
    if run.bundle.exists():
        if not run.get_kept_checkpoint(record.recipe).exists():
            raise SettingsError(f"the export settings differ, but {run.path} has no checkpoint to export again")
        messages.print(f"The settings changed, so the previous bundle was moved to {run.archive_bundle()}.")
    run.write_record(record, data)
    if data.unreadable:
        messages.print(
            f"Unreadable images are excluded: {len(data.unreadable):,}, listed in {run.unreadable_file}. "
            f"The first is {data.unreadable[0].error}"
        )


def _try_export(network: Network, recipe: Recipe, data: TrainingData) -> None:
    try:
        export_network(network, recipe, data)
    except ExportError as error:
        messages.print(f"This run will have no bundle, and `evaluate` will use its checkpoint, because {error}")


def train(recipe: RecipeSource, overrides: Mapping[str, Any] | None = None) -> TrainingResult:
    """Start, resume or extend a run, and export its bundle.

    `recipe` is a YAML file's path or its settings. `overrides` maps dotted names, such as `optim.steps`, to values.
    """
    recipe = _load_recipe(recipe, overrides or {})
    run = RunDirectory(recipe.run.out)
    previous = _load_previous_record(run, recipe)
    data, completed_steps = run.load_data(recipe.data) if previous else load_training_data(recipe.data), 0
    if previous:
        validate_data_match(run, previous, recipe, data)
        completed_steps = _read_completed_steps(run, previous, recipe, data)
    if is_unfinished := completed_steps < count_steps(recipe, data.train):
        data = _exclude_unreadable(recipe, data)
    step_count = count_steps(recipe, data.train)
    is_outdated = is_unfinished or not (previous and has_same_export(previous.recipe, recipe))
    result = TrainingResult(run.path, step_count, run.get_kept_checkpoint(recipe), run.read_last_validation())
    if not is_outdated and (run.bundle.exists() or not recipe.export.enabled):
        return copy.replace(result, bundle=open_bundle(run.bundle)) if run.bundle.exists() else result

    torch.manual_seed(recipe.run.seed)
    network = create_initial_network(recipe.network, is_resuming=previous is not None)
    record = _create_record(recipe, data, network, previous)
    if previous and count_steps(previous.recipe, data.train) != step_count:
        record = record.model_copy(update={"extended_at_steps": [*record.extended_at_steps, completed_steps]})
        messages.print(f"From step {completed_steps:,}, the run follows the schedule for {step_count:,} steps.")
    trainer = create_trainer(record.recipe, step_count)
    if trainer.is_global_zero:
        _start_run(run, record, data)
    should_export = trainer.is_global_zero and recipe.export.enabled
    if should_export and not previous:
        _try_export(network, recipe, data)
    if is_unfinished:
        try:
            fit_network(trainer, network, recipe, data)
        except DataError:
            # An image was corrupted during the run. With it listed, the run resumes whether or not it is deleted.
            run.write_unreadable(_exclude_unreadable(recipe, data).unreadable)
            raise
        result = copy.replace(result, validation=run.read_last_validation())
    try:
        return copy.replace(result, bundle=export_run(run, run.bundle)) if should_export else result
    except ExportError as error:
        return copy.replace(result, export_error=str(error))
