import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

from prequential_cli.numerics.averaging import Models, invert, posterior_weights, solve_models
from prequential_cli.numerics.evidence import known_noise_evidence


def random_models(rng, count, columns):
    members = np.array([rng.permutation(columns) for _ in range(count)])
    return Models(members, rng.integers(0, columns + 1, count))


@pytest.mark.parametrize(("count", "columns", "scale"), [(1, 1, 1), (8, 5, 1), (37, 12, 1e9), (21, 40, 1e-9)])
def test_solutions_match_one_solve_per_model(count, columns, scale):
    rng = np.random.default_rng(count)
    design, y = rng.normal(size=(60, columns)) * scale, rng.normal(size=60)
    gram, moment = design.T @ design, design.T @ y
    models = random_models(rng, count, columns)
    solved = solve_models(gram, moment, models)
    for model, (members, size) in enumerate(zip(*models, strict=True)):
        terms = members[:size]
        block = gram[np.ix_(terms, terms)]
        coefficients = np.linalg.solve(block, moment[terms])
        assert solved.ranks[model] == size
        assert solved.log_determinants[model] == pytest.approx(np.linalg.slogdet(block)[1], abs=1e-9)
        assert solved.explained[model] == pytest.approx(coefficients @ moment[terms], abs=1e-9)
        np.testing.assert_allclose(solved.coefficients[model, :size], coefficients, rtol=1e-8)


def test_a_repeated_column_explains_nothing_more():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 30))
    design = np.column_stack([x, 3 * x, 0 * x])
    solved = solve_models(
        design.T @ design, design.T @ y, Models(np.array([[0, 1, 2]] * 2), np.array([1, 3]))
    )
    assert list(solved.ranks) == [1, 1]
    assert solved.explained[1] == solved.explained[0]


def test_known_noise_weights_are_those_of_the_normal_density():
    rng = np.random.default_rng(1)
    design, y, variance, delta = rng.normal(size=(9, 4)), rng.normal(size=9), 0.5, 2.0
    models = random_models(rng, 10, 4)
    solved = solve_models(design.T @ design + variance * delta * np.eye(4), design.T @ y, models)
    fast, slow = [], []
    for model, (members, size) in enumerate(zip(*models, strict=True)):
        x = design[:, members[:size]]
        slow.append(multivariate_normal(cov=variance * np.eye(9) + x @ x.T / delta).logpdf(y))
        log_ridges = size * np.log(variance * delta)
        fast.append(known_noise_evidence(solved[0][model], solved[1][model], log_ridges, variance))
    np.testing.assert_allclose(posterior_weights(np.array(fast)), softmax(slow), atol=1e-12)


def test_weights_survive_extreme_evidence():
    np.testing.assert_allclose(posterior_weights(np.array([-1e20, -1e20, -2e20])), [0.5, 0.5, 0])


def test_inverse():
    design = np.random.default_rng(2).normal(size=(30, 11))
    np.testing.assert_allclose(
        invert(design.T @ design, design.shape[1]), np.linalg.inv(design.T @ design), atol=1e-12
    )
