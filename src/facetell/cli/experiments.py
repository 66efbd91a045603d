"""facetell protocol and facetell ablate, which run the same kind of recipe."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from facetell.cli.options import Overrides

RecipeFile = Annotated[Path, typer.Argument(help="The recipe of a table, in YAML.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the data that was found and the likely cost.")]


def _run_table(path: Path, overrides: list[str] | None, dry_run: bool, with_differences: bool) -> None:
    from facetell.evaluation.comparison import create_comparison_tables
    from facetell.evaluation.experiment import load_experiment
    from facetell.evaluation.experiment_output import create_comparison, write_experiment_output
    from facetell.evaluation.plan import plan_experiment, validate_plan_inputs
    from facetell.evaluation.runner import run_experiment
    from facetell.progress import messages

    experiment = load_experiment(path, overrides or [])
    plan = plan_experiment(experiment, path.parent)
    for description in plan.missing:
        messages.print(f"Missing {description}", style="yellow", soft_wrap=True)
    validate_plan_inputs(experiment, plan)
    if dry_run:
        from facetell.evaluation.cost import describe_cost

        for line in describe_cost(experiment, plan):
            print(line, flush=True)
        return
    if plan.cells:
        result, stem = run_experiment(experiment, plan), experiment.get_output_stem(path)
        comparison = create_comparison(experiment, result, with_differences)
        write_experiment_output(experiment, result, comparison, stem)
        for table in create_comparison_tables(comparison):
            table.show()
        messages.print(f"Wrote {stem}.tex, .md, .json and plots as .{experiment.figure_format}", soft_wrap=True)
    sys.exit(1 if plan.missing else 0)


def protocol(recipe: RecipeFile, overrides: Overrides = None, dry_run: DryRun = False) -> None:
    """Train and test as a paper's table does, with its published figures beside. Resumes."""
    _run_table(recipe, overrides, dry_run, with_differences=False)


def ablate(recipe: RecipeFile, overrides: Overrides = None, dry_run: DryRun = False) -> None:
    """Train variants over seeds, and compare each with the first. Resumes."""
    _run_table(recipe, overrides, dry_run, with_differences=True)
