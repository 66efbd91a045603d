"""Which runs, bundles and scores files an experiment's table needs, and which inputs are missing."""

from dataclasses import dataclass
from pathlib import Path

from facetell.errors import SettingsError
from facetell.evaluation.experiment import Experiment, Row
from facetell.evaluation.models import open_model
from facetell.evaluation.score_files import read_score_rows
from facetell.training.recipe import Recipe


@dataclass(frozen=True)
class PlannedCell:
    """One of: a recipe per seed, a finished model, or a scores file."""

    recipes: list[Recipe]
    model: str | None
    predictions_path: Path | None


@dataclass(frozen=True)
class Plan:
    """The cells whose inputs exist, by column heading and row name, and a description of each missing input."""

    cells: dict[str, dict[str, PlannedCell]]
    missing: list[str]


def _plan_cell(experiment: Experiment, directory: Path, row: Row, heading: str) -> PlannedCell:
    seeds = experiment.seeds if row.needs_training else []
    recipes = [experiment.load_recipe(directory, row, experiment.columns[heading], seed) for seed in seeds]
    if any(recipe.run.devices * recipe.run.machines > 1 for recipe in recipes):
        raise SettingsError("an experiment trains on one device; run several experiments side by side instead")
    return PlannedCell(recipes, row.model, row.get_predictions_path(heading))


def plan_experiment(experiment: Experiment, directory: Path) -> Plan:
    """`directory` is that of the experiment's file."""
    cells: dict[str, dict[str, PlannedCell]] = {}
    missing = []
    for heading, column in experiment.columns.items():
        for name, row in experiment.expand_rows().items():
            cell = _plan_cell(experiment, directory, row, heading)
            inputs = [(f"test data for {heading}", path) for path in column.manifests]
            inputs += [("training data", path) for recipe in cell.recipes for path in recipe.data.manifests]
            inputs += [(f"predictions of {name}", cell.predictions_path)] if cell.predictions_path else []
            absent_inputs = [f"{description}: {path}" for description, path in inputs if not path.exists()]
            missing += absent_inputs
            if not absent_inputs and (cell.recipes or cell.model or cell.predictions_path):
                cells.setdefault(heading, {})[name] = cell
    return Plan(cells, list(dict.fromkeys(missing)))


def validate_plan_inputs(experiment: Experiment, plan: Plan) -> None:
    """Read every test set, finished model and scores file, so that none fails to parse after hours of training."""
    for heading, cells in plan.cells.items():
        experiment.columns[heading].load_samples("all")
        for cell in cells.values():
            if cell.model:
                open_model(cell.model)
            if cell.predictions_path:
                read_score_rows(cell.predictions_path)
