"""Measures how well properties of the files predict their labels, without any forgery detection."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL.Image import Image
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from facetell.arrays import Floats, Rgb
from facetell.datasets.manifest import FAKE, REAL, Sample
from facetell.datasets.splits import find_linked_samples
from facetell.media.image import FORMATS

# The columns of `compute_shortcut_features` that each shortcut uses.
FEATURE_COLUMNS = {
    "size in pixels": [0, 1],
    "format": [2],
    "JPEG quality": [3],
    "bytes per pixel": [4],
    "fine detail": [5, 6],
    "JPEG blocks": [7],
    "all together": list(range(8)),
}
FOLD_COUNT, JPEG_BLOCK_PX = 5, 8


def _measure_fine_detail(plane: Floats) -> float:
    """Return the energy of the finest octave relative to the next, which resampling and compression change."""
    blurred = cv2.GaussianBlur(plane, (0, 0), 0.8)
    finest, next_finest = plane - blurred, blurred - cv2.GaussianBlur(blurred, (0, 0), 1.6)
    return float(np.abs(finest).mean() / (np.abs(next_finest).mean() + 1e-6))


def _measure_blockiness(luma: Floats) -> float:
    """Return how much the strongest of the 8 phases of the pixel grid exceeds the others in its gradients."""
    if min(luma.shape) <= 2 * JPEG_BLOCK_PX:
        return 0.0
    profiles = [np.abs(np.diff(luma, axis=axis)).clip(max=8).mean(1 - axis) for axis in (0, 1)]
    phases = np.array([[p[offset::JPEG_BLOCK_PX].mean() for offset in range(JPEG_BLOCK_PX)] for p in profiles])
    return float(np.mean(phases.max(1) / (np.median(phases, 1) + 1e-6)))


def compute_shortcut_features(image: Image, pixels: Rgb, byte_count: int) -> list[float]:
    """Return features of the file's header, and of traces in `pixels` that survive saving it in another format."""
    quantization_step = float(np.mean(getattr(image, "quantization", {}).get(0, 0)))
    format_index = FORMATS.index(image.format) if image.format in FORMATS else -1
    luma, chroma, _ = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb).astype(np.float32))
    traces = _measure_fine_detail(luma), _measure_fine_detail(chroma), _measure_blockiness(luma)
    return [*image.size, format_index, quantization_step, byte_count / (image.width * image.height), *traces]


def measure_shortcuts(samples: Sequence[Sample], features: Floats) -> dict[str, float]:
    """Return the cross-validated AUC of a small tree on each of `FEATURE_COLUMNS`; empty if groups are too few."""
    labels = np.array([sample.label for sample in samples])
    groups = np.array(find_linked_samples(samples, include_identities=False))
    fold_count = min(FOLD_COUNT, *(len(np.unique(groups[labels == label])) for label in (REAL, FAKE)))
    if fold_count < 2:
        return {}
    folds = list(StratifiedGroupKFold(fold_count, shuffle=True, random_state=0).split(features, labels, groups))
    if any(len(np.unique(labels[training_indices])) < 2 for training_indices, _ in folds):
        return {}
    tree = DecisionTreeClassifier(
        max_depth=6, min_samples_leaf=max(3, len(labels) // 100), class_weight="balanced", random_state=0
    )
    aucs = {}
    for name, columns in FEATURE_COLUMNS.items():
        scores = cross_val_predict(tree, features[:, columns], labels, cv=folds, method="predict_proba")[:, FAKE]
        aucs[name] = float(roc_auc_score(labels, scores.round(6)))
    return aucs
