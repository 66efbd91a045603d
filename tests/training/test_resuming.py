import shutil
import signal

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from facetell.datasets.manifest import read_manifest, write_manifest
from facetell.errors import DataError, FacetellError, SettingsError
from facetell.training.checkpointing import AtomicCheckpointIO
from facetell.training.history import load_trained_run
from facetell.training.module import TrainingModule
from facetell.training.runs import RunDirectory
from facetell.training.train import train
from tests.support.runs import assert_same_weights, read_log_column

LONG_RUN = {"optim.steps": 59, "optim.average_decay": 0.9, "optim.accumulate": 2, "run.round_steps": 20}
LONG_RUN |= {"network.name": "tests.support.networks:DropoutNetwork", "data.batch": [{"draw": "pairs", "count": 1}]}


@pytest.fixture
def call_at_batch(monkeypatch):
    """Schedule one call of a function, at the start of a training batch."""

    def schedule(batch_index, function):
        pending = {batch_index: function}

        def on_train_batch_start(module, batch, _):
            pending.pop(batch.batch_index, lambda: None)()

        monkeypatch.setattr(TrainingModule, "on_train_batch_start", on_train_batch_start)

    return schedule


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:200])


@pytest.mark.parametrize(
    ("signal_number", "error", "message", "checkpoint_step"),
    [
        (signal.SIGTERM, FacetellError, "terminated by SIGTERM at step 28 of 59", 28),
        (signal.SIGINT, KeyboardInterrupt, None, 20),
    ],
)
def test_interrupted_run_raises_and_resumes_to_the_same_weights_and_logs(
    create_small_recipe, call_at_batch, signal_number, error, message, checkpoint_step
):
    recipe = create_small_recipe(LONG_RUN)
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    call_at_batch(55, lambda: signal.raise_signal(signal_number))
    with pytest.raises(error, match=message):
        train(recipe)
    assert signal.signal(signal.SIGINT, previous_handler) is signal.default_int_handler
    assert torch.load(RunDirectory(recipe.run.out).last_checkpoint)["global_step"] == checkpoint_step
    resumed, uninterrupted = train(recipe), train(create_small_recipe(LONG_RUN, "other"))
    assert_same_weights(resumed, uninterrupted)
    assert read_log_column(resumed, "step") == [20, 25, 40, 50, 59]
    for column in ("val_loss", "learning_rate"):
        assert read_log_column(resumed, column) == read_log_column(uninterrupted, column)
    events = EventAccumulator(str(resumed.directory / "tensorboard")).Reload().Scalars("train_loss")
    assert [event.step for event in events] == [20, 25, 40, 50, 59]


def test_failed_checkpoint_write_keeps_the_previous_checkpoint(tmp_path):
    AtomicCheckpointIO().save_checkpoint({"step": 1}, tmp_path / "last.ckpt")
    with pytest.raises(Exception, match=r"pickle|local"):
        AtomicCheckpointIO().save_checkpoint({"step": lambda: 2}, tmp_path / "last.ckpt")
    assert torch.load(tmp_path / "last.ckpt") == {"step": 1} and len(list(tmp_path.iterdir())) == 1


def test_extended_run_with_a_constant_rate_equals_a_longer_run(create_small_recipe):
    recipe = create_small_recipe({"optim.schedule": "constant", "run.round_steps": 3, "optim.steps": 5})
    train(recipe)
    extended = train(recipe, {"optim.steps": 11})
    assert_same_weights(extended, train(recipe, {"optim.steps": 11, "run.out": extended.directory.with_name("long")}))
    assert read_log_column(extended, "step") == [3, 5, 6, 9, 11]
    assert RunDirectory(extended.directory).load_record().extended_at_steps == [5]


def test_extended_run_follows_the_longer_cosine_schedule(create_small_recipe):
    train(recipe := create_small_recipe({"run.round_steps": 1, "optim.steps": 2}))
    learning_rates = read_log_column(train(recipe, {"optim.steps": 4}), "learning_rate")
    assert learning_rates == pytest.approx([0.01, 0.005, 0.005, 0.001464], rel=1e-3)


