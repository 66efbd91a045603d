"""Runs a program in a network namespace that has only loopback, and lists its attempts to leave it."""

import ipaddress
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import facetell

REPOSITORY = Path(__file__).parents[2]
NAME_SERVICE_PORTS = {53, 853, 5353, 5355}
# The empty /run hides the sockets of name-service daemons, which would resolve names outside the namespace.
NAMESPACE = [
    *("unshare", "--map-root-user", "--net", "--mount", "sh", "-c"),
    'ip link set lo up && mount -t tmpfs tmpfs /run && exec "$@"',
    "sh",
]
SOCKET_ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\)[^"}]*"([^"]+)"')


def is_loopback(address):
    return ipaddress.ip_address(address).is_loopback


def find_network_attempts(trace):
    """Return the lines of strace's output that address a name server, or a host other than loopback."""
    return [
        line
        for line in trace.splitlines()
        if any(int(port) in NAME_SERVICE_PORTS or not is_loopback(host) for port, host in SOCKET_ADDRESS.findall(line))
    ]


def run_offline(arguments, directory):
    """Run Python with `arguments`, assert that it succeeds without a network attempt, and return its output.

    The environment is minimal, so that no proxy or telemetry switch of the caller hides an attempt.
    """
    if not all(map(shutil.which, ("unshare", "ip", "strace"))):
        pytest.skip("needs unshare, ip and strace")
    if error := subprocess.run([*NAMESPACE, "true"], capture_output=True, text=True).stderr:
        pytest.skip(f"needs a network namespace: {error.strip()}")
    home, trace_path = directory / "home", directory / "trace.txt"
    home.mkdir()
    python_path = os.pathsep.join(map(str, (Path(facetell.__file__).parents[1], REPOSITORY)))
    tracer = ["strace", "-f", "-qq", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-o", trace_path]
    process = subprocess.run(
        [*NAMESPACE, *tracer, sys.executable, *arguments],
        env={"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONPATH": python_path},
        cwd=directory,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    attempts = find_network_attempts(trace_path.read_text())
    assert not attempts, attempts[:5]
    # ONNX Runtime's telemetry stores its device id at once, but resolves its host only in a longer run.
    stored_files = [path for path in home.rglob("*") if path.is_file()]
    assert all({"facetell", ".ray"} & set(path.relative_to(home).parts) for path in stored_files), stored_files
    return process.stdout
