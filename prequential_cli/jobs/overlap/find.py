"""Rows are known by their time where that names them, and otherwise by their values."""

from dataclasses import replace

import numpy as np

from prequential_cli.jobs.overlap.by_time import by_time, times_name_rows
from prequential_cli.jobs.overlap.by_values import by_values, in_order
from prequential_cli.jobs.overlap.comparison import Comparison
from prequential_cli.jobs.overlap.panel import as_panel
from prequential_cli.jobs.overlap.rule import RULE, Overlap
from prequential_cli.jobs.rows import StoredRows


def find_overlap(old: StoredRows, new: StoredRows, labelled: list[bool], *, series: bool) -> Overlap:
    """`labelled` says which inputs hold labels."""
    old, new = as_panel(old, new, labelled)
    both = Comparison(old, new, labelled)
    is_timed = times_name_rows(old) and new.times is not None and not np.isnan(new.times).all()
    overlap = by_time(both, series=series) if is_timed else by_values(both)
    if old.times is not None and new.times is not None and 2 * overlap.repeats < min(len(old), len(new)):
        overlap = _at_other_times(Comparison(replace(old, times=None), new, labelled), overlap)
    if not is_timed and not (overlap.partners >= 0).any():
        overlap = _with_other_inputs(old, new) or overlap
    if old.digests is not None:
        # These rows' inputs are known only by digests, which all differ if the file was saved otherwise.
        rows = np.flatnonzero((overlap.partners >= 0) & ~old.is_held[overlap.partners])
        differs = old.digests[overlap.partners[rows]] != both.new_digests[rows]
        if np.count_nonzero(differs) <= min(RULE.misfits * len(rows), RULE.few):
            overlap.corrected[rows[differs]] = True
    return overlap


def _at_other_times(untimed: Comparison, timed: Overlap) -> Overlap:
    """A log may be saved again in another zone, or with dates alone. Rows that often recur cannot show it."""
    found = in_order(untimed)
    is_shifted = found.repeats >= max(RULE.few, 2 * timed.repeats) and untimed.recurrence <= RULE.recurring
    return found._replace(is_shifted=True) if is_shifted else timed


def _with_other_inputs(old: StoredRows, new: StoredRows) -> Overlap | None:
    """Old targets, in their order, show a log of which some input was since recoded or converted."""
    old, new = (replace(rows, x=rows.x[:, :0], weights=None, digests=None) for rows in (old, new))
    targets = Comparison(old, new, [])
    found = in_order(targets)
    # The inputs speak against it, so it takes twice the evidence.
    if found.repeats < RULE.few or len(old) * targets.coincidence**found.repeats > RULE.chance**2:
        return None
    return Overlap(found.partners, found.partners >= 0, is_doubtful=True)
