"""From rows to a posterior: search for the model list, and average over it."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats
from prequential_cli.methods.terms.pool import Data
from prequential_cli.methods.terms.posterior import Posterior
from prequential_cli.methods.terms.search import Effort, ModelList, Search
from prequential_cli.methods.terms.shapes import MOST_FACTORS, Scaling, is_outlier, orientation
from prequential_cli.methods.terms.smooth import Bumps, SmoothPart, evenly_spread
from prequential_cli.methods.terms.summary import Usage
from prequential_cli.methods.terms.surface import Features

THOROUGH = Effort(models=256, rounds=4, bumps=384, knots=64, unscreened=1500)
QUICK = Effort(models=96, rounds=2, bumps=96, knots=40, unscreened=0)
RARE_PART = 0.03
MANY_ROWS = 1500
PROBES = 256
CLEAR_TREND = 3.0
"""In standard errors."""


class Rows(NamedTuple):
    x: Floats
    y: Floats
    weights: Floats


def fit_predict(x: Floats, y: Floats, at: Floats) -> Floats:
    """The average's predictions `at` some points, given numeric inputs `x`: one column, or several."""
    x, at = x.reshape(len(x), -1), at.reshape(len(at), -1)
    return select(Rows(x, y, np.ones(len(y))), np.zeros(x.shape[1], bool), THOROUGH).mean(at)


def select(rows: Rows, categorical: Flags, effort: Effort) -> Posterior:
    """The posterior given these rows and nothing else. The same rows always give the same list.

    Where the noise plainly grows with y, or shrinks, the search is repeated with the noisy rows counting
    for less. Otherwise it would spend terms on following them.
    """
    rows = _without_copies(rows)
    posterior = _select(rows, categorical, effort)
    fitted = posterior.mean(rows.x)
    noisiness = _noisiness(fitted, np.abs(rows.y - fitted) / abs(posterior.unit), rows.weights)
    if noisiness is None:
        return posterior
    posterior = _select(rows._replace(weights=rows.weights / noisiness), categorical, effort)
    average = float(np.average(noisiness, weights=rows.weights))
    return posterior._replace(variance=posterior.variance * average, root=posterior.root / average**0.5)


def _without_copies(rows: Rows) -> Rows:
    """Rows that were copied, as by a join or a bootstrap, would pass for proof that there is no noise.

    They are told from true replicates by never differing in y, and by being only a few of each.
    """
    if len(np.unique(rows.y)) == len(rows.y):
        return rows
    _, first, copied = np.unique(rows.x, axis=0, return_index=True, return_inverse=True)
    if len(first) < max(len(rows.y) / 4, 8) or (rows.y != rows.y[first][copied]).any():
        return rows
    weights = np.zeros(len(rows.y))
    np.maximum.at(weights, first[copied], rows.weights)
    return Rows._make(each[np.sort(first)] for each in (rows.x, rows.y, weights))


def _noisiness(fitted: Floats, misses: Floats, weights: Floats) -> Floats | None:
    """Each row's relative noise variance, by a line through the misses; None unless it clearly slopes."""
    if min(np.ptp(fitted), misses.mean() - 1e-4) <= 0:
        return None
    level = (fitted - fitted.min()) / np.ptp(fitted)
    # Ranks are tested, so that a few wild rows cannot pass for a trend.
    correlation = np.corrcoef(level, np.argsort(np.argsort(misses)))[0, 1]
    if abs(correlation) * weights.sum() ** 0.5 < CLEAR_TREND:
        return None
    design, sd = np.column_stack([1 - level, level]), np.ones(len(level))
    for _ in range(3):
        scales = np.sqrt(weights) / sd
        line = design @ np.linalg.lstsq(design * scales[:, None], misses * scales)[0]
        sd = np.maximum(line, 0.5 * np.average(misses, weights=weights))
    return sd**2 * np.average(sd**-2, weights=weights)


def _select(rows: Rows, categorical: Flags, effort: Effort) -> Posterior:
    scaling = Scaling.of(rows.x, categorical)
    centre, unit = _units(rows)
    data = Data(scaling.apply(rows.x), (rows.y - centre) / unit, rows.weights, categorical)
    rng = np.random.default_rng(0)
    found = _without_rare_parts(Search(data, effort, rng).model_list(), len(data.y))
    return _average(found, data, scaling, rng)._replace(centre=centre, unit=unit)


