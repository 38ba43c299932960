"""`fit`, `predict` and `update` on series."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from prequential_cli import InputError, forecast
from prequential_cli.figures.fit import page
from prequential_cli.jobs import store
from prequential_cli.methods.smoothing.panel import Panel
from tests.models.test_saved_format import entries
from tests.series.conftest import december, shops

FIT = "fit data.csv --target y --lags auto --out model --force"
LIST_ONLY = "fit data.csv --target y --method smoothing --out model --force"
LIMITS = ["prediction", "lower", "upper"]


def table(done):
    return pd.read_csv(io.StringIO(done.out))


def logistic_map(rows=200):
    y = [0.3]
    for _ in range(rows - 1):
        y.append(3.8 * y[-1] * (1 - y[-1]))
    return pd.DataFrame({"y": y + 0.002 * np.random.default_rng(0).normal(size=rows)})


def test_fit_and_forecast_are_one_model_with_december_at_150(run):
    summary = run(f"{FIT} --json", data=december()).json
    assert summary["seasons"][0]["weight"] > 0.99
    assert summary["starting_values"] >= 1
    assert {"lags", "free_run", "stability", "terms", "noise_sd"} <= summary.keys()
    assert summary["prequential"]["rmse"] < summary["baselines"]["linear"]["rmse"]
    expected = table(run("forecast data.csv --target y --horizon 12"))
    assert expected.prediction[11] == pytest.approx(150, abs=2.5)
    for line in ("predict model --horizon 12", "predict model data.csv --horizon 12"):
        made = table(run(line)).tail(12).reset_index(drop=True)
        pd.testing.assert_frame_equal(made[expected.columns], expected)
    assert page(Path("model")).drawings[0].name == "forecast"


@pytest.mark.parametrize("rows", [3, 10])
def test_a_short_series_is_fitted_as_it_is_forecast(run, rows):
    run(FIT, data=december(rows))
    expected = table(run("forecast data.csv --target y --horizon 2"))
    pd.testing.assert_frame_equal(table(run("predict model --horizon 2"))[expected.columns], expected)


def test_the_lagged_model_wins_a_nonlinear_series(run):
    data = logistic_map()
    summary = run(f"{FIT} --json", data=data[:190]).json
    assert summary["lagged_weight"] > 0.3
    assert pd.read_csv("model/prequential.csv")[100:].eval("actual - prediction").std() < 0.02
    made = table(run("predict model --horizon 3"))
    np.testing.assert_allclose(made.prediction, data.y[190:193], atol=0.05)
    np.testing.assert_allclose(forecast(data.y[:190], 3).mean, made.prediction)
    assert "y[t-1]" in run("formula model").out

    free = table(run("predict model start.csv --free-run", start=data[50:60]))
    reach = summary["starting_values"]
    assert free.prediction[:reach].isna().all()
    np.testing.assert_allclose(free.prediction[reach:][:2], data.y[50 + reach :][:2], atol=0.05)
    assert run("update model more.csv --json", more=data).json["new_rows_rmse"] < 0.02
    with np.load("model/model.npz") as arrays:
        assert [key for key in arrays if not entries(key)] == []


def test_the_lagged_model_finds_a_late_effect_of_an_input(run):
    data = december(150)
    data["ads"] = np.random.default_rng(1).uniform(0, 1, 150)
    data["y"] = 100 + 40 * np.roll(data.ads, 2) + np.random.default_rng(2).normal(size=150)
    made = table(run("forecast data.csv --target y --horizon 6", data=data.assign(y=data.y[:144])))
    np.testing.assert_allclose(made.prediction, data.y[144:], atol=4)


@pytest.mark.parametrize("cut", [8, 60])
def test_an_update_equals_the_whole(run, cut):
    data = december(80).drop([40, 60, 61])
    run(LIST_ONLY, data=data)
    whole, track = table(run("predict model --horizon 5")), pd.read_csv("model/prequential.csv")
    run(LIST_ONLY, data=data[:cut])
    run("update model more.csv", more=data[cut - 2 :])
    pd.testing.assert_frame_equal(table(run("predict model --horizon 5")), whole)
    pd.testing.assert_frame_equal(pd.read_csv("model/prequential.csv")[cut:], track[cut:])


def test_an_update_costs_one_step_a_row(run, monkeypatch):
    run(FIT, data=december(122))
    steps, advance = [], Panel._advance
    monkeypatch.setattr(
        Panel, "_advance", lambda own, y, *rest: steps.append(y.size) or advance(own, y, *rest)
    )
    run("update model more.csv", more=december(126)[123:])
    assert sum(steps) == 4  # with the month that is missing


def test_a_late_row_and_a_correction_are_learned_in_their_places(run):
    data = december(60)
    expected = table(run("forecast data.csv --target y --horizon 3", data=data))
    run(LIST_ONLY, data=data.assign(y=data.y + 9 * (data.index == 50)).drop(55))
    run("update model more.csv --force", more=data[45:])
    np.testing.assert_allclose(table(run("predict model --horizon 3"))[LIMITS], expected[LIMITS])


@pytest.mark.parametrize("columns", [["date", "y"], ["y"]])
def test_a_file_goes_on_from_the_rows_learned(run, columns):
    data = december()[columns]
    run(f"{LIST_ONLY} --season 12", data=data)
    track = pd.read_csv("model/prequential.csv")
    run(f"{LIST_ONLY} --season 12", data=data[:100])
    for first in (100, 95):
        made = table(run("predict model later.csv", later=data[first:]))
        np.testing.assert_allclose(made[LIMITS], track[LIMITS][first:])
    free = table(run("predict model later.csv --free-run", later=data[99:] if "date" in data else data[100:]))
    np.testing.assert_allclose(free.prediction[1:], data.y[-len(free) + 1 :], atol=7)


def test_a_signed_series_gets_no_floor_from_a_file_of_positive_values(run):
    run(LIST_ONLY, data=pd.DataFrame({"y": [0.5, 0.9, 0.1, *np.random.default_rng(0).normal(size=40)]}))
    made = table(run("predict model start.csv --horizon 2", start=pd.DataFrame({"y": [0.5, 0.9, 0.1]})))
    assert made.lower.iloc[-1] < 0
    assert list(made.prediction.isna()) == list(made.lower.isna())


def test_a_file_at_another_step_is_refused(run):
    run(LIST_ONLY, data=december())
    with pytest.raises(InputError, match="as far apart"):
        run("predict model later.csv", later=december()[::3])


@pytest.mark.parametrize("count", [3, 17])
def test_each_id_has_a_model_of_its_own(run, count):
    data = shops(count, 40)
    early = pd.concat([data[data.date < "2012-09"], december(1).assign(shop="new")])
    assert "the series new is left out" in run(f"{FIT} --id shop", data=early).out
    assert run("update model more.csv --json", more=data).json["series"] == count
    expected = table(run("forecast more.csv --target y --horizon 9 --id shop"))
    for line in ("predict model --horizon 9", "predict model more.csv --horizon 9"):
        made = table(run(line)).tail(len(expected)).reset_index(drop=True)
        pd.testing.assert_frame_equal(made[expected.columns], expected)
    np.testing.assert_allclose(expected.prediction[7::9], 150 * np.arange(1, count + 1), rtol=0.05)


def test_which_engine_a_fit_gets(run):
    def kind(data, options=""):
        run(f"{FIT} {options}", data=data)
        return store.load_for_prediction(Path("model"))[1].kind

    data = december(40).assign(u=np.random.default_rng(0).normal(size=40))
    assert kind(data) == kind(data[["y"]]) == kind(data[["y", "u"]], "--season 12") == "series"
    assert kind(data.assign(date=pd.date_range("2020", periods=40, freq="s"))) == "plant"
    with pytest.raises(InputError, match="FILE with the inputs"):
        run("predict model --horizon 2")
    assert kind(data[["y"]], "--lags 2") == "plant"
    assert len(table(run("predict model --horizon 2"))) == 2
