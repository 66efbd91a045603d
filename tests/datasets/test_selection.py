import shutil
from pathlib import Path

import pytest

from facetell.datasets.assignment import read_assignment, write_assignment
from facetell.datasets.directories import compute_dataset_checksum
from facetell.datasets.manifest import Sample, write_manifest
from facetell.datasets.selection import Selection, parse_selection
from facetell.errors import DataError, SettingsError
from facetell.faces.crop import CropConfig

STORED_MANIFEST = Path(__file__).parent / "samples" / "manifest.csv"
RESPLIT = {"train": 0.63, "val": 0.07, "test": 0.3}


def write_dataset(directory, splits, crop=None, has_groups=True):
    samples = [
        Sample(directory / f"{index}-{label}.png", label, split, pair=str(index) if has_groups else "")
        for index, split in enumerate(splits)
        for label in (0, 1)
    ]
    write_manifest(directory / "manifest.csv", samples, crop)
    return directory


def list_groups(samples):
    return sorted({sample.group for sample in samples})


def test_stored_runs_get_their_original_splits():
    resplit, plain = Selection(manifest=STORED_MANIFEST, resplit=RESPLIT), Selection(manifest=STORED_MANIFEST)
    assert list_groups(resplit.load_samples("test")) == ["g2", "g3", "g7"]
    assert list_groups(plain.load_samples("val", plain.assign_training_splits())) == ["g3"]


def test_single_manifest_serializes_as_a_path():
    selection = Selection(manifest=[STORED_MANIFEST])
    assert selection.model_dump(mode="json", exclude_defaults=True) == {"manifest": str(STORED_MANIFEST)}
    assert selection.compute_checksum() == compute_dataset_checksum(STORED_MANIFEST)


@pytest.mark.parametrize("has_groups", [True, False])
def test_stored_assignment_survives_moving_the_dataset(tmp_path, has_groups):
    directory = write_dataset(tmp_path / "a", ["train"] * 16 + ["test"] * 4, has_groups=has_groups)
    training = Selection(manifest=directory, resplit=RESPLIT)
    write_assignment(tmp_path / "split.csv", training.assign_training_splits())
    expected = [sample.path.name for sample in training.load_samples("test")]
    moved, assignment = shutil.move(directory, tmp_path / "b"), read_assignment(tmp_path / "split.csv")
    assert [sample.path.name for sample in Selection(manifest=moved).load_samples("test", assignment)] == expected
    other = Selection(manifest=write_dataset(tmp_path / "c", ["test"] * 20, has_groups=has_groups))
    assert len(other.load_samples("test", assignment)) == 40


def test_assignment_round_trip_keeps_names_that_look_missing(tmp_path):
    assignment = {("a", "nan"): "train", ("a", "none"): "test"}
    write_assignment(tmp_path / "split.csv", assignment)
    assert read_assignment(tmp_path / "split.csv") == assignment


def test_blank_split_cells_are_rejected(tmp_path):
    selection = Selection(manifest=write_dataset(tmp_path, ["test", ""]))
    for load in (lambda: selection.load_samples("test"), selection.assign_training_splits):
        with pytest.raises(DataError, match=r"1-0\.png has no split.*2 blank"):
            load()
    assert len(selection.load_samples("all")) == 4


def test_several_manifests_keep_datasets_and_pairs_apart(tmp_path):
    manifests = [write_dataset(tmp_path / "a", ["test", "train"]), write_dataset(tmp_path / "b", [""]) / "manifest.csv"]
    samples = parse_selection(manifests, None).load_samples("test")
    assert [(sample.source, sample.pair) for sample in samples] == [("a", "a/0")] * 2 + [("b", "b/0")] * 2
    assert parse_selection(manifests, ["Source=B"]).load_samples("all") == samples[2:]


def test_several_manifests_are_validated_together(tmp_path):
    first = write_dataset(tmp_path / "a", ["train"], CropConfig(scale=0.9))
    selection = Selection(manifest=[first, write_dataset(tmp_path / "b", ["test"], CropConfig(scale=1.3))])
    with pytest.raises(DataError, match="same --scale"):
        selection.read_crop_config()
    with pytest.raises(DataError, match="is in both test and train"):
        selection.assign_training_splits()
    with pytest.raises(DataError, match="also listed by an earlier manifest"):
        Selection(manifest=[first, first]).load_samples("all")


def test_invalid_filters_are_rejected():
    with pytest.raises(DataError, match="unknown source 'tyo'; did you mean 'toy'"):
        Selection(manifest=STORED_MANIFEST, exclude={"source": "tyo"}).load_samples("all")
    with pytest.raises(SettingsError, match="column=value"):
        parse_selection(STORED_MANIFEST, ["method"])


def test_unlabelled_files_in_a_directory_are_reported(tmp_path, capsys):
    for name in ("real/a.png", "fake/a.png", "other/b.png"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    assert len(Selection(manifest=tmp_path).load_samples("all")) == 2
    assert "ignoring 1 media file" in capsys.readouterr().err
