"""Fixtures for the tests of files and of the command."""

import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cvxmatch.cli import app


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def save():
    """Write a file byte for byte, and return its path."""

    def save(content, name="train.csv"):
        path = Path(name)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def run():
    """Run a command line, which must end with the given status and no traceback."""

    def run(line, status=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
