"""Speed of scanning and preparing. Each benchmark takes a scratch directory and the fraction of its full size."""

import json
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import facetell
from benchmarks import inputs
from benchmarks.measure import (
    FACETELL,
    ROOT,
    SCAN,
    Measurement,
    Rows,
    get_corpus_directory,
    measure_command,
    run_server,
)
from facetell.datasets.manifest import read_manifest
from facetell.media.sampling import select_even_indices

BASELINES = ROOT / "benchmarks" / "baselines"
USUAL_SCAN = [sys.executable, BASELINES / "usual_scan.py"]
VIDEO_1080P, VIDEO_480P = "anndvqgoko.mp4", "youtube/c23/videos/720.mp4"
PHOTO_BASELINE_STRIDE = 17


def _format_measurement(measurement: Measurement) -> str:
    return f"{measurement.seconds:.1f} s, {measurement.megabytes:,.0f} MB"


def _create_speedup_row(work: str, actual: Measurement, baseline: Measurement, goal: str) -> list[str]:
    speedup, memory_ratio = baseline.seconds / actual.seconds, actual.megabytes / baseline.megabytes
    result = f"{speedup:.1f} times faster, {memory_ratio:.0%} of the memory"
    return [work, _format_measurement(actual), _format_measurement(baseline), result, goal]


def _measure_median(*command: object) -> Measurement:
    return sorted((measure_command(*command) for _ in range(3)), key=lambda run: run.seconds)[1]


def _select_videos(size: float) -> list[Path]:
    videos = inputs.list_videos()
    return [videos[index] for index in select_even_indices(len(videos), math.ceil(len(videos) * size))]


def _create_720p_videos(scratch_directory: Path, *durations: float) -> list[Path]:
    source = inputs.transcode_to_720p(inputs.find_video(VIDEO_1080P), scratch_directory / "source.mp4")
    return [inputs.loop_video(source, scratch_directory / f"{seconds}.mp4", seconds) for seconds in durations]


def measure_videos(scratch_directory: Path, size: float) -> Rows:
    videos = _select_videos(size)
    scan, work = measure_command(*SCAN, *videos), f"Scan {len(videos)} videos"
    yield _create_speedup_row(f"{work}, 480p to 1080p", scan, measure_command(*USUAL_SCAN, *videos), "15 times, 1 GB")
    decoding = measure_command(sys.executable, BASELINES / "decode_only.py", *videos)
    result = f"{scan.seconds / decoding.seconds:.1f} times the time"
    yield [f"{work}, against decoding alone", *map(_format_measurement, (scan, decoding)), result, "2 times"]


def measure_single_videos(scratch_directory: Path, size: float) -> Rows:
    for name, resolution, goal in ((VIDEO_480P, "480p", "12 times"), (VIDEO_1080P, "1080p", "10 times")):
        path = inputs.find_video(name)
        scan, baseline = _measure_median(*SCAN, path), measure_command(*USUAL_SCAN, path)
        yield _create_speedup_row(f"Scan one {resolution} video", scan, baseline, goal)


def measure_photos(scratch_directory: Path, size: float) -> Rows:
    """The baseline scans a sample, and its time after start-up is scaled to all photos."""
    photos = inputs.copy_images(scratch_directory, math.ceil(1000 * size), "photos", "portraits")
    sample = photos[::PHOTO_BASELINE_STRIDE]
    run = measure_command(*USUAL_SCAN, *sample)
    baseline = Measurement(run.seconds + float(run.output) * (len(photos) / len(sample) - 1), run.megabytes, "")
    work = f"Scan {len(photos):,} photos (baseline scaled from {len(sample)})"
    yield _create_speedup_row(work, measure_command(*SCAN, scratch_directory), baseline, "10 times")


def measure_cold_start(scratch_directory: Path, size: float) -> Rows:
    photo = ROOT / "examples" / "grace-hopper.jpg"
    scan, baseline = _measure_median(*SCAN, photo), measure_command(*USUAL_SCAN, photo)
    yield _create_speedup_row("Scan one photo from a cold start", scan, baseline, "6 times")
    help_seconds = _measure_median(*FACETELL, "--help").seconds
    import_seconds = _measure_median(sys.executable, "-c", "import torch").seconds
    times = [f"{seconds:.2f} s" for seconds in (help_seconds, import_seconds)]
    yield ["`--help`, against importing PyTorch", *times, f"{help_seconds / import_seconds:.0%} of the time", "25%"]


