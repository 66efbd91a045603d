"""Fits a bundle's reliability model and thresholds on the corpus's validation split, through whole scans.

python -m scripts.calibrate_detector BUNDLE

Each image goes through face detection, cropping and the bundle's graph as in any scan. The card is rewritten in place.
"""

import sys
from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import differential_evolution

from benchmarks.degradations import DEGRADATIONS
from benchmarks.figures import list_news_photos
from benchmarks.measure import get_corpus_directory
from facetell import Scanner
from facetell.arrays import Booleans, Floats
from facetell.augmentation.degradations import downscale_image
from facetell.calibration.fitting import compute_conformal_threshold, compute_error_rates, fit_calibration
from facetell.datasets.manifest import FAKE, REAL, Sample, read_manifest, select_samples
from facetell.datasets.splits import sample_per_class
from facetell.faces.quality import QUALITY_MEASURES
from facetell.inference.adjustment import ReliabilityModel, adjust_logits
from facetell.inference.bundle import CARD, open_bundle
from facetell.inference.card import Card, write_card
from facetell.parallel import map_ordered
from facetell.pipeline.options import ScanOptions
from facetell.progress import track_progress

TARGET_FPR, TARGET_FNR = 0.015, 0.04
# What any one degradation may raise those rates to.
MAX_DEGRADED_FPR, MAX_DEGRADED_FNR = 0.025, 0.06
SEEN_FACES_PER_CLASS, DEGRADED_FACES_PER_CLASS = 500, 125
CLEAN, NEWS_SOURCE = "clean", "news_photos"
# A face has a deficit in a quality measure below this quantile of the clean faces. Dark skin has less contrast, so a
# higher quantile for that measure would make it harder to clear.
REFERENCE_QUANTILES = dict.fromkeys(QUALITY_MEASURES, 0.25) | {"contrast": 0.02}
MAX_WEIGHT, WEIGHT_PENALTY, VIOLATION_PENALTY = 12.0, 0.002, 3.0


@dataclass(frozen=True)
class Observation:
    """One scored face. `condition` is CLEAN or a key of DEGRADATIONS."""

    sample: Sample
    condition: str
    graph_logit: float
    quality: Floats


def list_inputs(card: Card) -> list[tuple[Sample, str]]:
    """Return every face of an unseen source or of a video, a sample of the others, and degraded copies."""
    samples = select_samples(read_manifest(get_corpus_directory() / "faces.csv"), {"split": ["val"]})
    seen_stills = [sample for sample in samples if sample.source in card.training.sources and not sample.video]
    clean = sorted(set(samples) - set(seen_stills), key=lambda sample: sample.path)
    clean += sample_per_class(seen_stills, SEEN_FACES_PER_CLASS)
    clean += [Sample(path, REAL, source=NEWS_SOURCE) for path in list_news_photos("val")]
    degraded = sample_per_class(samples, DEGRADED_FACES_PER_CLASS)
    return [(sample, CLEAN) for sample in clean] + [(sample, name) for name in DEGRADATIONS for sample in degraded]


def scan_input(scanner: Scanner, sample: Sample, condition: str) -> list[Observation]:
    image = sample.read_image()
    if condition != CLEAN:
        image = DEGRADATIONS[condition](image)
    elif (native_px := float(sample.extra.get("native_px", "inf"))) < len(image):
        image = downscale_image(image, native_px / len(image))
    evidence = scanner.scan_source(image, ScanOptions(), keep_scores=True).file_evidence
    tracks = sorted(evidence.tracks if evidence else (), key=lambda track: -track.relative_size)
    scores = [track.scores[0] for track in (tracks if sample.source == NEWS_SOURCE else tracks[:1])]
    return [Observation(sample, condition, s.graph_logit, s.quality) for s in scores if s.logit is not None]


