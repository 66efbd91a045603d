import unicodedata

import pytest

from facetell.errors import SettingsError
from facetell.settings import Settings, UserPath
from facetell.synthesis.external import Program
from facetell.yaml_settings import load_settings, parse_overrides
from tests.support.media import EXAMPLES

CLEAN = "data:\n  manifest: data/é.csv\noptim:\n  steps: 500\n  rate: 0.001\n"


class Data(Settings):
    manifest: UserPath


class Optim(Settings):
    steps: int
    rate: float


class Recipe(Settings):
    data: Data
    optim: Optim


def load_recipe(tmp_path, content, *overrides):
    (tmp_path / "r.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_settings(Recipe, tmp_path / "r.yaml", parse_overrides(overrides))


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("data/", "data\\"),
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("500", "0500"),
        unicodedata.normalize("NFD", CLEAN),
    ],
)
def test_saved_variants_load_like_clean_recipe(tmp_path, content):
    assert load_recipe(tmp_path, content) == load_recipe(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("rate", "Rate"), "optim: unknown setting 'Rate'; did you mean 'rate'"),
        (CLEAN.replace("0.001", "0,001"), "optim.rate"),
        (CLEAN.replace("500", "8:20"), "optim.steps"),
        (CLEAN.replace("  steps", "\tsteps"), "line 4"),
        (CLEAN + "  steps: 6\n", "'steps' is set twice"),
        (CLEAN.replace("data/", "${FACETELL_NO_SUCH}/"), "FACETELL_NO_SUCH is not set"),
        (CLEAN.replace("data/é.csv", '"data\\train.csv"'), "backslashes in double quotes"),
        (CLEAN.encode("cp1252"), "save it as UTF-8"),
        (CLEAN + "extends: r.yaml", "without a cycle"),
        ("!!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: !!bool maybe", "not valid YAML"),
        ("a: !!timestamp soon", "not valid YAML"),
        ("", "must hold"),
    ],
)
def test_invalid_recipe_error_names_cause(tmp_path, content, message):
    with pytest.raises(SettingsError, match=message):
        load_recipe(tmp_path, content)


def test_overrides_take_precedence_over_file_and_base(tmp_path):
    (tmp_path / "base.yaml").write_text(CLEAN, encoding="utf-8")
    recipe = load_recipe(tmp_path, "extends: base.yaml\noptim: {steps: 6, rate: 0.5}", "optim.steps=010")
    assert (recipe.data.manifest.name, recipe.optim.steps, recipe.optim.rate) == ("é.csv", 10, 0.5)


@pytest.mark.parametrize("path", sorted((EXAMPLES.parent / "recipes" / "forge").glob("*.yaml")), ids=lambda p: p.stem)
def test_forge_recipe_is_valid(path, monkeypatch):
    monkeypatch.setenv(f"{path.stem.upper()}_HOME", "absent")
    assert load_settings(Program, path).method.lower() == path.stem
