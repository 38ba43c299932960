import json
import sys
from types import SimpleNamespace

import pytest

from prequential_cli import run_study
from prequential_cli.commands.app import build_app
from prequential_cli.errors import InputError, RunError
from prequential_cli.methods.registry import METHODS
from tests.studies import ON_THREADS, contents


class Command:
    """As `cli`, but in this process, which is far quicker."""

    def __init__(self, capsys, caplog):
        self.capsys = capsys
        self.caplog = caplog

    def __call__(self, *arguments, status=0):
        words = list(map(str, arguments))
        found, message = 0, ""
        self.caplog.clear()
        try:
            build_app(words)(words, standalone_mode=False)
        except (InputError, RunError) as error:
            found, message = (2 if isinstance(error, InputError) else 1), str(error)
        assert found == status, message
        out, err = self.capsys.readouterr()
        return SimpleNamespace(stdout=out, stderr=err + self.caplog.text + message)

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys, caplog):
    monkeypatch.chdir(tmp_path)
    return Command(capsys, caplog)


@pytest.fixture
def own_modules(tmp_path, monkeypatch):
    """Writes modules of a user's into the scratch directory, and forgets any that it imported before."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    registered, written = dict(METHODS), set()

    def forget():
        for name in written:
            sys.modules.pop(name, None)

    def write(**sources):
        for name, source in sources.items():
            (tmp_path / f"{name}.py").write_text(source)
        written.update(sources)
        forget()
        sys.path_importer_cache.pop(str(tmp_path), None)

    yield write
    forget()
    METHODS.clear()
    METHODS.update(registered)


@pytest.fixture(scope="session")
def whole(tmp_path_factory):
    """What the study ON_THREADS holds when nothing disturbs it."""
    folder = tmp_path_factory.mktemp("whole")
    overrides = {key: value for key, _, value in (word[6:].partition("=") for word in ON_THREADS[2:-1])}
    return contents(run_study(ON_THREADS[1], out=folder, jobs=1, **overrides).folder)
