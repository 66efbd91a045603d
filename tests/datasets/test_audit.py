import copy
import json

import cv2
import numpy as np
import pytest

from facetell.augmentation.degradations import compress_jpeg
from facetell.datasets.audit import audit_samples
from facetell.datasets.duplicates import find_near_duplicates
from facetell.datasets.manifest import Sample, write_manifest
from tests.support.commands import run_command
from tests.support.media import HOPPER, save_image


def create_noisy_image(seed):
    rng = np.random.default_rng(seed)
    smooth = cv2.resize(rng.uniform(40, 215, (8, 8, 3)), (64, 64), interpolation=cv2.INTER_CUBIC)
    return (smooth + rng.normal(0, 3, smooth.shape)).clip(0, 255).astype(np.uint8)


def write_dataset(directory, suffixes=("jpg", "jpg"), transform_fake=lambda image: image):
    samples = []
    for index in range(120):
        label, image = index % 2, create_noisy_image(index)
        path = save_image(directory / f"{index}.{suffixes[label]}", transform_fake(image) if label else image)
        samples.append(Sample(path, label, "train" if index < 80 else "test", str(index), source="a"))
    return samples


def test_clean_dataset_has_no_problems(tmp_path):
    report = audit_samples(write_dataset(tmp_path), tmp_path)
    assert report.problems == [] and report.balance == {"a": {"test": (20, 20), "train": (40, 40)}}


def test_command_reports_planted_leaks(tmp_path):
    samples = write_dataset(tmp_path)
    save_image(samples[0].path, HOPPER)
    save_image(samples[100].path, (cv2.resize(HOPPER, (150, 150)) * 0.8).astype(np.uint8), quality=40)
    samples[101] = copy.replace(samples[101], group="003")
    samples[4], samples[102] = (copy.replace(samples[index], identities="ann") for index in (4, 102))
    samples[5] = copy.replace(samples[5], split="")
    samples[50].path.write_text("junk")
    write_manifest(tmp_path / "m.csv", samples)
    report = json.loads(run_command("audit", tmp_path / "m.csv", "--json", status=1).stdout)
    assert report["crossings"] == {"group '003' or '3'": ["test", "train"], "person 'ann'": ["test", "train"]}
    assert list(report["unreadable"]) == ["50.jpg"] and report["blank_split_count"] == 1
    assert [(pair["first"], pair["second"]) for pair in report["duplicates"]] == [("100.jpg", "0.jpg")]


def test_format_shortcut_is_reported(tmp_path):
    report = audit_samples(write_dataset(tmp_path, ("jpg", "png")), tmp_path)
    assert (report.shortcuts["format"], report.shortcuts["size in pixels"]) == (1, 0.5)
    assert "shortcut: format gives AUC 100.0" in report.problems


@pytest.mark.parametrize(
    ("shortcut", "transform"),
    [
        ("JPEG blocks", lambda image: compress_jpeg(image, 75)),
        ("fine detail", lambda image: cv2.resize(cv2.resize(image, (40, 40)), (64, 64))),
    ],
)
def test_processing_that_png_hides_is_reported(tmp_path, shortcut, transform):
    shortcuts = audit_samples(write_dataset(tmp_path, ("png", "png"), transform), tmp_path).shortcuts
    assert shortcuts[shortcut] > 0.9 and shortcuts["JPEG quality"] == 0.5


def test_shortcuts_are_not_measured_on_one_group(tmp_path):
    samples = [copy.replace(sample, group="one") for sample in write_dataset(tmp_path)[:10]]
    report = audit_samples(samples, tmp_path)
    assert report.shortcuts == {} and "Not measured" in report.create_tables()[1].notes[0]


def test_hashing_finds_nearly_all_duplicates():
    rng = np.random.default_rng(0)
    pool = rng.standard_normal((5000, 256), np.float32)
    queries = pool[:500] + 0.3 * rng.standard_normal((500, 256), np.float32)
    matches = find_near_duplicates(*(v / np.linalg.norm(v, axis=1, keepdims=True) for v in (queries, pool)))
    assert len(matches) >= 495 and all(query == match for query, (match, _) in matches.items())
