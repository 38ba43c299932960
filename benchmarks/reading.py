"""Reading a million rows, finding their form, beside pandas that is told it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
import polars as pl

from benchmarks.commands_on_tables import LARGE, friedman
from benchmarks.measure import best_time, print_table, scratch
from prequential_cli.tables.options import TableOptions
from prequential_cli.tables.reader import read_table
from prequential_cli.tables.records import choose


def forms() -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each form's name, its text, and what pandas is told."""
    table = friedman(LARGE)
    row = pl.int_range(LARGE)
    dated = table.with_columns(x1=pl.datetime(2024, 1, 1) + pl.duration(minutes=row))
    labelled = table.with_columns(x1=pl.format("site {}", row % 50))
    gappy = table.select(pl.when(pl.all().hash() % 20 > 0).then(pl.all()))
    aligned = table.select(pl.concat_str(pl.all().cast(str).str.pad_start(11)).alias(" ".join(table.columns)))
    yield "commas", table.write_csv(), {}
    yield "Windows line ends", table.write_csv(line_terminator="\r\n"), {}
    yield "a title in UTF-8", "Größe in µm\n\n" + table.write_csv(), {"skiprows": 2}
    yield "5% NA", gappy.write_csv(null_value="NA"), {}
    yield "quoted labels", labelled.write_csv(quote_style="non_numeric"), {}
    yield "decimal commas", table.write_csv(separator=";", decimal_comma=True), {"sep": ";", "decimal": ","}
    yield "single spaces", table.write_csv(separator=" "), {"sep": r"\s+"}
    yield "aligned spaces", aligned.write_csv(), {"sep": r"\s+"}
    for name, form in {"ISO times": "%Y-%m-%d %H:%M:%S", "day-first times": "%d/%m/%Y %H:%M"}.items():
        yield name, dated.write_csv(datetime_format=form), {"parse_dates": ["x1"], "date_format": form}


def main() -> None:
    rows = []
    with scratch() as folder:
        path = folder / "table.csv"
        for name, text, told in forms():
            path.write_bytes(text.encode())
            ours = best_time(lambda: choose(read_table(path, TableOptions().expecting("y")), "y"), repeats=5)
            peer = best_time(partial(pd.read_csv, path, **told), repeats=5)
            rows.append([name, ours, peer, ours / peer])
    columns = ["form", "ours, finding the form (s)", "pandas, told the form (s)", "ratio"]
    print_table(f"Reading {LARGE:,} rows of 11 columns into arrays", columns, rows)


if __name__ == "__main__":
    main()
