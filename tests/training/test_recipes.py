from pathlib import Path

import pytest

from facetell.networks.registry import NETWORKS
from facetell.training.recipe import Recipe
from facetell.yaml_settings import load_settings, read_yaml

RECIPES = Path(__file__).parents[2] / "recipes"
TRAINING_RECIPES = [
    path
    for path in sorted([*RECIPES.glob("*.yaml"), *RECIPES.glob("corpus/*.yaml"), *RECIPES.glob("shipped/*.yaml")])
    if "optim" in read_yaml(path)
]


@pytest.mark.parametrize("path", TRAINING_RECIPES, ids=lambda path: path.name)
def test_committed_recipe_and_its_network_settings_are_valid(path, monkeypatch):
    monkeypatch.setenv("FACETELL_CORPUS", "corpus")
    network = load_settings(Recipe, path).network
    assert type(NETWORKS[network.name][1])(**network.settings)
