"""Assembles the HTTP application."""

from fastapi import FastAPI, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from facetell.pipeline.results import ModelSummary
from facetell.server.api import create_api_router
from facetell.server.jobs import JobQueue
from facetell.server.middleware import AccessMiddleware, AccessPolicy
from facetell.server.page import create_page_router
from facetell.version import VERSION


def create_app(queue: JobQueue, model: ModelSummary, policy: AccessPolicy) -> FastAPI:
    app = FastAPI(
        title="facetell",
        version=VERSION,
        # FastAPI's documentation pages load scripts from other hosts, so only the schema is served.
        docs_url=None,
        redoc_url=None,
        # Otherwise environment variables can make FastAPI export OpenTelemetry data.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.add_middleware(AccessMiddleware, policy=policy)
    app.include_router(create_api_router(queue, model))
    app.include_router(create_page_router(queue, model, policy))

    @app.get("/healthz")
    async def get_health() -> dict[str, str]:
        return {"status": "ok", "model": model.identity}

    @app.get("/metrics", response_class=Response)
    async def get_metrics() -> Response:
        return Response(generate_latest(queue.metrics), media_type=CONTENT_TYPE_LATEST)

    return app
