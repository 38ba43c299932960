"""A time column orders the rows and shows the gaps."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from prequential_cli.errors import InputError

HOURS = [datetime(2024, 1, 30, 20, tzinfo=UTC) + timedelta(hours=hour) for hour in range(60)]
DAYS = [datetime(2024, 1, 25, tzinfo=UTC) + timedelta(days=day) for day in range(20)]
MONTHS = [datetime(2023 + month // 12, month % 12 + 1, 1, tzinfo=UTC) for month in range(20)]


def log(times, name="when"):
    return f"{name};y\n" + "".join(f"{time};{row}.5\n" for row, time in enumerate(times))


@pytest.mark.parametrize(
    ("times", "spelling"),
    [
        *((DAYS, form) for form in ("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y%m%d")),
        *((DAYS, form) for form in ("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%d%b%Y")),
        *((MONTHS, form) for form in ("%Y-%m", "%b %Y", "%m/%Y", "%YM%m", "%Y-%m-%d")),
        *((HOURS, form) for form in ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f", "%m/%d/%Y %I:%M %p")),
    ],
)
def test_spellings_of_dates(read, times, spelling):
    kept = times[:7] + times[9:]
    record = read(log((time.strftime(spelling) for time in reversed(kept)), "date"), series=True)
    assert record.times.tolist() == [time.timestamp() for time in kept]
    assert record.segments.tolist() == [0] * 7 + [1] * (len(kept) - 7)
    assert record.rows.tolist() == list(reversed(range(len(kept))))
    assert "1 gap in date" in record.account[0]


def test_time_zones_and_summer_time(read):
    record = read(log(f"2024-10-27T{t}" for t in ("01:00+02:00", "02:00+02:00", "02:00+01:00")), series=True)
    assert np.diff(record.times).tolist() == [3600, 3600]


def test_times_of_day_run_on_past_midnight(read):
    record = read(log(time.strftime("%H:%M:%S") for time in HOURS), series=True)
    assert np.diff(record.times).tolist() == [3600] * 59


@pytest.mark.parametrize("header", ["date clock y", "time y"])
def test_date_and_time_in_two_columns(read, header):
    record = read(header + "".join(f"\n{time:%Y-%m-%d %H:%M} 1.5" for time in HOURS), series=True)
    assert record.times.tolist() == [time.timestamp() for time in HOURS]


def test_year_and_month_in_two_columns(read):
    kept = MONTHS[:7] + MONTHS[9:]
    record = read("Year,Month,y" + "".join(f"\n{t.year},{t.month},1.5" for t in kept[::-1]), series=True)
    assert record.times.tolist() == [time.timestamp() for time in kept]
    assert record.inputs == ()


def test_day_and_month_are_not_guessed(read):
    content = log(["01/02/2024", "02/02/2024", "01/03/2024"])
    with pytest.raises(InputError, match=r"line 2.*01/02/2024.*--dates"):
        read(content, series=True)
    assert read(content, series=True, dates="day-first").rows.tolist() == [0, 1, 2]
    assert read(content, series=True, dates="month-first").rows.tolist() == [0, 2, 1]
    assert read(content, series=True, time="none").times is None


@pytest.mark.parametrize("name", ["t", "Time [s]", "timestamp", ""])
def test_numbers_as_times(read, name):
    record = read(log([n / 10 for n in (9, 8, 7, 6, 5, 2, 1, 0)], name), series=True)
    assert (record.y[0], record.segments.tolist(), record.inputs) == (7.5, [0, 0, 0, 1, 1, 1, 1, 1], ())


def test_a_named_time_orders_shuffled_rows(read):
    assert read(log([3, 1, 2], "stamp"), series=True, time="STAMP").y.tolist() == [1.5, 2.5, 0.5]


def test_repeated_times_get_a_message_in_a_series_only(read):
    for content in (log([1, 2, 3, 3, 4], "time"), log(f"2024-01-0{day}" for day in (1, 2, 3, 3, 4))):
        with pytest.raises(InputError, match=r"line 5.*repeats the time on line 4"):
            read(content, series=True)
        assert len(read(content).y) == 5


def test_a_row_with_no_time_has_no_neighbours(read):
    assert read(log([1, 2, "", 4, 5], "time"), series=True).segments.tolist() == [0, 0, 1, 2, 2]


def test_weekends_are_no_gaps_in_a_record_of_working_days(read):
    assert not read(log(day.date() for day in DAYS if day.weekday() < 5), series=True).segments.any()


def test_a_wrong_date_is_pointed_at(read):
    for wrong in ("2024-02-30", "soon"):
        with pytest.raises(InputError, match="line 3, column 1"):
            read(log(["2024-02-28", wrong, "2024-03-01"]), series=True)


def test_a_counter_named_x_is_an_input_of_a_table_but_not_of_a_series(read):
    text = "y,x\n" + "".join(f"{row * row % 7},{row}\n" for row in range(1, 20))
    assert list(read(text).inputs) == ["x"]
    assert not read(text, series=True).inputs
