"""The cost of the analyst's features at one size and at ten times that."""

import math
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import inputs
from benchmarks.measure import FACETELL, SCAN, Rows, measure_command
from facetell.provenance.credentials import CredentialReader
from tests.support.credentials import sign_media

CALIBRATION_PHOTO_COUNT = 22  # Ten times this is every distinct photo and portrait of the corpus.


def _measure_scaling(work: str, count: int, measure_seconds: Callable[[int], float]) -> list[str]:
    small, large = measure_seconds(count), measure_seconds(10 * count)
    result = f"{large / small:.1f} times the time"
    return [f"{work}: {10 * count:,} against {count:,}", f"{large:.2f} s", f"{small:.2f} s", result, "12 times"]


def _create_dataset(scratch_directory: Path, count: int) -> Path:
    """Return a directory whose `real` subdirectory holds `count` photos."""
    directory = scratch_directory / str(count)
    directory.mkdir(exist_ok=True)
    inputs.copy_images(directory / "real", count, "photos", "portraits")
    return directory


def measure_outputs(scratch_directory: Path, size: float) -> Rows:
    def measure_scan(count: int, option: str, name: str) -> float:
        output = scratch_directory / f"{count}-{name}"
        return measure_command(*SCAN, _create_dataset(scratch_directory, count), option, output).seconds

    def measure_verify(count: int) -> float:
        return measure_command(*FACETELL, "verify", scratch_directory / f"{count}-evidence").seconds

    count = math.ceil(20 * size)
    yield _measure_scaling("The report, photos", count, lambda n: measure_scan(n, "--report", "report.html"))
    yield _measure_scaling("`--evidence-dir`, photos", count, lambda n: measure_scan(n, "--evidence-dir", "evidence"))
    yield _measure_scaling("`verify`, photos", count, measure_verify)


def measure_calibrate(scratch_directory: Path, size: float) -> Rows:
    """The number of photos does not follow `size`, because fewer cannot support a threshold."""

    def measure_seconds(count: int) -> float:
        options = ("--false-alarms", "25%", "--out", scratch_directory / f"{count}-bundle")
        return measure_command(*FACETELL, "calibrate", _create_dataset(scratch_directory, count), *options).seconds

    yield _measure_scaling("`calibrate`, photos", CALIBRATION_PHOTO_COUNT, measure_seconds)


def measure_provenance(scratch_directory: Path, size: float) -> Rows:
    reader = CredentialReader()
    signed_photo = sign_media(inputs.copy_images(scratch_directory, 1, "portraits")[0].read_bytes())

    def measure_seconds(count: int) -> float:
        start_time = time.perf_counter()
        for _ in range(count):
            reader.read_provenance(signed_photo)
        return time.perf_counter() - start_time

    yield _measure_scaling("Content Credentials, signed photos", math.ceil(100 * size), measure_seconds)


BENCHMARKS: dict[str, Callable[[Path, float], Rows]] = {
    "outputs": measure_outputs,
    "calibrate": measure_calibrate,
    "provenance": measure_provenance,
}
