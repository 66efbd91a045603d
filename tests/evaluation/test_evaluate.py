import csv
import json
import shutil

import pytest

import facetell
from facetell.datasets.manifest import Sample, read_manifest, write_manifest
from facetell.errors import DataError, SettingsError


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def write_dataset(write_lines):
    """Return a manifest and its scores file, with four reals and four fakes that `scores` lists in that order."""

    def write_files(name, scores, source=""):
        rows = [f"{index}.png,{index // 4},{source},{name}{index % 4},{index}" for index in range(8)]
        manifest = write_lines(f"{name}/manifest.csv", "path,label,source,group,video", *rows)
        return manifest.parent, [f"{manifest.parent}/{index}.png,{score}" for index, score in enumerate(scores)]

    return write_files


@pytest.mark.parametrize("source", ["", "shared"])
def test_datasets_are_measured_separately_and_averaged(write_dataset, write_lines, invoke, tmp_path, source):
    """Each dataset is ranked well, but their scores are offset, so the pooled AUC is lower than either."""
    low, low_rows = write_dataset("low", [0.1] * 4 + [0.2] * 4, source)
    high, high_rows = write_dataset("high", [0.7] * 4 + [0.8] * 3 + [0.7], source)
    scores, out = write_lines("theirs.csv", "path,score", *low_rows, *high_rows), tmp_path / "out"
    output = invoke("evaluate", low, high, "--predictions", scores, "--out", out, "--figure-format", "svg")
    findings = json.loads((out / "metrics.json").read_text())["findings"]
    suffix = f"/{source}" if source else ""
    expected = {"all": 46 / 64, f"high{suffix}": 0.875, f"low{suffix}": 1, "mean": 0.9375}
    for level in ("frame", "video"):
        assert {f["subset"]: f["models"]["theirs"]["auc"]["value"] for f in findings if f["level"] == level} == expected
    assert "mean over datasets video, mean probability 8 8 8 93.8" in output
    assert "all, pooled frame" in output
    assert "covers the test sample only" in output
    roc = (out / "roc.svg").read_text()
    assert all(f"theirs: AUC {auc}" in roc for auc in ("87.5", "100.0"))
    assert r"theirs & 87.5 & 100.0 & 93.8 \\" in (out / "table.tex").read_text()


def test_one_class_dataset_is_in_the_pooled_column_and_in_no_mean(write_dataset, write_lines, tmp_path):
    both, rows = write_dataset("both", [0.1] * 4 + [0.9] * 4)
    fakes = write_lines("fakes/manifest.csv", "path,label", "x.png,fake").parent
    scores = write_lines("theirs.csv", "path,score", *rows, f"{fakes}/x.png,0")
    result = facetell.evaluate([both, fakes], predictions=scores, out=tmp_path / "out")
    assert result.get_estimate("theirs").value == 0.8
    assert result.get_estimate("theirs", subset="fakes").value is None
    assert "| Model | both AUC | All, pooled AUC |" in (tmp_path / "out" / "table.md").read_text()


def test_files_of_one_name_are_seeds_and_all_share_the_scored_samples(write_dataset, write_lines):
    data, rows = write_dataset("set", [0.1] * 4 + [0.9] * 4)
    _, worse_rows = write_dataset("set", [0.1] * 4 + [0.9] * 3 + [0])
    seeds = [write_lines("0.csv", "path,score", *rows), write_lines("1.csv", "path,score", *worse_rows)]
    incomplete = write_lines("other.csv", "path,score", *rows[1:])
    result = facetell.evaluate(data, predictions=[*(f"mine={path}" for path in seeds), incomplete])
    auc = result.get_estimate("mine")
    assert (auc.value, auc.run_values, auc.covers) == (0.875, (1, 0.75), "test sample and seeds")
    assert (result.findings[0].reals, result.unscored) == (3, {str(incomplete): {"no row": 1}})
    assert result.findings[0].differences["other"]["auc"].covers == "test sample and one side's seeds"
    assert result.output_directory is None
    with pytest.raises(SettingsError, match="did you mean 'mine'"):
        result.get_estimate("mien")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"metrics": ["f1"]}, "metrics"), ({"pooling": "max"}, "pooling"), ({"models": ["default"] * 2}, "listed twice")],
)
def test_invalid_option_raises_settings_error(synthetic_manifest, options, message):
    with pytest.raises(SettingsError, match=message):
        facetell.evaluate(synthetic_manifest, **options)


