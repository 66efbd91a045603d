"""What the benchmarks share: the corpus, timed commands, a running server and the tables in docs/."""

import json
import os
import platform
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil

ROOT = Path(__file__).parents[1]
FACETELL = [sys.executable, "-m", "facetell"]
SCAN = [*FACETELL, "scan", "--json"]

type Rows = Iterator[list[str]]
"""Rows of the speed table: work, facetell, baseline, result and goal."""


def get_corpus_directory() -> Path:
    directory = os.environ.get("FACETELL_CORPUS") or sys.exit("Set FACETELL_CORPUS to the corpus directory.")
    return Path(directory).resolve()


def describe_processor() -> str:
    cpu_info = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.+)", cpu_info.read_text()) if cpu_info.exists() else None
    return f"{os.process_cpu_count()} cores of {match[1] if match else platform.processor()}"


@dataclass(frozen=True)
class Measurement:
    """A process's wall-clock time, peak memory and standard output."""

    seconds: float
    megabytes: float
    output: str


def measure_megabytes(process: psutil.Process) -> float:
    """Return the resident memory of `process` and its descendants, with shared pages counted in each."""
    with suppress(psutil.Error):
        return sum(member.memory_info().rss for member in (process, *process.children(recursive=True))) / 1e6
    return 0


def measure_command(*command: object, statuses: tuple[int, ...] = (0,)) -> Measurement:
    """Run `command` to its end, start-up included. Raise unless its exit status is in `statuses`."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start_time, memory_samples, has_exited = time.perf_counter(), [0.0], threading.Event()
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=errors)

        def sample_memory() -> None:
            while not has_exited.wait(0.1):
                memory_samples.append(measure_megabytes(process))

        threading.Thread(target=sample_memory, daemon=True).start()
        process.communicate()
        seconds = time.perf_counter() - start_time
        has_exited.set()
        output.seek(0)
        errors.seek(0)
        if process.returncode not in statuses:
            raise RuntimeError(f"{command[:5]} exited with status {process.returncode}: {errors.read()[-2000:]}")
        return Measurement(seconds, max(memory_samples), output.read())


def run_scan(*arguments: object) -> list[dict[str, Any]]:
    return [json.loads(line) for line in measure_command(*SCAN, *arguments).output.splitlines()]


@contextmanager
def run_server(*options: str) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    """Start a server on a free loopback port, and stop it on exit."""
    process = psutil.Popen([*FACETELL, "serve", "--port", "0", *options], stderr=subprocess.PIPE, text=True)
    try:
        address = next(match[0] for line in process.stderr if (match := re.search(r"http://\S+", line)))
        with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
            client.get("/healthz")
            yield client, process
    finally:
        process.send_signal(signal.SIGINT)
        process.communicate()


def print_rows(rows: list[list[str]]) -> None:
    print(*(" | ".join(row) for row in rows), sep="\n", flush=True)


def write_rows(page: str, marker: str, header: list[str], rows: list[list[str]]) -> None:
    """Replace, in the table that follows `<!-- marker -->` in a page of docs/, the rows with the same first cell."""
    print_rows(rows)
    path = ROOT / "docs" / page
    before, table, after = re.split(rf"(?<=<!-- {marker} -->\n)((?:\|.*\n)*)", path.read_text(encoding="utf-8"))
    previous_rows = [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]
    lines = [header, ["---"] * len(header), *{row[0]: row for row in (*previous_rows, *rows)}.values()]
    path.write_text(before + "".join(f"| {' | '.join(line)} |\n" for line in lines) + after, encoding="utf-8")
