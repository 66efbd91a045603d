import numpy as np
import pytest

from facetell.media.interlacing import has_combing
from tests.support.media import COLLINS, HOPPER, read_frames, write_video


def weave_fields(image, shift_px):
    woven = image.copy()
    woven[1::2] = np.roll(image[1::2], shift_px, axis=1)
    return woven


@pytest.mark.parametrize("options", [{}, {"flags": "+ildct+ilme"}], ids=["unflagged", "flagged"])
@pytest.mark.parametrize("degrees", [0, 90])
def test_combed_frames_are_deinterlaced(tmp_path, options, degrees):
    woven = weave_fields(HOPPER, 4)
    path = write_video(
        tmp_path / "a.mp4", [woven] * 2, options=options, configure=lambda stream: stream.set_display_rotation(degrees)
    )
    frame = read_frames(path)[0]
    assert frame.is_deinterlaced
    error = np.abs(np.rot90(frame.image, -degrees // 90).astype(float) - HOPPER).mean()
    assert error < 0.6 * np.abs(woven.astype(float) - HOPPER).mean()


@pytest.mark.parametrize("image", [HOPPER, COLLINS], ids=["hopper", "collins"])
def test_flagged_frame_without_motion_keeps_both_fields(tmp_path, image):
    path = write_video(tmp_path / "a.mp4", [image] * 2, options={"flags": "+ildct+ilme"})
    assert not read_frames(path)[0].is_deinterlaced


def test_combing_in_a_small_region_is_detected():
    frame = np.tile(HOPPER, (2, 3, 1))
    frame[90:280, 105:295] = weave_fields(HOPPER, 4)[90:280, 105:295]
    assert has_combing(frame, is_flagged=False)


@pytest.mark.parametrize("is_flagged", [False, True])
@pytest.mark.parametrize("sigma", [4, 12, 40])
def test_noise_is_not_combing(sigma, is_flagged):
    noisy = HOPPER + np.random.default_rng(0).normal(0, sigma, (*HOPPER.shape[:2], 1))
    assert not has_combing(noisy.clip(0, 255).astype(np.uint8), is_flagged=is_flagged)
