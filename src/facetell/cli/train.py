"""facetell train"""

from pathlib import Path
from typing import Annotated

import typer

from facetell.cli.options import Overrides


def train(
    recipe: Annotated[Path, typer.Argument(help="A training recipe in YAML.")], overrides: Overrides = None
) -> None:
    """Train a detector and export it as a bundle. Run it again to resume, or with more steps to extend."""
    from facetell.training.recipe import Recipe
    from facetell.yaml_settings import load_settings, parse_overrides

    settings = load_settings(Recipe, recipe, parse_overrides(overrides or []))  # Fails before PyTorch is imported.

    from facetell.report.models import show_bundle
    from facetell.training.train import train as run_training

    result = run_training(settings)
    if result.bundle:
        show_bundle(result.bundle)
    elif result.export_error or not settings.export.enabled:
        print(
            f"Trained for {result.step_count:,} steps, without a bundle: {result.export_error or 'export is disabled'}"
        )
        print(f"To score {result.checkpoint.name}, run: facetell evaluate MANIFEST --model {result.directory}")
