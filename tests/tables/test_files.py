"""Made-up files of kinds that were once misread, and others of the same kinds."""

import bz2
import csv
import io
import lzma
import zipfile
from datetime import date, datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import scipy.io

from prequential_cli.errors import InputError
from prequential_cli.jobs.columns import Columns, Naming
from prequential_cli.tables.reader import read_table
from prequential_cli.tables.records import choose
from tests.tables.conftest import FILES
from tests.tables.test_forms import VALUES, text, with_line, workbook


def later(first, second, target, inputs=None, *, series=False):
    """The record of a second file, under the columns of a first."""
    table = read_table(first)
    columns = Columns.from_json(Columns.of(table, choose(table, target, inputs, series=series)).to_json())
    table = read_table(second, columns.reading(table.options))
    return columns.record(table, Naming(), series=series, needs_target=False)


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_hash_inside_quotes_is_no_comment(read):
    expected = pd.read_csv(FILES / "quoted_hash.csv")
    assert len(expected) == 30
    assert read(FILES / "quoted_hash.csv").y.tolist() == expected.y.tolist()


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("label", ["# 12", "% done", "// x", "a\n\n# b", 'a\n"b",1,2', "#1", "---", "note"])
@pytest.mark.parametrize("rows", [[0], [5], [11], range(12)])
def test_no_label_costs_a_row(read, quoting, label, rows):
    table = [[label if row in rows else "plain", row % 5 + 0.5, row * 1.5] for row in range(12)]
    csv.writer(file := io.StringIO(), quoting=quoting).writerows([["note", "x", "y"], *table])
    assert read(file.getvalue()).y.tolist() == [row[2] for row in table]


@pytest.mark.parametrize("name", ["typed_cells.xlsx", "comma_text_one_whole_number.xlsx"])
def test_a_typed_cell_keeps_its_value(read, name):
    _, *rows = openpyxl.load_workbook(FILES / name).active.values
    expected = [[float(str(cell).replace(",", ".")) for cell in row] for row in rows]
    record = read(FILES / name)
    assert np.column_stack([record.x, record.y]).tolist() == expected


def test_typed_and_spelled_cells_in_one_column(read):
    assert read(workbook([["y"], [1.234], ["2,5"], ["1.000,5"], [7]])).y.tolist() == [1.234, 2.5, 1000.5, 7]
    days = [date(2024, 1, 12), "13/01/2024", datetime(2024, 1, 14), "15/01/2024"]
    record = read(workbook([["day", "y"], *([day, 1.5] for day in days)]), series=True)
    assert np.diff(record.times).tolist() == [86400] * 3


def test_durations_and_times_of_day_in_a_workbook(read):
    record = read(FILES / "durations.xlsx", series=True)
    assert (record.inputs, set(np.diff(record.times))) == (("u",), {3600})
    moments = [datetime(2024, 1, 1, 22) + timedelta(hours=hour) for hour in range(5)]
    rows = [[moment.date(), time(moment.hour), 1.5] for moment in moments]
    assert set(np.diff(read(workbook([["day", "at", "y"], *rows]), series=True).times)) == {3600}


def test_midnight_as_hour_24(read):
    one, two = (read(FILES / name, "flow", series=True) for name in ("hour24.csv", "hour24_two_columns.csv"))
    assert one.times.tolist() == two.times.tolist()
    assert (two.rows.tolist(), set(np.diff(two.times))) == (list(range(72)), {3600})


def test_two_digit_years(read):
    record = read(FILES / "two_digit_years.csv", "index_value", series=True)
    years = record.times.astype("datetime64[s]").astype("datetime64[Y]").astype(int) + 1970
    assert (record.rows.tolist(), years[0], years[-1]) == (list(range(80)), 1960, 1979)


@pytest.mark.parametrize("first", ["yyyymmdd.csv", "yyyymmdd_iso.csv"])
@pytest.mark.parametrize("second", ["yyyymmdd_new.csv", "yyyymmdd_iso_new.csv"])
def test_dates_written_as_digits(read, first, second):
    assert read(FILES / first, "level", "date").x[:2, 0].tolist() == [18901, 18908]
    assert later(FILES / first, FILES / second, "level", "date").x[:, 0].tolist() == [19357, 19358]


