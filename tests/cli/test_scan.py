import json
import os
import shutil
import subprocess
import sys
from collections import Counter

import jsonschema
import pytest
from PIL import Image
from typer.testing import CliRunner

from facetell import Verdict, __version__
from facetell.cli.app import app
from facetell.cli.scan import FailOn, _get_exit_status
from facetell.errors import SettingsError
from tests.support.commands import parse_json_lines, run_command
from tests.support.media import EXAMPLES, HOPPER_FILE, VIDEO_FILE

SCHEMA = json.loads((EXAMPLES.parent / "docs" / "result.schema.json").read_text())


def remove_descriptions(schema_text):
    return json.loads(schema_text, object_hook=lambda values: {k: v for k, v in values.items() if k != "description"})


def test_readme_command_prints_verdicts_and_caveats():
    output = run_command("scan", "examples", cwd=EXAMPLES.parent).stdout
    for expected in ("grace-hopper.jpg", "2 people", "nothing of the voice", "research use only", "Passed over 1"):
        assert expected in output
    assert all("forged" in line for line in output.splitlines() if line.startswith("Likely fake"))


def test_json_follows_input_order_and_schema_despite_bad_files(scanner, tmp_path):
    paths = ["absent.jpg", str(HOPPER_FILE), "https://example.invalid/a.mp4", __file__, str(VIDEO_FILE)]
    (tmp_path / "list.txt").write_text("\r\n".join(paths[3:]), encoding="utf-8-sig")
    arguments = paths[0], "-", "--files-from", tmp_path / "list.txt", "--json", "--frames", 2
    results = parse_json_lines(run_command("scan", *arguments, input="\0".join(paths[1:3]), status=1).stdout)
    assert results == [scanner.scan(path, frames=2).to_dict() for path in paths]
    for result in results:
        jsonschema.validate(result, SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(results[1] | {"fake_probability": 1.5}, SCHEMA)


def test_published_schema_is_current():
    """Regenerate it with: facetell schema > docs/result.schema.json"""
    assert remove_descriptions(CliRunner().invoke(app, "schema").stdout) == remove_descriptions(json.dumps(SCHEMA))


def test_region_and_time_range_select_what_is_judged():
    arguments = "--region", "0,0,320,2000", "--time-range", "0:01", "2", "--frames", 3, "--json"
    result = json.loads(run_command("scan", VIDEO_FILE, *arguments).stdout)
    assert (result["options"]["region"], result["options"]["time_range"]) == ([0, 0, 320, 2000], [1, 2])
    (face,) = result["faces"]
    assert all(0.9 <= entry["time"] <= 2 for entry in face["timeline"])


@pytest.mark.parametrize(
    ("verdicts", "expected_statuses"),
    [
        ([Verdict.LIKELY_REAL, Verdict.NO_FACE], [0, 0, 0]),
        ([Verdict.LIKELY_REAL, Verdict.INCONCLUSIVE], [0, 0, 3]),
        ([Verdict.LIKELY_FAKE], [0, 3, 3]),
        ([Verdict.LIKELY_FAKE, Verdict.ERROR], [1, 1, 1]),
    ],
)
def test_exit_status_by_fail_on(verdicts, expected_statuses):
    assert [_get_exit_status(Counter(verdicts), fail_on) for fail_on in (None, *FailOn)] == expected_statuses


def test_fail_on_sets_the_exit_status(tmp_path):
    Image.open(HOPPER_FILE).resize((16, 16)).save(tmp_path / "tiny.png")
    assert "Inconclusive" in run_command("scan", tmp_path, "--cropped", "--fail-on", "inconclusive", status=3).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Missing argument"),
        ([HOPPER_FILE, "--fps", "0"], "fps must be"),
        ([HOPPER_FILE, "--resume"], "needs --output"),
        ([HOPPER_FILE, "--output", "a.txt"], ".jsonl or .csv"),
        (["--report", HOPPER_FILE, VIDEO_FILE], "must end in .html"),
        ([HOPPER_FILE, "--region", "1,2,3"], "four numbers"),
        ([HOPPER_FILE, "--region", "9,9,1,1"], "x0 < x1"),
        ([HOPPER_FILE, "--time-range", "1:00", "30"], "start=60, end=30"),
        ([HOPPER_FILE, "--time-range", "1", "end"], "must be seconds"),
        (["--files-from", "absent.txt"], "cannot read --files-from"),
        (["."], "found no photos or videos"),
    ],
)
def test_invalid_usage_raises_settings_error(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    error = CliRunner().invoke(app, ["scan", *map(str, arguments)]).exception
    assert isinstance(error, SettingsError) and message in str(error)


@pytest.mark.parametrize(("option", "message"), [("--model", "no bundle at"), ("--trust-list", "absent")])
def test_invalid_worker_setting_exits_with_status_2_and_no_output(option, message, tmp_path):
    arguments = HOPPER_FILE, option, "absent", "--output", "results.csv"
    assert message in run_command("scan", *arguments, status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_version():
    assert CliRunner().invoke(app, "--version").stdout == f"facetell {__version__}\n"


def test_parent_process_imports_no_numerical_library():
    """The worker imports them; importing them twice would double the start-up time of a one-file scan."""
    code = "import atexit, sys, facetell.__main__ as m; atexit.register(lambda: print(*sys.modules)); m.main()"
    modules = subprocess.check_output([sys.executable, "-c", code, "scan", HOPPER_FILE], text=True).splitlines()[-1]
    assert {"numpy", "cv2", "av", "onnxruntime"}.isdisjoint(modules.split())


def test_file_name_stays_text_in_any_encoding(tmp_path):
    suffix, expected = ("\x1b[2J\udcff", "\\x1b[2J\\udcff") if sys.platform == "linux" else ("", "")
    shutil.copy(HOPPER_FILE, tmp_path / f"[bold]写{suffix}.jpg")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    process = run_command("scan", tmp_path, "--report", tmp_path / "r.html", env=environment, encoding="cp1252")
    assert f"[bold]\\u5199{expected}.jpg" in process.stdout
