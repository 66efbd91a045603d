"""The shipped detector on edits of validation videos."""

import numpy as np
import pytest

from facetell import Verdict
from tests.support.media import read_frames, write_video

FPS = 10


@pytest.fixture(scope="module")
def real_and_forged(corpus):
    """Eight seconds of one video at `FPS`, untouched and reenacted."""
    names = "original_sequences/youtube/c23/videos/720.mp4", "manipulated_sequences/Face2Face/c23/videos/720_672.mp4"
    paths = (corpus / "videos" / "FaceForensics++" / name for name in names)
    return [[f.image[:, :640] for f in read_frames(path, None, rate=FPS, time_range=(0, 8))] for path in paths]


def test_forged_face_beside_a_real_one_is_not_averaged_away(scanner, real_and_forged, tmp_path):
    frames = [np.hstack(pair) for pair in zip(*real_and_forged, strict=True)][::4]
    result = scanner.scan(write_video(tmp_path / "a.mp4", frames, rate=3))
    real, forged = result.faces
    assert real.box[2] < 640 < forged.box[0]
    assert result.verdict == forged.verdict == Verdict.LIKELY_FAKE != real.verdict


@pytest.mark.parametrize("dense", [False, True])
def test_spliced_segment_is_confirmed_and_located(scanner, real_and_forged, tmp_path, dense):
    real, forged = real_and_forged
    result = scanner.scan(write_video(tmp_path / "a.mp4", real[:40] + forged[40:60] + real[60:], rate=FPS), dense=dense)
    assert result.verdict == Verdict.LIKELY_FAKE
    assert [span for face in result.faces for span in face.suspicious_ranges] == [pytest.approx((4, 6), abs=0.5)]
