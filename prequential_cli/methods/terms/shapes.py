"""Terms: products of up to three factors, each a shape applied to one scaled input v.

A factor is the four numbers (input, shape, a, b), and an array of terms has the shape (terms, 3, 4).
Scaled inputs are laid out (inputs, rows), and designs (terms, rows).
"""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.ranges import Ranges
from prequential_cli.numerics.compiled import leaf_kernel
from prequential_cli.numerics.elementary import cos, exp, limited

INPUT, SHAPE, A, B = range(4)
MOST_FACTORS = 3

ONE = 0  # an unused factor
POLYNOMIAL = 1  # the Legendre ensemble's element of degree a
WAVE = 2  # cos(av + b); the Fourier ensemble's elements are those with a = jπ
BUMP = 3  # exp(−u²/2), where u = (v − a) / b
LORENTZ = 4  # 1 / (1 + u²)
PEAK = 5  # exp(−|u|)
SIGMOID = 6  # 1 / (1 + exp(−u))
STEP = 7  # from 0 to 1 across a gap in the data, where |u| < 1/2
HINGE = 8  # max(0, b(v − a)), with b = ±1
VEE = 9  # |v − a|
LOGARITHM = 10  # log(a + 1 + bv), with b = ±1
EXPONENTIAL = 11  # exp(av − |a|)
LEVEL = 12  # 1 at the category a
SHAPES = 13

REACH = 1.5
"""Beyond this |v| only lines, kinks and logarithms go on growing, and not in products. Data lie within 1."""
_FAR = 1e50


class Scaling(NamedTuple):
    """v = (x − origins) · gains + offsets maps the data onto [−1, 1]. Categories keep their codes."""

    origins: Floats  # values of the data, so that subtracting them is exact even for timestamps
    gains: Floats  # 0 for a constant input
    offsets: Floats
    categorical: Flags

    @classmethod
    def of(cls, x: Floats, categorical: Flags) -> "Scaling":
        low, high = Ranges.of(x)
        signs = orientation(x)
        # Differences in the last few bits of a number are rounding, not data.
        varies = (high - low > np.maximum(1e-15 * np.abs(high), 1e-150)) & ~categorical
        gains = np.divide(2 * signs, high - low, out=categorical.astype(float), where=varies)
        return cls(np.where(signs > 0, low, high) * ~categorical, gains, -varies.astype(float), categorical)

    def apply(self, x: Floats) -> Floats:
        v = np.subtract(x.T, self.origins[:, None], order="C")
        with np.errstate(over="ignore"):
            v *= self.gains[:, None]
        v += self.offsets[:, None]
        return np.clip(v, -_FAR, _FAR, out=v)

    def squared_distances_outside(self, x: Floats) -> Floats:
        """From the box that holds the data, in half-ranges. A new label, or a changed constant, counts 1."""
        v = self.apply(x)
        beyond = np.maximum(np.abs(v) - (1 + 1e-12), 0)
        beyond[self.categorical] = v[self.categorical] < 0
        constant = self.gains == 0
        if constant.any():
            beyond[constant] = ~np.isclose(x[:, constant], self.origins[constant], rtol=1e-14, atol=0).T
        return np.einsum("ij,ij->j", beyond, beyond)


def orientation(values: Floats) -> Floats:
    """For each column, the sign of its first change. Scaling by it makes the search blind to sign."""
    first = values[min(1, len(values) - 1)].copy()
    for column in np.flatnonzero(first == values[0]):
        first[column] = values[np.argmax(values[:, column] != values[0, column]), column]
    return np.where(first < values[0], -1.0, 1.0)


def single_terms(column: int, shape: int, a: Floats | float, b: Floats | float = 0.0) -> Floats:
    """A term of one factor for each pair of `a` and `b`."""
    terms = np.zeros((max(np.size(a), np.size(b)) if np.size(a) else 0, MOST_FACTORS, 4))
    terms[:, 0, INPUT] = column
    terms[:, 0, SHAPE] = shape
    terms[:, 0, A] = a
    terms[:, 0, B] = b
    return terms


def multiplied(terms: Floats, factors: Floats) -> Floats:
    """Each term times the single factor beside it."""
    products = terms.copy()
    products[np.arange(len(terms)), orders(terms)] = factors[:, 0]
    return in_input_order(products)


def in_input_order(terms: Floats) -> Floats:
    """So that equal products are equal arrays."""
    keys = np.where(terms[:, :, SHAPE] == ONE, np.inf, terms[:, :, INPUT])
    return np.take_along_axis(terms, np.argsort(keys, axis=1, kind="stable")[:, :, None], axis=1)


def orders(terms: Floats) -> Ints:
    """How many factors each term has."""
    return np.count_nonzero(terms[:, :, SHAPE], axis=1)


