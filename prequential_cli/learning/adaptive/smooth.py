"""Smooth parts: dense sums of Gaussian bumps in all inputs at once, for what a few terms cannot express.

Each is a Gaussian process of one length scale, reduced to bumps at some of the rows (Nyström's method).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpstrf, dsyevd, dtrtri

from prequential_cli.arrays import Flags, Floats
from prequential_cli.compiled import kernel
from prequential_cli.learning.adaptive.pool import Data, Pool
from prequential_cli.learning.adaptive.sampler import SmoothParts

T = dict(prior=0.5)
_GOLDEN = (5**0.5 - 1) / 2


class Bumps(NamedTuple):
    """Bump i is exp(−Σ_j rates[i, j] · distance(v_j, centres[i, j])²); categories that differ are 1 apart."""

    centres: Floats
    rates: Floats

    def values(self, v: Floats, categorical: Flags) -> Floats:
        exponents = bump_exponents(self, v, categorical)
        return np.exp(exponents, out=exponents)


@kernel
def bump_exponents(bumps: Bumps, v: Floats, categorical: Flags) -> Floats:
    exponents = np.zeros((len(bumps.centres), v.shape[1]))
    for bump in range(len(exponents)):
        row = exponents[bump]
        for column in range(len(v)):
            values, centre, rate = v[column], bumps.centres[bump, column], bumps.rates[bump, column]
            most = 1.0 if categorical[column] else np.inf
            if rate > 0.0:
                for i in range(len(row)):
                    row[i] = max(row[i] - rate * min((values[i] - centre) ** 2, most), -50.0)
    return exponents


class SmoothPart(NamedTuple):
    """Combinations of bumps that are independent beforehand, and orthogonal on the data."""

    bumps: Bumps
    means: Floats  # of the bumps
    combinations: Floats  # (combinations, bumps)
    rotation: Floats  # from a basis that rounding cannot reorder or flip, to the combinations
    eigenvalues: Floats  # each combination's sum of squares
    directions: Floats  # its product, at unit length, with the pool's terms and y


def evenly_spread(rows: int, most: int) -> np.ndarray:
    """Up to `most` row numbers, in no rhythm that periodic data could share."""
    return np.arange(rows) if rows <= most else np.unique((np.arange(most) * _GOLDEN % 1 * rows).astype(int))


def smooth_part(rates: Floats, pool: Pool, data: Data, categorical: Flags, most: int) -> SmoothPart:
    """The process with these `rates`, on at most `most` bumps."""
    sites = data.v[:, evenly_spread(len(data.y), most)].copy()
    everywhere = Bumps(sites.T.copy(), np.tile(rates, (sites.shape[1], 1)))
    # Slightly uneven weights settle ties between pivots, which rounding would otherwise settle.
    tilt = 1 + 1e-2 * (np.arange(sites.shape[1]) * _GOLDEN % 1)
    lower, pivots, rank, _ = dpstrf(
        everywhere.values(sites, categorical) * np.outer(tilt, tilt), 1e-6, lower=1
    )
    chosen = pivots[:rank] - 1
    bumps = Bumps(everywhere.centres[chosen], everywhere.rates[chosen])
    whitening = dtrtri(np.tril(lower[:rank, :rank]), lower=1)[0] * tilt[chosen]
    values = bumps.values(data.v, categorical)
    means = data.centre(values)
    eigenvalues, vectors, _ = dsyevd(whitening @ (values @ values.T) @ whitening.T)
    kept = eigenvalues > 1e-9 * len(data.y)
    eigenvalues, rotation = eigenvalues[kept], vectors.T[kept]
    combinations = rotation @ whitening
    products = np.column_stack([values @ pool.design.T, values @ (data.y * np.sqrt(data.weights))])
    directions = (combinations / np.sqrt(eigenvalues)[:, None]) @ products
    return SmoothPart(bumps, means, combinations, rotation, eigenvalues, directions)


def stacked(parts: list[SmoothPart], columns: int) -> SmoothParts:
    """The parts as the sampler takes them. Having none is as probable as having one."""
    return SmoothParts(
        np.cumsum([0, 0, *(len(part.eigenvalues) for part in parts)]),
        np.concatenate([np.empty(0), *(part.eigenvalues for part in parts)]),
        np.concatenate([np.empty((0, columns)), *(part.directions for part in parts)]),
        np.log([1 - T["prior"], *(T["prior"] / len(parts) for _ in parts)]),
    )
