"""A row that equals an old one may be a new observation, so matches count only if chance gives fewer."""

import math

import numpy as np
from scipy.special import bdtr, betainc, gammainc

from prequential_cli.arrays import Flags, Ints
from prequential_cli.jobs.overlap.comparison import Comparison
from prequential_cli.jobs.overlap.rule import RULE, Overlap

# The effort of the search for a stretch: the starts that are compared in full, and the pairs of rows before.
_FINALISTS = 20
_MOST_COMPARISONS = 2e8


def by_values(both: Comparison) -> Overlap:
    return _in_any_order(both, in_order(both))


def in_order(both: Comparison) -> Overlap:
    """The file's first rows, as far as they repeat stretches of old rows."""
    overlap = Overlap.none(len(both.new))
    edges = np.flatnonzero(np.diff(both.old.files, prepend=-1, append=-1))  # of the earlier files
    starts = np.arange(len(both.old))
    done = 0
    while done < len(both.new) and len(starts):
        start, is_equal = _best_stretch(both, done, starts, edges)
        if not len(is_equal):
            break
        overlap.partners[done : done + len(is_equal)] = start + np.arange(len(is_equal))
        overlap.corrected[done : done + len(is_equal)] = ~is_equal
        done += len(is_equal)
        starts = edges[:-1][edges[:-1] > start + len(is_equal)]  # the log may go on in a later file
        starts = np.union1d(starts, _copied_starts(both, done))
    return overlap


def _copied_starts(both: Comparison, row: int) -> Ints:
    """Where the file may go back among the old rows, as it does if two exports were joined."""
    if row == len(both.new):
        return np.empty(0, int)
    equal = np.flatnonzero(both.equal(np.arange(len(both.old)), np.full(len(both.old), row)))
    is_telling = len(equal) and both.coincidence < RULE.chance and both.recurrence <= RULE.misfits
    return equal if is_telling else equal[:0]


def _best_stretch(both: Comparison, first: int, starts: Ints, edges: Ints) -> tuple[int, Flags]:
    earliest = int(starts[0])
    stretches = {earliest: _stretch(both, earliest, first, edges)}
    # A log that has only grown repeats every old row, which no other start can better.
    if np.count_nonzero(stretches[earliest]) < len(both.old) - earliest:
        others = np.setdiff1d(_likely_starts(both, first, starts, edges), earliest).tolist()
        stretches |= {start: _stretch(both, start, first, edges) for start in others}
    return max(stretches.items(), key=lambda item: np.where(item[1], 1, -1).sum())


def _stretch(both: Comparison, start: int, first: int, edges: Ints) -> Flags:
    """Which of the new rows from `first` equal the old ones from `start`, as far as they repeat them.

    A stretch runs to the end of the file or of an earlier file. It is empty if chance could have given it.
    """
    steps = np.arange(min(len(both.old) - start, len(both.new) - first))
    is_equal = both.equal(start + steps, first + steps)
    lengths = np.union1d(edges[(edges > start) & (edges < start + len(steps))] - start, [len(steps)])
    misses = np.cumsum(~is_equal)[lengths - 1]
    ends_file = np.isin(start + lengths, edges)
    places = np.where(ends_file, len(edges) - 1, len(both.old))  # at which chance could have put it
    is_sure = bdtr(misses, lengths, 1 - both.coincidence) * places < RULE.chance
    is_sure &= misses <= np.maximum(RULE.misfits * (1 - both.coincidence) * lengths, lengths >= RULE.few)
    is_whole_file = ends_file & (misses == 0) & (start in edges)
    is_sure |= is_whole_file & (lengths >= RULE.few)
    if start == edges[-2]:  # the last file may be given again, or have grown, however short it was
        is_sure |= is_whole_file & ((lengths == len(both.new)) | (both.recurrence <= RULE.misfits))
    scores = np.where(is_sure, lengths - 2 * misses, 0)
    return is_equal[: lengths[scores.argmax()] if scores.max() > 0 else 0]


