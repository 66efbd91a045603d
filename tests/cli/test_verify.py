import json
import shutil
import subprocess

import pytest
from PIL import Image

from tests.support.commands import parse_json_lines, run_command
from tests.support.media import COLLINS_FILE, HOPPER_FILE, VIDEO_FILE


@pytest.fixture(scope="module")
def case_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("case")
    shutil.copy(HOPPER_FILE, directory / "photo.jpg")
    shutil.copy(VIDEO_FILE, directory / "video.mp4")
    run_command("scan", ".", "--frames", 2, "--output", "results.csv", "--evidence-dir", "evidence", cwd=directory)
    return directory


def test_evidence_has_full_resolution_images_of_each_face(case_directory):
    entries = sorted(path.parent for path in case_directory.glob("evidence/*/result.json"))
    assert len(entries) == 2
    for entry in entries:
        result, images = (json.loads((entry / name).read_text()) for name in ("result.json", "images.json"))
        assert {image["face"] for image in images} == set(range(1, len(result["faces"]) + 1))
        for image in images:
            with Image.open(entry / image["frame"]) as frame:
                assert frame.size == (result["width"], result["height"])
            assert (entry / image["crop"]).exists() and (entry / image["heat_map"]).exists()


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs sha256sum")
def test_sha256sum_accepts_the_checksum_list(case_directory):
    output = subprocess.check_output(["sha256sum", "--strict", "-c", "SHA256SUMS"], cwd=case_directory / "evidence")
    assert output.count(b": OK") == len(list(case_directory.glob("evidence/*/*")))


@pytest.mark.parametrize("name", ["results.csv", "evidence"])
def test_untouched_case_is_reproduced(case_directory, name):
    assert "2 results: 2 reproduced." in run_command("verify", case_directory / name).stdout


def test_swapped_file_and_altered_evidence_are_named(case_directory, tmp_path):
    shutil.copytree(case_directory, tmp_path, dirs_exist_ok=True)
    shutil.copy(COLLINS_FILE, tmp_path / "photo.jpg")
    altered_path = next(tmp_path.glob("evidence/video*/frame-1.png"))
    altered_path.write_bytes(b"altered")
    process = run_command("verify", tmp_path / "evidence", "--json", status=1)
    photo, video = parse_json_lines(process.stdout)
    assert (photo["path"], photo["status"], photo["differences"][0]["field"]) == ("photo.jpg", "file_changed", "sha256")
    assert video["status"] == "reproduced"
    assert f"{altered_path.parent.name}/frame-1.png" in process.stderr
