import copy
import os
import shutil

import pytest
import safetensors.torch
import torch
import yaml

import facetell
from facetell.datasets.manifest import read_manifest, select_samples, write_manifest
from facetell.errors import FacetellError
from facetell.files import compute_sha256
from facetell.inference.bundle import WEIGHTS
from facetell.training import loop
from facetell.training.history import load_trained_run, summarize_training
from facetell.training.runs import RunDirectory
from facetell.training.train import train
from tests.support.commands import run_command
from tests.support.crops import create_recipe, write_synthetic_dataset
from tests.support.networks import DropoutNetwork
from tests.support.runs import assert_same_weights, load_weights, read_log_column


def test_run_learns_and_records_itself(synthetic_bundle, synthetic_manifest):
    run = RunDirectory(synthetic_bundle.directory.parent)
    assert synthetic_bundle.card.error_rates["val"].auc > 0.95
    assert run.load_record().manifest_sha256 == compute_sha256(synthetic_manifest)
    assert (synthetic_bundle.card.training.steps, synthetic_bundle.card.training.sources["toy"].fake) == (40, 32)
    assert [row["step"] for row in run.read_log()] == ["20", "25", "40"]


def test_python_api_takes_a_recipe_file_and_overrides(create_small_recipe, tmp_path):
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(create_small_recipe().model_dump(mode="json")))
    result = facetell.train(str(tmp_path / "recipe.yaml"), {"optim.steps": 7, "run.round_steps": 4})
    assert (result.directory, result.step_count, result.bundle) == (tmp_path / "run", 7, None)
    assert result.validation.step == torch.load(result.checkpoint)["global_step"] == 7
    assert result.validation.auc == read_log_column(result, "val_auc")[1]


def test_dropout_masks_differ_between_seeds_and_repeat_for_one_seed(create_small_recipe):
    masks = []
    for index, seed in enumerate((0, 1, 0)):
        DropoutNetwork.dropout_masks.clear()
        train(
            create_small_recipe({"network.name": "tests.support.networks:DropoutNetwork", "run.seed": seed}, f"{index}")
        )
        masks.append(torch.stack(DropoutNetwork.dropout_masks))
    assert torch.equal(masks[0], masks[2])
    assert not any(torch.equal(first, second) for first in masks[0] for second in masks[1])
    assert len(masks[0].unique(dim=0)) == 6


def test_two_processes_train_like_one_that_accumulates(create_small_recipe, tmp_path):
    overrides = {"optim": {"name": "sgd", "rate": 0.1, "steps": 3}}
    recipe = create_small_recipe(overrides | {"run.devices": 2})
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe.model_dump(mode="json")))
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "MASTER_ADDR": "127.0.0.1"}
    assert "without a bundle" in run_command("train", tmp_path / "recipe.yaml", env=environment).stdout
    distributed, single = train(recipe), train(create_small_recipe(overrides | {"optim.accumulate": 2}, "single"))
    torch.testing.assert_close(*(load_weights(result)["network.head.weight"] for result in (distributed, single)))
    assert read_log_column(distributed, "train_loss") == pytest.approx(read_log_column(single, "train_loss"), abs=1e-4)


def test_worker_processes_give_the_same_weights(create_small_recipe):
    overrides = {"augment.custom": {"tests.support.networks:invert_image": 0.5}, "run.round_steps": 2}
    overrides |= {"optim.average_decay": 0.9}
    assert_same_weights(*(train(create_small_recipe(overrides | {"data.workers": n}, f"{n}")) for n in (1, 0)))


@pytest.mark.parametrize(
    ("overrides", "frozen_prefixes"),
    [
        ({"optim.frozen": ["trunk.blocks.0"]}, ("trunk.blocks.0.",)),
        ({"optim.trunk_rate": 0}, ("trunk.b", "trunk.conv")),
    ],
)
def test_fine_tuning_leaves_frozen_parameters_unchanged(
    synthetic_bundle, synthetic_manifest, tmp_path, overrides, frozen_prefixes
):
    overrides = overrides | {"network.start_from": str(synthetic_bundle.directory), "export.enabled": False}
    result = train(create_recipe(synthetic_manifest, tmp_path, overrides))
    initial, final = safetensors.torch.load(synthetic_bundle.read(WEIGHTS)), load_weights(result)
    names = [name for name in initial if name.endswith(".weight")]
    unchanged_names = [name for name in names if torch.equal(initial[name], final[f"network.{name}"])]
    assert unchanged_names == [name for name in names if name.startswith(frozen_prefixes)] != []
    assert summarize_training(load_trained_run(RunDirectory(tmp_path))).steps == 40 + 6


