"""facetell export"""

from pathlib import Path
from typing import Annotated

import typer

from facetell.cli.options import Overrides


def export(
    run: Annotated[Path, typer.Argument(help="A training run's directory. The run need not be finished.")],
    output_directory: Annotated[Path, typer.Option("--out", help="The new bundle's directory.")],
    overrides: Overrides = None,
) -> None:
    """Make a calibrated bundle from a run's checkpoint."""
    from facetell.report.models import show_bundle
    from facetell.training.export import export_run
    from facetell.training.runs import RunDirectory
    from facetell.yaml_settings import parse_overrides

    show_bundle(export_run(RunDirectory(run), output_directory, parse_overrides(overrides or [])))
