import shutil
from pathlib import Path

import pytest

from facetell.batch.evidence import find_altered_files
from facetell.batch.verification import Difference, find_differences, locate_files, read_records, verify_records
from facetell.errors import DataError, SettingsError


@pytest.fixture
def verify(create_stub_executor):
    def get_statuses(results_path, root=None, model="stub@1"):
        records = read_records(results_path)
        paths = locate_files(records, results_path, root)
        return [item.status for item in verify_records(create_stub_executor(model), records, paths)]

    return get_statuses


def test_changed_and_missing_files_are_named(run_batch, create_files, output, verify, monkeypatch, tmp_path):
    run_batch([*create_files("a.jpg", "b.jpg", "c.jpg"), "absent.jpg"], output, frames=4)
    monkeypatch.chdir(tmp_path.parent)
    assert verify(output) == ["reproduced"] * 4
    create_files("b.jpg", content=b"other")
    (tmp_path / "c.jpg").unlink()
    assert verify(output) == ["reproduced", "file_changed", "file_missing", "reproduced"]


def test_edited_result_and_other_model_differ(run_batch, create_files, output, verify):
    run_batch(create_files("a.jpg", content=b"fake"), output)
    assert verify(output, model="stub@2") == ["result_differs"]
    output.write_bytes(output.read_bytes().replace(b"likely_fake", b"likely_real"))
    assert verify(output) == ["result_differs"]


def test_copy_of_a_case_is_checked_instead_of_the_original(run_batch, create_files, verify, tmp_path, monkeypatch):
    create_files("case/a.jpg")
    monkeypatch.chdir("case")
    run_batch(["a.jpg"], "results.csv")
    monkeypatch.chdir(tmp_path)
    shutil.copytree("case", "copy")
    create_files("copy/a.jpg", content=b"other")
    assert verify(Path("case/results.csv")) == ["reproduced"]
    assert verify(Path("copy/results.csv")) == verify(Path("case/results.csv"), Path("copy")) == ["file_changed"]


def test_equal_relative_paths_of_two_directories_are_told_apart(run_batch, create_files, output, verify, monkeypatch):
    create_files("x/a.jpg")
    create_files("y/a.jpg", content=b"fake")
    for directory in ("x", "../y"):
        monkeypatch.chdir(directory)
        run_batch(["a.jpg"], output)
    assert verify(output) == ["reproduced"] * 2


def test_root_finds_files_that_were_recorded_by_absolute_path(run_batch, create_files, output, verify, tmp_path):
    create_files("old/photos/a.jpg")
    run_batch([tmp_path / "old/photos/a.jpg"], output)
    Path("old").rename("new")
    assert verify(output) == ["file_missing"]
    assert verify(output, Path("new")) == ["reproduced"]


@pytest.mark.parametrize(
    ("recorded", "actual", "expected"),
    [
        ({"fake_probability": 0.5, "reason": "a"}, {"fake_probability": 0.505, "reason": "b", "new": 1}, []),
        ({"fake_probability": 0.5}, {"fake_probability": 0.52}, [Difference("fake_probability", 0.5, 0.52)]),
        ({"fake_probability": 0.5}, {"fake_probability": None}, [Difference("fake_probability", 0.5, None)]),
        ({"faces": [{"box": [1, 1]}]}, {"faces": [{"box": [2, 9]}]}, [Difference("faces[0].box[1]", 1, 9)]),
        ({"faces": [{}]}, {"faces": []}, [Difference("faces.length", 1, 0)]),
    ],
)
def test_find_differences(recorded, actual, expected):
    assert list(find_differences(recorded, actual)) == expected


def test_input_without_results_is_refused(tmp_path):
    (tmp_path / "empty.jsonl").touch()
    for path, message in ((tmp_path / "empty.jsonl", "no results"), (tmp_path, "not an evidence directory")):
        with pytest.raises(DataError, match=message):
            read_records(path)


def test_evidence_resumes_and_keeps_altered_files_detectable(run_batch, create_files, output):
    names, evidence = create_files("x/a.jpg", "y/a.jpg", "z/a.jpg"), Path("evidence")
    run_batch(names[:1], output)
    assert run_batch(names[:2], output, evidence=evidence) == names[:2]
    altered_path = next(evidence.glob("*/result.json"))
    altered_path.write_text("altered")
    with (evidence / "SHA256SUMS").open("a") as file:
        file.write("0123")
    assert run_batch(names, output, evidence=evidence) == names[2:]
    assert len(list(evidence.glob("*/result.json"))) == 3
    assert find_altered_files(evidence) == [altered_path.relative_to(evidence).as_posix()]


@pytest.mark.parametrize("name", ["notes.txt", "SHA256SUMS"])
def test_foreign_directory_is_not_used_for_evidence(run_batch, create_files, output, name):
    create_files(f"mine/{name}", content=b"my own line\n")
    with pytest.raises(SettingsError):
        run_batch(["a.jpg"], output, evidence=Path("mine"))
    assert Path("mine", name).read_bytes() == b"my own line\n"