def uses_inputs(terms: Floats, columns: Floats) -> Flags:
    """Whether each term uses each of these inputs."""
    used = np.where(terms[:, :, SHAPE] == ONE, -1, terms[:, :, INPUT])
    return np.asarray((used[:, :, None] == columns).any(axis=1))


def is_polynomial(terms: Floats) -> Flags:
    """Whether each term is made of polynomials and categories alone."""
    shapes = terms[:, :, SHAPE]
    return np.all((shapes <= POLYNOMIAL) | (shapes == LEVEL), axis=1)


def is_linear(terms: Floats) -> Flags:
    """Whether each term belongs to the plain linear model: an input itself, or a category."""
    shape = terms[:, 0, SHAPE]
    degree = terms[:, 0, A]
    return (terms[:, 1, SHAPE] == ONE) & ((shape == LEVEL) | ((shape == POLYNOMIAL) & (degree == 1)))


@leaf_kernel
def _legendre(degree: int, v: float) -> float:
    previous = 1.0
    value = v
    for j in range(1, degree):
        previous, value = value, ((2 * j + 1) * v * value - j * previous) / (j + 1)
    return value


@leaf_kernel
def _multiply_by_factor(values: Floats, v: Floats, factor: Floats, alone: bool) -> None:
    """Each shape has its own loop, so that it can be vectorised."""
    shape = int(factor[SHAPE])
    a = factor[A]
    b = factor[B]
    reach = _FAR if alone else REACH
    rate = 1.0 / b if b else 0.0
    if shape == POLYNOMIAL and a == 1:
        for i in range(len(v)):
            values[i] *= limited(v[i], reach)
    elif shape == POLYNOMIAL and a == 2:
        for i in range(len(v)):
            values[i] *= 1.5 * limited(v[i], REACH) ** 2 - 0.5
    elif shape == POLYNOMIAL:
        for i in range(len(v)):
            values[i] *= _legendre(int(a), limited(v[i], REACH if a <= 3 else 1.05))
    elif shape == WAVE:
        for i in range(len(v)):
            values[i] *= cos(a * v[i] + b)
    elif shape == BUMP:
        for i in range(len(v)):
            values[i] *= exp(-0.5 * ((v[i] - a) * rate) ** 2)
    elif shape == PEAK:
        for i in range(len(v)):
            values[i] *= exp(-abs(v[i] - a) * rate)
    elif shape == HINGE:
        for i in range(len(v)):
            values[i] *= max(b * (limited(v[i], reach) - a), 0.0)
    elif shape == STEP:
        for i in range(len(v)):
            values[i] *= limited((v[i] - a) * rate, 0.5) + 0.5
    elif shape == SIGMOID:
        for i in range(len(v)):
            values[i] /= 1.0 + exp((a - v[i]) * rate)
    elif shape == LOGARITHM:
        for i in range(len(v)):
            values[i] *= math.log(max(a + 1.0 + b * limited(v[i], reach), 0.5 * a))
    elif shape == EXPONENTIAL:
        for i in range(len(v)):
            values[i] *= exp(min(a * limited(v[i], REACH) - abs(a), 0.7))
    elif shape == VEE:
        for i in range(len(v)):
            values[i] *= abs(limited(v[i], reach) - a)
    elif shape == LORENTZ:
        for i in range(len(v)):
            values[i] /= 1 + ((v[i] - a) * rate) ** 2
    else:
        for i in range(len(v)):
            values[i] *= v[i] == a


@leaf_kernel
def fill_terms(terms: Floats, v: Floats, design: Floats) -> None:
    """Write each term at each row into the first rows of `design`."""
    for index in range(len(terms)):
        for row in range(v.shape[1]):
            design[index, row] = 1.0
        for position in range(MOST_FACTORS):
            if terms[index, position, SHAPE] != ONE:
                factor = terms[index, position]
                alone = terms[index, 1, SHAPE] == ONE
                _multiply_by_factor(design[index], v[int(factor[INPUT])], factor, alone)


def evaluate(terms: Floats, v: Floats) -> Floats:
    design = np.empty((len(terms), v.shape[1]))
    fill_terms(terms, v, design)
    return design


def amplitudes(terms: Floats) -> Floats:
    """How far each term can range over the box that holds the data, whether or not a row lies there."""
    shape = terms[:, :, SHAPE]
    a = terms[:, :, A]
    b = terms[:, :, B]
    spans = np.where((shape == POLYNOMIAL) | (shape == WAVE), 2.0, 1.0)
    hinges = shape == HINGE
    logarithms = shape == LOGARITHM
    spans[hinges] = np.maximum(1 - a[hinges] * b[hinges], 1e-6)
    spans[logarithms] = np.log1p(2 / a[logarithms])
    return spans.prod(axis=1)