def test_run_is_compared_with_another_detector(synthetic_bundle, synthetic_manifest, write_lines, invoke, tmp_path):
    rows = [f"{sample.relative_path},{0.2 if sample.label else 0.9}" for sample in read_manifest(synthetic_manifest)]
    rival, out, run = (
        write_lines("rival.csv", "path,fake_probability", *rows),
        tmp_path / "out",
        synthetic_bundle.directory.parent,
    )
    output = invoke(
        "evaluate", synthetic_manifest, "--model", run, "--predictions", rival, "--out", out, "--robustness"
    )
    record = json.loads((out / "metrics.json").read_text())
    assert [(f["level"], f["subset"], f["reals"], f["fakes"]) for f in record["findings"]] == [
        (level, *subset)
        for level in ("frame", "video")
        for subset in (("all", 6, 12), ("toy/columns", 6, 6), ("toy/rows", 6, 6))
    ]
    overall = record["findings"][0]
    assert overall["models"]["rival"]["auc"]["value"] == 0
    assert overall["differences"]["rival"]["auc"]["high"] < -0.9
    assert record["findings"][-1]["pooling"] == {run.name: "mean logit", "rival": "mean probability"}
    assert f"Paired difference, rival less {run.name}" in output
    assert "Warning" not in output
    assert len(record["robustness"]) == 5
    assert record["robustness"]["JPEG quality"][run.name]["none"] == overall["models"][run.name]["auc"]
    assert {"roc.png", "roc-video.png", "reliability.png", "robustness.png"} <= {path.name for path in out.iterdir()}
    scores = [row for row in read_csv(out / "scores.csv") if row["model"] == run.name]
    correct_count = sum((float(row["logit"]) > 0) == (row["label"] == "fake") for row in scores)
    assert overall["models"][run.name]["accuracy"]["value"] == pytest.approx(correct_count / 18)


def test_training_data_is_excluded_from_a_test_split(synthetic_bundle, synthetic_manifest, tmp_path):
    """A bundle that was copied out of its run has no split, but still has fingerprints of its training data."""
    bundle = shutil.copytree(synthetic_bundle.directory, tmp_path / "bundle")
    samples = [Sample(sample.path, sample.label) for sample in read_manifest(synthetic_manifest)]
    write_manifest(tmp_path / "unsplit.csv", samples)
    write_manifest(tmp_path / "trained.csv", samples[:48])
    for split, sample_count, effect in (("test", 36, "are excluded"), ("all", 84, "inflated")):
        result = facetell.evaluate(tmp_path / "unsplit.csv", bundle, split=split)
        assert result.findings[0].reals + result.findings[0].fakes == sample_count
        assert "48 of 84 samples, or their groups, were in the training data of 'toy'" in result.warnings[0]
        assert effect in result.warnings[0]
    with pytest.raises(DataError, match="48 of 48 samples"):
        facetell.evaluate(tmp_path / "trained.csv", bundle)


def test_another_crop_geometry_needs_any_crop(synthetic_bundle, synthetic_manifest, invoke, tmp_path):
    data = shutil.copytree(synthetic_manifest.parent, tmp_path / "data")
    (data / "manifest.crop.json").write_text('{"scale": 1.3}')
    arguments = [
        "evaluate",
        data,
        "--model",
        synthetic_bundle.directory,
        "--out",
        tmp_path / "out",
        "--where",
        "method=rows",
    ]
    with pytest.raises(DataError, match="--any-crop"):
        invoke(*arguments)
    assert "all frame 0 6 6 -" in invoke(*arguments, "--any-crop")


def test_video_files_are_evaluated_from_scores_but_not_by_a_model(write_lines):
    manifest = write_lines("videos.csv", "path,label", "a.mp4,real", "b.mp4,fake")
    result = facetell.evaluate(manifest, predictions=write_lines("scan.csv", "path,score", "a.mp4,0.1", "b.mp4,0.8"))
    assert [(finding.level, finding.pooling) for finding in result.findings] == [("video", {"scan": "as given"})]
    with pytest.raises(DataError, match="is a video, not a face crop"):
        facetell.evaluate(manifest)
