"""A time column orders the rows and shows the gaps."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest

from prequential_cli.errors import InputError
from tests.tables.test_files import later
from tests.tables.test_forms import workbook

HOURS = [datetime(2024, 1, 30, 20, tzinfo=UTC) + timedelta(hours=hour) for hour in range(60)]
DAYS = [datetime(2024, 1, 25, tzinfo=UTC) + timedelta(days=day) for day in range(20)]
MONTHS = [datetime(2023 + month // 12, month % 12 + 1, 1, tzinfo=UTC) for month in range(20)]
WEEKS = [datetime(2020, 11, 30, tzinfo=UTC) + timedelta(weeks=week) for week in range(20)]
DAYS_WITH_NO_YEAR = ["%d-%b", "%b %d", "%b-%d", "%d.%m.", "%m/%d"]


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
        with pytest.raises(InputError, match=r"line 5.*repeats the time on line 4.*--time none"):
            read(content, series=True)
        assert len(read(content).y) == 5


def test_a_row_with_no_time_has_no_neighbours(read):
    assert read(log([1, 2, "", 4, 5], "time"), series=True).segments.tolist() == [0, 0, 1, 2, 2]


def test_weekends_are_no_gaps_in_a_record_of_working_days(read):
    assert not read(log(day.date() for day in DAYS if day.weekday() < 5), series=True).segments.any()


@pytest.mark.parametrize(("closed", "form"), [((5, 6), "%F 16:00"), ((5, 6), "%F 00:00+09:00"), ((6,), "%F")])
def test_nor_are_they_with_a_time_of_day_or_another_weekend(read, closed, form):
    days = [day for day in DAYS if day.weekday() not in closed]
    assert not read(log(f"{day:{form}}" for day in days), series=True).segments.any()
    assert read(log(f"{day:{form}}" for day in days[:5] + days[6:]), series=True).segments[-1] == 1


def test_a_wrong_date_is_pointed_at(read):
    for wrong in ("2024-02-30", "soon"):
        with pytest.raises(InputError, match="line 3, column 1"):
            read(log(["2024-02-28", wrong, "2024-03-01"]), series=True)


def test_a_counter_named_x_is_an_input_of_a_table_but_not_of_a_series(read):
    text = "y,x\n" + "".join(f"{row * row % 7},{row}\n" for row in range(1, 20))
    assert list(read(text).inputs) == ["x"]
    assert not read(text, series=True).inputs


def unbroken(record, count, *, backward=False):
    rows = list(range(count))
    return record.rows.tolist() == (rows[::-1] if backward else rows) and not record.segments.any()


@pytest.mark.parametrize(
    ("times", "spelling"),
    [
        *(
            (HOURS, form)
            for form in ("%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ", "%Y%m%d %H:%M")
        ),
        *((HOURS, form) for form in ("%a %b %d %H:%M:%S UTC %Y", "%a, %d %b %Y %H:%M:%S +0000", "%c")),
        *((HOURS, form) for form in ("%d/%b/%Y:%H:%M:%S +0000", "%d%b%Y:%H:%M:%S", "%Y-%m-%d_%H-%M-%S")),
        *((HOURS, form) for form in ("%d.%m.%Y %H.%M", "%d/%m/%Y %Hh%M", "%b %d, %Y %I %p", "%Y-%m-%d %H")),
        *(
            (HOURS, form)
            for form in ("%Y-%m-%d %H:%M Foo/Bar", "%Y-%m-%d %H:%M:%S,000", "%Y年%m月%d日 %H:%M")
        ),
        *((HOURS, form) for form in ("%d %B %Y at %H:%M", "%H:%M %d/%m/%Y", "[%F %R]", "%F %R - %F %H:59")),
        *((DAYS, form) for form in ("%A, %B %d, %Y", "%dth %B %Y", "%Y.%m.%d", "%G-W%V-%u", "%Y %b %d")),
        *((MONTHS, form) for form in ("%Y%m", "%b-%y", "%Y %b", "%B %Y", "%Ym%m")),
        *((MONTHS, form) for form in ("%m.%Y", "%Y.%m")),
        (DAYS, "%Y-%j"),
    ],
)
def test_more_spellings(read, times, spelling):
    record = read(log((time.strftime(spelling) for time in reversed(times)), "date"), series=True)
    assert record.times.tolist() == [time.timestamp() for time in times]


@pytest.mark.parametrize(
    "times",
    [
        ["Q3 2023", "Q4 2023", "Q1 2024", "Q2 2024"],
        ["2023 Q3", "2023-Q4", "2024Q1", "2024Q2"],
        ["2020-W52", "2020-W53", "2021-W01", "2021-W02"],
        ["2023H1", "2023H2", "2024H1"],
        ["1. Dez 2023", "1. Januar 2024", "1. Feb. 2024", "1. März 2024"],
        ["juin 2024", "juil. 2024", "août 2024"],
        ["0 days 23:00:00", "1 days 00:00:00", "1 day, 1:00:00"],
        ["2023-10-29 02:00 CEST", "2023-10-29 02:00 CET", "2023-10-29 03:00 CET"],
        ["12/31/98", "12/31/99", "12/31/00", "12/31/01"],
        [f"12/31/{year % 100:02}" for year in range(1935, 2025)],
    ],
)
def test_unbroken_newest_first(read, times):
    assert unbroken(read(log(times[::-1]), series=True), len(times), backward=True)


QUARTER_HOURS = [datetime(2023, 12, 30, tzinfo=UTC) + timedelta(minutes=15 * n) for n in range(300)]


@pytest.mark.parametrize(
    ("times", "header", "spelling"),
    [
        (HOURS, "year,month,day,hour", "%Y,%m,%d,%H"),
        (HOURS, "Hour,Day,Month,Year", "%H,%d,%b,%Y"),
        (HOURS, "date,hour", "%F,%H:00-%H:59"),
        (HOURS, "YEAR,DOY,HR", "%Y,%j,%H"),
        (HOURS, "time,site,date", "%H:%M,A,%d/%m/%Y"),
        (QUARTER_HOURS, "date,hour,minute", "%F,%H,%M"),
        (QUARTER_HOURS, "date,time", "%Y%m%d,%H%M"),
        (QUARTER_HOURS, "YY,MM,DD,hh,mm", "%Y,%m,%d,%H,%M"),
        (MONTHS, "Month,Year", "%B,%Y"),
        (MONTHS, "Year,month_num", "%Y,%m"),
        (DAYS, "rok,miesiac,dzien", "%Y,%m,%d"),
        (DAYS, "d,m,Year", "%d,%m,%Y"),
        (DAYS, "Year,Month_Name,Day", "%Y,%b,%d"),
        (HOURS, "yy,mm,dd,hh", "%y,%m,%d,%H"),
        (QUARTER_HOURS, "Date,Time", "%d/%m/%Y,%H.%M.%S"),
        (QUARTER_HOURS, "date,time", "%F,1899-12-31 %T"),
        ([DAYS[4] + timedelta(weeks=n) for n in range(70)], "year,week", "%G,%V"),
    ],
)
def test_a_time_over_several_columns(read, times, header, spelling):
    record = read(f"{header},y" + "".join(f"\n{time:{spelling}},1.5" for time in times[::-1]), series=True)
    assert (record.times.tolist(), record.inputs) == ([time.timestamp() for time in times], ())


def test_quarters_and_periods(read):
    quarters = "".join(f"\n{2020 + n // 4},Q{n % 4 + 1},1.5" for n in range(12))
    assert unbroken(read("year,quarter,y" + quarters, series=True), 12)
    half_hours = "".join(f"\n2024-03-0{n // 48 + 1},{n % 48 + 1},1.5" for n in range(120))
    assert set(np.diff(read("date,Settlement Period,y" + half_hours, series=True).times)) == {1800}
    assert unbroken(read("date,slot,y" + half_hours, series=True, time="date,slot"), 120)


def local_times(zone, start, count, minutes):
    moments = (start.replace(tzinfo=UTC) + timedelta(minutes=minutes * n) for n in range(count))
    return [f"{moment.astimezone(ZoneInfo(zone)):%F %R}" for moment in moments]


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("minutes", [60, 15])
@pytest.mark.parametrize(
    ("zone", "start"),
    [
        ("Europe/Paris", datetime(2023, 3, 25)),
        ("Europe/London", datetime(2023, 10, 28)),
        ("America/Denver", datetime(2023, 11, 4)),
        ("Australia/Melbourne", datetime(2024, 4, 6)),
    ],
)
def test_a_clock_that_keeps_summer_time(read, zone, start, minutes, backward):
    times = local_times(zone, start, 200, minutes)
    record = read(log(times[::-1] if backward else times), series=True)
    assert unbroken(record, 200, backward=backward)
    assert set(np.diff(record.times)) == {60 * minutes}
    assert "summer time as in" in record.account[0]


def test_a_missing_or_repeated_hour_is_not_summer_time(read):
    times = local_times("UTC", datetime(2023, 6, 1), 50, 60)
    assert read(log(times[:26] + times[27:]), series=True).segments[-1] == 1
    with pytest.raises(InputError, match="repeats"):
        read(log(times[:27] + times[26:]), series=True)


def test_later_files_keep_the_habits_of_the_first(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    times = local_times("Europe/Paris", datetime(2023, 10, 28), 80, 60)
    first.write_text(log(times[:60]))
    second.write_text(log(times[60:]))
    start = later(first, first, "y", series=True).times[0]
    assert later(first, second, "y", series=True).times[0] == start + 60 * 3600
    first.write_text(log(["30/01/2024", "31/01/2024"]))
    second.write_text(log(["01/02/2024"]))
    assert later(first, second, "y", series=True).times[0] == DAYS[7].timestamp()


@pytest.mark.parametrize(
    ("name", "times", "option"),
    [
        ("date", [f"{day:%d %Y~%m}" for day in DAYS], "--time-format"),
        ("logged", [f"{hour:%H:%M on day %j}" for hour in HOURS], "--time-format"),
        ("date", [f"{DAYS[0] + timedelta(days=n):%y-%m-%d}" for n in range(60)], "--dates year-first"),
        ("date", [f"{DAYS[0] + timedelta(days=n):%d%m%Y}" for n in range(60)], "--time"),
        ("time", [f"{time:%H%M}" for time in QUARTER_HOURS[60:130]], "--time"),
        ("date", [f"{DAYS[0] + timedelta(days=n):%y%m%d}" for n in range(60)], "--time-format"),
        ("taken", [f"{hour:%Y:%m:%d %T}" for hour in HOURS], "--time-format"),
        ("when", range(45100, 45000, -1), "--time"),
        ("fy", [f"FY{year}" for year in range(2020, 1990, -1)], "--time"),
        ("label", [f"W{week}" for week in range(40, 0, -1)], "--time"),
        *(("seen", [f"{day:{form}}" for day in DAYS], "--time-format") for form in DAYS_WITH_NO_YEAR),
        ("date", [f"{day:%b %d}" for day in DAYS[:6]], "--time-format"),
        ("logged", [f"{hour:%b %d %T}" for hour in HOURS], "--time-format"),
        ("seen", [f"{month:%m/%y}" for month in MONTHS], "--time-format"),
        ("seen", [f"{day:%d %Y~%m}" for day in DAYS for _ in range(4)], "--time-format"),
        ("time", np.random.default_rng(0).uniform(size=30), "--time"),
    ],
)
def test_a_time_that_is_not_understood_stops_a_series(read, name, times, option):
    with pytest.raises(InputError, match=option):
        read(log(times, name), series=True)
    assert unbroken(read(log(times, name), series=True, time="none"), len(times))


@pytest.mark.parametrize("form", ["%d %Y~%m", "%d%m%Y", "%y%m%d", "%s"])
def test_a_time_format(read, form):
    times = [int(day.timestamp()) if form == "%s" else day.strftime(form) for day in DAYS]
    record = read(log(times[::-1]), series=True, time="when", time_format=form)
    assert record.times.tolist() == [day.timestamp() for day in DAYS]


@pytest.mark.parametrize("name", ["sampling_time", "Elapsed (min)", "t_rel", "Zeitstempel", "X_Value"])
def test_a_rising_column_is_the_time_of_a_series(read, name):
    content = f"u,{name},y" + "".join(f"\n{n * 7 % 5},{3 + n / 4},{n % 3}" for n in range(30))
    record = read(content, series=True)
    assert (record.time, record.inputs) == (name, ("u",))
    assert read(content).inputs == ("u", name)


def test_a_duration_that_varies_is_an_input(read):
    content = "residence_time,y" + "".join(f"\n{n * 7 % 31 + 0.5},{n % 3}" for n in range(30))
    assert read(content, series=True).inputs == ("residence_time",)


def test_a_format_of_digits_leaves_counts_alone(read):
    content = "u,epoch,y" + "".join(
        f"\n{n * n + 3},{int(day.timestamp())},{n}" for n, day in enumerate(DAYS[:5])
    )
    record = read(content, series=True, time_format="%s")
    assert (record.time, record.dated, record.inputs) == ("epoch", True, ("u",))
    clock = log(f"{time:%H%M}" for time in QUARTER_HOURS[60:130])
    assert unbroken(read(clock, series=True, time_format="%H%M"), 70)


@pytest.mark.parametrize("name", ["year", "week"])
@pytest.mark.parametrize("stacked", [True, False])
def test_many_series_with_a_counted_time_are_never_joined(read, name, stacked):
    pairs = [(shop, time) for time in range(2001, 2021) for shop in "ABCDE"]
    rows = sorted(pairs) if stacked else pairs
    content = f"shop,{name},y" + "".join(f"\n{shop},{time},1.5" for shop, time in rows)
    with pytest.raises(InputError, match="--id shop"):
        read(content, series=True)
    assert read(content, series=True, id="shop").segments[-1] == 4


def test_periods_keep_their_length_in_a_later_file(tmp_path):
    rows = [f"2024-03-0{n // 48 + 1},{n % 48 + 1},1.5\n" for n in range(110)]
    (first := tmp_path / "first").write_text("date,period,y\n" + "".join(rows[:100]))
    (second := tmp_path / "second").write_text("date,period,y\n" + "".join(rows[100:]))
    times = np.append(*(later(first, file, "y", series=True).times for file in (first, second)))
    assert set(np.diff(times)) == {1800}


def test_a_stamp_of_fourteen_digits_is_a_time_under_any_name(read):
    rows = "".join(f"202401{day}090000,{day % 3}\n" for day in range(20, 14, -1))
    record = read("when,y\n" + rows, series=True)
    assert (record.inputs, set(np.diff(record.times))) == ((), {86400})


def test_columns_that_make_no_time_together_are_refused(read):
    with pytest.raises(InputError, match="--time takes one column, or parts"):
        read("a,b,y\n1,2,3\n2,3,5\n", series=True, time="a,b")


def test_a_named_year_is_completed_by_its_month(read):
    content = "year,month,y" + "".join(f"\n{month:%Y,%m},1.5" for month in MONTHS)
    assert read(content, series=True, time="year").times.tolist() == [month.timestamp() for month in MONTHS]


def test_a_stamp_with_a_time_of_day_takes_only_seconds_from_other_columns(read):
    times = [HOURS[0] + timedelta(seconds=20 * n) for n in range(30)]
    content = "date,hour,second,y" + "".join(f"\n{time:%F %R,%H,%S},1.5" for time in times)
    assert read(content, series=True).times.tolist() == [time.timestamp() for time in times]


def test_a_plain_table_is_ordered_by_its_clock_but_keeps_an_hour_as_an_input(read):
    clocked = read("date,clock,x,y" + "".join(f"\n{hour:%F,%R},2.5,1.5" for hour in HOURS[::-1]))
    assert clocked.times.tolist() == [hour.timestamp() for hour in HOURS]
    assert read("date,hour,y" + "".join(f"\n{hour:%F,%H},1.5" for hour in HOURS)).inputs == ("hour",)


def test_a_time_by_name_may_have_uneven_steps(read):
    record = read(log([n * n for n in range(20, 0, -1)], "logger_millis"), series=True)
    assert (record.time, record.rows[0]) == ("logger_millis", 19)
    assert "rows put in time order" in record.account[0]


def test_six_digits_are_a_month_only_under_a_name_that_says_so(read):
    rows = "".join(f"\n{200_001 + n},{n % 4}" for n in range(9))
    assert read("price,y" + rows).x[0].tolist() == [200_001]
    assert read("month,y" + rows).dated


def test_a_column_of_durations_keeps_its_type(read, tmp_path):
    taken = [timedelta(minutes=minutes) for minutes in (30, 10, 20)]
    pl.DataFrame({"taken": taken, "y": [3.0, 1.0, 2.0]}).write_parquet(path := tmp_path / "log.parquet")
    assert read(path, series=True).times.tolist() == [600, 1200, 1800]


def test_a_plain_table_need_not_know_day_from_month_if_the_order_is_the_same(read):
    record = read(log(["03/01/2024", "01/01/2024", "02/01/2024"]), inputs="none")
    assert record.rows.tolist() == [1, 2, 0]


def test_rows_of_one_day_are_reversed_with_a_table_that_is_newest_first(read):
    record = read(log(f"2024-01-{day}" for day in (15, 15, 14, 14, 13)), inputs="none")
    assert record.rows.tolist() == [4, 3, 2, 1, 0]


@pytest.mark.parametrize("step", [1, -1])
def test_a_counter_that_wraps_is_not_sorted(read, step):
    counts = [*range(60, 100), *range(30)]
    with pytest.raises(InputError, match="leaps back"):
        read(log(counts[::step], "time"), series=True)


def seconds(times):
    return [time.timestamp() for time in times]


@pytest.mark.parametrize(
    ("name", "times", "spell"),
    [
        ("when", MONTHS, lambda month: f"{month.month}.{month.year}"),
        ("when", MONTHS, lambda month: f"{month:%Y.%m}".rstrip("0")),
        ("quarter", MONTHS[::3], lambda month: f"{month.year}.{month.month // 3 + 1}"),
        ("Week", WEEKS, lambda week: f"{week:%G%V}"),
    ],
)
def test_periods_written_as_numbers(read, name, times, spell):
    assert read(log(map(spell, times[::-1]), name), series=True).times.tolist() == seconds(times)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("day_close", [f"1.{1950 + 7 * n}" for n in range(20)]),
        ("hertz", [f"2000.{n % 12 + 1:02}" for n in range(20)]),
        ("dose", [f"{n % 9 + 1}.2000" for n in range(20)]),
    ],
)
def test_measurements_that_look_like_months_stay_numbers(read, name, values):
    assert read(log(values, name)).x[:, 0].tolist() == list(map(float, values))


def test_one_later_row_is_a_month_if_the_first_file_showed_it(tmp_path):
    (first := tmp_path / "first").write_text(log(f"{month:%Y.%m}" for month in MONTHS[:-1]))
    (second := tmp_path / "second").write_text(log([f"{MONTHS[-1]:%Y.%m}"]))
    assert later(first, second, "y", series=True).times.tolist() == seconds(MONTHS[-1:])
    second.write_text(log(["2024.1"]))  # October, or a quarter
    assert not later(first, second, "y", series=True).dated


@pytest.mark.parametrize("form", DAYS_WITH_NO_YEAR)
def test_days_with_no_year_are_read_by_their_format_but_never_over_new_year(read, form):
    record = read(log(f"{day:{form}}" for day in DAYS[::-1]), series=True, time_format=form)
    assert record.times.tolist() == seconds(day.replace(year=1900) for day in DAYS)
    winter = log(f"{day - timedelta(days=35):{form}}" for day in DAYS)
    with pytest.raises(InputError, match=r"line 13.*Add the year"):
        read(winter, series=True, time="when", time_format=form)


def test_year_ends_and_shuffled_months_of_a_spreadsheet_are_months(read):
    ends = [datetime(year, 12, 1, tzinfo=UTC) for year in range(2005, 2025)]
    assert read(log(f"{end:%b-%y}" for end in ends), series=True).times.tolist() == seconds(ends)
    months = [end.replace(month=month) for end in ends for month in range(1, 13)]
    shuffled = np.random.default_rng(0).permutation([f"{month:%b-%y}" for month in months])
    assert read(log(shuffled), series=True).times.tolist() == seconds(months)


@pytest.mark.parametrize("form", ["%G-%V", "Week %V of %G", "%Y%W"])
def test_a_format_may_give_a_week_and_no_day(read, form):
    record = read(log((f"{week:{form}}" for week in WEEKS), "date"), series=True, time_format=form)
    assert record.times.tolist() == seconds(WEEKS)


def test_many_series_stop_at_a_time_that_is_not_understood(read):
    rows = "".join(f"\n{day:%d %Y~%m},{shop},1.5" for shop in "ABCDE" for day in DAYS[::-1])
    with pytest.raises(InputError, match="--time-format"):
        read("date,shop,y" + rows, series=True, id="shop")


def test_half_hours_and_milliseconds_in_a_column_of_their_own(read):
    rows = "".join(f"\n{time:%Y,%j},{time.hour + time.minute / 60},1.5" for time in QUARTER_HOURS[::2])
    assert read("Year,DoY,Hour,y" + rows, series=True).times.tolist() == seconds(QUARTER_HOURS[::2])
    ticks = [HOURS[0] + timedelta(milliseconds=250 * n) for n in range(30)]
    for header, form in {"stamp": "%F %T", "date,time": "%F,%T"}.items():
        rows = "".join(f"\n{tick:{form}},{tick.microsecond // 1000},1.5" for tick in ticks)
        assert read(f"{header},ms,y" + rows, series=True).times.tolist() == seconds(ticks)


def test_a_year_that_is_written_only_where_it_changes(read):
    rows = [f"\n{month.year if month.month == 1 else ''},{month:%b},1.5" for month in MONTHS]
    assert read("year,month,y" + "".join(rows), series=True).times.tolist() == seconds(MONTHS)
    with pytest.raises(InputError, match="no whole time"):
        read("year,month,y" + "".join(rows[::-1]), series=True)


@pytest.mark.parametrize("shops", [4, 12, 20, 200])
@pytest.mark.parametrize(("header", "form"), [("year", "%Y"), ("year,month", "%Y,%m")])
def test_numbered_shops_are_not_taken_for_a_part_of_the_time(read, header, form, shops):
    times = dict.fromkeys(f"{month:{form}}" for month in [*MONTHS, datetime(2025, 1, 1, tzinfo=UTC)])
    rows = "".join(f"\n{time},{shop + 1},1.5" for time in times for shop in range(shops))
    with pytest.raises(InputError, match="--id shop"):
        read(f"{header},shop,y" + rows, series=True)


def test_parts_with_unknown_names_can_be_given_and_are_remembered(read, tmp_path):
    content = "rok,mies,y" + "".join(f"\n{month:%Y,%m},1.5" for month in MONTHS[::-1])
    with pytest.raises(InputError, match="--time"):
        read(content, series=True)
    assert read(content, series=True, time="rok,mies").times.tolist() == seconds(MONTHS)
    rows = [f"{day:%Y,%m,%d},1.5\n" for day in DAYS]
    (first := tmp_path / "first").write_text("a,b,c,y\n" + "".join(rows[:-1]))
    (second := tmp_path / "second").write_text("a,b,c,y\n" + rows[-1])
    assert later(first, second, "y", series=True).times.tolist() == seconds(DAYS[-1:])


def test_of_two_stamps_the_time_is_the_one_that_steps_evenly(read):
    edited = np.random.default_rng(0).permutation([f"{hour + timedelta(days=90):%F %R}" for hour in HOURS])
    rows = "".join(f"\n{stamp},{hour:%F %R},1.5" for stamp, hour in zip(edited, HOURS, strict=True))
    assert read("edited,observed,y" + rows, series=True).time == "observed"


def test_periods_that_pandas_saved_are_a_count(read, tmp_path):
    months = pd.period_range("2020-01", periods=24, freq="M")
    pd.DataFrame({"month": months, "y": np.arange(24.0)})[::-1].to_parquet(path := tmp_path / "log.parquet")
    assert read(path, series=True).y.tolist() == list(range(24))


@pytest.mark.parametrize("first_year", [1999, 2019, 2020])
@pytest.mark.parametrize("kind", ["csv", "workbook", "parquet"])
def test_months_that_a_spreadsheet_kept_as_numbers(read, tmp_path, first_year, kind):
    months = [datetime(first_year + n // 12, n % 12 + 1, 1, tzinfo=UTC) for n in range(26)]
    numbers = [float(f"{month:%m.%Y}") for month in months[::-1]]
    pl.DataFrame({"when": numbers, "y": 1.5}).write_parquet(path := tmp_path / "log.parquet")
    cells = workbook([["when", "y"], *([number, 1.5] for number in numbers)])
    content = {"csv": log(numbers), "workbook": cells, "parquet": path}[kind]
    assert read(content, series=True).times.tolist() == seconds(months)


def test_a_few_times_that_end_alike_are_no_months(read):
    assert read(log([1.2, 2.2, 3.2, 4.2], "time"), series=True).times.tolist() == [1.2, 2.2, 3.2, 4.2]


@pytest.mark.parametrize("rows_each", [1, 8])
@pytest.mark.parametrize(
    "names",
    [
        "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
        "MON TUE WED THU FRI",
        "Mo Di Mi Do Fr Sa So",
        "lun. mar. mer. jeu. ven. sam. dim.",
        "Spring Summer Autumn Winter",
        "I II III IV",
        "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec",
    ],
)
def test_names_that_run_backwards_stop_a_series(read, names, rows_each):
    labels = np.repeat(names.split() * 5, rows_each)
    assert read(log(labels), series=True).rows.tolist() == list(range(len(labels)))
    with pytest.raises(InputError, match="--time"):
        read(log(labels[::-1]), series=True)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("file", "log_{:%Y%m%d_%H%M}.csv"),
        ("w", "{:%Y年%m月%d日 %H時}"),
        ("id", "{:%j%H}"),
        ("at", "{:%j%H} h"),
    ],
)
def test_any_numbers_that_always_fall_stop_a_series(read, name, form):
    labels = [form.format(hour) for hour in np.delete(HOURS, np.s_[::3])]
    assert read(log(labels, name), series=True).rows.tolist() == list(range(40))
    with pytest.raises(InputError, match="--time"):
        read(log(labels[::-1], name), series=True)


@pytest.mark.parametrize(
    ("name", "form"), [("days_ago", "{}"), ("Age (yr BP)", "{}00"), ("when", "{} days ago")]
)
def test_a_time_that_counts_back_stops_a_series(read, name, form):
    with pytest.raises(InputError, match="--time"):
        read(log(map(form.format, range(1, 30)), name), series=True)
