"""Compares datasets as M2EH's section 4.3 does: statistics, quality and feature space."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from facetell.arrays import Floats
from facetell.datasets.directories import read_samples
from facetell.datasets.manifest import REAL, Sample
from facetell.datasets.splits import sample_per_class
from facetell.files import write_atomically, write_json, write_text
from facetell.inference.inputs import InputFormat, create_input_batch
from facetell.networks.base import create_timm_model
from facetell.plotting.tsne import plot_tsne
from facetell.progress import track_progress
from facetell.synthesis.quality import MethodQuality, PerceptualLoss, measure_quality
from facetell.text_tables import TextTable

BATCH_SIZE = 16


class _FeatureExtractor:
    def __init__(self, model_name: str) -> None:
        self._network = create_timm_model(model_name, True, num_classes=0).eval()
        config = self._network.pretrained_cfg
        self._input_format = InputFormat(size=config["input_size"][-1], mean=config["mean"], std=config["std"])

    @torch.inference_mode()
    def __call__(self, samples: Sequence[Sample]) -> Floats:
        batches, features = itertools.batched(samples, BATCH_SIZE, strict=False), []
        for batch in track_progress(batches, "Features", math.ceil(len(samples) / BATCH_SIZE)):
            inputs = create_input_batch([sample.read_image() for sample in batch], self._input_format)
            features.append(self._network(torch.from_numpy(inputs)).numpy())
        return np.concatenate(features)


def _create_quality_table(title: str, methods: Mapping[str, MethodQuality]) -> TextTable:
    rows = []
    for method, quality in methods.items():
        means = (quality.mask_ssim, 3), (quality.perceptual, 3), (quality.psnr, 2)
        cells = ("-" if mean is None else f"{mean:.{digit_count}f}" for mean, digit_count in means)
        rows.append([method, f"{quality.images:,}", f"{quality.pairs:,}", *cells])
    unmasked_count = sum(quality.pairs - quality.masked for quality in methods.values())
    notes = [f"{unmasked_count:,} pairs have no mask, so their SSIM covers the whole crop."] if unmasked_count else []
    return TextTable(title, ["Method", "Images", "Pairs", "Mask-SSIM", "Perceptual", "PSNR (dB)"], rows, notes)


def compare_datasets(
    manifests: Sequence[Path], output_directory: Path, layers: Sequence[str], feature_model: str | None, limit: int
) -> list[TextTable]:
    """Without `layers` there is no perceptual loss, and without `feature_model` no plot."""
    datasets = {str(manifest): read_samples(manifest) for manifest in manifests}
    perceptual = PerceptualLoss(layers) if layers else None
    extract_features = _FeatureExtractor(feature_model) if feature_model else None
    results = {name: measure_quality(samples, perceptual, limit) for name, samples in datasets.items()}
    real_counts = {name: sum(sample.label == REAL for sample in samples) for name, samples in datasets.items()}
    count_rows = [
        [name, str(len(results[name])), f"{real_counts[name]:,}", f"{len(samples) - real_counts[name]:,}"]
        for name, samples in datasets.items()
    ]
    tables = [TextTable("Statistics", ["Dataset", "Methods", "Real", "Fake"], count_rows)]
    tables += [_create_quality_table(name, methods) for name, methods in results.items()]
    with write_atomically(output_directory) as temporary_directory:
        summary = {name: {"reals": real_counts[name], "methods": results[name]} for name in datasets}
        write_json(temporary_directory / "quality.json", summary)
        sections = (f"## {table.title}\n\n{table.format_markdown()}" for table in tables)
        write_text(temporary_directory / "quality.md", "\n".join(sections))
        if extract_features:
            subsets = {"/".join(Path(name).parts[-2:]): sample_per_class(s, limit) for name, s in datasets.items()}
            features = {name: (samples, extract_features(samples)) for name, samples in subsets.items()}
            plot_tsne(temporary_directory / "tsne.png", f"t-SNE of {feature_model} features", features)
    return tables
