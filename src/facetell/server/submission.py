"""Reads a multipart upload and starts its job."""

import re
import shutil
from typing import Any
from urllib.parse import unquote

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from facetell.batch.scan_task import ScanRequest
from facetell.pipeline.options import EvidenceLevel
from facetell.server.jobs import Job, JobQueue
from facetell.server.parameters import ScanParameters, parse_scan_options

MAX_FORM_FIELD_COUNT = 16
MAX_FORM_FIELD_BYTES = 4096


def describe_upload_route() -> dict[str, Any]:
    """Return a route's OpenAPI arguments. FastAPI cannot infer them: the body is read after a slot is reserved."""
    options = ScanParameters.model_json_schema()["properties"]
    name = {"type": "string", "description": "The result's path. Default: the upload's file name."}
    properties = {"file": {"type": "string", "format": "binary"}, "name": name, **options}
    form_schema = {"type": "object", "required": ["file"], "properties": properties}
    return {
        "openapi_extra": {
            "parameters": [
                {"name": key, "in": "query", "explode": False, "schema": schema} for key, schema in options.items()
            ],
            "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form_schema}}},
        },
        "responses": {
            408: {"description": "The upload stalled"},
            413: {"description": "The upload is too large"},
            422: {"description": "The file is missing, or an option is unknown or invalid"},
            429: {"description": "The queue is full"},
        },
    }


def _decode_file_name(file_name: str) -> str:
    """Undo the three escapes that the HTML standard, and curl, apply to multipart file names."""
    return re.sub("%22|%0A|%0D", lambda match: unquote(match[0]), file_name)


async def _store_upload(request: Request, job: Job, evidence: EvidenceLevel) -> ScanRequest:
    async with request.form(max_files=1, max_fields=MAX_FORM_FIELD_COUNT, max_part_size=MAX_FORM_FIELD_BYTES) as form:
        if not isinstance(upload := form.get("file"), UploadFile):
            raise HTTPException(422, "Send the photo or video as a multipart form field named 'file'.")
        fields = [(key, str(value)) for key, value in form.multi_items() if value is not upload and key != "name"]
        options = parse_scan_options([*request.query_params.multi_items(), *fields])
        with job.upload_path.open("r+b") as file:
            await run_in_threadpool(shutil.copyfileobj, upload.file, file)
        name = str(form.get("name") or _decode_file_name(upload.filename or ""))
        return ScanRequest(job.upload_path, name, options, evidence)


async def submit_upload(queue: JobQueue, request: Request, evidence: EvidenceLevel) -> Job:
    parse_scan_options(request.query_params.multi_items())  # Fails before a large body is read.
    try:
        with queue.reserve_slot() as job:
            queue.start_job(job, await _store_upload(request, job, evidence))
            return job
    except ClientDisconnect as error:
        raise HTTPException(400, "The client disconnected during the upload.") from error
    except OSError as error:
        raise HTTPException(507, f"The upload cannot be stored: {error.strerror}.") from error
