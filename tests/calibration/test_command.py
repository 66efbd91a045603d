"""`facetell calibrate` on a linear bundle, with forgeries that differ from the reals only in a colour cast."""

import os
import shutil

import numpy as np
import pytest

from facetell import Scanner
from facetell.calibration.replay import replay_decision
from facetell.faces.quality import measure_quality
from facetell.inference.adjustment import ReliabilityModel
from facetell.inference.bundle import CARD, open_bundle
from facetell.inference.card import write_card
from facetell.pipeline.options import ScanOptions
from tests.support.bundles import FORMAT_1_BUNDLE
from tests.support.commands import run_command
from tests.support.media import HOPPER, save_image

FACE = HOPPER[60:290, 80:310].astype(float)
RATE_OPTIONS = ("--cropped", "--workers", 1, "--false-alarms", "10%", "--misses", "0.1")


@pytest.fixture(scope="module")
def bundle_directory(tmp_path_factory):
    """The stored linear bundle, with a reliability model that shrinks every logit."""
    directory = shutil.copytree(FORMAT_1_BUNDLE, tmp_path_factory.mktemp("bundle") / "original")
    qualities = measure_quality(HOPPER, 100) + 1
    reliability = ReliabilityModel(
        neutral_logit=0,
        reference_quality=qualities.tolist(),
        real_weights=[0.05] * len(qualities),
        fake_weights=[0.01] * len(qualities),
    )
    write_card(directory / CARD, open_bundle(directory).card.model_copy(update={"reliability": reliability}))
    return directory


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    directory, rng = tmp_path_factory.mktemp("dataset"), np.random.default_rng(0)
    for label, green_shift in (("real", 0), ("fake", 15)):
        for index in range(35):
            image = (FACE + rng.normal([0, green_shift, 0], 4)).clip(0, 255).astype(np.uint8)
            save_image(directory / label / f"{rng.bytes(4).hex()}{index}.jpg", image, quality=95)
    shutil.copy(min((directory / "real").iterdir()), directory / "real" / "zcopy.jpg")
    (directory / "real" / "damaged.jpg").write_bytes(b"")
    return directory


@pytest.fixture(scope="module")
def calibration_run(dataset, bundle_directory, tmp_path_factory):
    """Runs where the libraries of the `train` extra cannot be imported."""
    directory = tmp_path_factory.mktemp("run")
    for name in ("torch", "scipy", "sklearn", "matplotlib"):
        (directory / f"{name}.py").write_text("raise ImportError")
    search_path = os.pathsep.join(filter(None, [str(directory), os.environ.get("PYTHONPATH")]))
    arguments = (dataset, "--model", bundle_directory, "--out", directory / "calibrated", "--refit", *RATE_OPTIONS)
    return run_command("calibrate", *arguments, env=os.environ | {"PYTHONPATH": search_path}), directory / "calibrated"


def test_command_reports_rates_and_every_excluded_file(calibration_run):
    process, _ = calibration_run
    assert "35 real files and 35 fake files" in process.stdout and "last layer was refitted" in process.stdout
    assert "damaged.jpg" in process.stderr and "zcopy.jpg: it is identical to" in process.stderr


def test_written_bundle_separates_classes_and_states_its_rates(calibration_run, dataset):
    scanner = Scanner(calibration_run[1])
    verdicts = [scanner.scan(path, cropped=True).verdict for path in (dataset / "fake").iterdir()]
    assert verdicts.count("likely_fake") > 25
    assert "35 real calibration files" in scanner.model_summary.error_rates


def test_replayed_decision_equals_scan_with_written_bundle(calibration_run, bundle_directory):
    evidence = Scanner(bundle_directory).scan_source(HOPPER, ScanOptions(), keep_scores=True).file_evidence
    expected = Scanner(calibration_run[1]).scan(HOPPER)
    actual = replay_decision(evidence, open_bundle(calibration_run[1]).card)
    assert actual.verdict == expected.verdict
    assert actual.probability == pytest.approx(expected.fake_probability, abs=1e-5)


def test_files_of_an_earlier_refit_are_excluded(calibration_run, dataset, tmp_path):
    arguments = (dataset, "--model", calibration_run[1], "--out", tmp_path / "again", *RATE_OPTIONS)
    assert "71 files that the bundle was trained on" in run_command("calibrate", *arguments, status=1).stderr


def test_too_few_files_are_refused_before_scanning(dataset, tmp_path):
    process = run_command("calibrate", dataset, "--out", tmp_path / "bundle", status=1)
    assert "needs at least 149 real files, but 37" in process.stderr and not list(tmp_path.iterdir())


def test_ambiguous_rate_is_a_usage_error(dataset, tmp_path):
    process = run_command("calibrate", dataset, "--out", tmp_path / "bundle", "--false-alarms", 2, status=2)
    assert "2% or 0.02" in process.stderr
