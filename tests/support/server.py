"""Starts `facetell serve` on loopback. Run as a module, it is that command with `StubScanTask` for a scanner."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from facetell.batch import scan_task
from facetell.inference.verdict import Verdict

REPOSITORY = Path(__file__).parents[2]
TOKEN = "a-long-enough-secret"


class StubScanTask(scan_task.ScanTask):
    """Chooses the result by the upload's name. A name with "blocked" waits for `Server.unblock_scans`."""

    def initialize_worker(self, thread_count):
        from tests.support import scan_outputs

        def scan_request(request, on_progress):
            while "blocked" in request.name and not Path(os.environ["UNBLOCK_FILE"]).exists():
                on_progress(0.5)
                time.sleep(0.05)
            if "video" in request.name:
                return scan_outputs.create_video_output(request.name)
            verdict, score = (Verdict.LIKELY_FAKE, 0.97) if "fake" in request.name else (Verdict.LIKELY_REAL, 0.03)
            size_bytes = request.path.stat().st_size
            return scan_outputs.create_photo_output(
                request.name, verdict, score, options=request.options, size_bytes=size_bytes
            )

        return scan_request, scan_outputs.MODEL


class Server:
    """A server process with one worker, its own process group and its own temporary directory."""

    def __init__(self, directory, *options, use_stub=True):
        self.temporary_directory = directory / "tmp"
        self.temporary_directory.mkdir()
        self._unblock_file = directory / "unblock"
        self._command = [sys.executable, "-m", __name__ if use_stub else "facetell", "serve", "--workers", 1, *options]
        self.port = 0
        self.start()

    def start(self):
        import httpx

        self.process = subprocess.Popen(
            [*map(str, self._command), "--port", str(self.port)],
            cwd=REPOSITORY,
            env=os.environ | {"TMPDIR": str(self.temporary_directory), "UNBLOCK_FILE": str(self._unblock_file)},
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
            # A test runner in the background of a shell, or under nohup, passes on ignored signals.
            preexec_fn=lambda: [signal.signal(number, signal.SIG_DFL) for number in (signal.SIGINT, signal.SIGHUP)],
        )
        first_line = self.process.stderr.readline()
        match = re.search(r"http://\S+:(\d+)/", first_line)
        assert match, first_line + self.process.stderr.read()
        self.url, self.port = match[0], int(match[1])
        self.client = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        self.client.get("/healthz").raise_for_status()

    def stop(self, signal_number=signal.SIGINT):
        """Signal the process group, as a terminal does. Assert that nothing is printed and no upload remains."""
        os.killpg(self.process.pid, signal_number)
        stderr = self.process.communicate(timeout=120)[1]
        self.client.close()
        assert not stderr, stderr
        assert not self.list_uploads(), self.list_uploads()

    def __enter__(self):
        return self

    def __exit__(self, *exception_info):
        if self.process.returncode is None:
            self.stop()

    def list_uploads(self):
        return list(self.temporary_directory.glob("facetell-*"))

    def get_queue_length(self):
        return float(re.search(r"^facetell_queue_length (.+)", self.client.get("/metrics").text, re.MULTILINE)[1])

    def create_job(self, name):
        response = self.client.post("/v1/jobs", files={"file": (name, b"content")})
        return response.raise_for_status().headers["location"]

    def block_scans(self):
        self._unblock_file.unlink(missing_ok=True)

    def unblock_scans(self):
        self._unblock_file.touch()


if __name__ == "__main__":
    from facetell.cli.app import main

    scan_task.ScanTask = StubScanTask
    main()
