import cv2
import numpy as np
import pytest

from facetell.augmentation.degradations import compress_jpeg
from facetell.augmentation.transforms import resize_image
from facetell.faces.appearance import create_thumbnail, is_same_picture
from facetell.faces.detection import detect_faces
from tests.support.media import HOPPER
from tests.support.scenes import shift_image


def edit_mouth(image):
    edited = image.copy()
    edited[225:250, 170:230] = image[217:242, 170:230]
    return edited


@pytest.mark.parametrize(
    ("transform", "gain", "expected"),
    [
        pytest.param(lambda image: compress_jpeg(image, 50), 1, True, id="recompressed"),
        pytest.param(lambda image: shift_image(image, 7), 1, True, id="panned"),
        pytest.param(lambda image: resize_image(image[10:-10, 10:-10], 384), 1, True, id="zoomed"),
        pytest.param(edit_mouth, 1, False, id="mouth moved"),
        pytest.param(edit_mouth, 0.3, False, id="mouth moved in the dark"),
        pytest.param(lambda image: cv2.flip(image, 1), 1, False, id="mirrored"),
    ],
)
def test_is_same_picture(mtcnn, transform, gain, expected):
    first, second = (
        create_thumbnail((image * gain).astype(np.uint8), detect_faces(mtcnn, image)[0])
        for image in (HOPPER, transform(HOPPER))
    )
    assert is_same_picture(first, second) is expected
