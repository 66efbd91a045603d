"""facetell verify"""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from facetell.cli.options import Model, RetinaFace, Timeout, TrustList, Workers
from facetell.execution.task import DEFAULT_TIMEOUT_SECONDS


def verify(
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS", exists=True, help="A .jsonl or .csv file, or an evidence directory.")
    ],
    root: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, file_okay=False, help="The directory that the files were moved to."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object per file.")] = False,
    model: Model = None,
    retinaface: RetinaFace = None,
    trust_list: TrustList = None,
    workers: Workers = None,
    timeout: Timeout = DEFAULT_TIMEOUT_SECONDS,
) -> None:
    """Scan files again with their recorded options, and list what differs."""
    from facetell.batch import verification, verification_output
    from facetell.batch.evidence import find_altered_files
    from facetell.batch.scan_task import ScanTask
    from facetell.execution.executors import create_executor
    from facetell.progress import get_results_console, messages

    records = verification.read_records(results)
    paths = verification.locate_files(records, results, root)
    console = get_results_console()
    status_counts: Counter[verification.VerificationStatus] = Counter()
    task = ScanTask(model, retinaface, trust_list).pin_model()
    with create_executor(task, len(records), workers, timeout_seconds=timeout) as executor:
        model_summary = executor.wait_until_ready()
        for item in verification.verify_records(executor, records, paths):
            status_counts[item.status] += 1
            verification_output.print_verification(console, item, as_json)
    altered_files = find_altered_files(results) if results.is_dir() else []
    hints = verification_output.create_hints(records, model_summary)
    verification_output.print_summary(messages if as_json else console, status_counts, altered_files, hints)
    sys.exit(1 if altered_files or set(status_counts) != {verification.VerificationStatus.REPRODUCED} else 0)
