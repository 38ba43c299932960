"""A table with a row for each time and label, such as each shop's sales in each month."""

from dataclasses import replace

import numpy as np

from prequential_cli.jobs.overlap.by_time import times_name_rows
from prequential_cli.jobs.overlap.comparison import row_digests
from prequential_cli.jobs.overlap.rule import RULE
from prequential_cli.jobs.rows import StoredRows


def as_panel(old: StoredRows, new: StoredRows, labelled: list[bool]) -> tuple[StoredRows, StoredRows]:
    """Both with ids, if one label or all of them together tell apart the old rows of each time."""
    labels = np.flatnonzero(labelled).tolist()
    if not labels or old.times is None or len(old) < RULE.panel_rows or not old.is_held.all():
        return old, new
    times = len(np.unique(old.times))
    if times == len(old):
        return old, new
    choices = [[label] for label in labels]
    if len(labels) > 1:
        choices.append(labels)
    for columns in choices:
        panel = _with_ids(old, columns)
        cells = times * len(np.unique(np.asarray(panel.ids)))
        if RULE.panel_filled * cells <= len(old) <= cells and times_name_rows(panel):
            return panel, _with_ids(new, columns)
    return old, new


def _with_ids(rows: StoredRows, columns: list[int]) -> StoredRows:
    digests = row_digests([rows.x[:, column] for column in columns])
    return replace(rows, ids=(digests >> np.uint64(12)).astype(np.int64))  # few enough bits for a float
