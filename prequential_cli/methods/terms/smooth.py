"""Smooth parts: dense functions of all the inputs at once, for what a few terms cannot express.

Each is a Gaussian process of one length scale, reduced to inducing points at some rows (Nyström's method).
"""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.rows import evenly_spread
from prequential_cli.methods.terms.chain import SmoothParts
from prequential_cli.methods.terms.pool import Data, Pool, standardise
from prequential_cli.numerics.compiled import kernel, leaf_kernel
from prequential_cli.numerics.elementary import exp
from prequential_cli.numerics.vectors import add_multiple

LENGTHS = (0.6, 1.3, 3.0)
"""With several inputs, in SDs of an input of average relevance, times the root of their number."""
CATEGORY_VARIANCE = 0.3
GOLDEN = (5**0.5 - 1) / 2


class InducingPoints(NamedTuple):
    """The covariance with point i is exp(−Σ_j rates[j, i] · (v_j − centres[j, i])²); levels are 1 apart."""

    centres: Floats
    rates: Floats


@kernel
def fill_covariances(inducing: InducingPoints, v: Floats, categorical: Flags, out: Floats) -> None:
    """Write each point's covariance with each row into `out`."""
    for point in range(len(out)):
        row = out[point]
        for i in range(len(row)):
            row[i] = 0.0
        for column in range(len(v)):
            values = v[column]
            centre = inducing.centres[column, point]
            rate = inducing.rates[column, point]
            for i in range(len(row)):
                row[i] -= rate * squared_distance(values[i], centre, categorical[column])
        for i in range(len(row)):
            row[i] = exp(row[i])


@leaf_kernel
def squared_distance(value: float, centre: float, categorical: bool) -> float:
    return min((value - centre) ** 2, 1.0 if categorical else 1e200)


def covariances(inducing: InducingPoints, v: Floats, categorical: Flags) -> Floats:
    values = np.empty((inducing.centres.shape[1], v.shape[1]))
    fill_covariances(inducing, v, categorical, values)
    return values


class SmoothPart(NamedTuple):
    """Combinations of the points' covariances that are independent beforehand, and orthogonal on the data."""

    inducing: InducingPoints
    means: Floats  # of the covariances
    combinations: Floats  # (combinations, inducing)
    rotation: Floats  # from a basis that rounding cannot reorder or flip, to the combinations
    eigenvalues: Floats  # each combination's sum of squares
    directions: Floats  # its product, at unit length, with the pool's terms and y


def variances(v: Floats, categorical: Flags) -> Floats:
    return np.where(categorical, CATEGORY_VARIANCE, v.var(axis=1))


def smooth_parts(pool: Pool, all_rates: list[Floats], data: Data, most: int) -> list[SmoothPart]:
    """A part for each of `all_rates`, on at most `most` inducing points."""
    if not data.v[~data.categorical].any():
        return []
    sites = (np.sort(data.v) if len(data.v) == 1 else data.v)[:, evenly_spread(len(data.y), most)].copy()
    bases = [nystrom_basis(rates, sites, data.categorical) for rates in all_rates]
    sums = [np.zeros((len(whitening), len(whitening) + len(pool.gram) + 1)) for _, whitening in bases]
    for rows, design in data.blocks(pool.candidates.terms):
        v = data.v[:, rows].copy()
        roots = np.sqrt(data.weights[rows])
        for (inducing, _), products in zip(bases, sums, strict=True):
            values = covariances(inducing, v, data.categorical) * roots
            products += np.column_stack([values @ values.T, values @ design.T, values @ roots])
    total = data.weights.sum()
    return [_part(*basis, products, pool, total) for basis, products in zip(bases, sums, strict=True)]


