import threading
from dataclasses import replace

import numpy as np
import pytest

from facetell import ScanOptions, Verdict
from facetell.errors import MediaError
from facetell.faces import tracking
from facetell.faces.mtcnn import Mtcnn
from facetell.pipeline.options import EvidenceLevel
from tests.support.media import COLLINS, HOPPER, HOPPER_FILE, read_frames, write_video
from tests.support.scenes import compose_scene, place_over_blurred_copy
from tests.support.stub_scanner import FPS, animate_portrait, create_stub_scanner

COLLINS_CLOSE_UP = COLLINS[:240, 72:312]


def write_clip(directory, frames, **options):
    return write_video(directory / "clip.mp4", frames, rate=FPS, **options)


@pytest.fixture(scope="module")
def spliced_video(tmp_path_factory):
    frames = animate_portrait(HOPPER, 30, forged_range=(14.2, 17.2))
    return write_clip(tmp_path_factory.mktemp("spliced"), frames)


def test_real_video_is_cleared_with_one_frame_a_second(stub_scanner, tmp_path):
    result = stub_scanner.scan(write_clip(tmp_path, animate_portrait(HOPPER, 12)))
    assert (result.verdict, result.reason_code, len(result.faces)) == (Verdict.LIKELY_REAL, None, 1)
    assert len(stub_scanner.stub.calls) <= result.frames_examined <= 13
    assert (result.coverage.start, result.coverage.end) == (0, 12) and result.coverage.max_gap_seconds <= 1


def test_clearly_fake_video_gets_fewer_frames_and_no_gap_over_two_seconds(stub_scanner, tmp_path):
    result = stub_scanner.scan(write_clip(tmp_path, animate_portrait(HOPPER, 20, forged_range=(0, 20))))
    assert (result.verdict, result.reason_code) == (Verdict.LIKELY_FAKE, "high_score")
    assert result.frames_examined <= 13 and 1 < result.coverage.max_gap_seconds <= 2


def test_long_video_has_no_gap_over_two_seconds(stub_scanner, tmp_path):
    result = stub_scanner.scan(write_clip(tmp_path, [np.zeros((32, 32, 3), np.uint8)] * (100 * FPS)))
    assert (result.verdict, result.reason_code) == (Verdict.NO_FACE, "no_face")
    assert result.frames_examined <= 52 and result.coverage.max_gap_seconds <= 2


def test_three_forged_seconds_in_thirty_are_confirmed_and_located(stub_scanner, spliced_video):
    result = stub_scanner.scan(spliced_video)
    assert (result.verdict, result.reason_code) == (Verdict.LIKELY_FAKE, "forged_segment")
    assert result.faces[0].suspicious_ranges == (pytest.approx((14.2, 17.2), abs=0.3),)
    assert result.frames_examined < 40


@pytest.mark.parametrize("start", [0.0, 3.3, 3.6, 3.9, 9.0])
def test_one_forged_second_is_confirmed_at_any_position(stub_scanner, tmp_path, start):
    result = stub_scanner.scan(write_clip(tmp_path, animate_portrait(HOPPER, 10, forged_range=(start, start + 1))))
    assert result.verdict == Verdict.LIKELY_FAKE
    assert result.faces[0].suspicious_ranges == (pytest.approx((start, start + 1), abs=0.35),)


def test_dense_scan_confirms_and_locates_a_segment(stub_scanner, tmp_path):
    result = stub_scanner.scan(write_clip(tmp_path, animate_portrait(HOPPER, 6, forged_range=(2, 4))), dense=True)
    assert (result.verdict, result.frames_examined) == (Verdict.LIKELY_FAKE, 30)
    assert result.faces[0].suspicious_ranges == (pytest.approx((2, 4), abs=0.15),)


