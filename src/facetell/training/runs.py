"""The files in a run's directory. Reading them does not import PyTorch."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from facetell.datasets.assignment import SPLIT_FILE, SplitAssignment, read_assignment, write_assignment
from facetell.datasets.tables import read_table, write_table
from facetell.errors import SettingsError
from facetell.files import write_text
from facetell.training.data import TrainingData, UnreadableSample, load_training_data
from facetell.training.recipe import Data, Recipe
from facetell.training.records import RunRecord
from facetell.training.results import ValidationMetrics
from facetell.yaml_settings import load_settings

LOG_COLUMNS = ("step", "train_loss", "learning_rate", "seconds_per_step", "val_loss", "val_accuracy", "val_auc")


def _rename_datasets(stored: SplitAssignment, current: SplitAssignment) -> SplitAssignment:
    """Return `stored` under the dataset names of `current`.

    A dataset without sources is named by its checksum, which changes when an unreadable image is deleted.
    """
    stored_groups: dict[str, set[str]] = defaultdict(set)
    current_groups: dict[str, set[str]] = defaultdict(set)
    for assignment, groups in ((stored, stored_groups), (current, current_groups)):
        for dataset, group in assignment:
            groups[dataset].add(group)
    names = {name: name for name in stored_groups}
    if new_names := sorted(current_groups.keys() - stored_groups.keys()):
        for old_name in stored_groups.keys() - current_groups.keys():
            names[old_name] = max(new_names, key=lambda name: len(current_groups[name] & stored_groups[old_name]))
    return {(names[dataset], group): split for (dataset, group), split in stored.items()}


@dataclass(frozen=True)
class RunDirectory:
    path: Path

    @property
    def record_file(self) -> Path:
        return self.path / "run.yaml"

    @property
    def last_checkpoint(self) -> Path:
        return self.path / "last.ckpt"

    @property
    def best_checkpoint(self) -> Path:
        return self.path / "best.ckpt"

    @property
    def bundle(self) -> Path:
        return self.path / "bundle"

    @property
    def log_file(self) -> Path:
        return self.path / "metrics.csv"

    @property
    def unreadable_file(self) -> Path:
        return self.path / "unreadable.csv"

    def get_kept_checkpoint(self, recipe: Recipe) -> Path:
        return self.last_checkpoint if recipe.run.keep == "last" else self.best_checkpoint

    def load_record(self, overrides: Mapping[str, Any] | None = None) -> RunRecord:
        """`overrides` apply to the recipe."""
        if not self.record_file.is_file():
            raise SettingsError(f"{self.path} is not a training run: it has no {self.record_file.name}")
        return load_settings(RunRecord, self.record_file, {f"recipe.{key}": v for key, v in (overrides or {}).items()})

    def write_record(self, record: RunRecord, data: TrainingData) -> None:
        write_text(self.record_file, yaml.safe_dump(record.model_dump(mode="json"), sort_keys=False))
        write_assignment(self.path / SPLIT_FILE, data.assignment)
        self.write_unreadable(data.unreadable)

    def load_assignment(self, data: Data | None = None) -> SplitAssignment:
        """Return the splits that the run used. `data` defaults to the recorded selection.

        They are recomputed for a run of format 1, which did not store them.
        """
        record = self.load_record()
        data = data or record.recipe.data
        if not (self.path / SPLIT_FILE).is_file():
            return data.assign_training_splits()
        assignment = read_assignment(self.path / SPLIT_FILE)
        if not all(path.exists() for path in data.manifests) or data.compute_checksum() == record.manifest_sha256:
            return assignment
        return _rename_datasets(assignment, data.assign_training_splits())

    def write_unreadable(self, samples: Iterable[UnreadableSample]) -> None:
        if rows := [sample._asdict() for sample in samples]:
            write_table(self.unreadable_file, UnreadableSample._fields, rows)
        else:
            self.unreadable_file.unlink(missing_ok=True)

    def load_data(self, data: Data) -> TrainingData:
        """Return the samples of `data` in the run's stored splits, without those that the run found unreadable."""
        unreadable = []
        if self.unreadable_file.is_file():
            table = read_table(self.unreadable_file, UnreadableSample._fields)
            unreadable = [UnreadableSample(row["key"], row["error"]) for _, row in table]
        return load_training_data(data, self.load_assignment(data), unreadable)

    def archive_bundle(self) -> Path:
        """Rename the bundle to the first unused `bundle-N`, and return that path."""
        paths = (self.path / f"bundle-{index}" for index in itertools.count(1))
        return self.bundle.rename(next(path for path in paths if not path.exists()))

    def read_log(self) -> list[dict[str, str]]:
        return [row for _, row in read_table(self.log_file, LOG_COLUMNS)] if self.log_file.is_file() else []

    def truncate_log(self, last_step: int) -> None:
        write_table(self.log_file, LOG_COLUMNS, [row for row in self.read_log() if int(row["step"]) <= last_step])

    def append_log_row(self, step: int, values: Mapping[str, float]) -> None:
        cells = [f"{values[name]:.6g}" if name in values else "" for name in LOG_COLUMNS[1:]]
        with self.log_file.open("a", encoding="utf-8", newline="") as file:
            file.write(",".join([str(step), *cells]) + "\n")

    def read_last_validation(self) -> ValidationMetrics | None:
        if not (rows := [row for row in self.read_log() if row["val_auc"]]):
            return None
        return ValidationMetrics(int(rows[-1]["step"]), *(float(rows[-1][name]) for name in LOG_COLUMNS[-3:]))
