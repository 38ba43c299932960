"""A study's pieces on disk: pieces/<cell key>/<first run>.npz, each written whole or not at all."""

import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from prequential_cli.errors import InputError
from prequential_cli.files import atomic_file
from prequential_cli.progress import log

SUMMED = ("excess", "basis_size", "list_size", "list_variance")
"""The figures that a piece sums over its runs, before the predictor's errors. The excess is pmse − σ²."""

Piece = dict[str, Any]
"""The arrays of a piece's file, as docs/results-format.md lists them."""


class DamagedPiece(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is truncated or damaged. The command that made the study will compute it again."
        )


class CellStore(NamedTuple):
    """The pieces of one cell."""

    folder: Path
    key: str
    piece_size: int

    def ranges(self, runs: int) -> Iterator[range]:
        return (range(first, min(first + self.piece_size, runs)) for first in range(0, runs, self.piece_size))

    def path(self, runs: range) -> Path:
        return self.folder / "pieces" / self.key / f"{runs.start:09d}.npz"

    @contextmanager
    def opened(self, runs: range) -> Iterator[Mapping[str, Any]]:
        """The piece's arrays, each read from the disk, and checked against its checksum, when asked for."""
        try:
            with self.path(runs).open("rb") as file, np.load(file) as arrays:
                yield arrays
        except (zipfile.BadZipFile, ValueError, KeyError, EOFError, OSError, RuntimeError):
            raise DamagedPiece(self.path(runs)) from None

    def read(self, runs: range, *fields: str) -> list[Any]:
        with self.opened(runs) as arrays:
            return [arrays[field] for field in fields]

    def load(self, runs: range) -> Piece:
        with self.opened(runs) as arrays:
            return dict(arrays)

    def sound_runs(self, runs: range) -> int:
        """How many runs the piece that starts with these holds undamaged."""
        try:
            return len(self.load(runs)["final_pmse"]) if self.path(runs).exists() else 0
        except DamagedPiece:
            log.warning("%s is truncated or damaged, so its runs must be computed again.", self.path(runs))
            return 0

    def stored_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.path(range(0)).parent.glob("*.npz"))

    def save(self, runs: range, piece: Piece) -> None:
        self.path(runs).parent.mkdir(parents=True, exist_ok=True)
        # Not waiting for the disk is safe: a piece lost to a power cut fails its checksum, and is made again.
        with atomic_file(self.path(runs), durable=False) as file:
            np.savez(file, **piece)

    def borrow(self, runs: range, lenders: list[Path]) -> None:
        """Share the fullest piece that other folders have for this very cell, if it has no runs to spare."""
        offers = []
        for theirs in (self._replace(folder=lender) for lender in lenders):
            with suppress(DamagedPiece):
                offers.append((len(theirs.read(runs, "final_pmse")[0]), theirs.path(runs)))
        if usable := [offer for offer in offers if offer[0] <= len(runs)]:
            with suppress(OSError):  # not every file system has links
                self.path(runs).parent.mkdir(parents=True, exist_ok=True)
                os.link(max(usable)[1], self.path(runs))
