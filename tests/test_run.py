import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Logs its subcommand. Its environment's `python` prints its arguments.
MOCK_UV = """#!/bin/sh
echo "$1" >> uv.log
if [ "$1" = "$FAILING_SUBCOMMAND" ]; then exit 2; fi
if [ "$1" = venv ]; then
  mkdir -p .venv/bin
  echo "version_info = $(cat .python-version).1" > .venv/pyvenv.cfg
  printf '#!/bin/sh\\necho "$@"\\nexit 7\\n' > .venv/bin/python
  chmod +x .venv/bin/python
fi
"""
posix_only = pytest.mark.skipif(os.name == "nt", reason="the mock uv is a shell script")


@pytest.fixture
def clone(tmp_path, monkeypatch):
    for name in ("run.py", "pyproject.toml", "hatch_build.py", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "uv").write_text(MOCK_UV)
    (tmp_path / "uv").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return tmp_path


def run_scan(clone):
    """Return the completed process, and the subcommands of uv that it ran."""
    log_path = clone / "uv.log"
    log_path.write_text("")
    process = subprocess.run([sys.executable, clone / "run.py", "scan", "a.jpg"], capture_output=True, text=True)
    return process, [line for line in log_path.read_text().split() if line != "--version"]


@posix_only
def test_environment_is_installed_once_and_again_when_build_inputs_change(clone):
    process, subcommands = run_scan(clone)
    assert (process.returncode, process.stdout, subcommands) == (7, "-m facetell scan a.jpg\n", ["venv", "pip"])
    assert run_scan(clone)[1] == []
    (clone / "hatch_build.py").write_text("")
    assert run_scan(clone)[1] == ["pip"]


@posix_only
def test_environment_of_another_python_version_is_recreated(clone):
    run_scan(clone)
    (clone / ".venv" / "pyvenv.cfg").write_text("version = 3.13.0\n")
    assert run_scan(clone)[1] == ["venv", "pip"]


@posix_only
@pytest.mark.parametrize(("subcommand", "message"), [("venv", "needs Python 3."), ("pip", "installation failed")])
def test_failed_setup_is_reported_and_retried(clone, monkeypatch, subcommand, message):
    monkeypatch.setenv("FAILING_SUBCOMMAND", subcommand)
    process, _ = run_scan(clone)
    assert process.returncode == 1 and message in process.stderr and "Traceback" not in process.stderr
    monkeypatch.delenv("FAILING_SUBCOMMAND")
    assert subcommand in run_scan(clone)[1]


def test_autocrlf_checkout_preserves_shipped_bundle(tmp_path):
    bundle = Path("src/facetell/inference/shipped")
    (tmp_path / bundle).mkdir(parents=True)
    paths = [Path(".gitattributes"), bundle / "card.json", bundle / "trained-on.txt"]
    for path in paths:
        shutil.copy(ROOT / path, tmp_path / path)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    for arguments in (["init"], ["add", "."], ["checkout-index", "--all", "--prefix=checkout/"]):
        command = ["git", "-c", "core.autocrlf=true", *arguments]
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    for path in paths:
        assert (tmp_path / "checkout" / path).read_bytes() == (ROOT / path).read_bytes()
