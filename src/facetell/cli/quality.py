"""facetell quality"""

from pathlib import Path
from typing import Annotated

import typer


def quality(
    manifests: Annotated[
        list[Path], typer.Argument(metavar="MANIFEST...", help="Manifests of crops, or their directories.")
    ],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: a new directory in runs/quality.")] = None,
    layer: Annotated[list[str] | None, typer.Option(help="VGG-19 layers to compare. Default: relu2_2.")] = None,
    perceptual: Annotated[bool, typer.Option(help="Measure perceptual loss, with VGG-19 from the hub.")] = True,
    features: Annotated[str, typer.Option(help="The timm model whose features are plotted.")] = "resnetv2_101.a1h_in1k",
    plot: Annotated[bool, typer.Option(help="Plot t-SNE of those features.")] = True,
    limit: Annotated[int, typer.Option(min=2, help="Pairs per method, and plotted faces per class.")] = 2000,
) -> None:
    """Compare datasets by Mask-SSIM, perceptual loss, PSNR and feature space."""
    from facetell.files import choose_output_directory
    from facetell.progress import messages
    from facetell.synthesis.comparison import compare_datasets

    out, layers = choose_output_directory(out, "quality"), (layer or ["relu2_2"]) if perceptual else []
    for table in compare_datasets(manifests, out, layers, features if plot else None, limit):
        table.show()
    messages.print(f"Wrote {out}", soft_wrap=True)
