"""Steps, seasons and future times, from users' spellings of time."""

import numpy as np
import pandas as pd
import pytest

from prequential_cli.jobs.series.forecasting import ForecastJob, forecast_file


def forecast_of(tmp_path, times, horizon=3):
    frame = pd.DataFrame(times)
    frame["y"] = 100 + np.random.default_rng(0).normal(size=len(frame))
    frame.to_csv(tmp_path / "data.csv", index=False)
    outcome = forecast_file(ForecastJob(tmp_path / "data.csv", "y", horizon, jobs=1))
    assert list(outcome.columns) == [*times, "prediction", "lower", "upper"]
    return {name: outcome.columns[name].to_list() for name in times}, outcome.shown[""][0].history


@pytest.mark.parametrize(
    ("frequency", "rows", "periods"),
    [
        ("MS", 30, (12,)),
        ("MS", 3, ()),
        ("ME", 37, (12,)),
        ("QS", 20, (4,)),
        ("QE", 21, (4,)),
        ("YS", 12, ()),
        ("YE", 3, ()),
        ("W-SUN", 110, (365.25 / 7,)),
        ("28D", 20, (365.25 / 28,)),
        ("D", 60, (7,)),
        ("D", 600, (7, 365.25)),
        ("B", 43, (5,)),
        (pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu"), 43, (5,)),
        (pd.offsets.CustomBusinessDay(weekmask="Mon Tue Wed Thu Fri Sat"), 43, (6,)),
        ("h", 100, (24,)),
        ("h", 300, (24, 168)),
        ("30min", 100, (48,)),
        ("250ms", 40, ()),
    ],
)
@pytest.mark.parametrize("gaps", [False, True])
def test_dates_go_on_and_give_the_seasons(tmp_path, frequency, rows, periods, gaps):
    dates = pd.date_range("2019-01-01", periods=rows + 5, freq=frequency)
    past = dates[:rows].delete([4, 5, 9] if gaps and rows > 3 else [])
    future, history = forecast_of(tmp_path, {"when": past}, horizon=5)
    assert list(pd.to_datetime(future["when"], format="ISO8601")) == list(dates[rows:])
    assert history.periods == periods
    assert len(history.y) == rows


def test_a_weekday_that_happens_to_be_missing_twice_is_still_forecast(tmp_path):
    dates = pd.date_range("2019-01-01", periods=25)
    future, _ = forecast_of(tmp_path, {"when": dates[:18].delete([5, 8, 12])}, horizon=7)
    assert list(pd.to_datetime(future["when"])) == list(dates[18:])


def test_a_day_of_the_month_is_kept(tmp_path):
    future, _ = forecast_of(tmp_path, {"date": [f"2020-{month:02}-15" for month in range(1, 13)]})
    assert list(map(str, future["date"])) == ["2021-01-15", "2021-02-15", "2021-03-15"]


@pytest.mark.parametrize(
    ("past", "future"),
    [
        ({"year": range(1990, 2010)}, {"year": [2010, 2011, 2012]}),
        ({"t": np.arange(20) / 10}, {"t": [2.0, 2.1, 2.2]}),
        (
            {"year": [2019] * 12 + [2020] * 11, "month": [*range(1, 13), *range(1, 12)]},
            {"year": [2020, 2021, 2021], "month": [12, 1, 2]},
        ),
        (
            {"Year": np.repeat([2018, 2019, 2020], 4), "Qtr": [1, 2, 3, 4] * 3},
            {"Year": [2021] * 3, "Qtr": [1, 2, 3]},
        ),
    ],
)
def test_numbers_and_parts_of_dates_go_on_under_their_own_names(tmp_path, past, future):
    assert forecast_of(tmp_path, past)[0] == future


def test_the_local_clock_goes_on_after_a_change_to_summer_time(tmp_path):
    dates = pd.date_range("2021-03-26", periods=103, freq="h", tz="Europe/Berlin")
    future, history = forecast_of(tmp_path, {"time": dates[:100].tz_localize(None)})
    assert list(pd.to_datetime(future["time"])) == list(dates[100:].tz_localize(None))
    assert not np.isnan(history.y).any()
    future, _ = forecast_of(tmp_path, {"time": dates[:100]})
    assert list(pd.to_datetime(future["time"])) == list(dates[100:])


def test_irregular_times_are_not_made_up(tmp_path):
    seconds = np.random.default_rng(1).exponential(5000, 30).cumsum().round() + 1.6e9
    future, history = forecast_of(tmp_path, {"time": pd.to_datetime(seconds, unit="s")})
    assert future["time"] == [None] * 3
    assert len(history.y) == 30


def test_rows_twice_a_month_are_steps_and_not_sparse_days(tmp_path):
    times, history = forecast_of(tmp_path, {"date": pd.date_range("2020-01-01", periods=72, freq="SMS")})
    assert (len(history.y), times["date"]) == (72, [None] * 3)
