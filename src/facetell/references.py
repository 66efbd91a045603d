"""Resolves the `module:name` references by which a recipe names the user's code."""

import pkgutil
from typing import Any

from facetell.errors import SettingsError


def is_custom_name(name: str) -> bool:
    return ":" in name


def import_object(name: str, kind: str) -> Any:
    """Return the object that `name` refers to. `kind` describes it in the error message."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise SettingsError(f"cannot import the {kind} '{name}': {error}") from error