def fit_weights(
    margins: Floats, deficits: Floats, is_error: Booleans, conditions: np.ndarray, rate: float, max_rate: float
) -> tuple[float, ...]:
    """Return the weights that decide the most clean faces on one side of the band, with few errors on degraded ones.

    `margins` are positive towards that side, and `is_error` marks the class that should not reach it. The threshold
    lets `rate` of that class's clean faces through, and no degradation may let more than `max_rate` through.
    """
    is_clean = conditions == CLEAN
    degraded_errors = [is_error & (conditions == name) for name in DEGRADATIONS]

    def compute_cost(weights: Floats) -> float:
        shrunk = np.where(margins > 0, margins * np.exp(-deficits @ weights), margins)
        # A soft count keeps the search from fitting single faces.
        passes = (1 + np.tanh(4 * (shrunk - compute_conformal_threshold(shrunk[is_error & is_clean], rate)))) / 2
        degraded_rates = np.array([passes[mask].mean() for mask in degraded_errors])
        error_cost = degraded_rates.mean() + VIOLATION_PENALTY * (degraded_rates - max_rate).clip(0).sum()
        return error_cost + WEIGHT_PENALTY * weights.sum() - passes[~is_error & is_clean].mean()

    result = differential_evolution(compute_cost, [(0, MAX_WEIGHT)] * len(QUALITY_MEASURES), tol=1e-4, rng=0)
    return tuple(result.x.round(3).tolist())


def fit_card(card: Card, observations: Sequence[Observation]) -> Card:
    graph_logits = np.array([observation.graph_logit for observation in observations])
    qualities = np.array([observation.quality for observation in observations])
    labels = np.array([observation.sample.label for observation in observations])
    conditions = np.array([observation.condition for observation in observations])
    is_clean = conditions == CLEAN
    samples = [observation.sample for observation in observations if observation.condition == CLEAN]

    photo = fit_calibration(samples, graph_logits[is_clean], TARGET_FPR, TARGET_FNR).photo
    neutral_logit = photo.compute_logit()
    reference_quality = np.quantile(qualities[is_clean], list(REFERENCE_QUANTILES.values()), axis=0).diagonal()
    margins, deficits = graph_logits - neutral_logit, (reference_quality - qualities).clip(0)
    reliability = ReliabilityModel(
        neutral_logit=neutral_logit,
        reference_quality=tuple(reference_quality.tolist()),
        real_weights=fit_weights(-margins, deficits, labels == FAKE, conditions, TARGET_FNR, MAX_DEGRADED_FNR),
        fake_weights=fit_weights(margins, deficits, labels == REAL, conditions, TARGET_FPR, MAX_DEGRADED_FPR),
    )
    logits = adjust_logits(graph_logits, np.empty(0), qualities, None, reliability)[0][is_clean]
    calibration = fit_calibration(samples, logits, TARGET_FPR, TARGET_FNR)

    # Reals of a training source score lower than strangers' do, so the threshold must also hold on unseen sources.
    is_unseen_real = [sample.label == REAL and sample.source not in card.training.sources for sample in samples]
    threshold = compute_conformal_threshold(calibration.photo.compute_probabilities(logits[is_unseen_real]), TARGET_FPR)
    calibration = replace(
        calibration,
        **{name: replace(own, fake_above=max(own.fake_above, threshold)) for name, own in dict(calibration).items()},
    )
    rates = compute_error_rates(labels[is_clean], logits, list(map(calibration.photo.decide_verdict, logits)))
    return replace(card, reliability=reliability, calibration=calibration, error_rates={"val": rates}, figures=[])


def calibrate_bundle(directory: Path) -> None:
    bundle = open_bundle(directory)
    scanner, inputs = Scanner(bundle.directory, threads=1), list_inputs(bundle.card)
    scans = track_progress(map_ordered(lambda item: scan_input(scanner, *item), inputs), "Scanning", len(inputs))
    write_card(bundle.directory / CARD, fit_card(bundle.card, [observation for scan in scans for observation in scan]))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    calibrate_bundle(Path(sys.argv[1]))
