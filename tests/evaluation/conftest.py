import pytest
from typer.testing import CliRunner

from facetell.cli.app import app


@pytest.fixture
def invoke():
    """Run a command in this process, so that PyTorch is imported once. Return its output on one line."""

    def invoke_command(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return " ".join(result.output.split())

    return invoke_command


@pytest.fixture
def write_lines(tmp_path):
    def write_file(name, *lines):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return write_file
