"""The recipe of a protocol or an ablation: detectors as rows, test sets as columns."""

import hashlib
import itertools
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from facetell.datasets.selection import Selection
from facetell.evaluation.options import FigureFormat, Level, Pooling, UnscoredPolicy
from facetell.metrics.ranking import Metric
from facetell.settings import Settings, UserPath, apply_overrides, format_unknown_name, validate_settings
from facetell.training.recipe import Recipe
from facetell.training.records import FREE_TO_CHANGE
from facetell.training.user_code import compute_user_code_digests
from facetell.yaml_settings import load_settings, parse_overrides, read_yaml


class Row(Settings):
    """A training `recipe` with the changes in `set`, a finished `model`, or another detector's `predictions`.

    `recipe` is relative to the experiment's file, and defaults to the experiment's. `predictions` is one file for
    all columns, or a file by column heading.
    """

    recipe: UserPath | None = None
    set: dict[str, Any] = Field(default_factory=dict)
    model: str | None = None
    predictions: UserPath | dict[str, UserPath] | None = None

    @model_validator(mode="after")
    def _validate_kind(self) -> Self:
        if sum(map(bool, (self.recipe or self.set, self.model, self.predictions))) > 1:
            raise ValueError("give only one of: recipe and set, model, predictions")
        return self

    @property
    def needs_training(self) -> bool:
        return not (self.model or self.predictions)

    def get_predictions_path(self, heading: str) -> Path | None:
        return self.predictions.get(heading) if isinstance(self.predictions, dict) else self.predictions


class Column(Selection):
    """A test set. `set` changes how each row is trained for it; `per_class` limits its size."""

    split: str = "test"
    per_class: PositiveInt | None = None
    set: dict[str, Any] = Field(default_factory=dict)


class Published(Settings):
    """Figures in per cent by row, column and metric, quoted from `source` and never computed here."""

    source: str
    figures: dict[str, dict[str, dict[Metric, float]]]


class Experiment(Settings):
    """`grid` adds a row for each combination of its values. `set` applies to every run."""

    title: str
    recipe: UserPath | None = None
    set: dict[str, Any] = Field(default_factory=dict)
    rows: dict[str, Row] = Field(default_factory=dict)
    grid: dict[str, list[Any]] = Field(default_factory=dict)
    columns: dict[str, Column] = Field(min_length=1)
    metrics: list[Metric] = Field(["auc"], min_length=1)
    seeds: list[NonNegativeInt] = Field([0], min_length=1)
    published: Published | None = None
    out: UserPath = Path("runs/experiments")
    levels: list[Level] = Field(["frame", "video"], min_length=1)
    pooling: Pooling = "mean_logit"
    unscored: UnscoredPolicy = "exclude"
    figure_format: FigureFormat = "png"

    @model_validator(mode="after")
    def _validate_references(self) -> Self:
        rows = self.expand_rows().values()
        if not rows or any(row.needs_training and not (row.recipe or self.recipe) for row in rows):
            raise ValueError("give rows or a grid, and a recipe, model or predictions for each row")
        if len({*self.seeds}) < len(self.seeds):
            raise ValueError(f"seeds must differ from each other, not {self.seeds}")
        headings_by_key = {
            "published": itertools.chain.from_iterable(self.published.figures.values() if self.published else ()),
            "predictions": (key for row in rows if isinstance(row.predictions, dict) for key in row.predictions),
        }
        for key, headings in headings_by_key.items():
            if unknown_headings := [heading for heading in headings if heading not in self.columns]:
                raise ValueError(f"{key}: {format_unknown_name('column', unknown_headings[0], self.columns)}")
        return self

    def expand_rows(self) -> dict[str, Row]:
        """Return `rows`, followed by the rows of `grid`."""
        combinations = [dict(zip(self.grid, values, strict=True)) for values in itertools.product(*self.grid.values())]
        return self.rows | {
            ", ".join(f"{key.rpartition('.')[2]}={value}" for key, value in overrides.items()): Row(set=overrides)
            for overrides in combinations
            if overrides
        }

    def load_recipe(self, directory: Path, row: Row, column: Column, seed: int) -> Recipe:
        """Name the run's directory by its settings and the user's code, so that tables share only identical runs."""
        path = directory / (row.recipe or self.recipe or "")
        overrides = self.set | row.set | column.set | {"run.seed": seed}
        recipe = load_settings(Recipe, path, overrides)
        identity = recipe.model_dump_json(exclude=FREE_TO_CHANGE, exclude_defaults=True)
        identity += "\n".join(map(str, recipe.data.manifests))
        if code_digests := compute_user_code_digests(recipe):
            identity += json.dumps(code_digests, sort_keys=True)
        run_directory = self.out / "trained" / f"{path.stem}-{_compute_digest(identity)}"
        return recipe.model_copy(update={"run": recipe.run.model_copy(update={"out": run_directory})})

    def get_output_stem(self, path: Path) -> Path:
        """Name the output files by the settings too, so that a changed table does not replace an earlier one."""
        identity = self.model_dump_json(exclude={"figure_format"}, exclude_defaults=True)
        return self.out / f"{path.stem}-{_compute_digest(identity)}"


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def load_experiment(path: Path, override_words: Iterable[str]) -> Experiment:
    """An override of a training setting, such as `optim.epochs=5`, applies to every run."""
    values, overrides = read_yaml(path), parse_overrides(override_words)
    training_keys = [key for key in overrides if key.partition(".")[0] in Recipe.model_fields]
    training_overrides = {key: overrides.pop(key) for key in training_keys}
    experiment = validate_settings(Experiment, apply_overrides(values, overrides), path)
    return experiment.model_copy(update={"set": experiment.set | training_overrides})
