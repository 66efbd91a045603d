"""One supervised worker process, so that a crash or a timeout costs one result."""

import logging
import math
import threading
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from facetell.errors import ErrorCode, FacetellError
from facetell.execution.child import MessageType
from facetell.execution.processes import acquire_process
from facetell.execution.task import DEFAULT_TIMEOUT_SECONDS, ProgressCallback, Task
from facetell.execution.watchdog import POLL_INTERVAL_SECONDS, Watchdog

logger = logging.getLogger(__name__)


class _ItemError(Exception):
    """The current item has no result; the next one can still be processed."""

    def __init__(self, message: str, error_code: ErrorCode) -> None:
        super().__init__(message)
        self.error_code = error_code


def validate_metadata(actual: object, expected: object) -> None:
    if actual != expected:
        raise FacetellError("the model changed during the run: a new worker loaded another one than the first worker")


class Worker[Item, Result]:
    """A child process that is replaced whenever it is lost. `timeout_seconds` limits the time without progress."""

    def __init__(
        self, task: Task[Item, Result], thread_count: int = 1, timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS
    ) -> None:
        self._task, self._thread_count, self._timeout_seconds = task, thread_count, timeout_seconds
        self._process_lock = threading.Lock()
        self._is_closed = self._has_metadata = False
        self._metadata: Any = None
        self._start_process()

    def _start_process(self) -> None:
        self._process, self._connection = acquire_process()
        with suppress(ConnectionError):  # `wait_until_ready` reports a process that has exited.
            self._connection.send((self._task, self._thread_count))
        self._is_ready = False

    def _stop_process(self) -> None:
        self._process.kill()
        self._process.join()

    def _restart_process(self) -> None:
        with self._process_lock:
            if self._is_closed:
                raise CancelledError
            self._stop_process()
            self._connection.close()
            self._start_process()

    def _receive_result(
        self, timeout_seconds: float, on_progress: ProgressCallback | None, cancel_event: threading.Event | None
    ) -> Any:
        watchdog = Watchdog(self._process.pid, timeout_seconds)
        while not (self._is_closed or (cancel_event and cancel_event.is_set())):
            if not self._connection.poll(POLL_INTERVAL_SECONDS):
                watchdog.record_idle_poll()
                continue
            match self._connection.recv():
                case MessageType.RESULT, result:
                    return result
                case MessageType.FATAL_ERROR, error:
                    with self._process_lock:
                        self._stop_process()
                    raise error
                case MessageType.ITEM_ERROR, (summary, traceback):
                    logger.error("unexpected exception in a worker:\n%s", traceback.rstrip())
                    raise _ItemError(f"internal error: {summary}", ErrorCode.INTERNAL_ERROR)
                case MessageType.PROGRESS, fraction:
                    watchdog.record_progress()
                    if on_progress:
                        on_progress(fraction)
        raise CancelledError

    def wait_until_ready(self, cancel_event: threading.Event | None = None) -> Any:
        """Return the worker's metadata, or raise the error that stopped its initialization."""
        if not self._is_ready:
            try:
                metadata = self._receive_result(math.inf, None, cancel_event)
            except EOFError, ConnectionError:
                if self._is_closed:
                    raise CancelledError from None
                raise FacetellError("a worker process exited during initialization; memory may be exhausted") from None
            if self._has_metadata and metadata != self._metadata:
                with self._process_lock:
                    self._stop_process()
                validate_metadata(metadata, self._metadata)
            self._metadata, self._has_metadata, self._is_ready = metadata, True, True
        return self._metadata

    def _request_result(
        self, item: Item, on_progress: ProgressCallback | None, cancel_event: threading.Event | None
    ) -> Result:
        try:
            self._connection.send(item)
            return self._receive_result(self._timeout_seconds, on_progress, cancel_event)
        except CancelledError:
            self._restart_process()
            raise
        except TimeoutError:
            self._restart_process()
            message = f"timed out: neither reading nor decoding progressed within timeout={self._timeout_seconds:g} s"
            raise _ItemError(message, ErrorCode.TIMEOUT) from None
        except EOFError, ConnectionError:
            process = self._process
            self._restart_process()
            message = f"the worker process crashed or ran out of memory (exit code {process.exitcode})"
            raise _ItemError(message, ErrorCode.WORKER_CRASHED) from None

    def run(
        self, item: Item, on_progress: ProgressCallback | None = None, cancel_event: threading.Event | None = None
    ) -> Result:
        """Process `item`. Raise `concurrent.futures.CancelledError` once `cancel_event` is set or the worker closed."""
        if self._has_metadata and not self._process.is_alive():
            self._restart_process()
        self.wait_until_ready(cancel_event)
        if cancel_event and cancel_event.is_set():
            raise CancelledError
        try:
            return self._request_result(item, on_progress, cancel_event)
        except _ItemError as error:
            return self._task.create_error_result(item, str(error), error.error_code)

    def close(self) -> None:
        with self._process_lock:
            self._is_closed = True
            self._stop_process()
