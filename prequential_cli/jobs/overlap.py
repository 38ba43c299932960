"""Which rows of a file a model has been given before, and which of those the file corrects.

Where no two rows share a time, the time names the row. Otherwise a row that equals an old one may well be a
new observation, so rows count as old only when they match as a stretch that chance would not give, or when
rows hardly ever recur and many of the file's do.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from prequential_cli.arrays import Flags, Ints
from prequential_cli.jobs.comparison import Comparison
from prequential_cli.jobs.rows import StoredRows


@dataclass(frozen=True)
class OverlapRule:
    chance: float = 1e-5
    """A stretch is no accident if rows like the old ones would give it with less than this probability."""
    chance_of_file: float = 3e-3
    """The same, for a stretch that is a whole earlier file."""
    most_corrected: float = 0.15
    """The share of a file's old rows that may differ, and the file still be the same log."""
    few: int = 10
    """So few rows may be corrected by their times alone. So many equal rows show a reordered log."""
    shortest_file: int = 5
    """An earlier file of this many rows is known at the start of a new one, however common its rows."""
    repeated_times: float = 0.001
    """Times still name rows if this share of them repeat, as in the hour when clocks go back."""
    most_recurrence: float = 0.15
    """Beyond this share of old rows with a twin, a row's values do not identify it."""
    finalists: int = 20
    """The places where a stretch might begin are narrowed down to so many, then compared in full."""
    most_comparisons: float = 2e8
    """The narrowing down stops after so many pairs of rows."""


RULE = OverlapRule()


class Overlap(NamedTuple):
    """For each row of a file: the model's row that it repeats or corrects (−1 if new), and which it does.

    If `is_doubtful`, the corrected rows have the times of old rows, but may as well be other observations.
    `absent` counts old rows that a reordered copy of the log no longer has.
    """

    partners: Ints
    corrected: Flags
    is_doubtful: bool = False
    absent: int = 0

    @property
    def corrections(self) -> int:
        return int(np.count_nonzero(self.corrected))

    @property
    def repeats(self) -> int:
        return int(np.count_nonzero(self.partners >= 0)) - self.corrections

    @classmethod
    def none(cls, rows: int) -> "Overlap":
        return cls(np.full(rows, -1), np.zeros(rows, bool))


def find_overlap(old: StoredRows, new: StoredRows, labelled: list[bool], *, series: bool) -> Overlap:
    """`labelled` says which inputs hold labels."""
    both = Comparison(old, new, labelled)
    is_timed = _times_name_rows(old) and new.times is not None and not np.isnan(new.times).all()
    overlap = _by_time(both, series=series) if is_timed else _by_values(both)
    if old.digests is not None:
        # These rows' inputs are known only by digests, which all differ if the file was saved otherwise.
        rows = np.flatnonzero((overlap.partners >= 0) & ~old.is_held[overlap.partners])
        differs = old.digests[overlap.partners[rows]] != both.new_digests[rows]
        if np.count_nonzero(differs) <= min(RULE.most_corrected * len(rows), RULE.few):
            overlap.corrected[rows[differs]] = True
    return overlap


def _keys(rows: StoredRows) -> np.ndarray:
    """Complex numbers, which sort by id and then by time."""
    keys = np.zeros(len(rows), complex)
    keys.real = 0 if rows.ids is None else rows.ids
    keys.imag = np.nan_to_num(np.asarray(rows.times), nan=np.inf)
    return keys


def _is_alone(keys: np.ndarray) -> Flags:
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return (counts[which] == 1) & np.isfinite(keys)


def _times_name_rows(rows: StoredRows) -> bool:
    if rows.times is None:
        return False
    keys = _keys(rows)
    keys = keys[np.isfinite(keys)]
    return 2 * len(keys) > len(rows) and len(keys) - len(np.unique(keys)) <= RULE.repeated_times * len(keys)


def _by_time(both: Comparison, *, series: bool) -> Overlap:
    old_keys = _keys(both.old)
    new_keys = _keys(both.new)
    order = np.argsort(old_keys)
    places = np.searchsorted(old_keys[order], new_keys)
    at, before = (order[np.clip(places - step, 0, len(order) - 1)] for step in (0, 1))
    is_named = _is_alone(new_keys) & (old_keys[at] == new_keys) & _is_alone(old_keys)[at]
    rows = np.arange(len(new_keys))
    partners = np.where(is_named, at, -1)
    corrected = is_named & ~both.equal(at, rows)

    # A time that is repeated, missing or cut short names no row, so then the values must agree too.
    is_near = (
        np.isinf(new_keys) | both.equal(at, rows) | both.equal(before, rows) | (old_keys[at] == new_keys)
    )
    unnamed = np.flatnonzero(is_near & ~is_named)
    partners[unnamed] = both.partners(_free(both, partners), unnamed)

    changed = both.share_changed(partners[corrected], rows[corrected])
    conflicts = np.count_nonzero(changed)
    if conflicts <= RULE.most_corrected * np.count_nonzero(partners >= 0):
        return Overlap(partners, corrected)
    if _counts_from_zero(both.new):
        return Overlap.none(len(rows))
    is_plain = conflicts <= RULE.few and (series or changed.max() <= 0.5)
    return Overlap(partners, corrected, is_doubtful=not is_plain)