def test_a_model_of_version_1_keeps_its_dates_of_digits_as_numbers():
    saved = {"targets": [{"name": "level", "number": 2}], "inputs": [{"name": "date", "number": 1}]}
    columns = Columns.from_json(saved | {"width": 2, "has_header": True})
    for name, expected in [("yyyymmdd_new.csv", 20221231), ("yyyymmdd_iso_new.csv", 19357)]:
        record = columns.record(read_table(FILES / name), Naming(), series=False, needs_target=False)
        assert record.x[0, 0] == expected


def test_a_zone_name_does_not_hide_the_order(read):
    named, plain = (read(FILES / f"newest_first_{form}.csv", series=True) for form in ("zone_name", "iso"))
    assert named.rows.tolist() == plain.rows.tolist() == list(range(80))[::-1]


@pytest.mark.parametrize(
    ("name", "target"),
    [("dst_autumn.csv", "load"), ("date_and_hour.csv", "load"), ("constant_stamp.csv", "OBS_VALUE")],
)
def test_unbroken_series(read, name, target):
    record = read(FILES / name, target, series=True)
    assert record.rows.tolist() == list(range(len(record.y)))
    assert (record.inputs, record.segments.any(), record.dated) == ((), False, True)


def test_a_code_for_missing_gets_a_question(read):
    with pytest.raises(InputError, match=r"line \d+.*--missing=-200.*--missing none"):
        read(FILES / "code_200.csv", "benzene")
    assert np.isnan(read(FILES / "code_200.csv", "benzene", missing=("-200",)).y).sum() == 6
    assert read(FILES / "code_200.csv", "benzene", missing=("none",)).y.min() == -200


def test_a_few_rows_to_predict_may_hold_a_far_value(tmp_path):
    (first := tmp_path / "first").write_text(text())
    (second := tmp_path / "second").write_text("value,load\n1.5,2\n0.5,3\n-1,4\n999,5\n")
    assert later(first, second, "y").x[-1, 0] == 999
    second.write_text(with_line(text(), 5, "999,5,1"))
    with pytest.raises(InputError, match="--missing=999"):
        later(first, second, "y")


def column_of(values):
    return "y\n" + "".join(f"{value}\n" for value in values)


SMALL = np.random.default_rng(1).gamma(4, size=80).round(2).tolist()
LARGE = [round(900 * value) for value in SMALL]


@pytest.mark.parametrize(
    ("values", "code"),
    [
        *(
            ([*SMALL, code], code)
            for code in (-999, -9999, -99.9, -99, 999, 9999.9, -32768, 65535, -777, 1e30)
        ),
        *(([*SMALL, code, code, code], code) for code in (-200, -100, -50, -9, -2, -1, 10_000)),
        ([*SMALL, 0, 0, -1, -1], -1),
        ([*range(18, 90), -1, -1], -1),
        ([*range(0, 90_000, 1000), -2, -2], -2),
        ([*LARGE, -999], -999),
        ([*LARGE, -200, -200], -200),
        ([*SMALL, -999, -998], -999),
        ([1, 2, 3, 4, 5] * 9 + [99], 99),
        *(([1, 2, 3, 4, 5, code] * 12, code) for code in (9, -1, -9)),
        ([0, 1, 8, 9] * 12, 9),
        ([*range(1, 8), 9] * 12, 9),
        ([*range(18, 70), 99, 99, 99], 99),
        ([*range(101), 255, 255], 255),
    ],
)
def test_other_codes(read, values, code):
    with pytest.raises(InputError, match=f"--missing={code:g} ".replace("+", r"\+")):
        read(column_of(values))


