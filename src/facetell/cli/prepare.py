"""facetell prepare"""

from pathlib import Path
from typing import Annotated

import typer

from facetell.cli.options import Out, Ray, RetinaFace, Seed, Workers


def prepare(
    dataset: Annotated[Path, typer.Argument(help="A dataset's directory, a directory of datasets, or a CSV manifest.")],
    out: Out,
    preset: Annotated[str, typer.Option(help="default (the shipped model's crop), m2eh or finegrained.")] = "default",
    frames: Annotated[int | None, typer.Option(help="Frames per video.")] = None,
    test_frames: Annotated[int | None, typer.Option(help="Frames per test video, if different.")] = None,
    size: Annotated[int | None, typer.Option(help="The crop's side in pixels.")] = None,
    scale: Annotated[float | None, typer.Option(help="The margin: the crop's side in face heights.")] = None,
    align: Annotated[bool | None, typer.Option(help="Align by five landmarks.")] = None,
    image_format: Annotated[str | None, typer.Option("--format", help="png (default) or jpg.")] = None,
    compression: Annotated[str | None, typer.Option(help="Only raw, c23 or c40 of FaceForensics++.")] = None,
    cropped: Annotated[bool, typer.Option("--cropped", help="The images are face crops already.")] = False,
    reals: Annotated[Path | None, typer.Option(help="A directory of real images that come separately.")] = None,
    own_splits: Annotated[bool, typer.Option("--own-splits", help="Split 8:1:1, ignoring given splits.")] = False,
    seed: Seed = 0,
    retinaface: RetinaFace = None,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Crop a dataset's faces and write their manifest. Run it again to resume."""
    from facetell.datasets.preparation import PrepareSettings, get_preset
    from facetell.datasets.prepare import prepare_dataset
    from facetell.settings import apply_overrides, validate_settings

    options = {"crop.size": size, "crop.scale": scale, "crop.align": align, "format": image_format}
    options |= {"frames": frames, "test_frames": test_frames, "compression": compression, "seed": seed}
    overrides: dict[str, object] = {key: value for key, value in options.items() if value is not None}
    overrides |= {"cropped": cropped, "own_splits": own_splits, "reals": reals, "retinaface": retinaface}
    values = apply_overrides(get_preset(preset).model_dump(), overrides)
    summary = prepare_dataset(dataset, out, validate_settings(PrepareSettings, values, "options"), workers, ray)
    if preset != "default" and not retinaface:
        summary.notes.append("Faces were found with MTCNN. The paper used RetinaFace: see --retinaface.")
    summary.create_table().show()
