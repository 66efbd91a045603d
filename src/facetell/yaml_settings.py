"""Reads settings from YAML files, and dotted overrides from the command line."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from facetell.errors import SettingsError
from facetell.settings import apply_overrides, validate_settings


class _Loader(yaml.SafeLoader):
    """Rejects duplicate keys, of which PyYAML keeps the last, and disables YAML 1.1's octal and base-60 numbers."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen_keys = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen_keys:
                    raise yaml.MarkedYAMLError(None, None, f"'{key.value}' is set twice", key.start_mark)
                seen_keys.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_integer(self, node: yaml.ScalarNode) -> int | str:
        if ":" in node.value:
            return str(node.value)
        digits = node.value.replace("_", "")
        return int(digits) if digits.lstrip("+-").isdecimal() else self.construct_yaml_int(node)

    def construct_float(self, node: yaml.ScalarNode) -> float | str:
        return str(node.value) if ":" in node.value else self.construct_yaml_float(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_float)


def _parse_yaml(text: str | bytes, origin: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.reader.ReaderError as error:
        raise SettingsError(
            f"{origin} is not UTF-8 text ({error.reason} at offset {error.position}); save it as UTF-8"
        ) from error
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError) as error:
        # PyYAML raises the built-in errors where a value does not match its tag.
        raise SettingsError(f"{origin} is not valid YAML: {error}") from error


def _merge_mappings(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    return dict(base) | {
        key: _merge_mappings(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }


def read_yaml(path: Path, _ancestors: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Return the settings in `path`, merged over those of the file that its `extends` key names."""
    values = _parse_yaml(path.read_bytes(), path)
    if not isinstance(values, dict):
        raise SettingsError(f"{path} must hold 'name: value' settings")
    if (base := values.pop("extends", None)) is None:
        return values
    if not isinstance(base, str) or "\0" in base or path.resolve() in _ancestors:
        raise SettingsError(f"{path}: extends must name another recipe, without a cycle")
    return _merge_mappings(read_yaml(path.parent / base, (*_ancestors, path.resolve())), values)


def parse_overrides(overrides: Iterable[str]) -> dict[str, Any]:
    """Parse arguments such as `optim.rate=1e-3` into a mapping from dotted keys to values."""
    parsed = {}
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals:
            raise SettingsError(f"'{override}' is not of the form key=value")
        parsed[key.strip()] = _parse_yaml(value, f"'{override}'")
    return parsed


def load_settings[S: BaseModel](model: type[S], path: Path, overrides: Mapping[str, Any] | None = None) -> S:
    """Build `model` from its defaults, then the YAML file at `path`, then `overrides`."""
    return validate_settings(model, apply_overrides(read_yaml(path), overrides or {}), path)
