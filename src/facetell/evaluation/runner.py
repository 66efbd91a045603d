"""Trains and scores what an experiment's table needs, reusing finished runs and cached scores."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facetell.arrays import Floats
from facetell.datasets.scoring import score_samples
from facetell.evaluation.evaluation_set import EvaluationSet, load_evaluation_set
from facetell.evaluation.experiment import Experiment
from facetell.evaluation.external import load_external_predictions
from facetell.evaluation.models import TrainedModel, describe_checkpoints, open_model, validate_crop
from facetell.evaluation.plan import Plan, PlannedCell
from facetell.evaluation.predictions import Predictions, create_model_predictions
from facetell.evaluation.subsets import ScoredSubset, SubsetMetrics, collect_levels, measure_subsets, partition_subset
from facetell.files import write_atomically
from facetell.metrics.ranking import CALIBRATED_METRICS
from facetell.progress import messages
from facetell.training.recipe import Recipe
from facetell.version import VERSION


@dataclass(frozen=True)
class ExperimentResult:
    """`subsets` and `findings` are named by column heading. `runs` is by heading and row name."""

    subsets: list[ScoredSubset]
    findings: list[SubsetMetrics]
    runs: dict[str, dict[str, list[str]]]
    parameter_counts: dict[str, int]
    missing: list[str]
    warnings: list[str]


def _train_model(recipe: Recipe, description: str) -> TrainedModel:
    from facetell.training.train import train  # Imports PyTorch, which a table of scores files does not need.

    messages.print(f"{description}, seed {recipe.run.seed}: {recipe.run.out}", soft_wrap=True)
    return open_model(train(recipe).directory, recipe.network.name)


def _load_logits(model: TrainedModel, evaluation_set: EvaluationSet, cache_directory: Path) -> Floats:
    """Score the samples, unless this version has cached the model's logits for files of the same contents."""
    key = hashlib.sha256(f"{VERSION} {model.identity}".encode())
    for sample in evaluation_set.samples:
        key.update(evaluation_set.file_fingerprints[sample.path].encode())
    cache_path = cache_directory / f"{key.hexdigest()[:24]}.npy"
    if not cache_path.exists():
        logits = score_samples(model.load_classifier(), evaluation_set.samples)
        with write_atomically(cache_path) as temporary_path, temporary_path.open("wb") as file:
            np.save(file, logits)
    return np.load(cache_path)


def _prepare_models(heading: str, cells: Mapping[str, PlannedCell]) -> dict[str, list[TrainedModel]]:
    return {
        name: [open_model(cell.model)]
        if cell.model
        else [_train_model(recipe, f"{heading}: {name}") for recipe in cell.recipes]
        for name, cell in cells.items()
    }


def _describe_pooled_datasets(subset: ScoredSubset) -> list[str]:
    parts = partition_subset(subset, with_methods=False)
    names = [part.name for part in parts if part.kind == "dataset" and part.has_both_classes]
    return [f"pools the datasets {', '.join(names)}; give each a column for their mean"] if len(names) > 1 else []


def run_experiment(experiment: Experiment, plan: Plan) -> ExperimentResult:
    subsets, references, parameter_counts, warnings = [], {}, {}, []
    with_calibration = not set(CALIBRATED_METRICS).isdisjoint(experiment.metrics)
    for heading, cells in plan.cells.items():
        column, models_by_name = experiment.columns[heading], _prepare_models(heading, cells)
        models = [model for runs in models_by_name.values() for model in runs]
        for model in models:
            validate_crop(model, column)
        evaluation_set = load_evaluation_set(column, column.split, models, column.per_class)
        detectors: dict[str, list[Predictions]] = {name: [] for name in cells}
        for name, cell in cells.items():
            if path := cell.predictions_path:
                detectors[name].append(load_external_predictions(path, evaluation_set, experiment.unscored))
            for model in models_by_name[name]:
                logits = _load_logits(model, evaluation_set, experiment.out / "scores")
                detectors[name].append(create_model_predictions(model, evaluation_set, logits, experiment.pooling))
                parameter_counts[name] = model.parameter_count
        levels = collect_levels(evaluation_set, detectors, heading)
        subsets += [subset for subset in levels if subset.level in experiment.levels]
        references[heading] = {name: [run.reference for run in runs] for name, runs in detectors.items()}
        run_warnings = [warning for runs in detectors.values() for run in runs for warning in run.warnings]
        column_warnings = [
            *evaluation_set.warnings,
            *describe_checkpoints(models_by_name, with_calibration),
            *run_warnings,
            *_describe_pooled_datasets(levels[0]),
        ]
        warnings += [f"{heading}: {warning}" for warning in column_warnings]
    return ExperimentResult(subsets, measure_subsets(subsets), references, parameter_counts, plan.missing, warnings)
