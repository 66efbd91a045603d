"""When and how a run writes its checkpoints."""

from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.utilities.exceptions import SIGTERMException

from facetell.files import write_atomically
from facetell.training.module import TrainingModule
from facetell.training.runs import RunDirectory

# The key under which Lightning's ModelCheckpoint, which earlier runs used, also stores the score.
BEST_SCORE_KEY = "best_model_score"


class AtomicCheckpointIO(TorchCheckpointIO):
    """Replaces the previous checkpoint only when the new one is completely written."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with write_atomically(Path(path)) as temporary_path:
            torch.save(checkpoint, temporary_path)


class CheckpointWriter(Callback):
    """Saves after each validation, and on SIGTERM. Unlike ModelCheckpoint, it keeps its best score if the run moves."""

    def __init__(self, run: RunDirectory, keep: str) -> None:
        self._run, self._keep = run, keep
        self._best_score: float | None = None

    def state_dict(self) -> dict[str, Any]:
        return {BEST_SCORE_KEY: self._best_score}

    def on_load_checkpoint(self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]) -> None:
        scores = [state.get(BEST_SCORE_KEY) for state in checkpoint["callbacks"].values()]
        self._best_score = max((float(score) for score in scores if score is not None), default=None)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        assert isinstance(module, TrainingModule)
        if self._keep != "last":
            score = getattr(module.validation_metrics, self._keep.removeprefix("best_"))
            if self._best_score is None or score > self._best_score:
                self._best_score = score
                trainer.save_checkpoint(self._run.best_checkpoint, weights_only=False)
        trainer.save_checkpoint(self._run.last_checkpoint, weights_only=False)

    def on_exception(self, trainer: Trainer, module: LightningModule, exception: BaseException) -> None:
        """Lightning raises SIGTERMException between batches. Other processes may have exited, so only one can save."""
        batch_count = trainer.fit_loop.epoch_loop.batch_progress.current.completed
        is_between_steps = batch_count % trainer.accumulate_grad_batches == 0
        if isinstance(exception, SIGTERMException) and trainer.world_size == 1 and is_between_steps:
            trainer.save_checkpoint(self._run.last_checkpoint, weights_only=False)
