"""The figures and pages that `plot` wrote, told apart from a user's own files by their digests."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prequential_cli.errors import InputError
from prequential_cli.files import atomic_file, file_digest, write_text
from prequential_cli.storage.folders import check_folder, read_manifest

PAGE = "report.html"
FIGURES = "figures"
_RECORD = ".drawn.json"

# Release 0.1.0 kept no record. Its page is known by how it opens, and then its figures by their names.
_OLD_PAGE = re.compile(rb"<!doctype html>\n(.*\n){4}<style>\nbody \{ font: 15px/1.5 system-ui")
_OLD_FIGURE = re.compile(
    r"(fit|effects|(error|terms)_over_time|free_run|residuals|poles|knee|map|(first|second)_kind(_ape)?"
    r"|bias_variance_(tau|step)|fitted_curves|targets|variance_law|differences|paper_figure)(_\d+)*\.(png|pdf|svg)"
)


class Drawn(NamedTuple):
    """`files` are in a folder just as `plot` wrote them, from results whose `results_digest` was `source`."""

    source: str
    files: dict[str, str]  # the digest of each, by its path from the folder


def results_digest(folder: Path) -> str:
    """It changes whenever the results in `folder` do."""
    tables = [file_digest(path) for path in sorted(folder.glob("*.csv")) if path.is_file()]
    return _digest(json.dumps([read_manifest(folder), tables]).encode())


def check_figures(folder: Path, names: Iterable[str]) -> None:
    """Refuse to draw files of these names in `folder`, if any would replace one that `plot` did not write."""
    check_folder(folder)
    check_folder(folder / FIGURES)
    own = _drawn(folder).files
    for name in names:
        path = folder / name
        if name not in own and (path.exists() or path.is_symlink()):
            raise InputError(
                f"{path} was not written by `prequential plot`, or has been edited since, so it is left as "
                "it is. Move it away, or give another --out."
            )


def write_figures(folder: Path, files: Mapping[str, bytes], source: str, *, like: Path | None = None) -> None:
    """Write `files`, and remove what was drawn here from other results than those of the digest `source`.

    New files get the permissions of `like`, if it exists.
    """
    check_figures(folder, files)
    earlier = _drawn(folder)
    others = earlier.files.keys() - files.keys()
    if earlier.source != source:
        _remove(folder, others)
    (folder / FIGURES).mkdir(parents=True, exist_ok=True)
    # The record comes first and has the old digests too, so that an interrupted plot disowns no file.
    digests = [*earlier.files.items(), *((name, _digest(data)) for name, data in files.items())]
    write_text(folder / _RECORD, json.dumps({"source": source, "files": sorted(set(digests))}))
    for name, data in files.items():
        path = folder / name
        with atomic_file(path, like=path if path.exists() else like) as file:
            file.write(data)


def clear_figures(folder: Path) -> None:
    """Remove what `plot` drew in `folder`, whose results are changing. A user's own files stay."""
    _remove(folder, _drawn(folder).files)
    (folder / _RECORD).unlink(missing_ok=True)
    with suppress(OSError):
        (folder / FIGURES).rmdir()


def _remove(folder: Path, names: Iterable[str]) -> None:
    for name in sorted(names):  # the page goes last, since it vouches for the figures of release 0.1.0
        (folder / name).unlink(missing_ok=True)


def _drawn(folder: Path) -> Drawn:
    paths = [folder / PAGE, *(folder / FIGURES).glob("*")]
    present = {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}
    try:
        record = json.loads((folder / _RECORD).read_bytes())
        listed = [(name, digest) for name, digest in record["files"] if name in present]
        intact = {name: digest for name, digest in listed if file_digest(present[name]) == digest}
        return Drawn(record["source"], intact)
    except (OSError, ValueError, KeyError, TypeError):
        if PAGE not in present or not _OLD_PAGE.match(present[PAGE].read_bytes()):
            return Drawn("", {})
    old = [name for name, path in present.items() if name == PAGE or _OLD_FIGURE.fullmatch(path.name)]
    return Drawn("", {name: file_digest(present[name]) for name in old})


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
