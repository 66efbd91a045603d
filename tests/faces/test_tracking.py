import cv2
import numpy as np
import pytest

from facetell.augmentation.transforms import resize_image
from facetell.faces.geometry import Detection
from facetell.faces.tracking import follow_face, is_spurious_track, track_faces
from facetell.media.frames import Frame
from tests.support.media import COLLINS, HOPPER
from tests.support.scenes import compose_scene, convert_to_grey, place_over_blurred_copy, shift_image


def track_images(detector, images, shot_indices=None, **options):
    """Return the faces of each image. Each is shifted a little, so that none is skipped as unchanged."""
    frames = [
        Frame(index, index, shift_image(image, index % 2), shot_indices[index] if shot_indices else 0)
        for index, image in enumerate(images)
    ]
    return [faces for _, faces in track_faces(frames, detector, **options)]


def list_track_ids(tracked_frames):
    return [[face.track_id for face in faces] for faces in tracked_frames]


def test_small_face_is_found_in_the_frame_where_it_enters(mtcnn):
    alone = compose_scene((576, 384), (HOPPER, 0, 0))
    joined = compose_scene((576, 384), (HOPPER, 0, 0), (resize_image(COLLINS, 192), 384, 0))
    assert list_track_ids(track_images(mtcnn, [alone, alone, joined, alone, joined])) == [[0], [0], [0, 1], [0], [0, 1]]


def test_main_only_skips_small_faces_only_while_a_large_one_stays(mtcnn):
    small_face = (resize_image(COLLINS, 192), 384, 0)
    both, small = compose_scene((576, 384), (HOPPER, 0, 0), small_face), compose_scene((576, 384), small_face)
    tracked = track_images(mtcnn, [both] * 4 + [small] * 4 + [both], main_only=True)
    is_large = [[face.detection.width > 100 for face in faces] for faces in tracked]
    assert is_large == [[True, False]] + [[True]] * 3 + [[False]] * 4 + [[True, False]]


def test_main_only_keeps_searching_for_a_large_low_confidence_face():
    class Detector:
        def detect_faces(self, image, min_size_px, expected=(), is_coarse=False):
            faces = [
                Detection(np.array([0.0, 0, size, size]), np.zeros((5, 2)), confidence)
                for size, confidence in ((50, 1), (200, 0.8))
            ]
            return [face for face in faces if face.width >= min_size_px or face.width in [e.width for e in expected]]

    assert [len(faces) for faces in track_images(Detector(), [HOPPER] * 4, main_only=True)] == [2] * 4


def test_unchanged_frame_is_not_searched_again():
    class Detector:
        call_count = 0

        def detect_faces(self, image, min_size_px, expected=(), is_coarse=False):
            self.call_count += 1
            return [Detection(np.array([90.0, 90, 200, 230]), np.zeros((5, 2)), 1.0)]

    detector = Detector()
    tracked = track_faces([Frame(index, index, HOPPER.copy()) for index in range(5)], detector, main_only=True)
    assert [len(faces) for _, faces in tracked] == [1] * 5
    assert detector.call_count == 1


@pytest.mark.parametrize("shot_indices", [[0, 0, 0, 0], [0, 1, 2, 3]])
def test_lighting_change_keeps_one_track(mtcnn, shot_indices):
    gains = [(1, 1, 1), (0.4, 0.4, 0.4), (1.3, 1, 0.55), (0.55, 0.8, 1.3)]
    images = [cv2.transform(HOPPER, np.diag(gain)) for gain in gains]
    assert list_track_ids(track_images(mtcnn, images, shot_indices)) == [[0]] * 4


def test_resolution_and_aspect_ratio_change_keeps_one_track(mtcnn):
    images = [HOPPER, resize_image(HOPPER, 160), resize_image(HOPPER, 640)[:, 160:480]]
    assert list_track_ids(track_images(mtcnn, images, [0, 1, 2])) == [[0]] * 3


def test_two_people_across_a_grey_cut_get_two_tracks(mtcnn):
    first, second = convert_to_grey(HOPPER), convert_to_grey(resize_image(COLLINS[10:230, 82:302], 384))
    assert list_track_ids(track_images(mtcnn, [first, second, first], [0, 1, 2])) == [[0], [1], [0]]


@pytest.mark.parametrize("sigma", [2, 4])
def test_face_in_an_enlarged_copy_behind_the_clip_is_a_backdrop(mtcnn, sigma):
    clip = compose_scene((800, 450), (HOPPER[85:], 208, 0))
    (faces,) = track_images(mtcnn, [place_over_blurred_copy(clip, (450, 800), sigma)])
    confident = sorted((face for face in faces if face.detection.confidence > 0.7), key=lambda f: f.detection.width)
    assert [face.is_backdrop for face in confident] == [False, True]


def test_large_blurred_face_that_is_no_copy_is_not_a_backdrop(mtcnn):
    image = compose_scene((450, 800), (cv2.GaussianBlur(HOPPER, (0, 0), 3), 30, 0), (COLLINS[:250], 30, 300))
    (faces,) = track_images(mtcnn, [image])
    assert [face.is_backdrop for face in faces] == [False, False]


def test_follow_face_finds_the_same_person_and_no_other(mtcnn):
    ((face,),) = track_images(mtcnn, [HOPPER])
    followed = follow_face(mtcnn, Frame(1, 1, shift_image(HOPPER, 30)), face, is_same_shot=True)
    assert followed.detection.centre - face.detection.centre == pytest.approx([30, 0], abs=4)
    assert follow_face(mtcnn, Frame(1, 1, resize_image(COLLINS[10:230, 82:302], 384)), face, False) is None
    assert follow_face(mtcnn, Frame(1, 1, np.zeros_like(HOPPER)), face, is_same_shot=True) is None


@pytest.mark.parametrize(
    ("confidences", "frame_count", "expected"),
    [
        ({3: 0.99}, 30, False),
        ({3: 0.95}, 30, True),
        ({3: 0.95, 9: 0.95, 20: 0.92}, 30, True),
        ({3: 0.95, 4: 0.92}, 30, False),
        ({0: 0.8, 2: 0.8}, 4, False),
        ({0: 0.8}, 1, False),
        ({0: 0.8}, 4, True),
    ],
)
def test_is_spurious_track(confidences, frame_count, expected):
    assert is_spurious_track(confidences, frame_count) is expected
