"""A pandas series is never fitted against the order of its dates."""

import numpy as np
import pandas as pd
import pytest

from prequential_cli import InputError, fit_dynamic, forecast, lipschitz_index
from prequential_cli.core.dates import index_seconds

DAYS = pd.date_range("2024-01-01", periods=60)
INDEXES = {
    "dates": DAYS,
    "periods": DAYS.to_period(),
    "date objects": pd.Index(DAYS.date),
    "text": DAYS.strftime("%Y-%m-%d"),
    "zoned": DAYS.tz_localize("Europe/Oslo"),
}
VALUES = np.random.default_rng(0).normal(size=60)


@pytest.mark.parametrize("kind", INDEXES)
def test_every_kind_of_index_gives_the_same_dates(kind):
    assert index_seconds(pd.Series(VALUES, INDEXES[kind])).tolist() == [day.timestamp() for day in DAYS]


@pytest.mark.parametrize("index", [range(60, 0, -1), [f"{n:04}" for n in range(60)], ["2024-99"] * 60])
def test_other_indexes_give_none(index):
    assert index_seconds(pd.Series(VALUES, index)) is None


@pytest.mark.parametrize("kind", INDEXES)
@pytest.mark.parametrize("call", [fit_dynamic, lipschitz_index, lambda y: forecast(y, 3)])
def test_a_series_that_is_newest_first_is_refused(kind, call):
    with pytest.raises(InputError, match="Sort them"):
        call(pd.Series(VALUES, INDEXES[kind][::-1]))


def test_a_clock_that_goes_back_once_is_no_fault():
    dates = DAYS[:30].append(DAYS[20:50])
    assert lipschitz_index(pd.Series(VALUES, dates), max_lag=2).rows == 58


@pytest.mark.parametrize("call", [fit_dynamic, lipschitz_index, lambda y: forecast(y, 3)])
@pytest.mark.parametrize(
    "index",
    [
        pd.Index(range(1950, 2010)),
        pd.Index(np.arange(60) / 10, name="t"),
        pd.timedelta_range(0, periods=60, freq="s"),
        pd.MultiIndex.from_product([range(2000, 2005), range(1, 13)]),
    ],
)
def test_years_or_a_named_index_that_fall_are_refused(index, call):
    with pytest.raises(InputError, match="Sort them"):
        call(pd.Series(VALUES, index)[::-1])


def test_a_series_that_was_turned_round_keeps_its_falling_row_numbers():
    turned = pd.Series(VALUES[::-1])[::-1]
    assert forecast(turned, 3).mean.tolist() == forecast(VALUES, 3).mean.tolist()


def test_a_masked_value_is_a_gap():
    gappy = np.where(np.arange(60) == 58, np.nan, VALUES)
    masked = np.ma.masked_equal(np.nan_to_num(gappy, nan=5), 5)
    assert forecast(masked, 3).mean.tolist() == forecast(gappy, 3).mean.tolist()
