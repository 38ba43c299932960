import pytest

from prequential_cli.tables.options import TableOptions
from prequential_cli.tables.reader import read_table
from prequential_cli.tables.records import choose


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """The record of a file with this content."""
    path = tmp_path_factory.mktemp("tables") / "table"

    def read(content, target="y", inputs=None, *, series=False, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return choose(read_table(path, TableOptions(**options)), target, inputs, series=series)

    return read
