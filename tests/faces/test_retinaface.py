from unittest.mock import Mock

import numpy as np
import platformdirs
import pytest

from facetell.errors import FacetellError
from facetell.faces.detection import create_face_detector, detect_faces
from facetell.faces.geometry import compute_iou
from facetell.faces.retinaface_cache import load_retinaface_graph
from tests.support.media import COLLINS, HOPPER

IMAGE = np.hstack([HOPPER, COLLINS])


@pytest.fixture(scope="module")
def retinaface(corpus):
    return create_face_detector(corpus / "weights" / "retinaface_mobilenet0.25.pth")


@pytest.fixture
def weights_path(tmp_path):
    path = tmp_path / "weights.pth"
    path.write_text("not a checkpoint")
    return path


@pytest.fixture
def convert_weights(tmp_path, monkeypatch):
    mock = Mock(return_value=b"graph")
    monkeypatch.setattr("facetell.faces.retinaface_conversion.convert_weights", mock)
    monkeypatch.setattr(platformdirs, "user_cache_path", Mock(return_value=tmp_path / "cache"))
    return mock


def test_published_weights_agree_with_mtcnn(retinaface):
    expected_faces = detect_faces(create_face_detector(), IMAGE)
    for actual, expected in zip(detect_faces(retinaface, IMAGE), expected_faces, strict=True):
        assert compute_iou(actual.xyxy[None], expected.xyxy[None]).item() > 0.75
        assert np.abs(actual.landmarks - expected.landmarks).max() < 0.08 * expected.height


def test_expected_faces_are_detected_below_min_size(retinaface):
    expected_faces = detect_faces(retinaface, IMAGE)
    actual_faces = detect_faces(retinaface, IMAGE, len(IMAGE), expected_faces)
    for actual, expected in zip(actual_faces, expected_faces, strict=True):
        assert compute_iou(actual.xyxy[None], expected.xyxy[None]).item() > 0.8


@pytest.mark.parametrize("is_checkpoint", [False, True])
def test_other_file_raises_facetell_error(weights_path, is_checkpoint):
    import torch

    if is_checkpoint:
        torch.save({"weight": torch.zeros(1)}, weights_path)
    with pytest.raises(FacetellError, match="does not hold RetinaFace"):
        create_face_detector(weights_path)


def test_weights_are_converted_once(weights_path, convert_weights):
    assert load_retinaface_graph(weights_path) == load_retinaface_graph(weights_path) == b"graph"
    assert convert_weights.call_count == 1


@pytest.mark.parametrize("end", [0, -1], ids=["empty", "truncated"])
def test_damaged_cache_entry_is_rebuilt(weights_path, convert_weights, tmp_path, end):
    load_retinaface_graph(weights_path)
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:end])
    assert load_retinaface_graph(weights_path) == load_retinaface_graph(weights_path) == b"graph"
    assert convert_weights.call_count == 2


def test_conversion_works_without_usable_cache_directory(weights_path, convert_weights, tmp_path):
    (tmp_path / "cache").write_text("not a directory")
    assert load_retinaface_graph(weights_path) == b"graph"
    platformdirs.user_cache_path.side_effect = RuntimeError("could not determine the home directory")
    assert load_retinaface_graph(weights_path) == b"graph"
