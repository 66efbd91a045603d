"""Speed of the researcher's commands and networks, as rows of the table in docs/speed.md."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import inputs
from benchmarks.measure import FACETELL, ROOT, Rows, measure_command
from facetell import networks, runtime
from facetell.datasets.manifest import read_manifest
from facetell.inference.bundle import GRAPH, open_bundle
from facetell.inference.inputs import InputFormat, create_input_batch
from facetell.parallel import get_core_count, map_ordered
from facetell.training.graph import export_graph
from facetell.training.runs import RunDirectory
from facetell.training.train import train


def _measure_seconds(function: Callable[[], object], repeat_count: int, warm_up_count: int = 1) -> float:
    for count in (warm_up_count, repeat_count):
        start_time = time.perf_counter()
        for _ in range(count):
            function()
    return (time.perf_counter() - start_time) / repeat_count


def _format_overhead_row(title: str, seconds: float, bare_seconds: float) -> list[str]:
    times = [f"{1000 * value:.1f} ms" for value in (seconds, bare_seconds)]
    return [title, *times, f"{seconds / bare_seconds - 1:+.0%}", "within 15%"]


def measure_training(scratch_directory: Path, size: float) -> Rows:
    """Time EfficientNet-B0, whose steps are short enough for loading to show. The first half of the run is warm-up."""
    step_count = max(2, round(20 * size))
    overrides: dict[str, object] = {"network": {"name": "timm", "pretrained": False}}
    overrides |= {"optim.steps": 2 * step_count, "run.round_steps": step_count, "run.val_limit": 2}
    overrides |= {"run.out": scratch_directory, "run.accelerator": "cpu", "export.enabled": False}
    train(ROOT / "recipes" / "corpus" / "finegrained.yaml", overrides)
    run = RunDirectory(scratch_directory)
    network = networks.create("timm").to(memory_format=torch.channels_last)
    images = torch.randn(run.load_record().recipe.images_per_step, 3, network.size, network.size)
    images, labels = images.contiguous(memory_format=torch.channels_last), torch.arange(len(images)) % 2
    optimizer = torch.optim.AdamW(network.parameters())

    def run_step() -> None:
        optimizer.zero_grad()
        network.loss(network.outputs(images), labels).backward()
        optimizer.step()

    seconds, bare_seconds = float(run.read_log()[-1]["seconds_per_step"]), _measure_seconds(run_step, step_count, 2)
    yield _format_overhead_row("A training step, against the bare network", seconds, bare_seconds)


def measure_evaluation(scratch_directory: Path, size: float) -> Rows:
    counts = [round(800 * size), round(8000 * size)]
    manifests = [inputs.write_crop_manifest(scratch_directory / f"{count}.csv", count) for count in counts]
    small, large = (
        measure_command(*FACETELL, "evaluate", manifest, "--split", "all", "--out", manifest.with_suffix(""))
        for manifest in manifests
    )
    bundle = open_bundle()
    session = runtime.create_session(bundle.read(GRAPH))
    # The graph's time depends on the face, because of its early exit.
    exit_inputs = {"exit_band": np.array(bundle.card.early_exit, np.float32), "logit_only": np.array([True])}
    crops = [sample.read_image() for sample in read_manifest(manifests[0])]
    feeds = [{"faces": create_input_batch([crop], bundle.card.input).copy(), **exit_inputs} for crop in crops]
    bare_seconds = _measure_seconds(lambda: list(map_ordered(partial(session.run, None), feeds)), 1, 0) / len(feeds)
    yield _format_overhead_row(
        f"`evaluate` per crop of {counts[1]:,}, against the bare graph", large.seconds / counts[1], bare_seconds
    )
    yield [
        f"`evaluate`'s memory on {counts[1]:,} crops, against {counts[0]:,}",
        *(f"{measurement.megabytes:,.0f} MB" for measurement in (large, small)),
        f"{large.megabytes / small.megabytes - 1:+.0%}",
        "flat",
    ]


def measure_dataset_scaling(scratch_directory: Path, size: float) -> Rows:
    def write_crops(count: int) -> Path:
        return inputs.write_crop_manifest(scratch_directory / f"{count}.csv", count)

    def copy_portraits(count: int) -> Path:
        return inputs.copy_images(scratch_directory / f"portraits-{count}", count, "portraits")[0].parent

    commands: dict[str, tuple[int, Callable[[int, Path], list[object]]]] = {
        "`audit`, crops": (1600, lambda count, _: ["audit", write_crops(count)]),
        "`forge`, portraits": (8, lambda count, output: ["forge", copy_portraits(count), "--out", output]),
        "`quality` without VGG or plot, crops": (
            300,
            lambda count, output: ["quality", write_crops(count), "--out", output, "--no-perceptual", "--no-plot"],
        ),
    }
    for index, (title, (full_count, create_arguments)) in enumerate(commands.items()):
        count = max(4, round(full_count * size))
        small_seconds, large_seconds = (
            measure_command(
                *FACETELL, *create_arguments(n, scratch_directory / f"output-{index}-{n}"), statuses=(0, 1)
            ).seconds
            for n in (count, 10 * count)
        )
        times = [f"{seconds:.1f} s" for seconds in (large_seconds, small_seconds)]
        ratio = large_seconds / small_seconds
        yield [f"{title}: {10 * count:,} against {count:,}", *times, f"{ratio:.1f} times the time", "12 times"]


def measure_m2eh(*_: object) -> Rows:
    """Time the exported graph with random weights, and one face per core as in a scan."""
    network = networks.create("m2eh-t").eval()
    crop = np.random.default_rng(0).integers(256, size=(224, 224, 3), dtype=np.uint8)
    input_format = InputFormat(size=network.size, mean=network.mean, std=network.std)
    face = create_input_batch([crop], input_format).copy()
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network(torch.from_numpy(face))
    session = runtime.create_session(export_graph(network, input_format, [crop] * 2))
    face_count, matrix = 3 * get_core_count(), torch.randn(2048, 2048)

    def score_faces() -> None:
        list(map_ordered(lambda _: session.run(None, {"faces": face}), range(face_count)))

    # The minimum over alternating repeats, because background load during one of the two would bias the ratio.
    repeats = [(_measure_seconds(score_faces, 1), _measure_seconds(lambda: matrix @ matrix, 12)) for _ in range(6)]
    scoring_seconds, product_seconds = np.min(repeats, axis=0)
    rates = counter.get_total_flops() * face_count / scoring_seconds, 2 * 2048**3 / product_seconds
    cells = [f"{rate / 1e9:.0f} GFLOP/s" for rate in rates]
    yield ["M2EH-T inference, against a matrix product", *cells, f"{rates[0] / rates[1]:.0%} of it", "80%"]


BENCHMARKS: dict[str, Callable[[Path, float], Rows]] = {
    "train": measure_training,
    "evaluate": measure_evaluation,
    "datasets": measure_dataset_scaling,
    "m2eh": measure_m2eh,
}
