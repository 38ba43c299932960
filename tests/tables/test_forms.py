"""Every ordinary form of one table reads as that table, and every fault gets a message that points at it."""

import gzip
import io
import tarfile
import zipfile
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pytest

from prequential_cli.errors import InputError
from prequential_cli.tables.reader import read_table
from prequential_cli.tables.records import choose

NAMES = ["value", "load", "y"]
VALUES = (np.random.default_rng(0).normal(size=(300, 3)) * [1, 2000, 5]).round(3)


def text(separator=",", *, header=NAMES, number=str, end="\n"):
    rows = [separator.join(map(number, row)) for row in VALUES.tolist()]
    return "".join(line + end for line in [*([separator.join(header)] if header else []), *rows])


def with_line(content, position, line):
    lines = content.splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]]) + "\n"


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"Sheet {number}")
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


FORMS = {
    "commas": text(),
    "tabs": text("\t"),
    "semicolons": text(";"),
    "bars": text("|"),
    "aligned": text(" ", number="{:12}".format),
    "aligned by tabs": text("\t\t", header=["value\tload", "y"]),
    "single spaces": text(" "),
    "padded": text(" , "),
    "trailing separator": text(end=",\n"),
    "trailing separator on the rows only": text(end=",\n").replace("y,", "y"),
    "trailing separator on the header only": text().replace("y", "y,"),
    "trailing separator on one row": text().replace(f"{VALUES[7, 2]}\n", f"{VALUES[7, 2]},\n"),
    "quoted": text(number='"{}"'.format),
    "quoted and padded": text(", ", number='"{}"'.format),
    "decimal commas": text(";").replace(".", ","),
    "decimal commas and spaces": text(" ").replace(".", ","),
    "quoted decimal commas": text(number=lambda number: f'"{number}"'.replace(".", ",")),
    "thousands commas": text(number='"{:,}"'.format),
    "thousands points": text(";", number=european),
    "thousands spaces": text(";", number=lambda number: european(number).replace(".", "\xa0")),
    "exponents": text(number="{:.10E}".format),
    "Fortran exponents": text(" ", number=lambda number: f"{number:.10E}".replace("E", "D")),
    "minus signs": text().replace("-", "−"),
    "brackets": text(number=lambda number: f"({-number})" if number < 0 else str(number)),
    "currency": text(number=lambda number: f"-${-number}" if number < 0 else f"${number}"),
    "CRLF": text(end="\r\n"),
    "CR": text(end="\r"),
    "CR CR LF": text(end="\r\r\n"),
    "no last line end": text().rstrip(),
    "BOM": text().encode("utf-8-sig"),
    "UTF-16": text("\t").encode("utf-16"),
    "UTF-32": text().encode("utf-32"),
    "UTF-32, big-endian": ("\ufeff" + text()).encode("utf-32-be"),
    "Windows-1252": ("Größe in µm\n" + text()).encode("cp1252"),
    "gzip": gzip.compress(text().encode()),
    "xlsx": workbook([["Notes only"]], [["Trial 3"], [], NAMES, *VALUES.tolist()]),
    "title": "Trial 3,,\n,,\n" + text(),
    "prose": "Measured on 3 May, 2024, by the night shift.\nIn all, 300 rows.\n\n" + text(),
    "settings": "Rate,100\nGain,2.5\n" + text(),
    "comments": "# made by a logger\n# 1,2,3\n" + text(),
    "long preamble": "# a note, 1 of many\n" * 2000 + text(),
    "commented header": "# a note\n# " + text(" "),
    "comment below the header": with_line(text(), 1, "# started"),
    "comment among the rows": with_line(text(), 150, "# paused, 5 minutes"),
    "separator hint": "sep=;\n" + text(";"),
    "units": with_line(text(), 1, "mm,kN,°C"),
    "units in brackets": with_line(text(), 1, "[-],[N],[K]"),
    "units, mostly none": with_line(text(), 1, "-,-,$"),
    "groups": "Inputs,,Output\n" + text(),
    "ruled header": with_line(text(" "), 1, "----- ----- -----"),
    "empty rows": with_line(with_line(with_line(text(), 150, ""), 9, ",,"), 1, "  ") + "\n,,\n",
    "empty first row": with_line(text(), 1, ""),
    "totals": text() + "Total,1,2\n",
    "footer": text() + "\nSource: the night shift\n",
    "whole rows quoted": "".join(f'"{line}"\r\n' for line in text(";", number='""{}""'.format).splitlines()),
    "joined, each with a BOM": "\ufeff" + with_line(text(), 150, "\ufeffvalue,load,y"),
    "marks of direction": text(number="\u200e{}".format, header=["\u200bvalue", "load", "y\u200f"]),
    "DOS end of file": text().rstrip() + "\x1a",
    "code fence": "```csv\n" + text() + "```\n",
    "header over two lines": text(header=['"value\n"', "load", "y"]),
    "header case and padding": text(header=[" Value ", "LOAD", "Y "]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(read, form):
    record = read(FORMS[form])
    assert [name.lower() for name in (*record.inputs, record.target)] == NAMES
    np.testing.assert_array_equal(np.column_stack([record.x, record.y]), VALUES)


@pytest.mark.parametrize("separator", [",", ";", "\t", "   "])
@pytest.mark.parametrize(
    "above", ["", "Trial\n\n", "# first note\n# a second, longer note, of many, words\n"]
)
def test_without_a_header_columns_go_by_number(read, separator, above):
    record = read(above + text(separator, header=None), "3", "2,1")
    np.testing.assert_array_equal(np.column_stack([record.x, record.y]), VALUES[:, [1, 0, 2]])
    assert "no header" in record.account[0]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("value\n1.5\n2\n3\n", [1.5, 2, 3]),
        ("1.5\n2\n3\n", [1.5, 2, 3]),
        ("flow rate\n0,435\n1,234\n3,5\n", [0.435, 1.234, 3.5]),
        ("0,435\n1,05\n3,5\n", [0.435, 1.05, 3.5]),
        ("Made today, by hand\nvalue\n0,435\n1,2\n3,5\n", [0.435, 1.2, 3.5]),
        ("0,435\n1\n3,5\n", [0.435, 1, 3.5]),
        ("value\n1\n\n3\n\n", [1, np.nan, 3]),
        ('value\n1\n""\nNA\n3\n', [1, np.nan, np.nan, 3]),
    ],
)
def test_one_column(read, content, expected):
    np.testing.assert_array_equal(read(content, "1", series=True).y, expected)


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [
        ("x;y\n1;1,234\n2;5,678\n4;12\n", [1234, 5678, 12], [1.234, 5.678, 12]),
        ('x,y\n1,"1,234"\n2,"5,678"\n', [1234, 5678], [1.234, 5.678]),
        ("y\n1,234\n5,678\n", [1234, 5678], [1.234, 5.678]),
    ],
)
def test_an_ambiguous_comma_is_not_guessed(read, content, point, comma):
    with pytest.raises(InputError, match=r"line 2.*1,234.*--decimal"):
        read(content)
    assert read(content, decimal="point").y.tolist() == point
    assert read(content, decimal="comma").y.tolist() == comma