@pytest.mark.parametrize(
    "values",
    [
        [value + 500 for value in SMALL] + [0] * 9,
        [0, 100] * 20,
        [0, 99] * 20,
        [0, 1, 2, 5, 10, 1000] * 6,
        [*SMALL, 10_000],
        [*SMALL, 10_000] * 10,
        [*LARGE, 9999],
        [min(value, 4000) for value in LARGE],
        list(range(100)),
        list(range(-99, 50)),
        [-1, 0, 1, 2, 3, 4, 5, 6, 7, 8] * 5,
        [-1, *range(0, 30, 2)] * 5,
        list(range(-10, 100, 10)) * 3,
        [-1, 1] * 20,
        list(range(1, 10)) * 12,
        [1, 3, 9] * 20,
        [0, 1, 2, 3, 4] * 20 + [9, 9],
        np.log([0.5, *range(1, 20)] * 3).tolist(),
    ],
)
def test_honest_values_get_none(read, values):
    assert read(column_of(values)).y.tolist() == values


def test_numbered_columns_are_a_header(read):
    assert len(read(FILES / "numbered_header.txt", "3").y) == 30
    assert len(read(FILES / "numbered_header.txt", "3", header_line=0).y) == 31
    assert len(read(text(header=["400", "410", "420"]), "3").y) == 300
    assert read("region,2019,2020\nnorth,5,7\nsouth,2,4\n", "2020").y.tolist() == [7, 4]


@pytest.mark.parametrize("by_name", [True, False])
@pytest.mark.parametrize(
    ("name", "target", "number", "line", "rows", "first"),
    [
        ("toa5.dat", "AirT_Avg", 3, 2, 60, 25.0),
        ("labview.lvm", "Strain", 3, 13, 40, 18.86),
        ("stars_first_row.csv", "Apr", 5, 2, 22, 2.51),
        ("scope_start_increment.csv", "CH2", 2, 1, 40, 16.0),
    ],
)
def test_instruments_headers(read, by_name, name, target, number, line, rows, first):
    record = read(FILES / name, target) if by_name else read(FILES / name, str(number), header_line=line)
    assert (record.target, len(record.y), record.y[0]) == (target, rows, first)


@pytest.mark.parametrize(
    "above",
    [
        "value,load,y\nfloat,float,float\nlow,high,mean\n",
        "Model,DL850,Rev B\nTarget,y,\nvalue,load,y\nChannel one,Channel two,Channel three\n",
        "1,2,3\n4.5,6,7\n\nvalue,load,y\n",
        "The response y is in the last column.\n" + "gain,1.5,2.5\n" * 300 + "value,load,y\n",
    ],
)
def test_the_names_find_the_header(read, above):
    record = read(above + text(header=None))
    assert record.inputs == ("value", "load")
    assert record.y.tolist() == VALUES[:, 2].tolist()


@pytest.mark.parametrize("name", ["#cars", "% fat"])
@pytest.mark.parametrize("others", ["", "\tx"])
def test_a_name_may_begin_with_the_mark_of_a_comment(read, name, others):
    rows = "".join(f"{value}{others and chr(9) + '1.5'}\n" for value in (4, 6, 5))
    assert read(f"{name}{others}\n{rows}", name).y.tolist() == [4, 6, 5]


def test_the_options_override_the_guesses(read):
    assert read(text("~"), separator="~").y.tolist() == VALUES[:, 2].tolist()
    assert read("a b\ty\n1 2\t3\n4 5\t6\n", separator="tab", inputs="none").y.tolist() == [3, 6]
    assert read("p,q,r\n" + text(), "3", header_line=1).target == "r"
    for options, message in [
        ({"separator": "ab"}, "--separator"),
        ({"header_line": 999}, "past its last line"),
        ({"encoding": "klingon"}, "--encoding"),
    ]:
        with pytest.raises(InputError, match=message):
            read(text(), **options)


def test_the_label_na_is_kept(read):
    record = read(FILES / "region_NA.csv", "sales")
    assert not np.isnan(record.x).any()
    new = later(FILES / "region_NA.csv", FILES / "region_NA_new.csv", "sales")
    assert [new.levels["region"][int(code)] for code in new.x[:, 0]] == ["NA", "EU"]
    assert read("ion,y\n" + "Na,1\nK,2\nNone,3\n" * 2).levels["ion"] == ("Na", "K", "None")
    np.testing.assert_array_equal(read("x,y\n1.5,Y\n2.5,NA\n3.5,N\n").y, [1, np.nan, 0])


