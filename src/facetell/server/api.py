"""The routes under /v1."""

import asyncio
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, StreamingResponse
from starlette.exceptions import HTTPException

from facetell.pipeline.options import EvidenceLevel
from facetell.pipeline.results import ModelSummary, ScanResult
from facetell.report.html import Report, render_evidence
from facetell.server.jobs import Job, JobQueue, JobState
from facetell.server.submission import describe_upload_route, submit_upload
from facetell.settings import Settings

MAX_LISTED_FILE_COUNT = 100_000


@dataclass(frozen=True)
class JobStatus:
    id: str
    state: JobState
    progress: float
    result: ScanResult | None

    @classmethod
    def from_job(cls, job: Job) -> JobStatus:
        return cls(job.id, job.state, job.progress, job.scan.output.result if job.scan else None)


class ReportEntry(Settings):
    """A file for a report. If `job` is null, unfinished or expired, `name` is listed as not included, with `reason`."""

    job: str | None = None
    name: str | None = None
    reason: str | None = None


async def _wait_for_scan(queue: JobQueue, job: Job, request: Request) -> ScanResult:
    """Return the job's result and delete the job. A client that disconnects cancels the scan."""
    disconnect = asyncio.ensure_future(request.receive())
    disconnect.add_done_callback(lambda _: queue.delete_job(job))
    try:
        await job.ended.wait()
    finally:
        disconnect.cancel()
    if not job.scan:
        raise HTTPException(503, "The scan was aborted before it finished.")
    return job.scan.output.result


async def _create_report_response(queue: JobQueue, model: ModelSummary, entries: list[ReportEntry]) -> Response:
    report = Report(model)
    jobs = {entry.job: queue.find_job(entry.job) for entry in entries if entry.job}
    for entry in entries:
        if entry.job and entry.job not in jobs:
            continue  # A repeated job.
        job = jobs.pop(entry.job) if entry.job else None
        if job and job.scan:
            await run_in_threadpool(report.add, job.scan.output, job.scan.finished_at)
        else:
            default_reason = "the scan had not finished" if job else "the server no longer holds its result"
            report.add_omitted(entry.name or f"job {entry.job}", entry.reason or default_reason)
    headers = {"Content-Disposition": 'attachment; filename="facetell-report.html"'}
    return StreamingResponse(report.generate_chunks(), media_type="text/html", headers=headers)


def create_api_router(queue: JobQueue, model: ModelSummary) -> APIRouter:
    router = APIRouter(prefix="/v1")
    upload_route = describe_upload_route()

    @router.post("/scan", **upload_route)
    async def scan_upload(request: Request) -> ScanResult:
        """Scan an upload and wait for the result. An unreadable file gives the verdict `error`."""
        return await _wait_for_scan(queue, await submit_upload(queue, request, EvidenceLevel.NONE), request)

    @router.post("/jobs", status_code=202, **upload_route)
    async def create_job(request: Request, response: Response) -> JobStatus:
        """Queue a scan and respond at once. Use this for long videos, and for evidence."""
        job = await submit_upload(queue, request, EvidenceLevel.PLAYBACK)
        response.headers["Location"] = f"/v1/jobs/{job.id}"
        return JobStatus.from_job(job)

    @router.get("/jobs/{job_id}")
    async def get_job_status(job_id: str) -> JobStatus:
        return JobStatus.from_job(queue.get_job(job_id))

    @router.delete("/jobs/{job_id}", status_code=204)
    async def delete_job(job_id: str) -> None:
        """Cancel the job's scan, and discard its upload, result and evidence."""
        queue.delete_job(queue.get_job(job_id))

    @router.get("/jobs/{job_id}/evidence", response_class=HTMLResponse)
    async def get_job_evidence(
        job_id: str, interactive: Annotated[bool, Query(include_in_schema=False)] = False
    ) -> str:
        """Return the job's section of the report, as an HTML fragment."""
        if not (scan := queue.get_job(job_id).scan):
            raise HTTPException(409, "The job has not finished.")
        element_id = f"job-{job_id}"
        return await run_in_threadpool(render_evidence, scan.output, model, scan.finished_at, element_id, interactive)

    @router.get("/report", response_class=HTMLResponse)
    async def get_report(job: Annotated[list[str], Query()]) -> Response:
        """Return one self-contained report. Unfinished and expired jobs are listed in it as not included."""
        if not any(map(queue.find_job, job)):
            raise HTTPException(404, "None of the jobs exists.")
        return await _create_report_response(queue, model, [ReportEntry(job=job_id) for job_id in job])

    @router.post("/report", response_class=HTMLResponse)
    async def create_report(
        files: Annotated[list[ReportEntry], Body(embed=True, max_length=MAX_LISTED_FILE_COUNT)],
    ) -> Response:
        """Return the same report, for more jobs than fit in a URL and for files that have no job."""
        return await _create_report_response(queue, model, files)

    return router
