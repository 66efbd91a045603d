import os
from pathlib import Path

import pytest
from hypothesis import settings

from facetell import Scanner
from tests.support import crops

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

MAX_SELECTOR_TIMEOUT_SECONDS = (2**31 - 1) // 1000


def pytest_configure():
    """Clamp the hub's timeouts before it reads them: httpcore2 passes them to epoll, where larger values overflow."""
    for name in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        if name in os.environ:
            os.environ[name] = str(min(int(os.environ[name]), MAX_SELECTOR_TIMEOUT_SECONDS))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps converted weights out of the user's cache, and leaves downloaded models where they are."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(cache / "huggingface")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("FACETELL_CORPUS"):
        pytest.skip("needs the labelled corpus: set FACETELL_CORPUS to its directory")
    return Path(os.environ["FACETELL_CORPUS"]).resolve()


@pytest.fixture(scope="session")
def scanner():
    return Scanner()


@pytest.fixture(scope="session")
def synthetic_manifest(tmp_path_factory):
    return crops.write_synthetic_dataset(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def synthetic_bundle(synthetic_manifest, tmp_path_factory):
    from facetell.training.train import train

    return train(crops.create_recipe(synthetic_manifest, tmp_path_factory.mktemp("run"), {"optim.steps": 40})).bundle