def test_a_point_between_semicolons_and_whole_numbers_is_not_guessed(read):
    content = "year;y\n2021;950\n2022;1.250\n2023;12.000\n"
    with pytest.raises(InputError, match=r"line 3.*1\.250.*--decimal"):
        read(content)
    assert read(content, decimal="comma").y.tolist() == [950, 1250, 12_000]
    assert read(content, decimal="point").y.tolist() == [950, 1.25, 12]
    assert read(content + "2024;0.125\n").y.tolist() == [950, 1.25, 12, 0.125]
    assert read("x;y\n1.500;2.250\n3.125;4.000\n").y.tolist() == [2.25, 4]


def test_a_comma_that_could_part_two_fields_is_not_guessed(read):
    with pytest.raises(InputError, match="--decimal"):
        read("7,5\n2,25\n4,1\n", "1")
    assert read("7,5\n2,25\n4,1\n", "1", decimal="comma").y.tolist() == [7.5, 2.25, 4.1]
    assert read("7,5\n2,25\n4,1\n", "1", decimal="point").y.tolist() == [7, 2, 4]
    for header in ("x,y", "# x,y", "% fat,y", "# of cars,y"):
        record = read(f"{header}\n7,5\n2,025\n4,100\n")
        assert (record.inputs[0], record.y.tolist()) == (header[:-2].replace("# x", "x"), [5, 25, 100])
    assert read("0,5\n1,25\n2,1\n3,7\n", "2").y.tolist() == [5, 25, 1, 7]


