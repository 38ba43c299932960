"""Smooth parts: dense sums of Gaussian bumps in all inputs at once, for what a few terms cannot express.

Each is a Gaussian process of one length scale, reduced to bumps at some of the rows (Nyström's method).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpstrf, dsyevd, dtrtri

from prequential_cli.arrays import Flags, Floats
from prequential_cli.compiled import inline_kernel, kernel
from prequential_cli.learning.adaptive.elementary import exp
from prequential_cli.learning.adaptive.pool import Data, Pool, standardise
from prequential_cli.learning.adaptive.sampler import SmoothParts

T = dict(prior=0.3, l1=(0.15, 0.3, 0.6), ld=(0.6, 1.3, 3.0), power=0.5, blend=0.5)
CATEGORY_VARIANCE = 0.3
_GOLDEN = (5**0.5 - 1) / 2


class Bumps(NamedTuple):
    """Bump i is exp(−Σ_j rates[j, i] · distance(v_j, centres[j, i])²); categories that differ are 1 apart."""

    centres: Floats
    rates: Floats


@kernel
def fill_bumps(bumps: Bumps, v: Floats, categorical: Flags, out: Floats) -> None:
    """Write each bump at each row into `out`."""
    for bump in range(len(out)):
        row = out[bump]
        for i in range(len(row)):
            row[i] = 0.0
        for column in range(len(v)):
            values, centre, rate = v[column], bumps.centres[column, bump], bumps.rates[column, bump]
            for i in range(len(row)):
                row[i] -= rate * squared_distance(values[i], centre, categorical[column])
        for i in range(len(row)):
            row[i] = exp(row[i])


@inline_kernel
def squared_distance(value: float, centre: float, categorical: bool) -> float:
    return min((value - centre) ** 2, 1.0 if categorical else 1e200)


def bump_values(bumps: Bumps, v: Floats, categorical: Flags) -> Floats:
    values = np.empty((bumps.centres.shape[1], v.shape[1]))
    fill_bumps(bumps, v, categorical, values)
    return values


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


def smooth_parts(pool: Pool, relevance: Floats, data: Data, most: int) -> list[SmoothPart]:
    """A part for each length scale, of at most `most` bumps, varying fastest along the relevant inputs."""
    sites = data.v[:, evenly_spread(len(data.y), most)].copy()
    bases = [_basis(rates, sites, data.categorical) for rates in _rates(relevance, data)]
    grams = [np.zeros((len(whitening), len(whitening))) for _, whitening in bases]
    products = [np.zeros((len(whitening), len(pool.gram))) for _, whitening in bases]
    sums, total = [np.zeros(len(whitening)) for _, whitening in bases], data.weights.sum()
    for rows, design in data.blocks(pool.candidates.terms) if bases else []:
        v, roots = data.v[:, rows].copy(), np.sqrt(data.weights[rows])
        for index, (bumps, whitening) in enumerate(bases):
            values = bump_values(bumps, v, data.categorical) * roots
            grams[index] += values @ values.T
            products[index] += values @ design.T
            sums[index] += values @ roots
    parts = []
    for (bumps, whitening), gram, product, summed in zip(bases, grams, products, sums, strict=True):
        standardise(product, summed, np.ones(len(summed)), np.append(pool.means, 0.0), np.append(pool.scales, 1.0))
        eigenvalues, vectors, _ = dsyevd(whitening @ (gram - np.outer(summed, summed / total)) @ whitening.T)
        kept = eigenvalues > 1e-7 * total
        combinations = vectors.T[kept] @ whitening
        directions = (combinations / np.sqrt(eigenvalues[kept, None])) @ product
        parts.append(SmoothPart(bumps, summed / total, combinations, vectors.T[kept], eigenvalues[kept], directions))
    return parts


def _rates(relevance: Floats, data: Data) -> list[Floats]:
    variances = np.where(data.categorical, CATEGORY_VARIANCE, data.v.var(axis=1))
    if not variances[~data.categorical].any():
        return []
    if len(data.v) == 1:
        return [np.array([0.5 / length**2]) for length in T["l1"]]
    shares = (relevance + 1e-12) ** T["power"]
    shares += T["blend"] * shares.mean()
    rates = np.divide(shares / shares.sum(), variances, out=np.zeros(len(shares)), where=variances > 0)
    return [0.5 * rates / length**2 for length in T["ld"]]


def _basis(rates: Floats, sites: Floats, categorical: Flags) -> tuple[Bumps, Floats]:
    """Bumps at as many sites as the process needs, and the matrix that makes them independent."""
    everywhere = Bumps(sites, np.repeat(rates[:, None], sites.shape[1], axis=1))
    # Slightly uneven weights settle ties between pivots, which rounding would otherwise settle.
    tilt = 1 + 1e-2 * (np.arange(sites.shape[1]) * _GOLDEN % 1)
    covariance = bump_values(everywhere, sites, categorical) * np.outer(tilt, tilt)
    lower, pivots, rank, _ = dpstrf(covariance, 1e-6, lower=1)
    chosen = pivots[:rank] - 1
    bumps = Bumps(*(each.take(chosen, axis=1) for each in everywhere))
    return bumps, dtrtri(np.tril(lower[:rank, :rank]), lower=1)[0] * tilt[chosen]


def stacked(parts: list[SmoothPart], columns: int) -> SmoothParts:
    """The parts as the sampler takes them. Having none is as probable as having one."""
    return SmoothParts(
        np.cumsum([0, 0, *(len(part.eigenvalues) for part in parts)]),
        np.concatenate([np.empty(0), *(part.eigenvalues for part in parts)]),
        np.concatenate([np.empty((0, columns)), *(part.directions for part in parts)]),
        np.log([1 - T["prior"], *(T["prior"] / len(parts) for _ in parts)]),
    )
