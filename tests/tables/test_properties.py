"""Any input gives a table or a clear error, and any table that a program writes is read back exactly."""

import csv
import gzip
import io
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from random import Random

import numpy as np
import pytest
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
    content = above + "\n".join(separator.join(map(str, row)) for row in [names, *rows])
    record = read(content, "y", names[1:], missing=("none",))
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
    record = read(file.getvalue(), "y", "x,site", missing=("none",))
    labels = [record.levels["site"][int(code)] for code in record.x[:, 1]]
    assert list(zip(record.x[:, 0], labels, record.y, strict=True)) == rows


NUMBER_SPELLINGS = {
    "plain": repr,
    "exponent": "{:.8E}".format,
    "thousands": "{:,}".format,
    "decimal comma": lambda value: repr(value).replace(".", ","),
    "European": lambda value: f"{value:,}".translate(str.maketrans(",.", ".,")),
    "accountant's": lambda value: f"({-value})" if value < 0 else f"${value}",
}
TIME_SPELLINGS = [
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M UTC", "%Y%m%d%H%M", "%d.%m.%Y %H:%M"),
    *("%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d-%b-%y %H:%M", "%a %b %d %H:%M:%S %Y", "%B %d, %Y %H:%M"),
]
LABELS = ["north", "São Paulo", "a,b", "c;d", 'say "e"', "# 12", "two\nlines", "f|g", "5 m", "it's"]


@pytest.mark.parametrize("seed", range(150))
def test_a_table_in_any_form_reads_back_equal(read, seed):
    random = Random(seed)
    count = random.choice([8, 40, 300])
    step = timedelta(hours=random.choice([1, 6, 24]))
    times = [datetime(2024, 1, 13, tzinfo=UTC) + row * step for row in range(count)]
    x = [round(random.gauss(0, 3000), 2) if random.random() > 0.1 else np.nan for _ in times]
    y = [round(random.gauss(0, 5), 4) for _ in times]
    labels = random.choices(random.sample(LABELS, 3), k=count)

    spell = NUMBER_SPELLINGS[random.choice(list(NUMBER_SPELLINGS))]
    missing, time_spelling = random.choice(["", "NA", "?", "#N/A"]), random.choice(TIME_SPELLINGS)
    cells = {
        "time": [time.strftime(time_spelling) for time in times],
        "site": labels,
        "x": [missing if np.isnan(value) else spell(value) for value in x],
        "y": list(map(spell, y)),
    }
    names = random.sample(list(cells), len(cells))
    order = random.choice([range(count), range(count)[::-1], random.sample(range(count), count)])
    end = random.choice(["\n", "\r\n"])
    file = io.StringIO()
    file.write(random.choice(["", "Trial 3\n\n", "# a note, in passing\n"]))
    quoting = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(file, delimiter=random.choice(",;\t|"), quoting=quoting, lineterminator=end)
    rows = [[cells[name][row] for name in names] for row in order]
    for aside in random.sample([names, [], [""] * len(names)], random.randrange(3)):
        rows.insert(random.randrange(1, count), aside)
    units = random.choice([[], [[{"x": "kN", "y": "°C"}.get(name, "-") for name in names]]])
    writer.writerows([names, *units, *rows])
    file.write(random.choice(["", end, f"{end}Source: the night shift{end}"]))
    content = file.getvalue().encode(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))

    record = read(random.choice([content, gzip.compress(content)]), *random.choice([("y",), ("y", "x,site")]))
    columns = dict(zip(record.inputs, record.x.T, strict=True))
    assert record.times.tolist() == [time.timestamp() for time in times]
    assert record.y.tolist() == y
    np.testing.assert_array_equal(columns["x"], x)
    assert [record.levels["site"][int(code)] for code in columns["site"]] == labels
