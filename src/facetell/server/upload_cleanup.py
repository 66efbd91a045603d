"""A child process that deletes a server's uploads when the server exits, also after SIGKILL or a crash.

It runs as a script, with the standard library only: `upload_cleanup.py DIRECTORY PREFIX`.
"""

import sys
from pathlib import Path

if __name__ == "__main__":
    directory, prefix = sys.argv[1:]
    sys.stdin.buffer.read()  # Returns at EOF: the operating system closes the pipe when the server exits.
    for path in Path(directory).glob(f"{prefix}*"):
        path.unlink(missing_ok=True)
