"""Selects and sizes the executor of a task."""

from contextlib import closing

from facetell.execution.pool import Pool, get_default_worker_count
from facetell.execution.task import DEFAULT_TIMEOUT_SECONDS, Executor, Task
from facetell.parallel import get_core_count


def create_executor[Item, Result](
    task: Task[Item, Result],
    item_count: int,
    worker_count: int | None = None,
    ray_address: str | None = None,
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS,
    has_long_items: bool = False,
) -> closing[Executor[Item, Result]]:
    """Return a Ray cluster if `ray_address` is given, and otherwise local workers that divide the cores.

    With `has_long_items` each local worker has at least two threads, so that the last one can use an idle core.
    """
    if ray_address:
        from facetell.execution.cluster import Cluster

        return closing(Cluster(task, ray_address, worker_count, timeout_seconds))
    size = max(1, min(item_count, worker_count or get_default_worker_count()))
    core_count = get_core_count()
    thread_count = max(core_count // size, min(core_count, 2) if has_long_items else 1)
    return closing(Pool(task, size, thread_count, timeout_seconds))
