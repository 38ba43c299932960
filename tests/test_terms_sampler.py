"""The adaptive method's kernels against slow, obvious versions."""

import math
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from prequential_cli.methods.paper.families import FAMILIES
from prequential_cli.methods.terms import cholesky, shapes
from prequential_cli.methods.terms.chain import SPREAD, Draws, Problem, SmoothParts, State, Urn
from prequential_cli.methods.terms.dictionary import Dictionary
from prequential_cli.methods.terms.pool import Data, Pool
from prequential_cli.methods.terms.sampler import run_chain
from prequential_cli.methods.terms.scale_moves import background_of, log_posterior
from prequential_cli.methods.terms.smooth import stacked
from prequential_cli.methods.terms.term_moves import draw_term, log_bayes_factor

ROWS, CANDIDATES = 21, 4


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, CANDIDATES))
    x[:, 1] += 2 * x[:, 0]
    y = 0.5 * x[:, 0] + 0.4 * x[:, 2] + rng.normal(size=ROWS)
    return x / x.std(axis=0), y, 0.7 * np.linalg.qr(rng.normal(size=(ROWS, 3)))[0] * [2, 4, 8]


def problem_of(x, y):
    both = np.column_stack([x, y])
    kinds, supports = (
        Urn.of(np.array([1, 1, 2, 2]), np.array([1, 0.6, 0.4]), concentration=1.0),
        Urn.of(np.zeros(4, int), np.ones(1), concentration=8.0),
    )
    return Problem(
        both.T @ both,
        ROWS,
        1e-11 * ROWS,
        1e-9 * ROWS,
        np.array([0.4, 0.2, 0.3, 0.1]),
        kinds,
        supports,
        np.array([0, 2, 4]),
        0,
    )


def parts_of(x, y, smooth):
    lengths = np.linalg.norm(smooth, axis=0)
    return SmoothParts(np.array([0, 0, 3]), lengths**2, (smooth / lengths).T @ np.c_[x, y], np.zeros(2))


def evidence(columns, variances, y):
    """From the rows' own n × n covariance, for any leading axes of `variances`."""
    covariance = np.eye(ROWS) + (columns * variances[..., None, :]) @ columns.T
    return -0.5 * (np.linalg.slogdet(covariance)[1] + ROWS * np.log(np.linalg.solve(covariance, y) @ y))


def factor_of(problem, members, log_variances, background):
    factor = cholesky.empty_factor(CANDIDATES, CANDIDATES + 1)
    factor.members[: len(members)], factor.log_variances[: len(members)] = members, log_variances
    cholesky.rebuild(factor, len(members), problem.gram, background)
    return factor


def test_every_addition_is_scored_as_by_the_full_evidence_after_a_removal(table):
    x, y, smooth = table
    problem, background = problem_of(x, y), background_of(parts_of(*table), State(0, 0.0, 1, 0.5))
    factor = factor_of(problem, [1, 3, 0], [0.3, -1.0, 1.0], background)
    cholesky.remove(factor, 3, 0)

    def slow(members, log_variances):
        return evidence(np.c_[x[:, members], smooth], np.exp([*log_variances, 0.5, 0.5, 0.5]), y)

    gains = [slow([3, 0, term], [-1, 1, -2]) - slow([3, 0], [-1, 1]) for term in (1, 2)]
    assert_allclose([log_bayes_factor(problem, factor, term, -2.0) for term in (1, 2)], gains, atol=1e-8)

    rng, odds = np.random.default_rng(1), np.append(1, np.exp(gains) * [0.7, 1.9])
    drawn = [
        draw_term(problem, factor, math.exp(2), np.tile([0, 0.7, 1.9, 0], (3, 1)), rng) for _ in range(20_000)
    ]
    assert_allclose([drawn.count(term) / 20_000 for term in (-1, 1, 2)], odds / odds.sum(), atol=0.01)


def test_a_smooth_part_is_weighed_as_by_the_full_evidence(table):
    x, y, smooth = table
    problem, parts = problem_of(x, y), parts_of(*table)
    factor = factor_of(problem, [2, 0], [0.3, -1.0], background_of(parts, State(2, 0.0, 0, 0.5)))
    without, with_part = (log_posterior(problem, parts, factor, State(2, 0.0, part, 0.5)) for part in (0, 1))
    slow = evidence(np.c_[x[:, [2, 0]], smooth], np.exp([0.3, -1, 0.5, 0.5, 0.5]), y)
    assert with_part - without == pytest.approx(slow - evidence(x[:, [2, 0]], np.exp([0.3, -1]), y), abs=1e-8)


