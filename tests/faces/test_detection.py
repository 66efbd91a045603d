import numpy as np
import pytest

from benchmarks.recall import match_labelled_faces
from facetell.datasets.manifest import read_manifest, select_samples
from facetell.errors import MediaError
from facetell.faces.detection import detect_faces
from facetell.faces.geometry import Detection, compute_iou
from tests.support.media import COLLINS, HOPPER


def test_boxes_and_landmarks_agree_with_facenet_pytorch(mtcnn, monkeypatch):
    import torch
    from facenet_pytorch import MTCNN

    from facetell.networks.checkpoints import load_state_dict

    monkeypatch.setattr(torch, "load", load_state_dict)
    image = np.hstack([HOPPER, COLLINS])
    boxes, _, landmarks = MTCNN(min_face_size=40).detect(image, landmarks=True)
    for face, expected_box, expected_landmarks in zip(detect_faces(mtcnn, image), boxes, landmarks, strict=True):
        assert compute_iou(face.xyxy[None], expected_box[None].astype(float)).item() > 0.85
        assert np.abs(face.landmarks - expected_landmarks).max() < 0.05 * face.height


@pytest.mark.parametrize("shape", [(1, 1), (5, 900), (900, 13), (300, 300)])
def test_blank_and_tiny_images_have_no_face(mtcnn, shape):
    assert detect_faces(mtcnn, np.full((*shape, 3), 128, np.uint8)) == []


def test_face_count_past_the_limit_raises_media_error():
    class Detector:
        def detect_faces(self, image, min_size_px, expected=()):
            return [Detection.from_crop(image)] * 501

    with pytest.raises(MediaError, match="limit of 500"):
        detect_faces(Detector(), HOPPER)


def test_recall_on_photos(mtcnn, corpus):
    assert np.mean(match_labelled_faces(mtcnn, corpus)) >= 0.94


def test_recall_on_close_ups(mtcnn, corpus):
    samples = select_samples(read_manifest(corpus / "faces.csv"), {"split": ["test"]})[::4]
    assert np.mean([bool(detect_faces(mtcnn, sample.read_image())) for sample in samples]) >= 0.95
