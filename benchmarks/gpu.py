"""Trains, evaluates, exports and times the papers' networks on one GPU, within a time budget.

python -m benchmarks.gpu OUTPUT_DIRECTORY [--minutes 9] [--parts m2eh finegrained export speed] [--set KEY=VALUE ...]

It needs FACETELL_CORPUS, and facetell need not be installed. Each result is appended to OUTPUT_DIRECTORY/results.jsonl
as it arrives. Every network and timing has a process of its own, so 16 cores are assumed.
"""

import argparse
import json
import multiprocessing
import os
import pkgutil
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "src"))

from facetell.yaml_settings import parse_overrides

TRAINING_PARTS = ("m2eh", "finegrained")
PARTS = (*TRAINING_PARTS, "export", "speed")
SPEED_CASES = [(name, is_training) for name in ("m2eh-t", "finegrained") for is_training in (True, False)]
PROBE_STEP_COUNT = 40
# Training ends by this fraction of the budget. Evaluation, timing and export take the rest.
TRAINING_DEADLINE_FRACTION = 0.72
SPEED_SAFETY_FACTOR = 1.2
MAX_STEP_COUNT = 3000


def _call_function(name: str, *arguments: Any) -> Any:
    return pkgutil.resolve_name(f"benchmarks.{name}")(*arguments)


class Worker:
    """A process that keeps its state between calls. The main process does not import PyTorch."""

    def __init__(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

    def call_function(self, name: str, *arguments: Any) -> Any:
        return self._pool.submit(_call_function, name, *arguments).result()


class Benchmark:
    def __init__(self, options: argparse.Namespace, runs_directory: Path) -> None:
        self.options, self.runs_directory, self.start_time = options, runs_directory, time.monotonic()
        self.overrides = {"data.workers": options.workers} | parse_overrides(options.set)
        self.has_failed = self._has_timed_out = False
        self._output_lock, self._timing_lock = threading.Lock(), threading.Lock()
        self._probe_steps: dict[str, list[int]] = {part: [] for part in TRAINING_PARTS}
        self._probe_barriers = {part: threading.Barrier(2) for part in TRAINING_PARTS}
        parts = [part for part in TRAINING_PARTS if part in options.parts]
        self._evaluated = {(part, is_baseline): threading.Event() for part in parts for is_baseline in (False, True)}

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self.start_time

    def write_result(self, job: str, stage: str, result: Any) -> None:
        line = json.dumps({"job": job, "stage": stage, "at_seconds": round(self.elapsed_seconds), "result": result})
        with self._output_lock, (self.options.output_directory / "results.jsonl").open("a") as file:
            print(line, file=file)
            print(line, flush=True)

    def _choose_step_count(self, part: str, probe: dict[str, Any]) -> int:
        """Return the number of steps that the slower of a network and its baseline can take before the deadline."""
        overhead_seconds = probe["seconds"] - PROBE_STEP_COUNT * probe["seconds_per_step"]
        deadline_seconds = 60 * self.options.minutes * TRAINING_DEADLINE_FRACTION
        available_seconds = deadline_seconds - self.elapsed_seconds - min(overhead_seconds, 20)
        self._probe_steps[part].append(int(available_seconds / probe["seconds_per_step"] / SPEED_SAFETY_FACTOR))
        self._probe_barriers[part].wait()
        max_step_count = PROBE_STEP_COUNT if self.options.toy else MAX_STEP_COUNT
        return max(PROBE_STEP_COUNT, min(max_step_count, *self._probe_steps[part]))

    def run_training_job(self, job: str, part: str, is_baseline: bool) -> None:
        worker, directory, is_toy = Worker(), self.runs_directory / job, self.options.toy

        def run_training(stage: str, directory: Path, step_count: int) -> dict[str, Any]:
            arguments = part, is_baseline, directory, step_count, self.overrides, is_toy
            self.write_result(job, stage, result := worker.call_function("gpu_training:train_network", *arguments))
            return result

        try:
            if not (step_count := self.options.steps):
                probe = run_training("probe", self.runs_directory / f"{job}-probe", PROBE_STEP_COUNT)
                step_count = self._choose_step_count(part, probe)
            run_training("train", directory, step_count)
            self.write_result(job, "test", worker.call_function("gpu_training:evaluate_checkpoint", directory, is_toy))
        finally:
            self._probe_barriers[part].abort()
            self._evaluated[part, is_baseline].set()
        if "export" in self.options.parts and not is_baseline:
            self.write_result(job, "export", worker.call_function("gpu_training:export_checkpoint", directory))

    def run_speed_job(self, job: str, name: str, is_training: bool) -> None:
        """Compile while the training jobs run, and measure when the GPU is idle."""
        worker, arguments = Worker(), (name, is_training, self.options.toy)
        worker.call_function("gpu_speed:warm_up_case", *arguments)
        for event in self._evaluated.values():
            event.wait()
        with self._timing_lock:
            self.write_result(job, "speed", worker.call_function("gpu_speed:measure_case", *arguments))

    def _run_job(self, function: Callable[..., None], job: str, *arguments: Any) -> None:
        try:
            function(job, *arguments)
        except Exception:
            self.has_failed = True
            if not self._has_timed_out:  # Otherwise its process was killed, and the timeout is already written.
                self.write_result(job, "error", traceback.format_exc()[-3000:])

    def run_jobs(self) -> None:
        jobs: dict[str, tuple[Any, ...]] = {
            f"{part}{'-baseline' * is_baseline}": (self.run_training_job, part, is_baseline)
            for part, is_baseline in self._evaluated
        }
        for name, is_training in SPEED_CASES if "speed" in self.options.parts else ():
            jobs[f"{name}-{'training' if is_training else 'inference'}-speed"] = self.run_speed_job, name, is_training
        with ThreadPoolExecutor(len(jobs)) as pool:
            futures = {
                pool.submit(self._run_job, function, job, *arguments): job
                for job, (function, *arguments) in jobs.items()
            }
            for future in wait(futures, timeout=60 * self.options.minutes).not_done:
                self.write_result(futures[future], "timeout", f"unfinished after minutes={self.options.minutes:g}")
            self._has_timed_out = True
            for process in multiprocessing.active_children():
                process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--minutes", type=float, default=9, help="the time budget")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--steps", type=int, help="steps per run; by default, as many as a probe says will fit")
    parser.add_argument("--workers", type=int, default=3, help="data loader processes per run")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="recipe overrides for every run")
    parser.add_argument("--toy", action="store_true", help="narrow, untrained networks, to rehearse on a CPU")
    options = parser.parse_args()
    if set(options.parts) == {"export"}:
        parser.error("the part 'export' needs 'm2eh' or 'finegrained'")
    options.output_directory.mkdir(parents=True, exist_ok=True)
    for variable in ("OMP_NUM_THREADS", "TORCHINDUCTOR_COMPILE_THREADS"):
        os.environ.setdefault(variable, "2")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as runs_directory:
        benchmark = Benchmark(options, Path(runs_directory))
        benchmark.run_jobs()
    sys.exit(benchmark.has_failed)


if __name__ == "__main__":
    main()
