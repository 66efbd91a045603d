"""Runs tasks on Ray Data. Every machine needs facetell, and the files under the same paths."""

import logging
import os
import pickle
import queue
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from logging.handlers import QueueHandler
from pathlib import Path
from typing import Any
from unittest import mock

from facetell.errors import FacetellError
from facetell.execution.task import ItemProgressCallback, Task
from facetell.execution.worker import Worker, logger, validate_metadata

LOCAL_ADDRESS = "local"


def _encode_value(value: object) -> str:
    """Arrow would alter trailing null bytes and lone surrogates, so values cross Ray Data as hexadecimal text."""
    return pickle.dumps(value).hex()


def _decode_value(text: str) -> Any:
    return pickle.loads(bytes.fromhex(text))


class _Actor:
    """Initializes the task once, in a child process: Ray would retry an item that crashes an actor for ever."""

    def __init__(self, task: Task[Any, Any], metadata: object, timeout_seconds: float, directory: Path) -> None:
        with suppress(OSError):
            os.chdir(directory)
        self._log_records: queue.SimpleQueue[logging.LogRecord] = queue.SimpleQueue()
        logger.addHandler(QueueHandler(self._log_records))
        self._worker, self._expected_metadata = Worker(task, 1, timeout_seconds), metadata

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            validate_metadata(self._worker.wait_until_ready(), self._expected_metadata)
            result = self._worker.run(_decode_value(row["item"]))
        except (FacetellError, OSError) as error:
            result = error
        log_records = [self._log_records.get() for _ in range(self._log_records.qsize())]
        return {"index": row["index"], "response": _encode_value((result, log_records))}


def _connect(address: str) -> None:
    # Ray reads these on import. The second keeps an embedded cluster on loopback, on Linux too.
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0" if address == LOCAL_ADDRESS else "1"
    import ray
    from ray._private.node import Node

    options = {"include_dashboard": False, "_node_ip_address": "127.0.0.1"} if address == LOCAL_ADDRESS else {}
    # Without its dashboard, Ray's API server runs only UsageStatsHead, which queries three cloud metadata services
    # before it checks RAY_USAGE_STATS_ENABLED. No setting disables that, so the process is not started.
    with mock.patch.object(Node, "start_api_server", lambda node, **arguments: None):
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
            raise FacetellError(f"cannot connect to Ray at {address}: {error}") from error


class Cluster[Item, Result]:
    def __init__(
        self, task: Task[Item, Result], address: str, worker_count: int | None, timeout_seconds: float
    ) -> None:
        self._task, self._timeout_seconds = task, timeout_seconds
        # A local worker fixes the metadata that every actor must match, and reports an invalid task plainly.
        with closing(Worker(task)) as local_worker:
            self._metadata = local_worker.wait_until_ready()
        _connect(address)
        import ray

        self._worker_count = worker_count or max(1, int(ray.cluster_resources().get("CPU", 1)))

    def wait_until_ready(self) -> Any:
        return self._metadata

    def map(self, items: Sequence[Item], on_progress: ItemProgressCallback[Item] | None = None) -> Iterator[Result]:
        """Yield the results in the order of `items`. Ray repeats the work of a lost actor, and reports no progress."""
        import ray

        if not items:
            return
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        rows = [{"index": index, "item": _encode_value(item)} for index, item in enumerate(items)]
        block_count = min(len(rows), max(8 * self._worker_count, len(rows) // 32))
        dataset = ray.data.from_items(rows, override_num_blocks=block_count).map(
            _Actor,
            fn_constructor_args=(self._task, self._metadata, self._timeout_seconds, Path.cwd()),
            compute=ray.data.ActorPoolStrategy(size=min(self._worker_count, len(rows))),
            num_cpus=1,
        )
        buffered_responses: dict[int, str] = {}
        next_index = 0
        for row in dataset.iter_rows():
            buffered_responses[row["index"]] = row["response"]
            while next_index in buffered_responses:
                result, log_records = _decode_value(buffered_responses.pop(next_index))
                for record in log_records:
                    logger.handle(record)
                if isinstance(result, Exception):
                    raise result
                next_index += 1
                yield result

    def close(self) -> None:
        import ray

        ray.shutdown()
