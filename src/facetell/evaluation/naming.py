"""Row names for the models and scores files that a user lists."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

type Reference = str | os.PathLike[str]

type References = Reference | Sequence[Reference] | Mapping[str, Reference | Sequence[Reference]]
"""Paths, each optionally as `NAME=PATH`, or paths by name. Those with one name are seeds of one detector."""


def list_references(references: Reference | Sequence[Reference]) -> list[str]:
    if isinstance(references, str | os.PathLike):
        return [os.fspath(references)]
    return [os.fspath(reference) for reference in references]


def parse_references(references: References) -> list[tuple[str | None, str]]:
    """Return (name, path) pairs, with None where no name was given."""
    if isinstance(references, Mapping):
        return [(name, path) for name, paths in references.items() for path in list_references(paths)]
    pairs: list[tuple[str | None, str]] = []
    for text in list_references(references):
        name, _, path = text.partition("=")
        pairs.append((name, path) if name and path and not Path(text).exists() else (None, text))
    return pairs


def assign_row_names(entries: Sequence[tuple[str | None, str, str]]) -> list[str]:
    """Return a name for each (given name, default name, path). A default that is not unique becomes the path."""
    name_counts = Counter(given_name or default_name for given_name, default_name, _ in entries)
    return [
        given_name or (default_name if name_counts[default_name] == 1 else path)
        for given_name, default_name, path in entries
    ]
