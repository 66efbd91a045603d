"""t-SNE plots of features."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from facetell.arrays import Floats
from facetell.datasets.manifest import LABEL_NAMES, REAL, Sample
from facetell.errors import DataError
from facetell.plotting.figures import COLOURS, create_figure

MIN_SAMPLE_COUNT = 4


def get_category(sample: Sample) -> str:
    """Return `real`, or the forgery method."""
    return "real" if sample.label == REAL else sample.method or "fake"


def sort_categories(categories: set[str]) -> list[str]:
    """Sort alphabetically, with `real` first."""
    return sorted(categories, key=lambda category: (category != "real", category))


def _embed_features(features: Floats) -> Floats:
    if len(features) < MIN_SAMPLE_COUNT:
        raise DataError(f"t-SNE needs at least {MIN_SAMPLE_COUNT} samples, not {len(features)}")
    components = PCA(min(50, *features.shape), random_state=0).fit_transform(features)
    return TSNE(perplexity=min(30, (len(features) - 1) / 3), random_state=0).fit_transform(components)


def plot_tsne(path: Path, title: str, datasets: Mapping[str, tuple[Sequence[Sample], Floats]]) -> None:
    """Plot one row per dataset: its samples coloured by label, then by method."""
    with create_figure(path, title, (len(datasets), 2), (5.8, 4.4)) as grid:
        for row, (name, (samples, features)) in zip(grid, datasets.items(), strict=True):
            points = _embed_features(features)
            categories_by_column = {
                "label": np.array([LABEL_NAMES[sample.label] for sample in samples]),
                "method": np.array([get_category(sample) for sample in samples]),
            }
            for axes, (column, categories) in zip(row, categories_by_column.items(), strict=True):
                order = sort_categories(set(categories))
                palette = COLOURS if len(order) <= len(COLOURS) else [COLOURS[0], *colormaps["tab20"](range(2, 20))]
                for index, category in enumerate(order):
                    members, colour = points[categories == category], palette[index % len(palette)]
                    label = f"{category} ({len(members):,})"
                    axes.scatter(*members.T, s=9, alpha=0.7, linewidths=0, color=colour, label=label)
                axes.set(title=f"{name}, by {column}", xticks=[], yticks=[])
                axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), markerscale=2, fontsize="x-small")
