"""From rows as given to the complete, standardised columns that the members take."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.inputs import MAX_LEVELS, UNSEEN, Input
from prequential_cli.core.learner import MAX_MAGNITUDE
from prequential_cli.core.ranges import Ranges
from prequential_cli.core.rows import evenly_spread
from prequential_cli.core.state import State
from prequential_cli.methods.adaptive.gaps import Imputer

FEW_LEVELS = 10
"""A label with more levels than this acts only through its random effect."""
FEWEST_GAPS = 3
"""With this many gaps, an input gets a second column that says where it is missing."""
SKEWED = 1.0
"""An input that is never negative and has more skewness than this is warped by a logarithm."""
MISSING_LEVEL = float(MAX_LEVELS)
_SUMMARY_ROWS = 20_000
_BLOCK = 65_536  # rows
_FARTHEST = 1e6  # SDs


class Design(NamedTuple):
    """The inputs keep their places, and the flags for gaps follow them."""

    plain: Floats  # numbers in their own units, and the codes of labels with few levels
    warped: Floats  # the same with the numbers warped and standardised
    labels: Ints  # a column for each label with many levels: 0 where missing, else its code + 1
    scores: Floats  # once those labels' effects are known, a column of them for each label that matters

    def pick(self, rows: slice | Ints | Flags) -> "Design":
        return Design._make(values[rows] for values in self)

    @property
    def rows(self) -> int:
        return len(self.plain)


@dataclass(frozen=True, eq=False)
class Encoder:
    """Each array but `flagged` has an entry for each input."""

    inputs: list[Input]
    low: Floats
    high: Floats
    many_levels: Flags
    shifts: Floats  # a warped input is log(x + shift); NaN for the others
    centres: Floats  # of the inputs as warped
    spreads: Floats
    flagged: Ints  # the inputs that get a flag for their gaps
    imputer: Imputer

    @classmethod
    def of(cls, x: Floats, inputs: list[Input], *, warp: bool = True) -> Self:
        is_label = np.array([column.categorical for column in inputs], bool)
        is_missing = np.isnan(x)
        gaps = is_missing.sum(axis=0) if is_missing.any() else np.zeros(len(inputs), int)
        low, high = np.nan_to_num(Ranges.of(x), posinf=0, neginf=0)
        some = x[evenly_spread(len(x), _SUMMARY_ROWS)]
        shifts = _shifts(some, low, is_candidate=warp & ~is_label)
        centres, spreads = _mean_and_sd(_warped(some, shifts, low))
        # An input that the sample shows as constant may still vary in a few rows.
        spreads = np.where(spreads > 1e-15 * np.abs(centres), spreads, np.inf)
        spreads = np.where(np.isinf(spreads) & (high - low > 1e-12 * np.abs(high)), high - low, spreads)
        standardised = ((_warped(some, shifts, low) - centres) / spreads)[:, ~is_label]
        return cls(
            inputs=inputs,
            low=low,
            high=high,
            many_levels=is_label & (high >= FEW_LEVELS),
            shifts=shifts,
            centres=np.where(is_label, 0.0, centres),
            spreads=np.where(is_label, 1.0, spreads),
            flagged=np.flatnonzero(~is_label & (gaps >= FEWEST_GAPS) & (gaps < len(x))),
            imputer=Imputer.of(standardised),
        )

    @cached_property
    def is_label(self) -> Flags:
        return np.array([column.categorical for column in self.inputs], bool)

    @cached_property
    def columns(self) -> list[Input]:
        """Of a design."""
        return [*self.inputs, *(Input(f"[{self.inputs[column].name} is missing]") for column in self.flagged)]

    @cached_property
    def categorical(self) -> Flags:
        """Of a design's columns."""
        return np.append(self.is_label, np.zeros(len(self.flagged), bool))

    @property
    def owners(self) -> Ints:
        """The input from which each column of a design comes."""
        return np.append(np.arange(len(self.inputs)), self.flagged)

    @property
    def level_counts(self) -> Ints:
        """The size of a table for each column of a design's labels."""
        return self.high[self.many_levels].astype(int) + 2

    def design(self, x: Floats) -> Design:
        """Filling gaps takes several copies of the rows, so a long table that has any goes block by block."""
        if len(x) <= _BLOCK or not (self.many_levels.any() or np.isnan(x).any()):
            return self._design(x)
        whole = Design._make(np.empty((len(x), part.shape[1]), part.dtype) for part in self._design(x[:1]))
        for start in range(0, len(x), _BLOCK):
            for target, part in zip(whole, self._design(x[start : start + _BLOCK]), strict=True):
                target[start : start + _BLOCK] = part
        return whole

    def _design(self, x: Floats) -> Design:
        is_missing = np.isnan(x)
        is_tame = not self.many_levels.any() and max(x.max(initial=0), -x.min(initial=0)) <= MAX_MAGNITUDE
        plain = x if is_tame else np.clip(x, -MAX_MAGNITUDE, MAX_MAGNITUDE)  # a long table is not copied
        warped = _warped(plain, self.shifts, self.low) - self.centres
        warped /= self.spreads
        np.clip(warped, -_FARTHEST, _FARTHEST, out=warped)
        if is_missing.any():
            warped[:, ~self.is_label] = self.imputer.filled(warped[:, ~self.is_label])
            guesses = np.clip(self.unwarped(warped), self.low, self.high)
            plain = np.where(is_missing, np.where(self.is_label, MISSING_LEVEL, guesses), plain)
        codes = plain[:, self.many_levels]
        is_new = (codes < 0) | (codes > self.high[self.many_levels])
        labels = np.where(codes == MISSING_LEVEL, 0, np.where(is_new, UNSEEN, codes + 1)).astype(int)
        if not is_tame:
            plain[:, self.many_levels] = 0.0
        warped[:, self.is_label] = plain[:, self.is_label]
        if len(self.flagged):
            flags = is_missing[:, self.flagged]
            plain = np.hstack([plain, flags])
            warped = np.hstack([warped, flags])
        return Design(plain, warped, labels, np.empty((len(x), 0)))

    def unwarped(self, warped: Floats) -> Floats:
        """The inputs in their own units, from the first columns of a design's `warped`."""
        values = self.centres + warped[..., : len(self.inputs)] * np.nan_to_num(self.spreads, posinf=0.0)
        return np.where(np.isnan(self.shifts), values, np.exp(np.minimum(values, 230.0)) - self.shifts)

    def moved(self, design: Design, column: int, sds: float) -> Design:
        """With one number moved by some SDs of what the row's other numbers leave unknown about it."""
        warped = design.warped.copy()
        plain = design.plain.copy()
        warped[:, column] += sds * self.imputer.sds[np.count_nonzero(~self.is_label[:column])]
        plain[:, column] = np.clip(self.unwarped(warped)[:, column], self.low[column], self.high[column])
        return design._replace(plain=plain, warped=warped)

    def squared_distances_outside(self, x: Floats) -> Floats:
        """From the box that holds the numbers learned, in half-ranges of the warped inputs. A change in a
        constant counts 1, as does a new level of a label with few."""
        is_outside = ((x < self.low) | (x > self.high)) & ~self.many_levels
        rows = np.flatnonzero(is_outside.any(axis=1))
        distances = np.zeros(len(x))
        if len(rows):
            values = _warped(np.clip(x[rows], -MAX_MAGNITUDE, MAX_MAGNITUDE), self.shifts, self.low)
            low, high = _warped(np.array([self.low, self.high]), self.shifts, self.low)
            is_flat = self.is_label | np.isinf(self.spreads)
            beyond = 2 * np.maximum(low - values, values - high) / np.where(is_flat, 1.0, high - low)
            beyond = np.where(is_flat, 1.0, np.minimum(beyond, _FARTHEST))
            distances[rows] = (np.where(is_outside[rows], beyond, 0.0) ** 2).sum(axis=1)
        return distances

    def state(self) -> State:
        return {
            "low": self.low,
            "high": self.high,
            "many_levels": self.many_levels,
            "log_shifts": self.shifts,
            "centres": self.centres,
            "spreads": self.spreads,
            "flagged": self.flagged,
            "precision": self.imputer.precision,
        }

    @classmethod
    def from_state(cls, state: State, inputs: list[Input]) -> Self:
        return cls(
            inputs=inputs,
            low=state["low"],
            high=state["high"],
            many_levels=state["many_levels"],
            shifts=state["log_shifts"],
            centres=state["centres"],
            spreads=state["spreads"],
            flagged=state["flagged"],
            imputer=Imputer(state["precision"]),
        )


