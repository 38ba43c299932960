"""What the tests of studies share."""

import time

import numpy as np

from prequential_cli.studies.config import StudyConfig
from prequential_cli.studies.grid import expand
from prequential_cli.studies.pieces import Task, compute_piece

ON_THREADS = (
    "run",
    "hill_sine",
    "--set=runs=5000",
    "--set=admit=all",
    "--set=as=3",
    "--set=steps=20",
    "--set=intervals=no",
    "--jobs=2",
)


def cell_of(**settings):
    (cell,) = expand(StudyConfig.model_validate({key.rstrip("_"): value for key, value in settings.items()}))
    return cell


def piece_of(runs, **settings):
    return compute_piece(Task(cell_of(**settings), range(runs)))


def contents(folder):
    """The summary and every array of a results folder, for exact comparison."""
    found = {"summary": (folder / "summary.csv").read_bytes()}
    for path in folder.glob("pieces/*/*.npz"):
        with np.load(path, allow_pickle=False) as arrays:
            found |= {(path.parent.name, path.name, name): arrays[name].tobytes() for name in arrays}
    assert len(found) > 1
    return found


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.suffix in (".npz", ".csv")}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def piece_count(folder):
    return len(list(folder.glob("pieces/*/*.npz")))
