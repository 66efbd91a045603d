"""A subset of one or more datasets, as recipes and commands specify it."""

import copy
import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, TypeAdapter, ValidatorFunctionWrapHandler, field_validator

from facetell.datasets.assignment import SplitAssignment
from facetell.datasets.directories import MANIFEST, compute_dataset_checksum, find_manifest, read_samples
from facetell.datasets.identifiers import normalize_identifier
from facetell.datasets.manifest import (
    REAL,
    SPLITS,
    Filter,
    Sample,
    normalize_filter_value,
    read_crop_config,
    select_samples,
    unify_spellings,
)
from facetell.datasets.splits import add_validation_split, split_by_group, validate_split_separation
from facetell.errors import DataError, SettingsError
from facetell.faces.crop import CropConfig
from facetell.settings import Settings, UserPath, format_unknown_name, validate_settings

MAX_LISTED_VALUES = 50


class Selection(Settings):
    """`manifest` is a CSV, a prepared directory, a directory with `real/` and `fake/`, or a list of those.

    `resplit` replaces the splits before filtering, so that all selections from the same manifests agree on them.
    """

    manifest: UserPath | list[UserPath]
    include: Filter = Field(default_factory=dict)
    exclude: Filter = Field(default_factory=dict)
    resplit: dict[Literal["train", "val", "test"], PositiveFloat] = Field(default_factory=dict)

    @field_validator("manifest", mode="wrap")
    @classmethod
    def _validate_manifests(cls, value: Any, _: ValidatorFunctionWrapHandler) -> Path | list[Path]:
        """Validate outside the union, whose errors would list both alternatives. A single path is not wrapped."""
        if not isinstance(value, list | tuple):
            return TypeAdapter(UserPath).validate_python(value)
        paths = TypeAdapter(list[UserPath]).validate_python(value)
        if not paths:
            raise ValueError("name at least one manifest")
        return paths if len(paths) > 1 else paths[0]

    @property
    def manifests(self) -> list[Path]:
        return self.manifest if isinstance(self.manifest, list) else [self.manifest]

    @property
    def name(self) -> str:
        return " + ".join(self.get_dataset_names())

    def get_dataset_names(self) -> list[str]:
        """Return a distinct short name per manifest: its stem or directory, with parent directories on a tie."""
        paths = [path.resolve() for path in self.manifests]
        paths = [p if p.is_dir() else p.parent if p.name == MANIFEST else p.with_suffix("") for p in paths]
        names = [path.name for path in paths]
        if len(set(names)) == len(names):
            return names
        return [Path(os.path.relpath(path, os.path.commonpath(paths))).as_posix() for path in paths]

    def resolve_paths(self) -> Self:
        """Return a copy in which every manifest path is absolute."""
        paths = [path.absolute() for path in self.manifests]
        return self.model_copy(update={"manifest": paths if len(paths) > 1 else paths[0]})

    def compute_checksum(self) -> str:
        checksums = [compute_dataset_checksum(path) for path in self.manifests]
        return checksums[0] if len(checksums) == 1 else hashlib.sha256("".join(checksums).encode()).hexdigest()

    def read_crop_config(self) -> CropConfig | None:
        """Return the first recorded crop settings. All recorded ones must have the same geometry."""
        configs = [(path, config) for path in self.manifests if (config := read_crop_config(find_manifest(path)))]
        for path, config in configs[1:]:
            if not config.has_same_geometry(configs[0][1]):
                raise DataError(
                    f"{configs[0][0]} was cropped with ({configs[0][1]}) but {path} with ({config}); "
                    "prepare them with the same --scale and --align"
                )
        return configs[0][1] if configs else None

    def load_samples(self, split: str, assignment: SplitAssignment | None = None) -> list[Sample]:
        """Return the filtered samples of `split`, or of `all`. A manifest without splits is used whole.

        `assignment` overrides the split of each row that it covers.
        """
        if split != "all" and split.lower() not in SPLITS:
            raise SettingsError(format_unknown_name("split", split, ("train", "val", "test", "all")))
        samples, keys = self._read_samples()
        if assignment:
            samples = [copy.replace(s, split=assignment.get(keys[s.path], s.split)) for s in samples]
        if split != "all":
            self._validate_split_cells(samples)
        samples = self._filter_samples(samples)
        if split != "all":
            samples = select_samples(samples, {"split": [split, ""]})
        if not samples:
            hint = "" if split == "all" else "; --split all uses every split"
            raise DataError(f"{self.name} has no {split} samples that match{hint}")
        return samples

    def assign_training_splits(self) -> SplitAssignment:
        """Return the split of every row, filtered out or not, for a training run.

        A manifest without splits is training data. Without a val split, a tenth of the training groups become one.
        """
        samples, keys = self._read_samples()
        self._validate_split_cells(samples)
        samples = [sample if sample.split else copy.replace(sample, split="train") for sample in samples]
        validate_split_separation(samples)
        selected = add_validation_split(self._filter_samples(samples))
        return {keys[sample.path]: sample.split for sample in (*samples, *selected)}

    def _read_samples(self) -> tuple[list[Sample], dict[Path, tuple[str, str]]]:
        """Return all rows after `resplit`, and each path's key in a `SplitAssignment`."""
        samples, keys = [], {}
        for path, name in zip(self.manifests, self.get_dataset_names(), strict=True):
            rows = read_samples(path)
            # Without a source, only the checksum distinguishes two datasets that both number their groups from 1.
            checksum = "" if all(row.source for row in rows) else compute_dataset_checksum(path)[:12]
            for row in rows:
                if row.path in keys:
                    raise DataError(f"{path}: {row.relative_path} is also listed by an earlier manifest")
                source, group = row.source or f"sha256:{checksum}", row.group or row.pair
                keys[row.path] = source, normalize_identifier(group) if group else row.relative_path
            if len(self.manifests) > 1:
                rows = [copy.replace(row, source=row.source or name, dataset=name) for row in rows]
            samples += rows
        if len(self.manifests) > 1:
            samples = _separate_pairs(unify_spellings(samples))
        if self.resplit:
            samples = split_by_group(samples, {str(split): fraction for split, fraction in self.resplit.items()})
        return samples, keys

    def _validate_split_cells(self, samples: Sequence[Sample]) -> None:
        split_datasets = {sample.dataset for sample in samples if sample.split}
        if blank := [sample for sample in samples if not sample.split and sample.dataset in split_datasets]:
            raise DataError(
                f"{blank[0].dataset or self.name}: {blank[0].relative_path} has no split, though other rows have one "
                f"({len(blank):,} blank in all); fill in every split cell, or none"
            )

    def _filter_samples(self, samples: list[Sample]) -> list[Sample]:
        """Apply `include` and `exclude`. A value that no row has is an error: it would exclude nothing."""
        for column, values in (*self.include.items(), *self.exclude.items()):
            cells = {getattr(sample, column) for sample in samples}
            keys = {normalize_identifier(cell) for cell in cells}
            if unknown := [value for value in values if normalize_filter_value(column, value) not in keys]:
                choices = sorted(cells - {""})[:MAX_LISTED_VALUES]
                raise DataError(f"{self.name}: {format_unknown_name(column, unknown[0], choices)}")
        return select_samples(samples, self.include, self.exclude)


def _separate_pairs(samples: Sequence[Sample]) -> list[Sample]:
    """Prefix with its dataset each pair that has a real face in several, so that no fake gets an unrelated real."""
    datasets = defaultdict(set)
    for sample in samples:
        if sample.pair and sample.label == REAL:
            datasets[sample.pair].add(sample.dataset)
    return [
        copy.replace(s, group=s.group or s.pair, pair=f"{s.dataset}/{s.pair}") if len(datasets[s.pair]) > 1 else s
        for s in samples
    ]


def parse_selection(manifests: Path | Sequence[Path], where: Sequence[str] | None) -> Selection:
    """Build a selection from `--where` arguments of the form `column=value,value`."""
    include: dict[str, list[str]] = {}
    for argument in where or ():
        column, equals, values = argument.partition("=")
        if not equals:
            raise SettingsError(f"--where '{argument}' is not of the form column=value,value")
        include.setdefault(column.strip().lower(), []).extend(values.split(","))
    return validate_settings(Selection, {"manifest": manifests, "include": include}, "--where")
