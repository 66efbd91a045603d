"""The Lightning wrapper around a plain network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor
from torch.nn import functional

from facetell.errors import FacetellError
from facetell.metrics.ranking import Ranking
from facetell.networks import Network, Outputs
from facetell.training.batches import Batch
from facetell.training.distillation import create_distillation_loss
from facetell.training.hardware import compile_network, select_compile_mode, select_memory_format
from facetell.training.losses import compute_training_loss
from facetell.training.optimizers import compute_rate_factor, create_optimizer, freeze_parameters
from facetell.training.recipe import Recipe
from facetell.training.results import ValidationMetrics


@dataclass(frozen=True)
class Schedule:
    step_count: int
    steps_per_epoch: float


class TrainingModule(LightningModule):
    """`validation_metrics` holds the result of the latest validation."""

    _compute_outputs: Callable[[Tensor], Outputs]

    def __init__(self, network: Network, recipe: Recipe, schedule: Schedule) -> None:
        super().__init__()
        self.network, self.recipe, self.schedule = network, recipe, schedule
        self.distillation_loss = create_distillation_loss(network, recipe)
        self.validation_metrics: ValidationMetrics | None = None
        self._validation_outputs: list[tuple[Tensor, Tensor]] = []
        freeze_parameters(network, recipe.optim)

    def _compute_rate_factor(self, step: int) -> float:
        return compute_rate_factor(step, self.recipe.optim, self.schedule.step_count, self.schedule.steps_per_epoch)

    def configure_optimizers(self) -> Any:
        optimizer = create_optimizer(self.parameters(), self.network.trunk_parameters(), self.recipe.optim)
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: self._compute_rate_factor(step))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Restore only the step, which determines the next batch. Lightning's epoch state assumes equal epochs."""
        del checkpoint["loops"]
        progress = self.trainer.fit_loop.epoch_loop.automatic_optimization.optim_progress
        progress.optimizer.step.total.completed = checkpoint["global_step"]

    def on_train_start(self) -> None:
        self._compute_outputs = compile_network(self.network, select_compile_mode(self.recipe))
        # The restored rate is that of the previous schedule, if the run has been extended.
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = group["initial_lr"] * self._compute_rate_factor(self.global_step)

    def transfer_batch_to_device(
        self, batch: Batch | FacetellError, device: torch.device, dataloader_idx: int
    ) -> Batch:
        if isinstance(batch, FacetellError):
            raise batch
        batch = batch._replace(images=batch.images.contiguous(memory_format=select_memory_format(device.type)))
        return super().transfer_batch_to_device(batch, device, dataloader_idx)

    def training_step(self, batch: Batch) -> Tensor:
        # A seed per batch makes dropout independent of interruptions. PyTorch's CPU generator uses only 32 bits of it.
        torch.manual_seed(int(np.random.SeedSequence([self.recipe.run.seed, batch.batch_index]).generate_state(1)[0]))
        outputs = self._compute_outputs(batch.images)
        loss = compute_training_loss(self.network, outputs, batch, self.recipe.optim)
        if self.distillation_loss:
            loss = loss + self.distillation_loss(batch.images, outputs)
        if not loss.isfinite():
            raise FacetellError(
                f"the loss is {loss.item()} at step {self.global_step}; lower optim.rate or set optim.clip_norm"
            )
        return loss

    def validation_step(self, batch: Batch) -> None:
        self._validation_outputs.append((self.network(batch.images).float().cpu(), batch.labels.cpu()))

    def on_validation_epoch_end(self) -> None:
        logits, labels = (torch.cat(parts) for parts in zip(*self._validation_outputs, strict=True))
        self._validation_outputs.clear()
        if not logits.isfinite().all():
            raise FacetellError(f"the network's output is not finite at step {self.global_step}; lower optim.rate")
        fake_logits = logits[:, 1] - logits[:, 0]
        metrics = Ranking(labels.numpy(), fake_logits.sigmoid().numpy(), fake_logits.numpy()).compute_metrics()
        loss = functional.cross_entropy(logits, labels).item()
        # Every process must reach the same decision on saving the best checkpoint.
        self.validation_metrics = self.trainer.strategy.broadcast(
            ValidationMetrics(self.global_step, loss, metrics["accuracy"], metrics["auc"])
        )
