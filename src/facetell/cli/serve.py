"""facetell serve"""

from contextlib import closing
from typing import Annotated

import typer

from facetell.cli.options import Model, RetinaFace, TrustList, Workers


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The TCP port; 0 selects a free one.")] = 8000,
    token: Annotated[str | None, typer.Option(envvar="FACETELL_TOKEN", help="The bearer token to require.")] = None,
    allow_host: Annotated[list[str] | None, typer.Option(help="A host name to accept. Repeatable.")] = None,
    max_upload: Annotated[int, typer.Option(min=1, metavar="MB", help="The maximum size of an upload.")] = 2000,
    upload_timeout: Annotated[
        float, typer.Option(min=1, metavar="SECONDS", help="Abort an upload that stalls for this long.")
    ] = 30,
    queue: Annotated[int, typer.Option(min=1, help="The maximum number of unfinished scans.")] = 16,
    model: Model = None,
    retinaface: RetinaFace = None,
    trust_list: TrustList = None,
    workers: Workers = None,
) -> None:
    """Serve the upload page and the HTTP API."""
    import socket

    from facetell.batch.scan_task import ScanTask
    from facetell.execution.pool import Pool, get_default_worker_count
    from facetell.parallel import get_core_count
    from facetell.progress import messages
    from facetell.server.app import create_app
    from facetell.server.jobs import JobQueue
    from facetell.server.middleware import AccessPolicy
    from facetell.server.runner import run_server

    policy = AccessPolicy(host, token, tuple(allow_host or ()), max_upload * 10**6, upload_timeout)
    task = ScanTask(model, retinaface, trust_list).pin_model()
    family, url_host = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    with (
        socket.create_server((host, port), family=family) as listener,
        closing(Pool(task, workers or get_default_worker_count(), get_core_count())) as pool,
        closing(JobQueue(pool, queue)) as job_queue,
    ):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = create_app(job_queue, pool.wait_until_ready(), policy)
        messages.print(f"Serving on http://{url_host}:{listener.getsockname()[1]}/ (Ctrl-C stops)", soft_wrap=True)
        run_server(app, listener, on_shutdown=job_queue.stop)
