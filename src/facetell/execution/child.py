"""The main loop of a worker process, and the messages that it sends to its parent."""

import math
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

from facetell.errors import FacetellError
from facetell.execution.task import ProgressCallback

MIN_PROGRESS_INTERVAL_SECONDS = 0.05


class MessageType(Enum):
    """The first element of a message. The comments describe the second."""

    RESULT = auto()  # The worker's metadata, or an item's result.
    PROGRESS = auto()  # The completed fraction.
    ITEM_ERROR = auto()  # The summary and the traceback of an unexpected exception.
    FATAL_ERROR = auto()  # An exception that every other item would raise too, such as a full disk.


class _Channel:
    """Sends messages from any thread, and rate-limits those that report progress."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()
        self._last_progress_time = -math.inf

    def send_message(self, message_type: MessageType, payload: object) -> None:
        with self._lock:
            self._last_progress_time = time.monotonic() if message_type is MessageType.PROGRESS else -math.inf
            self._connection.send((message_type, payload))

    def send_progress(self, fraction: float) -> None:
        if time.monotonic() - self._last_progress_time >= MIN_PROGRESS_INTERVAL_SECONDS:
            self.send_message(MessageType.PROGRESS, fraction)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)


def _run_item(process_item: Callable[[Any, ProgressCallback], object], item: object, channel: _Channel) -> None:
    try:
        result = process_item(item, channel.send_progress)
    except FacetellError, OSError:
        raise
    except Exception as error:
        channel.send_message(MessageType.ITEM_ERROR, (f"{type(error).__name__}: {error}", traceback.format_exc()))
    else:
        channel.send_message(MessageType.RESULT, result)


def run_worker_loop(connection: Connection, preloaded_module: str | None) -> None:
    """Receive a task and its thread count on `connection`, then process the items that follow until it closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr  # What a library prints must not reach the parent's results.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # The workers already occupy every core, so the libraries' thread pools would oversubscribe them. Pydantic would
    # search every installed package for plug-ins. This must precede their import.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1", PYDANTIC_DISABLE_PLUGINS="1")
    channel = _Channel(connection)
    with suppress(EOFError, ConnectionError):
        try:
            if preloaded_module:
                import_module(preloaded_module)
            task, thread_count = connection.recv()
            process_item, metadata = task.initialize_worker(thread_count)
            channel.send_message(MessageType.RESULT, metadata)
            while True:
                _run_item(process_item, connection.recv(), channel)
        except (FacetellError, OSError, ImportError) as error:
            channel.send_message(MessageType.FATAL_ERROR, error)
