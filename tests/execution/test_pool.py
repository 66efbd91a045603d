import multiprocessing
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from unittest.mock import Mock

import psutil
import pytest

from facetell.errors import ErrorCode, FacetellError, SettingsError
from facetell.execution import executors
from facetell.execution import pool as pool_module
from facetell.execution.executors import create_executor
from facetell.execution.pool import Pool
from tests.support.tasks import FaultyTask


@pytest.fixture
def pool():
    with closing(Pool(FaultyTask(), size=1, thread_count=1)) as pool:
        pool.wait_until_ready()
        yield pool


@pytest.mark.parametrize("worker_count", [1, 2])
def test_crash_timeout_and_exception_each_cost_one_result(worker_count, caplog):
    items = ["a", "crash", "b", "hang", "heartbeat", "raise", "c"]
    with create_executor(FaultyTask(), len(items), worker_count, timeout_seconds=2) as executor:
        assert executor.wait_until_ready() == "metadata"
        results = dict(zip(items, executor.map(items), strict=True))
    assert [results[item] for item in ("a", "b", "heartbeat", "c")] == ["A", "B", "HEARTBEAT", "C"]
    assert results["crash"][0] == ErrorCode.WORKER_CRASHED and "exit code 70" in results["crash"][1]
    assert results["hang"][0] == ErrorCode.TIMEOUT and "timeout=2 s" in results["hang"][1]
    assert results["raise"] == (ErrorCode.INTERNAL_ERROR, "internal error: ZeroDivisionError: division by zero")
    assert "Traceback" in caplog.text and "return 1 / 0" in caplog.text


@pytest.mark.skipif(not hasattr(psutil.Process, "io_counters"), reason="the operating system does not count reads")
def test_slow_reads_postpone_the_timeout_but_a_read_loop_does_not():
    with create_executor(FaultyTask(), 1, timeout_seconds=1.5) as executor:
        slow_result, (error_code, _) = executor.map(["slow_read", "read_loop"])
    assert (slow_result, error_code) == ("SLOW_READ", ErrorCode.TIMEOUT)


@pytest.mark.parametrize(
    ("core_count", "item_count", "has_long_items", "expected_thread_count"),
    [(8, 1, False, 8), (8, 9, False, 1), (8, 9, True, 2), (8, 2, True, 4), (1, 9, True, 1)],
)
def test_workers_divide_the_cores(core_count, item_count, has_long_items, expected_thread_count, monkeypatch):
    monkeypatch.setattr(executors, "get_core_count", lambda: core_count)
    monkeypatch.setattr(executors, "Pool", pool_class := Mock())
    create_executor(FaultyTask(), item_count, core_count, has_long_items=has_long_items)
    _, _, thread_count, _ = pool_class.call_args.args
    assert thread_count == expected_thread_count


def test_initialization_error_is_raised_in_the_parent(tmp_path):
    with create_executor(FaultyTask(tmp_path / "absent"), 1) as executor, pytest.raises(SettingsError, match="exist"):
        executor.wait_until_ready()


def test_fatal_error_is_raised_and_the_pool_stays_usable(pool):
    with pytest.raises(OSError, match="No space left"):
        pool.run("disk_full")
    assert pool.run("a") == "A"


def test_restarted_worker_with_other_metadata_processes_nothing(tmp_path):
    metadata_path = tmp_path / "model"
    metadata_path.write_text("first")
    with closing(Pool(FaultyTask(metadata_path), size=1, thread_count=1)) as pool:
        pool.wait_until_ready()
        metadata_path.write_text("second")
        pool.run("crash")
        with pytest.raises(FacetellError, match="model changed"):
            pool.run("a")
        metadata_path.write_text("first")
        assert pool.run("a") == "A"


def test_cancel_event_kills_the_running_item_only(pool):
    worker_pid, cancel_event = pool.run("pid"), threading.Event()
    with pytest.raises(CancelledError):
        pool.run("hang", lambda fraction: cancel_event.set(), cancel_event)
    assert not psutil.pid_exists(worker_pid)
    worker_pid = pool.run("pid")
    with pytest.raises(CancelledError):
        pool.run("a", cancel_event=cancel_event)
    assert pool.run("pid") == worker_pid


def test_close_cancels_the_running_item_and_starts_no_process():
    other_children, is_running = set(multiprocessing.active_children()), threading.Event()
    with ThreadPoolExecutor(1) as threads, closing(Pool(FaultyTask(), size=1, thread_count=1)) as pool:
        future = threads.submit(pool.run, "hang", lambda fraction: is_running.set())
        assert is_running.wait(120)
    assert isinstance(future.exception(), CancelledError)
    assert set(multiprocessing.active_children()) <= other_children


@pytest.mark.parametrize(("memory_limit", "expected"), [("max", 8), ("1500000000", 2), ("1000", 1)])
def test_default_worker_count_fits_the_memory_limit(memory_limit, expected, monkeypatch, tmp_path):
    (tmp_path / "memory.max").write_text(memory_limit + "\n")
    monkeypatch.setattr(pool_module, "CGROUP_MEMORY_LIMIT_PATH", tmp_path / "memory.max")
    monkeypatch.setattr(pool_module, "get_core_count", lambda: 64)
    monkeypatch.delattr("os.sysconf", raising=False)
    assert pool_module.get_default_worker_count() == expected
