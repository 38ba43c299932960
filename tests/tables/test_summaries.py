"""Subtotals are no observations, and no observation is taken for one."""

import numpy as np
import pytest

from tests.tables.test_forms import european, workbook

GROUPS = dict(
    zip(("North", "South", "East"), np.random.default_rng(0).gamma(4, 300, (3, 6, 2)).round(2), strict=True)
)
TRUE = np.concatenate(list(GROUPS.values()))


def pivoted(label, statistic=np.sum, *, on_top=False, grand="Grand Total"):
    rows = [["region", "x", "y"]]
    for name, values in GROUPS.items():
        group = [[f"item {n}", *row] for n, row in enumerate(values.tolist())]
        total = [label.format(name), *statistic(values, axis=0).round(2).tolist()]
        rows += [total, *group] if on_top else [*group, total]
    return [*rows, [grand, *statistic(TRUE, axis=0).round(2).tolist()]] if grand else rows


def saved(rows, spell=str):
    return "".join(
        ";".join(spell(cell) if isinstance(cell, float) else str(cell) for cell in row) + "\n" for row in rows
    )


@pytest.mark.parametrize(
    "save", [saved, workbook, lambda rows: saved(rows, european), lambda rows: saved(rows, "${:,}".format)]
)
@pytest.mark.parametrize(
    "rows",
    [
        pivoted("{} Total"),
        pivoted("Subtotal", grand=None),
        pivoted("Total", grand="Total"),
        pivoted("{} Ergebnis", grand="Gesamtergebnis"),
        pivoted("", grand="Everywhere"),
        pivoted("{} Average", np.mean, grand=None),
        pivoted("{}", on_top=True),
    ],
)
def test_subtotals_are_skipped_unless_they_are_asked_for(read, rows, save):
    record = read(save(rows), inputs="x")
    np.testing.assert_array_equal(np.column_stack([record.x, record.y]), TRUE)
    assert "--keep-totals" in record.account[0]
    assert len(read(save(rows), inputs="x", keep_totals=True).y) == len(rows) - 1


def test_subtotals_are_skipped_though_a_value_was_erased(read):
    rows = pivoted("{} Total")
    rows[1][1] = ""
    assert read(saved(rows)).y.tolist() == TRUE[:, 1].tolist()


def test_a_rating_of_average_is_a_label_even_beside_the_mean(read):
    rows = [["rating", "y"], ["Average", 5.0], *[["Poor", 2.0], ["Good", 8.0]] * 5, ["Average", 5.0]]
    assert len(read(saved(rows)).y) == 12


def test_a_total_with_its_own_year_is_a_series(read):
    rows = [["year", "sex", "x", "y"]]
    for year, parts in enumerate(TRUE.reshape(-1, 2, 2), 2000):
        values = {"F": parts[0], "M": parts[1], "Total": parts.sum(axis=0)}
        rows += [[year, sex, *own.round(2).tolist()] for sex, own in values.items()]
    assert read(saved(rows), series=True, id="sex").id_labels == ("F", "M", "Total")


@pytest.mark.parametrize("odd", ["", "total hip", "all", "rare {}"])
@pytest.mark.parametrize("kind", ["counts", "rare events", "signed", "steady", "smooth"])
def test_rows_with_odd_labels_are_not_taken_for_subtotals(read, odd, kind):
    random = np.random.default_rng(0)
    for rows in (12, 30, 200) * 4:
        y = {
            "counts": random.poisson(2, rows),
            "rare events": random.random(rows) < 0.1,
            "signed": random.integers(-3, 4, rows),
            "steady": random.normal(1000, 0.3, rows).round(1),
            "smooth": np.sin(np.arange(rows) / 50).round(3),
        }[kind].astype(float)
        is_odd = random.random(rows) < random.choice([0.05, 0.2, 0.45])
        labels = [odd.format(n) if flag else "usual" for n, flag in enumerate(is_odd)]
        record = read(saved([["kind", "y"], *zip(labels, y.tolist(), strict=True)]), missing=("none",))
        assert record.y.tolist() == y.tolist()
