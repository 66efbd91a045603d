"""The bounded queue of scans, and the finished jobs until they expire."""

import asyncio
import pickle
import secrets
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from starlette.exceptions import HTTPException

from facetell.batch.scan_task import ScanRequest
from facetell.errors import ErrorCode, FacetellError
from facetell.execution.pool import Pool
from facetell.pipeline.results import ScanOutput
from facetell.server.uploads import UploadStore

JOB_TTL_SECONDS = 3600
MAX_RETAINED_BYTES = 500_000_000
RETRY_AFTER_SECONDS = 2

type JobState = Literal["uploading", "queued", "running", "done"]


@dataclass(frozen=True)
class FinishedScan:
    output: ScanOutput
    finished_at: datetime
    byte_count: int


@dataclass
class Job:
    """`ended` is set when the scan finishes or is cancelled; only a finished job has a `scan`."""

    id: str
    upload_path: Path
    state: JobState = "uploading"
    progress: float = 0.0
    scan: FinishedScan | None = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    cancel_event: threading.Event = field(default_factory=threading.Event)
    future: asyncio.Future[FinishedScan] | None = None
    expiry_timer: asyncio.TimerHandle | None = None


class JobQueue:
    """At most `capacity` unfinished jobs. Only `_run_scan` and `close` run outside the event loop."""

    def __init__(self, pool: Pool[ScanRequest, ScanOutput], capacity: int) -> None:
        self._pool, self._capacity = pool, capacity
        self._executor = ThreadPoolExecutor(pool.size)
        self._uploads = UploadStore()
        self._jobs: dict[str, Job] = {}
        self._unfinished_count = 0
        self._retained_bytes = 0
        self._is_stopped = False
        self.metrics = registry = CollectorRegistry()
        self._scan_counter = Counter("facetell_scans", "Finished scans", ["verdict"], registry=registry)
        self._refusal_counter = Counter("facetell_queue_refusals", "Uploads refused with 429", registry=registry)
        self._scan_seconds = Histogram("facetell_scan_seconds", "Scan duration, without queueing", registry=registry)
        queue_length = Gauge("facetell_queue_length", "Unfinished jobs", registry=registry)
        queue_length.set_function(lambda: self._unfinished_count)

    @property
    def free_slot_count(self) -> int:
        return self._capacity - self._unfinished_count

    @contextmanager
    def reserve_slot(self) -> Iterator[Job]:
        """Yield a job with an empty upload file. Both are released on exit unless `start_job` was called."""
        if not self.free_slot_count:
            self._refusal_counter.inc()
            detail = f"The queue is full: --queue={self._capacity} scans are unfinished."
            raise HTTPException(429, detail, {"Retry-After": str(RETRY_AFTER_SECONDS)})
        job = Job(secrets.token_urlsafe(16), self._uploads.create_file())
        self._unfinished_count += 1
        try:
            yield job
        finally:
            if job.state == "uploading":
                self._release_slot(job)

    def _release_slot(self, job: Job) -> None:
        self._uploads.delete_file(job.upload_path)
        self._unfinished_count -= 1

    def start_job(self, job: Job, request: ScanRequest) -> None:
        if self._is_stopped:
            raise HTTPException(503, "The server is shutting down.")
        job.state = "queued"
        self._jobs[job.id] = job
        job.future = asyncio.get_running_loop().run_in_executor(self._executor, self._run_scan, job, request)
        job.future.add_done_callback(lambda future: self._end_job(job, future))

    def _run_scan(self, job: Job, request: ScanRequest) -> FinishedScan:
        job.state, start_time = "running", time.monotonic()
        try:
            output = self._pool.run(request, lambda progress: setattr(job, "progress", progress), job.cancel_event)
        except (FacetellError, OSError) as error:
            output = ScanOutput.from_error(request.name, str(error), ErrorCode.INTERNAL_ERROR, request.options)
        finally:
            self._uploads.delete_file(job.upload_path)
        self._scan_seconds.observe(time.monotonic() - start_time)
        return FinishedScan(output, datetime.now(UTC), len(pickle.dumps(output)))

    def _end_job(self, job: Job, future: asyncio.Future[FinishedScan]) -> None:
        self._release_slot(job)
        job.ended.set()
        if job.id not in self._jobs:
            return
        del self._jobs[job.id]  # If `result` raises, the job stays deleted and the event loop logs the traceback.
        job.scan, job.progress, job.state = future.result(), 1.0, "done"
        self._scan_counter.labels(job.scan.output.result.verdict).inc()
        self._retained_bytes += job.scan.byte_count
        self._evict_oldest_jobs()
        self._jobs[job.id] = job
        self._renew_expiry(job)

    def _evict_oldest_jobs(self) -> None:
        while self._retained_bytes > MAX_RETAINED_BYTES:
            if not (oldest := next((job for job in self._jobs.values() if job.scan), None)):
                break
            self.delete_job(oldest)

    def _renew_expiry(self, job: Job) -> None:
        if job.expiry_timer:
            job.expiry_timer.cancel()
        job.expiry_timer = asyncio.get_running_loop().call_later(JOB_TTL_SECONDS, self.delete_job, job)

    def find_job(self, job_id: str) -> Job | None:
        """Return the job, if it exists. Each lookup restarts a finished job's time to live."""
        job = self._jobs.get(job_id)
        if job and job.scan:
            self._renew_expiry(job)
        return job

    def get_job(self, job_id: str) -> Job:
        if not (job := self.find_job(job_id)):
            raise HTTPException(404, "No such job: it expired or was deleted, or the server restarted.")
        return job

    def delete_job(self, job: Job) -> None:
        """Cancel the job's scan if it is unfinished, and discard its upload and its result."""
        if not self._jobs.pop(job.id, None):
            return
        job.cancel_event.set()
        if job.future:
            job.future.cancel()
        if job.expiry_timer:
            job.expiry_timer.cancel()
        if job.scan:
            self._retained_bytes -= job.scan.byte_count

    def stop(self) -> None:
        """Delete every job and refuse new ones."""
        self._is_stopped = True
        for job in list(self._jobs.values()):
            self.delete_job(job)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
        self._uploads.close()
