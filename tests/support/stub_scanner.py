"""A scanner with the real face detector and a classifier that calls tinted faces forged, whatever the weights."""

import cv2
import numpy as np

from facetell import Scanner
from facetell.augmentation.transforms import resize_image
from facetell.faces.crop import CropConfig
from facetell.faces.quality import QualityThresholds
from facetell.inference.classifier import ForgeryClassifier, Scores
from tests.support.bundles import FORMAT_1_BUNDLE
from tests.support.scores import CALIBRATION

REAL_LOGIT, FAKE_LOGIT = -4.0, 4.0
FPS = 10


class StubClassifier:
    """`calls` holds the crops and the `size_px` of each scored face."""

    def __init__(self):
        self.calls = []
        self.fake_logit = FAKE_LOGIT

    def predict_logits(self, faces, sizes_px=None, logits_only=False):
        (crops,) = [face if isinstance(face, tuple) else (face,) for face in faces]
        self.calls.append((crops, sizes_px and sizes_px[0]))
        red, green, _ = np.median(resize_image(crops[0], 8)[2:6, 2:6], (0, 1))
        logits = np.array([self.fake_logit if green > red else REAL_LOGIT])
        return Scores(logits, logits[:, None], np.eye(4)[None], np.ones(1), logits, np.empty((1, 0)))


def create_stub_scanner(monkeypatch, threads=1):
    classifier = StubClassifier()
    with monkeypatch.context() as patch:
        patch.setattr(ForgeryClassifier, "from_bundle", lambda bundle: classifier)
        scanner = Scanner(FORMAT_1_BUNDLE, threads=threads)
    settings = {"calibration": CALIBRATION, "crop": CropConfig(), "limits": QualityThresholds()}
    scanner.card, scanner.stub = scanner.card.model_copy(update=settings), classifier
    return scanner


def tint_image(image):
    """Return `image` with the colour cast that `StubClassifier` calls forged."""
    return cv2.transform(image, np.diag([0.55, 1.15, 1]))


def animate_portrait(image, seconds, size_px=128, forged_range=(0, 0)):
    """Return frames at `FPS` that ripple differently, so that none repeats another. `forged_range` is in seconds."""
    portrait = resize_image(image, size_px)
    x, y = np.meshgrid(*[np.arange(size_px, dtype=np.float32)] * 2)
    frames = []
    for index, phases in enumerate(np.random.default_rng(0).uniform(0, 7, (round(seconds * FPS), 2)).tolist()):
        dx, dy = (
            size_px / 100 * np.sin(30 * axis / size_px + phase) for axis, phase in zip((y, x), phases, strict=True)
        )
        frame = cv2.remap(portrait, x + dx, y + dy, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        frames.append(tint_image(frame) if forged_range[0] <= index / FPS < forged_range[1] else frame)
    return frames
