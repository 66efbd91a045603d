"""The split that a training run used, stored so that resuming and evaluating use the same one."""

from pathlib import Path

from facetell.datasets.manifest import parse_split
from facetell.datasets.tables import read_table, write_table

SPLIT_FILE = "split.csv"
_COLUMNS = ("dataset", "group", "split")

type SplitAssignment = dict[tuple[str, str], str]
"""The split of each (dataset, group). See `Selection` for how a row maps to its key."""


def write_assignment(path: Path, assignment: SplitAssignment) -> None:
    rows = (dict(zip(_COLUMNS, (*key, split), strict=True)) for key, split in sorted(assignment.items()))
    write_table(path, _COLUMNS, rows)


def read_assignment(path: Path) -> SplitAssignment:
    """Read raw cells, because a normalized group name such as "nan" is not a missing value here."""
    table = read_table(path, _COLUMNS)
    dataset, group, split = map(table.columns.index, _COLUMNS)
    return {(row[dataset], row[group]): parse_split(row[split], location) for location, row in table.iterate_raw_rows()}
