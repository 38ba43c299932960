"""What was used last in this directory, for `sweep-tau` and `plot` with no argument."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from prequential_cli.files import RESULTS, write_text

_RECORD = RESULTS / ".recent.json"


def recall() -> dict[str, Any]:
    try:
        return dict(json.loads(_RECORD.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def remember(results: Path, **study: Any) -> None:
    """Note the folder just written and, for a study, its `config` and `overrides`."""
    with suppress(OSError):  # a read-only directory is no reason to fail a job that wrote elsewhere
        RESULTS.mkdir(exist_ok=True)
        write_text(_RECORD, json.dumps(recall() | {"results": str(results), **study}))
