"""Digests of the user's source code, which are part of a run's identity."""

import ast
import hashlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec
from pathlib import Path

from facetell.errors import SettingsError
from facetell.references import import_object, is_custom_name
from facetell.training.recipe import Recipe

# Each module's syntax tree as first read. An edit has no effect until the module is reloaded, which replaces its spec.
_parsed_modules: dict[str, tuple[ModuleSpec, ast.Module]] = {}


def _find_source_spec(module_name: str) -> ModuleSpec | None:
    """Return the spec of `module_name` if it is a module with a Python source file."""
    spec = None
    if module_name == "__main__":  # A script has no spec of its own.
        spec = ModuleSpec(module_name, None, origin=getattr(sys.modules[module_name], "__file__", None))
    else:
        with suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(module_name)
    return spec if spec and (spec.origin or "").endswith(".py") else None


def _is_library(package_name: str) -> bool:
    """Return whether the top-level `package_name` is facetell, part of Python, installed, or absent."""
    if package_name == "facetell" or package_name in sys.stdlib_module_names:
        return True
    if not (spec := importlib.util.find_spec(package_name)):
        return True
    path = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
    return path.is_relative_to(sysconfig.get_path("purelib")) or bool(
        {"site-packages", "dist-packages"} & {*path.parts}
    )


def _parse_module(spec: ModuleSpec) -> ast.Module:
    if spec.name not in _parsed_modules or _parsed_modules[spec.name][0] is not spec:
        _parsed_modules[spec.name] = spec, ast.parse(Path(spec.origin or "").read_bytes())
    return _parsed_modules[spec.name][1]


def _iterate_imported_names(tree: ast.Module, package: str | None) -> Iterator[str]:
    """Yield the absolute name of everything that `tree` imports, including names that are not modules."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base_name = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield base_name
            yield from (f"{base_name}.{alias.name}" for alias in node.names)


def compute_user_code_digests(recipe: Recipe) -> dict[str, str]:
    """Return the SHA-256 of each module that `recipe` names, and of the user's modules that those import.

    Comments and formatting do not affect a digest. Installed libraries are not followed.
    """
    kinds = {recipe.network.name: "network", recipe.optim.name: "optimiser"}
    kinds |= dict.fromkeys(recipe.augment.custom, "augmentation")
    pending_names, digests = [], {}
    for name in filter(is_custom_name, kinds):
        import_object(name, kinds[name])
        if not _find_source_spec(module_name := name.partition(":")[0]):
            raise SettingsError(f"the {kinds[name]} '{name}' must be defined in a .py file, for the run to record it")
        pending_names.append(module_name)
    named_packages = {name.partition(".")[0] for name in pending_names} - {"facetell", "torch", "timm"}
    while pending_names:
        module_name = pending_names.pop()
        package_name = module_name.partition(".")[0]
        if module_name in digests or (package_name not in named_packages and _is_library(package_name)):
            continue
        if spec := _find_source_spec(module_name):
            tree = _parse_module(spec)
            digests[module_name] = hashlib.sha256(ast.unparse(tree).encode()).hexdigest()
            pending_names += _iterate_imported_names(tree, spec.parent)
    return dict(sorted(digests.items()))
