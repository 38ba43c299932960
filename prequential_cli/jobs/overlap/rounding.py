"""Whether two numbers are the same, though one may have been saved with fewer digits."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.rows import evenly_spread, row_sampler

_MOST_DECIMALS = 30
_MINUTE = 60.0


@dataclass(frozen=True)
class Rounding:
    sample: int = 300
    """The digits of a file's column are judged from so many values."""
    rounded: float = 0.55
    """In units of the last digit: half of one, and a little for having been rounded twice."""
    cut: float = 0.999
    """Times are cut short more often than they are rounded."""
    fewest: int = 20
    """So many values with few digits show that a file was rounded. Fewer may just be round, and then"""
    coarsest: float = 0.1
    """rounding is taken to move a value by at most this share of the column's mean deviation."""


ROUNDING = Rounding()


class Files(NamedTuple):
    """The file of each row, how many files there are, and a sample of the rows of each."""

    numbers: Ints
    total: int
    sampled: Ints

    @classmethod
    def of(cls, numbers: Ints) -> Self:
        sizes = np.bincount(numbers)
        is_sampled = row_sampler().random(len(numbers)) * sizes[numbers] < ROUNDING.sample
        return cls(numbers, len(sizes), np.flatnonzero(is_sampled))


class Digits(NamedTuple):
    """How finely each of some files wrote a column: with at most so many decimals and significant digits."""

    decimals: Ints
    significant: Ints

    @classmethod
    def of(cls, values: Floats, files: Files) -> Self:
        rows = files.sampled[np.isfinite(values[files.sampled]) & (values[files.sampled] != 0)]
        values = values[rows]

        def most(each: Ints) -> Ints:
            found = np.full(files.total, -1)
            np.maximum.at(found, files.numbers[rows], each)
            return np.where(found < 0, 10 * _MOST_DECIMALS, found)

        significant = np.minimum(most(1 + _decimals(values / _power_of_ten(values))), 14)
        is_single = most((values != np.clip(values, -1e38, 1e38).astype(np.float32)).astype(int)) == 0
        is_erased = np.bincount(files.numbers[rows], minlength=files.total) == 0  # all rounded to 0, perhaps
        decimals = np.where(is_erased, 0, most(_decimals(values)))
        return cls(decimals, np.where(is_single & (significant > 9), 6, significant))

    def unit(self, values: Floats, files: Ints | int) -> Floats:
        """The worth of the last digit of each value."""
        by_significance = _power_of_ten(values) * 10.0 ** (1 - self.significant[files])
        return np.maximum(10.0 ** -self.decimals[files], by_significance)


def _decimals(values: Floats) -> Ints:
    scaled = np.minimum(np.abs(values), 1e20) * 10.0 ** np.arange(_MOST_DECIMALS)[:, None]
    is_whole = np.abs(scaled - np.round(scaled)) <= 1e-15 * scaled
    return np.where(is_whole.any(axis=0), is_whole.argmax(axis=0), 10 * _MOST_DECIMALS)


def _power_of_ten(values: Floats) -> Floats:
    return 10.0 ** np.floor(np.log10(np.maximum(np.abs(values), 1e-300)))


class Paired:
    """One column of numbers, in a model's rows and in a new file's. `files` are those of each."""

    def __init__(self, old: Floats, new: Floats, files: tuple[Files, Files]) -> None:
        old_files, new_file = files
        self.old = old
        self.files = old_files.numbers
        self.new = new
        self.old_digits = Digits.of(old, old_files)
        self.new_digits = Digits.of(new, new_file)
        sample = old[evenly_spread(len(old), ROUNDING.sample)]
        sample = sample[np.isfinite(sample)]
        self.most = ROUNDING.coarsest * np.abs(sample - sample.mean()).mean() if sample.size else 0.0
        self.is_rounded = np.count_nonzero(np.isfinite(new)) >= ROUNDING.fewest

    def tolerance(self, values: Floats, files: Ints) -> Floats:
        """How far apart values of these sizes may be, if the old one of each pair came from `files`."""
        old = np.minimum(ROUNDING.rounded * self.old_digits.unit(values, files), self.most)
        new = ROUNDING.rounded * self.new_digits.unit(values, 0)
        return np.maximum(old, new if self.is_rounded else np.minimum(new, self.most))

    @cached_property
    def widest(self) -> float:
        """The largest tolerance."""
        files = np.arange(len(self.old_digits.decimals))
        largest = np.nanmax(np.abs(self.old), initial=0.0)
        return float(self.tolerance(np.full(len(files), largest), files).max())

    def agree(self, old_rows: Ints, new_rows: Ints) -> Flags:
        old = self.old[old_rows]
        new = self.new[new_rows]
        gaps = np.abs(old - new)
        agree = (old == new) | (np.isnan(old) & np.isnan(new))
        near = np.flatnonzero(~agree & (gaps <= 10 * self.widest))
        sizes = np.maximum(np.abs(old[near]), np.abs(new[near]))
        agree[near] = gaps[near] <= self.tolerance(sizes, self.files[old_rows[near]])
        return agree

    def rounded(self, rows: Ints | slice) -> Floats:
        """Old values, about as coarse as `agree` sees them."""
        old = self.old[rows]
        width = self.tolerance(_power_of_ten(np.nan_to_num(old)), self.files[rows]) / ROUNDING.rounded
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.where(width > 0, np.round(old / width) * width, old)


class PairedLabels(Paired):
    def tolerance(self, values: Floats, files: Ints) -> Floats:
        return np.zeros(len(values))


class PairedTimes(Paired):
    """A time may lose its last digits, and a date its seconds, but is never taken to move a whole step."""

    def __init__(self, old: Floats, new: Floats, files: tuple[Files, Files], *, dated: bool) -> None:
        super().__init__(old, new, files)
        steps = np.diff(np.unique(old[np.isfinite(old)]))
        self.most = float(np.median(steps)) if steps.size else 0.0
        in_minutes = dated and any(not (times[np.isfinite(times)] % _MINUTE).any() for times in (old, new))
        self.least = _MINUTE if in_minutes else 0.0
        self.dated = dated

    def tolerance(self, values: Floats, files: Ints) -> Floats:
        sizes = np.zeros(len(values)) if self.dated else values  # a date has no significant digits
        unit = np.maximum(self.old_digits.unit(sizes, files), self.new_digits.unit(sizes, 0))
        return ROUNDING.cut * np.clip(unit, min(self.least, self.most), self.most)
