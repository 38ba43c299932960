"""Data frames of pandas and polars give the same matrix."""

import subprocess
import sys
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from prequential_cli import PrequentialRegressor, average_models
from prequential_cli.core.inputs import UNSEEN, Input
from prequential_cli.errors import InputError
from prequential_cli.tables.frames import inputs_of, to_matrix

DAYS = [date(1965, 3, 1), None, date(2024, 7, 9)]
INSTANTS = [day and datetime(day.year, day.month, day.day, tzinfo=UTC) for day in DAYS]
NAIVE = pd.Series(pd.to_datetime(DAYS))
ZONED = NAIVE.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
DATE_COLUMNS = {
    **{f"pandas {unit}": NAIVE.dt.as_unit(unit) for unit in ("s", "ms", "us", "ns")},
    "pandas zoned": ZONED,
    "pandas zoned objects": ZONED.astype(object),
    "pandas dates": pd.Series(DAYS),
    "pandas periods": NAIVE.dt.to_period("D"),
    "polars dates": pl.Series(DAYS),
    **{f"polars {unit}": pl.Series(DAYS).cast(pl.Datetime(unit)) for unit in ("ms", "us", "ns")},
    "polars zoned": pl.Series(INSTANTS).dt.convert_time_zone("America/Lima"),
}


@pytest.mark.parametrize("kind", DATE_COLUMNS)
def test_one_instant_is_one_number(kind):
    frame = DATE_COLUMNS[kind].rename("day").to_frame()
    assert inputs_of(frame) == [Input("day")]
    expected = [instant.timestamp() if instant else np.nan for instant in INSTANTS]
    np.testing.assert_array_equal(to_matrix(frame, [Input("day")])[:, 0], expected)


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pl.DataFrame, lambda data: pd.DataFrame(data).convert_dtypes()]
)
def test_labels_gaps_and_names(make):
    frame = make({"site": ["b", None, "a"], "size": [2.5, None, 1.0], "wet": [True, None, False]})
    inputs = inputs_of(frame)
    expected = [[0, 2.5, 1], [np.nan] * 3, [1, 1, 0]]
    np.testing.assert_array_equal(to_matrix(frame, inputs, learn=True), expected)
    later = make({"wet": [False, True], "other": [1, 2], "size": [3, 4], "site": ["a", "c"]})
    np.testing.assert_array_equal(to_matrix(later, inputs), [[1, 3, 0], [UNSEEN, 4, 1]])
    with pytest.raises(InputError, match="takes wet"):
        to_matrix(make({"site": ["a"], "size": [1.0], "dry": [True]}), inputs)
    with pytest.raises(InputError, match="'size' must hold numbers"):
        to_matrix(make({"site": ["new"], "size": ["big"], "wet": [True]}), inputs, learn=True)
    assert inputs[0].levels == ["b", "a"]


def test_neither_library_is_imported():
    code = "import sys, prequential_cli.tables.frames; print({'pandas', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_estimator_takes_one_instant_in_any_form():
    days = pd.Series(pd.date_range("2024-01-01", periods=60, unit="ns"), name="day")
    y = np.arange(60) + np.random.default_rng(0).normal(0, 0.1, 60)
    day = days[[40]]
    forms = [day.dt.as_unit("us"), day.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"), day.dt.date]
    model = PrequentialRegressor().fit(days.to_frame(), y)
    expected = model.predict(day.to_frame())
    assert expected == pytest.approx(40, abs=0.3)
    for frame in [*(form.to_frame() for form in forms), pl.DataFrame({"day": [date(2024, 2, 10)]})]:
        assert model.predict(frame) == expected
    model = PrequentialRegressor().fit(days.to_numpy()[:, None], y)
    for array in (np.array([["2024-02-10"]], "datetime64[D]"), [[date(2024, 2, 10)]]):
        assert model.predict(array) == expected


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_an_average_of_models_matches_columns_by_name(make):
    a, b = np.random.default_rng(0).normal(size=(2, 50))
    average = average_models(make({"a": a, "b": b}), 3 * a - b + 0.01 * a * b)
    expected = average.predict(np.column_stack([a, b]))
    np.testing.assert_allclose(expected, 3 * a - b, atol=0.3)
    np.testing.assert_allclose(average.predict(make({"b": b, "note": ["x"] * 50, "a": a})), expected)
    with pytest.raises(InputError, match="no column 'b'"):
        average.predict(make({"a": a, "c": b}))


@pytest.mark.parametrize("library", [pd, pl])
def test_measurements_and_dates_left_as_text_are_numbers(library):
    sizes = np.random.default_rng(0).normal(size=40).round(3)
    days = pd.date_range("2024-01-01", periods=40)
    frame = library.DataFrame(
        {
            "size": [*map(str, sizes[:-1]), "?"],
            "day": days.strftime("%F").tolist(),
            "zip": [f"0{2100 + n}" for n in range(40)],
            "version": [f"1.{n % 5}" for n in range(40)],
        }
    )
    inputs = inputs_of(frame)
    assert [own.categorical for own in inputs] == [False, False, True, True]
    x = to_matrix(frame, inputs, learn=True)
    np.testing.assert_array_equal(x[:, 0], [*sizes[:-1], np.nan])
    assert x[:, 1].tolist() == [day.timestamp() for day in days]


def test_a_stray_word_among_measurements_is_named():
    frame = pd.DataFrame({"size": [*(np.arange(40) + 0.5), "broken"]})
    with pytest.raises(InputError, match=r"size.*broken"):
        to_matrix(frame, inputs_of(frame))


def test_a_masked_input_is_missing():
    x = np.ma.masked_equal(np.where(np.arange(40) % 8, np.arange(40), -999)[:, None], -999)
    learned = PrequentialRegressor().fit(x, np.arange(40.0)).learner_.learned.x
    assert np.isnan(learned).tolist() == x.mask.tolist()
