"""Runs facetell from a fresh clone, after installing it into a virtual environment with uv.

python3 run.py scan examples   any facetell command of the base install
python3 run.py test [ARGS]     the tests; ARGS go to pytest
python3 run.py lint            ruff, mypy and import-linter

Any Python from 3.9 can start this file. The environment uses the version in .python-version.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
SCRIPTS_DIRECTORY_NAME = "Scripts" if os.name == "nt" else "bin"
PYTHON_VERSION = (ROOT / ".python-version").read_text(encoding="utf-8").strip()
BUILD_INPUTS = ("pyproject.toml", "hatch_build.py")
DEVELOPMENT_COMMANDS = {
    "test": [["pytest", "--numprocesses=2", "--dist=loadfile"]],
    "lint": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]],
}


def get_script_path(environment: Path, name: str) -> Path:
    return environment / SCRIPTS_DIRECTORY_NAME / (f"{name}.exe" if os.name == "nt" else name)


def run_setup_step(command: list, error_message: str) -> None:
    """Exit with `error_message` if `command` fails. Standard output is reserved for facetell's results."""
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        sys.exit(error_message)


def find_or_install_uv() -> Path:
    """Return a working uv from PATH, where a version manager's shim may fail, or else install a private one."""
    environment = ROOT / ".venv-uv"
    private_uv = get_script_path(environment, "uv")
    for uv in filter(None, [shutil.which("uv"), shutil.which(str(private_uv))]):
        if subprocess.run([uv, "--version"], cwd=ROOT, capture_output=True).returncode == 0:
            return Path(uv).absolute()
    error_message = "uv could not be installed: install it as https://docs.astral.sh/uv/ describes, and run this again."
    run_setup_step([sys.executable, "-m", "venv", "--clear", environment], error_message)
    run_setup_step([get_script_path(environment, "python"), "-m", "pip", "install", "--quiet", "uv"], error_message)
    return private_uv


def has_required_python(environment: Path) -> bool:
    configuration = environment / "pyvenv.cfg"
    if not (configuration.exists() and get_script_path(environment, "python").exists()):
        return False
    pattern = rf"(?m)^version(_info)? *= *{re.escape(PYTHON_VERSION)}\b"
    return bool(re.search(pattern, configuration.read_text(encoding="utf-8")))


def prepare_environment(environment: Path, requirement: str) -> None:
    """Install `requirement` into `environment`, unless it is there for this clone and the current BUILD_INPUTS."""
    stamp_path, has_python = environment / "installed", has_required_python(environment)
    stamp = hashlib.sha256(bytes(ROOT) + b"".join((ROOT / name).read_bytes() for name in BUILD_INPUTS)).digest()
    if has_python and stamp_path.exists() and stamp_path.read_bytes() == stamp:
        return
    print(f"Installing facetell into {environment}, once...", file=sys.stderr)
    uv = find_or_install_uv()
    if not has_python:
        run_setup_step(
            [uv, "venv", "--quiet", "--clear", "--python", PYTHON_VERSION, environment],
            f"facetell needs Python {PYTHON_VERSION}: install it from https://www.python.org/downloads/ so that "
            f"python{PYTHON_VERSION} is on PATH, and run this again.",
        )
    options = ["--quiet", "--python", environment, "--reinstall-package", "facetell"]
    run_setup_step([uv, "pip", "install", *options, "--editable", requirement], "The installation failed: see above.")
    stamp_path.write_bytes(stamp)


def main(arguments: list[str]) -> int:
    if arguments and arguments[0] in DEVELOPMENT_COMMANDS:
        environment = ROOT / ".venv-dev"
        prepare_environment(environment, ".[dev]")
        exit_codes = [
            subprocess.call([get_script_path(environment, name), *options, *arguments[1:]], cwd=ROOT)
            for name, *options in DEVELOPMENT_COMMANDS[arguments[0]]
        ]
        return next(filter(None, exit_codes), 0)
    environment = ROOT / ".venv"
    prepare_environment(environment, ".")
    command = [get_script_path(environment, "python"), "-m", "facetell", *arguments]
    if os.name != "nt":
        os.execv(command[0], command)  # Signals then reach facetell itself.
    return subprocess.call(command)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
