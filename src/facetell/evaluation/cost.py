"""What an experiment would train and score, and an estimate of its training time on this machine."""

import time
from collections.abc import Iterator

import torch

from facetell import networks
from facetell.evaluation.evaluation_set import load_evaluation_set
from facetell.evaluation.experiment import Experiment
from facetell.evaluation.plan import Plan
from facetell.training.data import load_training_data
from facetell.training.recipe import Recipe
from facetell.training.runs import RunDirectory
from facetell.training.sampling import BatchSampler
from facetell.training.weights import read_checkpoint_step

TRIAL_BATCH_SIZE = 4


def _measure_seconds_per_image(recipe: Recipe) -> float:
    """Time a forward and backward pass, after one to warm up."""
    device = "cuda" if recipe.run.accelerator != "cpu" and torch.cuda.is_available() else "cpu"
    network = networks.create(recipe.network.name, **recipe.network.settings).to(device)
    images = torch.randn(TRIAL_BATCH_SIZE, 3, network.size, network.size, device=device)
    for _ in range(2):
        start_time = time.perf_counter()
        network(images.contiguous(memory_format=torch.channels_last)).sum().backward()
        images.sum().item()  # Synchronises with a GPU.
    return (time.perf_counter() - start_time) / TRIAL_BATCH_SIZE


def _format_duration(seconds: float) -> str:
    return f"about {seconds / 60:.0f} min" if seconds < 7200 else f"about {seconds / 3600:,.0f} h"


def describe_cost(experiment: Experiment, plan: Plan) -> Iterator[str]:
    for heading in plan.cells:
        column = experiment.columns[heading]
        labels = [sample.label for sample in load_evaluation_set(column, column.split, [], column.per_class).samples]
        yield f"Found {heading}: {labels.count(0):,} real and {labels.count(1):,} fake test faces"
    runs = {
        recipe.run.out: (name, recipe)
        for cells in plan.cells.values()
        for name, cell in cells.items()
        for recipe in cell.recipes
    }
    seconds_per_image: dict[str, float] = {}
    total_seconds = 0.0
    for run_directory, (name, recipe) in runs.items():
        run, samples = RunDirectory(run_directory), load_training_data(recipe.data).train
        sampler = BatchSampler(recipe.data.batch, samples, recipe.run.seed)
        step_count = 0 if run.bundle.exists() else recipe.compute_step_count(sampler.epoch_batch_count)
        if step_count and run.last_checkpoint.exists():
            step_count -= read_checkpoint_step(run.last_checkpoint)
        if step_count <= 0:
            yield f"Trained already: {name}, seed {recipe.run.seed}"
            continue
        if (network_key := recipe.network.model_dump_json()) not in seconds_per_image:
            seconds_per_image[network_key] = _measure_seconds_per_image(recipe)
        total_seconds += (seconds := step_count * recipe.images_per_step * seconds_per_image[network_key])
        size = f"{step_count:,} steps on {len(samples):,} faces"
        yield f"To train: {name}, seed {recipe.run.seed}, {size}, {_format_duration(seconds)}"
    duration = _format_duration(total_seconds)
    yield f"Training would take {duration} on this machine in float32, without validation and scoring."
