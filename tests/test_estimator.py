"""PrequentialRegressor, as scikit-learn's users meet it."""

import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from prequential_cli import InputError, PrequentialClassifier, PrequentialRegressor


@parametrize_with_checks([PrequentialRegressor(), PrequentialClassifier()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_scikit_learns_check_of_column_names():
    check_dataframe_column_names_consistency("PrequentialRegressor", PrequentialRegressor())


def test_no_search_runs_in_looking_at_a_model_or_saving_it(monkeypatch):
    x = np.random.default_rng(0).uniform(size=(60, 2))
    fitted = PrequentialRegressor().fit(x, x[:, 0])
    waiting = PrequentialRegressor().partial_fit(x, x[:, 0])
    for search in ("AdaptiveLearner.conclude", "explain"):
        monkeypatch.setattr(f"prequential_cli.estimator.{search}", lambda *_, **__: pytest.fail("a search"))
    for model in (fitted, waiting):
        assert "predict" in dict(inspect.getmembers(model))
        assert "PrequentialRegressor" in estimator_html_repr(model)
        assert pickle.loads(pickle.dumps(model)).n_features_in_ == 2
    assert "x0" in dict(inspect.getmembers(fitted))["formula_"]
    monkeypatch.undo()
    assert waiting.terms_ == fitted.terms_


@pytest.fixture
def houses():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"area": rng.uniform(40, 200, 150), "town": rng.choice(["Ely", "Rye", "Bath"], 150)})
    return frame, (2 * frame.area + 80 * (frame.town == "Rye") + rng.normal(0, 5, 150)).to_numpy()


def test_a_data_frame_gives_terms_in_its_own_names(houses):
    model = PrequentialRegressor().fit(*houses)
    found = {term.name: term.coefficient for term in model.terms_ if term.inclusion > 0.9}
    assert found["area"] == pytest.approx(2, rel=0.02)
    assert found["[town = Rye]"] == pytest.approx(80, rel=0.1)
    assert model.noise_sd_ == pytest.approx(5, rel=0.15)


def test_every_way_of_holding_categories_gives_the_same_model(houses):
    frame, y = houses
    expected = PrequentialRegressor().fit(frame, y).predict(frame)
    numbered = frame.assign(town=frame.town.map({"Ely": 3, "Rye": 1, "Bath": 2}).astype("category"))
    polars = pl.DataFrame(frame.to_dict("list"))
    for form in (frame.astype({"town": object}), numbered, polars, polars.cast({"town": pl.Categorical})):
        assert_array_equal(PrequentialRegressor().fit(form, y).predict(form), expected)


def test_partial_fits_equal_one_fit_whatever_is_predicted_between(houses):
    frame, y = houses
    parts = PrequentialRegressor()
    for rows in np.split(np.arange(150), [1, 70, 131]):
        parts.partial_fit(frame.iloc[rows], y[rows]).predict(frame)
    assert_array_equal(parts.predict(frame, True), PrequentialRegressor().fit(frame, y).predict(frame, True))


def test_intervals_follow_the_level_and_the_sd(houses):
    model = PrequentialRegressor().fit(*houses)
    mean, sd = model.predict(houses[0], return_std=True)
    assert_allclose(
        model.predict_interval(houses[0]), mean[:, None] + np.outer(sd, [-1.96, 1.96]), atol=0.4 * sd.mean()
    )
    assert_allclose(np.diff(model.predict_interval(houses[0], level=0.5))[:, 0], 1.349 * sd, rtol=0.1)
    assert_array_equal(
        model.predict_quantiles(houses[0], [0.25, 0.75]), model.predict_interval(houses[0], 0.5)
    )
    with pytest.raises(InputError, match="level"):
        model.predict_interval(houses[0], level=95)


def test_a_new_category_is_predicted_and_flagged_but_not_remembered(houses):
    model, new = PrequentialRegressor().fit(*houses), pd.DataFrame({"area": 100.0, "town": ["Ely", "York"]})
    assert model.outside(new).tolist() == [False, True] and np.isfinite(model.predict(new)).all()
    assert "York" not in model.learner_.inputs[1].levels


@pytest.mark.parametrize(("column", "value"), [("area", np.inf), ("area", "large")])
def test_a_bad_cell_is_refused_by_its_column_and_nothing_is_learned(houses, column, value):
    frame, y = houses
    model, bad = PrequentialRegressor().fit(frame, y), frame.astype(object)
    bad.loc[3, column] = value
    with pytest.raises(InputError, match=column):
        model.partial_fit(bad, y)
    assert model.learner_.rows == 150


def test_dates_count_in_seconds_whatever_their_resolution():
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=40, unit="s")})
    model = PrequentialRegressor().fit(days, np.arange(40.0))
    assert_allclose(model.predict(days.astype("datetime64[ns]")), np.arange(40), atol=1e-6)


def test_missing_numbers_and_labels_are_learned_and_predicted(houses):
    frame, y = houses
    frame.loc[:9, "area"], frame.loc[10:19, "town"] = np.nan, None
    mean, sd = PrequentialRegressor().fit(frame, y).predict(frame, return_std=True)
    assert np.abs(mean - y)[20:].mean() < 8
    assert sd[:10].mean() > 3 * sd[20:].mean()


def test_the_classifier_keeps_the_users_labels_and_refuses_a_third(houses):
    frame, y = houses
    labels = np.where(y > 250, "dear", "cheap")
    model = PrequentialClassifier().fit(frame, labels)
    assert model.classes_.tolist() == ["cheap", "dear"] and model.score(frame, labels) > 0.95
    with pytest.raises(InputError, match="3 classes"):
        PrequentialClassifier().fit(frame, frame.town)
