"""Weights, classes, ids, several targets and kept columns, in the first file and in later ones."""

import json

import numpy as np
import pytest

from prequential_cli.errors import InputError
from prequential_cli.jobs.columns import Columns, Naming
from prequential_cli.tables.reader import read_table
from prequential_cli.tables.records import choose


@pytest.fixture
def table(tmp_path):
    def table(content):
        (path := tmp_path / "table.csv").write_text(content)
        return read_table(path)

    return table


def saved(table, record):
    return Columns.from_json(json.loads(json.dumps(Columns.of(table, record).to_json())))


def test_rows_know_their_lines(table):
    record = choose(table("Title\n\nday,x,y\n2024-01-03,1,2\n\n2024-01-01,5,3\n2024-01-02,4,4\n"), "y")
    assert record.lines.tolist() == [6, 7, 4]
    assert record.dated


def test_weights(table):
    first = table("x,w,y\n1.5,2,3\n2.5,0,4\n")
    record = choose(first, "y", weights="w")
    assert (record.inputs, record.weights.tolist()) == (("x",), [2, 0])
    later = saved(first, record).record(table("y,w,x\n1,7,2\n"), Naming(), series=False, needs_target=True)
    assert later.weights.tolist() == [7]
    for wrong in ("-1", "", "inf"):
        with pytest.raises(InputError, match="line 3, column 2"):
            choose(table(f"x,w,y\n1.5,2,3\n2.5,{wrong},4\n"), "y", weights="w")


@pytest.mark.parametrize(
    "classes",
    [("no", "yes"), ("FALSE", "TRUE"), ("nein", "ja"), ("control", "case"), ("unpaid", "paid"), ("A", "B")],
)
def test_two_labels_are_coded_alike_in_every_file(table, classes):
    negative, positive = classes
    first = table(f"x,y\n1.5,{positive}\n2.5,{negative}\n3.5,\n")
    record = choose(first, "y")
    assert record.classes == classes
    np.testing.assert_array_equal(record.y, [1, 0, np.nan])
    columns = saved(first, record)
    later = columns.record(table(f"x,y\n1.5,{positive}\n"), Naming(), series=False, needs_target=True)
    assert later.y.tolist() == [1]
    with pytest.raises(InputError, match=r"line 2.*neither"):
        columns.record(table("x,y\n1.5,maybe\n"), Naming(), series=False, needs_target=True)


def test_more_classes_are_refused(table):
    with pytest.raises(InputError, match=r"3 labels.*two classes"):
        choose(table("x,y\n1.5,red\n2.5,green\n3.5,blue\n"), "y")


def test_several_targets(table):
    record = choose(table("a,u,b\n1.5,2,3\n4.5,7,6\n"), "b,a", series=True)
    assert (record.targets, record.inputs) == (("b", "a"), ("u",))
    assert record.ys.tolist() == [[3, 1.5], [6, 4.5]]
    with pytest.raises(InputError, match="one column"):
        choose(table("a,u,b\n1.5,2,3\n4.5,7,6\n"), "b,a")


def test_many_series_in_one_file(table):
    rows = [f"2024-01-0{day},{shop},{day}.5\n" for day in (3, 1, 2) for shop in ("007", "7")]
    many = table("day,shop,y\n" + "".join(rows))
    with pytest.raises(InputError, match="--id shop") as error:
        choose(many, "y", series=True)
    assert "--time none" not in str(error.value)
    record = choose(many, "y", series=True, id="shop")
    assert record.segments.tolist() == [0, 0, 0, 1, 1, 1]
    parts = {label: part.y.tolist() for label, part in record.by_id().items()}
    assert parts == {"007": [1.5, 2.5, 3.5], "7": [1.5, 2.5, 3.5]}


def test_one_series_with_a_repeated_time_need_not_stop_the_others(table):
    many = table("t,shop,y\n1,a,1.5\n2,a,2.5\n1,b,3.5\n1,b,4.5\n2,b,5.5\n")
    with pytest.raises(InputError, match=r"line 5.*repeats"):
        choose(many, "y", series=True, id="shop")
    assert choose(many, "y", series=True, id="shop", repeats=True).times.tolist() == [1, 2, 1, 1, 2]


def test_columns_are_carried_as_they_were_written(table):
    first = table("key,day,x,y\n007,31/01/2024,1.50,2\n\n010,01/02/2024,2.50,3\n")
    carried = saved(first, choose(first, "y", "x")).carried(first, "KEY,x")
    assert {name: values.to_list() for name, values in carried.items()} == {
        "key": ["007", "010"],
        "x": ["1.50", "2.50"],
        "day": ["31/01/2024", "01/02/2024"],
    }


def test_gappy_columns_and_repeating_labels_are_inputs(table):
    rows = [f"s{row % 600},person {row},{'' if row % 10 else row % 7},{row % 5}\n" for row in range(12_000)]
    assert choose(table("shop,name,rare,y\n" + "".join(rows)), "y").inputs == ("shop", "rare")


def test_names_and_labels_keep_their_superscripts(table):
    rows = "".join(f"{n * 1.5},{n % 3},{['5 µm', '2 m²'][n % 2]},{n * n}\n" for n in range(8))
    read = table("area (m²),area (m2),size,dose (µg)\n" + rows)
    record = choose(read, "DOSE (μg)")
    assert (record.target, record.inputs) == ("dose (µg)", ("area (m²)", "area (m2)", "size"))
    assert record.levels["size"] == ("5 µm", "2 m²")
    assert read.column("area (m2)").number == 2
    assert table("area (m²),y\n1,2\n3,4\n").column("area (m2)").name == "area (m²)"


@pytest.mark.parametrize("blank", ["", '""', "n/a"])
@pytest.mark.parametrize(("notes", "is_input"), [("ab", False), ("abcdefga", False), ("aaaabb", True)])
def test_remarks_on_a_few_rows_are_no_input(table, blank, notes, is_input):
    cells = [f"note {letter}" for letter in notes] + [blank] * 40
    rows = "".join(f"{n * 1.5},{cell},{n % 7}\n" for n, cell in enumerate(cells))
    assert ("notes" in choose(table("x,notes,y\n" + rows), "y").inputs) == is_input


def test_empty_and_constant_columns_are_left_out_with_the_reason(table):
    content = "u,spare,setting,y\n" + "".join(f"{n * 7 % 5},,2.5,{n % 3}\n" for n in range(12))
    record = choose(table(content), "y", series=True)
    assert record.inputs == ("u",)
    assert "spare (empty), setting (constant)" in record.account[-1]
