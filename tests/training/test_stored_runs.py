"""Runs and bundles that version 0.1.0 wrote, on the synthetic dataset, some with features that are now removed."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from facetell import Scanner
from facetell.errors import SettingsError
from facetell.inference.bundle import open_bundle
from facetell.inference.classifier import ForgeryClassifier
from facetell.training.checkpoint_model import load_checkpoint_model
from facetell.training.export import export_run
from facetell.training.runs import RunDirectory
from facetell.training.train import train
from facetell.training.weights import has_loadable_network
from tests.support.crops import create_texture
from tests.support.runs import read_log_column

CROPS = [create_texture(0), create_texture(1)]
EXPECTED_LOGITS = {
    "plain": [-0.08424, -0.04027],
    "distilled": [-0.17740, -0.12559],
    "ensemble": [-0.13082, -0.08293],
    "lite": [-0.90041, -0.89723],
}


@pytest.fixture(autouse=True)
def copy_samples(dataset_copy, monkeypatch):
    """The runs name `data/manifest.csv` relative to the working directory."""
    shutil.copytree(Path(__file__).parent / "samples", dataset_copy.parent, dirs_exist_ok=True)
    monkeypatch.chdir(dataset_copy.parent)


@pytest.mark.parametrize("name", EXPECTED_LOGITS)
def test_stored_bundle_scores_as_it_did(name):
    bundle = open_bundle(name)
    logits = ForgeryClassifier.from_bundle(bundle).predict_logits(CROPS).logits
    np.testing.assert_allclose(logits, EXPECTED_LOGITS[name], atol=1e-4)
    assert Scanner(name).scan(create_texture(0, 224), cropped=True).model == bundle.card.identity
    assert has_loadable_network(bundle) == (name in ("plain", "distilled"))


def test_stored_run_is_finished_and_can_be_extended_in_its_own_precision():
    run = RunDirectory(Path("plain"))
    recipe = run.load_record().recipe
    assert train(recipe, {"run.precision": "auto"}).bundle.card == open_bundle("plain").card
    assert sorted(run.load_assignment().values()).count("test") == 6
    result = train(recipe, {"run.precision": "auto", "optim.steps": 9, "export.enabled": False})
    assert read_log_column(result, "step") == [9]
    assert (run.load_record().recipe.run.precision, run.load_record().extended_at_steps) == ("32-true", [6])


def test_run_with_removed_settings_is_scored_and_exported_but_not_resumed():
    run = RunDirectory(Path("distilled"))
    record = run.load_record()
    assert record.removed_settings == {"network.teacher": "plain/bundle", "data.window": 24}
    bundle = export_run(run, Path("exported"))
    for classifier in (load_checkpoint_model(run.path).classifier, ForgeryClassifier.from_bundle(bundle)):
        np.testing.assert_allclose(classifier.predict_logits(CROPS).logits, EXPECTED_LOGITS["distilled"], atol=1e-4)
    with pytest.raises(SettingsError, match=r"data\.window is 24 there"):
        train(record.recipe, {"optim.steps": 9})


def test_run_of_a_removed_network_opens_and_returns_its_bundle():
    recipe = RunDirectory(Path("lite")).load_record().recipe
    assert train(recipe).bundle.card.architecture.name == "m2eh-lite"
