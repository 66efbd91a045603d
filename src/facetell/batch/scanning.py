"""Runs scan requests on an executor, with a progress bar."""

from collections.abc import Iterator, Sequence

from facetell.batch.scan_task import ScanRequest
from facetell.execution.task import Executor
from facetell.pipeline.results import ScanOutput
from facetell.progress import create_progress_bar


def scan_files(executor: Executor[ScanRequest, ScanOutput], requests: Sequence[ScanRequest]) -> Iterator[ScanOutput]:
    """Yield the outputs in the order of `requests`. The bar also advances within a video."""
    fractions: dict[int, float] = {}
    with create_progress_bar() as progress_bar:
        task_id = progress_bar.add_task("Scanning", total=len(requests))

        def update_progress(request: ScanRequest, fraction: float) -> None:
            progress_bar.advance(task_id, fraction - fractions.get(id(request), 0))
            fractions[id(request)] = fraction

        for request, output in zip(requests, executor.map(requests, update_progress), strict=True):
            update_progress(request, 1)
            fractions.pop(id(request), None)
            yield output
