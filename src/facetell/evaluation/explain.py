"""Heat maps of sample faces, laid out as in the papers' figures, and t-SNE of a bundle's features."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np

from facetell.arrays import Floats, Rgb
from facetell.datasets.manifest import Sample
from facetell.datasets.splits import sample_per_class
from facetell.evaluation.gradcam import WHOLE_MODEL, compute_grad_cam
from facetell.inference.bundle import Bundle
from facetell.inference.classifier import ForgeryClassifier
from facetell.inference.heatmaps import compute_evidence_map, normalize_heat_map, overlay_heat_map
from facetell.parallel import map_ordered
from facetell.plotting.figures import create_figure
from facetell.plotting.tsne import get_category, plot_tsne, sort_categories
from facetell.progress import track_progress
from facetell.report.formatting import format_score
from facetell.training.weights import has_loadable_network, load_bundle_network


def _sample_across_categories(samples: Sequence[Sample], count: int, seed: int) -> list[Sample]:
    """Draw `count` random samples, round-robin over the real class and each method."""
    samples_by_category: dict[str, list[Sample]] = {}
    for index in np.random.default_rng(seed).permutation(len(samples)).tolist():
        samples_by_category.setdefault(get_category(samples[index]), []).append(samples[index])
    rounds = zip_longest(*(samples_by_category[category] for category in sort_categories(set(samples_by_category))))
    selected_samples = [sample for round_samples in rounds for sample in round_samples if sample][:count]
    return sorted(selected_samples, key=lambda sample: (sample.label, get_category(sample)))


def _select_heat_map_method(
    bundle: Bundle, classifier: ForgeryClassifier, trusted_network: str | None
) -> tuple[str, Callable[[Rgb], dict[str, Floats]]]:
    """Return the method's name, and a function from a crop to its maps by branch."""
    if not has_loadable_network(bundle):
        return "Evidence maps", lambda crop: {WHOLE_MODEL: compute_evidence_map(classifier, crop)}
    network = load_bundle_network(bundle, trusted_network)
    return "Grad-CAM", lambda crop: compute_grad_cam(network, bundle.card.input, crop)


def plot_heat_maps(
    path: Path, bundle: Bundle, samples: Sequence[Sample], face_count: int, seed: int, trusted_network: str | None
) -> None:
    """Plot `face_count` faces as columns, and the network's branches as rows."""
    classifier, samples = ForgeryClassifier.from_bundle(bundle), _sample_across_categories(samples, face_count, seed)
    method, compute_maps = _select_heat_map_method(bundle, classifier, trusted_network)
    crops = [sample.read_image() for sample in samples]
    maps = [compute_maps(crop) for crop in crops]
    logits = classifier.predict_logits(crops, logits_only=True).logits
    probabilities = bundle.card.calibration.photo.compute_probabilities(logits)
    title = f"{method} of {bundle.card.name}: evidence for fake, each map scaled to its own peak"
    with create_figure(path, title, (1 + len(maps[0]), len(samples)), (1.6, 1.7)) as grid:
        for column, sample, crop, crop_maps, probability in zip(
            grid.T, samples, crops, maps, probabilities, strict=True
        ):
            column[0].set_title(f"{get_category(sample)[:18]}\nscore {format_score(probability)}", size="small")
            overlays = [overlay_heat_map(crop, normalize_heat_map(heat, crop.shape)) for heat in crop_maps.values()]
            for axes, image in zip(column, [crop, *overlays], strict=True):
                axes.imshow(image)
                axes.set(xticks=[], yticks=[], frame_on=False)
        for axes, name in zip(grid[:, 0], ["face", *maps[0]], strict=True):
            axes.set_ylabel(name)


def plot_features(path: Path, bundle: Bundle, samples: Sequence[Sample], class_limit: int, seed: int) -> None:
    """Plot t-SNE of the features of at most `class_limit` samples per class."""
    classifier, samples = ForgeryClassifier.from_bundle(bundle), sample_per_class(samples, class_limit, seed)
    rows = map_ordered(lambda sample: classifier.predict_logits([sample.read_image()]).features[0], samples)
    features = np.array(list(track_progress(rows, "Features", len(samples))))
    plot_tsne(path, f"t-SNE of the features of {bundle.card.name}", {"Frames": (samples, features)})
