import os
import signal
import tarfile
from collections import defaultdict

import numpy as np
import pytest
from PIL import Image

from facetell.datasets import cropping
from facetell.datasets.layouts.listing import Entry
from facetell.datasets.manifest import Sample, read_crop_config, read_manifest
from facetell.datasets.preparation import PRESETS, CropJob, PrepareSettings
from facetell.datasets.prepare import prepare_dataset
from facetell.errors import SettingsError
from facetell.faces.crop import FRONTAL_LANDMARKS, CropConfig
from facetell.faces.detection import create_face_detector, detect_faces
from facetell.faces.geometry import Detection
from facetell.faces.tracking import TrackedFace
from tests.offline.sandbox import run_offline
from tests.support.commands import run_command, start_command, wait_until
from tests.support.media import COLLINS, HOPPER, generate_numbered_frames, save_image, write_video


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_mask_selects_same_person_in_fake_and_real(tmp_path):
    both, mask, root = np.hstack([HOPPER, COLLINS]), np.zeros((384, 768, 3), np.uint8), tmp_path / "in"
    mask[80:170, 540:620] = 255
    for name in ("original_sequences/youtube/c23/videos/001", "original_sequences/youtube/c23/videos/002"):
        write_video(root / f"{name}.mp4", [both] * 6)
    write_video(root / "manipulated_sequences/Deepfakes/c23/videos/001_002.mp4", [both] * 6)
    write_video(root / "manipulated_sequences/Deepfakes/masks/videos/001_002.mp4", [mask] * 6)
    write_video(root / "original_sequences/youtube/c40/videos/001.mp4", [both])
    write_video(root / "original_sequences/youtube/c23/videos/003.mp4", generate_numbered_frames(4))
    (root / "original_sequences/youtube/c23/videos/004.mp4").write_text("damaged")
    save_image(root / "extra" / "b.png", HOPPER)
    summary = prepare_dataset(root, tmp_path / "out", PrepareSettings(frames=3, compression="c23"))
    is_small, pairs = defaultdict(list), defaultdict(list)
    for sample in read_manifest(tmp_path / "out" / "manifest.csv"):
        is_small[sample.video].append(int(sample.extra["native_px"]) < 150)
        pairs[sample.pair].append((sample.label, sample.extra["frame"]))
    assert is_small == {"001-c23": [True] * 3, "001_002-c23": [True] * 3, "002-c23": [False] * 3}
    for sample in summary.samples:
        assert (sample.mask is not None) == sample.label
        assert not sample.mask or (sample.read_mask().shape == (224, 224) and sample.read_mask()[112, 112] > 0.9)
    assert sorted(pairs["ffpp-001-c23-1"]) == [(0, "3"), (1, "3")]
    assert [(path.name, reason[:11]) for path, reason in summary.skipped] == [
        ("001.mp4", "not of comp"),
        ("b.png", "outside any"),
        ("003.mp4", "no face"),
        ("004.mp4", "not a photo"),
    ]
    assert {
        f"Used 4 of 8 media files under {root}.",
        "Not used, because outside any known layout: 1 file (1 in extra/).",
    } <= set(summary.notes)
    assert "003.mp4,no face" in (tmp_path / "out" / "skipped.csv").read_text()


def test_archives_of_sequences_are_read_in_place(tmp_path):
    (tmp_path / "in" / "fake_test").mkdir(parents=True)
    frame = save_image(tmp_path / "frame.png", HOPPER)
    with tarfile.open(tmp_path / "in" / "fake_test" / "7.tar.gz", "w:gz") as archive:
        for name in (f"{directory}/{number}.png" for directory in ("7/fake/1", "../../outside") for number in range(5)):
            archive.add(frame, name)
    samples = prepare_dataset(tmp_path / "in", tmp_path / "out", PrepareSettings(frames=2, cropped=True)).samples
    assert [(s.video, s.extra["frame"]) for s in samples] == [(f"fake_test-7-{n}", f) for n in "01" for f in "13"]
    assert all(sample.path.is_relative_to(tmp_path / "out") for sample in samples)
    assert read_crop_config(tmp_path / "out" / "manifest.csv") is None


def test_finegrained_preset_aligns_and_is_recorded(tmp_path):
    save_image(tmp_path / "in" / "test" / "FS" / "swap" / "a.png", Image.fromarray(HOPPER).rotate(15))
    save_image(tmp_path / "reals" / "someone" / "a.png", HOPPER)
    run_command(
        "prepare", tmp_path / "in", "--out", tmp_path / "out", "--preset", "finegrained", "--reals", tmp_path / "reals"
    )
    assert read_crop_config(tmp_path / "out" / "manifest.csv") == PRESETS["finegrained"].crop
    samples = read_manifest(tmp_path / "out" / "manifest.csv")
    assert [sample.label for sample in samples] == [1, 0]
    for sample in samples:
        (face,) = detect_faces(create_face_detector(), sample.read_image(), 100)
        assert np.abs(face.landmarks - (160 + FRONTAL_LANDMARKS * 320 / 1.3)).max() < 12
        assert np.abs(face.landmarks - sample.parse_landmarks() * 320).max() < 12


