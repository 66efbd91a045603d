"""The interfaces between a unit of work and the executors that run it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from facetell.errors import ErrorCode

DEFAULT_TIMEOUT_SECONDS = 120.0

# Takes the completed fraction, from 0 to 1. Every call restarts the timeout, even with an unchanged fraction.
type ProgressCallback = Callable[[float], object]
type ItemProgressCallback[Item] = Callable[[Item, float], object]


class Task[Item, Result](Protocol):
    """A picklable description of the work. Its module must be quick to import."""

    def initialize_worker(self, thread_count: int) -> tuple[Callable[[Item, ProgressCallback], Result], Any]:
        """Run once in each worker process; return the function that processes an item, and the worker's metadata.

        The metadata identifies what was loaded. It must be equal in all workers, restarted ones included.
        """

    def create_error_result(self, item: Item, message: str, error_code: ErrorCode) -> Result:
        """Return the result of an `item` that crashed its worker, timed out or raised an unexpected exception."""


class Executor[Item, Result](Protocol):
    """Local worker processes or a Ray cluster."""

    def wait_until_ready(self) -> Any:
        """Return the workers' metadata, or raise the error that stopped their initialization."""

    def map(self, items: Sequence[Item], on_progress: ItemProgressCallback[Item] | None = None) -> Iterator[Result]:
        """Yield the results in the order of `items`."""

    def close(self) -> None: ...
