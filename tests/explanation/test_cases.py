"""The adaptive method, explained through the estimator, on tables that once misled it."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from prequential_cli import PrequentialClassifier, PrequentialRegressor


def effects(model):
    return pd.DataFrame(model.effects_).set_index("input")


def by_formula(model, frame, **options):
    module = {}
    exec(model.export_formula("python", **options), module)
    return np.array([module["predict"](row) for row in frame.to_dict("records")])


def real_table(real_data, name):
    frame = pd.read_csv(real_data / "tables" / f"{name}.csv.gz", keep_default_na=False, na_values=[""])
    return frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy(float)


def test_no_idle_label_matters():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 20, (500, 5))).map("L{}".format).add_prefix("c")
    frame["x"] = rng.normal(size=500)
    model = PrequentialRegressor().fit(frame, frame.x + rng.normal(size=500))
    found = effects(model)
    assert found.index[0] == "x"
    assert (found.inclusion.drop("x") < 0.5).all()
    assert found.slope_lower.x < 1 < found.slope_upper.x
    assert not any("c" in term.name for term in model.terms_[1:])


def test_in_pure_noise_nothing_matters():
    rng = np.random.default_rng(4)
    model = PrequentialRegressor().fit(rng.normal(size=(30, 300)), rng.normal(size=30))
    assert effects(model).inclusion.max() < 0.5
    assert [term.name for term in model.terms_] == ["intercept"]
    assert model.noise_sd_ == approx(1, abs=0.3)


def test_sixty_slopes_are_sixty_slopes():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 60))).add_prefix("x")
    model = PrequentialRegressor().fit(frame, frame.sum(axis=1) + rng.normal(size=600))
    found = effects(model)
    assert found.slope.to_numpy() == approx(np.ones(60), abs=0.2)
    assert (found.inclusion > 0.9).all()
    assert "No formula of 30 terms will do" in model.formula_
    assert np.std(by_formula(model, frame, terms=61) - model.predict(frame)) < 0.3


def test_a_classifiers_formula_gives_its_probability():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(500, 3))).add_prefix("x")
    model = PrequentialClassifier().fit(frame, rng.logistic(size=500) < 3 * frame.x0)
    assert "logistic(" in model.formula_
    assert np.abs(by_formula(model, frame) - model.predict_proba(frame)[:, 1]).mean() < 0.02


def test_more_rows_bring_a_new_explanation():
    x = np.random.default_rng(0).normal(size=(200, 1))
    model = PrequentialRegressor().fit(x[:20], np.zeros(20))
    assert model.effects_[0]["slope"] == approx(0, abs=1e-6)
    assert model.partial_fit(x[20:], x[20:, 0]).effects_[0]["slope"] > 0.5


def test_on_real_claims_the_terms_add_up_to_the_predictions(real_data):
    frame, y = real_table(real_data, "autobi")
    model = PrequentialRegressor().fit(frame, y)
    assert by_formula(model, frame).mean() == approx(model.predict(frame).mean(), rel=0.002)


@pytest.fixture(scope="module")
def houses(real_data):
    frame, y = real_table(real_data, "ames")
    return frame[
        ["Gr_Liv_Area", "First_Flr_SF", "Total_Bsmt_SF", "Year_Built", "TotRms_AbvGrd", "Garage_Cars"]
    ], y


def test_the_price_of_a_square_foot_is_the_models_own_in_every_resample(houses):
    frame, y = houses
    slopes = []
    for seed in range(3):
        rows = np.random.default_rng(seed).permutation(len(y))[:1500]
        x = frame.iloc[rows]
        model = PrequentialRegressor().fit(x, y[rows])
        larger, smaller = (model.predict(x.assign(Gr_Liv_Area=x.Gr_Liv_Area + step)) for step in (50, -50))
        slopes.append(effects(model).slope.Gr_Liv_Area)
        assert slopes[-1] == approx(np.mean(larger - smaller) / 100, rel=0.07)
    assert max(slopes) < 1.2 * min(slopes)


def test_shuffling_the_rows_hardly_moves_inclusion():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 1)) + rng.normal(size=(300, 8))
    y = x @ [1, 0.3, 0.15, 0.1, 0, 0, 0, 0] + rng.normal(size=300)
    orders = [rng.permutation(300) for _ in range(3)]
    found = pd.DataFrame(
        [effects(PrequentialRegressor().fit(x[order], y[order])).inclusion for order in orders]
    )
    assert (found.max() - found.min()).max() < 0.15