def measure_long_video(scratch_directory: Path, size: float) -> Rows:
    """The duration does not follow `size`. The one-minute scan shows whether memory is flat."""
    short, long = (measure_command(*SCAN, path) for path in _create_720p_videos(scratch_directory, 60, 600))
    result = (
        f"{600 / long.seconds:.1f} times real time, {long.megabytes / short.megabytes:.0%} of the memory, "
        f"gaps up to {json.loads(long.output)['coverage']['max_gap_seconds']:.2f} s"
    )
    goal = "20 times, flat memory, 2 s"
    yield ["Ten minutes of 720p, against one minute", *map(_format_measurement, (long, short)), result, goal]


def measure_dense_scan(scratch_directory: Path, size: float) -> Rows:
    scan = measure_command(*SCAN, "--dense", *_create_720p_videos(scratch_directory, 60))
    result = f"{60 / scan.seconds:.1f} times real time"
    yield ["`--dense` on 720p, against its length", _format_measurement(scan), "60 s", result, "3 times"]


def _measure_seconds_per_file(scan_file: Callable[[Path], object], paths: list[Path]) -> float:
    start_time = time.perf_counter()
    for path in paths:
        scan_file(path)
    return (time.perf_counter() - start_time) / len(paths)


def measure_interfaces(scratch_directory: Path, size: float) -> Rows:
    """Scan one file at a time through each interface. The command's time per file excludes its start-up."""
    photos = sorted((get_corpus_directory() / "photos").iterdir())[: math.ceil(30 * size)]
    paths_by_kind = {"photos": photos, "videos": inputs.list_videos()[: math.ceil(4 * size)]}
    with run_server() as (client, _):
        interfaces: dict[str, Callable[[Path], object]] = {
            "Python API": facetell.Scanner().scan,
            "HTTP API": lambda path: client.post("/v1/scan", files={"file": path.read_bytes()}).raise_for_status(),
        }
        for kind, paths in paths_by_kind.items():
            once, thrice = (measure_command(*SCAN, "--workers", 1, *paths * repeats).seconds for repeats in (1, 3))
            command_seconds = (thrice - once) / 2 / len(paths)
            for name, scan_file in interfaces.items():
                seconds = statistics.median(_measure_seconds_per_file(scan_file, paths) for _ in range(3))
                times = [f"{1000 * value:.0f} ms" for value in (seconds, command_seconds)]
                result = f"{seconds / command_seconds - 1:+.0%}"
                yield [f"{name} on {kind}, against the command", *times, result, "within 15%"]


def measure_prepare(scratch_directory: Path, size: float) -> Rows:
    """Always prepares every video. DLIB_PYTHON names a Python that has dlib and OpenCV, if this one does not."""
    videos, output_directory = inputs.list_videos(), scratch_directory / "crops"
    python = os.environ.get("DLIB_PYTHON", sys.executable)
    actual = measure_command(*FACETELL, "prepare", get_corpus_directory() / "videos", "--out", output_directory)
    baseline = measure_command(python, BASELINES / "dlib_prepare.py", scratch_directory, *videos)
    yield [
        f"Prepare {len(videos)} videos, against dlib",
        f"{actual.seconds:.1f} s, {len(read_manifest(output_directory / 'manifest.csv'))} faces",
        f"{baseline.seconds:.1f} s, {int(baseline.output)} faces",
        f"{baseline.seconds / actual.seconds:.1f} times faster",
        "15 times",
    ]


BENCHMARKS: dict[str, Callable[[Path, float], Rows]] = {
    "videos": measure_videos,
    "single_videos": measure_single_videos,
    "photos": measure_photos,
    "cold_start": measure_cold_start,
    "long_video": measure_long_video,
    "dense": measure_dense_scan,
    "interfaces": measure_interfaces,
    "prepare": measure_prepare,
}