def test_moved_run_keeps_its_best_checkpoint(create_small_recipe, tmp_path, monkeypatch):
    recipe = create_small_recipe({"run.keep": "best_auc"})
    shutil.move(train(recipe).directory, tmp_path / "moved")
    monkeypatch.setattr("facetell.metrics.ranking.Ranking.compute_metrics", lambda _: {"auc": 0.0, "accuracy": 0.0})
    result = train(recipe, {"run.out": tmp_path / "moved", "optim.steps": 8})
    assert (result.validation.step, torch.load(result.checkpoint)["global_step"]) == (8, 6)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"optim.rate": 0.5, "run.seed": 1}, "optim.rate is 0.01 there, but 0.5 here; run.seed is 0 there, but 1 here"),
        ({"network.settings.channels": 4}, "network.settings.channels is 6 there, but 4 here"),
        ({"run.precision": "16-mixed"}, 'run.precision is "32-true" there, but "16-mixed" here'),
        ({"optim.steps": 3}, "has taken 6 steps, but optim.steps or optim.epochs gives 3"),
    ],
)
def test_refusal_names_the_setting_that_differs(create_small_recipe, overrides, message):
    train(recipe := create_small_recipe())
    with pytest.raises(SettingsError, match=message):
        train(recipe, overrides)


def test_run_is_refused_after_a_readable_row_is_removed(create_small_recipe, dataset_copy):
    train(recipe := create_small_recipe({"data.manifest": str(dataset_copy)}))
    write_manifest(dataset_copy / "manifest.csv", read_manifest(dataset_copy / "manifest.csv")[1:])
    with pytest.raises(SettingsError, match="another manifest"):
        train(recipe)


def test_directory_that_holds_other_files_is_refused(create_small_recipe, dataset_copy):
    with pytest.raises(SettingsError, match="already exists"):
        train(create_small_recipe(name=dataset_copy.name))


def test_truncated_image_is_excluded_and_reported_and_may_be_deleted(create_small_recipe, dataset_copy, capsys):
    (dataset_copy / "manifest.csv").unlink()
    shutil.rmtree(dataset_copy / "columns")
    (dataset_copy / "rows").rename(dataset_copy / "fake")
    truncate_file(path := dataset_copy / "fake" / "03.png")
    recipe = create_small_recipe({"data": {"manifest": str(dataset_copy)}})
    run = RunDirectory(train(recipe).directory)
    assert "Unreadable images are excluded: 1" in " ".join(capsys.readouterr().err.split())
    assert "03.png" in run.unreadable_file.read_text()
    data = load_trained_run(run).data
    path.unlink()
    assert [sample.path for sample in recipe.data.load_samples("val", run.load_assignment())] == [
        sample.path for sample in data.val
    ]
    assert train(recipe, {"optim.steps": 8}).validation.step == 8


def test_run_resumes_after_an_image_is_corrupted_during_training_and_deleted(
    create_small_recipe, dataset_copy, call_at_batch
):
    recipe = create_small_recipe({"data.manifest": str(dataset_copy), "run.round_steps": 2})
    samples = read_manifest(dataset_copy / "manifest.csv")
    validation_sample = next(sample for sample in samples if sample.split == "val")
    call_at_batch(2, lambda: truncate_file(validation_sample.path))
    with pytest.raises(DataError, match=validation_sample.path.name):
        train(recipe)
    validation_sample.path.unlink()
    write_manifest(dataset_copy / "manifest.csv", [sample for sample in samples if sample != validation_sample])
    assert read_log_column(train(recipe), "step") == [2, 4, 6]


def test_run_is_refused_if_many_images_are_unreadable(create_small_recipe, dataset_copy):
    for path in (dataset_copy / "rows").iterdir():
        truncate_file(path)
    with pytest.raises(DataError, match="22 of 66 images are unreadable"):
        train(create_small_recipe({"data.manifest": str(dataset_copy)}))
