"""Which rows of a file a model has already learned.

A row that equals an old one may be a new observation, so one match proves nothing. Rows are skipped
when they match as a stretch that chance would not give, or when the file is plainly an old one, edited.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.tables.records import Record

Digests = NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)
_CHANCE = 1e-6
"""A match is no accident if its probability, for rows drawn like the old ones, is under this."""
_SHORTEST_FILE = 5
"""An earlier file of this many rows is recognised at the start of a new one, however common its rows."""
_MOSTLY = 0.85
_FEWEST_TO_COMPARE = 20


class Ledger(NamedTuple):
    """A digest and the time (NaN if none) of every row given so far, and a digest of each file as a whole."""

    digests: Digests
    times: Floats
    file_digests: Digests
    file_lengths: Ints

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0, np.uint64), np.empty(0), np.empty(0, np.uint64), np.empty(0, np.int64))

    @classmethod
    def of(cls, record: Record) -> Self:
        digests = np.zeros(len(record.y), np.uint64)
        for values in (record.y, *record.x.T):
            digests = _mixed(digests, values)
        times = np.full(len(digests), np.nan) if record.times is None else record.times
        return cls(digests, times, _running_digests(digests)[-1:], np.array([len(digests)]))

    def including(self, file: "Ledger", fresh: Flags) -> "Ledger":
        added = file._replace(digests=file.digests[fresh], times=file.times[fresh])
        return Ledger._make(map(np.concatenate, zip(self, added, strict=True)))

    def fresh_rows(self, file: "Ledger") -> Flags:
        """The rows of `file` that have not been given before."""
        old, new = self.digests, file.digests
        is_timed = not (np.isnan(self.times).all() or np.isnan(file.times).all())
        if is_timed:
            old, new = _mixed(old, self.times), _mixed(new, file.times)
        counts = _occurrences(new, old)
        if not counts.any():
            return counts == 0
        recurrence = (len(old) - len(np.unique(old)) + 1) / len(old)
        is_shared = np.count_nonzero(counts) >= _MOSTLY * max(min(len(old), len(new)), _FEWEST_TO_COMPARE)
        if (is_shared and recurrence < 1 - _MOSTLY) or (is_timed and self._shares_clock(file, counts)):
            return _ranks(new) >= counts  # the old rows, perhaps reordered or with a few corrected
        # The probability of each row is judged from its other appearances, and from how often any row recurs.
        chance = np.cumsum(np.log(np.maximum(counts - 1, recurrence) / len(old)))
        known = max(_overlap(old, new, chance), self._earlier_file(file, counts, chance))
        if not known and len(new) >= len(old) >= _FEWEST_TO_COMPARE:
            corrected = new[: len(old)] != old
            if corrected.mean() < (1 - _MOSTLY) * (1 - counts.max() / len(old)):
                return np.append(corrected, np.ones(len(new) - len(old), bool))
        return np.arange(len(new)) >= known

    def _shares_clock(self, file: "Ledger", counts: Ints) -> bool:
        """Whether a time names a row: none recurs, and the files are not runs that each start at 0."""
        is_unique = len(np.unique(self.times)) == len(self.times)
        return is_unique and np.count_nonzero(counts) >= _MOSTLY * np.isin(file.times, self.times).sum()

    def _earlier_file(self, file: "Ledger", counts: Ints, chance: Floats) -> int:
        """The length of the longest earlier file with which this one begins."""
        running, lengths = _running_digests(file.digests), np.minimum(self.file_lengths, len(counts))
        begins = (running[lengths] == self.file_digests) & (np.cumprod(counts > 0)[lengths - 1] == 1)
        is_sure = (lengths >= _SHORTEST_FILE) | (chance[lengths - 1] < np.log(_CHANCE) / 2)
        is_sure[-1] |= lengths[-1] == len(counts)  # the same command again
        return int(lengths[begins & is_sure].max(initial=0))


def _overlap(old: Digests, new: Digests, chance: Floats) -> int:
    """How many new rows, from the first, repeat the last old ones; all, if they are a stretch of the old."""
    running, opening, powers = _running_digests(old), _running_digests(new), _powers(len(old) + 1)
    starts = np.flatnonzero(old == new[0])
    lengths = np.minimum(len(old) - starts, len(new))
    matches = running[starts + lengths] - running[starts] == opening[lengths] * powers[starts]
    places = np.where(starts + lengths == len(old), 1, len(old))  # at which a chance match could have come
    is_sure = (chance[lengths - 1] + np.log(places) < np.log(_CHANCE)) & (lengths > 1)
    is_sure |= (starts == 0) & (lengths >= _SHORTEST_FILE)
    return int(lengths[matches & is_sure].max(initial=0))


def _mixed(digests: Digests, values: Floats) -> Digests:
    """SplitMix64's finaliser, of the digests with the bits of `values` added."""
    mixed = digests * _ODD + np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def _powers(count: int) -> Digests:
    return np.cumprod(np.where(np.arange(count) > 0, _ODD, np.uint64(1)), dtype=np.uint64)


def _running_digests(digests: Digests) -> Digests:
    """Rabin and Karp's digest of the first 0, 1, 2, … rows."""
    return np.append(np.uint64(0), np.cumsum(digests * _powers(len(digests))))


def _occurrences(wanted: Digests, among: Digests) -> Ints:
    ordered, order = np.sort(among), np.argsort(wanted)
    counts = np.empty(len(wanted), np.int64)
    counts[order] = np.searchsorted(ordered, wanted[order], "right") - np.searchsorted(ordered, wanted[order])
    return counts


def _ranks(digests: Digests) -> Ints:
    """For each row, how many equal rows come before it."""
    order = np.argsort(digests, kind="stable")
    ranks = np.empty(len(digests), np.int64)
    ranks[order] = np.arange(len(digests)) - np.searchsorted(digests[order], digests[order])
    return ranks
