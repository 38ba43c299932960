"""What the adaptive method finds, and how it goes through long files."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from prequential_cli.core.inputs import UNSEEN, Input
from prequential_cli.core.progressive import progressive
from prequential_cli.explanation.explain import explain
from prequential_cli.methods.adaptive.learner import AdaptiveLearner
from prequential_cli.methods.terms.learner import TermsLearner


def taught(x, y, inputs=None, kind=AdaptiveLearner):
    learner = kind(inputs or [Input(name) for name in "abcdef"[: x.shape[1]]])
    learner.learn(x, y)
    return learner


def fitted(x, y, **options):
    return taught(x, y, **options).conclude()


def probable(learner):
    terms = explain(learner.conclude(), learner.inputs, learner.learned.x).formula.named_terms()
    return {term.name: term.coefficient for term in terms if term.inclusion > 0.5}


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_linear_model_is_reported_in_the_users_units_without_idle_inputs(rng):
    x = rng.normal(size=(400, 6)) * [1, 1000, 1, 1, 1, 1] + [50, 0, 0, 0, 0, 0]
    found = probable(taught(x, 7 + 3 * x[:, 0] - 0.002 * x[:, 1] + 0.1 * rng.standard_normal(400)))
    assert found == {
        "intercept": pytest.approx(7, abs=0.7),
        "a": pytest.approx(3, rel=0.01),
        "b": pytest.approx(-0.002, rel=0.01),
    }


def test_a_polynomial_without_noise_is_recovered_exactly(rng):
    x = rng.uniform(1, 3, (200, 4))
    a, b, c, _ = x.T
    found = probable(taught(x, 0.5 - a + 2 * b * c - 0.3 * a**2 * c))
    assert found == pytest.approx({"intercept": 0.5, "a": -1, "b*c": 2, "a^2*c": -0.3}, abs=1e-6)


def test_strongly_correlated_inputs_are_told_apart(rng):
    series = lfilter([1], [1, -0.995], rng.standard_normal(10_005))
    x = np.lib.stride_tricks.sliding_window_view(series, 6)
    found = probable(taught(x, x[:, 2] - 0.5 * x[:, 3] + 0.3 * rng.standard_normal(10_000)))
    assert found == pytest.approx({"intercept": 0, "c": 1, "d": -0.5}, abs=0.02)


def test_a_few_inputs_are_found_among_more_columns_than_rows(rng):
    x = rng.normal(size=(60, 150))
    learner = AdaptiveLearner([Input(f"x{j}") for j in range(150)])
    learner.learn(x, 2 * x[:, 7] - x[:, 140] + 0.3 * rng.standard_normal(60))
    assert probable(learner) == pytest.approx({"intercept": 0, "x7": 2, "x140": -1}, abs=0.15)


def test_categories_get_their_own_levels_and_slopes(rng):
    town, size = Input("town", categorical=True), rng.uniform(size=400)
    labels = rng.choice(["Ely", "Rye", "Wells", "Bath"], 400)
    x = np.column_stack([size, town.encode(labels, learn=True)])
    truth = size + 2 * (labels == "Rye") + 3 * size * (labels == "Bath")
    learner = taught(x, truth + 0.1 * rng.standard_normal(400), [Input("size"), town])
    model = learner.conclude()
    assert rms(model.predict(x).mean - truth) < 0.03
    assert probable(learner)["size*[town = Bath]"] == pytest.approx(3, abs=0.15)
    forecast = model.predict(np.array([[0.5, 0.0], [0.5, UNSEEN]]))
    assert forecast.outside.tolist() == [False, True] and forecast.sd[1] > 3 * forecast.sd[0]


@pytest.mark.parametrize(
    "function",
    [lambda x: np.sin(7 * x), lambda x: np.abs(x - 0.4) * 3, lambda x: 2 * np.exp(-200 * (x - 0.6) ** 2)],
)
def test_fifty_points_of_one_input_leave_a_fraction_of_the_noise(function, rng):
    grid, errors = np.linspace(0.02, 0.98, 200), []
    for x in rng.uniform(size=(20, 50)):
        errors.append(
            fitted(x[:, None], function(x) + 0.2 * rng.standard_normal(50)).mean(grid[:, None])
            - function(grid)
        )
    assert rms(errors) < 0.1


def test_a_fast_cycle_beyond_the_dictionary_is_found(rng):
    x = rng.uniform(0, 40, (600, 1))
    truth = 0.1 * x[:, 0] + np.sin(2 * np.pi * x[:, 0])
    assert rms(fitted(x, truth + 0.3 * rng.standard_normal(600)).predict(x).mean - truth) < 0.06


def test_noise_that_grows_with_y_is_not_followed(rng):
    grid, errors = np.linspace(1, 12, 50)[:, None], []
    for x in rng.lognormal(1, 0.6, (6, 200, 1)):
        learner = fitted(x, x[:, 0] * (1 + 0.2 * rng.standard_normal(200)))
        errors.append(learner.predict(grid).mean / grid[:, 0] - 1)
        assert learner.findings().noise_sd == pytest.approx(0.2 * rms(x), rel=0.25)
    assert rms(errors) < 0.06


def test_signs_change_no_term(rng):
    x = rng.uniform(size=(90, 2))
    y = np.exp(2 * x[:, 0]) * x[:, 1] + 0.2 * rng.standard_normal(90)
    plain = fitted(x, y, kind=TermsLearner).predict(x)
    flipped = fitted(x * [-3, 1], -y, kind=TermsLearner).predict(x * [-3, 1])
    assert_allclose([-flipped.mean, flipped.sd], [plain.mean, plain.sd], atol=1e-6)


def test_forgetting_follows_a_change_and_the_history_shows_it(rng):
    x = rng.normal(size=(900, 2))
    y = np.where(np.arange(900) < 400, x[:, 0], x[:, 1]) + 0.1 * rng.standard_normal(900)
    learner, snapshots = AdaptiveLearner([Input("a"), Input("b")], half_life=30), []
    assert rms((progressive(learner, x, y, history=snapshots).prediction - y)[-200:]) < 0.13
    history = [dict(zip(each.names, each.inclusion, strict=True)) for each in snapshots if each.rows > 200]
    assert history[0]["a"] > 0.9 > 0.5 > history[0].get("b", 0)
    assert history[-1]["b"] > 0.9 > 0.5 > history[-1].get("a", 0)
    assert learner.conclude().findings().first_remembered == 900 - 8 * 30


def test_a_long_file_is_learned_from_all_its_rows(rng):
    x = rng.uniform(size=(150_000, 3))
    y = 2 * x[:, 0] - x[:, 1] * x[:, 2] + rng.standard_normal(150_000)
    # From a sample of 8,192 rows, these sums would be off by about 0.011.
    residual = y - fitted(x, y).mean(x)
    assert np.abs([residual.mean(), *residual @ (x - 0.5) / x.std(axis=0) / len(y)]).max() < 0.002


def test_a_long_sorted_file_is_fitted_from_end_to_end(rng):
    x = np.linspace(0, 10, 50_000)[:, None]
    truth = np.sin(x[:, 0]) + 0.3 * np.abs(x[:, 0] - 8)
    assert rms(fitted(x, truth + 0.1 * rng.standard_normal(50_000)).predict(x).mean - truth) < 0.01


def test_the_mean_alone_is_that_of_the_forecast(rng):
    x = rng.uniform(size=(150, 3))
    learner = fitted(x, np.sin(5 * x.prod(axis=1)) + 0.05 * rng.standard_normal(150), kind=TermsLearner)
    assert learner.features.inducing.centres.size
    assert_allclose(learner.mean(2 * x), learner.predict(2 * x).mean, atol=1e-7)
