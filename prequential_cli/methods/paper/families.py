"""Families of basis functions of one input. `v` is that input, x, mapped from its domain to [−1, 1]."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.errors import InputError
from prequential_cli.numerics.compiled import kernel


class Family(NamedTuple):
    """`values(x, v, J)` has the J elements on a new last axis."""

    values: Callable[[Floats, Floats, int], Floats]
    name: Callable[[int], str]  # of element j, counted from 1
    has_one_element: bool = False  # whatever J is


@kernel
def _harmonics(angles: Floats, count: int, with_cosines: bool) -> Floats:
    """[angle]: sin(jθ), each followed by any cos(jθ), for j = 1..count, by repeated turning."""
    stride = 1 + with_cosines
    values = np.empty((len(angles), stride * count))
    for row, angle in enumerate(angles):
        sine = first_sine = math.sin(angle)
        cosine = first_cosine = math.cos(angle)
        for place in range(0, stride * count, stride):
            values[row, place + stride - 1] = cosine
            values[row, place] = sine
            sine, cosine = (
                sine * first_cosine + cosine * first_sine,
                cosine * first_cosine - sine * first_sine,
            )
    return values


def _sine(x: Floats, v: Floats, size: int) -> Floats:
    return _harmonics(x.flatten(), size, with_cosines=False).reshape(*x.shape, size)


def _fourier(x: Floats, v: Floats, size: int) -> Floats:
    if size % 2:
        raise InputError(f"fourier pairs sines with cosines, so ensemble_size must be even, not {size}.")
    return _harmonics(np.pi * v.ravel(), size // 2, with_cosines=True).reshape(*v.shape, size)


def _chebyshev(x: Floats, v: Floats, size: int) -> Floats:
    return np.polynomial.chebyshev.chebvander(v, size)[..., 1:]


def _legendre(x: Floats, v: Floats, size: int) -> Floats:
    return np.polynomial.legendre.legvander(v, size)[..., 1:]


def _spline(x: Floats, v: Floats, size: int) -> Floats:
    """Cubic B-splines on J − 2 equal intervals. The first is left out, since all of them sum to 1."""
    if size < 3:
        raise InputError(f"cubic splines need an ensemble_size of 3 or more, not {size}.")
    distance = np.abs((v[..., None] + 1) * (size - 2) / 2 - np.arange(size))
    outer = np.maximum(2 - distance, 0)
    inner = np.maximum(1 - distance, 0)
    return (outer * outer * outer - 4 * inner * inner * inner) / 6


def _wavelet_positions(v: Floats, size: int) -> Floats:
    """Where v lies in each wavelet's own interval, from 0 to 1. Wavelet 2ᵏ + m has the m-th of 2ᵏ parts."""
    numbers = np.arange(1, size + 1)
    parts = 2.0 ** np.floor(np.log2(numbers))
    share = np.minimum((v[..., None] + 1) / 2, np.nextafter(1, 0))  # the domain's end is in its last part
    return share * parts - (numbers - parts)


def _haar(x: Floats, v: Floats, size: int) -> Floats:
    half = np.floor(2 * _wavelet_positions(v, size))
    return (half == 0) - (half == 1).astype(float)


def _ricker(x: Floats, v: Floats, size: int) -> Floats:
    square = (4 * _wavelet_positions(v, size) - 2) ** 2
    return (1 - square) * np.exp(-square / 2)


FAMILIES = {
    "sine": Family(_sine, lambda j: f"sin({j}x)"),
    "fourier": Family(_fourier, lambda j: f"{'sin' if j % 2 else 'cos'}({(j + 1) // 2}πv)"),
    "chebyshev": Family(_chebyshev, lambda j: f"T{j}(v)"),
    "legendre": Family(_legendre, lambda j: f"P{j}(v)"),
    "linear": Family(lambda x, v, size: v[..., None], lambda j: "v", has_one_element=True),
    "spline": Family(_spline, lambda j: f"B{j}(v)"),
    "haar": Family(_haar, lambda j: f"haar{j}(v)"),
    "ricker": Family(_ricker, lambda j: f"ricker{j}(v)"),
}
