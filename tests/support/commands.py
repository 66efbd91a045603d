"""The command line, as users run it."""

import json
import subprocess
import sys
import time

COMMAND = [sys.executable, "-m", "facetell"]


def run_command(*arguments, status=0, **options):
    """Run facetell to its end, and assert its exit `status` and the absence of a traceback."""
    options = {"capture_output": True, "encoding": "utf-8", "timeout": 600} | options
    process = subprocess.run([*COMMAND, *map(str, arguments)], **options)
    assert "Traceback" not in process.stderr, process.stderr
    assert process.returncode == status, process.stdout + process.stderr
    return process


def start_command(*arguments, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "encoding": "utf-8"} | options
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **options)


def parse_json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def wait_until(condition, process=None, timeout_seconds=300):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert process is None or process.poll() is None, f"the process exited early: {process.stderr.read()}"
        assert time.monotonic() < deadline, f"the condition is false after timeout_seconds={timeout_seconds}"
        time.sleep(0.01)


def measure_peak_megabytes(code):
    """Return the peak memory of a new interpreter that runs `code`. Linux only."""
    report = "\nprint(next(line.split()[1] for line in open('/proc/self/status') if 'VmHWM' in line))"
    return int(subprocess.check_output([sys.executable, "-c", code + report], text=True).split()[-1]) / 1000
