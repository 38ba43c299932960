import numpy as np
import pandas as pd
import pytest

from prequential_cli.jobs import fitting, predicting, updating
from prequential_cli.jobs.settings import FitSettings, PredictSettings
from prequential_cli.tables.options import TableOptions


def sample(rows=60, seed=0):
    """y = 1 + 2a − b, and 3 more in the south, with noise of SD 0.1."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform(-1, 1, (rows, 2)), columns=["a", "b"])
    frame["site"] = random.choice(["north", "south"], rows)
    frame["y"] = 1 + 2 * frame.a - frame.b + 3 * (frame.site == "south") + random.normal(0, 0.1, rows)
    return frame


class Jobs:
    """The library's side of the three commands, on data frames, in a scratch directory."""

    def __init__(self, directory):
        self.directory = directory

    def write(self, frame, name="data.csv", **options):
        frame.to_csv(self.directory / name, index=False, **options)
        return self.directory / name

    def fit(self, frame, out="model", reading=None, force=False, **settings):
        settings = FitSettings(**{"target": "y"} | settings)
        job = fitting.FitJob(
            [self._file(frame)], settings, reading or TableOptions(), self.directory / out, force
        )
        return fitting.fit(job)

    def update(self, frame, model="model", **options):
        return updating.update(updating.UpdateJob(self.directory / model, self._file(frame), **options))

    def predict(self, frame, model="model", **settings):
        settings = PredictSettings(**settings)
        outcome = predicting.predict(self.directory / model, self._file(frame), settings, TableOptions())
        return pd.DataFrame(outcome.columns())

    def track(self, model="model"):
        return pd.DataFrame(
            np.genfromtxt(self.directory / model / "prequential.csv", delimiter=",", names=True)
        )

    def _file(self, frame):
        return self.write(frame) if isinstance(frame, pd.DataFrame) else frame


@pytest.fixture
def jobs(tmp_path):
    return Jobs(tmp_path)
