import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from prequential_cli.commands.app import build_app

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "prequential_cli"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Cli:
    """Runs the real command in a scratch directory, and checks its exit status."""

    def __init__(self, directory):
        self.directory = directory

    def __call__(self, *arguments, status=0, **options):
        command = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.directory, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def start(self, *arguments, **options):
        command = [*COMMAND, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=self.directory, text=True, **pipes, **options)


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


class Command:
    """Runs a command that must succeed within the tests' own process, which saves starting Python."""

    def __call__(self, *arguments):
        words = list(map(str, arguments))
        done = CliRunner().invoke(build_app(words), words, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()


@pytest.fixture(scope="session")
def real_data():
    """The folder of other people's data files, which the project may not carry."""
    if "PREQUENTIAL_DATA" not in os.environ:
        pytest.skip("PREQUENTIAL_DATA does not name a folder of third-party data files")
    return Path(os.environ["PREQUENTIAL_DATA"])
