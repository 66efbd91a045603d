"""`evaluate` against the real `scan` command, with the shipped bundle."""

import csv
import json

import numpy as np
import pytest

import facetell
from tests.support.commands import run_command
from tests.support.media import HOPPER, save_image

CROP_NAMES = ["0.png", "-1.jpg", "2.png"]  # The CSV writer escapes a leading minus sign.


@pytest.fixture
def manifest(write_lines, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for index, name in enumerate(CROP_NAMES):
        save_image(tmp_path / name, HOPPER[60 + 10 * index : 380, 110 : 420 - 20 * index])
    save_image(tmp_path / "blank.png", np.full((224, 224, 3), 128, np.uint8))
    rows = [f"{name},{index % 2}" for index, name in enumerate([*CROP_NAMES, "blank.png"])]
    return write_lines("manifest.csv", "path,label", *rows)


def test_evaluate_and_cropped_scan_give_the_same_probability(manifest, tmp_path):
    run_command("scan", "--cropped", "--workers", 1, "--output", "scan.csv", "--", *CROP_NAMES, "blank.png")
    result = facetell.evaluate(manifest, {"model": "default"}, predictions="scan.csv", out="out")
    rows = list(csv.DictReader((tmp_path / "out" / "scores.csv").read_text().splitlines()))
    model_scores, scan_scores = ([r["fake_probability"] for r in rows if r["model"] == m] for m in ("model", "scan"))
    assert list(map(float, scan_scores[:3])) == pytest.approx(list(map(float, model_scores[:3])), abs=1e-5)
    assert scan_scores[3] == ""
    assert result.unscored == {"scan.csv": {"inconclusive": 1}}


def test_scan_json_lines_with_no_face_are_evaluated(manifest, tmp_path):
    run_command("scan", "--workers", 1, "--output", "scan.jsonl", ".")
    result = facetell.evaluate(manifest, predictions="scan.jsonl")
    assert result.unscored == {"scan.jsonl": {"no_face": 1}}
    assert (result.findings[0].reals, result.findings[0].fakes) == (2, 1)
    scans = [json.loads(line) for line in (tmp_path / "scan.jsonl").read_text().splitlines()]
    scores = {scan["path"].removeprefix("./"): scan["fake_probability"] for scan in scans}
    expected_accuracy = np.mean([(scores[name] > 0.5) == index % 2 for index, name in enumerate(CROP_NAMES)])
    assert result.get_estimate("scan", "accuracy").value == pytest.approx(expected_accuracy)