def test_single_high_frame_is_dropped_after_its_neighbours_are_examined(stub_scanner, tmp_path):
    (face,) = stub_scanner.scan(write_clip(tmp_path, animate_portrait(HOPPER, 10, forged_range=(4.5, 4.55)))).faces
    assert [entry.time for entry in face.timeline if entry.fake_probability > 0.5] == [4.5]
    assert (face.verdict, face.segments) == (Verdict.LIKELY_REAL, ())


def test_frames_option_fixes_the_budget_and_a_high_frame_prevents_clearance(stub_scanner, spliced_video):
    result = stub_scanner.scan(spliced_video, frames=9)
    assert (result.verdict, result.reason_code) == (Verdict.INCONCLUSIVE, "unconfirmed_segment")
    assert result.frames_examined == 9 and result.coverage.max_gap_seconds > 3


@pytest.mark.parametrize(("time_range", "expected"), [((2, 6), Verdict.LIKELY_REAL), ((14.5, 17), Verdict.LIKELY_FAKE)])
def test_time_range_limits_the_scan(stub_scanner, spliced_video, time_range, expected):
    result = stub_scanner.scan(spliced_video, time_range=time_range)
    assert (result.verdict, (result.coverage.start, result.coverage.end)) == (expected, time_range)
    assert all(time_range[0] <= entry.time <= time_range[1] for entry in result.faces[0].timeline)
    assert "was examined" in result.notes[0]


def test_time_range_past_the_end_is_an_error(stub_scanner, spliced_video):
    assert "holds no frame" in stub_scanner.scan(spliced_video, time_range=(40, 50)).error


def test_short_forged_shot_between_planned_frames_is_examined(stub_scanner, tmp_path):
    frames = animate_portrait(HOPPER, 10)
    frames[37:43] = animate_portrait(COLLINS_CLOSE_UP, 0.6, forged_range=(0, 1))
    result = stub_scanner.scan(write_clip(tmp_path, frames))
    assert result.faces[0].verdict == Verdict.LIKELY_REAL and result.faces[1].fake_probability > 0.9
    assert result.verdict != Verdict.LIKELY_REAL and result.coverage.shots_examined == result.coverage.shot_count == 3


def test_small_forged_face_that_appears_briefly_prevents_clearance(stub_scanner, tmp_path):
    insets = animate_portrait(COLLINS_CLOSE_UP, 8, 128, (0, 8))
    frames = [
        compose_scene((384, 256), (frame, 0, 0), *([(insets[index], 256, 0)] if 23 <= index < 40 else []))
        for index, frame in enumerate(animate_portrait(HOPPER, 8, 256))
    ]
    result = stub_scanner.scan(write_clip(tmp_path, frames))
    assert result.verdict != Verdict.LIKELY_REAL and result.faces[1].fake_probability > 0.9


def test_forged_tile_in_a_call_of_four_is_accused(stub_scanner, tmp_path):
    stub_scanner.stub.fake_logit = 3
    rows = zip(animate_portrait(HOPPER, 1, forged_range=(0, 1)), animate_portrait(HOPPER, 1), strict=True)
    frames = [np.vstack([np.hstack([forged, real]), np.hstack([real, real])]) for forged, real in rows]
    result = stub_scanner.scan(write_clip(tmp_path, frames))
    assert sorted(face.verdict for face in result.faces) == [Verdict.LIKELY_FAKE] + [Verdict.LIKELY_REAL] * 3


def test_backdrop_face_is_listed_and_not_judged(stub_scanner, tmp_path):
    clips = [compose_scene((800, 450), (frame[100:], 208, 0)) for frame in animate_portrait(HOPPER, 0.2, 384)]
    result = stub_scanner.scan(write_clip(tmp_path, [place_over_blurred_copy(clip, (450, 800), 3) for clip in clips]))
    assert result.verdict == Verdict.LIKELY_REAL
    assert {(face.reason_code, face.fake_probability is None) for face in result.faces} == {
        (None, False),
        ("background_copy", True),
    }


