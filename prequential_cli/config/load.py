"""Finding a config, on disk or bundled, and its `kind`."""

from collections.abc import Sequence
from pathlib import Path

from prequential_cli.config.document import Document
from prequential_cli.config.fields import chosen
from prequential_cli.errors import InputError, suggestion
from prequential_cli.storage.folders import KINDS


def bundled_configs() -> dict[str, Path]:
    """A wheel carries the checkout's configs/ as config/bundled/."""
    here = Path(__file__).parent
    folder = here / "bundled" if (here / "bundled").is_dir() else here.parents[1] / "configs"
    return {path.stem: path for path in sorted(folder.rglob("*.yaml"))}


def find_config(name: str | Path) -> Path:
    """The file at this path, or else the bundled config of this name."""
    path = Path(name)
    if path.exists() and not path.is_dir():
        return path
    bundled = bundled_configs()
    stem = str(name).removesuffix(".yaml")
    if stem not in bundled:
        raise InputError(
            f"There is no config file {name}, nor a bundled one. {suggestion(path.stem, bundled)}"
        )
    return bundled[stem]


def open_config(name: str | Path, overrides: Sequence[str] = ()) -> Document:
    path = find_config(name)
    try:
        document = Document.read(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    document.override(overrides)
    return document


def kind_of(document: Document) -> str:
    try:
        return chosen(document.values.get("kind", "study"), KINDS)
    except InputError as error:
        raise InputError(document.at(("kind",), str(error))) from None
