"""facetell forge"""

from pathlib import Path
from typing import Annotated

import typer

from facetell.cli.options import Out, RetinaFace, Seed


def forge(
    portraits: Annotated[Path, typer.Argument(help="A directory of real portraits.")],
    out: Out,
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="self-blend, warp-blend, autoencoder or a program's recipe. Repeatable. Default: the blends."
        ),
    ] = None,
    imports: Annotated[
        list[Path] | None, typer.Option("--import", metavar="CSV", help="A pairing table of existing fakes.")
    ] = None,
    preset: Annotated[str, typer.Option(help="Crop as for prepare: default, m2eh or finegrained.")] = "default",
    size: Annotated[
        list[int] | None, typer.Option(help="Repeatable. Default: a paper preset's size, or 256, 512 and 1024.")
    ] = None,
    scale: Annotated[float | None, typer.Option(help="The margin: the crop's side in face heights.")] = None,
    align: Annotated[bool | None, typer.Option(help="Align by five landmarks.")] = None,
    per_target: Annotated[int, typer.Option(min=1, help="Fakes per portrait and method.")] = 1,
    exclude: Annotated[Path | None, typer.Option(help="A list of portraits to leave out, one per line.")] = None,
    seed: Seed = 0,
    retinaface: RetinaFace = None,
) -> None:
    """Build labelled training crops from portraits, as HybridGenFace was built. Resumes."""
    from facetell.datasets.preparation import get_preset
    from facetell.settings import validate_settings
    from facetell.synthesis.builder import DEFAULT_SIZES, ForgeSettings, forge_dataset

    crop, crop_options = get_preset(preset).crop, {"scale": scale, "align": align}
    values = {
        "methods": method or ([] if imports else ["self-blend", "warp-blend"]),
        "imports": imports or [],
        "sizes": size or (DEFAULT_SIZES if preset == "default" else [crop.size]),
        "crop": crop.model_dump() | {key: value for key, value in crop_options.items() if value is not None},
        "per_target": per_target,
        "exclude": exclude,
        "seed": seed,
        "retinaface": retinaface,
    }
    forge_dataset(portraits, out, validate_settings(ForgeSettings, values, "options")).create_table().show()
