"""Sixteen clients for a minute against a server on loopback. Writes the table in docs/server.md."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import httpx

import facetell
from benchmarks.measure import ROOT, measure_megabytes, run_server, write_rows

CLIENT_COUNT, DURATION_SECONDS, QUEUE_CAPACITY = 16, 60, 8
PAUSE_SECONDS = 0.25
FILE_NAMES = (*["grace-hopper.jpg", "eileen-collins.jpg"] * 4, "two-portraits.mp4")
PATHS = [ROOT / "examples" / name for name in FILE_NAMES]


def run_client(
    client: httpx.Client, expected_results: dict[Path, Any], deadline: float, start_index: int
) -> Counter[str]:
    """Upload `PATHS` in a cycle until `deadline`, and count the correct, refused and other responses."""
    outcomes: Counter[str] = Counter()
    paths = islice(cycle(PATHS), start_index, None)
    while time.monotonic() < deadline:
        path = next(paths)
        response = client.post("/v1/scan", files={"file": (path.name, path.read_bytes())})
        is_correct = response.status_code == 200 and response.json() == expected_results[path]
        outcomes["correct" if is_correct else "refused" if response.status_code == 429 else "other"] += 1
        time.sleep(0 if is_correct else PAUSE_SECONDS)
    return outcomes


def main() -> None:
    expected_results = {path: facetell.scan(path).to_dict() | {"path": path.name} for path in set(PATHS)}
    megabytes, health_seconds = [], []
    with run_server("--queue", str(QUEUE_CAPACITY)) as (client, process), ThreadPoolExecutor(CLIENT_COUNT) as executor:
        deadline = time.monotonic() + DURATION_SECONDS
        client_outcomes = executor.map(partial(run_client, client, expected_results, deadline), range(CLIENT_COUNT))
        while (start_time := time.monotonic()) < deadline:
            client.get("/healthz").raise_for_status()
            health_seconds.append(time.monotonic() - start_time)
            megabytes.append(measure_megabytes(process))
            time.sleep(PAUSE_SECONDS)
        outcomes = sum(client_outcomes, Counter())
    third = len(megabytes) // 3
    peaks = ", ".join(f"{max(megabytes[start : start + third]):.0f}" for start in (0, third, 2 * third))
    counts = "; ".join(f"{outcomes[name]:,}" for name in ("correct", "refused", "other"))
    rows = [
        ["Correct responses; 429; anything else", counts],
        ["Peak memory in each third of the run", f"{peaks} MB"],
        ["Slowest response of `/healthz`", f"{1000 * max(health_seconds):.0f} ms of {len(health_seconds)} calls"],
    ]
    write_rows("server.md", "load", ["Figure", "Measured"], rows)


if __name__ == "__main__":
    main()
