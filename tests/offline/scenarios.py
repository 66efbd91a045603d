"""Programs for `run_offline`, selected by name: python -m tests.offline.scenarios NAME"""

import logging
import sys
from logging.handlers import BufferingHandler
from pathlib import Path

import psutil

import facetell
from facetell.batch.scan_task import ScanRequest, ScanTask
from facetell.errors import ErrorCode
from facetell.execution.executors import create_executor
from facetell.pipeline.options import EvidenceLevel, ScanOptions
from tests.offline.sandbox import is_loopback
from tests.support.media import HOPPER_FILE, VIDEO_FILE
from tests.support.server import Server
from tests.support.tasks import ActorKillingTask


def scan_in_process():
    assert facetell.scan(HOPPER_FILE).faces


def scan_through_server():
    with Server(Path.cwd(), use_stub=False) as server:
        assert server.client.get("/").is_success
        assert server.client.post("/v1/scan", files={"file": HOPPER_FILE.read_bytes()}).json()["faces"]


def scan_on_ray():
    """Ray listens on loopback only, returns the local results although an actor is killed, and forwards tracebacks."""
    paths = {"photo": HOPPER_FILE, "video": VIDEO_FILE, "kill": Path("absent.jpg"), "raise": HOPPER_FILE}
    requests = [ScanRequest(path, name, ScanOptions(frames=2), EvidenceLevel.REPORT) for name, path in paths.items()]
    with create_executor(ScanTask(), 1) as pool:
        expected = list(pool.map(requests[:-1]))
    logging.getLogger("facetell").addHandler(log_handler := BufferingHandler(10))
    task = ActorKillingTask(ScanTask(), Path("killed").absolute())
    with create_executor(task, len(requests), worker_count=1, ray_address="local") as cluster:
        listeners = [c.laddr.ip for c in psutil.net_connections() if c.status == psutil.CONN_LISTEN]
        assert listeners and all(map(is_loopback, listeners)), listeners
        *actual, failed_output = cluster.map(requests)
    assert actual == expected and task.marker_path.exists()
    assert failed_output.result.error_code == ErrorCode.INTERNAL_ERROR
    assert "raise ZeroDivisionError" in log_handler.buffer[0].getMessage()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
