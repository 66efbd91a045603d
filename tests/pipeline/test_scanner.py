import hashlib
import io
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
import skimage.data
from PIL import Image

import facetell
from facetell import ScanOptions, ScanResult, Verdict
from facetell.augmentation.transforms import resize_image
from facetell.decision.files import decide_file_verdict
from facetell.inference.classifier import ForgeryClassifier
from facetell.inference.heatmaps import compute_evidence_map
from facetell.media.image import read_image
from facetell.pipeline.options import EvidenceLevel
from tests.support.credentials import sign_media
from tests.support.media import COLLINS, HOPPER, HOPPER_FILE, VIDEO_FILE, read_frames, save_image, write_video
from tests.support.scenes import compose_scene
from tests.support.stub_scanner import FPS, animate_portrait, tint_image


def test_video_result_follows_the_contract():
    result = facetell.scan(VIDEO_FILE, frames=4)
    values = result.to_dict()
    assert ScanResult.from_dict(values) == result
    expected = {"path": str(VIDEO_FILE), "kind": "video", "partial": False, "error": None, "faces_judged": 2}
    assert expected.items() <= values.items() and result.frames_examined == result.frames_with_face == 4
    assert result.verdict != Verdict.LIKELY_FAKE and 0 < result.fake_probability < 1
    for person, x_range in zip(result.faces, (range(400), range(400, 800)), strict=True):
        peak = max(person.timeline, key=lambda entry: entry.fake_probability)
        assert (person.box, person.time) == (peak.box, peak.time)
        assert len(person.timeline) == 4 and all(entry.box[0] in x_range for entry in person.timeline)


def test_result_records_the_file_the_versions_and_the_options(stub_scanner):
    result, data = stub_scanner.scan(HOPPER_FILE, frames=3), HOPPER_FILE.read_bytes()
    assert (result.sha256, result.size_bytes) == (hashlib.sha256(data).hexdigest(), len(data))
    assert (result.version, result.options, result.face_detector) == (facetell.__version__, ScanOptions(3), "mtcnn")
    assert result.model == stub_scanner.model_summary.identity


def test_every_kind_of_source_gives_the_same_faces(scanner):
    data = HOPPER_FILE.read_bytes()
    sources = [data, io.BytesIO(data), Image.open(HOPPER_FILE), np.asarray(Image.open(HOPPER_FILE))]
    expected = scanner.scan(HOPPER_FILE).faces
    assert expected and [scanner.scan(source).faces for source in sources] == [expected] * 4


@pytest.mark.parametrize("name", ["coffee", "gravel", "rocket"])
def test_image_without_a_face(stub_scanner, name):
    result = stub_scanner.scan(getattr(skimage.data, name)())
    assert (result.verdict, result.reason_code, result.fake_probability, result.faces) == (
        "no_face",
        "no_face",
        None,
        (),
    )


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3)])
def test_degenerate_image_has_no_face(stub_scanner, shape):
    assert stub_scanner.scan(np.zeros(shape, np.uint8)).verdict == Verdict.NO_FACE


@pytest.mark.parametrize(
    ("image", "expected_code"),
    [(resize_image(HOPPER, 72), "face_too_small"), (cv2.GaussianBlur(HOPPER, (0, 0), 7), "face_blurred")],
)
def test_rejected_face_is_listed_with_a_reason_and_an_action(stub_scanner, image, expected_code):
    result = stub_scanner.scan(image)
    assert (result.verdict, result.fake_probability, result.faces_judged) == (Verdict.INCONCLUSIVE, None, 0)
    assert result.reason_code == result.faces[0].reason_code == expected_code
    assert result.suggested_action.startswith("look for")


def test_six_small_faces_do_not_change_the_main_faces_score(stub_scanner):
    stub_scanner.stub.fake_logit = 2.3
    main = (tint_image(HOPPER), 190, 0)
    avatars = [(resize_image(COLLINS[:240, 72:312], 128), 128 * index, 384) for index in range(6)]
    alone, crowded = (stub_scanner.scan(compose_scene((768, 512), main, *others)) for others in ([], avatars))
    assert (crowded.faces_judged, crowded.verdict) == (7, Verdict.LIKELY_FAKE)
    assert crowded.fake_probability == alone.fake_probability


@pytest.mark.parametrize(
    ("region", "expected"),
    [((0, 0, 384, 384), "likely_real"), ((384, 0, 768, 384), "likely_fake"), ((0, 0, 9, 9), "no_face")],
)
def test_region_selects_the_faces(stub_scanner, region, expected):
    result = stub_scanner.scan(np.hstack([COLLINS, tint_image(HOPPER)]), region=region)
    assert result.verdict == expected and len(result.faces) <= 1 and "region" in result.notes[0]


@pytest.mark.parametrize("quarter_turns", [1, 2])
def test_turned_photo_gets_the_upright_verdict(stub_scanner, quarter_turns):
    assert stub_scanner.scan(np.rot90(tint_image(HOPPER), quarter_turns)).verdict == Verdict.LIKELY_FAKE


@pytest.mark.parametrize(("second", "expected"), [(HOPPER, "likely_real"), (tint_image(HOPPER), "likely_fake")])
def test_every_picture_of_a_tiff_is_scanned(stub_scanner, tmp_path, second, expected):
    path = save_image(tmp_path / "a.tif", COLLINS, save_all=True, append_images=[Image.fromarray(second)])
    result = stub_scanner.scan(path)
    assert (result.verdict, [face.part for face in result.faces]) == (expected, [0, 1])
    assert "2 pictures" in result.notes[0]


