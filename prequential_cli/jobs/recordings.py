"""Users' files as one series, in which each file is a recording of its own."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prequential_cli.dynamics.series import Series
from prequential_cli.errors import InputError
from prequential_cli.tables.options import TableOptions
from prequential_cli.tables.reader import read_table
from prequential_cli.tables.records import Record, choose


class Recordings(NamedTuple):
    series: Series
    signals: Sequence[str]  # the names of the outputs and the inputs
    account: Sequence[str]  # where the series came from, in words


def read_recordings(
    paths: Sequence[Path], target: str, inputs: str | Sequence[str] | None, reading: TableOptions
) -> Recordings:
    """The first file settles the columns, and the others are matched to it by name."""
    for position, path in enumerate(paths):
        if path.resolve() in [earlier.resolve() for earlier in paths[:position]]:
            raise InputError(f"{path} is given twice.")
    first = choose(read_table(paths[0], reading.expecting(target, inputs)), target, inputs, series=True)
    others = [
        choose(
            read_table(path, reading.expecting(first.targets, first.inputs)),
            first.targets,
            first.inputs,
            series=True,
        )
        for path in paths[1:]
    ]
    records = [first, *others]
    account = list(dict.fromkeys(line for record in records for line in record.account))
    return Recordings(series_of(*records), [*first.targets, *first.inputs], account)


def series_of(*records: Record) -> Series:
    return Series.joined(
        [
            Series(
                np.column_stack([each.ys, each.x]), np.diff(each.segments, prepend=-1) != 0, len(each.targets)
            )
            for each in records
        ]
    )
