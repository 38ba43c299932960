"""A faulty clock stops a series, but rows that are merely out of order are sorted."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from prequential_cli.errors import InputError
from tests.tables.test_times import log, seconds

START = datetime(2024, 1, 1, 8, tzinfo=UTC)
MINUTES = [START + timedelta(minutes=20 * n) for n in range(30)]
EVENING = [time + timedelta(hours=12) for time in MINUTES]
DAYS = [START + timedelta(days=n) for n in range(36)]
WEEKS = [datetime(2024, 9, 2, tzinfo=UTC) + timedelta(weeks=n) for n in range(30)]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("name", "times", "cause"),
    [
        ("time", [f"{time:%F %I:%M}" for time in MINUTES], "AM and PM"),
        ("date;time", [f"2024-01-01;{time:%R}" for time in EVENING], "midnight"),
        ("year;month", [f"{2020 + n // 12};{(n + 3) % 12 + 1}" for n in range(36)], "fiscal"),
        ("year;week", [f"{week:%Y;%V}" for week in WEEKS], "by a year"),
        ("date", [f"{day:%F}".replace("2024-01-21", "2042-01-21") for day in DAYS], "slip"),
        ("date", [f"{day:%F}".replace("2024-01-21", "2023-01-21") for day in DAYS], "slip"),
        ("date", [f"{day:%F}".replace("2024-02", "1970-01") for day in DAYS], "reset"),
    ],
)
def test_a_clock_that_leaps_back_is_not_sorted_unless_asked(read, name, times, cause, step):
    content = log(times[::step], name)
    with pytest.raises(InputError, match=cause):
        read(content, series=True)
    assert read(content, series=True, time="none").rows.tolist() == list(range(len(times)))
    assert (np.diff(read(content, series=True, time=name.replace(";", ",")).times) > 0).all()


@pytest.mark.parametrize("unit", [timedelta(hours=1), timedelta(days=1), timedelta(days=30)])
@pytest.mark.parametrize(
    "order",
    [np.r_[400:731, :400], np.r_[405:700, :400], np.r_[:40, 41:90, 40], np.r_[1, 0, 2:50]],
    ids=["two exports", "with a gap", "a late row", "a swap"],
)
def test_rows_that_are_out_of_order_are_sorted(read, unit, order):
    times = [START + unit * int(n) for n in order]
    assert read(log(f"{time:%F %R}" for time in times), series=True).times.tolist() == sorted(seconds(times))


@pytest.mark.parametrize(("form", "step"), [("%H%M", 1200), ("%H.%M", 1200), ("%H%M%S", 10)])
def test_a_time_of_day_in_digits_gets_no_false_gaps(read, form, step):
    content = log((f"{START + timedelta(seconds=step * n):{form}}" for n in range(30)), "time")
    with pytest.raises(InputError, match=f"--time-format {form},"):
        read(content, series=True)
    assert set(np.diff(read(content, series=True, time_format=form).times)) == {step}


@pytest.mark.parametrize("step", [0.25, 0.5, 1, 10, 50, 100])
def test_a_count_with_gaps_is_a_count(read, step):
    counts = step * np.delete(np.arange(40), [7, 8, 21, 30])
    assert read(log(counts, "time"), series=True).times.tolist() == counts.tolist()
