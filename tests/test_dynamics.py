"""Dynamic models from Python: free runs, their intervals, and stability."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import ndtr

from benchmarks.dynamic_systems import record
from prequential_cli import InputError
from prequential_cli.core.progressive import Track
from prequential_cli.dynamics import model as dynamic
from prequential_cli.dynamics.identification import Identification, Settings
from prequential_cli.dynamics.model import DynamicModel, fit_dynamic
from prequential_cli.dynamics.residuals import residual_correlations
from prequential_cli.dynamics.series import Lags, Series
from prequential_cli.dynamics.systems import parse_system, simulate


def spelled(forecast):
    return np.array([forecast.mean, forecast.sd, forecast.outside])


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
        np.testing.assert_equal(spelled(resonant.free_run(other, u)), spelled(run))
    assert rmse(run.mean - linear([1.5, -0.7], 100, seed=1, noise=0)[0]) < 0.15
    with pytest.raises(InputError, match="2 starting values of y"):
        resonant.free_run(y[:1], u)


def test_intervals_widen_as_the_noise_builds_up(resonant):
    y, u = linear([1.5, -0.7], 3000, seed=2)
    run = resonant.free_run(y, u)
    theory = 0.1 * np.sqrt(np.cumsum(lfilter([1], [1, -1.5, 0.7], np.eye(200)[0]) ** 2))
    sd, inside = run.sd[2:202], ~run.outside[2:202]
    assert sd[:10] == pytest.approx(theory[:10], rel=0.15)
    assert np.median((sd / theory)[inside]) == pytest.approx(1, abs=0.2)
    assert (np.diff(sd[:5]) > 0).all()
    lower, upper = run.interval(0.95)
    assert 0.92 < np.mean((lower < y) & (y < upper)) < 0.99


def test_the_band_of_a_random_walk_grows_as_the_root_of_the_steps():
    covered = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        walk = random.normal(size=600).cumsum()
        ahead = fit_dynamic(walk, lags=1).forecast(400)
        assert ahead.mean[0] == pytest.approx(walk[-1], abs=0.5)
        assert ahead.sd[[0, 24, 99]] == pytest.approx([1, 5, 10], rel=0.4)
        assert ahead.sd[399] > 1.8 * ahead.sd[99]
        lower, upper = (limit[99] for limit in ahead.interval(0.95))
        covered.append(ndtr((upper - walk[-1]) / 10) - ndtr((lower - walk[-1]) / 10))
    assert 0.92 < np.mean(covered) < 0.985


def test_learning_in_parts_equals_learning_the_whole_and_never_looks_ahead():
    y, u = linear([0.6, 0.2], 200)
    whole, parts, changed = (fit_dynamic(y[:40], u[:40], max_lag=3) for _ in range(3))
    track = np.array(whole.update(y[40:], u[40:]))
    pieces = [parts.update(y[a:b], u[a:b]) for a, b in ((40, 64), (64, 65), (65, 150), (150, 200))]
    np.testing.assert_array_equal(np.hstack(pieces), track)
    for model in (parts, fit_dynamic(y, u, max_lag=3)):
        np.testing.assert_equal(spelled(model.free_run(y, u)), spelled(whole.free_run(y, u)))
        np.testing.assert_equal(spelled(model.predict(y, u)), spelled(whole.predict(y, u)))
    other = np.array(changed.update(np.append(y[40:100], 1e3 * linear([0, 0, 0.9], 100)[0]), u[40:]))
    np.testing.assert_array_equal(other[:5, :61], track[:5, :61])
    assert changed.lags != whole.lags


def test_most_rows_bring_no_search_and_reading_a_model_never_does(monkeypatch):
    y, u = linear([0.6], 300)
    model = fit_dynamic(y[:256], u[:256], lags=(1, 1, 1))
    searches = []
    search = Identification.of
    monkeypatch.setattr(
        dynamic.Identification, "of", lambda *given: searches.append(given[0].rows) or search(*given)
    )
    for row in range(256, 300):
        before = model.predict(y[:5], u[:5]).mean[-1]
        model.update(y[row : row + 1], u[row : row + 1])
        assert model.predict(y[:5], u[:5]).mean[-1] != before
        assert model.lags == Lags(1, 1, (1,)) and model.stability.verdict == "stable" and model.state()
    assert searches == [288]


def test_a_saved_state_predicts_and_goes_on_as_the_model_does():
    y, u = record("Wiener", 260, seed=0).T
    settings = Settings(max_lag=2)
    model = DynamicModel(["y", "u"], 1, settings)
    track = model.learn(Series.of(y[:250], u[:250]), Track.blank(0))
    saved = {key: np.array(value) for key, value in model.state().items()}
    opened = DynamicModel.from_state(saved, ["y", "u"], settings, model.series)
    np.testing.assert_equal(spelled(opened.free_run(y, u)), spelled(model.free_run(y, u)))
    np.testing.assert_equal(*(np.array(each.learn(Series.of(y, u), track)) for each in (opened, model)))
    np.testing.assert_equal(opened.stability, model.stability)


def test_no_lag_reaches_across_recordings_or_gaps():
    y, u = linear([0.8], 120, noise=0)
    y[50] = np.nan
    model = fit_dynamic(y, u, lags=Lags(1, 1, (1,)))
    track = model.update(*(signal[30:] for signal in linear([0.8], 60, noise=0, seed=1)), new_recording=True)
    assert np.isnan(track.prediction).tolist() == [True] + [False] * 29
    assert len(model.regression().y) == 120 - 3 + 29
    assert model.regression().predictor.noise_sd < 1e-3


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
    rows = model.regression()
    least_squares = np.linalg.lstsq(rows.x, rows.y)[0]
    y, u = record("linear, output noise", 500, seed=1).T
    leaning = lfilter([0, 0, *least_squares[2:]], [1, *-least_squares[:2]], u)
    assert rmse((model.free_run(y, u).mean - y)[30:]) < 0.8 * rmse((leaning - y)[30:])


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
    assert stability.interval[0] - 1e-3 <= abs(poles[0]) <= stability.interval[1] + 1e-3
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
    assert stability.rate == pytest.approx(np.log(pole), abs=0.005)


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
    np.testing.assert_allclose(model.free_run([], u).mean, model.predict(y, u).mean, atol=0.05)
    assert (model.stability.verdict, model.stability.rate) == ("stable", -np.inf)


def test_residuals_show_a_lag_that_is_left_out():
    y, u = linear([0.5], 500)
    _, with_input = residual_correlations(
        fit_dynamic(y + lfilter([0.3], [1, -0.5], np.roll(u, 6)), u, lags=(1, 1, 1))
    )
    assert with_input.lags[with_input.values.argmax()] == 6
    assert with_input.values.max() > 5 * with_input.chance


@pytest.mark.parametrize(("delay", "seed"), [(12, 0), (40, 1), (90, 2)])
def test_a_dead_time_is_found_and_costs_one_regressor(delay, seed):
    random = np.random.default_rng(seed)
    u = random.uniform(-1, 1, 600)
    model = fit_dynamic(lfilter([0] * delay + [0.3], [1, -0.8], u) + 0.01 * random.normal(size=600), u)
    assert model.lags == Lags(1, 1, (delay,))
    assert model.forecast(200, np.full(200, 0.5)).mean[-1] == pytest.approx(0.75, rel=0.03)


def test_an_input_that_first_moves_in_the_last_rows_is_learned():
    u = 1.0 * (np.arange(143) > 130)
    y = lfilter([0, 0.5], [1, -0.5], u) + 0.01 * np.random.default_rng(0).normal(size=143)
    model = fit_dynamic(y, u, lags=(1, 1, 1))
    assert all(model.feedback.is_excited)
    assert model.forecast(30, np.zeros(30)).mean[-1] == pytest.approx(0, abs=0.05)


def test_a_limit_on_the_delay_is_kept():
    y, u = linear([0.5], 200)
    assert fit_dynamic(y, np.roll(u, -20), max_lag=2, max_delay=3).lags.delays[0] <= 3


def test_gaps_in_any_signal_are_passed_over():
    y, u = linear([0.7], 200)
    u[[0, 3, 50]] = y[7] = np.nan
    assert fit_dynamic(y, u, max_lag=2).lags == Lags(1, 1, (1,))


def coupled(rows, seed):
    """Two outputs, each stable alone, whose poles together are 0.75 ± 0.166i."""
    random = np.random.default_rng(seed)
    u, y = random.uniform(-1, 1, (rows, 2)), np.zeros((rows, 2))
    for t in range(3, rows):
        y[t] = (
            [[0.8, 0.1], [-0.3, 0.7]] @ y[t - 1]
            + [0.3 * u[t - 1, 0], 0.2 * u[t - 3, 1]]
            + 0.01 * random.normal(size=2)
        )
    return y, u


def test_several_outputs_run_together_and_share_their_poles():
    model = fit_dynamic(*coupled(300, 0), max_lag=2)
    assert model.lags == Lags(1, 1, (1, 3))
    assert model.stability.verdict == "stable"
    assert np.exp(model.stability.rate) == pytest.approx(abs(0.75 + 0.166j), abs=0.01)
    y, u = coupled(400, 1)
    run = model.free_run(y[:3], u)
    lower, upper = run.interval(0.95)
    assert rmse(run.mean - y) < 0.025
    assert 0.9 < np.mean(((lower < y) & (y < upper))[3:]) < 0.99
    assert rmse(model.update(y, u, new_recording=True).prediction - y) < 0.012
    assert {term.name for term in model.terms(output=1)} >= {"y1[t-1]", "y2[t-1]", "u2[t-3]"}
    with pytest.raises(InputError, match="has 2 outputs"):
        model.predict(y[:, 0], u)
