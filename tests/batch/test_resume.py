import csv
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from facetell import ScanOptions
from facetell.batch.outputs import OutputPaths
from facetell.batch.result_file import ResultFile, parse_result_file
from facetell.batch.runner import BatchRunner
from facetell.errors import SettingsError

SAMPLES = Path(__file__).parent / "samples"
SAMPLE_MODEL = json.loads((SAMPLES / "results-0.1.jsonl").read_text().splitlines()[0])["model"]
UNUSUAL_NAMES = ["=SUM(1,2).jpg", "a;=1+1.jpg", "'quoted.jpg", "-1.jpg", "é 写真.jpg"]
if sys.platform == "linux":
    UNUSUAL_NAMES += ["line\nbreak.jpg", 'a "b".jpg', "undecodable\udcff.jpg"]


def read_results(path):
    return [row.result for row in parse_result_file(path.read_bytes(), path).rows]


def read_csv(path, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def test_resume_after_truncation_restores_the_file(run_batch, create_files, output):
    names = create_files(*UNUSUAL_NAMES[-2:])
    run_batch(names, output)
    expected = output.read_bytes()
    step = 1 if output.suffix == ".csv" else 17  # Every proper prefix of a JSON object is invalid.
    last_row_start = expected.rindex(b"\n", 0, -1)
    for length in [*range(5), *range(5, last_row_start, 23), *range(last_row_start, len(expected), step)]:
        output.write_bytes(expected[:length])
        run_batch(names, output)
        assert output.read_bytes() == expected, length


def test_unusual_names_resume_and_stay_text(run_batch, create_files, tmp_path):
    names, output = create_files(*UNUSUAL_NAMES), tmp_path / "results.csv"
    assert run_batch(names, output) == names
    assert run_batch(names, output) == []
    rows = read_csv(output)
    assert [row["path"] for row in rows[:4]] == ["'=SUM(1,2).jpg", "a;=1+1.jpg", "''quoted.jpg", "'-1.jpg"]
    assert len(output.read_bytes().splitlines()) == len(names) + 1 and rows[0]["fake_probability"] == "0.1"


def test_files_are_identified_from_any_working_directory(run_batch, create_files, output, monkeypatch, tmp_path):
    create_files("x/a.jpg", "y/a.jpg")
    monkeypatch.chdir("x")
    run_batch(["a.jpg"], output)
    assert run_batch(["../x/a.jpg", tmp_path / "x/a.jpg"], output) == []
    monkeypatch.chdir("../y")
    assert run_batch(["a.jpg", "../x/a.jpg", "./a.jpg"], output) == ["a.jpg", "./a.jpg"]
    assert len(read_results(output)) == 2


def test_moved_files_are_identified_by_name_and_content(run_batch, create_files, output, tmp_path):
    run_batch(create_files("old/a.jpg", "old/b.jpg"), output)
    (tmp_path / "old").rename("new")
    create_files("new/b.jpg", content=b"fake")
    assert run_batch(["new/a.jpg", "new/b.jpg"], output) == ["new/b.jpg"]
    assert [result.path for result in read_results(output)] == ["old/a.jpg", "old/b.jpg", "new/b.jpg"]


def test_changed_file_is_replaced_in_order_despite_equal_size_and_time(run_batch, create_files, output):
    names = create_files("a.jpg", "b.jpg")
    run_batch(names, output)
    status, previous_data = Path("a.jpg").stat(), output.read_bytes()
    create_files("a.jpg", content=b"fake")
    os.utime("a.jpg", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert run_batch(names, output) == ["a.jpg"]
    assert [result.verdict for result in read_results(output)] == ["likely_fake", "likely_real"]
    assert Path(f"{output}.1.bak").read_bytes().startswith(previous_data)
    assert "1 file that changed" in run_batch.messages[1]


@pytest.mark.parametrize("settings", [{"model": "stub@2"}, {"frames": 4}, {"region": (0, 0, 9, 9)}, {"fps": 2.5}])
def test_other_model_or_options_replace_the_rows(run_batch, create_files, output, settings):
    names = create_files("a.jpg", "b.jpg")
    run_batch(names, output)
    assert run_batch(names, output, **settings) == names
    assert run_batch(names, output, **settings) == []
    assert len(read_results(output)) == 2


def test_rows_of_another_model_outside_the_scan_are_kept_and_reported(run_batch, create_files, output):
    run_batch(create_files("a.jpg"), output)
    run_batch(create_files("b.jpg"), output, model="stub@2")
    assert len(read_results(output)) == 2 and "1 result of another model" in run_batch.messages[-1]


@pytest.mark.parametrize(
    ("error_code", "is_retried"),
    [
        ("timeout", True),
        ("worker_crashed", True),
        ("internal_error", True),
        ("io_error", True),
        ("invalid_media", False),
    ],
)
def test_only_transient_errors_are_retried(run_batch, create_files, output, tmp_path, error_code, is_retried):
    names = create_files("a.jpg", content=f"error:{error_code}".encode())
    run_batch(names, output)
    assert bool(run_batch(names, output)) == is_retried
    assert [result.error_code for result in read_results(output)] == [error_code]
    assert not list(tmp_path.glob("*.bak"))


def test_kill_before_removing_superseded_rows_is_repaired(run_batch, create_files, output, monkeypatch):
    names = create_files("a.jpg")
    run_batch(names, output)
    with monkeypatch.context() as patch:
        patch.setattr(ResultFile, "remove_superseded_rows", lambda *arguments: None)
        run_batch(names, output, frames=4)
    assert run_batch(names, output, frames=4) == []
    assert [result.options.frames for result in read_results(output)] == [4]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(("delimiter", "decimal_separator"), [(",", "."), (";", ","), ("\t", ".")])
@pytest.mark.parametrize("last_note", ["", "two\nlines"])
def test_csv_saved_by_a_spreadsheet_resumes_with_its_columns(
    run_batch, create_files, tmp_path, delimiter, decimal_separator, quoting, last_note
):
    names, output = create_files("a.jpg", "b.jpg", "c.jpg"), tmp_path / "results.csv"
    run_batch(names[:2], output)
    rows = [
        {"Reviewer": "Zoë"} | row | {"fake_probability": f"0{decimal_separator}1", "partial": "FALSE", "My notes": note}
        for row, note in zip(reversed(read_csv(output)), ['said "no"; 1,5', last_note], strict=True)
    ]
    with output.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=delimiter, quoting=quoting)
        writer.writeheader()
        writer.writerows(rows)
    output.write_bytes(output.read_bytes().removesuffix(b"\r\n"))
    create_files("b.jpg", content=b"fake")

    assert run_batch(names, output) == ["b.jpg", "c.jpg"]
    changed_row, kept_row, new_row = read_csv(output, delimiter)
    assert kept_row == rows[1]
    assert [changed_row[name] for name in ("verdict", "Reviewer", "My notes")] == [
        "likely_fake",
        "Zoë",
        'said "no"; 1,5',
    ]
    assert (new_row["fake_probability"], new_row["My notes"]) == (f"0{decimal_separator}1", "")


def test_added_json_fields_survive_a_rescan(run_batch, create_files, tmp_path):
    names, output = create_files("a.jpg"), tmp_path / "results.jsonl"
    run_batch(names, output)
    output.write_text(json.dumps(json.loads(output.read_text()) | {"ticket": 7}))
    run_batch(names, output, frames=4)
    assert json.loads(output.read_text())["ticket"] == 7


@pytest.mark.parametrize("model", [SAMPLE_MODEL, "stub@1"])
def test_results_of_version_0_1_resume_from_another_directory(run_batch, create_files, output, monkeypatch, model):
    create_files("case/a.jpg", "case/b.mp4", "case/c.jpg", "case/d.jpg")
    shutil.copyfile(SAMPLES / f"results-0.1{output.suffix}", output)
    stored_result = read_results(output)[0]
    os.utime("case/b.mp4", (0, output.stat().st_mtime + 10))
    monkeypatch.chdir("case")
    names = ["a.jpg", "b.mp4", "c.jpg", "d.jpg"]
    assert run_batch(names, output, model=model) == (names[1:] if model == SAMPLE_MODEL else names)
    results = read_results(output)
    assert [Path(result.path).name for result in results] == names
    assert (results[0] == stored_result) == (model == SAMPLE_MODEL)
    assert output.suffix != ".csv" or all(row["priority"] for row in read_csv(output))


@pytest.mark.parametrize("data", [b"my own data", b"path,label\na.jpg,1\n", b'{"path": "a.jpg"}\n', b"\xff\xfep\0"])
def test_foreign_file_is_refused_and_unchanged(run_batch, output, data):
    output.write_bytes(data)
    with pytest.raises(SettingsError, match="cannot resume"):
        run_batch(["a.jpg"], output)
    assert output.read_bytes() == data


def test_second_scan_into_one_output_is_refused(run_batch, create_files, output, tmp_path):
    with BatchRunner([], ScanOptions(), OutputPaths(output)), pytest.raises(SettingsError, match="another scan"):
        run_batch(["a.jpg"], output.name)
    run_batch(create_files("a.jpg"), output)
    assert {path.name for path in tmp_path.iterdir()} == {"a.jpg", output.name}


def test_resume_keeps_a_report_that_facetell_did_not_write(tmp_path):
    (tmp_path / "page.html").write_text("<!doctype html><title>Mine</title>")
    with pytest.raises(SettingsError, match="already exists"):
        OutputPaths(tmp_path / "results.csv", tmp_path / "page.html", resume=True).validate_existing_files()
