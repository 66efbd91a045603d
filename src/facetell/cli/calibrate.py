"""`facetell calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from facetell.cli import options
from facetell.errors import DataError, SettingsError


def _parse_rate(text: str, option_name: str) -> float:
    try:
        rate = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        rate = 0
    if not 0 < rate < 0.5:
        raise SettingsError(f"{option_name} must be above 0 and below 50%, written as 2% or 0.02, not '{text}'")
    return rate


def calibrate(
    dataset: Annotated[
        Path, typer.Argument(metavar="DATASET", help="A manifest, or a directory with real/ and optionally fake/.")
    ],
    output_directory: options.Out,
    false_alarms: Annotated[str, typer.Option(metavar="RATE", help="The fraction of reals to call fake.")] = "2%",
    misses: Annotated[str, typer.Option(metavar="RATE", help="The fraction of fakes to call real.")] = "5%",
    refit: Annotated[bool, typer.Option("--refit", help="Also refit the last layer, if that raises the AUC.")] = False,
    cropped: Annotated[bool, typer.Option("--cropped", help="Each image is already a face crop.")] = False,
    frames: Annotated[int | None, typer.Option(help="Frames per video, as in scan.")] = None,
    dense: Annotated[bool, typer.Option("--dense", help="Examine videos densely, as in scan.")] = False,
    split: options.Split = "val",
    where: options.Where = None,
    model: options.Model = None,
    retinaface: options.RetinaFace = None,
    workers: options.Workers = None,
) -> None:
    """Fit a bundle's thresholds to your own labelled photos and videos."""
    from facetell.batch.scan_task import ScanTask
    from facetell.calibration import calibrate as calibration
    from facetell.calibration.dataset import exclude_training_files, scan_samples
    from facetell.calibration.operating_point import ErrorTargets
    from facetell.datasets.selection import parse_selection
    from facetell.files import choose_output_directory
    from facetell.inference.bundle import open_bundle
    from facetell.pipeline.options import ScanOptions
    from facetell.progress import messages

    targets = ErrorTargets(_parse_rate(false_alarms, "--false-alarms"), _parse_rate(misses, "--misses"))
    output_directory = choose_output_directory(output_directory, "bundles")
    task = ScanTask(model, retinaface).pin_model()
    bundle, selection = open_bundle(task.model), parse_selection(dataset, where)
    crop_config = selection.read_crop_config()
    if crop_config and not crop_config.has_same_geometry(bundle.card.crop):
        raise DataError(f"{dataset} was cropped with ({crop_config}), but the bundle needs ({bundle.card.crop})")
    scan_options = ScanOptions(frames=frames, dense=dense, cropped=cropped or bool(crop_config))
    samples = exclude_training_files(selection.load_samples(split), bundle)
    calibration.validate_sample_counts(samples, targets, refit)
    result = calibration.calibrate_card(bundle.card, scan_samples(samples, task, scan_options, workers), targets, refit)
    calibration.create_result_table(result).show()
    calibration.write_calibrated_bundle(output_directory, bundle, result)
    messages.print(f"Wrote the bundle. Use it with: facetell scan --model {output_directory} PATH", soft_wrap=True)
