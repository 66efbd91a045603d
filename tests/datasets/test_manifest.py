import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facetell.datasets.manifest import (
    Sample,
    format_landmarks,
    read_crop_config,
    read_manifest,
    select_samples,
    write_manifest,
)
from facetell.errors import DataError
from facetell.faces.crop import CropConfig
from tests.support.media import save_image

SAMPLES = Path(__file__).parent / "samples"
CLEAN = "path,label,split,group,video\nreal/é 1.jpg,real,train,a,\nfake/2.jpg,fake,val,b,\n"


def parse_manifest(tmp_path, content):
    (tmp_path / "m.csv").write_text(content, encoding="utf-8")
    return read_manifest(tmp_path / "m.csv")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",\n", ",NA\n"),
        CLEAN.replace("path,label,split", "Path,LABEL,Split").replace(",val", ",Validation"),
        CLEAN.replace(",val", ",dev"),
        CLEAN.replace(",real", ",REAL").replace(",fake", ",Fake"),
        CLEAN.replace(",real", ",0E+00").replace(",fake", ",1.0"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("real/", "./real/").rstrip(),
        unicodedata.normalize("NFD", CLEAN),
    ],
)
def test_saved_variants_read_like_clean_manifest(tmp_path, content):
    assert parse_manifest(tmp_path, content) == [
        Sample(tmp_path / "real" / "é 1.jpg", 0, "train", "a"),
        Sample(tmp_path / "fake" / "2.jpg", 1, "val", "b"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(",fake", ",true"), "line 3: the label 'true'"),
        (CLEAN.replace(",val", ",tset"), "line 3: the split 'tset'"),
        (CLEAN.replace("fake/2.jpg", ""), "line 3: the path is empty"),
        (CLEAN + "fake/2.jpg,real,val,b", "line 4: fake/2.jpg is listed twice"),
        (CLEAN.replace("group", "groups"), "unknown column 'groups'; rename it to 'group'"),
        (CLEAN.replace("split", "spilt"), "rename it to 'split'"),
        ("path,label\n", "lists no files"),
    ],
)
def test_invalid_manifest_error_names_row_and_cause(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        parse_manifest(tmp_path, content)


def test_case_variants_are_one_value(tmp_path):
    samples = parse_manifest(tmp_path, "path,label,method\na,1,Deepfakes\nb,1,deepfakes\nc,1,Deepfakes\nd,1,Other\n")
    assert [sample.method for sample in samples] == ["Deepfakes"] * 3 + ["Other"]
    assert select_samples(samples, exclude={"method": ["DEEPFAKES"]}) == samples[3:]


def test_mask_and_landmarks_round_trip(tmp_path):
    landmarks = np.linspace(0, 0.9, 10).reshape(5, 2)
    mask_path = save_image(tmp_path / "masks" / "a.png", np.array([[0, 255]], np.uint8))
    fake = Sample(tmp_path / "a.png", 1, mask=mask_path, extra={"landmarks": format_landmarks(landmarks)})
    write_manifest(tmp_path / "m.csv", [fake, Sample(tmp_path / "b.png", 0)])
    fake, real = read_manifest(tmp_path / "m.csv")
    assert fake.read_mask().tolist() == [[0, 1]] and fake.parse_landmarks() == pytest.approx(landmarks, abs=1e-4)
    assert real.read_mask() is None and real.parse_landmarks() is None


def test_stored_manifest_and_crop_file_open_unchanged():
    samples, crop = read_manifest(SAMPLES / "manifest.csv"), read_crop_config(SAMPLES / "manifest.csv")
    assert crop == CropConfig(size=320, scale=1.3, align=True) and len(samples) == 20
    extra = {"frame": "3", "native_px": "120"}
    assert samples[1] == Sample(SAMPLES / "crops/fake/000.png", 1, "train", "g0", "p0", "toy", "swap", "M", "v0", extra)


cells = st.text("ab,;\"' \n=写", max_size=6).map(str.strip)
rows = st.tuples(
    cells, st.integers(0, 1), st.sampled_from(["", "train", "val", "test"]), cells, cells, cells.filter(bool)
)


@given(st.lists(rows, min_size=1, max_size=5))
def test_manifest_round_trip(tmp_path_factory, rows):
    directory = tmp_path_factory.getbasetemp()
    samples = [
        Sample(directory / f"{name}{index}.jpg", label, split, group, method=method, extra={"note": note})
        for index, (name, label, split, group, method, note) in enumerate(rows)
    ]
    write_manifest(directory / "round-trip.csv", samples)
    assert read_manifest(directory / "round-trip.csv") == samples
