import csv
import math
import os
import random
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
from PIL import Image

from facetell.files import compute_sha256
from tests.support.bundles import FORMAT_1_BUNDLE
from tests.support.commands import parse_json_lines, run_command, start_command, wait_until
from tests.support.media import HOPPER_FILE

FILE_COUNT = 400
KILL_COUNT = 20

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs process groups and resource limits")


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    """Distinct images without faces, which are quick to scan."""
    directory = tmp_path_factory.mktemp("inputs")
    for index in range(FILE_COUNT):
        Image.new("RGB", (200 + index, 200), "gray").save(directory / f"{index:03}.png")
    return directory


def count_lines(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def test_twenty_kills_and_resumes_from_other_directories_leave_one_row_per_file(input_directory, tmp_path):
    output, generator = tmp_path / "results.csv", random.Random(0)
    arguments = "--output", output, "--resume", "--workers", 1, "--model", FORMAT_1_BUNDLE
    for _ in range(KILL_COUNT):
        directory = generator.choice([tmp_path, input_directory, input_directory.parent])
        process = start_command("scan", os.path.relpath(input_directory, directory), *arguments, cwd=directory)
        # Some kills come during start-up or the check of stored rows, and the others after a few new rows.
        deadline = time.monotonic() + generator.choice([generator.uniform(0, 1), math.inf])
        line_count = count_lines(output) + generator.randint(1, 8)
        wait_until(lambda: time.monotonic() > deadline or count_lines(output) >= line_count, process)  # noqa: B023
        process.kill()
        process.communicate()
    assert 1 < count_lines(output) <= FILE_COUNT
    assert f"{FILE_COUNT} no face" in run_command("scan", input_directory, *arguments).stdout
    with output.open(encoding="utf-8-sig") as file:
        actual = [(row["file_uri"], row["sha256"], row["verdict"]) for row in csv.DictReader(file)]
    assert actual == [(path.as_uri(), compute_sha256(path), "no_face") for path in sorted(input_directory.iterdir())]


@posix_only
@pytest.mark.parametrize("phase", ["starting", "scanning"])
def test_interrupt_exits_quietly_without_a_report(input_directory, tmp_path, phase):
    output, report = tmp_path / "results.jsonl", tmp_path / "report.html"
    # A test runner in the background of a shell passes on an ignored SIGINT.
    options = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    process = start_command("scan", input_directory, "--output", output, "--report", report, **options)
    if phase == "starting":
        wait_until(lambda: len(psutil.Process(process.pid).children()) >= 2, process)
    else:
        wait_until(lambda: count_lines(output) >= 3, process)
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate()[1].strip() in ("", "Aborted!", "Aborted.")
    assert count_lines(output) < FILE_COUNT and not report.exists()


def test_resumed_report_shows_every_file(tmp_path):
    arguments = "scan", ".", "--output", "results.jsonl", "--resume", "--report", "report.html"
    for name in ("first.jpg", "second.jpg"):
        shutil.copy(HOPPER_FILE, tmp_path / name)
        run_command(*arguments, cwd=tmp_path)
    assert count_lines(tmp_path / "results.jsonl") == 2
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count('<article class="file') == 2


@posix_only
def test_full_disk_leaves_whole_lines_and_no_report(input_directory, tmp_path):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    output = tmp_path / "results.jsonl"
    process = run_command("scan", input_directory, "--output", output, status=1, preexec_fn=limit_file_size)
    assert "File too large" in process.stderr
    assert 0 < len(parse_json_lines(output.read_text())) < FILE_COUNT
    run_command("scan", HOPPER_FILE, "--report", tmp_path / "r.html", status=1, preexec_fn=limit_file_size)
    assert list(tmp_path.iterdir()) == [output]


@pytest.mark.parametrize("flags", [["--json"], []])
def test_closed_pipe_exits_quietly(input_directory, flags):
    process = start_command("scan", input_directory, "--workers", 1, *flags, stdout=subprocess.PIPE)
    process.stdout.readline()
    process.stdout.close()
    assert process.stderr.read() == ""
    process.wait()
