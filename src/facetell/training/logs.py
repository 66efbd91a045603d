"""A run's progress on the terminal, in `metrics.csv` and in TensorBoard, continuous across resumptions."""

import time
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from torch import Tensor

from facetell.progress import create_progress_bar, messages
from facetell.training.module import TrainingModule
from facetell.training.runs import RunDirectory

LOG_INTERVAL_STEPS = 25


class RunLogger(Callback):
    """Writes a row every `LOG_INTERVAL_STEPS` steps and at each validation, with means since the previous row."""

    def __init__(self, run: RunDirectory) -> None:
        self._run, self._bar = run, create_progress_bar()
        self._losses: list[Tensor] = []

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        step = trainer.global_step
        self._task = self._bar.add_task("Training", total=trainer.max_steps, completed=step)
        # Rows after the checkpoint belong to steps that are about to be repeated.
        self._tensorboard = TensorBoardLogger(self._run.path, "tensorboard", version="", purge_step=step + 1)
        if trainer.is_global_zero:
            self._run.truncate_log(step)
            self._bar.start()
        self._logged_step = step

    def on_train_epoch_start(self, *_: Any) -> None:
        self._start_time = time.perf_counter()

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        self._learning_rate = trainer.optimizers[0].param_groups[0]["lr"]
        if trainer.global_step % LOG_INTERVAL_STEPS == 0 and trainer.global_step > self._logged_step:
            self._write_row(trainer, self._row)

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, outputs: Any, *_: Any) -> None:
        self._bar.update(self._task, completed=trainer.global_step)
        self._losses.append(outputs["loss"] * trainer.accumulate_grad_batches)  # Lightning has divided by it.
        seconds_per_step = (time.perf_counter() - self._start_time) / max(1, trainer.global_step - self._logged_step)
        self._row = {"learning_rate": self._learning_rate, "seconds_per_step": seconds_per_step}

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        assert isinstance(module, TrainingModule) and module.validation_metrics
        metrics = module.validation_metrics
        values = {"val_loss": metrics.loss, "val_accuracy": metrics.accuracy, "val_auc": metrics.auc}
        loss = self._write_row(trainer, self._row | values)
        if trainer.is_global_zero:
            messages.print(
                f"Step {trainer.global_step:,} of {trainer.max_steps:,}: loss {loss:.3f}; "
                f"validation AUC {metrics.auc:.3f}, accuracy {metrics.accuracy:.3f}"
            )

    def _write_row(self, trainer: Trainer, values: dict[str, float]) -> float:
        """Log `values` with the mean training loss over all processes, and return that loss."""
        loss = float(trainer.strategy.reduce(torch.stack(self._losses).float().mean()))
        self._losses, self._logged_step, self._start_time = [], trainer.global_step, time.perf_counter()
        if trainer.is_global_zero:
            self._run.append_log_row(trainer.global_step, values | {"train_loss": loss})
            self._tensorboard.log_metrics(values | {"train_loss": loss}, trainer.global_step)
        return loss

    def on_train_end(self, *_: Any) -> None:
        self._bar.stop()
        self._tensorboard.finalize("finished")

    def on_exception(self, *_: Any) -> None:
        if hasattr(self, "_tensorboard"):
            self.on_train_end()
