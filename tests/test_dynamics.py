"""Dynamic models from Python: free runs, their intervals, and stability."""

import numpy as np
import pytest
from prequential_cli.dynamics.simulator import Simulator
from scipy.optimize import isotonic_regression
from scipy.signal import lfilter

from benchmarks.dynamic_systems import record
from prequential_cli import InputError
from prequential_cli.dynamics import horizons, network
from prequential_cli.dynamics.model import fit_dynamic
from prequential_cli.dynamics.residuals import residual_correlations
from prequential_cli.dynamics.runs import Runs
from prequential_cli.dynamics.series import Lags, Series
from prequential_cli.dynamics.systems import parse_system, simulate


def linear(feedback, rows, *, noise=0.1, seed=0):
    random = np.random.default_rng(seed)
    u = random.uniform(-1, 1, rows)
    drive = np.append(0, u[:-1]) + noise * random.normal(size=rows)
    return lfilter([1], [1, *np.negative(feedback)], drive), u


def rmse(errors):
    return np.sqrt(np.nanmean(errors**2))


@pytest.fixture(scope="module")
def resonant():
    return fit_dynamic(*linear([1.5, -0.7], 400), max_lag=10)


def test_a_free_run_needs_only_the_chosen_lags_starting_values(resonant):
    y, u = linear([1.5, -0.7], 100, seed=1)
    assert resonant.lags == Lags(2, 1, (1,))
    run = resonant.free_run(y, u)
    assert np.isnan(run.mean).tolist() == [True] * 2 + [False] * 98
    for other in (y[:2], np.append(y[:2], np.full(98, np.nan)), np.append(y[:2], 50 - y[2:])):
        np.testing.assert_equal(resonant.free_run(other, u), run)
    assert rmse(run.mean - linear([1.5, -0.7], 100, seed=1, noise=0)[0]) < 0.15
    with pytest.raises(InputError, match="2 starting values of y"):
        resonant.free_run(y[:1], u)


def test_intervals_widen_as_the_noise_builds_up(resonant):
    y, u = linear([1.5, -0.7], 3000, seed=2)
    run = resonant.free_run(y, u)
    theory = 0.1 * np.sqrt(np.cumsum(lfilter([1], [1, -1.5, 0.7], np.eye(200)[0]) ** 2))
    sd, inside = run.sd[2:202], ~run.outside[2:202]
    assert sd[inside] == pytest.approx(theory[inside], rel=0.15)
    assert (np.diff(sd[inside]) >= 0).all()
    lower, upper = run.interval(0.95)
    assert 0.92 < np.mean((lower < y) & (y < upper)) < 0.99


def test_the_band_of_a_random_walk_goes_on_widening():
    walk = np.random.default_rng(0).normal(size=600).cumsum()
    ahead = fit_dynamic(walk, lags=1).forecast(200)
    assert ahead.mean[0] == pytest.approx(walk[-1], abs=0.5)
    assert ahead.sd[[0, 24]] == pytest.approx([1, 5], rel=0.3)
    assert ahead.sd[-1] > 1.1 * ahead.sd[74]


def test_learning_in_parts_equals_learning_the_whole_and_never_looks_ahead():
    y, u = linear([0.6, 0.2], 200)
    whole, parts, changed = (fit_dynamic(y[:40], u[:40], max_lag=3) for _ in range(3))
    track = np.array(whole.update(y[40:], u[40:]))
    pieces = [parts.update(y[a:b], u[a:b]) for a, b in ((40, 64), (64, 65), (65, 150), (150, 200))]
    np.testing.assert_array_equal(np.hstack(pieces), track)
    np.testing.assert_equal(parts.free_run(y, u), whole.free_run(y, u))
    np.testing.assert_equal(fit_dynamic(y, u, max_lag=3).free_run(y, u), whole.free_run(y, u))
    other = np.array(changed.update(np.append(y[40:100], 1e3 * linear([0, 0, 0.9], 100)[0]), u[40:]))
    np.testing.assert_array_equal(other[:, :61], track[:, :61])
    assert changed.lags != whole.lags


