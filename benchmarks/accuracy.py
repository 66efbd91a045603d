"""Measures a bundle on the corpus through `facetell scan`.

python -m benchmarks.accuracy val [BUNDLE]   prints the figures
python -m benchmarks.accuracy test           also writes them into the shipped bundle's card and docs/model-card.md
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import replace
from pathlib import Path

import numpy as np

from benchmarks.degradations import DEGRADATIONS
from benchmarks.figures import (
    Result,
    Scanned,
    count_verdicts,
    create_auc_figure,
    create_ranking,
    create_rate_figure,
    get_probabilities,
    list_news_photos,
)
from benchmarks.measure import ROOT, get_corpus_directory, run_scan
from benchmarks.subgroups import classify_sample
from facetell.arrays import Rgb
from facetell.calibration.fitting import compute_error_rates
from facetell.datasets.manifest import FAKE, REAL, Sample, read_manifest, select_samples
from facetell.datasets.splits import sample_per_class
from facetell.evaluation.faithfulness import measure_faithfulness
from facetell.files import write_text
from facetell.inference.bundle import CARD, DEFAULT, Bundle, open_bundle
from facetell.inference.card import Figure, VerdictCounts, write_card
from facetell.inference.classifier import ForgeryClassifier
from facetell.inference.heatmaps import compute_evidence_map
from facetell.inference.verdict import Verdict
from facetell.media.image import write_image
from facetell.report.model_card import render_model_card

MOSAIC_COUNT, BLEND_COUNT, DEGRADED_FAKE_COUNT, DEGRADED_REAL_COUNT = 40, 60, 250, 100
# Sources whose real faces are video frames.
VIDEO_SOURCES = ("dfdc", "ffpp", "ffpp_frames", "dfd_frames", "lipforcing_page", "swap_figures")
VIDEO_SOURCES += ("dreamid_v", "alphaface", "diffdub", "liveportrait")


def is_real_still(sample: Sample) -> bool:
    return sample.label == REAL and sample.source not in VIDEO_SOURCES


def scan_images(images: Iterable[Rgb], *options: object) -> list[Result]:
    with tempfile.TemporaryDirectory() as directory:
        for index, image in enumerate(images):
            write_image(Path(directory, f"{index:06}.png"), image)
        return run_scan(directory, *options)


def measure_crops(scanned: Sequence[Scanned], seen_sources: Iterable[str]) -> Iterator[Figure]:
    seen = [pair for pair in scanned if pair[0].source in seen_sources]
    unseen = [pair for pair in scanned if pair[0].source not in seen_sources]

    def select(pairs: Sequence[Scanned], predicate: Callable[[Sample], bool]) -> list[Scanned]:
        return [pair for pair in pairs if predicate(pair[0])]

    def select_unseen_sources(*families: str) -> list[Scanned]:
        sources = {sample.source for sample, _ in unseen if sample.family in families}
        return select(unseen, lambda sample: sample.source in sources)

    subsets = {
        "DFDC": select(seen, lambda s: s.source == "dfdc"),
        "FaceForensics++": select(seen, lambda s: s.source == "ffpp"),
        "GAN faces against real stills": select(seen, lambda s: s.family == "gan" or is_real_still(s)),
        "diffusion faces against real stills": select(seen, lambda s: s.family == "diffusion" or is_real_still(s)),
        "Photoshop composites": select(seen, lambda s: s.source == "ciplab_photoshop"),
        "unseen sources: face swaps": select_unseen_sources("swap"),
        "unseen sources: lip-sync and animation": select_unseen_sources("lipsync", "animation", "reenactment"),
        "unseen sources: generated faces": select(unseen, lambda s: s.family == "diffusion" or is_real_still(s)),
    }
    for name, subset in subsets.items():
        yield create_auc_figure(f"AUC on {name}", subset)
    calibration_error = create_ranking(scanned).compute_metrics()["calibration_error"]
    yield Figure(name="Calibration error, classes balanced", value=100 * calibration_error, basis="all crops")
    stills = [result for _, result in select(scanned, is_real_still)]
    yield create_rate_figure("Real stills called real", stills, Verdict.LIKELY_REAL, "crops")


def measure_degradations(samples: Sequence[Sample], model: str) -> Iterator[Figure]:
    fakes = [sample for sample in sample_per_class(samples, DEGRADED_FAKE_COUNT) if sample.label == FAKE]
    reals = [sample for sample in sample_per_class(samples, DEGRADED_REAL_COUNT) if sample.label == REAL]
    for name, degrade in DEGRADATIONS.items():
        results = scan_images((degrade(sample.read_image()) for sample in fakes + reals), "--cropped", "--model", model)
        fake_results, real_results = results[: len(fakes)], results[len(fakes) :]
        yield create_rate_figure(f"After {name}: fakes called real", fake_results, Verdict.LIKELY_REAL, "crops")
        yield create_rate_figure(f"After {name}: reals called fake", real_results, Verdict.LIKELY_FAKE, "crops")


def measure_heat_maps(reals: Sequence[Sample], bundle: Bundle) -> Figure:
    classifier = ForgeryClassifier.from_bundle(bundle)
    crops = [sample.read_image() for sample in sample_per_class(reals, BLEND_COUNT)]
    result = measure_faithfulness(classifier, lambda crop: compute_evidence_map(classifier, crop), crops)
    basis = f"{len(crops)} self-blends, whose masks cover {100 * result.mask_area:.1f} % of the crop"
    return Figure(name="Heat inside a blend's mask", value=100 * result.heat_in_mask, basis=basis)


def create_mosaics(reals: Sequence[Sample]) -> Iterator[Rgb]:
    rng = np.random.default_rng(0)
    for _ in range(MOSAIC_COUNT):
        indices = rng.choice(len(reals), 20, replace=False)
        tiles = [np.pad(reals[index].read_image(), ((24,), (24,), (0,)), "edge") for index in indices]
        yield np.vstack([np.hstack(tiles[row : row + 5]) for row in range(0, 20, 5)])


def measure_files(reals: Sequence[Sample], model: str, split: str) -> Iterator[Figure]:
    photos = run_scan(*list_news_photos(split), "--model", model)
    yield create_rate_figure("Real news photos called fake", photos, Verdict.LIKELY_FAKE, "whole photos, unseen source")
    yield create_rate_figure("Real news photos called real", photos, Verdict.LIKELY_REAL, "whole photos, unseen source")
    mosaics = scan_images(create_mosaics(reals), "--model", model)
    yield create_rate_figure("Mosaics of twenty real faces called fake", mosaics, Verdict.LIKELY_FAKE, "mosaics")
    videos = select_samples(read_manifest(get_corpus_directory() / "videos.csv"), {"split": ["val", split]})
    for label, kind in enumerate(("Real", "Forged")):
        results = run_scan(*(video.path for video in videos if video.label == label), "--model", model)
        for verdict, name in ((Verdict.LIKELY_FAKE, "fake"), (Verdict.LIKELY_REAL, "real")):
            yield create_rate_figure(f"{kind} videos called {name}", results, verdict, "validation and test videos")


def count_subgroups(scanned: Sequence[Scanned], seen_sources: Iterable[str]) -> dict[str, dict[str, VerdictCounts]]:
    tables: dict[str, dict[tuple[object, str], list[Scanned]]] = defaultdict(lambda: defaultdict(list))
    for sample, result in scanned:
        for table_name, row in classify_sample(sample, sample.source in seen_sources).items():
            tables[table_name][row].append((sample, result))
    return {name: {row[1]: count_verdicts(rows[row]) for row in sorted(rows)} for name, rows in tables.items()}


def measure_accuracy(split: str, model: str = DEFAULT) -> None:
    samples = select_samples(read_manifest(get_corpus_directory() / "faces.csv"), {"split": [split]})
    bundle, reals = open_bundle(model), [sample for sample in samples if sample.label == REAL]
    results = run_scan(*(sample.path for sample in samples), "--cropped", "--model", model)
    scanned, seen_sources = list(zip(samples, results, strict=True)), bundle.card.training.sources
    rates = compute_error_rates(
        np.array([sample.label for sample in samples]), get_probabilities(results), [r["verdict"] for r in results]
    )
    card = replace(
        bundle.card,
        error_rates=bundle.card.error_rates | {split: rates},
        subgroups=count_subgroups(scanned, seen_sources),
        figures=[
            *measure_crops(scanned, seen_sources),
            measure_heat_maps(reals, bundle),
            *measure_files(reals, model, split),
            *measure_degradations(samples, model),
        ],
    )
    print(render_model_card(card))
    if split == "test" and model == DEFAULT:
        write_card(bundle.directory / CARD, card)
        write_text(ROOT / "docs" / "model-card.md", render_model_card(card))


if __name__ == "__main__":
    measure_accuracy(*sys.argv[1:])
