"""A synthetic dataset, in which fakes have a striped patch, and a recipe that learns it in seconds."""

import cv2
import numpy as np

from facetell.datasets.manifest import Sample, write_manifest
from facetell.faces.crop import CropConfig
from tests.support.media import save_image

SPLITS = ["train"] * 16 + ["val"] * 6 + ["test"] * 6


def create_texture(seed, size_px=48):
    coarse = np.random.default_rng(seed).integers(40, 215, (8, 8, 3), np.uint8)
    return cv2.resize(coarse, (size_px, size_px), interpolation=cv2.INTER_CUBIC)


def write_synthetic_dataset(directory):
    """Write 28 reals with two fakes each, and return the manifest's path."""
    samples = []
    for index, split in enumerate(SPLITS):
        real, name = create_texture(index), f"{index:02}"
        images = {"": real, "rows": real.copy(), "columns": real.copy()}
        images["rows"][8:40:4, 8:40] = images["columns"][8:40, 8:40:4] = 255
        for method, image in images.items():
            path = save_image(directory / (method or "real") / f"{name}.png", image)
            samples.append(Sample(path, int(bool(method)), split, f"g{name}", f"p{name}", "toy", "", method, name))
    write_manifest(directory / "manifest.csv", samples, CropConfig())
    return directory / "manifest.csv"


def create_recipe_settings(manifest, output_directory):
    return {
        "network": {
            "name": "timm",
            "pretrained": False,
            "settings": {"trunk": "test_efficientnet", "size": 48, "options": {"drop_rate": 0.1}},
        },
        "data": {"manifest": str(manifest), "batch": [{"draw": "pairs", "count": 4}]},
        "augment": {"colour": 0.5},
        "optim": {"rate": 0.01, "steps": 6},
        "run": {"out": str(output_directory), "round_steps": 20, "accelerator": "cpu"},
        "export": {"name": "toy"},
    }


def create_recipe(manifest, output_directory, overrides=None):
    from facetell.settings import apply_overrides, validate_settings
    from facetell.training.recipe import Recipe

    values = apply_overrides(create_recipe_settings(manifest, output_directory), overrides or {})
    return validate_settings(Recipe, values, "the test recipe")
