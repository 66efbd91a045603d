"""Keeps two scans from writing to the same output."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from facetell.errors import SettingsError


@contextmanager
def lock_output(path: Path) -> Iterator[None]:
    """Hold an operating-system lock for `path`, which ends with the process however that exits."""
    from filelock import FileLock, Timeout

    target = path.resolve()
    lock_path = target.with_name(f".{target.name}.lock")
    lock = FileLock(lock_path, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise SettingsError(f"another scan is writing to {path}. Wait for it, or choose another name.") from None
    try:
        yield
    finally:
        # filelock detects a lock file that was unlinked by its holder. On Windows it unlinks the file itself.
        with suppress(OSError):
            lock_path.unlink()
        lock.release()
