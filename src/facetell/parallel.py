"""Ordered, bounded work on threads. Decoders, OpenCV and ONNX Runtime all release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def get_core_count() -> int:
    """Return the number of cores that this process may use."""
    return os.process_cpu_count() or 1


def map_ordered[T, R](
    function: Callable[[T], R], items: Iterable[T], thread_count: int | None = None, prefetch_count: int = 0
) -> Iterator[R]:
    """Like `map`, but on threads. At most `thread_count` + `prefetch_count` items are pending, so memory stays flat."""
    thread_count = thread_count or get_core_count()
    if thread_count == 1:
        yield from map(function, items)
        return
    executor = ThreadPoolExecutor(thread_count)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            while pending and (pending[0].done() or len(pending) > thread_count + prefetch_count):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def run_in_thread[R](function: Callable[[], R]) -> Future[R]:
    executor = ThreadPoolExecutor(1)
    future = executor.submit(function)
    executor.shutdown(wait=False)
    return future


def prefetch_items[T](items: Iterator[T], prefetch_count: int) -> Generator[T]:
    """Produce the next `prefetch_count` items on another thread while the caller works. No item may be None."""
    if not prefetch_count:
        yield from items
        return
    with ThreadPoolExecutor(1) as executor:
        pending = deque(executor.submit(next, items, None) for _ in range(prefetch_count))
        while (item := pending.popleft().result()) is not None:
            pending.append(executor.submit(next, items, None))
            yield item
