"""Starts worker processes, optionally before their task is known."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from facetell.execution.child import run_worker_loop

_prestarted_processes: list[tuple[BaseProcess, Connection]] = []


@contextmanager
def _block_terminal_signals() -> Iterator[None]:
    """Block the signals that a terminal sends to a whole process group, in the children that inherit this mask.

    The parent alone handles them, and its children exit with it.
    """
    if sys.platform == "win32":
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
    try:
        resource_tracker.ensure_running()  # Starting it unblocks SIGINT.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _spawn_process(preloaded_module: str | None) -> tuple[BaseProcess, Connection]:
    # With glibc's arena per thread, what the model's loading thread frees is never reused.
    os.environ.setdefault("MALLOC_ARENA_MAX", "1")
    # Transparent huge pages for the heap avoid most page faults on frames and activations. Only glibc reads this.
    os.environ.setdefault("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
    # Forking is unsafe beside the caller's threads, and a fork server would be one more interpreter to start.
    context = multiprocessing.get_context("spawn")
    connection, child_connection = context.Pipe()
    process = context.Process(target=run_worker_loop, args=(child_connection, preloaded_module), daemon=True)
    with child_connection, _block_terminal_signals():
        process.start()
    return process, connection


def prestart_process(preloaded_module: str) -> None:
    """Start the process of the next worker now, so that it imports `preloaded_module` while the caller starts up."""
    _prestarted_processes.append(_spawn_process(preloaded_module))


def acquire_process() -> tuple[BaseProcess, Connection]:
    """Return a process that waits for its task, and the connection to it."""
    return _prestarted_processes.pop() if _prestarted_processes else _spawn_process(None)