def _counts_from_zero(rows: StoredRows) -> bool:
    """Whether the times are those of one run of an experiment, which another run may share."""
    times = np.asarray(rows.times)
    return not rows.dated and len(times) > 1 and abs(times[0]) <= 1.5 * (times[1] - times[0])


def _free(both: Comparison, partners: Ints) -> Ints:
    is_free = np.ones(len(both.old), bool)
    is_free[partners[partners >= 0]] = False
    return np.flatnonzero(is_free)


def _by_values(both: Comparison) -> Overlap:
    overlap = Overlap.none(len(both.new))
    edges = np.flatnonzero(np.diff(both.old.files, prepend=-1, append=-1))  # of the earlier files
    starts = np.arange(len(both.old))
    done = 0
    while done < len(both.new) and (found := _stretch(both, done, starts, edges)):
        start, equal = found
        overlap.partners[done : done + len(equal)] = start + np.arange(len(equal))
        overlap.corrected[done : done + len(equal)] = ~equal
        done += len(equal)
        starts = edges[:-1][edges[:-1] > start + len(equal)]  # the log may go on in a later file

    free = _free(both, overlap.partners)
    rest = np.arange(done, len(both.new))
    if min(len(free), len(rest)) < RULE.few or both.recurrence > RULE.most_recurrence:
        return overlap
    partners = both.partners(free, rest)
    paired = np.count_nonzero(partners >= 0)
    by_chance = both.recurrence * len(rest)
    if paired < RULE.few + by_chance + 5 * math.sqrt(by_chance) + by_chance / 2:
        return overlap
    overlap.partners[rest] = partners
    absent = len(free) - int(paired)
    return overlap._replace(absent=absent if absent <= paired else 0)


def _stretch(both: Comparison, first: int, starts: Ints, edges: Ints) -> tuple[int, Flags] | None:
    """The old row at which the new rows from `first` begin to repeat old ones, and which of them are equal.

    The stretch must run to the end of the file or of an earlier file.
    """
    best = None
    for start in _likely_starts(both, first, starts, edges):
        steps = np.arange(min(len(both.old) - start, len(both.new) - first))
        equal = both.equal(start + steps, first + steps)
        lengths = np.union1d(edges[(edges > start) & (edges < start + len(steps))] - start, [len(steps)])
        matches = np.cumsum(equal)[lengths - 1]
        misses = lengths - matches
        ends_file = np.isin(start + lengths, edges)
        places = np.where(ends_file, len(edges) - 1, len(both.old))  # at which chance could have put it
        chance = bdtr(misses, lengths, 1 - both.coincidence) * places
        is_sure = chance < RULE.chance
        if start in edges:
            is_last_again = (start == edges[-2]) & (lengths == len(both.new))
            is_telling = (lengths >= RULE.shortest_file) | (chance < RULE.chance_of_file)
            is_sure |= ends_file & (misses == 0) & (is_telling | is_last_again)
        is_sure &= misses <= np.maximum(RULE.most_corrected * (1 - both.coincidence) * lengths, lengths > 3)
        scores = np.where(is_sure, matches - misses, 0)
        if scores.max() > (best[0] if best else 0):
            best = scores.max(), int(start), equal[: lengths[scores.argmax()]]
    return best and best[1:]


def _likely_starts(both: Comparison, first: int, starts: Ints, edges: Ints) -> Ints:
    """Compare row after row at every start, dropping those that miss too often, until few are left."""
    alive = np.arange(len(starts))
    misses = np.zeros(len(starts), int)
    matches = np.zeros(len(starts), int)  # up to the last place where a stretch could end
    is_edge = np.isin(np.arange(len(both.old) + 1), edges)
    step = 0
    comparisons = 0
    while (
        len(alive) > RULE.finalists and first + step < len(both.new) and comparisons < RULE.most_comparisons
    ):
        misses[alive] += ~both.equal(starts[alive] + step, np.full(len(alive), first + step))
        comparisons += len(alive) + 1000
        step += 1
        allowed = RULE.most_corrected * (1 - both.coincidence) * step
        ending = alive[is_edge[starts[alive] + step] & (misses[alive] <= allowed)]
        matches[ending] = step - misses[ending]
        alive = alive[(misses[alive] <= 2 + allowed) & (starts[alive] + step < len(both.old))]
    leading = alive[np.lexsort((~is_edge[starts[alive]], misses[alive]))[: RULE.finalists]]
    ended = np.argsort(-matches, kind="stable")[: min(RULE.finalists, np.count_nonzero(matches))]
    # The first file and the last are always tried, however their first rows were corrected.
    return np.union1d(starts[np.union1d(leading, ended)], np.intersect1d(starts, edges[[0, -2]]))