def test_loss_receives_the_annotations_that_it_names(create_small_recipe, monkeypatch):
    modules = []
    monkeypatch.setattr(loop.TrainingModule, "on_train_end", lambda module: modules.append(module))
    train(create_small_recipe({"network.name": "tests.support.networks:AnnotatedLossNetwork"}))
    annotations = modules[0].network.annotations
    assert (annotations["masks"].shape, annotations["landmarks"].shape) == ((8, 12, 12), (8, 5, 2))
    assert annotations["pairs"].tolist() == [[0, 1], [2, 3], [4, 5], [6, 7]]
    assert set(annotations["methods"][::2]) == {""} and set(annotations["methods"][1::2]) <= {"rows", "columns"}


@pytest.mark.parametrize(
    ("name", "settings"),
    [("SGD", {"momentum": 0.8}), ("lbfgs", {"max_iter": 2}), ("torch.optim:RMSprop", {"alpha": 0.9})],
)
def test_recipe_names_any_optimizer(create_small_recipe, name, settings):
    result = train(create_small_recipe({"optim.name": name, "optim.settings": settings, "optim.weight_decay": 0}))
    group = torch.load(result.checkpoint)["optimizer_states"][0]["param_groups"][0]
    assert settings.items() <= group.items() and group["initial_lr"] == 0.01


def test_several_manifests_are_trained_on_together(create_small_recipe, synthetic_manifest, tmp_path):
    samples = read_manifest(write_synthetic_dataset(tmp_path / "second"))
    write_manifest(tmp_path / "second.csv", [copy.replace(sample, source="second") for sample in samples])
    result = train(create_small_recipe({"data.manifest": [str(synthetic_manifest), str(tmp_path / "second.csv")]}))
    sources = summarize_training(load_trained_run(RunDirectory(result.directory))).sources
    assert {name: (source.real, source.fake) for name, source in sources.items()} == {
        "toy": (16, 32),
        "second": (16, 32),
    }


def test_run_stores_the_splits_that_it_used(create_small_recipe, synthetic_manifest):
    recipe = create_small_recipe({"data.resplit": {"train": 0.5, "val": 0.2, "test": 0.3}})
    run = RunDirectory(train(recipe).directory)
    selection = recipe.data.model_copy(update={"resplit": {}})
    test_groups = {sample.group for sample in selection.load_samples("test", run.load_assignment())}
    assert test_groups != {sample.group for sample in selection.load_samples("test")}
    data = load_trained_run(run).data
    assert len(test_groups) == 8 and test_groups.isdisjoint(sample.group for sample in data.train + data.val)


def test_test_images_are_never_opened(create_small_recipe, dataset_copy):
    for sample in select_samples(read_manifest(dataset_copy / "manifest.csv"), {"split": ["test"]}):
        sample.path.unlink()
    result = train(create_small_recipe({"data.manifest": str(dataset_copy)}))
    assert result.validation.step == 6 and not RunDirectory(result.directory).unreadable_file.exists()


def test_epochs_on_a_directory_dataset_in_mixed_precision(create_small_recipe, synthetic_manifest, tmp_path):
    for source, label in (("real", "Real"), ("rows", "FAKE")):
        shutil.copytree(synthetic_manifest.parent / source, tmp_path / "data" / label)
    overrides = {"data.manifest": str(tmp_path / "data"), "run.precision": "bf16-mixed", "optim": {"epochs": 0.5}}
    overrides |= {"data.batch": [{"draw": "shuffled", "count": 4}, {"draw": "blends", "count": 1}]}
    assert train(create_small_recipe(overrides)).validation.step == 8


@pytest.mark.parametrize(
    ("corrupt", "overrides", "message"),
    [
        (None, {"optim.rat": 1}, "did you mean 'rate'"),
        (None, {"optim.name": "adamww"}, "did you mean 'adamw'"),
        (None, {"optim.name": "rprop"}, "set optim.weight_decay=0"),
        (None, {"optim.settings": {"momentum": 1}}, "cannot create the optimiser 'adamw'.*momentum"),
        (None, {"augment.custom": {"nonesuch:function": 1}}, "cannot import the augmentation"),
        (None, {"data.exclude": {"method": "row"}}, "did you mean 'rows'"),
        (None, {"optim.frozen": ["bod.0"]}, "did you mean 'body.0'"),
        (None, {"optim.rate": 1e30}, "the loss is nan at step"),
        (None, {"data.crop": {"scale": 1.3}}, "was prepared with the crop"),
        (lambda samples: [s for s in samples if s.label or s.split != "val"], {}, "val split has no real faces"),
        (
            lambda samples: [*samples[:-1], copy.replace(samples[-1], group="g00")],
            {},
            "'g00' is in both test and train",
        ),
    ],
)
def test_invalid_recipe_or_data_raises_an_error_that_names_the_cause(
    create_small_recipe, synthetic_manifest, tmp_path, corrupt, overrides, message
):
    if corrupt:
        write_manifest(tmp_path / "corrupt.csv", corrupt(read_manifest(synthetic_manifest)))
        overrides = {"data.manifest": str(tmp_path / "corrupt.csv")}
    with pytest.raises(FacetellError, match=message):
        train(create_small_recipe(overrides))
