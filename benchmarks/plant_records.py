"""Public records of real plants, read from the folder that PREQUENTIAL_DATA names.

docs/extending.md says where each file comes from. One that is absent is skipped.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.io import loadmat

from benchmarks.measure import REAL_DATA
from prequential_cli.arrays import Floats

HARD = ("flutter", "actuator", "buck", "emps5")
# The columns of DaISy's files, from 0: the output, and then the inputs.
_LATER = {
    "ballbeam": [1, 0],
    "robot_arm": [1, 0],
    "exchanger": [2, 1],
    "heating_system": [2, 1],
    "cstr": [2, 1],
    "thermic_res_wall": [2, 0, 1],
    "winding": [5, 0, 1, 2, 3, 4],
    "steamgen": [5, 1, 2, 3, 4],
    "glassfurnace": [4, 1, 2, 3],
    "powerplant": [6, 1, 2, 3, 4, 5],
    "pHdata": [3, 1, 2],
}


class Split(NamedTuple):
    """The rows to fit and the rows to test, each with the output in its first column."""

    fitted: Floats
    test: Floats
    unscored: int = 20

    @classmethod
    def halves(cls, rows: Floats) -> "Split":
        return cls(rows[: len(rows) // 2], rows[len(rows) // 2 :])


def development_records() -> Iterator[tuple[str, Split]]:
    """Those that were in view while the method was made."""
    if (path := REAL_DATA / "gas_furnace.csv").exists():
        yield "gas furnace", Split.halves(np.loadtxt(path, delimiter=",", skiprows=1)[:, ::-1])
    if (path := REAL_DATA / "dryer.dat").exists():
        yield "hair dryer", Split.halves(np.loadtxt(path)[:, ::-1])
    if (path := REAL_DATA / "dataBenchmark.csv").exists():
        tanks = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(4))
        yield "cascaded tanks", Split(tanks[:, [2, 0]], tanks[:, [3, 1]])
    for name in (*HARD, "silverbox"):
        paths = [REAL_DATA / "plants" / f"{name}_{part}.csv.gz" for part in ("train", "test")]
        if paths[0].exists():
            fitted, test = (np.loadtxt(path, delimiter=",", skiprows=1)[:, ::-1] for path in paths)
            yield name, Split(fitted, test, 50 if name == "silverbox" else 20)


def later_records() -> Iterator[tuple[str, Split]]:
    """These came into view later. Faults that they showed were mended."""
    yield from _daisy(_LATER)
    yield from _drives("1")
    yield from _drives("2")


def held_out_records() -> Iterator[tuple[str, Split]]:
    """These were set aside, with their columns and splits, until the method was finished."""
    plants = REAL_DATA / "plants"
    if (path := plants / "tclab_steps.csv").exists():
        yield "heaters, first sensor", Split.halves(np.loadtxt(path, delimiter=",")[:, [3, 1, 2]])
    if (path := plants / "tclab_short.csv").exists():
        yield (
            "heaters, second sensor",
            Split.halves(np.loadtxt(path, delimiter=",", skiprows=1)[:, [4, 1, 2]]),
        )
    if (path := plants / "f-16.txt").exists():
        yield "F-16", Split.halves(np.loadtxt(path, delimiter=",", max_rows=8192)[:, [2, 0, 1]])
    paths = [plants / f"RLC_data_{part}_nl.csv" for part in ("train", "test")]
    if paths[0].exists():
        yield "RLC circuit", Split(*(np.loadtxt(p, delimiter=",", skiprows=1)[:2000, [1, 3]] for p in paths))
    yield from _daisy({"flexible_structure": [2, 0, 1]})


def _daisy(files: Mapping[str, list[int]]) -> Iterator[tuple[str, Split]]:
    for name, columns in files.items():
        if (path := REAL_DATA / "daisy" / f"{name}.dat").exists():
            yield name, Split.halves(np.loadtxt(path)[:, columns])


def _drives(number: str) -> Iterator[tuple[str, Split]]:
    if (path := REAL_DATA / "plants" / "drive.mat").exists():
        drive = loadmat(path)
        yield f"drive {number}", Split.halves(np.hstack([drive[f"z{number}"], drive[f"u{number}"]]))