def _part(inducing: InducingPoints, whitening: Floats, sums: Floats, pool: Pool, total: float) -> SmoothPart:
    """`sums` has the covariances' products with each other, with the pool's terms and y, and with 1."""
    gram = sums[:, : len(sums)]
    products = sums[:, len(sums) : -1].copy()
    summed = sums[:, -1].copy()
    standardise(products, summed, np.ones(len(sums)), np.append(pool.means, 0.0), np.append(pool.scales, 1.0))
    eigenvalues, vectors = np.linalg.eigh(whitening @ (gram - np.outer(summed, summed / total)) @ whitening.T)
    kept = eigenvalues > 1e-7 * total
    eigenvalues = eigenvalues[kept]
    rotation = vectors.T[kept]
    combinations = rotation @ whitening
    directions = (combinations / np.sqrt(eigenvalues[:, None])) @ products
    return SmoothPart(inducing, summed / total, combinations, rotation, eigenvalues, directions)


def rates_to_try(relevance: Floats, data: Data, most: int) -> list[Floats]:
    """For each length scale, the rate along each input: fastest along the relevant ones."""
    if len(data.v) == 1:
        # More rows can show finer detail, down to what the inducing points can follow.
        count = 3 if len(data.y) <= 100 else min(int(np.log2(min(len(data.y), 2 * most)) - 0.5), 7)
        return [np.array([0.5 / (0.6 / 2**halvings) ** 2]) for halvings in range(count)]
    shares = np.sqrt(relevance + 1e-12)
    spreads = variances(data.v, data.categorical)
    shares += 0.5 * shares.mean()  # the pilot models may have overlooked an input
    rates = np.divide(shares / shares.sum(), spreads, out=np.zeros(len(shares)), where=spreads > 0)
    return [0.5 * rates / length**2 for length in LENGTHS]


def nystrom_basis(rates: Floats, sites: Floats, categorical: Flags) -> tuple[InducingPoints, Floats]:
    """Inducing points at as many sites as the process needs, and the matrix that makes them independent."""
    everywhere = InducingPoints(sites, np.repeat(rates[:, None], sites.shape[1], axis=1))
    chosen, whitening = _pivoted_whitening(covariances(everywhere, sites, categorical))
    return InducingPoints._make(each.take(chosen, axis=1) for each in everywhere), whitening


@kernel
def _pivoted_whitening(covariance: Floats) -> tuple[Ints, Floats]:
    """Cholesky's method, taking next the site that is least explained. Returns the sites, and their L⁻¹."""
    count = len(covariance)
    rank = 0
    rows = np.empty((count, count))
    inverse = np.zeros((count, count))
    left = np.ones(count)
    chosen = np.empty(count, np.int64)
    while rank < count:
        site = 0
        most = 0.0
        for other in range(count):
            # Slightly uneven weights settle ties, which rounding would otherwise settle.
            weighted = left[other] * (1 + 0.02 * (other * GOLDEN % 1))
            if weighted > most:
                site = other
                most = weighted
        if most < 1e-6:
            break
        row = rows[rank]
        combination = inverse[rank]
        scale = left[site] ** -0.5
        for other in range(count):
            row[other] = scale * covariance[site, other]
        for earlier in range(rank):
            add_multiple(row, -scale * rows[earlier, site], rows[earlier])
            add_multiple(combination[: earlier + 1], -scale * rows[earlier, site], inverse[earlier])
        for other in range(count):
            left[other] -= row[other] ** 2
        chosen[rank] = site
        combination[rank] = scale
        rank = rank + 1
    return chosen[:rank], inverse[:rank, :rank]


def stacked(parts: list[SmoothPart], columns: int) -> SmoothParts:
    """For the sampler. With several inputs a few terms can do less, so a smooth part is more likely."""
    prior = 0.7 if parts and len(parts[0].inducing.centres) > 1 else 0.3
    return SmoothParts(
        np.cumsum([0, 0, *(len(part.eigenvalues) for part in parts)]),
        np.concatenate([np.empty(0), *(part.eigenvalues for part in parts)]),
        np.concatenate([np.empty((0, columns)), *(part.directions for part in parts)]),
        np.log([1 - prior, *(prior / len(parts) for _ in parts)]),
    )
