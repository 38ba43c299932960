"""Models saved in format version 1, which every later release must open whole.

In fixtures/model_v1, each NAME was fitted on first.csv, the first 40 rows of the simulated whole.csv, and
NAME.csv is what that release predicted for whole.csv.
"""

import shutil

import numpy as np
import pandas as pd
import pytest

from prequential_cli.figures.fit import page
from prequential_cli.jobs import store
from tests.conftest import ROOT

SAVED = ROOT / "tests" / "fixtures" / "model_v1"


@pytest.mark.parametrize("name", ["adaptive", "all-subsets", "paper", "dynamic"])
def test_a_version_1_model_predicts_as_it_did_and_goes_on_learning(jobs, tmp_path, name):
    folder = shutil.copytree(SAVED / name, tmp_path / "model")
    np.testing.assert_allclose(
        jobs.predict(SAVED / "whole.csv"), pd.read_csv(SAVED / f"{name}.csv"), atol=1e-9
    )
    before = jobs.track()
    np.testing.assert_array_equal(store.load(folder).track.prediction, before.prediction)
    assert page(folder).drawings
    outcome = jobs.update(SAVED / "whole.csv")
    assert (outcome.skipped_rows, outcome.new_rows) == (40, 10)
    pd.testing.assert_frame_equal(jobs.track()[:40], before)
    assert jobs.track().prediction[40:].notna().all()