@pytest.mark.parametrize("position", [1, 2, 150, 301])
@pytest.mark.parametrize("separator", [",", ";", " "])
@pytest.mark.parametrize(
    ("fields", "column"),
    [("1 2 3 4", 4), ("1 2", 3), ("1 oops 3", 2), ("oops 2 3", 1), ("1 2 inf", 3), ("1 2 -1e999", 3)],
)
def test_a_faulty_row_is_pointed_at(read, position, separator, fields, column):
    with pytest.raises(InputError, match=rf"line {position + 1}\b.*column {column}\b"):
        read(with_line(text(separator), position, fields.replace(" ", separator)))


@pytest.mark.parametrize("position", [2, 5])
def test_a_word_in_a_lone_column_is_a_fault(read, position):
    with pytest.raises(InputError, match=f"line {position + 1}, column 1"):
        read(with_line("y\n1\n2\n3\n4\n", position, "oops"), series=True)


def test_a_fault_in_an_unused_column_is_harmless(read):
    assert len(read(with_line(text(), 5, "1,oops,3"), inputs="value").y) == 301


def test_line_numbers_count_what_was_skipped(read):
    content = 'Title\n\nnote,y\n"two\nlines",1\n\nplain,2\nplain,oops\nplain,3\n'
    with pytest.raises(InputError, match="line 8, column 2"):
        read(content)


def test_an_unclosed_quote_swallows_no_rows(read):
    with pytest.raises(InputError, match="line 3"):
        read('site,y\na,1\n"b,2\nc,3\nd,4\n')
    assert read('pipe,y\na,1\n5" wide,2\nc,3\n6" wide,4\n').y.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("position", [1, 150, 301])
@pytest.mark.parametrize("mark", ["", "NA", "?", "nan", "#N/A", "n/a", "null"])
def test_missing_values_are_counted(read, mark, position):
    record = read(with_line(text(), position, f"{mark},{mark},7"))
    assert np.flatnonzero(np.isnan(record.x).any(axis=1)).tolist() == [position - 1]
    assert "2 missing values (value: 1, load: 1)" in record.account[0]


@pytest.mark.parametrize("position", [1, 150, 301])
def test_a_row_of_missing_values_is_a_row(read, position):
    assert np.flatnonzero(np.isnan(read(with_line(text(), position, "NA,NA,NA")).y)).tolist() == [
        position - 1
    ]


def test_a_missing_value_code(read):
    content = with_line(text(), 5, "1,2,-999.00")
    with pytest.raises(InputError, match=r"line 6.*--missing=-999"):
        read(content)
    assert np.isnan(read(content, missing=("-999",)).y[4])
    assert np.isnan(read("# -999 marks missing data\n" + content).y[4])
    assert np.isnan(read(content.replace("-999.00", "Lost"), missing=("lost",)).y[4])


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ('""', lambda row: f'"{row + 1}"'),
        ("", lambda row: str(7 * row % 31)),
        ("Unnamed: 0", str),
        ("trial", lambda row: str(row + 1)),
        ("patient_id", lambda row: str(1000 + row % 7)),
        ("when", lambda row: f"2024-01-{row + 1:02}"),
        ("time (s)", lambda row: str(row / 10)),
        ("name", lambda row: f"car {row}"),
    ],
)
def test_row_numbers_ids_and_dates_are_inputs_only_if_asked(read, name, field):
    content = f"{name},x,y\n" + "".join(
        f"{field(row)},{x},{y}\n" for row, (x, _, y) in enumerate(VALUES[:30])
    )
    record = read(content)
    assert record.inputs == ("x",)
    assert "Not used" in record.account[-1]
    assert len(read(content, inputs="1,x").inputs) == 2


