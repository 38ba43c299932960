"""Where the curves of one numeric input are placed, how wide they are, and their relative prior weights."""

from collections.abc import Iterator

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.methods.terms import shapes

FEWEST_FOR_CURVES = 7
"""An input with fewer distinct values gets only low polynomials, hinges and steps."""
EDGE = 0.7
"""The power by which a knot's weight falls toward the ends, where it could follow little but noise."""

Family = tuple[int, Floats, Floats | float, Floats]
"""A shape, with its parameters a and b and their weights."""


class Axis:
    """One numeric input, with a ruler on [0, 1] that is half its range and half its quantiles."""

    def __init__(self, column: int, v: Floats) -> None:
        ordered = np.sort(v)
        self.column = column
        self.distinct = ordered[np.concatenate([[True], np.diff(ordered) > 1e-12])]
        shares = np.linspace(0, 1, 2 + min(len(v) // 25, 31))
        self._values = np.interp(shares * (len(v) - 1), np.arange(len(v)), ordered)
        self._marks = shares / 2 + (self._values + 1) / 4

    def at(self, marks: Floats) -> Floats:
        return np.interp(marks, self._marks, self._values)

    def knots(self, count: int) -> Floats:
        # The small shift keeps knots off evenly spaced data, where rounding would decide their side.
        return self.at((np.arange(count) + 0.5013) / count)

    def scales(self, finest: int, *, ratio: float) -> tuple[Floats, Floats, Floats]:
        """Centres, spacings and weights of grids of `finest` knots down to about three. Grids weigh alike."""
        counts = np.round(finest / ratio ** np.arange(1 + int(np.log(finest / 2.4) / np.log(ratio))))
        count = np.repeat(counts, counts.astype(int))
        marks = (np.concatenate([np.arange(each) for each in counts]) + 0.5) / count
        low, high = np.maximum(marks - 1 / count, 0), np.minimum(marks + 1 / count, 1)
        spacing = np.maximum((self.at(high) - self.at(low)) / (high - low), 1e-4) / count
        return self.at(marks), spacing, (marks * (1 - marks)) ** EDGE / count


def curves(axis: Axis, resolution: int) -> Iterator[Family]:
    """About 22 · `resolution` terms in all."""
    distinct = len(axis.distinct)
    if distinct < 3:
        return
    knots = axis.distinct[1:-1] if distinct < FEWEST_FOR_CURVES else axis.knots(resolution)
    inwardness = (1.01 - knots**2) ** EDGE
    yield shapes.HINGE, np.tile(knots, 2), np.repeat([1.0, -1.0], len(knots)), np.tile(inwardness, 2)
    yield shapes.STEP, *_gaps(axis, 2 * resolution)
    if distinct < FEWEST_FOR_CURVES:
        return
    yield shapes.VEE, knots, 0.0, inwardness
    centres, spacing, weights = axis.scales(resolution * 3 // 2, ratio=1.4)
    yield shapes.BUMP, centres, 1.5 * spacing, weights
    centres, spacing, weights = axis.scales(resolution, ratio=2.0)
    yield shapes.SIGMOID, centres, 1.3 * spacing, weights
    yield shapes.PEAK, centres, 2.5 * spacing, weights
    yield shapes.LORENTZ, centres, 2.5 * spacing, weights
    yield shapes.WAVE, *_waves(resolution)
    offsets = np.array([0.005, 0.03, 0.15, 0.6])
    rates = np.array([1.0, 2.0, 4.0, 8.0])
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
    per_pi, phase_count = (2, 2) if resolution < 12 else (2, 4) if resolution < 24 else (4, 6)
    frequencies = np.pi * (0.5 + np.arange(max(resolution * 3 // 4, 4)) / per_pi)
    phases = np.pi * np.arange(phase_count) / phase_count
    frequency = np.repeat(frequencies, len(phases))
    return frequency, np.tile(phases, len(frequencies)), 1 / (frequency + np.pi)
