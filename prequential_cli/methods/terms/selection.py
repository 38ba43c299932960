"""From rows to a posterior: search for the model list, and average over it."""

from dataclasses import replace

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.inputs import Input
from prequential_cli.core.rows import Rows, evenly_spread
from prequential_cli.methods.terms.features import Features
from prequential_cli.methods.terms.pool import Data
from prequential_cli.methods.terms.posterior import Posterior
from prequential_cli.methods.terms.search import Effort, ModelList, Search
from prequential_cli.methods.terms.shapes import MOST_FACTORS, Scaling, orientation
from prequential_cli.methods.terms.smooth import InducingPoints, SmoothPart
from prequential_cli.methods.terms.summary import Usage

THOROUGH = Effort(
    rows=8192, models=256, rounds=4, inducing=384, most_terms=200, steps=200, knots=64, unscreened=1500
)
QUICK = Effort(rows=2048, models=96, rounds=2, inducing=96, most_terms=200, steps=200, knots=40, unscreened=0)
RARE_PART = 0.03
MANY_ROWS = 1500


def select(
    rows: Rows, inputs: list[Input], effort: Effort, *, noise_variance: float | None = None
) -> Posterior:
    """The posterior given these rows and nothing else. The same rows always give the same list.

    A row's weight is its precision, and the weights' sum is the number of rows that the evidence counts.
    """
    categorical = np.array([column.categorical for column in inputs], bool)
    scaling = Scaling.of(rows.x, categorical)
    centre, unit = _units(rows)
    known = noise_variance and noise_variance / unit**2
    # A known noise is that of a logit or a log rate. However large, effects there are seldom far above 1.
    shrinkage = max(noise_variance or 1.0, 1.0) ** 0.5
    data = Data(scaling.apply(rows.x), (rows.y - centre) / unit, rows.weights, categorical, known, shrinkage)
    rng = np.random.default_rng(0)
    sample = evenly_spread(len(rows.y), effort.rows)
    found = Search(data.pick(sample), effort, rng).model_list()
    if len(sample) < len(rows.y):
        found = Search(data, effort, rng).redrawn(found)
    posterior = _average(_without_rare_parts(found, len(data.y)), data, scaling, rng)
    return replace(posterior, centre=centre, unit=unit, inputs=inputs).compact()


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
    """Drop the models whose smooth part is rare, or with many rows not the commonest: each costs time."""
    parts = found.draws.parts
    counts = np.bincount(found.draws.parts)
    kept = (parts == 0) | (counts[parts] >= (counts.max() if rows > MANY_ROWS else RARE_PART * len(parts)))
    return found if kept.all() else found._replace(draws=found.draws.pick(kept))


def _average(found: ModelList, data: Data, scaling: Scaling, rng: np.random.Generator) -> Posterior:
    """For the standardised y. Each model gives its mean coefficients, and one draw about them."""
    pool = found.pool
    draws = found.draws
    used, sparse = draws.by_term()
    parts = {index: part for index, part in enumerate(found.parts, 1) if (draws.parts == index).any()}
    dense = [
        _smooth_coefficients(part, sparse, used, np.exp(draws.log_amplitudes) * (draws.parts == index), rng)
        for index, part in parts.items()
    ]
    slopes = np.concatenate([sparse / pool.scales[used], *dense], axis=2)
    intercepts = -slopes @ np.concatenate([pool.means[used], *(part.means for part in parts.values())])
    intercepts[1] += rng.standard_normal(len(draws.parts)) / np.sqrt(data.weights.sum())
    means, deviations = np.concatenate([intercepts[:, :, None], slopes], axis=2)

    degrees_of_freedom = float(max(data.degrees_of_freedom, 3))
    variances = draws.residuals / (degrees_of_freedom - 2)
    if data.noise_variance:
        variances = np.full(len(variances), data.noise_variance)
    variance = float(variances.mean())
    mean = means.mean(axis=0)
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
