"""Decides whether a recipe continues the run that its directory already holds."""

import json
from collections.abc import Collection

from facetell.errors import SettingsError
from facetell.progress import messages
from facetell.training.data import TrainingData
from facetell.training.recipe import Recipe
from facetell.training.records import RunRecord, find_changed_settings
from facetell.training.runs import RunDirectory
from facetell.training.user_code import compute_user_code_digests

NEW_RUN_ADVICE = "Set run.out to a new directory."


def validate_settings_match(
    run: RunDirectory, record: RunRecord, recipe: Recipe, ignored: Collection[str] = ()
) -> None:
    """Raise SettingsError, naming each setting other than the `ignored` ones that differs from `record`."""
    differences = [
        f"{name} is {json.dumps(recorded)} there, but {json.dumps(new)} here"
        for name, (recorded, new) in find_changed_settings(record, recipe).items()
        if name not in ignored
    ]
    if differences:
        raise SettingsError(f"{run.path} holds a run with other settings: {'; '.join(differences)}. {NEW_RUN_ADVICE}")


def find_changed_modules(run: RunDirectory, record: RunRecord) -> list[str]:
    """Return the user's modules that differ from those that trained the run."""
    digests, recorded = compute_user_code_digests(record.recipe), record.user_code
    if recorded is not None:
        return [name for name in recorded | digests if recorded.get(name) != digests.get(name)]
    if digests:
        messages.print(f"{run.path} has no record of your code, so changes to {', '.join(digests)} are not detected.")
    return []


def validate_user_code_match(run: RunDirectory, record: RunRecord) -> None:
    if names := find_changed_modules(run, record):
        raise SettingsError(
            f"{run.path} holds a run trained with other code: {', '.join(names)} changed. "
            "Restore that code, or train again with run.out set to a new directory."
        )


def validate_data_match(run: RunDirectory, record: RunRecord, recipe: Recipe, data: TrainingData) -> None:
    """Raise SettingsError unless the manifests are unchanged, or at least the train and val rows are."""
    if record.manifest_sha256 != recipe.data.compute_checksum() and record.samples_sha256 != data.checksum:
        raise SettingsError(
            f"{run.path} holds a run with another manifest: the rows of {recipe.data.name} changed. {NEW_RUN_ADVICE}"
        )