def _likely_starts(both: Comparison, first: int, starts: Ints, edges: Ints) -> Ints:
    """Compare row after row at every start, dropping those that miss too often, until few are left."""
    alive = np.arange(len(starts))
    misses = np.zeros(len(starts), int)
    matches = np.zeros(len(starts), int)  # up to the last place where a stretch could end
    is_edge = np.isin(np.arange(len(both.old) + 1), edges)
    step = 0
    comparisons = 0
    while len(alive) > _FINALISTS and first + step < len(both.new) and comparisons < _MOST_COMPARISONS:
        misses[alive] += ~both.equal(starts[alive] + step, np.full(len(alive), first + step))
        comparisons += len(alive) + 1000
        step += 1
        allowed = RULE.misfits * (1 - both.coincidence) * step
        ending = alive[is_edge[starts[alive] + step] & (misses[alive] <= allowed)]
        matches[ending] = step - misses[ending]
        alive = alive[(misses[alive] <= 2 + allowed) & (starts[alive] + step < len(both.old))]
    leading = alive[np.lexsort((~is_edge[starts[alive]], misses[alive]))[:_FINALISTS]]
    ended = np.argsort(-matches, kind="stable")[: min(_FINALISTS, np.count_nonzero(matches))]
    # The first file and the last are always tried, however their first rows were corrected.
    return np.union1d(starts[np.union1d(leading, ended)], np.intersect1d(starts, edges[[0, -2]]))


def _in_any_order(both: Comparison, ordered: Overlap) -> Overlap:
    """`ordered`, with those of the other rows that equal old ones, if far more do than chance would give."""
    free = np.flatnonzero(both.is_free(ordered.partners))
    rest = np.flatnonzero(ordered.partners < 0)
    if not len(free) or not len(rest) or both.recurrence == 1:
        return ordered
    found = both.partners(free, rest)
    paired = int(np.count_nonzero(found >= 0))
    unpaired = len(rest) - paired
    if not paired or both.recurrence * unpaired > RULE.misfits * (1 - both.recurrence) * paired:
        return ordered
    partners = ordered.partners.copy()
    partners[rest] = found
    # By chance, a pair of equal rows is as likely to be any pair, within the files or across them.
    within = both.recurrence * len(both.old) / 2 + len(rest) - len(np.unique(both.new_digests[rest]))
    share_across = len(free) * len(rest) / math.comb(len(both.old) + len(rest), 2)
    if paired < RULE.few or betainc(paired, within + 1, share_across) > RULE.chance:
        is_sure = gammainc(paired, _expected_in_place(both, rest, found)) < RULE.chance
        return ordered._replace(partners=partners) if is_sure else ordered._replace(alike=paired)
    places = _places_between(partners)
    is_changed = (partners < 0) & (places >= 0) & both.is_free(partners)[places]
    changed = int(np.count_nonzero(is_changed))
    absent = len(free) - paired - changed
    return Overlap(
        np.where(is_changed, places, partners),
        ordered.corrected | is_changed,
        is_doubtful=changed > RULE.misfits * (paired + changed),
        absent=absent if absent <= paired else 0,
    )


def _expected_in_place(both: Comparison, rows: Ints, partners: Ints) -> float:
    """How many of the `rows` chance would pair, if those with `partners` stand where an overlap would.

    That is at the old rows' own times; or, in a log saved newest first, at the end of the file.
    """
    paired = rows[partners >= 0]
    old = partners[partners >= 0]
    if both.old.times is not None and both.new.times is not None:
        if not np.isfinite(both.old.times[old] + both.new.times[paired]).all():
            return math.inf
        times = np.sort(both.old.times)
        after, before = (np.searchsorted(times, both.new.times[rows], side) for side in ("right", "left"))
        rivals = np.maximum(after - before, partners >= 0)
        return max(both.coincidence * rivals.sum(), both.recurrence * np.count_nonzero(rivals))
    starts = np.flatnonzero(np.diff(both.old.files, prepend=-1))
    is_tail = paired[0] == len(both.new) - len(paired) and old[0] in starts and (np.diff(old) == 1).all()
    return both.coincidence * len(starts) if is_tail else math.inf


def _places_between(partners: Ints) -> Ints:
    """The old row in whose place each row stands, if the paired rows on both sides agree on it; else −1."""
    rows = np.arange(len(partners))
    paired = np.flatnonzero(partners >= 0)
    shifts = partners[paired] - paired
    following = np.searchsorted(paired, rows).clip(1, len(paired) - 1)
    is_between = (paired[0] < rows) & (rows < paired[-1]) & (shifts[following - 1] == shifts[following])
    return np.where(is_between, rows + shifts[following], -1)
