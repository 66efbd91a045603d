"""`protocol` and `ablate`, and the evaluation of the runs that they train."""

import json
import signal
import sys
from pathlib import Path

import pytest
import yaml

import facetell
from facetell.datasets.manifest import read_manifest
from facetell.datasets.selection import Selection
from facetell.errors import BundleError
from facetell.training.runs import RunDirectory
from tests.support.commands import start_command, wait_until

NETWORK_SOURCE = """
import torch
from facetell.networks import Network, Outputs

class Spectral(Network):
    size = 16

    def __init__(self, pretrained):
        super().__init__()
        self.head = torch.nn.Linear(16 * 9, 2)

    def outputs(self, images):
        features = torch.fft.rfft2(images.float().mean(1)).abs().flatten(1).log1p()
        return Outputs(self.head(features), features)

    def loss(self, outputs, labels):
        return torch.nn.functional.cross_entropy(outputs.logits, labels)

def create_network(pretrained):
    return Spectral(pretrained)
"""


@pytest.fixture
def write_experiment(synthetic_manifest, tmp_path, monkeypatch):
    """Return a function that writes table.yaml for a network in a file of the user's, which has no bundle."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.delitem(sys.modules, "spectral", raising=False)
    Path("spectral.py").write_text(NETWORK_SOURCE)
    recipe = {
        "network": {"name": "spectral:Spectral"},
        "data": {"manifest": str(synthetic_manifest), "batch": [{"draw": "pairs", "count": 4}]},
        "optim": {"rate": 0.01, "steps": 20},
        "run": {"accelerator": "cpu"},
        "export": {"enabled": False},
    }
    Path("toy.yaml").write_text(yaml.safe_dump(recipe))

    def write_table_recipe(**settings):
        defaults = {"title": "Toys", "recipe": "toy.yaml", "out": "out", "levels": ["frame"]}
        defaults |= {"rows": {"Mine": {}}, "columns": {"Toy": {"manifest": str(synthetic_manifest)}}}
        Path("table.yaml").write_text(yaml.safe_dump(defaults | settings, sort_keys=False))
        return "table.yaml"

    return write_table_recipe


def read_record():
    (path,) = Path("out").glob("*.json")
    return json.loads(path.read_text())


def test_experiment_names_missing_data_quotes_figures_and_resumes(write_experiment, synthetic_manifest, invoke):
    held_out = {"include": {"method": ["", "rows"]}, "set": {"data.exclude": {"method": "rows"}}}
    path = write_experiment(
        rows={},
        grid={"optim.rate": [0.01, 0.001]},
        columns={"Held": {"manifest": str(synthetic_manifest)} | held_out, "Absent": {"manifest": "nowhere"}},
        published={"source": "a paper", "figures": {"Theirs": {"Held": {"auc": 12.34}}}},
    )
    arguments = ["ablate", path, "optim.steps=2"]
    plan = invoke(*arguments, "--dry-run")
    assert "Missing test data for Absent: nowhere" in plan
    assert plan.count("2 steps on 32 faces") == 2
    assert not Path("out").exists()
    invoke(*arguments, status=1)
    (markdown_path,) = Path("out").glob("*.md")
    table = markdown_path.read_text()
    assert "| Model | Parameters | Held AUC | Held AUC, published | Absent AUC |" in table
    assert "| Theirs (quoted only) |  |  | 12.34 |  |" in table
    assert all(text in table for text in ("6 real, 6 fake", "no data", "| rate=0.001 less rate=0.01 | Held |"))
    assert markdown_path.with_suffix(".png").exists()
    times = {path: path.stat().st_mtime_ns for pattern in ("*.ckpt", "*.npy") for path in Path("out").rglob(pattern)}
    invoke(*arguments, status=1)
    assert len(times) == 4
    assert all(path.stat().st_mtime_ns == time for path, time in times.items())
    assert markdown_path.read_text() == table
    assert invoke(*arguments, "--dry-run").count("Trained already") == 2


def test_changed_loss_code_is_trained_anew(write_experiment, invoke):
    invoke("ablate", write_experiment())
    first = read_record()
    Path("spectral.py").write_text(NETWORK_SOURCE.replace("outputs.logits, labels", "outputs.logits, 1 - labels"))
    del sys.modules["spectral"]
    invoke("ablate", "table.yaml")
    second = read_record()
    assert first["runs"] != second["runs"]
    first_auc, second_auc = (record["findings"][0]["models"]["Mine"]["auc"]["value"] for record in (first, second))
    assert first_auc > 0.5 > second_auc


def test_finished_model_is_a_row_and_accuracy_is_uncalibrated(
    write_experiment, synthetic_bundle, synthetic_manifest, invoke
):
    rows = {"Finished": {"model": str(synthetic_bundle.directory)}}
    output = invoke("protocol", write_experiment(rows=rows, metrics=["accuracy", "calibrated_accuracy"]))
    expected = (
        facetell.evaluate(synthetic_manifest, {"Finished": synthetic_bundle.directory}).findings[0].models["Finished"]
    )
    actual = read_record()["findings"][0]["models"]["Finished"]
    assert all(actual[metric]["value"] == estimate.value for metric, estimate in expected.items())
    assert "Toy Accuracy Toy Cal. acc." in output
    assert "as papers do" in output


def test_checkpoint_is_evaluated_on_the_runs_own_split(write_experiment, synthetic_manifest):
    overrides = {"data.resplit": {"train": 0.4, "val": 0.1, "test": 0.5}, "network.name": "spectral:create_network"}
    facetell.train("toy.yaml", overrides | {"run.out": "resplit"})
    with pytest.raises(BundleError, match="--network"):
        facetell.evaluate(synthetic_manifest, "resplit")
    result = facetell.evaluate(synthetic_manifest, "resplit", network="spectral:create_network")
    expected = Selection(manifest=synthetic_manifest).load_samples(
        "test", RunDirectory(Path("resplit")).load_assignment()
    )
    assert len(expected) == 42 != sum(sample.split == "test" for sample in read_manifest(synthetic_manifest))
    assert (result.findings[0].reals, result.findings[0].fakes) == (14, 28)
    assert result.get_estimate("resplit").value > 0.5
    assert result.warnings == ["'resplit' has no bundle, so it is scored from its checkpoint, without calibration"]


def test_sigterm_ends_ablate_with_an_error_and_no_table(write_experiment, synthetic_manifest):
    process = start_command("ablate", write_experiment(), "optim.steps=1000000", "run.round_steps=2")
    try:
        wait_until(lambda: any(Path("out").glob("trained/*/last.ckpt")), process)
        process.send_signal(signal.SIGTERM)
        _, errors = process.communicate(timeout=120)
    finally:
        process.kill()
    assert process.returncode != 0
    assert "SIGTERM" in errors
    assert "Traceback" not in errors
    assert not list(Path("out").glob("*.tex"))
    (run,) = Path("out/trained").iterdir()
    assert "is unfinished, at step" in facetell.evaluate(synthetic_manifest, run).warnings[-1]