def _mean_and_sd(x: Floats) -> tuple[Floats, Floats]:
    is_present = ~np.isnan(x)
    counts = np.maximum(is_present.sum(axis=0), 1)
    origins = np.nan_to_num(np.fmin.reduce(x))  # subtracting a value of the data is exact even for timestamps
    offsets = np.where(is_present, x - origins, 0.0)
    means = offsets.sum(axis=0) / counts
    return origins + means, np.sqrt((((offsets - means) * is_present) ** 2).sum(axis=0) / counts)


def _shifts(x: Floats, low: Floats, *, is_candidate: Flags) -> Floats:
    centres, spreads = _mean_and_sd(x)
    standardised = np.nan_to_num((x - centres) / np.where(spreads > 0, spreads, 1.0))
    skewness = (standardised**2 * standardised).mean(axis=0)
    shifts = np.full(len(low), np.nan)
    for column in np.flatnonzero(is_candidate & (low >= 0) & (skewness > SKEWED)):
        above = x[x[:, column] > low[column], column]
        # Far from zero a logarithm is all but a line, and of two values it is no more than one.
        if len(above) and above.min() < above.max() > 3 * low[column]:
            shifts[column] = 0.0 if low[column] > 0 else np.quantile(above, 0.2)
    return shifts


def _warped(x: Floats, shifts: Floats, low: Floats) -> Floats:
    """Below the least value learned, the logarithm goes on as a line."""
    columns = np.flatnonzero(~np.isnan(shifts))
    if not len(columns):
        return x
    values = x[:, columns] + shifts[columns]
    least = (low + shifts)[columns]
    warped = x.copy()
    warped[:, columns] = np.log(np.maximum(values, least)) + np.minimum(values / least - 1, 0.0)
    return warped
