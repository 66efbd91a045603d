from dataclasses import replace

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facetell.augmentation.transforms import estimate_similarity_transform
from facetell.faces.crop import FRONTAL_LANDMARKS, CropConfig, compute_crop_window, crop_face, project_landmarks
from facetell.faces.geometry import Detection
from tests.support.media import HOPPER


def create_face(x, y, height):
    box = np.array([x - 0.4 * height, y - height / 2, x + 0.4 * height, y + height / 2])
    return Detection(box, FRONTAL_LANDMARKS * height + [x, y], 1.0)


@given(
    st.floats(-50, 450), st.floats(-50, 450), st.floats(1, 900), st.integers(1, 384), st.floats(0.3, 4), st.booleans()
)
def test_any_face_gives_a_square_of_real_pixels(x, y, height, width, scale, align):
    image, config = HOPPER[:, :width], CropConfig(size=32, scale=scale, align=align)
    assert crop_face(image, create_face(x, y, height), config).shape == (32, 32, 3)
    if not align:
        window, size_px = compute_crop_window(create_face(x, y, height), config, image.shape)
        assert (window[:, 2] >= 0).all() and (window[:, 2] + size_px <= [width, 384]).all()


def test_a_crop_is_centred_and_nine_tenths_of_the_box():
    assert (crop_face(HOPPER, create_face(200, 180, 200), CropConfig(size=180)) == HOPPER[90:270, 110:290]).all()


@given(st.floats(-60, 60))
def test_alignment_undoes_a_tilt(degrees):
    face, config = create_face(192, 192, 160), CropConfig(size=48, align=True)
    rotation = cv2.getRotationMatrix2D((192, 192), degrees, 1)
    tilted = Detection(face.xyxy, cv2.transform(face.landmarks[None], rotation)[0], 1.0)
    crop = crop_face(cv2.warpAffine(HOPPER, rotation, (384, 384)), tilted, config)
    assert np.abs(crop.astype(float) - crop_face(HOPPER, face, CropConfig(size=48))).mean() < 2
    np.testing.assert_allclose(estimate_similarity_transform(face.landmarks, tilted.landmarks), rotation, atol=1e-6)


def test_quarter_turn_roll_crops_the_same_pixels():
    face, config = create_face(200, 180, 200), CropConfig(size=180)
    turned = replace(create_face(384 - 180, 200, 200), roll_degrees=90)
    assert (crop_face(np.rot90(HOPPER, -1), turned, config) == crop_face(HOPPER, face, config)).all()


@given(st.booleans())
def test_landmarks_are_projected_to_fractions_of_the_crop(align):
    landmarks = project_landmarks(create_face(200, 180, 200), CropConfig(align=align), HOPPER.shape)
    np.testing.assert_allclose(landmarks, 0.5 + FRONTAL_LANDMARKS / 0.9, atol=0.005)
