"""Runs a recipe to its last step, from its last checkpoint if it has one."""

import logging
import math
import warnings
from functools import partial

from lightning import Callback, Trainer
from lightning.pytorch.callbacks import WeightAveraging
from torch import Tensor

from facetell.datasets.splits import sample_per_class
from facetell.errors import FacetellError
from facetell.networks import Network
from facetell.progress import messages
from facetell.training.batches import TrainingBatches, ValidationBatches
from facetell.training.checkpointing import AtomicCheckpointIO, CheckpointWriter
from facetell.training.data import TrainingData
from facetell.training.hardware import select_device_type, select_memory_format
from facetell.training.loaders import IndexSampler, create_loader
from facetell.training.logs import RunLogger
from facetell.training.module import Schedule, TrainingModule
from facetell.training.recipe import Recipe
from facetell.training.runs import RunDirectory
from facetell.training.sampling import BatchSampler
from facetell.training.weights import get_input_format


def _update_average(decay: float, average: Tensor, latest: Tensor, update_count: Tensor | int) -> Tensor:
    # The effective window grows with the run, so that the initial weights soon have no influence.
    weight = 1 - min(decay, (1 + int(update_count)) / (10 + int(update_count)))
    return average.lerp(latest, weight) if average.is_floating_point() else latest


def _get_batch_indices(trainer: Trainer, recipe: Recipe) -> range:
    """Return this process's batch indices up to the next validation, which Lightning treats as one epoch."""
    step, step_count = trainer.global_step, trainer.max_steps
    interval = math.ceil(step_count / math.ceil(step_count / recipe.run.round_steps))
    end_step = min(step_count, (step // interval + 1) * interval)
    batches_per_step = recipe.batches_per_step
    return range(step * batches_per_step + trainer.global_rank, end_step * batches_per_step, trainer.world_size)


def create_trainer(recipe: Recipe, step_count: int) -> Trainer:
    """`recipe.run.precision` must not be `auto`."""
    settings, run = recipe.run, RunDirectory(recipe.run.out)
    assert settings.precision != "auto"
    callbacks: list[Callback] = [RunLogger(run), CheckpointWriter(run, settings.keep)]
    if recipe.optim.average_decay:
        callbacks.append(WeightAveraging(avg_fn=partial(_update_average, recipe.optim.average_decay)))
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    return Trainer(
        accelerator=select_device_type(settings.accelerator),
        devices=settings.devices,
        num_nodes=settings.machines,
        # A head that only an optional loss term trains has no gradient without it.
        strategy="ddp_find_unused_parameters_true" if settings.devices * settings.machines > 1 else "auto",
        precision=settings.precision,
        max_epochs=-1,
        max_steps=step_count,
        accumulate_grad_batches=recipe.optim.accumulate,
        gradient_clip_val=recipe.optim.clip_norm,
        callbacks=callbacks,
        plugins=[AtomicCheckpointIO()],
        logger=False,
        use_distributed_sampler=False,
        num_sanity_val_steps=0,
        enable_checkpointing=False,
        enable_model_summary=False,
        enable_progress_bar=False,
    )


def fit_network(trainer: Trainer, network: Network, recipe: Recipe, data: TrainingData) -> None:
    """Train to `trainer.max_steps`. An interruption raises: FacetellError for SIGTERM, or KeyboardInterrupt."""
    device_type, input_format = trainer.strategy.root_device.type, get_input_format(network, recipe.network)
    sampler = BatchSampler(recipe.data.batch, data.train, recipe.run.seed)
    schedule = Schedule(trainer.max_steps, sampler.epoch_batch_count / recipe.batches_per_step)
    if recipe.optim.name.lower() != "lbfgs":  # It flattens gradients with `view`, which needs the default layout.
        network.to(memory_format=select_memory_format(device_type))
    module = TrainingModule(network.train(), recipe, schedule)
    train_batches = TrainingBatches(sampler, recipe, input_format, network.mask_size)
    val_batches = ValidationBatches(sample_per_class(data.val, recipe.run.val_limit // 2), input_format)
    load = partial(create_loader, worker_count=recipe.data.workers, pin_memory=device_type == "cuda")
    checkpoint = RunDirectory(recipe.run.out).last_checkpoint
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="lightning")
            trainer.fit(
                module,
                load(train_batches, IndexSampler(partial(_get_batch_indices, trainer, recipe))),
                load(val_batches, range(len(val_batches))),
                ckpt_path=checkpoint if checkpoint.exists() else None,
                weights_only=True,
            )
    except BaseException as error:
        # Lightning turns both signals into SystemExit. A signal to the process group also fails the data loaders.
        advice = f"at step {trainer.global_step:,} of {trainer.max_steps:,}; run the same command to resume"
        if trainer.received_sigterm:
            raise FacetellError(f"training was terminated by SIGTERM {advice}") from error
        if isinstance(error, SystemExit) and isinstance(error.__context__, KeyboardInterrupt):
            messages.print(f"Training was interrupted {advice}.")
            raise error.__context__ from None
        raise
