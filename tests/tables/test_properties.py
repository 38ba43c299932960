"""Any input gives a table or a clear error, and any table that a program writes is read back exactly."""

import csv
import io
from contextlib import suppress

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from prequential_cli.errors import InputError

PIECES = [
    *'\n\n\n\n,,,;;\t\t  |""#-.:%()\r\0é１',
    "1",
    "2",
    "0,5",
    "1.5",
    "1,234",
    "1e999",
    "NA",
    "x",
    "y",
    "t",
]
PIECES += [
    "2024-01-02",
    "1/2/24",
    "12:30",
    "Total",
    "date",
    "year",
    "month",
    "\x1f",
    "\ufeff",
    "\u2028",
    "\x0c",
]
scraps = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
numbers = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-5000, 5000)


def read_or_refuse(read, content, series):
    with suppress(InputError):
        record = read(content, "1", series=series)
        assert len(record.y) == len(record.x) == len(record.segments) > 0
        assert not np.isinf(record.y).any() and not np.isinf(record.x).any()


@settings(max_examples=300)
@given(st.one_of(scraps, st.binary(), st.binary().map(b"PK\x03\x04".__add__)), st.booleans())
def test_any_content_is_read_or_refused(read, content, series):
    read_or_refuse(read, content, series)


@settings(max_examples=300)
@given(st.sampled_from(",;\t "), st.integers(0, 130), st.integers(0, 9), scraps, st.booleans())
def test_a_damaged_table_is_read_or_refused(read, separator, start, length, scrap, series):
    clean = "y,date,site,x\n" + "".join(f"{day}.5,2024-01-0{day},a,{day % 3}\n" for day in range(1, 7))
    read_or_refuse(
        read, (clean[:start] + scrap[:8] + clean[start + length :]).replace(",", separator), series
    )


@settings(max_examples=200)
@given(
    st.integers(1, 3).flatmap(lambda width: st.lists(st.tuples(*[numbers] * width), min_size=1)),
    st.sampled_from([",", ";", "\t", " ", ", ", "   "]),
    st.sampled_from(["", "A title\n\n", "# a note, in passing\n"]),
)
def test_any_numbers_under_a_header_are_read_back(read, rows, separator, above):
    names = ["y", "a", "b"][: len(rows[0])]
    record = read(above + "\n".join(separator.join(map(str, row)) for row in [names, *rows]), "y", names[1:])
    np.testing.assert_array_equal(np.column_stack([record.y, record.x]), rows)


@settings(max_examples=200)
@given(
    st.lists(
        st.tuples(numbers, st.sampled_from(["a", "b c", 'd"e', "f,g;h", "i\nj", "k 1"]), numbers), min_size=1
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
)
def test_what_the_csv_module_writes_is_read_back(read, rows, separator, quoting):
    csv.writer(file := io.StringIO(), delimiter=separator, quoting=quoting).writerows(
        [("x", "site", "y"), *rows]
    )
    record = read(file.getvalue(), "y", "x,site")
    labels = [record.levels["site"][int(code)] for code in record.x[:, 1]]
    assert list(zip(record.x[:, 0], labels, record.y, strict=True)) == rows
