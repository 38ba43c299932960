"""Where no two rows share a time, the time names the row."""

import numpy as np

from prequential_cli.arrays import Flags
from prequential_cli.jobs.overlap.comparison import Comparison
from prequential_cli.jobs.overlap.rule import RULE, Overlap
from prequential_cli.jobs.rows import StoredRows


def times_name_rows(rows: StoredRows) -> bool:
    if rows.times is None:
        return False
    keys = _keys(rows)
    keys = keys[np.isfinite(keys)]
    return 2 * len(keys) > len(rows) and len(keys) - len(np.unique(keys)) <= RULE.repeated_times * len(keys)


def by_time(both: Comparison, *, series: bool) -> Overlap:
    old_keys = _keys(both.old)
    new_keys = _keys(both.new)
    order = np.argsort(old_keys)
    places = np.searchsorted(old_keys[order], new_keys)
    at, before = (order[np.clip(places - step, 0, len(order) - 1)] for step in (0, 1))
    is_known = (old_keys[at] == new_keys) & _is_alone(old_keys)[at]
    is_named = is_known & _is_alone(new_keys)
    rows = np.arange(len(new_keys))
    is_equal = both.equal(at, rows)
    partners = np.where(is_named, at, -1)
    corrected = is_named & ~is_equal

    # A time that is repeated, missing or cut short names no row, so then the values must agree too.
    is_near = np.isinf(new_keys) | is_equal | both.equal(before, rows) | (old_keys[at] == new_keys)
    unnamed = np.flatnonzero(is_near & ~is_named)
    partners[unnamed] = both.partners(np.flatnonzero(both.is_free(partners)), unnamed)

    # Further rows at known times are copies, as when two exports are joined, unless many of them differ.
    further = np.flatnonzero(is_known & (partners < 0))
    copies = further[is_equal[further]]
    if len(copies) >= (1 - RULE.misfits) * len(further):
        partners[copies] = at[copies]
    beside = int(np.count_nonzero(partners[further] < 0))

    changed = both.share_changed(partners[corrected], rows[corrected])
    conflicts = np.count_nonzero(changed)
    if conflicts <= RULE.misfits * np.count_nonzero(partners >= 0):
        return Overlap(partners, corrected, beside=beside)
    if _counts_from_zero(both.new):
        return Overlap.none(len(rows))
    is_plain = conflicts <= RULE.few and (series or changed.max() <= 0.5)
    return Overlap(partners, corrected, is_doubtful=not is_plain, beside=beside)


def _counts_from_zero(rows: StoredRows) -> bool:
    """Whether the times are those of one run of an experiment, which another run may share."""
    times = np.asarray(rows.times)
    return not rows.dated and len(times) > 1 and abs(times[0]) <= 1.5 * (times[1] - times[0])


def _keys(rows: StoredRows) -> np.ndarray:
    """Complex numbers, which sort by id and then by time."""
    keys = np.zeros(len(rows), complex)
    keys.real = 0 if rows.ids is None else rows.ids
    keys.imag = np.nan_to_num(np.asarray(rows.times), nan=np.inf)
    return keys


def _is_alone(keys: np.ndarray) -> Flags:
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return (counts[which] == 1) & np.isfinite(keys)
