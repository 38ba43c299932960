"""Models saved in format version 1, which every later release must open whole.

In fixtures/model_v1, release 0.1.0 fitted each short NAME on the first 40 rows of the simulated whole.csv,
and each long-NAME on the first rows of the simulated long.csv.gz, some of which it did not keep (their arrays
were compressed afterwards). NAME.csv is what it predicted for the first rows of that file.
"""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from prequential_cli.errors import InputError
from prequential_cli.figures.fit import page
from prequential_cli.jobs import store, updating
from tests.conftest import ROOT

SAVED = ROOT / "tests" / "fixtures" / "model_v1"
WHOLE = pd.read_csv(SAVED / "whole.csv")
LONG = pd.read_csv(SAVED / "long.csv.gz")
ROWS = {"long-adaptive": 12_000, "long-forgetting": 2101, "long-all-subsets": 2101, "long-paper": 2101}
BANDS = ["prediction", "lower", "upper"]


@pytest.fixture
def old(jobs, name):
    """The arrays of the old model, which is copied to `model`."""
    shutil.copytree(SAVED / name, jobs.directory / "model")
    with np.load(SAVED / name / "model.npz") as arrays:
        return dict(arrays)


@pytest.mark.parametrize("name", ["adaptive", "all-subsets", "paper", *ROWS])
def test_a_table_predicts_as_it_did(jobs, old, name):
    expected = pd.read_csv(SAVED / f"{name}.csv").dropna()
    made = jobs.predict((LONG if name in ROWS else WHOLE).loc[expected.index])
    tolerance = 1e-6 if "paper" in name else 1e-9  # its intervals now count the intercept's prior too
    np.testing.assert_allclose(made[[*BANDS, "outside"]], expected[[*BANDS, "outside"]], atol=tolerance)


@pytest.mark.parametrize("name", ["adaptive", "all-subsets", "paper", "dynamic", *list(ROWS)[1:]])
def test_it_keeps_its_rows_track_and_settings_and_goes_on_learning(jobs, old, name):
    folder, rows = jobs.directory / "model", ROWS.get(name, 40)
    log = LONG if name in ROWS else WHOLE
    config = json.loads((folder / "manifest.json").read_text())["config"]
    model = store.load(folder)
    held = model.rows.is_held
    np.testing.assert_array_equal(model.rows.x[held, 0], log.a[:rows][held])
    kept = [len(old.get(key, ())) for key in ("engine.sample.rows", "engine.learner.sample.y")]
    assert held.sum() >= max(*kept, 40)
    assert (getattr(model.engine, "carried", None) is not None) == (name in ROWS)
    assert page(folder).drawings

    outcome = jobs.update(log[: rows + 10])
    assert (outcome.skipped_rows, outcome.new_rows, outcome.corrected_rows) == (rows, 10, 0)
    for band in BANDS:
        np.testing.assert_array_equal(jobs.track()[band][:rows], old[f"track.{band}"])
    assert jobs.track().prediction[rows:].notna().all()
    assert json.loads((folder / "manifest.json").read_text())["config"] == config
    assert jobs.update(log[: rows + 10]).new_rows == 0

    updating.undo(folder)
    assert (folder / "model.npz").read_bytes() == (SAVED / name / "model.npz").read_bytes()
    assert len(jobs.track()) == rows


@pytest.mark.parametrize("name", ["dynamic"])
def test_a_dynamic_model_is_learned_again_until_an_update_saves_it(jobs, old, caplog):
    caplog.set_level("INFO", "prequential")
    expected = pd.read_csv(SAVED / "dynamic.csv")
    made = jobs.predict(WHOLE)
    assert "learned again" in caplog.text
    errors = [np.sqrt(np.mean((each.prediction - WHOLE.y) ** 2)) for each in (made, expected)]
    assert errors[0] < 1.6 * errors[1]  # its target is mostly noise, which release 0.1.0 followed
    assert jobs.update(WHOLE[:40]).new_rows == 0
    caplog.clear()
    pd.testing.assert_frame_equal(jobs.predict(WHOLE), made)
    assert "learned again" not in caplog.text


@pytest.mark.parametrize("name", ["long-all-subsets"])
def test_sufficient_statistics_carry_over_exactly(jobs, old):
    jobs.update(LONG[2101:2150])
    assert jobs.update(LONG[:2300]).model.engine.rows_learned == len(LONG[:2300].dropna())
    jobs.fit(LONG[:2300], "whole", method="all-subsets")
    np.testing.assert_allclose(jobs.predict(WHOLE)[BANDS], jobs.predict(WHOLE, "whole")[BANDS], atol=1e-9)


@pytest.mark.parametrize("name", ["long-adaptive"])
def test_a_long_posterior_is_carried_over_and_loses_no_accuracy(jobs, old):
    truth = 1 + 2 * WHOLE.a - WHOLE.b + 3 * (WHOLE.site == "south")

    def error(model="model"):
        return np.sqrt(np.mean((jobs.predict(WHOLE, model).prediction - truth) ** 2))

    before = error()
    outcome = jobs.update(LONG)
    engine = outcome.model.engine
    assert outcome.skipped_rows == 12_000 and outcome.model.rows.is_held.sum() > 8192 + 600
    assert engine.rows_learned == len(LONG.dropna()) and engine.carried.rows_lost > 2000
    assert error() < 1.1 * before
    assert np.isfinite(jobs.predict(WHOLE.assign(a=np.nan))[BANDS]).all(axis=None)


@pytest.mark.parametrize("name", ["long-forgetting"])
def test_parts_equal_the_whole_beside_a_carried_posterior(jobs, old):
    shutil.copytree(jobs.directory / "model", jobs.directory / "parts")
    for model, rows in (("model", 2200), ("parts", 2104), ("parts", 2200)):
        jobs.update(LONG[:rows], model)
    pd.testing.assert_frame_equal(jobs.track("parts"), jobs.track(), check_exact=True)


@pytest.mark.parametrize("name", ["long-all-subsets"])
def test_rows_that_were_not_kept_are_still_known(jobs, old):
    assert jobs.update(LONG[:2101].sample(frac=1, random_state=0)).new_rows == 0
    assert jobs.update(LONG[:2101].round(3)).new_rows == 0
    lost = np.flatnonzero(~store.load(jobs.directory / "model").rows.is_held)[500]
    for column in ("a", "y"):
        corrected = LONG[:2110].copy()
        corrected.loc[lost, column] += 0.5
        with pytest.raises(InputError, match=f"line {lost + 2}, needs a new `fit`"):
            jobs.update(corrected)
    assert jobs.update(corrected, force=True).new_rows == 9


@pytest.mark.parametrize("name", ["long-forgetting"])
def test_todays_learner_takes_over_where_the_old_terms_fail(jobs, old):
    random = np.random.default_rng(1)
    later = pd.DataFrame({"a": random.uniform(1, 2, 600), "b": 0.0, "site": "west"})
    later["y"] = 3 + np.sin(8 * later.a) + random.normal(0, 0.1, 600)
    jobs.update(later, force=True)
    assert np.sqrt(np.mean((jobs.predict(later).prediction - later.y) ** 2)) < 0.2
