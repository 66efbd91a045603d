import shutil

import pytest

from tests.support.crops import create_recipe
from tests.support.networks import NARROW_NETWORKS


@pytest.fixture
def create_small_recipe(synthetic_manifest, tmp_path):
    """A factory of recipes with a two-layer network and no export, which train in a fraction of a second."""

    def create(overrides=None, name="run"):
        network_name, settings = NARROW_NETWORKS["custom"]
        defaults = {"network": {"name": network_name, "settings": settings}, "export.enabled": False}
        return create_recipe(synthetic_manifest, tmp_path / name, defaults | (overrides or {}))

    return create


@pytest.fixture
def dataset_copy(synthetic_manifest, tmp_path):
    return shutil.copytree(synthetic_manifest.parent, tmp_path / "data")
