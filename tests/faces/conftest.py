import pytest

from facetell.faces.detection import create_face_detector


@pytest.fixture(scope="session")
def mtcnn():
    return create_face_detector()
