"""What the tests of studies share."""

import numpy as np

from prequential_cli.studies.cells import expand
from prequential_cli.studies.config import StudyConfig


def cell_of(**settings):
    config = StudyConfig.model_validate(settings)
    (cell,) = expand(config, config.tau)
    return cell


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