def test_a_count_or_a_year_is_the_input_if_there_is_no_other(read):
    for name, start in [("x", 1), ("dose", 1), ("year", 1990)]:
        assert read(f"{name},y\n" + "".join(f"{start + row},{row % 3}\n" for row in range(9))).inputs == (
            name,
        )


def test_row_labels_with_no_name_above_them(read):
    record = read('"x" "y"\n"1" 0.5 3\n"2" 0.7 4\n"3" 0.1 5\n')
    assert (record.inputs, record.y.tolist()) == (("x",), [3, 4, 5])
    assert read("x,y\n1,0.5,3\n2,0.7,4\n3,0.1,5\n").y.tolist() == [3, 4, 5]


def test_decimal_commas_between_commas_get_a_message(read):
    with pytest.raises(InputError, match="line 1 has 3 names, but the rows have 6 fields"):
        read(text().replace(".", ","), "2")


def test_names_that_are_numbers(read):
    assert read("x,2019,2020\n1.5,2,3\n2.5,4,5\n", "2020").y.tolist() == [3, 5]
    assert read("400,410\n1.5,2\n2.5,4\n", "410", header=True).y.tolist() == [2, 4]
    assert read("0,1,2\n0.5,1.5,2.5\n0.1,0.2,0.3\n", "3").y.tolist() == [2.5, 0.3]


def test_choosing_columns(read):
    content = 'a,A,"b, in m",y\n1,2,3,4\n5,7,6,9\n'
    assert read(content, "Y", "B, in m,A,1").inputs == ("b, in m", "A", "a")
    for inputs, message in [
        ("yy", "Did you mean 'y'"),
        ("0", "from 1 to 4"),
        ("y", "target"),
        ("a,1", "twice"),
    ]:
        with pytest.raises(InputError, match=message):
            read(content, inputs=inputs)


def test_labels_are_numbered_as_they_come(read):
    labels = ["South", "north", " south ", "NA", "North", "Aa", "AA"] * 3
    record = read("site,y\n" + "".join(f"{label},1.5\n" for label in labels))
    assert record.levels == {"site": ("South", "north", "Aa", "AA")}
    np.testing.assert_array_equal(record.x[:7, 0], [0, 1, 0, np.nan, 1, 2, 3])
    assert read("k,y\n4,1\n6,2\n4.0,3\n", categorical=("k",)).levels == {"k": ("4", "6")}
    assert read("k,y\n1,1\n2,2\n3+,3\n", categorical=("k",)).levels == {"k": ("1", "2", "3+")}