def test_held_picture_scores_as_the_photo_and_is_not_scored_again(scanner, stub_scanner, tmp_path):
    path = write_clip(tmp_path, [HOPPER] * 50, options={"crf": "0"})
    video, photo = scanner.scan(path), scanner.scan(read_frames(path, 1)[0].image)
    assert (video.verdict, video.fake_probability) == (photo.verdict, photo.fake_probability)
    assert stub_scanner.scan(path).frames_examined == 8 and len(stub_scanner.stub.calls) == 2


def test_media_error_after_the_first_frames_keeps_the_finding(stub_scanner, tmp_path, monkeypatch):
    path, detect_faces = write_clip(tmp_path, animate_portrait(HOPPER, 10, forged_range=(0, 10))), tracking.detect_faces

    def detect_or_raise(*arguments):
        if len(stub_scanner.stub.calls) >= 5:
            raise MediaError("too many faces")
        return detect_faces(*arguments)

    monkeypatch.setattr(tracking, "detect_faces", detect_or_raise)
    result = stub_scanner.scan(path)
    assert (result.verdict, result.partial) == (Verdict.LIKELY_FAKE, True) and "too many faces" in result.partial_cause


def test_brief_forged_face_of_moderate_confidence_is_not_dropped_as_spurious(stub_scanner, tmp_path, monkeypatch):
    detect_faces = Mtcnn.detect_faces

    def detect_with_moderate_confidence(*arguments, **options):
        return [replace(face, confidence=min(face.confidence, 0.95)) for face in detect_faces(*arguments, **options)]

    monkeypatch.setattr(Mtcnn, "detect_faces", detect_with_moderate_confidence)
    frames = [np.full((128, 128, 3), 40, np.uint8)] * (10 * FPS)
    frames[40:50] = animate_portrait(HOPPER, 1, forged_range=(0, 1))
    assert stub_scanner.scan(write_clip(tmp_path, frames)).verdict == Verdict.LIKELY_FAKE


def test_thread_count_does_not_change_a_result(stub_scanner, spliced_video, monkeypatch):
    assert create_stub_scanner(monkeypatch, threads=3).scan(spliced_video) == stub_scanner.scan(spliced_video)


def test_progress_never_decreases(stub_scanner, spliced_video):
    fractions = []
    stub_scanner.scan_source(spliced_video, ScanOptions(frames=4), progress=fractions.append)
    assert fractions == sorted(fractions) and fractions[0] == 0 and 0.5 < fractions[-1] <= 1


def test_exception_in_the_progress_callback_cancels_the_scan(spliced_video, monkeypatch):
    def cancel_scan(fraction):
        if fraction > 0.2:
            raise KeyboardInterrupt

    scanner, threads_before = create_stub_scanner(monkeypatch, threads=2), set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        scanner.scan_source(spliced_video, ScanOptions(), progress=cancel_scan)
    for thread in set(threading.enumerate()) - threads_before:
        thread.join(30)
        assert not thread.is_alive()
    assert len(scanner.stub.calls) < 12


def test_playback_evidence_has_a_preview_of_each_examined_frame(stub_scanner, spliced_video):
    output = stub_scanner.scan_source(spliced_video, ScanOptions(time_range=(11, 20)), evidence=EvidenceLevel.PLAYBACK)
    assert [preview.time for preview in output.frame_previews] == [e.time for e in output.result.faces[0].timeline]


def test_motion_photo_is_not_cleared_while_its_video_is_forged(stub_scanner, tmp_path):
    clip = write_clip(tmp_path, animate_portrait(HOPPER, 1, forged_range=(0, 1))).read_bytes()
    source = HOPPER_FILE.read_bytes() + b"MotionPhoto_Data" + clip
    output = stub_scanner.scan_source(source, ScanOptions(), evidence=EvidenceLevel.REPORT)
    assert (output.result.kind, output.result.verdict) == ("photo", Verdict.LIKELY_FAKE)
    assert [face.part for face in output.result.faces] == [0, 1]
    assert [images.frame_size for images in output.face_images] == [(512, 600), (128, 128)]
