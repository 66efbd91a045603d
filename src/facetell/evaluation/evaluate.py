"""One evaluation, from manifests and detectors to a typed result and its output directory."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import Field

from facetell.datasets.scoring import score_samples
from facetell.datasets.selection import Selection
from facetell.errors import DataError, SettingsError
from facetell.evaluation.evaluation_set import EvaluationSet, load_evaluation_set
from facetell.evaluation.external import load_external_predictions
from facetell.evaluation.models import TrainedModel, describe_checkpoints, open_model, validate_crop
from facetell.evaluation.naming import Reference, References, assign_row_names, list_references, parse_references
from facetell.evaluation.options import FigureFormat, Pooling, UnscoredPolicy
from facetell.evaluation.output import write_scores, write_tables_and_figures
from facetell.evaluation.predictions import Predictions, create_model_predictions
from facetell.evaluation.result import EvaluationResult
from facetell.evaluation.robustness import sweep_degradations
from facetell.evaluation.subsets import collect_levels, measure_subsets, partition_subset
from facetell.files import choose_output_directory, write_atomically, write_json
from facetell.inference.bundle import DEFAULT
from facetell.metrics.ranking import Metric
from facetell.settings import Settings, validate_settings

__all__ = ["EvaluationResult", "evaluate"]


class _Choices(Settings):
    metrics: list[Metric] = Field(min_length=1)
    pooling: Pooling
    unscored: UnscoredPolicy
    figure_format: FigureFormat


def _open_detectors(
    models: References, predictions: References, trusted_network: str | None
) -> tuple[dict[str, list[TrainedModel]], dict[str, list[Path]]]:
    """Group the models, and the scores files, by row name."""
    model_pairs, file_pairs = parse_references(models), parse_references(predictions)
    model_pairs = model_pairs if model_pairs or file_pairs else [(None, DEFAULT)]
    path_counts = Counter(Path(path).resolve() for _, path in model_pairs + file_pairs)
    if repeated_paths := [path for _, path in model_pairs + file_pairs if path_counts[Path(path).resolve()] > 1]:
        raise SettingsError(f"{repeated_paths[0]} is listed twice")
    trained_models = [open_model(path, trusted_network) for _, path in model_pairs]
    entries = [(name, model.name, path) for (name, path), model in zip(model_pairs, trained_models, strict=True)]
    names = iter(assign_row_names(entries + [(name, Path(path).stem, path) for name, path in file_pairs]))
    models_by_name: dict[str, list[TrainedModel]] = {}
    files_by_name: dict[str, list[Path]] = {}
    for model in trained_models:
        models_by_name.setdefault(next(names), []).append(model)
    for _, path in file_pairs:
        files_by_name.setdefault(next(names), []).append(Path(path))
    if shared_names := models_by_name.keys() & files_by_name.keys():
        raise SettingsError(f"the name '{min(shared_names)}' is given to both a model and a predictions file")
    return models_by_name, files_by_name


def _predict(model: TrainedModel, evaluation_set: EvaluationSet, pooling: Pooling) -> Predictions:
    logits = score_samples(model.load_classifier(), evaluation_set.samples)
    return create_model_predictions(model, evaluation_set, logits, pooling)


def _describe_data(evaluation_set: EvaluationSet, split: str) -> str:
    selection = evaluation_set.selection
    filters = (f"{column}={','.join(values)}" for column, values in selection.include.items())
    return ", ".join([selection.name, split if any(s.split for s in evaluation_set.samples) else "all", *filters])


def evaluate(
    manifest: Reference | Sequence[Reference],
    models: References = (),
    *,
    predictions: References = (),
    split: str = "test",
    where: Mapping[str, str | Sequence[str]] | None = None,
    out: Reference | None = None,
    metrics: Sequence[Metric] = ("auc",),
    pooling: Pooling = "mean_logit",
    unscored: UnscoredPolicy = "exclude",
    figure_format: FigureFormat = "png",
    robustness: bool = False,
    any_crop: bool = False,
    network: str | None = None,
) -> EvaluationResult:
    """Measure `models` (bundles or run directories) and `predictions` (scores files) on one or more manifests.

    With neither, the shipped bundle is measured. Files are written only if `out` names a directory; `metrics`
    selects the columns of its tables, while the result always holds every metric. `network` is a `module:factory`
    that a checkpoint may call.
    """
    values = {"metrics": metrics, "pooling": pooling, "unscored": unscored, "figure_format": figure_format}
    choices = validate_settings(_Choices, values, "evaluate")
    selection = validate_settings(
        Selection, {"manifest": list_references(manifest), "include": where or {}}, "evaluate"
    )
    output_directory = None if out is None else choose_output_directory(Path(out), "evaluations")
    models_by_name, files_by_name = _open_detectors(models, predictions, network)
    trained_models = [model for runs in models_by_name.values() for model in runs]
    for model in () if any_crop else trained_models:
        validate_crop(model, selection)
    evaluation_set = load_evaluation_set(selection, split, trained_models)
    if robustness and not (trained_models and len({sample.label for sample in evaluation_set.samples}) == 2):
        raise DataError("the robustness sweep needs a model, and both real and fake samples")
    # The files are read first, so that an error in one is reported before the slow scoring.
    external_runs = {
        name: [load_external_predictions(path, evaluation_set, unscored) for path in paths]
        for name, paths in files_by_name.items()
    }
    detectors = {
        name: [_predict(model, evaluation_set, pooling) for model in runs] for name, runs in models_by_name.items()
    } | external_runs
    all_runs = [run for runs in detectors.values() for run in runs]
    subsets = [part for level in collect_levels(evaluation_set, detectors) for part in partition_subset(level)]
    result = EvaluationResult(
        data_name=_describe_data(evaluation_set, split),
        runs={name: [run.reference for run in runs] for name, runs in detectors.items()},
        findings=measure_subsets(subsets),
        robustness=sweep_degradations(models_by_name, evaluation_set, detectors) if robustness else None,
        unscored={run.reference: dict(run.unscored_counts) for run in all_runs if run.unscored_counts},
        warnings=[
            *evaluation_set.warnings,
            *describe_checkpoints(models_by_name, with_calibration=True),
            *(warning for run in all_runs for warning in run.warnings),
        ],
        output_directory=output_directory,
    )
    if output_directory:
        record = {
            "selection": selection.model_dump(mode="json"),
            "split": split,
            "sha256": selection.compute_checksum(),
            "bundles": {name: " ".join(model.identity for model in runs) for name, runs in models_by_name.items()},
            "runs": result.runs,
            "unscored": result.unscored,
            "warnings": result.warnings,
            "findings": result.findings,
            "robustness": result.robustness.aucs if result.robustness else {},
        }
        parameter_counts = {name: runs[0].parameter_count for name, runs in models_by_name.items()}
        with write_atomically(output_directory) as directory:
            write_json(directory / "metrics.json", record)
            write_scores(directory, evaluation_set, detectors)
            write_tables_and_figures(directory, result, subsets, choices.metrics, parameter_counts, figure_format)
    return result
