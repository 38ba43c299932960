"""The terms of one input from which every search starts, and how probable each is beforehand."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.learning.adaptive import terms as shapes
from prequential_cli.learning.adaptive.terms import single_terms

FAMILY_PRIOR = {
    shapes.ONE: 0.2,
    shapes.POLYNOMIAL: 0.15,
    shapes.WAVE: 0.2,
    shapes.BUMP: 0.12,
    shapes.LORENTZ: 0.06,
    shapes.PEAK: 0.04,
    shapes.HINGE: 0.06,
    shapes.VEE: 0.05,
    shapes.STEP: 0.06,
    shapes.SIGMOID: 0.08,
    shapes.LOGARITHM: 0.03,
    shapes.EXPONENTIAL: 0.03,
    shapes.LEVEL: 0.5,
    shapes.OUTLIER: 0.05,
}
FEWEST_FOR_CURVES = 7
"""An input with fewer distinct values gets only low polynomials, hinges and steps."""
MOST_LEVELS = 300
T = dict(bump=0.0, wave=1.0, poly=2.0, warp=0.5, out=64, pw=2.5, lw=2.0, bw=1.5, sw=1.0, edge=0.0)


class Candidates(NamedTuple):
    terms: Floats
    prior: Floats

    @classmethod
    def joined(cls, parts: "list[Candidates]") -> "Candidates":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def pick(self, which: np.ndarray) -> "Candidates":
        return Candidates(self.terms[which], self.prior[which])


class Axis:
    """One numeric input, with a ruler on [0, 1] that is partly its range and partly its quantiles."""

    def __init__(self, column: int, v: Floats) -> None:
        ordered = np.sort(v)
        self.column = column
        self.distinct = ordered[np.concatenate([[True], np.diff(ordered) > 1e-12])]
        shares = np.linspace(0, 1, 2 + min(len(v) // 25, 31))
        self._values = np.interp(shares * (len(v) - 1), np.arange(len(v)), ordered)
        self._marks = T["warp"] * shares + (1 - T["warp"]) * (self._values + 1) / 2

    def at(self, marks: Floats) -> Floats:
        return np.interp(marks, self._marks, self._values)

    def knots(self, count: int) -> Floats:
        # The small shift keeps knots off evenly spaced data, where rounding would decide their side.
        return self.at((np.arange(count) + 0.5013) / count)

    def scales(self, finest: int, *, ratio: float) -> tuple[Floats, Floats, Floats]:
        """Centres, widths and prior weights of local shapes, from two across the input to `finest`."""
        counts = np.round(finest / ratio ** np.arange(1 + int(np.log(finest / 2.4) / np.log(ratio))))
        count = np.repeat(counts, counts.astype(int))
        marks = (np.concatenate([np.arange(each) for each in counts]) + 0.5) / count
        low, high = np.maximum(marks - 1 / count, 0), np.minimum(marks + 1 / count, 1)
        spacing = np.maximum((self.at(high) - self.at(low)) / (high - low), 1e-4) / count
        return self.at(marks), spacing, count ** (-1.0 - T["bump"]) * (marks * (1 - marks)) ** T["edge"]


def numeric_terms(axis: Axis, resolution: int) -> Candidates:
    """About 14 · `resolution` terms, or the line alone if that is 0. The priors add up to at most 1."""
    families = [f for f in _families(axis, resolution) if FAMILY_PRIOR[f[0]]]
    terms = [single_terms(axis.column, shape, a, b) for shape, a, b, _ in families]
    prior = [FAMILY_PRIOR[shape] * weights / weights.sum() for shape, _, _, weights in families]
    line = single_terms(axis.column, shapes.POLYNOMIAL, 1.0)
    return Candidates(np.concatenate([line, *terms]), np.concatenate([[FAMILY_PRIOR[shapes.ONE]], *prior]))


def level_terms(column: int, codes: Floats) -> Candidates:
    """An indicator for each of the commonest categories; one is enough if there are two."""
    levels, counts = np.unique(codes, return_counts=True)
    levels = levels[1:] if len(levels) <= 2 else levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]
    prior = np.full(len(levels), FAMILY_PRIOR[shapes.LEVEL]) / len(levels)
    return Candidates(single_terms(column, shapes.LEVEL, levels), prior)


def outlier_terms(residual: Floats) -> Candidates:
    """A term for each row that stands out, so that no narrow bump or product is bent to fit it."""
    distances = np.abs(residual - np.median(residual))
    farthest = np.sort(np.argsort(-distances, kind="stable")[: min(len(residual) // 5, T["out"])])
    rows = farthest[distances[farthest] > 3.5 * np.median(distances) + 1e-5].astype(float)
    prior = np.full(len(rows), FAMILY_PRIOR[shapes.OUTLIER] / len(residual))
    return Candidates(single_terms(0, shapes.OUTLIER, rows), prior)


def _families(axis: Axis, resolution: int) -> Iterator[tuple[int, Floats, Floats | float, Floats]]:
    """Each shape with its parameters a and b and their relative weights."""
    distinct = len(axis.distinct)
    if distinct < 3 or not resolution:
        return
    degrees = np.arange(2.0, min(distinct, 4 + resolution // 6))
    yield shapes.POLYNOMIAL, degrees, 0.0, degrees ** -T["poly"]
    knots = axis.distinct[1:-1] if distinct < FEWEST_FOR_CURVES else axis.knots(resolution)
    yield shapes.HINGE, np.tile(knots, 2), np.repeat([1.0, -1.0], len(knots)), np.tile((1.01 - knots**2) ** T["edge"], 2)
    yield shapes.STEP, *_gaps(axis, 2 * resolution)
    if distinct < FEWEST_FOR_CURVES:
        return
    centres, spacing, weights = axis.scales(resolution * 3 // 2, ratio=1.4)
    yield shapes.BUMP, centres, T["bw"] * spacing, weights
    yield shapes.VEE, knots, 0.0, (1.01 - knots**2) ** T["edge"]
    centres, spacing, weights = axis.scales(resolution, ratio=2.0)
    yield shapes.SIGMOID, centres, T["sw"] * spacing, weights
    yield shapes.PEAK, centres, T["pw"] * spacing, weights
    yield shapes.LORENTZ, centres, T["lw"] * spacing, weights
    yield shapes.WAVE, *_waves(resolution)
    offsets, rates = np.array([0.005, 0.03, 0.15, 0.6]), np.array([1.0, 2.0, 4.0, 8.0])
    yield shapes.LOGARITHM, np.tile(offsets, 2), np.repeat([1.0, -1.0], 4), np.ones(8)
    yield shapes.EXPONENTIAL, np.concatenate([rates, -rates]), 0.0, np.ones(8)


def _gaps(axis: Axis, most: int) -> tuple[Floats, Floats, Floats]:
    """Centre, width and weight of each gap in the data where a step may lie."""
    values = axis.distinct
    if len(values) <= most:
        return (values[1:] + values[:-1]) / 2, np.diff(values), np.diff(values) + 1 / len(values)
    above = np.clip(np.searchsorted(values, axis.knots(most)), 1, len(values) - 1)
    above, counts = np.unique(above, return_counts=True)
    return (values[above] + values[above - 1]) / 2, values[above] - values[above - 1], counts.astype(float)


def _waves(resolution: int) -> tuple[Floats, Floats, Floats]:
    """Frequencies between the Fourier ensemble's too, and phases between its sine and cosine."""
    fineness = 1 if resolution < 12 else 2 if resolution < 24 else 4
    frequencies = np.pi * (0.5 + np.arange(max(resolution * 3 // 4, 4)) / max(fineness, 2))
    phases = np.pi * np.arange(2 * fineness) / (2 * fineness)
    frequency = np.repeat(frequencies, len(phases))
    return frequency, np.tile(phases, len(frequencies)), (frequency + np.pi) ** -T["wave"]
