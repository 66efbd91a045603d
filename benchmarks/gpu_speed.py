"""Step times of the papers' networks on a GPU: bfloat16 with CUDA graphs, against eager float32."""

import functools
import statistics
import time
from collections.abc import Callable

import torch

from facetell import networks
from facetell.training.hardware import compile_network

BATCH_SIZE = 16
# For a rehearsal on a CPU.
TOY_SETTINGS = {
    "m2eh-t": {"width": 8, "branch_features": 16, "fusion_width": 8, "size": 64, "additive_depths": (2, 1, 1, 1)},
    "finegrained": {"trunk": "test_efficientnet", "size": 64, "width": 16},
}


@functools.cache
def prepare_step(name: str, is_training: bool, is_optimized: bool, is_toy: bool) -> Callable[[], None]:
    """Return a function that runs one step to completion. It has been warmed up, which includes compilation."""
    device_type = "cpu" if is_toy and not torch.cuda.is_available() else "cuda"
    memory_format = torch.channels_last if is_optimized else torch.contiguous_format
    network = networks.create(name, **TOY_SETTINGS[name] if is_toy else {})
    network.to(device_type, memory_format=memory_format).train(is_training)
    images = torch.randn(BATCH_SIZE, 3, network.size, network.size).to(device_type, memory_format=memory_format)
    labels = torch.arange(BATCH_SIZE, device=device_type) % 2
    is_accelerated = is_optimized and device_type == "cuda"
    compute_outputs = compile_network(network, "reduce-overhead" if is_accelerated else None)
    optimizer = torch.optim.Adam(network.parameters(), 1e-5)

    def run_step() -> None:
        optimizer.zero_grad()
        with torch.autocast(device_type, torch.bfloat16, enabled=is_accelerated), torch.set_grad_enabled(is_training):
            loss = network.loss(compute_outputs(images), labels)
        if is_training:
            loss.backward()
            optimizer.step()
        loss.item()  # Waits for the GPU.

    for _ in range(1 if is_toy else 5):
        run_step()
    return run_step


def warm_up_case(name: str, is_training: bool, is_toy: bool = False) -> None:
    for is_optimized in (False, True):
        prepare_step(name, is_training, is_optimized, is_toy)


def _measure_median_seconds(run_step: Callable[[], None], repeat_count: int) -> float:
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        run_step()
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations)


def measure_case(name: str, is_training: bool, is_toy: bool = False) -> list[str]:
    """Return a row of the GPU table in docs/speed.md."""
    optimized, eager = (
        _measure_median_seconds(prepare_step(name, is_training, is_optimized, is_toy), 1 if is_toy else 20)
        for is_optimized in (True, False)
    )
    times = [f"{1000 * seconds:.1f} ms" for seconds in (optimized, eager)]
    work = f"`{name}` {'training' if is_training else 'inference'}"
    return [work, *times, f"{eager / optimized:.1f} times faster"]
