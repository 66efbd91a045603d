"""A bundle or a run's checkpoint, as something to evaluate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from facetell.datasets.assignment import SPLIT_FILE, SplitAssignment
from facetell.datasets.selection import Selection
from facetell.errors import BundleError, DataError
from facetell.faces.crop import CropConfig
from facetell.files import compute_sha256
from facetell.inference.bundle import TRAINED_ON, open_bundle
from facetell.inference.calibration import Calibration
from facetell.inference.classifier import ForgeryClassifier
from facetell.references import import_object, is_custom_name
from facetell.training.runs import RunDirectory


@dataclass(frozen=True)
class TrainedModel:
    """`load_classifier` is deferred, so that a table of many runs holds one network in memory at a time.

    `fingerprints` identify the training data, and `assignment` is the run's own split. A checkpoint has no
    `calibration`, and has `unfinished_step` if its run has not ended.
    """

    name: str
    reference: str
    identity: str
    parameter_count: int
    crop: CropConfig
    calibration: Calibration | None
    fingerprints: frozenset[str]
    assignment: SplitAssignment | None
    load_classifier: Callable[[], ForgeryClassifier]
    unfinished_step: int | None = None


def _find_run(path: Path) -> RunDirectory | None:
    """Return the run whose directory or bundle is at `path`."""
    run, parent_run = RunDirectory(path.resolve()), RunDirectory(path.resolve().parent)
    if run.record_file.is_file():
        return run
    return parent_run if parent_run.record_file.is_file() and parent_run.bundle == run.path else None


def _load_assignment(run: RunDirectory) -> SplitAssignment | None:
    """Return None for a run of format 1 whose manifest is gone. Its fingerprints still exclude its training data."""
    try:
        return run.load_assignment()
    except DataError:
        if (run.path / SPLIT_FILE).exists():
            raise
        return None


def _is_network_class(name: str) -> bool:
    from facetell.networks import Network

    target = import_object(name, "network")
    return isinstance(target, type) and issubclass(target, Network)


def _open_checkpoint(reference: str, run: RunDirectory, trusted_network: str | None) -> TrainedModel:
    from facetell.training.checkpoint_model import load_checkpoint_model  # Imports PyTorch.

    # A directory that was passed as a bundle must not call an arbitrary function with its own arguments.
    recipe = run.load_record().recipe
    name = recipe.network.name
    if is_custom_name(name) and name != trusted_network and not _is_network_class(name):
        raise BundleError(
            f"{reference} has no bundle, and its checkpoint needs the code '{name}'; "
            "to allow that, name it with --network"
        )
    model = load_checkpoint_model(run.path)
    digest = compute_sha256(model.checkpoint_path)[:12]
    return TrainedModel(
        name=run.path.name,
        reference=reference,
        identity=f"{model.checkpoint_path.name}@{digest}" + ("+mirror" if recipe.export.mirror else ""),
        parameter_count=model.parameter_count,
        crop=model.crop,
        calibration=None,
        fingerprints=frozenset(model.fingerprints),
        assignment=run.load_assignment(),
        unfinished_step=None if model.is_finished else model.step_count,
        load_classifier=lambda: load_checkpoint_model(run.path).classifier,
    )


def open_model(reference: str | Path, trusted_network: str | None = None) -> TrainedModel:
    """Open what `open_bundle` accepts, or the checkpoint of a run directory that has no bundle."""
    run = _find_run(Path(reference))
    if run and not run.bundle.exists():
        return _open_checkpoint(str(reference), run, trusted_network)
    bundle = open_bundle(reference)
    return TrainedModel(
        name=run.path.name if run else bundle.card.name,
        reference=str(reference),
        identity=bundle.card.identity,
        parameter_count=bundle.card.architecture.parameters,
        crop=bundle.card.crop,
        calibration=bundle.card.calibration,
        fingerprints=frozenset(bundle.read(TRAINED_ON).decode().split()),
        assignment=_load_assignment(run) if run else None,
        load_classifier=lambda: ForgeryClassifier.from_bundle(bundle),
    )


def describe_checkpoints(models_by_name: Mapping[str, Sequence[TrainedModel]], with_calibration: bool) -> list[str]:
    """Return warnings of unfinished runs and, if `with_calibration`, of detectors that have no calibration."""
    warnings = []
    for name, models in models_by_name.items():
        if with_calibration and not all(model.calibration for model in models):
            warnings.append(f"'{name}' has no bundle, so it is scored from its checkpoint, without calibration")
        warnings += [f"{m.reference} is unfinished, at step {m.unfinished_step:,}" for m in models if m.unfinished_step]
    return warnings


def validate_crop(model: TrainedModel, selection: Selection) -> None:
    """Raise DataError if the selection was prepared with another crop geometry than the model's."""
    crop = selection.read_crop_config()
    if crop and not crop.has_same_geometry(model.crop):
        raise DataError(
            f"{selection.name} was cropped with ({crop}), but '{model.name}' expects ({model.crop}). "
            "Prepare it again, or pass --any-crop to evaluate or explain."
        )
