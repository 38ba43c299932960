"""A study's pieces on disk: pieces/<cell key>/<first run>.npz, each written whole or not at all."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.errors import InputError
from prequential_cli.files import atomic_file
from prequential_cli.progress import log

SUMMED = (
    "ape",
    "pmse",
    "excess",
    "ape_squared",
    "excess_squared",
    "basis_size",
    "list_size",
    "list_variance",
)
"""The figures that a piece sums over its runs. The excess is pmse − σ²."""


class Piece(NamedTuple):
    """The arrays of a piece's file."""

    ape: Floats  # [run, τ, step]
    pmse: Floats
    final_pmse: Floats  # [run, τ]: the last step again, so that statistics need not read the rest
    sums: Floats  # [step, τ]: the SUMMED figures, then the predictor
    overridden: Floats  # [2, τ]: runs in whose last step min_models, and max_models, overrode μ
    mean_errors: Floats  # [step, τ]: of the mean predictor; their squares sum to its squared bias
    truth: Floats  # x and f(x)
    mean_curves: Floats  # [τ]: the mean final predictor at those x
    examples: Floats  # [run, τ]: final predictors of the study's first few runs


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

    def read(self, runs: range, *fields: str) -> list[Floats]:
        try:
            with self.path(runs).open("rb") as file, np.load(file) as arrays:
                return [arrays[field] for field in fields]
        except (zipfile.BadZipFile, ValueError, KeyError, EOFError, OSError, RuntimeError):
            raise DamagedPiece(self.path(runs)) from None

    def load(self, runs: range) -> Piece:
        """The whole piece, which checks every byte of it against the file's checksums."""
        return Piece(*self.read(runs, *Piece._fields))

    def sound_runs(self, runs: range) -> int:
        """How many of these runs are stored undamaged."""
        try:
            return len(self.load(runs).ape) if self.path(runs).exists() else 0
        except DamagedPiece:
            log.warning("%s is truncated or damaged, so its runs must be computed again.", self.path(runs))
            return 0

    def save(self, runs: range, piece: Piece) -> None:
        self.path(runs).parent.mkdir(parents=True, exist_ok=True)
        # Not waiting for the disk is safe: a piece lost to a power cut fails its checksum, and is made again.
        with atomic_file(self.path(runs), durable=False) as file:
            np.savez(file, **piece._asdict())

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
