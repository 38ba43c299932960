"""Whether two rows are the same observation, though one may have been saved with fewer digits."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.jobs.overlap.rounding import Files, Paired, PairedLabels, PairedTimes
from prequential_cli.jobs.rows import StoredRows

_FEWEST_TO_TELL = 20  # old rows: with fewer, a longer new file shows better how often rows recur
_RECENT = 2000  # old rows that show how often a column repeats a value
_NEIGHBOURS = 8  # equal rows that can be told apart by their number


class Comparison:
    """The rows of a model beside those of a file. `labelled` says which inputs hold labels."""

    def __init__(self, old: StoredRows, new: StoredRows, labelled: list[bool]) -> None:
        self.old = old
        self.new = new
        self.is_held = old.is_held
        files = Files.of(old.files), Files.of(np.zeros(len(new), int))
        self.targets = [Paired(a, b, files) for a, b in zip(old.ys.T, new.ys.T, strict=True)]
        kinds = [PairedLabels if is_labelled else Paired for is_labelled in labelled]
        self.inputs = [kind(a, b, files) for kind, a, b in zip(kinds, old.x.T, new.x.T, strict=True)]
        if old.weights is not None and new.weights is not None:
            self.inputs.append(Paired(old.weights, new.weights, files))
        self.places: list[Paired] = []  # the columns that say where and when a row was observed
        if old.ids is not None and new.ids is not None:
            self.places.append(PairedLabels(old.ids.astype(float), new.ids.astype(float), files))
        if old.times is not None and new.times is not None:
            self.places.append(PairedTimes(old.times, new.times, files, dated=old.dated))

    def equal(self, old_rows: Ints, new_rows: Ints) -> Flags:
        """Pair by pair. What is not known of an old row, its time or its inputs, cannot tell against it."""
        alive = np.arange(len(old_rows))
        for column in self.targets:
            alive = alive[column.agree(old_rows[alive], new_rows[alive])]
        for column in self.places:
            is_unknown = np.isnan(column.old[old_rows[alive]] + column.new[new_rows[alive]])
            alive = alive[is_unknown | column.agree(old_rows[alive], new_rows[alive])]
        for column in self.inputs:
            alive = alive[~self.is_held[old_rows[alive]] | column.agree(old_rows[alive], new_rows[alive])]
        equal = np.zeros(len(old_rows), bool)
        equal[alive] = True
        return equal

    def share_changed(self, old_rows: Ints, new_rows: Ints) -> Floats:
        """Of each old row's values, the share that the new row changes. To fill one in is no change."""
        columns = [*self.targets, *self.inputs]
        changed = sum(~(own.agree(old_rows, new_rows) | np.isnan(own.old[old_rows])) for own in columns)
        return np.asarray(changed) / len(columns)

    @cached_property
    def coincidence(self) -> float:
        """The probability that a new observation is `equal` to a given old one."""
        values = [*self.targets, *(self.inputs if self.is_held.all() else [])]
        codes = self._codes([*values, *self.places])
        if len(codes) < min(_FEWEST_TO_TELL, len(self.new)):
            codes = self.new_digests
        counted, has_ties = _agreement(codes)
        if has_ties:
            return counted
        # With no equal rows to count, the columns' own chances multiply (Fellegi and Sunter, 1969).
        return min(counted, math.prod(map(_column_agreement, values)))

    @cached_property
    def recurrence(self) -> float:
        """The probability that a new observation equals some old one, by Good and Turing's estimate."""
        codes = self._codes([*self.targets, *self.places, *self.inputs])
        codes = codes if self.old.digests is None else np.where(self.is_held, codes, self.old.digests)
        return 1 - np.count_nonzero(np.unique(codes, return_counts=True)[1] == 1) / len(codes)

    @cached_property
    def new_digests(self) -> NDArray[np.uint64]:
        return row_digests([*self.new.ys.T, *self.new.x.T])

    def is_free(self, partners: Ints) -> Flags:
        """Whether each old row is none of these `partners`."""
        is_free = np.ones(len(self.old), bool)
        is_free[partners[partners >= 0]] = False
        return is_free

    def partners(self, old_rows: Ints, new_rows: Ints) -> Ints:
        """For each of `new_rows`, an equal one of `old_rows`, or −1. No old row is taken twice."""
        partners = np.full(len(new_rows), -1)
        is_free = np.ones(len(self.old), bool)
        held = self.is_held[old_rows]
        offers = [*self._nearest(old_rows[held], new_rows), *self._same_digest(old_rows[~held], new_rows)]
        for offered in offers:
            asking = np.flatnonzero((partners < 0) & (offered >= 0))
            asking = asking[is_free[offered[asking]] & self.equal(offered[asking], new_rows[asking])]
            taken, first = np.unique(offered[asking], return_index=True)
            partners[asking[first]] = taken
            is_free[taken] = False
        return partners

    def _nearest(self, old_rows: Ints, new_rows: Ints) -> Ints:
        """The nearest old rows within rounding of each new one, of shape (neighbours, new rows)."""
        if not (len(old_rows) and len(new_rows)):
            return np.empty((0, len(new_rows)), int)
        from scipy.spatial import KDTree

        timed = [own for own in self.places if not np.isnan(own.old).all()]
        columns = [*self.targets, *timed, *self.inputs]
        units = [own.widest or 0.5 for own in columns]
        old = np.column_stack([own.old[old_rows] / unit for own, unit in zip(columns, units, strict=True)])
        new = np.column_stack([own.new[new_rows] / unit for own, unit in zip(columns, units, strict=True)])
        old, new = (
            np.nan_to_num(points, copy=False, nan=1e30, posinf=1e30, neginf=-1e30) for points in (old, new)
        )
        tree = KDTree(old, balanced_tree=False)
        found = tree.query(new, k=_NEIGHBOURS, distance_upper_bound=1.01 * len(columns) ** 0.5)[1]
        return np.append(old_rows, -1)[found.T]

    def _same_digest(self, old_rows: Ints, new_rows: Ints) -> list[Ints]:
        if self.old.digests is None or not len(old_rows):
            return []
        ordered = old_rows[np.argsort(self.old.digests[old_rows])]
        digests = self.old.digests[ordered]
        wanted = self.new_digests[new_rows]
        first = np.searchsorted(digests, wanted)
        places = (np.minimum(first + step, len(ordered) - 1) for step in range(_NEIGHBOURS))
        return [np.where(digests[place] == wanted, ordered[place], -1) for place in places]

    def _codes(self, columns: list[Paired]) -> NDArray[np.uint64]:
        """Equal for equal old rows. The first column alone tells most of them apart."""
        codes = row_digests([columns[0].rounded(slice(None))])
        _, which, counts = np.unique(codes, return_inverse=True, return_counts=True)
        alike = np.flatnonzero(counts[which] > 1)
        codes[alike] = row_digests([own.rounded(alike) for own in columns])
        return codes