def test_codes_are_labels_as_they_are_written(read, tmp_path):
    assert read(FILES / "codes.csv", categorical=("code",)).levels == {"code": ("1.1", "1.10", "010", "10")}
    (tmp_path / "first").write_text("code,y\n" + "007,1\n012,2\nx,3\nz,4\nw,5\n" * 2)
    (tmp_path / "resaved").write_text("code\n12\n7\n")
    assert later(tmp_path / "first", tmp_path / "resaved", "y").x[:, 0].tolist() == [1, 0]


def test_another_encoding_is_named(read):
    with pytest.raises(InputError, match="--encoding"):
        read(FILES / "cp1251.csv", "расход")
    assert "--encoding" in read(FILES / "cp1251.csv", "3").account[0]
    assert read(FILES / "cp1251.csv", "расход", encoding="cp1251").inputs == ("температура", "давление")


def test_a_repeated_header_is_skipped(read):
    assert len(read(FILES / "repeated_header.csv").y) == 40
    log = "Logger 7\n" + with_line(text(), 1, "mm,kN,°C")
    assert read(log + log).y.tolist() == VALUES[:, 2].tolist() * 2


@pytest.mark.parametrize("target", ["y", "3"])
@pytest.mark.parametrize("units", ["mm,kN,°C", "m,-,-"])
def test_no_rows_are_lost_above_a_header_that_comes_again_without_its_units(read, units, target):
    log = with_line(with_line(text(), 40, "value,load,y"), 1, units)
    assert read(log, target).y.tolist() == VALUES[:, 2].tolist()
    with pytest.raises(InputError, match="second table starts on line 42"):
        read(log.replace("value", "h", 1), target)


def test_a_second_table_is_named(read):
    with pytest.raises(InputError, match="second table starts on line 18"):
        read(FILES / "stacked_tables.csv", "Feb")
    for second in (
        "p,q,r\n1,2,3\n",
        "\np,q\n1,2\n",
        "Run 2,,\nvalue,load,y\n1,2,3\n",
        "\np,q,r,s\n1,2,3,4\n",
    ):
        with pytest.raises(InputError, match="second table"):
            read(text() + second)


def test_other_formats(read):
    expected = pl.read_parquet(FILES / "table.parquet")
    for name in ("table.parquet", "table.mat", "table.csv.zip"):
        record = read(FILES / name)
        np.testing.assert_allclose(np.column_stack([record.x, record.y]), expected.to_numpy(), rtol=1e-12)
    with pytest.raises(InputError, match="Stata"):
        read(FILES / "table.dta")


def test_packed_files(read):
    plain = text().encode()
    folder = {"data/": "", "data/t.csv": plain, "__MACOSX/data/._t.csv": "x", "README.txt": "Notes"}
    book = zipped({"t.xlsx": workbook([["y"], *VALUES[:, 2:].tolist()])})
    for content in (bz2.compress(plain), lzma.compress(plain), zipped(folder), book):
        assert read(content).y.tolist() == VALUES[:, 2].tolist()
    with pytest.raises(InputError, match=r"one table.*a\.csv, b\.csv"):
        read(zipped({"a.csv": plain, "b.csv": plain}))


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_ipc])
def test_typed_columns(read, write):
    frame = pl.DataFrame(
        {
            "at": pl.Series([date(2024, 1, day) for day in (4, 3, 2, 1)]).cast(pl.Datetime("ms", "UTC")),
            "code": pl.Series(["01", "1", "01", None], dtype=pl.Categorical),
            "wet": [True, False, True, False],
            "list": [[1], [2], [3], [4]],
            "y": pl.Series([1.001, None, 3, 4], dtype=pl.Decimal(9, 3), strict=False),
        }
    )
    write(frame, file := io.BytesIO())
    record = read(file.getvalue())
    np.testing.assert_array_equal(record.y, [4, 3, np.nan, 1.001])
    assert record.levels == {"code": ("01", "1"), "wet": ("false", "true")}
    with pytest.raises(InputError):
        read(file.getvalue()[:-30])