def test_no_lag_reaches_across_recordings_or_gaps():
    y, u = linear([0.8], 120, noise=0)
    y[50] = np.nan
    model = fit_dynamic(y, u, lags=Lags(1, 1, (1,)))
    track = model.update(*(signal[30:] for signal in linear([0.8], 60, noise=0, seed=1)), new_recording=True)
    assert np.isnan(track.prediction).tolist() == [True] + [False] * 29
    assert model.learner.rows == 120 - 3 + 29
    assert model.learner.predictor().noise_sd < 1e-3


def test_a_run_starts_again_after_a_missing_input(resonant):
    y, u = linear([1.5, -0.7], 40, seed=1)
    u[20] = np.nan
    run = resonant.free_run(y, u).mean
    assert np.flatnonzero(np.isnan(run)).tolist() == [0, 1, 21]
    np.testing.assert_allclose(run[22:], resonant.free_run(y[20:], u[20:] * (np.arange(20) > 0)).mean[2:])


def test_several_inputs_get_their_own_delays():
    random = np.random.default_rng(0)
    u = random.uniform(-1, 1, (400, 3))
    drive = np.roll(u[:, 0], 1) - np.roll(u[:, 1], 4) + u[:, 2] ** 2 + 0.05 * random.normal(size=400)
    assert fit_dynamic(lfilter([1], [1, -0.6], drive), u, max_lag=3).lags == Lags(1, 1, (1, 4, 0))


def test_a_model_fitted_to_free_runs_replaces_one_that_leans_on_measurements():
    y, u = record("linear, output noise", 500, seed=0).T
    model = fit_dynamic(y, u, lags=(2, 2, 2))
    test = Runs.of(Series.of(*record("linear, output noise", 500, seed=1).T), model.lags)
    chosen = model.runner().simulator
    assert rmse(chosen.errors(test)) < 0.8 * rmse(Simulator(chosen.surface, chosen.units).errors(test))


def test_a_free_run_keeps_the_level_to_which_the_output_has_drifted():
    y, u = linear([0.5], 700, noise=0.05)
    y += np.linspace(0, 1, 700)
    run = fit_dynamic(y[:600], u[:600], lags=(1, 1, 1)).free_run(y[600:], u[600:])
    assert rmse(run.mean - y[600:]) < 0.3  # the mean level would be off by 0.5


@pytest.mark.parametrize(
    ("feedback", "rows", "verdict"),
    [
        ([1.5, -0.7], 400, "stable"),
        ([1], 400, "marginal"),
        ([1.6, -1], 400, "marginal"),
        ([1.03], 200, "unstable"),
    ],
)
def test_known_poles_give_the_right_verdict_and_rate(feedback, rows, verdict):
    stability = fit_dynamic(*linear(feedback, rows, noise=0.03), lags=(len(feedback), 1, 1)).stability
    poles = np.roots([1, *np.negative(feedback)])
    assert stability.verdict == verdict
    assert stability.rate == pytest.approx(np.log(abs(poles[0])), abs=0.005)
    assert np.sort_complex(stability.mean_poles) == pytest.approx(np.sort_complex(poles), abs=0.01)
    assert verdict == "marginal" or stability.bounded == (verdict == "stable")


@pytest.mark.parametrize(
    ("text", "lags", "rate"),
    [("4*y[t-1]*(1 - y[t-1])", 1, np.log(2)), ("1 - 1.4*y[t-1]^2 + 0.3*y[t-2]", 2, 0.419)],
)
def test_a_chaotic_map_gets_its_lyapunov_exponent(text, lags, rate):
    stability = fit_dynamic(simulate(parse_system(text), rows=600).output, lags=lags).stability
    assert (stability.verdict, stability.bounded) == ("chaotic", True)
    assert stability.rate == pytest.approx(rate, abs=0.03)


