"""Comparing names that people and spreadsheets spell in several ways."""

import functools
import re
import unicodedata

_LEADING_ZEROS = re.compile(r"(?<![\d.])0+(?=\d)")
_INTEGRAL_FLOAT = re.compile(r"^(\d+)\.0$")


def fold_spelling(name: str) -> str:
    """Return a key that ignores letter case and Unicode form."""
    return unicodedata.normalize("NFKC", name).casefold()


@functools.lru_cache(4096)
def normalize_identifier(name: str) -> str:
    """Return a key that also ignores zero padding, which spreadsheets remove, and the ".0" that pandas appends."""
    return _LEADING_ZEROS.sub("", _INTEGRAL_FLOAT.sub(r"\1", fold_spelling(name)))
