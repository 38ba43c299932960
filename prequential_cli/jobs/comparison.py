"""Whether two rows are the same observation, though one may have been saved with fewer digits."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.rows import evenly_spread
from prequential_cli.jobs.rows import StoredRows

_SAMPLE = 1000
_ROUNDED = 0.55  # units of the last digit: half of one, and a little for having been rounded twice
_CUT = 0.999
_COARSEST = 0.1  # of a column's mean deviation: rounding is never taken to have moved a value further
_COARSEST_CONSTANT = 0.005  # of the value, in a column that has only one
_NEIGHBOURS = 8
_MINUTE = 60.0


class Digits(NamedTuple):
    """How finely a column was written: with at most so many decimals, and so many significant digits."""

    decimals: int
    significant: int

    @classmethod
    def of(cls, values: Floats) -> Self:
        values = values[evenly_spread(len(values), _SAMPLE)]
        values = values[np.isfinite(values) & (values != 0)]
        significant = 1 + _decimals(values / _power_of_ten(values))
        if significant > 9 and np.array_equal(values, np.clip(values, -1e38, 1e38).astype(np.float32)):
            significant = 6  # they have passed through single precision
        return cls(_decimals(values), min(significant, 14))

    def unit(self, values: Floats) -> Floats:
        """The worth of the last digit of each value."""
        return np.maximum(10.0**-self.decimals, _power_of_ten(values) * 10.0 ** (1 - self.significant))


def _decimals(values: Floats) -> int:
    for decimals in range(30):
        scaled = values * 10.0**decimals
        if (np.abs(scaled - np.round(scaled)) <= 1e-15 * np.abs(scaled)).all():
            return decimals
    return 300


def _power_of_ten(values: Floats) -> Floats:
    return 10.0 ** np.floor(np.log10(np.maximum(np.abs(values), 1e-300)))


class Paired(NamedTuple):
    """One column in the old rows and in the new.

    Two values agree if they are within `slack` units of the last digit or within `least`, but never if they
    are further apart than `most`.
    """

    old: Floats
    new: Floats
    digits: Digits
    slack: float
    most: float
    least: float = 0.0

    @classmethod
    def of(cls, old: Floats, new: Floats, *, exact: bool = False) -> Self:
        sample = old[evenly_spread(len(old), _SAMPLE)]
        sample = sample[np.isfinite(sample)]
        spread = np.abs(sample - sample.mean()).mean() if sample.size else 0.0
        size = np.abs(sample).max(initial=0.0)
        most = 0.0 if exact else max(_COARSEST * spread, _COARSEST_CONSTANT * size * (spread < 1e-12 * size))
        return cls(old, new, _coarser(old, new), slack=_ROUNDED, most=float(most))

    @classmethod
    def of_times(cls, old: Floats, new: Floats, *, dated: bool) -> Self:
        """A time that is saved with fewer digits is often cut short, and may lose its seconds."""
        steps = np.diff(np.unique(old[np.isfinite(old)]))
        step = float(np.median(steps)) if steps.size else 0.0
        digits = _coarser(old, new)
        in_minutes = dated and any(not (times[np.isfinite(times)] % _MINUTE).any() for times in (old, new))
        if dated:
            digits = digits._replace(significant=15)
        return cls(old, new, digits, slack=_CUT, most=_CUT * step, least=_CUT * _MINUTE * in_minutes)

    def tolerance(self, values: Floats) -> Floats:
        return np.minimum(np.maximum(self.slack * self.digits.unit(values), self.least), self.most)

    def agree(self, old_rows: Ints, new_rows: Ints) -> Flags:
        old, new = self.old[old_rows], self.new[new_rows]
        gaps = np.abs(old - new)
        agree = (old == new) | (np.isnan(old) & np.isnan(new))
        near = np.flatnonzero(~agree & (gaps <= self.most))
        agree[near] = gaps[near] <= self.tolerance(np.maximum(np.abs(old[near]), np.abs(new[near])))
        return agree

    def rounded(self) -> Floats:
        """The old values, as coarse as the comparison sees them."""
        width = 2 * self.tolerance(_power_of_ten(np.nan_to_num(self.old)))
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.where(width > 0, np.round(self.old / width) * width, self.old)


def _coarser(old: Floats, new: Floats) -> Digits:
    known = [Digits.of(values) for values in (old, new) if (np.abs(values) > 0).any()]
    return Digits(*np.min(known or [(15, 15)], axis=0).tolist())


class Comparison:
    """The rows of a model beside those of a file. `labelled` says which inputs hold labels."""

    def __init__(self, old: StoredRows, new: StoredRows, labelled: list[bool]) -> None:
        self.old = old
        self.new = new
        self.is_held = old.is_held
        self.targets = [Paired.of(*pair) for pair in zip(old.ys.T, new.ys.T, strict=True)]
        self.inputs = [
            Paired.of(a, b, exact=exact) for a, b, exact in zip(old.x.T, new.x.T, labelled, strict=True)
        ]
        if old.weights is not None and new.weights is not None:
            self.inputs.append(Paired.of(old.weights, new.weights))
        self.places: list[Paired] = []  # the columns that say where and when a row was observed
        if old.ids is not None and new.ids is not None:
            self.places.append(Paired.of(old.ids.astype(float), new.ids.astype(float), exact=True))
        if old.times is not None and new.times is not None:
            self.places.append(Paired.of_times(old.times, new.times, dated=old.dated))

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
        codes = self._codes([*self.targets, *self.places, *(self.inputs if self.is_held.all() else [])])
        counts = np.unique(codes, return_counts=True)[1].astype(float)
        anywhere = (counts @ (counts - 1) + 2) / (len(codes) * (len(codes) - 1) + 2)
        return max(float(anywhere), np.count_nonzero(codes[1:] == codes[:-1]) / len(codes))

    @cached_property
    def recurrence(self) -> float:
        """The probability that a new observation equals some old one, by Good and Turing's estimate."""
        codes = self._codes([*self.targets, *self.places, *self.inputs])
        codes = codes if self.old.digests is None else np.where(self.is_held, codes, self.old.digests)
        return 1 - np.count_nonzero(np.unique(codes, return_counts=True)[1] == 1) / len(codes)

    @cached_property
    def new_digests(self) -> NDArray[np.uint64]:
        return row_digests([*self.new.ys.T, *self.new.x.T])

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
        units = [float(own.tolerance(np.nanmax(np.abs(own.old), initial=0.0))) or 0.5 for own in columns]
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
        digests, wanted = self.old.digests[ordered], self.new_digests[new_rows]
        first = np.searchsorted(digests, wanted)
        places = (np.minimum(first + step, len(ordered) - 1) for step in range(_NEIGHBOURS))
        return [np.where(digests[place] == wanted, ordered[place], -1) for place in places]

    def _codes(self, columns: list[Paired]) -> NDArray[np.uint64]:
        return row_digests([own.rounded() for own in columns])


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