def test_recorded_scale_is_the_applied_one(tmp_path):
    (face,) = detect_faces(create_face_detector(), HOPPER, 100)
    save_image(tmp_path / "in" / "real" / "a.png", HOPPER)
    summary = prepare_dataset(tmp_path / "in", tmp_path / "out", PrepareSettings(crop=CropConfig(scale=4)))
    assert read_crop_config(tmp_path / "out" / "manifest.csv").scale == pytest.approx(384 / face.height, abs=0.1)
    assert summary.samples[0].extra["native_px"] == "384" and "too little margin for --scale 4" in summary.notes[-1]


def test_deepfakebench_masks_and_landmarks_are_kept(tmp_path):
    directory = tmp_path / "in" / "manipulated_sequences" / "Deepfakes" / "c23"
    (directory / "landmarks" / "001_002").mkdir(parents=True)
    for name, value in (("007", 100), ("020", 200)):
        save_image(directory / "frames" / "001_002" / f"{name}.png", HOPPER[:256, :256])
        np.save(directory / "landmarks" / "001_002" / f"{name}.npy", np.full((81, 2), value))
    save_image(directory / "masks" / "001_002" / "020.png", np.full((256, 256), 255, np.uint8))
    first, second = prepare_dataset(tmp_path / "in", tmp_path / "out", PrepareSettings(cropped=True)).samples
    assert first.mask is None and second.read_mask().min() == 1
    assert second.parse_landmarks() == pytest.approx(np.full((5, 2), 200 / 256), abs=1e-4)


@pytest.mark.parametrize(
    ("confidences", "has_mask", "expected_problem"),
    [
        ((0.8, 0.99), False, None),
        ((0.93, 0.99), False, None),
        ((0.8, 0.85), False, "no face"),
        ((0.8, 0.99), True, "no face under its mask"),
    ],
)
def test_unsure_boxes_and_bystanders_are_not_cropped(tmp_path, monkeypatch, confidences, has_mask, expected_problem):
    """The first face is the larger, and the mask covers only it."""
    boxes = np.array([[0.0, 0, 180, 180], [200, 0, 300, 100]])
    faces = [TrackedFace(i, Detection(boxes[i], np.zeros((5, 2)), confidences[i])) for i in range(2)]
    monkeypatch.setattr(cropping, "track_faces", lambda frames, *_, **__: ((frame, faces) for frame in frames))
    mask = np.zeros_like(HOPPER)
    mask[:150, :150] = 255
    sample = Sample(save_image(tmp_path / "a.png", HOPPER), 1)
    job = CropJob(Entry(sample, save_image(tmp_path / "mask.png", mask) if has_mask else None), tmp_path / "crop")
    result = cropping.Cropper(PrepareSettings(crop=CropConfig(size=100, scale=1)), None, 1)(job, lambda _: None)
    assert result.problem == expected_problem and len(result.samples) == (expected_problem is None)
    assert all(np.array_equal(sample.read_image(), HOPPER[:100, 200:300]) for sample in result.samples)


@pytest.fixture(scope="module")
def prepared_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("prepared_root")
    for index in range(16):
        save_image(root / "in" / ("fake" if index % 2 else "real") / f"{index // 2}.jpg", np.roll(HOPPER, index, 1))
    prepare_dataset(root / "in", root / "reference", PrepareSettings())
    return root


def test_killed_run_resumes_to_same_dataset(prepared_root, tmp_path):
    process = start_command("prepare", prepared_root / "in", "--out", tmp_path, start_new_session=True)
    wait_until(lambda: len(list(tmp_path.glob(".unfinished/*"))) > 4, process)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert not (tmp_path / "manifest.csv").exists()
    with pytest.raises(SettingsError, match="other settings"):
        prepare_dataset(prepared_root / "in", tmp_path, PrepareSettings(frames=3))
    done = {record.name.partition(".")[0] for record in tmp_path.glob(".unfinished/*")}
    first = next(crop for crop in tmp_path.glob("crops/*/*.png") if crop.stem in done)
    written = first.stat().st_mtime_ns
    run_command("prepare", prepared_root / "in", "--out", tmp_path)
    assert read_files(tmp_path) == read_files(prepared_root / "reference") and first.stat().st_mtime_ns == written


def test_ray_prepares_the_same_dataset(prepared_root, tmp_path):
    run_offline(["-m", "facetell", "prepare", prepared_root / "in", "--out", "out", "--ray", "local"], tmp_path)
    assert read_files(tmp_path / "out") == read_files(prepared_root / "reference")


@pytest.mark.parametrize(("out", "message"), [("reference", "already exists"), ("in/crops", "must lie outside")])
def test_nothing_is_overwritten(prepared_root, out, message):
    before = read_files(prepared_root)
    assert message in run_command("prepare", prepared_root / "in", "--out", prepared_root / out, status=2).stderr
    assert read_files(prepared_root) == before
