from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from facetell.faces.crop import CropConfig, crop_face
from facetell.faces.detection import detect_faces
from facetell.faces.tracking import track_faces
from facetell.media.frames import Frame
from tests.support.media import COLLINS, HOPPER
from tests.support.scenes import rotate_image


def detect_at_any_roll(detector, image):
    ((_, faces),) = track_faces([Frame(0, 0, image)], detector)
    return [face.detection for face in faces if face.detection.confidence > 0.9]


@pytest.mark.parametrize("image", [HOPPER, COLLINS])
@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_quarter_turn_gives_the_upright_crop(mtcnn, image, quarter_turns):
    config, turned = CropConfig(), np.ascontiguousarray(np.rot90(image, -quarter_turns))
    (face,), (upright,) = detect_at_any_roll(mtcnn, turned), detect_at_any_roll(mtcnn, image)
    assert (upright.roll_degrees, face.roll_degrees % 360) == (0, 90 * quarter_turns)
    assert np.array_equal(crop_face(turned, face, config), crop_face(image, upright, config))


@pytest.mark.parametrize("degrees", [-130, -45, -35, 35, 50, 145])
def test_tilted_face_is_levelled(mtcnn, degrees):
    (face,) = detect_at_any_roll(mtcnn, rotate_image(HOPPER, degrees))
    assert abs((face.roll_degrees - degrees + 180) % 360 - 180) < 23
    assert face.height == pytest.approx(detect_faces(mtcnn, HOPPER)[0].height, rel=0.15)


def test_sideways_face_is_found_beside_an_upright_one(mtcnn):
    upright, sideways = detect_at_any_roll(mtcnn, np.hstack([COLLINS, np.rot90(HOPPER)]))
    assert (upright.roll_degrees, sideways.roll_degrees) == (0, -90)
    x0, y0, x1, y1 = sideways.bounding_box
    assert x0 > 384 and (x1 - x0, y1 - y0) == pytest.approx((sideways.height, sideways.width))


@pytest.mark.parametrize(("neighbours", "expected_rolls"), [([COLLINS], [0]), ([], [90])])
def test_unstable_sideways_face_is_dropped_only_beside_an_upright_one(mtcnn, neighbours, expected_rolls):
    def detect_unstable_faces(*arguments, **options):
        return [replace(face, jitter_confidence=0.8) for face in mtcnn.detect_faces(*arguments, **options)]

    detector = SimpleNamespace(detect_faces=detect_unstable_faces)
    faces = detect_at_any_roll(detector, np.hstack([*neighbours, np.rot90(HOPPER, -1)]))
    assert [face.roll_degrees for face in faces] == expected_rolls