def test_matlab_matrices_and_structs(read):
    scipy.io.savemat(file := io.BytesIO(), {"log": {"u": VALUES[:, :2], "y": VALUES[:, 2]}, "rate": 50})
    record = read(file.getvalue())
    assert record.inputs == ("u_1", "u_2")
    np.testing.assert_array_equal(np.column_stack([record.x, record.y]), VALUES)
    with pytest.raises(InputError, match="MATLAB"):
        read(file.getvalue()[:300])


@pytest.mark.parametrize("corner", [0, 2])
def test_a_label_merged_down_its_group_holds_for_each_row(read, corner):
    index = pd.MultiIndex.from_product([["north", "south"], [1, 2, 3]], names=["site", "plot"])
    frame = pd.DataFrame({"y": np.arange(6) + 0.5}, index)
    frame.to_excel(file := io.BytesIO(), startrow=corner, startcol=corner)
    record = read(file.getvalue(), inputs="site")
    assert (record.levels, record.x[:, 0].tolist()) == ({"site": ("north", "south")}, [0, 0, 0, 1, 1, 1])


@pytest.mark.parametrize("second", [[None, "(kg)", "(m)"], [None, "x", "y"]])
def test_a_name_merged_down_a_header_of_two_rows(read, second):
    first = ["site", "Inputs", "Output"] if "y" in second else ["site", "x", "y"]
    book = openpyxl.load_workbook(io.BytesIO(workbook([first, second, *[["a", 1.5, 2], ["b", 3, 4.5]] * 4])))
    book.active.merge_cells("A1:A2")
    book.save(file := io.BytesIO())
    record = read(file.getvalue())
    assert (record.inputs, record.y.tolist()) == (("site", "x"), [2, 4.5] * 4)


@pytest.mark.parametrize("form", ["'{}", '="{}"', "₹{}", "R$ {}", "CHF {}", "{} kr", "{} EUR"])
def test_numbers_as_spreadsheets_and_banks_write_them(read, form):
    rows = "".join(f"{form.format(value)};{form.format(-value)}\n" for value in SMALL)
    record = read("x;y\n" + rows)
    assert (record.x[:, 0].tolist(), (-record.y).tolist()) == (SMALL, SMALL)


def test_lakhs_are_read_and_units_are_named(read):
    record = read("x;y\n" + "".join(f"{n}.5 kg;{n},23,456\n" for n in range(1, 20)))
    assert record.y[[0, -1]].tolist() == [123_456, 1_923_456]
    assert "x (numbers with units)" in record.account[1]


def test_shares_among_per_cents_are_not_guessed(read):
    assert read("x,y\n1,45%\n2,0\n3,12\n4,0.5\n").y.tolist() == [45, 0, 12, 0.5]
    for content in ("x,y\n1,45%\n2,0.38\n3,12%\n", workbook([["x", "y"], [1, "45%"], [2, 0.38], [3, 0.12]])):
        with pytest.raises(InputError, match=r"line 3.*per cent"):
            read(content)


@pytest.mark.parametrize(("no", "yes"), [("FALSCH", "WAHR"), ("0", "1"), ("FAUX", "VRAI")])
def test_true_and_false_are_the_same_labels_however_a_later_file_spells_them(tmp_path, no, yes):
    (first := tmp_path / "first").write_text("wet,y\n" + "True,1.5\nFalse,2.5\n" * 3)
    (second := tmp_path / "second").write_text(f"wet,y\n{no},3.5\n{yes},4.5\n")
    record = later(first, second, "y")
    assert (record.levels, record.x[:, 0].tolist()) == ({"wet": ("True", "False")}, [1, 0])


def test_labels_written_only_where_they_change_are_named(read):
    rows = "".join(f"{'' if n % 5 else f'site {n}'},{n % 3},{n}.5\n" for n in range(20))
    assert "site (labels on a few rows: if they head groups" in read("site,x,y\n" + rows).account[1]
