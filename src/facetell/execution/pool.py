"""Worker processes on this machine."""

import os
import queue
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from facetell.execution.task import DEFAULT_TIMEOUT_SECONDS, ItemProgressCallback, ProgressCallback, Task
from facetell.execution.worker import Worker, validate_metadata
from facetell.parallel import get_core_count, map_ordered

MAX_DEFAULT_WORKER_COUNT = 8
MEMORY_BYTES_PER_WORKER = 700 * 10**6
CGROUP_MEMORY_LIMIT_PATH = Path("/sys/fs/cgroup/memory.max")
# Results that may wait in memory while an earlier, slower item is still being processed.
MAX_BUFFERED_RESULTS = 32


def get_default_worker_count() -> int:
    """Return one worker per core, or fewer if the machine's or the container's memory would not hold them."""
    memory_limits = [MAX_DEFAULT_WORKER_COUNT * MEMORY_BYTES_PER_WORKER]
    if hasattr(os, "sysconf"):
        memory_limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    with suppress(OSError, ValueError):  # The file holds "max" if there is no limit.
        memory_limits.append(int(CGROUP_MEMORY_LIMIT_PATH.read_text()))
    return max(1, min(get_core_count(), min(memory_limits) // MEMORY_BYTES_PER_WORKER))


class Pool[Item, Result]:
    """`size` workers with `thread_count` threads each. Its methods may be called from any thread."""

    def __init__(
        self, task: Task[Item, Result], size: int, thread_count: int, timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    ) -> None:
        self.size = size
        self._workers = [Worker(task, thread_count, timeout_seconds) for _ in range(size)]
        self._idle_workers: queue.SimpleQueue[Worker[Item, Result]] = queue.SimpleQueue()
        for worker in self._workers:
            self._idle_workers.put(worker)

    def wait_until_ready(self) -> Any:
        """Return the workers' metadata. Call this before the first `run`."""
        metadata = self._workers[0].wait_until_ready()
        for worker in self._workers[1:]:
            validate_metadata(worker.wait_until_ready(), metadata)
        return metadata

    def run(
        self, item: Item, on_progress: ProgressCallback | None = None, cancel_event: threading.Event | None = None
    ) -> Result:
        """Wait for an idle worker, and process `item` on it; see `Worker.run`."""
        worker = self._idle_workers.get()
        try:
            return worker.run(item, on_progress, cancel_event)
        finally:
            self._idle_workers.put(worker)

    def map(self, items: Sequence[Item], on_progress: ItemProgressCallback[Item] | None = None) -> Iterator[Result]:
        """Yield the results in the order of `items`."""

        def run_item(item: Item) -> Result:
            return self.run(item, partial(on_progress, item) if on_progress else None)

        return map_ordered(run_item, items, self.size, MAX_BUFFERED_RESULTS)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
