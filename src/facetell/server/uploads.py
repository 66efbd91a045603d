"""Temporary files that hold uploads until their scans end."""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from facetell.server import upload_cleanup


class UploadStore:
    """Owner-only files in the system's temporary directory. A cleanup process deletes those left at exit."""

    def __init__(self) -> None:
        self._directory = Path(tempfile.gettempdir())
        self._prefix = f"facetell-upload-{secrets.token_hex(8)}-"
        # A new session (on Windows, no console) keeps the terminal's SIGINT and SIGHUP from the cleanup process.
        self._cleanup_process = subprocess.Popen(
            [sys.executable, "-I", "-S", upload_cleanup.__file__, self._directory, self._prefix],
            stdin=subprocess.PIPE,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    def create_file(self) -> Path:
        """Create an empty file, and the temporary directory if it has been deleted since startup."""
        self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, path = tempfile.mkstemp(prefix=self._prefix, dir=self._directory)
        os.close(descriptor)
        return Path(path)

    def delete_file(self, path: Path) -> None:
        with suppress(FileNotFoundError, PermissionError):  # Windows cannot delete a file that a worker has open.
            path.unlink()

    def close(self) -> None:
        """Delete every remaining upload."""
        self._cleanup_process.communicate()