def _units(rows: Rows) -> tuple[float, float]:
    """The mean of y, and its SD with a sign that makes the search blind to y's own."""
    changes = rows.y - rows.y[0]
    largest = np.abs(changes).max()
    if largest <= 1e-15 * abs(rows.y[0]):
        return rows.y[0], abs(rows.y[0]) or 1.0
    shift = np.average(changes, weights=rows.weights)
    spread = largest * np.sqrt(np.average(((changes - shift) / largest) ** 2, weights=rows.weights))
    return rows.y[0] + shift, spread * orientation(rows.y[:, None])[0]


def _without_rare_parts(found: ModelList, rows: int) -> ModelList:
    """Drop the models whose smooth part is rare, or with many rows not the commonest: bumps are dear."""
    parts, counts = found.draws.parts, np.bincount(found.draws.parts)
    kept = (parts == 0) | (counts[parts] >= (counts.max() if rows > MANY_ROWS else RARE_PART * len(parts)))
    return found if kept.all() else found._replace(draws=found.draws.pick(kept))


def _average(found: ModelList, data: Data, scaling: Scaling, rng: np.random.Generator) -> Posterior:
    """For the standardised y. Each model gives its mean coefficients, and one draw about them."""
    pool, draws = found.pool, found.draws
    used, sparse = draws.by_term()
    parts = {index: part for index, part in enumerate(found.parts, 1) if (draws.parts == index).any()}
    dense = [
        _bump_coefficients(part, sparse, used, np.exp(draws.log_amplitudes) * (draws.parts == index), rng)
        for index, part in parts.items()
    ]
    # An outlier's term is gone at new rows: its mean stays in the intercept, and its variance in the noise.
    outliers = is_outlier(pool.candidates.terms[used])
    stray = (sparse[0][:, outliers] ** 2 @ np.diag(pool.gram)[used[outliers]]).mean() / data.weights.sum()
    sparse, used = sparse[:, :, ~outliers], used[~outliers]
    slopes = np.concatenate([sparse / pool.scales[used], *dense], axis=2)
    intercepts = -slopes @ np.concatenate([pool.means[used], *(part.means for part in parts.values())])
    intercepts[1] += rng.standard_normal(len(draws.parts)) / np.sqrt(data.weights.sum())
    means, deviations = np.concatenate([intercepts[:, :, None], slopes], axis=2)

    freedom = float(max(data.freedom, 3))
    variances, mean = draws.residuals / (freedom - 2), means.mean(axis=0)
    variance = float(variances.mean() + stray)
    root = (means - mean + deviations * np.sqrt(variances)[:, None]) / np.sqrt(variance * len(means))
    features = _features(scaling, pool.candidates.terms[used], list(parts.values()))
    probes = data.v[:, evenly_spread(len(data.y), PROBES)].copy()
    usage = Usage(means[:, : len(features.terms)] != 0, float(np.mean(draws.parts > 0)), probes)
    return Posterior(features, 0.0, 1.0, mean, root, variance, freedom, usage)


def _features(scaling: Scaling, terms: Floats, parts: list[SmoothPart]) -> Features:
    no_bumps = np.empty((2, len(scaling.gains), 0))
    bumps = Bumps._make(map(np.hstack, zip(no_bumps, *(part.bumps for part in parts), strict=True)))
    return Features(scaling, np.concatenate([np.zeros((1, MOST_FACTORS, 4)), terms]), bumps)


def _bump_coefficients(
    part: SmoothPart, sparse: Floats, used: np.ndarray, amplitudes: Floats, rng: np.random.Generator
) -> Floats:
    """Means and deviations given those of the terms. Models without this part have amplitude 0."""
    variances = amplitudes[:, None] / (1 + amplitudes[:, None] * part.eigenvalues)
    unexplained = -sparse @ part.directions[:, used].T
    unexplained[0] += part.directions[:, -1]
    combined = unexplained * (variances * np.sqrt(part.eigenvalues))
    noise = rng.standard_normal((len(amplitudes), len(part.means))) @ part.rotation.T
    combined[1] += np.sqrt(variances) * noise
    return combined @ part.combinations
