"""What was used last in this directory, for a command with no argument."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from prequential_cli.commands import terminal
from prequential_cli.errors import InputError
from prequential_cli.files import RESULTS, file_digest, write_text

_RECORD = RESULTS / ".recent.json"


def recall() -> dict[str, Any]:
    try:
        return dict(json.loads(_RECORD.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def remember(results: Path, **study: Any) -> None:
    """Note the folder just written and, for a study, its `config` and `overrides`."""
    _note({"results": str(results), **study})


def last_results(*, as_json: bool) -> Path:
    if "results" not in (last := recall()):
        raise InputError(
            "There are no results yet. Make some, as with `prequential run hill_sine`, or name a folder."
        )
    terminal.tell(f"Using the results used last, {last['results']}", as_json=as_json)
    return Path(last["results"])


def note_export(path: Path) -> None:
    """So that the same command may replace the file, for as long as it is not edited."""
    _note({f"exported {path.resolve()}": file_digest(path)})


def is_own_export(path: Path) -> bool:
    return path.is_file() and recall().get(f"exported {path.resolve()}") == file_digest(path)


def _note(facts: dict[str, Any]) -> None:
    with suppress(OSError):  # a read-only directory is no reason to fail a job that wrote elsewhere
        RESULTS.mkdir(exist_ok=True)
        write_text(_RECORD, json.dumps(recall() | facts))
