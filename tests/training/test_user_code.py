import importlib
import sys

import pytest

from facetell.errors import SettingsError
from facetell.training.checkpoint_model import load_checkpoint_model
from facetell.training.train import train
from facetell.training.user_code import compute_user_code_digests

MODULES = {
    "method/__init__.py": "",
    "method/network.py": """
from torch import nn
from facetell.networks import Network, Outputs
from . import losses

class Linear(Network):
    size = 16

    def __init__(self, pretrained):
        super().__init__()
        self.head = nn.Linear(3, 2)

    def outputs(self, images):
        return Outputs(self.head(images.mean((2, 3))), images.mean((2, 3)))

    def loss(self, outputs, labels):
        return losses.get_weight() * super().loss(outputs, labels)
""",
    "method/losses.py": "def get_weight():\n    from constants import WEIGHT\n    return WEIGHT\n",
    "constants.py": "WEIGHT = 1\n",
    "effects.py": "def keep_image(image, rng):\n    return image\n",
}


def unload_modules():
    for name in ("method", "method.network", "method.losses", "constants", "effects"):
        sys.modules.pop(name, None)
    importlib.invalidate_caches()


@pytest.fixture
def recipe(create_small_recipe, tmp_path, monkeypatch):
    (tmp_path / "method").mkdir()
    for name, source in MODULES.items():
        (tmp_path / name).write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    yield create_small_recipe(
        {"network": {"name": "method.network:Linear"}, "augment.custom": {"effects:keep_image": 1}}
    )
    unload_modules()


def test_digests_cover_the_users_modules_and_no_library(recipe):
    assert set(compute_user_code_digests(recipe)) == {
        "method",
        "method.network",
        "method.losses",
        "constants",
        "effects",
    }


def test_builtin_network_has_no_digests(create_small_recipe):
    assert compute_user_code_digests(create_small_recipe({"network.name": "timm"})) == {}


def test_changed_code_is_refused_but_a_changed_comment_is_not(recipe, tmp_path):
    result = train(recipe)
    (tmp_path / "constants.py").write_text("WEIGHT = 1  # A comment.\n")
    unload_modules()
    assert train(recipe) == result
    (tmp_path / "constants.py").write_text("WEIGHT = 2.0\n")
    unload_modules()
    for use_run in (lambda: train(recipe), lambda: load_checkpoint_model(result.directory)):
        with pytest.raises(SettingsError, match="trained with other code: constants changed"):
            use_run()


def test_digest_describes_the_loaded_code_until_it_is_reloaded(recipe, tmp_path):
    digest = compute_user_code_digests(recipe)["effects"]
    (tmp_path / "effects.py").write_text("def keep_image(image, rng):\n    return image[::-1]\n")
    assert compute_user_code_digests(recipe)["effects"] == digest
    importlib.reload(sys.modules["effects"])
    assert compute_user_code_digests(recipe)["effects"] != digest
