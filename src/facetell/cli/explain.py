"""facetell explain"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from facetell.cli.options import AnyCrop, Crops, Model, Seed, Split, Where


def explain(
    manifest: Crops,
    model: Model = None,
    split: Split = "test",
    where: Where = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: a new directory in runs/explanations.")
    ] = None,
    faces: Annotated[int, typer.Option(min=1, max=40, help="Faces to draw heat maps for.")] = 8,
    points: Annotated[int, typer.Option(min=2, help="Faces of each class in the t-SNE plot.")] = 1000,
    seed: Seed = 0,
    network: Annotated[str | None, typer.Option(metavar="MODULE:FACTORY", help="Trust a bundle's own code.")] = None,
    figure_format: Annotated[Literal["png", "pdf", "svg"], typer.Option(help="The file format of plots.")] = "png",
    any_crop: AnyCrop = False,
) -> None:
    """Draw Grad-CAM for a model and each of its branches, and t-SNE of its features."""
    from facetell.datasets.selection import parse_selection
    from facetell.evaluation.explain import plot_features, plot_heat_maps
    from facetell.evaluation.models import open_model, validate_crop
    from facetell.files import choose_output_directory, write_atomically
    from facetell.inference.bundle import DEFAULT, open_bundle

    output_directory, selection = choose_output_directory(out, "explanations"), parse_selection(manifest, where)
    bundle, trained_model = open_bundle(model), open_model(model or DEFAULT)
    if not any_crop:
        validate_crop(trained_model, selection)
    samples = selection.load_samples(split, trained_model.assignment)
    with write_atomically(output_directory) as directory:
        plot_heat_maps(directory / f"heat-maps.{figure_format}", bundle, samples, faces, seed, network)
        plot_features(directory / f"tsne.{figure_format}", bundle, samples, points, seed)
    print(f"Wrote heat-maps.{figure_format} and tsne.{figure_format} to {output_directory}")
