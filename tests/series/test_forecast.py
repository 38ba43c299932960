"""The command `forecast`, and the function."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from prequential_cli import InputError, forecast
from prequential_cli.jobs.series import forecasting
from tests.series.conftest import december, shops
from tests.test_docs import blocks

ONE = "forecast data.csv --target y --horizon 12"
MANY = f"{ONE} --id shop"


def table(done):
    return pd.read_csv(io.StringIO(done.out))


def test_next_december_is_150(run):
    done = run(f"{ONE} --quantiles 0.1,0.5", data=december())
    made = table(done)
    assert list(made) == ["date", "prediction", "lower", "upper", "q0.1", "q0.5"]
    assert list(made.date) == [f"2020-{month:02}-01" for month in range(1, 13)]
    np.testing.assert_allclose(made.prediction, [100] * 11 + [150], atol=2.5)
    assert 140 < made.lower[11] < made["q0.1"][11] < 150 < made.upper[11] < 162
    assert "Seasons: the year (100%)" in done.err
    assert "Trend: no trend" in done.err
    assert "seasonal naive" in done.err


def test_the_function_is_the_same_model(run):
    data = december().drop([30, 31])
    expected = table(run(ONE, data=data))
    dated = data.set_index("date").y
    gapped = dated.asfreq("MS").to_numpy()
    for made in (
        forecast(dated, 12),
        forecast(dated.to_period("M"), 12),
        forecast(gapped, 12),
        forecast(gapped, 12, 12),
    ):
        np.testing.assert_allclose(made.mean, expected.prediction)
        np.testing.assert_allclose(made.interval(0.95)[0], expected.lower)


def test_the_example_in_the_manual_runs():
    names = {}
    exec(blocks("forecasting.md", "python")[0], names)
    assert names["ahead"].mean[11] == pytest.approx(150, abs=2.5)


def test_the_function_forecasts_past_empty_values_at_the_end():
    y = december().y.to_numpy()
    np.testing.assert_allclose(forecast([*y, np.nan, np.nan], 10).mean, forecast(y, 12).mean[2:])


def test_the_season_can_be_given_or_ruled_out(run):
    undated = december(30)[["y"]]
    made = table(run(f"{ONE} --season 12", data=undated))
    assert list(made.step) == list(range(31, 43))
    assert made.prediction[5] == pytest.approx(150, abs=6)
    assert table(run(f"{ONE} --season none", data=december())).prediction.max() < 125


def test_the_track_record_is_that_of_forecasts_from_the_rows_before(run):
    data = december(40)
    record = run(f"{ONE} --json", data=data).json["track_record"]
    y = data.y.to_numpy()
    median = forecast(y[:28], 12, season=12).quantile(0.5)
    assert record["forecasts"] == 12
    assert record["mae"] == pytest.approx(np.abs(median - y[28:]).mean())
    assert record["naive_mae"] == pytest.approx(np.abs(y[16:28] - y[28:]).mean())
    assert record["mase"] == pytest.approx(record["mae"] / np.abs(y[12:28] - y[:16]).mean())


@pytest.mark.parametrize("count", [3, 20])
def test_each_series_is_forecast_by_itself(run, count, monkeypatch):
    monkeypatch.setattr(forecasting, "_TASK_ROWS", 200)
    data = shops(count)
    data = data[(data.shop != "s1") | (data.date < "2013-07")]
    made = table(run(f"{MANY} --jobs 2", data=data))
    assert list(made) == ["shop", "date", "prediction", "lower", "upper"]
    assert list(made.shop.unique()) == [f"s{k}" for k in range(count)]
    for shop in ("s1", "s2"):
        alone = table(run(ONE, data=data[data.shop == shop][["date", "y"]]))
        pd.testing.assert_frame_equal(made[made.shop == shop][alone.columns].reset_index(drop=True), alone)


def test_series_may_count_their_time_in_years(run):
    data = shops(5, 10).assign(date=lambda frame: 2000 + frame.index // 5).rename(columns={"date": "year"})
    assert list(table(run(MANY, data=data)).year[:2]) == [2010, 2011]


def test_a_bad_series_is_named_and_the_rest_go_on(run):
    data = shops(5)
    data.loc[data.shop == "s1", "y"] = np.nan
    data = pd.concat([data, data[data.shop == "s3"].tail(1), december(1).assign(shop="new")])
    done = run(f"{MANY} --out made.parquet --json", data=data)
    assert done.json["failures"] == {
        "s1": "it has no value, which is too few.",
        "s3": "it has two rows at one time.",
        "new": "it has only one value, which is too few.",
    }
    assert done.json["seasons_won"] == {"the year": 3}
    assert list(pd.read_parquet("made.parquet").shop.unique()) == ["s0", "s2", "s4"]
    assert "the series s3 is left out" in run(MANY).err


def test_series_go_to_a_cluster(run):
    from distributed import LocalCluster

    expected = run(MANY, data=shops(20)).out
    with LocalCluster(
        n_workers=1, processes=False, dashboard_address=None, protocol="tcp", host="127.0.0.1"
    ) as cluster:
        assert run(f"{MANY} --scheduler {cluster.scheduler_address}").out == expected


def test_inputs_are_used_if_their_future_is_known(run):
    data = december(46)
    data["price"] = np.random.default_rng(1).uniform(1, 2, 46)
    data["y"] -= 30 * data.price
    known = data.assign(y=data.y[:34])
    np.testing.assert_allclose(table(run(ONE, data=known)).prediction, data.y[34:], atol=7)
    assert "price had none" in run(ONE, data=data).err
    with pytest.raises(InputError, match=r"needs the inputs for those steps.*--inputs none"):
        run(f"{ONE} --inputs price", data=data)


def test_only_earlier_forecasts_and_charts_are_replaced(run):
    line = f"{ONE} --out made.csv --plot fan.svg"
    run(line, data=december(40))
    run(line)
    assert "the year" in Path("fan.svg").read_text()
    for name in ("made.csv", "fan.svg"):
        Path(name).write_text("mine")
        with pytest.raises(InputError, match="--force"):
            run(line)
        assert Path(name).read_text() == "mine"
    with pytest.raises(InputError, match="overwrite the input"):
        run(f"{ONE} --out data.csv --force")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--id shop --season 0.5", "from 2 up"),
        ("--id shop --season monthly", "--season takes"),
        ("--id shop --level 95", "--level"),
        ("--id shop --horizon 100000000", "horizon"),
        ("--id shop --plot fan.gif", "--plot takes"),
        ("", "give --id shop"),
    ],
)
def test_bad_options_are_refused(run, options, message):
    with pytest.raises(InputError, match=message):
        run(f"{ONE} {options}", data=shops())


@pytest.mark.parametrize(
    ("y", "horizon", "message"),
    [
        ([1.0], 2, "only one value"),
        ([], 2, "no value"),
        ([1, 2, np.inf], 2, "not finite"),
        ([[1, 2], [3, 4]], 2, "one series"),
        (["a", "b"], 2, "numbers"),
        ([1, 2, 3], 0, "horizon"),
    ],
)
def test_the_function_refuses_bad_input(y, horizon, message):
    with pytest.raises(InputError, match=message):
        forecast(y, horizon)
