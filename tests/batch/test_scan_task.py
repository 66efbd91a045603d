import shutil

import pytest

from facetell.batch.scan_task import ScanTask
from tests.support.bundles import FORMAT_1_BUNDLE


@pytest.mark.parametrize("model", ["hf:owner/name", "hf:owner/name@main"])
def test_hub_model_is_pinned_to_its_commit(model, monkeypatch, tmp_path):
    snapshot = shutil.copytree(FORMAT_1_BUNDLE, tmp_path / "models--owner--name" / "snapshots" / "0123abc")
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *arguments, **options: str(snapshot))
    assert ScanTask(model).pin_model().model == "hf:owner/name@0123abc"
