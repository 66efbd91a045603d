"""facetell audit"""

import json
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from facetell.cli.options import Crops


def audit(
    manifest: Crops, as_json: Annotated[bool, typer.Option("--json", help="Print every finding as JSON.")] = False
) -> None:
    """Look for leaks between splits and for shortcuts. Exits with 1 if it finds any."""
    from facetell.datasets.audit import audit_samples
    from facetell.datasets.directories import get_dataset_root, read_samples
    from facetell.text_tables import TextTable

    report = audit_samples(read_samples(manifest), get_dataset_root(manifest))
    if as_json:
        print(json.dumps(asdict(report) | {"problems": report.problems}))
    else:
        conclusion = TextTable("Problems" if report.problems else "No leak or shortcut found", [], [], report.problems)
        for table in (*report.create_tables(), conclusion):
            table.show()
    sys.exit(1 if report.problems else 0)
