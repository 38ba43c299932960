from pathlib import Path

import pytest

from prequential_cli.tables.options import TableOptions
from prequential_cli.tables.reader import read_table
from prequential_cli.tables.records import choose

FILES = Path(__file__).parent / "files"


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """The record of a file, or of one with this content."""
    scratch = tmp_path_factory.mktemp("tables") / "table"

    def read(content, target="y", inputs=None, *, series=False, id=None, **options):
        path = content if isinstance(content, Path) else scratch
        if path is scratch:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_table(path, TableOptions(**options).expecting(target, inputs))
        return choose(table, target, inputs, series=series, id=id)

    return read
