"""Validated settings, with dotted overrides."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from facetell.errors import SettingsError
from facetell.paths import match_unicode_form


class Settings(BaseModel):
    """An immutable model that rejects unknown keys and suggests the closest known one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _validate_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(format_unknown_name("setting", str(key), cls.model_fields))
        return values


def format_unknown_name(kind: str, name: str, choices: Iterable[str]) -> str:
    """Return the error message for a `name` that is not in `choices`."""
    spellings = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(name.lower(), spellings, n=1)
    hint = f"did you mean '{spellings[matches[0]]}'?" if matches else f"choose from {', '.join(spellings.values())}"
    return f"unknown {kind} '{name}'; {hint}"


def _expand_path(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if re.search(r"[\x00-\x1f\x85\u2028\u2029]", value):
        raise ValueError(
            f"the path {value!r} has a control character; YAML reads backslashes in double quotes as escapes, "
            "so use / or single quotes"
        )
    expanded = os.path.expandvars(value)
    if unset := re.search(r"\$\{(\w+)\}", expanded):
        raise ValueError(f"the environment variable {unset[1]} is not set")
    expanded = os.path.expanduser(expanded.replace("\\", "/"))  # noqa: PTH111 - Path's raises on "~name"
    return match_unicode_form(Path(expanded))


UserPath = Annotated[Path, BeforeValidator(_expand_path)]
"""A path in a recipe, in which `~` and `${VARIABLE}` are expanded."""


def apply_overrides(values: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of nested `values` in which each dotted key has its new value."""
    result = dict(values)
    for dotted, value in overrides.items():
        key, _, rest = dotted.partition(".")
        if rest:
            inner = result.get(key) or {}
            if not isinstance(inner, Mapping):
                raise SettingsError(f"cannot set '{dotted}': '{key}' is not a mapping")
            value = apply_overrides(inner, {rest: value})
        result[key] = value
    return result


def validate_settings[S: BaseModel](model: type[S], values: Any, origin: object) -> S:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, detail['loc']))}: {detail['msg'].removeprefix('Value error, ')}".lstrip(": ")
            for detail in error.errors()
        )
        raise SettingsError(f"{origin}: {'; '.join(problems)}") from error
