"""`run.yaml`: everything that determines a run's weights, and the migration of earlier formats."""

import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from facetell.settings import Settings
from facetell.training.recipe import Recipe

# The settings that may change when a run resumes, because the weights do not depend on them.
FREE_TO_CHANGE: Any = {
    "data": {"workers", "manifest", "crop"},
    "run": {"out", "accelerator", "compile", "cuda_graphs"},
    "export": True,
}
LENGTH_SETTINGS = ("optim.steps", "optim.epochs")
# The settings of format 1 that no longer exist, and those of them that affected the weights when set.
REMOVED_SETTINGS = {
    "network": ("teacher", "teacher_weight", "teacher_temperature"),
    "data": ("window",),
    "export": ("half",),
}
REMOVED_TRAINING_SETTINGS = ("network.teacher", "data.window")


class RunRecord(Settings):
    """`samples_sha256` is `TrainingData.checksum` and `user_code` the digest of each module; format 1 has neither.

    `extended_at_steps` lists the steps at which the run's length was changed.
    """

    format: Literal[2] = 2
    facetell: str
    commit: str | None
    manifest_sha256: str
    samples_sha256: str | None = None
    user_code: dict[str, str] | None = None
    extended_at_steps: list[int] = Field(default_factory=list)
    removed_settings: dict[str, Any] = Field(default_factory=dict)
    recipe: Recipe

    @model_validator(mode="before")
    @classmethod
    def _migrate_format_1(cls, values: Any) -> Any:
        if not isinstance(values, dict) or values.get("format") != 1 or not isinstance(values.get("recipe"), dict):
            return values
        recipe, removed_settings = dict(values["recipe"]), {}
        for section, names in REMOVED_SETTINGS.items():
            recipe[section] = dict(recipe.get(section, {}))
            for name in names:
                if (value := recipe[section].pop(name, None)) and f"{section}.{name}" in REMOVED_TRAINING_SETTINGS:
                    removed_settings[f"{section}.{name}"] = value
        return values | {"format": 2, "recipe": recipe, "removed_settings": removed_settings}


def get_source_commit() -> str | None:
    """Return the commit of the running code, if it runs from a checkout."""
    checkout = Path(__file__).parents[3]
    if (checkout / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
            return subprocess.check_output(command, cwd=checkout, text=True, stderr=subprocess.DEVNULL).strip()
    return None


def _flatten_settings(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flatten_settings(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def find_changed_settings(record: RunRecord, recipe: Recipe) -> dict[str, tuple[Any, Any]]:
    """Return the recorded and the new value of each setting that affects the weights and differs, by dotted name."""
    recorded, new = (
        dict(_flatten_settings(settings.model_dump(mode="json", exclude=FREE_TO_CHANGE)))
        for settings in (record.recipe, recipe)
    )
    recorded |= record.removed_settings
    if recipe.run.precision == "auto":
        new["run.precision"] = recorded["run.precision"]
    return {name: (recorded.get(name), new.get(name)) for name in recorded | new if recorded.get(name) != new.get(name)}


def has_same_export(recorded: Recipe, recipe: Recipe) -> bool:
    """Return whether the same checkpoint gives the same bundle under both recipes."""
    old_settings, new_settings = (
        (settings.data.crop, settings.export.model_dump(exclude={"enabled"})) for settings in (recorded, recipe)
    )
    return old_settings == new_settings