@pytest.mark.parametrize("noise", [0.002, 0.03])
def test_a_chaotic_map_is_still_chaotic_under_measurement_noise(noise):
    y = simulate(parse_system("4*y[t-1]*(1 - y[t-1])"), rows=600).output
    stability = fit_dynamic(y + noise * np.random.default_rng(0).normal(size=600), lags=2).stability
    assert stability.verdict == "chaotic"
    assert stability.rate == pytest.approx(np.log(2), abs=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_a_noisy_integrator_gets_the_rate_of_least_squares(seed):
    y, u = linear([1], 500, noise=0.3, seed=seed)
    pole = np.linalg.lstsq(np.column_stack([y, u, np.ones(500)])[:-1], y[1:])[0][0]
    stability = fit_dynamic(y, u, lags=(1, 1, 1)).stability
    assert stability.verdict == "marginal"
    assert stability.rate == pytest.approx(np.log(pole), abs=0.002)


def test_the_search_narrows_to_fit_a_short_or_broken_record():
    y, u = linear([1.2, -0.5], 200, noise=0.02)
    assert fit_dynamic(y[:20], u[:20]).lags == Lags(2, 1, (1,))
    y[::7] = np.nan
    assert fit_dynamic(y, u).lags == Lags(2, 1, (1,))
    with pytest.raises(InputError, match="Too few rows to choose lags"):
        fit_dynamic(y[1:7], u[1:7])


def test_units_change_only_the_units():
    y, u = linear([0.7], 150)
    plain = fit_dynamic(y, u, lags=(1, 1, 1)).free_run(y, u)
    scaled = fit_dynamic(1e-9 * y, u + 1e6, lags=(1, 1, 1)).free_run(1e-9 * y, u + 1e6)
    np.testing.assert_allclose([1e9 * scaled.mean, 1e9 * scaled.sd], [plain.mean, plain.sd], atol=1e-3)


@pytest.mark.parametrize("constant", [0, 1])
def test_a_constant_signal_gives_a_finite_model(constant):
    signals = list(linear([0.5], 80))
    signals[constant] = np.full(80, 3.0)
    model = fit_dynamic(*signals, max_lag=2)
    assert np.isfinite(model.free_run(*signals).interval(0.95))[:, model.lags.reach :].all()
    assert model.stability.verdict == "stable"


def test_a_model_with_no_output_lags_runs_on_its_inputs_alone():
    y, u = linear([0.0], 80)
    model = fit_dynamic(y, u, lags=(0, 1, 1))
    np.testing.assert_allclose(model.free_run([], u).mean, model.predict(y, u).mean)
    assert (model.stability.verdict, model.stability.rate) == ("stable", -np.inf)


def test_residuals_show_a_lag_that_is_left_out():
    y, u = linear([0.5], 500)
    _, with_input = residual_correlations(
        fit_dynamic(y + lfilter([0.3], [1, -0.5], np.roll(u, 6)), u, lags=(1, 1, 1))
    )
    assert with_input.lags[with_input.values.argmax()] == 6
    assert with_input.values.max() > 5 * with_input.chance


def test_the_network_kernel_matches_a_plain_loop_and_its_finite_differences():
    random = np.random.default_rng(0)
    regressors, weights = (
        np.column_stack([random.normal(size=(30, 3)), np.ones(30)]),
        random.normal(size=14) / 3,
    )
    runs = Runs(regressors, random.normal(size=30), np.arange(30) % 11 == 0, 2)
    for t, age in enumerate(runs.ages()):
        regressors[t, : min(age, 2)] = runs.output[t - min(age, 2) : t][::-1]

    def plain(weights):
        made = []
        for row, age in zip(regressors.copy(), runs.ages(), strict=True):
            row[: min(age, 2)] = made[::-1][: min(age, 2)]
            made.append(weights[:4] @ row + weights[12:] @ np.tanh(weights[4:12].reshape(2, 4) @ row))
        return np.array(made)

    jacobian = np.empty((30, 14))
    np.testing.assert_allclose(
        network.network_errors(weights, runs, jacobian), runs.output - plain(weights), atol=1e-12
    )
    differences = [(plain(weights + step) - plain(weights - step)) / 2e-6 for step in 1e-6 * np.eye(14)]
    np.testing.assert_allclose(jacobian, np.transpose(differences), atol=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_the_rising_curve_is_isotonic_regression(seed):
    values, counts = np.random.default_rng(seed).uniform(1, 5, (2, 40)) + np.linspace(0, 3, 40)
    np.testing.assert_allclose(
        horizons._rising(values * counts, counts), isotonic_regression(values, weights=counts).x
    )
