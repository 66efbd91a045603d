"""The recipes of protocols and ablations."""

from pathlib import Path

import pytest

from facetell.errors import SettingsError
from facetell.evaluation.experiment import load_experiment
from facetell.evaluation.plan import plan_experiment
from facetell.networks.registry import NETWORKS
from facetell.yaml_settings import read_yaml

SAMPLES = Path(__file__).parent / "samples"
RECIPES = Path(__file__).parents[2] / "recipes"
EXPERIMENT_PATHS = [path for path in sorted(RECIPES.glob("*/*.yaml")) if "columns" in read_yaml(path)]


def test_run_directory_names_match_the_first_release():
    """A changed name would make `protocol` and `ablate` train a stored run again."""
    experiment = load_experiment(SAMPLES / "table.yaml", [])
    names = [
        experiment.load_recipe(SAMPLES, row, experiment.columns["FF++"], seed).run.out.name
        for row in experiment.rows.values()
        for seed in experiment.seeds
    ]
    assert names == ["recipe-7757f08047", "recipe-d3fb492fc8", "recipe-b024cc19bb", "recipe-cabae6fb9e"]
    assert experiment.get_output_stem(SAMPLES / "table.yaml").name == "table-4e80ffb2f1"


@pytest.mark.parametrize("path", EXPERIMENT_PATHS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_shipped_experiment_is_valid(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FACETELL_CORPUS", str(tmp_path))
    experiment = load_experiment(path, [])
    assert plan_experiment(experiment, path.parent).missing
    for column in experiment.columns.values():
        recipes = [experiment.load_recipe(path.parent, row, column, 0) for row in experiment.expand_rows().values()]
        assert len({recipe.run.out for recipe in recipes}) == len(recipes)
        for recipe in recipes:
            assert type(NETWORKS[recipe.network.name][1])(**recipe.network.settings)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("seeds=[1, 1]", "seeds must differ"),
        ("rows.Short.model=default", "only one of"),
        ("rows.Base.predictions={FF+: a.csv}", "predictions: unknown column 'FF\\+'"),
        ("recipe=null", "for each row"),
    ],
)
def test_invalid_experiment_raises_settings_error(override, message):
    with pytest.raises(SettingsError, match=message):
        load_experiment(SAMPLES / "table.yaml", [override])
