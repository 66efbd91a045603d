import cv2
import numpy as np
import pytest

from tests.support.media import COLLINS, HOPPER, save_image


@pytest.fixture(scope="session")
def portraits(tmp_path_factory):
    """Twenty usable portraits, and one image for each reason that screening rejects."""
    directory, collins = tmp_path_factory.mktemp("portraits"), cv2.resize(COLLINS[:256, 64:320], (384, 384))
    for index in range(20):
        save_image(directory / f"{index:02}.png", np.roll(collins if index % 2 else HOPPER, index, 1))
    rotation = cv2.getRotationMatrix2D((192, 192), 28, 1)
    save_image(directory / "tilted.png", cv2.warpAffine(HOPPER, rotation, (384, 384)))
    save_image(directory / "two.png", np.hstack([HOPPER, collins]))
    save_image(directory / "blurred.png", cv2.GaussianBlur(HOPPER, (0, 0), 4))
    save_image(directory / "wall.png", COLLINS[200:])
    save_image(directory / "copy.png", HOPPER)
    return directory
