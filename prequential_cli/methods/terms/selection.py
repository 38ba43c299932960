"""From rows to a posterior: search for the model list, and average over it."""

from dataclasses import replace

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.inputs import Input
from prequential_cli.core.rows import Rows
from prequential_cli.methods.terms.pool import Data
from prequential_cli.methods.terms.posterior import Posterior
from prequential_cli.methods.terms.search import Effort, ModelList, Search
from prequential_cli.methods.terms.shapes import MOST_FACTORS, Scaling, is_outlier, orientation
from prequential_cli.methods.terms.smooth import InducingPoints, SmoothPart
from prequential_cli.methods.terms.summary import Usage
from prequential_cli.methods.terms.surface import Features

THOROUGH = Effort(rows=8192, models=256, rounds=4, inducing=384, knots=64, unscreened=1500)
QUICK = Effort(rows=2048, models=96, rounds=2, inducing=96, knots=40, unscreened=0)
RARE_PART = 0.03
MANY_ROWS = 1500


def select(rows: Rows, inputs: list[Input], effort: Effort) -> Posterior:
    """The posterior given these rows and nothing else. The same rows always give the same list."""
    categorical = np.array([column.categorical for column in inputs], bool)
    scaling = Scaling.of(rows.x, categorical)
    centre, unit = _units(rows)
    data = Data(scaling.apply(rows.x), (rows.y - centre) / unit, rows.weights, categorical)
    rng = np.random.default_rng(0)
    found = _without_rare_parts(Search(data, effort, rng).model_list(), len(data.y))
    return replace(_average(found, data, scaling, rng), centre=centre, unit=unit, inputs=inputs)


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
        _smooth_coefficients(part, sparse, used, np.exp(draws.log_amplitudes) * (draws.parts == index), rng)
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

    degrees_of_freedom = float(max(data.degrees_of_freedom, 3))
    variances, mean = draws.residuals / (degrees_of_freedom - 2), means.mean(axis=0)
    variance = float(variances.mean() + stray)
    root = (means - mean + deviations * np.sqrt(variances)[:, None]) / np.sqrt(variance * len(means))
    features = _features(scaling, pool.candidates.terms[used], list(parts.values()))
    usage = Usage(means[:, : len(features.terms)] != 0, float(np.mean(draws.parts > 0)))
    return Posterior(features, 0.0, 1.0, mean, root, variance, degrees_of_freedom, usage, [])


def _features(scaling: Scaling, terms: Floats, parts: list[SmoothPart]) -> Features:
    none = np.empty((2, len(scaling.gains), 0))
    inducing = InducingPoints._make(
        map(np.hstack, zip(none, *(part.inducing for part in parts), strict=True))
    )
    return Features(scaling, np.concatenate([np.zeros((1, MOST_FACTORS, 4)), terms]), inducing)


def _smooth_coefficients(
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
