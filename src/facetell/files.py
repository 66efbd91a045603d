"""Atomic writes of files and directories, output path validation, and hashing."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from facetell.errors import SettingsError


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a hidden temporary path for a file or directory, and rename it to `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield temporary_path
        if temporary_path.is_dir() and path.is_dir():
            path.rmdir()  # Fails unless it is empty. Windows cannot rename over a directory.
        temporary_path.replace(path)
    finally:
        if temporary_path.is_dir():
            shutil.rmtree(temporary_path)
        temporary_path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: Path, values: object) -> None:
    """Dataclasses are written as objects."""
    write_text(path, json.dumps(values, indent=2, default=asdict) + "\n")


def choose_output_directory(requested_directory: Path | None, kind: str) -> Path:
    """Return `requested_directory`, which must be absent or empty, or if it is None a new one under `runs/kind`."""
    directory = requested_directory or Path("runs", kind, time.strftime("%Y-%m-%d-%H%M%S"))
    validate_output_path(directory)
    return directory.resolve() if not directory.name else directory


def validate_output_path(path: Path, advice: str = "Choose another path, or remove it.") -> None:
    """Raise SettingsError unless `path` is absent or an empty directory."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise SettingsError(f"{path} already exists. {advice}")


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