def _agreement(codes: NDArray[np.uint64]) -> tuple[float, bool]:
    """The probability that two codes are equal, at least that of neighbours; and whether any are."""
    counts = np.unique(codes, return_counts=True)[1].astype(float)
    anywhere = (counts @ (counts - 1) + 2) / (len(codes) * (len(codes) - 1) + 2)
    in_turn = np.count_nonzero(codes[1:] == codes[:-1]) / len(codes)
    return max(float(anywhere), in_turn), len(counts) < len(codes)


def _column_agreement(column: Paired) -> float:
    """If no two values are equal, the nearest two show how much rarer that is than it can be counted."""
    values = column.rounded(slice(-_RECENT, None))
    counted, has_ties = _agreement(row_digests([values]))
    gaps = np.diff(np.sort(values[np.isfinite(values)]))
    if has_ties or not (gaps.size and column.widest):
        return counted
    return counted * min(2 * column.widest / gaps.min(), 1)


def row_digests(columns: list[Floats]) -> NDArray[np.uint64]:
    """A digest of each row, by SplitMix64's finaliser. Saved models hold these, so it must not change."""
    digests = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        digests *= np.uint64(0x9E3779B97F4A7C15)
        digests += np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            digests ^= digests >> np.uint64(shift)
            digests *= np.uint64(factor)
        digests ^= digests >> np.uint64(31)
    return digests
