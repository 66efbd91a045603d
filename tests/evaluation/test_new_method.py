"""Runs the files and commands of docs/new-method.md at toy size."""

import json
import re
import shlex
import sys
from copy import replace
from pathlib import Path

import numpy as np

from facetell.datasets.manifest import read_manifest, write_manifest
from tests.support.media import save_image

PAGE = (Path(__file__).parents[2] / "docs" / "new-method.md").read_text(encoding="utf-8")
TOY_OVERRIDES = [
    *("network.pretrained=false", "network.settings.backbone=test_efficientnet", "network.settings.size=48"),
    *("optim.steps=3", "run.accelerator=cpu", "export.enabled=false"),
]


def write_page_files(directory):
    """Write each code block to the file that the paragraph before it names."""
    pattern = r"`(\w+\.(?:py|yaml|tex))` (?:predicts|trains|describes|includes).*?```\w+\n(.*?)```"
    for name, text in re.findall(pattern, PAGE, re.DOTALL):
        (directory / name).write_text(text, encoding="utf-8")


def write_toy_inputs(directory, synthetic_manifest):
    """Write two datasets, of which one has masks, and another detector's logits for each."""
    mask = np.zeros((48, 48), np.uint8)
    mask[8:40, 8:40] = 255
    mask_path, samples = save_image(directory / "mask.png", mask), read_manifest(synthetic_manifest)
    datasets = {
        "ffpp": [replace(s, source="ffpp", mask=mask_path if s.method == "rows" else None) for s in samples],
        "celebdf": [replace(s, source="celebdf") for s in samples if s.split == "test" and s.method != "rows"],
    }
    rng = np.random.default_rng(0)
    for name, dataset in datasets.items():
        write_manifest(directory / "data" / name / "manifest.csv", dataset)
        rows = "".join(f"{sample.path},{rng.normal(2 * sample.label - 1)}\n" for sample in dataset[:-1])
        (directory / f"their-{name}.csv").write_text(f"path,logit\n{rows}")


def test_page_leads_to_a_latex_table(synthetic_manifest, invoke, tmp_path, monkeypatch):
    write_page_files(tmp_path)
    write_toy_inputs(tmp_path, synthetic_manifest)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "masknet", raising=False)
    commands = re.findall(r"^PYTHONPATH=\. facetell (.*)", PAGE, re.MULTILINE)
    dry_run_output, _ = (invoke(*shlex.split(command), *TOY_OVERRIDES) for command in commands)
    assert dry_run_output.count("To train") == 6

    (table_path,) = Path("runs/experiments").glob("table-*.tex")
    table, number = table_path.read_text(), r"(\\textbf\{)?[\d.]+"
    assert table.count(r"\toprule") == 6
    assert r"\multicolumn{2}{c}{Mean over datasets}" in table
    for name in ("Baseline", "MaskNet"):
        assert re.search(rf"^{name} & [\d,]+ & 3 & mean probability( & {number} \$\\pm\$ [\d.]+}}?){{6}} ", table, re.M)
    assert re.search(rf"^Their detector &  & 1( & {number}}}?){{6}} ", table, re.M)
    assert re.search(r"^MaskNet less Baseline & Mean over datasets .* & test sample and seeds", table, re.M)
    assert "their-ffpp.csv has no score for 1 of 18 samples" in table
    assert len(list(table_path.parent.glob("*.pdf"))) == 4

    logits = [np.load(path) for path in Path("runs/experiments/scores").iterdir()]
    assert len({values.tobytes() for values in logits}) == 12, "the mask loss and the seed must each change the weights"
    runs = json.loads(table_path.with_suffix(".json").read_text())["runs"]
    assert runs["FF++"]["MaskNet"] == runs["Celeb-DF"]["MaskNet"]
