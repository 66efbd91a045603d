"""Tasks that fail on request. Workers import this module."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from facetell.errors import SettingsError


@dataclass
class FaultyTask:
    """Converts an item to upper case, unless it names a fault. The metadata is the text of `metadata_path`."""

    metadata_path: Path | None = None

    def initialize_worker(self, thread_count):
        if self.metadata_path and not self.metadata_path.exists():
            raise SettingsError("metadata_path does not exist")
        return self.process_item, self.metadata_path.read_text() if self.metadata_path else "metadata"

    def process_item(self, item, on_progress):
        match item:
            case "crash":
                os._exit(70)
            case "hang":
                on_progress(0.5)
                time.sleep(600)
            case "heartbeat":
                for _ in range(25):
                    time.sleep(0.1)
                    on_progress(0.0)
            case "slow_read":
                for _ in range(10):
                    time.sleep(0.3)
                    Path(__file__).read_bytes()
            case "read_loop":
                while True:
                    Path(__file__).read_bytes()
            case "raise":
                return 1 / 0
            case "disk_full":
                raise OSError(28, "No space left on device")
            case "pid":
                return os.getpid()
        return item.upper()

    def create_error_result(self, item, message, error_code):
        return error_code, message


@dataclass
class ActorKillingTask:
    """Runs a `ScanTask`, but kills its Ray actor once at the request named "kill", and raises at "raise"."""

    task: object
    marker_path: Path

    def initialize_worker(self, thread_count):
        scan_request, metadata = self.task.initialize_worker(thread_count)

        def process_item(request, on_progress):
            if request.name == "raise":
                raise ZeroDivisionError
            if request.name == "kill" and not self.marker_path.exists():
                self.marker_path.touch()
                psutil.Process().parent().kill()
            return scan_request(request, on_progress)

        return process_item, metadata

    def create_error_result(self, item, message, error_code):
        return self.task.create_error_result(item, message, error_code)
