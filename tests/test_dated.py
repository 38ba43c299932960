"""A pandas series is never fitted against the order of its dates."""

import numpy as np
import pandas as pd
import pytest

from prequential_cli import InputError, fit_dynamic, forecast, lipschitz_index
from prequential_cli.dynamics.dated import index_seconds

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