def test_workbooks(read):
    book = workbook([["y"], [1]], [["day", "y"], *([datetime(2024, 1, day), day] for day in (3, 1, 2))])
    assert read(book, series=True, sheet="sheet 2").y.tolist() == [1, 2, 3]
    with pytest.raises(InputError, match=r"line 4, column 1.*#DIV/0!"):
        read(workbook([[], ["y"], [1], ["#DIV/0!"], [2]]))
    with pytest.raises(InputError, match="damaged"):
        read(book[: len(book) // 2])


def test_files_made_to_exhaust_memory_are_refused(read, monkeypatch):
    with pytest.raises(InputError, match="too large"):
        read(gzip.compress(b"1\n" * 2**20) * 100)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(70 << 20))
    with pytest.raises(InputError, match="too large"):
        read(packed.getvalue())
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(sparse := io.BytesIO())
    with pytest.raises(InputError, match="limit"):
        read(sparse.getvalue())
    for line in ("1" * 2**21, ',"' * 30_000, "1 " * 30_000):
        with pytest.raises(InputError, match="limit"):
            read(line)
    monkeypatch.setattr("prequential_cli.tables.rows.MAX_ROWS", 299)
    with pytest.raises(InputError, match="limit"):
        read(text())


@pytest.mark.parametrize(
    ("name", "target", "rows", "inputs", "first", "last"),
    [
        ("gas_furnace.csv", "co2", 296, 1, 53.8, 57.0),
        ("dryer.dat", "2", 1000, 1, 4.7660989, 4.6830789),
        ("dataBenchmark.csv", "yEst", 1024, 3, 5.205, 3.6831),
        ("sunspots.csv", "sunactivity", 309, 1, 5, 2.9),
        ("co2_mm_mlo.txt", "4", 719, 6, 315.71, 407.98),
        ("mcycle.csv", "accel", 133, 1, 0, 10.7),
        ("Concrete_Data.csv", "9", 1030, 8, 79.99, 32.4),
        ("Concrete_Data.xls", "9", 1030, 8, 79.98611076, 32.40123514),
        ("auto-mpg.data", "1", 398, 7, 18, 31),
        ("Longley.dat", "y", 16, 6, 60323, 70551),
        ("ENSO.dat", "y", 168, 1, 12.9, 14.8),
        ("uscrime_log.csv", "y", 47, 15, 6.67329797, 6.74405919),
    ],
)
def test_real_files_open_as_they_are(real_data, name, target, rows, inputs, first, last):
    record = choose(read_table(real_data / name), target)
    assert record.x.shape == (rows, inputs)
    assert record.y[[0, -1]] == pytest.approx([first, last])
    assert np.nanmin(record.y) != -99.99


def test_the_code_of_a_real_file_gets_a_question_only_if_its_column_is_used(read, real_data):
    sunspots = real_data / "SN_y_tot_V2.0.csv"
    with pytest.raises(InputError, match=r"column 3.*--missing=-1 "):
        read(sunspots, "2")
    assert np.isnan(read(sunspots, "2", missing=("-1",)).x).sum(axis=0).tolist() == [0, 118, 118, 0]
    assert read(sunspots, "2", "1").y[[0, -1]].tolist() == [8.3, 8.6]


def test_a_fault_in_the_first_row_is_not_taken_for_a_header(read):
    with pytest.raises(InputError, match="line 2, column 2"):
        read("site,y\nnorth,oops\nsouth,1\nnorth,2\nsouth,3\n")
    with pytest.raises(InputError, match="line 1, column 2"):
        read("0.5,oops,1.5\n" + text(header=None), "3")


def test_notes_that_a_spreadsheet_padded_are_no_rows(read):
    assert read("site,y\na,1\nb,2\na,3\n,\nNotes,\n1. Provisional,\n").y.tolist() == [1, 2, 3]


def test_a_setting_that_names_the_target_is_no_header(read):
    rows = "".join(f"{day}.5,{day % 4}\n" for day in range(9))
    assert len(read("Channel,y\nRate,50\nx,y\n" + rows).y) == 9


def test_a_last_row_is_not_taken_for_a_footer(read):
    assert len(read("grade,y\nGood,1\nPoor,2\nAverage,3\n").y) == 3
    assert len(read("part,y\nTotal,1\nHalf,2\nTotal,3\n").y) == 3
    assert len(read("site,y,loss\na,1,none\nb,2,none\na,3,total\n").y) == 3
    assert len(read('y\n1\n2\n""\n""\n', series=True).y) == 4


@pytest.mark.parametrize("header", ["x,c,y\n-,,-\n", "Details,Values,\nx,c,y\n"])
def test_a_column_may_be_named_like_one_of_its_labels(read, header):
    record = read(header + "".join(f"{row}.5,{'abc'[row % 3]},{2 * row}\n" for row in range(12)))
    assert list(record.inputs) == ["x", "c"]
    assert record.y.tolist() == list(range(0, 24, 2))


def test_a_table_of_labels_alone_may_have_a_comment_above_its_header(read):
    record = read("# for Monday\n\nsite,y\nnorth,yes\nsouth,no\n")
    assert record.inputs == ("site",)
    assert record.y.tolist() == [1, 0]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (" \n\n", {}, "the file is empty"),
        ("x,y\n", {}, "no rows of numbers"),
        ("x y\n", {"separator": "space"}, "no rows of numbers"),
        ("x,y\n,\n,\n", {}, "no rows of numbers"),
        ("Trial\n" + text(" ", header=None), {"header_line": 1}, "line 1 does not name the 3 columns"),
        ("a line of prose\n" * 10_001 + text(), {}, "in its first 10,000 lines"),
        ("k,y\n" + "".join(f"k{n},1\n" for n in range(10_001)), {"categorical": ("k",)}, "10,000 different"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_with_no_usable_table_is_told_why(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_the_separator_is_reported_and_can_be_given(read):
    assert "semicolon-separated" in read(text(";")).account[0]
    record = read("Trial 3\n\n" + text("~"), separator="~")
    assert "'~'-separated" in record.account[0]
    np.testing.assert_array_equal(np.column_stack([record.x, record.y]), VALUES)


def test_blanks_inside_quotes_are_kept_among_aligned_columns(tmp_path):
    (path := tmp_path / "table").write_text('key     y\n"a  b"  1\n"c  d"  2\n')
    assert read_table(path).column("key").written.to_list() == ["a  b", "c  d"]


@pytest.mark.parametrize("position", [3, 7])
@pytest.mark.parametrize("comment", ["# recalibrated,5", "# of 6 rows"])
def test_a_comment_in_a_table_that_starts_with_numbers_is_no_row(read, position, comment):
    content = "x,y\n" + "".join(f"{n}.5,{n}\n" for n in range(6))
    assert read(with_line(content, position, comment)).y.tolist() == list(range(6))


def test_a_rule_under_the_rows_is_no_row(read):
    assert len(read(text(" ") + "----- ----- -----\n").y) == 300
    assert len(read("y\n1.5\n2.5\n-----\n", series=True).y) == 2


def test_a_last_row_with_a_remark_and_no_values_is_a_row(read):
    assert len(read("x,y,remark\n1.5,2,new\n2.5,3,old\n3.5,4,odd\nNA,NA,sensor off\n").y) == 4


def test_names_above_units_are_found_without_being_given(read):
    record = read(with_line(text(), 1, "mm,kN,°C"), "3")
    assert [*record.inputs, record.target] == NAMES


@pytest.mark.parametrize("above", ["# three word note\n\n", "three word note\ntaken on 3 May at the mill\n"])
def test_words_that_stand_apart_from_the_rows_are_no_header(read, above):
    assert read(above + text(" ", header=None), "3").target == "column 3"


def test_a_row_of_numbers_of_another_width_above_the_table_is_skipped(read):
    content = "# 1 2 3\n" + text(" ", header=None)
    assert len(read(content, "3").y) == 300
    assert len(read("1 2 3 4 5 6 7 8\n" + text(" ", header=None), "3").y) == 300


SALES = np.random.default_rng(1).uniform(5, 50, (40, 2)).round(2)


def shops(above=(), below=()):
    rows = [*above, *([f"shop {n}", *row] for n, row in enumerate(SALES.tolist())), *below]
    return [["name", "x", "y"], *rows]


def summary(label, statistic):
    return [label, *statistic(SALES, axis=0).round(2).tolist()]


@pytest.mark.parametrize("is_workbook", [False, True])
@pytest.mark.parametrize(
    "rows",
    [
        shops(below=[summary("", np.sum)]),
        shops(below=[["Total", 20.5, 30.5]]),
        shops(below=[["All 40 shops", round(SALES[:, 0].mean(), 1), round(SALES[:, 1].sum())]]),
        shops(above=[summary("World", np.sum)]),
        shops(above=[summary("Average", np.mean), summary("SD", np.std)]),
        shops(below=[summary("Mean", np.mean), summary("Std Dev", np.std), summary("Max", np.max)]),
        shops(below=[["", "", ""], summary("Average", np.mean)]),
    ],
)
def test_rows_that_sum_up_the_others_are_skipped(read, rows, is_workbook):
    content = workbook(rows) if is_workbook else "".join(",".join(map(str, row)) + "\n" for row in rows)
    record = read(content)
    np.testing.assert_array_equal(np.column_stack([record.x, record.y]), SALES)
    assert "summary row" in record.account[0] and "--keep-totals" in record.account[0]
    assert read(content, keep_totals=True).y.tolist() == [row[-1] for row in rows[1:] if any(row)]


@pytest.mark.parametrize(
    "values",
    [[1, *(2**n for n in range(20))], [0, 1] * 5 + [5], [*range(1, 20), 500]],
    ids=["doubling", "rare events", "a large value"],
)
def test_a_last_row_that_is_merely_large_is_a_row(read, values):
    assert read("y\n" + "".join(f"{value}\n" for value in values), series=True).y.tolist() == values


def test_rows_that_are_named_like_statistics_or_have_a_date_are_rows(read):
    rows = shops(below=[["min", 1, 2], ["mean", 20, 3], ["max", 60, 70]])
    assert len(read("".join(",".join(map(str, row)) + "\n" for row in rows)).y) == 43
    days = "".join(f"2024-01-{day + 10},{value}\n" for day, value in enumerate([1] * 12 + [12]))
    assert len(read("date,y\n" + days, series=True).y) == 13


def test_sums_worked_out_beside_a_table_are_no_input(read):
    beside = ["mean", 27.1, "sd", 12.5] + [""] * 36
    rows = "".join(f"{x},{y},,{note}\n" for (x, y), note in zip(SALES, beside, strict=True))
    assert read("x,y,,\n" + rows).inputs == ("x",)


def test_one_quoted_column_with_commas_is_not_split(read):
    assert read('"y, in kg"\n"1,5"\n"2,25"\n', "1", series=True).y.tolist() == [1.5, 2.25]


def test_an_unusual_separator_is_asked_for(read):
    with pytest.raises(InputError, match="--separator"):
        read(text("^"))


def test_a_tar_file_is_named(read):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("table.csv"))
    with pytest.raises(InputError, match="a tar file"):
        read(packed.getvalue())


@pytest.mark.parametrize(
    ("code", "count"),
    [("-999.25", 1), ("-6999", 1), ("6553.5", 1), ("-127", 4), ("-23.025850929940457", 4)],
)
def test_codes_that_are_not_round_are_asked_about_too(read, code, count):
    content = "x,y\n" + "".join(f"{x},{y}\n" for x, y in SALES) + f"{code},7.5\n" * count
    with pytest.raises(InputError, match=f"--missing={code} "):
        read(content)
    assert np.isnan(read(content, missing=(code,)).x).sum() == count


def test_the_sheet_is_the_first_visible_one_with_the_wanted_names(read):
    book = openpyxl.load_workbook(
        io.BytesIO(workbook([["Report", 2024]], [NAMES, [1, 2, 3]], [NAMES, *VALUES.tolist()]))
    )
    book.worksheets[1].sheet_state = "hidden"
    book.save(file := io.BytesIO())
    record = read(file.getvalue())
    assert len(record.y) == 300
    assert "sheet 'Sheet 3'" in record.account[0]
    assert read(file.getvalue(), sheet="2").y.tolist() == [3]


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_dates_that_a_spreadsheet_half_converted(read, form):
    days = [datetime(2024, 11, 1) + timedelta(days=n) for n in range(60)]

    def book(convert):
        return workbook([["date", "y"], *([f"{d:{form}}" if d.day > 12 else convert(d), 1.5] for d in days)])

    assert not read(book(lambda day: day), series=True).segments.any()
    with pytest.raises(InputError, match=r"line 14.*swapped day and month"):
        read(book(lambda day: day.replace(day=day.month, month=day.day)), series=True)
