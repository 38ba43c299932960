"""Writes tests/fixtures/model_v2. Run `python -m tests.models.write_fixtures` when a format is released.

Each NAME is fitted on the first rows of the simulated whole.csv, and NAME.csv is what it predicts for all.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from tests.conftest import ROOT
from tests.models.conftest import Jobs, sample

FIXTURES = ROOT / "tests" / "fixtures" / "model_v2"
VERSION_1 = ROOT / "tests" / "fixtures" / "model_v1"
FIRST_ROWS = 160
MODELS = {
    "adaptive": {"inputs": "a,b,site", "weights": "w"},
    "classes": {"target": "passed", "inputs": "a,b,site"},
    "counts": {"target": "visits", "inputs": "a,b", "response": "count"},
    "zeros": {"target": "claim", "inputs": "a,b"},
    "blend": {"target": "rough", "inputs": "a,b,shop"},  # with trees, a process, and a label of many levels
    "all-subsets": {"inputs": "a,b,site", "method": "all-subsets"},
    "paper": {"inputs": "a", "method": "paper", "domain": (-1.0, 1.0), "noise_sd": 1.5},
    "plant": {"inputs": "a", "lags": "1,1,0"},
    "series": {"inputs": "none", "lags": "auto"},
    "carried": {},  # a model of version 1 that has forgotten rows, after an update
}


def write_fixtures(folder: Path) -> None:
    frame = sample(FIRST_ROWS + 10, seed=2).round(4)
    frame = frame.assign(
        w=1 + np.arange(len(frame)) % 3,
        passed=np.where(frame.y > 2.5, "yes", "no"),
        visits=np.exp(1 + frame.a).round(),
        claim=np.exp(frame.y / 3).round(3) * (frame.site == "south"),
        shop=[f"shop {row % 12}" for row in range(len(frame))],
        rough=np.sin(4 * frame.a * frame.b).round(1)
        + np.sign(frame.a + frame.b)
        + np.arange(len(frame)) % 12 / 4,
        day=pd.date_range("2024-01-01", periods=len(frame)),
    )
    folder.mkdir(parents=True, exist_ok=True)
    frame.to_csv(folder / "whole.csv", index=False)
    with tempfile.TemporaryDirectory() as scratch:
        jobs = Jobs(Path(scratch))
        for name, settings in MODELS.items():
            if settings:
                jobs.fit(frame[:FIRST_ROWS], name, **settings)
            else:
                shutil.copytree(VERSION_1 / "long-forgetting", jobs.directory / name)
                jobs.update(frame[:FIRST_ROWS], name)
            made = jobs.predict(folder / "whole.csv", name)
            made[["prediction", "lower", "upper"]].to_csv(folder / f"{name}.csv", index=False)
            shutil.rmtree(folder / name, ignore_errors=True)
            shutil.copytree(jobs.directory / name, folder / name, ignore=shutil.ignore_patterns(".*"))


if __name__ == "__main__":
    write_fixtures(FIXTURES)