def test_the_chain_visits_models_as_often_as_their_posterior_probability(table):
    x, y, _ = table
    problem, rng = problem_of(x, y), np.random.default_rng(1)
    grid = np.linspace(-12, 40, 2000)
    density = np.exp(-0.3 * grid - 1.3 * np.log1p(np.exp(1 - grid)))
    centres = rng.choice(grid, (4000, 1), p=density / density.sum())
    models = [list(model) for size in range(5) for model in combinations(range(CANDIDATES), size)]
    log_posteriors = []
    for model in models:
        prior, kinds = math.factorial(len(model)) / (len(model) + 1), problem.kinds.groups[model].tolist()
        for place, term in enumerate(model):
            like = kinds[:place].count(kinds[place]) / problem.kinds.masses[kinds[place]]
            prior *= problem.prior[term] * (1 + like) / (1 + place)
        variances = np.exp(np.minimum(centres + SPREAD * rng.standard_normal((4000, len(model))), 25))
        log_posteriors.append(math.log(prior) + logsumexp(evidence(x[:, model], variances, y)))

    draws, factor = Draws.blank(60_000, CANDIDATES, rng), cholesky.empty_factor(CANDIDATES, CANDIDATES + 1)
    run_chain(problem, stacked([], CANDIDATES + 1), factor, State(0, 0.0, 0, 0.0), draws, 4, rng)
    visits = np.bincount(np.where(draws.members < 0, 0, 1 << np.abs(draws.members)).sum(axis=1), minlength=16)
    found = [visits[sum(1 << term for term in model)] / 60_000 for model in models]
    assert_allclose(found, np.exp(log_posteriors - logsumexp(log_posteriors)), atol=0.015)


@pytest.mark.parametrize(
    ("shape", "a", "b", "formula"),
    [
        (shapes.POLYNOMIAL, 2, 0, lambda v: FAMILIES["legendre"].values(v, v, 2)[:, 1]),
        (shapes.POLYNOMIAL, 7, 0, lambda v: FAMILIES["legendre"].values(v, v, 7)[:, 6]),
        (shapes.WAVE, 9 * np.pi, -np.pi / 2, lambda v: FAMILIES["fourier"].values(v, v, 18)[:, 16]),
        (shapes.BUMP, 0.2, 0.05, lambda v: np.exp(-0.5 * ((v - 0.2) / 0.05) ** 2)),
        (shapes.LORENTZ, 0.2, 0.1, lambda v: 1 / (1 + ((v - 0.2) / 0.1) ** 2)),
        (shapes.PEAK, 0.2, 0.1, lambda v: np.exp(-np.abs(v - 0.2) / 0.1)),
        (shapes.SIGMOID, 0.2, -0.1, lambda v: 1 / (1 + np.exp((v - 0.2) / 0.1))),
        (shapes.STEP, 0.2, 0.1, lambda v: np.interp(v, [0.15, 0.25], [0, 1])),
        (shapes.HINGE, 0.2, -1, lambda v: np.maximum(0.2 - v, 0)),
        (shapes.VEE, 0.2, 0, lambda v: np.abs(v - 0.2)),
        (shapes.LOGARITHM, 0.03, -1, lambda v: np.log(1.03 - v)),
        (shapes.EXPONENTIAL, -4, 0, lambda v: np.exp(-4 * (v + 1))),
    ],
)
def test_each_shape_is_its_formula_and_stays_finite(shape, a, b, formula):
    v, term = np.linspace(-1, 1, 301), shapes.single_terms(0, shape, a, b)
    assert_allclose(shapes.evaluate(term, v[None])[0], formula(v), atol=1e-9)
    assert np.isfinite(shapes.evaluate(term, np.array([[-1e50, 1e50]]))).all()


@pytest.mark.parametrize("rows", [60, 2500])
def test_a_pool_grown_in_blocks_has_the_weighted_gram_matrix(rows):
    rng = np.random.default_rng(2)
    v, y, weights = rng.uniform(-1, 1, (2, rows)), rng.normal(size=rows), rng.uniform(size=rows)
    y -= np.average(y, weights=weights)
    data = Data(v, y, weights, np.zeros(2, bool))
    dictionary = Dictionary(v, y, data.categorical, knots=64)
    pool = Pool.empty(data).extended(dictionary.polynomials(), data).extended(dictionary.factors(), data)
    design = shapes.evaluate(pool.candidates.terms, v)
    design = np.vstack([(design - np.average(design, 1, weights)[:, None]) / pool.scales[:, None], y])
    assert_allclose(pool.gram, design * weights @ design.T, atol=1e-8)
