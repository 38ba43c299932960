"""Means over an interval, by Gauss-Legendre panels that are split until the integrals have converged."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.errors import InputError

MAX_PANELS = 4096
_FIRST_PANELS = 128
_CHECK_SPLIT = 16  # a panel is checked against so many smaller ones, which see a narrow spike
_TOLERANCE = 1e-10
_DEEPEST = 40
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


class Quadrature(NamedTuple):
    nodes: Floats  # ascending
    weights: Floats  # they sum to 1


def converged_quadrature(integrands: Callable[[Floats], Floats], domain: tuple[float, float]) -> Quadrature:
    """A rule that is right for the mean of each of the `integrands`, which add a last axis to x."""
    span = domain[1] - domain[0]

    def rule(starts: Floats, widths: Floats, split: int) -> Quadrature:
        offsets = ((np.arange(split)[:, None] + (_NODES + 1) / 2) / split).ravel()
        nodes = domain[0] + span * (starts[:, None] + widths[:, None] * offsets)
        return Quadrature(nodes, widths[:, None] * np.tile(_WEIGHTS, split) / (2 * split))

    def integrals(panels: Quadrature) -> Floats:
        return np.einsum("pn,pnf->pf", panels.weights, integrands(panels.nodes))

    # Rounding of x itself limits what can be asked on a domain far from zero.
    tolerance = max(_TOLERANCE, 1e-15 * max(map(abs, domain)) / span)
    starts = np.arange(_FIRST_PANELS) / _FIRST_PANELS
    widths = np.full(_FIRST_PANELS, 1 / _FIRST_PANELS)
    settled = np.empty((2, 0))
    scale = np.zeros(1)
    for _ in range(_DEEPEST):
        coarse = integrals(rule(starts, widths, 1))
        fine = integrals(rule(starts, widths, _CHECK_SPLIT))
        scale = np.maximum(scale, np.abs(fine).sum(axis=0))
        is_right = (np.abs(coarse - fine) <= tolerance * scale).all(axis=1)
        settled = np.hstack([settled, [starts[is_right], widths[is_right]]])
        if is_right.all():
            starts, widths = settled[:, np.argsort(settled[0])]
            nodes, weights = rule(starts, widths, 1)
            return Quadrature(nodes.ravel(), weights.ravel())
        starts = starts[~is_right]
        widths = widths[~is_right] / 2
        starts = np.concatenate([starts, starts + widths])
        widths = np.tile(widths, 2)
        if len(starts) + settled.shape[1] > MAX_PANELS:
            break
    near = domain[0] + span * np.median(starts)
    raise InputError(f"it is not finite, or varies too fast to be integrated, near x = {near:.4g}.")
