import shutil

import numpy as np
import pytest

from facetell import runtime
from facetell.errors import SettingsError
from facetell.inference.bundle import TRAINED_ON, open_bundle
from facetell.inference.classifier import ForgeryClassifier
from facetell.training.checkpoint_model import load_checkpoint_model
from facetell.training.export import export_run
from facetell.training.graph import ExportError
from facetell.training.runs import RunDirectory
from facetell.training.train import train
from tests.support.crops import create_recipe, create_texture

CROPS = [create_texture(seed) for seed in range(3)]


def test_changed_export_settings_or_length_replace_the_bundle_and_keep_the_previous_one(create_small_recipe):
    recipe = create_small_recipe({"network.name": "tests.support.networks:FourierNetwork", "export.enabled": True})
    first = train(recipe)
    assert train(recipe) == first
    overrides = {"export.name": "renamed", "export.mirror": True}
    second = train(recipe, overrides)
    assert (second.bundle.card.name, second.bundle.card.mirror) == ("renamed", True)
    assert open_bundle(first.directory / "bundle-1").card == first.bundle.card
    model = load_checkpoint_model(first.directory)
    classifiers = model.classifier, ForgeryClassifier.from_bundle(second.bundle)
    np.testing.assert_allclose(*(classifier.predict_logits(CROPS).logits for classifier in classifiers), atol=1e-4)
    assert model.fingerprints == set(second.bundle.read(TRAINED_ON).decode().split())
    assert train(recipe, overrides | {"optim.steps": 8}).bundle.card.training.steps == 8
    assert open_bundle(first.directory / "bundle-2").card == second.bundle.card


def test_finished_run_without_checkpoints_keeps_its_bundle(synthetic_bundle, synthetic_manifest, tmp_path):
    shutil.copytree(synthetic_bundle.directory.parent, tmp_path / "run", ignore=shutil.ignore_patterns("*.ckpt"))
    recipe = create_recipe(synthetic_manifest, tmp_path / "run", {"optim.steps": 40})
    for overrides in ({"export.name": "renamed"}, {"optim.steps": 50}):
        with pytest.raises(SettingsError, match="has no"):
            train(recipe, overrides)
    assert train(recipe).bundle.card == synthetic_bundle.card


def test_unexportable_network_is_reported_before_step_1_and_scored_from_its_checkpoint(create_small_recipe, capsys):
    overrides = {"network.name": "tests.support.networks:UnsupportedOperatorNetwork", "export.enabled": True}
    result = train(create_small_recipe(overrides))
    output = " ".join(capsys.readouterr().err.split())
    assert output.index("will have no bundle") < output.index("bessel_i0e") < output.index("Step 6 of 6")
    assert result.bundle is None and "bessel_i0e" in result.export_error and len(result.export_error) < 250
    model = load_checkpoint_model(result.directory)
    assert (model.step_count, model.is_finished, model.parameter_count) == (6, True, 194)
    assert np.ptp(model.classifier.predict_logits(CROPS).logits) > 0


def test_parity_is_checked_on_the_cpu_and_a_difference_is_an_error(create_small_recipe, tmp_path, monkeypatch):
    run, gpu_flags, create_session = RunDirectory(train(create_small_recipe()).directory), [], runtime.create_session
    monkeypatch.setattr(runtime, "create_session", lambda graph, gpu: gpu_flags.append(gpu) or create_session(graph))
    monkeypatch.setattr("facetell.training.graph.TOLERANCE", -1)
    with pytest.raises(ExportError, match="scores differ from PyTorch's"):
        export_run(run, tmp_path / "bundle")
    assert gpu_flags == [False] and not (tmp_path / "bundle").exists()


def test_export_refuses_an_override_that_the_weights_depend_on(create_small_recipe, tmp_path):
    with pytest.raises(SettingsError, match=r"network\.sharpen_blur is false there, but true here"):
        export_run(
            RunDirectory(train(create_small_recipe()).directory), tmp_path / "out", {"network.sharpen_blur": True}
        )