def test_file_declared_generated_is_not_cleared_and_keeps_its_score(stub_scanner):
    data = HOPPER_FILE.read_bytes()
    unsigned, signed = stub_scanner.scan(data), stub_scanner.scan(sign_media(data))
    assert (unsigned.verdict, unsigned.provenance.state) == (Verdict.LIKELY_REAL, "absent")
    assert (signed.verdict, signed.reason_code) == (Verdict.INCONCLUSIVE, "declared_ai_generated")
    assert (signed.fake_probability, signed.faces) == (unsigned.fake_probability, unsigned.faces)


def test_provenance_is_read_where_no_face_is_found(stub_scanner, tmp_path):
    result = stub_scanner.scan(sign_media(save_image(tmp_path / "a.jpg", skimage.data.gravel()).read_bytes()))
    assert result.verdict == Verdict.NO_FACE and result.provenance.is_ai_generated


@pytest.mark.parametrize("name", ["a.png", "a.mp4"])
def test_classifier_gets_the_crop_that_prepare_writes(stub_scanner, tmp_path, name):
    from facetell.datasets.preparation import PrepareSettings
    from facetell.datasets.prepare import prepare_dataset

    path = tmp_path / "in" / "real" / name
    save_image(path, HOPPER) if name == "a.png" else write_video(path, [HOPPER])
    (sample,) = prepare_dataset(tmp_path / "in", tmp_path / "out", PrepareSettings(crop=stub_scanner.card.crop)).samples
    stub_scanner.scan(path)
    ((crops, _),) = stub_scanner.stub.calls
    assert np.array_equal(crops[0], read_image(sample.path)) and len(crops) == (3 if name == "a.png" else 1)


def test_cropped_image_is_scored_as_it_is(stub_scanner):
    stub_scanner.scan(HOPPER[60:270, 90:300], cropped=True)
    (((crop,), size_px),) = stub_scanner.stub.calls
    assert np.array_equal(crop, HOPPER[60:270, 90:300]) and size_px == 210


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"hello", "not a photo or video"), (b"\xff\xd8\xff\xe0junk", "cannot be decoded")],
)
def test_invalid_file_gives_an_error_result_with_its_hash(stub_scanner, content, cause):
    result = stub_scanner.scan(content)
    assert (result.verdict, result.fake_probability, result.reason_code) == (Verdict.ERROR, None, "scan_failed")
    assert cause in result.error and result.error_code and result.sha256 == hashlib.sha256(content).hexdigest()


def test_invalid_source_gives_an_error_result(stub_scanner, tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")
    assert stub_scanner.scan(tmp_path / "missing.jpg").error_code == "io_error"
    assert "not a regular file" in stub_scanner.scan(tmp_path / "pipe.mp4").error
    assert "a directory" in stub_scanner.scan(tmp_path).error
    assert "a URL" in stub_scanner.scan("https://example.invalid/a.mp4").error
    assert "uint8" in stub_scanner.scan(HOPPER / 255).error
    with pytest.raises(facetell.FacetellError, match="frames"):
        stub_scanner.scan(HOPPER, frames=0)


def test_full_evidence_holds_the_most_suspicious_frames_at_full_resolution(stub_scanner, tmp_path):
    path = write_video(tmp_path / "a.mp4", animate_portrait(HOPPER, 3, 192, (1, 2)), rate=FPS)
    output = stub_scanner.scan_source(path, ScanOptions(), evidence=EvidenceLevel.FULL)
    assert output.result == stub_scanner.scan(path)
    (images,), (face,) = output.face_images, output.result.faces
    assert all(jpeg.startswith(b"\xff\xd8") for jpeg in (output.preview, images.frame, images.crop, images.heat_map))
    assert len(images.evidence_frames) == 3 and all(1 <= frame.time < 2 for frame in images.evidence_frames)
    first = images.evidence_frames[0]
    assert (first.time, first.box) == (face.time, face.box)
    assert np.array_equal(read_image(first.frame), read_frames(path, 30)[round(first.time * FPS)].image)
    assert read_image(first.crop).shape == read_image(first.heat_map).shape
    assert len(read_image(first.crop)) == pytest.approx(0.9 * (face.box[3] - face.box[1]), abs=2)


def test_kept_scores_reproduce_the_decision(stub_scanner):
    output = stub_scanner.scan_source(np.hstack([COLLINS, tint_image(HOPPER)]), ScanOptions(), keep_scores=True)
    decision = decide_file_verdict(output.file_evidence, stub_scanner.card.calibration)
    assert decision.probability == pytest.approx(output.result.fake_probability, abs=1e-6)
    assert [track.scores[0].features.tolist() for track in output.file_evidence.tracks] == [[-4], [4]]


def test_scan_needs_no_pytorch_and_no_network():
    code = f"""
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and sys.exit(event))
import facetell, facetell.report.html
assert facetell.scan({str(VIDEO_FILE)!r}, frames=2).faces_judged == 2
assert not {{"torch", "sklearn", "scipy", "matplotlib", "fastapi"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_heat_map_of_a_photo_comes_from_its_scoring_run(scanner, monkeypatch):
    expected_result, predict_logits, calls = scanner.scan(HOPPER), ForgeryClassifier.predict_logits, []

    def record_call(classifier, faces, *arguments, **options):
        calls.append((classifier, faces[0]))
        return predict_logits(classifier, faces, *arguments, **options)

    monkeypatch.setattr(ForgeryClassifier, "predict_logits", record_call)
    output = scanner.scan_source(HOPPER, ScanOptions(), evidence=EvidenceLevel.REPORT, keep_scores=True)
    ((classifier, (crop,)),) = calls
    assert output.result == expected_result and output.face_images[0].heat_map
    assert np.array_equal(output.file_evidence.tracks[0].scores[0].evidence_map, compute_evidence_map(classifier, crop))
