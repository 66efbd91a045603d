"""Matching typed paths to the names on disk."""

import os
import unicodedata
from pathlib import Path


def match_unicode_form(path: Path) -> Path:
    """Return `path` with each name's accents composed or decomposed as on disk; composed where it does not exist."""
    if str(path).isascii() or os.path.lexists(path) or path == path.parent:
        return path
    parent = match_unicode_form(path.parent)
    composed, decomposed = (parent / unicodedata.normalize(form, path.name) for form in ("NFC", "NFD"))
    return next(filter(os.path.lexists, (parent / path.name, decomposed)), composed)
