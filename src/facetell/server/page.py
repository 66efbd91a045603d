"""The upload page, its static files, and the status route that it polls."""

from importlib.resources import files
from typing import Annotated, Any

from fastapi import APIRouter, Body, Response
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, PackageLoader
from starlette.exceptions import HTTPException

from facetell.pipeline.results import ModelSummary
from facetell.report.formatting import format_finding, format_score
from facetell.report.html import SHARED_STYLESHEETS, templates
from facetell.server.api import MAX_LISTED_FILE_COUNT
from facetell.server.jobs import Job, JobQueue
from facetell.server.middleware import AccessPolicy


def _summarize_job(job: Job) -> dict[str, Any]:
    """Return the job's state and, once it is finished, the text of its row in the page's list."""
    status: dict[str, Any] = {"state": job.state, "progress": job.progress}
    if job.scan:
        result = job.scan.output.result
        is_declared_ai = result.provenance and result.provenance.is_verified_ai_generated
        status["summary"] = {
            "verdict": result.verdict,
            "label": result.verdict.words,
            "score": "" if result.fake_probability is None else format_score(result.fake_probability),
            "priority": result.priority,
            "finding": "Declared AI-generated." if is_declared_ai else format_finding(result),
        }
    return status


def create_page_router(queue: JobQueue, model: ModelSummary, policy: AccessPolicy) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    loader = ChoiceLoader([PackageLoader("facetell.server"), PackageLoader("facetell.report")])
    page = (
        templates.overlay(loader=loader)
        .get_template("page.html")
        .render(model=model, stylesheets=(*SHARED_STYLESHEETS, "page.css"), max_upload_bytes=policy.max_upload_bytes)
    )
    static_files = {
        path.name: path.read_bytes()
        for path in (
            *(files("facetell.server") / "static").iterdir(),
            *(files("facetell.report") / "templates" / name for name in SHARED_STYLESHEETS),
        )
    }

    @router.get("/")
    async def get_page() -> HTMLResponse:
        return HTMLResponse(page)

    @router.get("/static/{name}")
    async def get_static_file(name: str) -> Response:
        if name not in static_files:
            raise HTTPException(404)
        return Response(static_files[name], media_type="text/css" if name.endswith(".css") else "text/javascript")

    @router.post("/page/status")
    async def get_statuses(
        job_ids: Annotated[list[str], Body(embed=True, max_length=MAX_LISTED_FILE_COUNT)],
    ) -> dict[str, Any]:
        """Return the status of each job that exists. This also renews the jobs' time to live."""
        jobs = {job.id: _summarize_job(job) for job in map(queue.find_job, job_ids) if job}
        return {"jobs": jobs, "free_slot_count": queue.free_slot_count, "max_upload_bytes": policy.max_upload_bytes}

    return router
