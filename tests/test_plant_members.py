"""The parts of a plant's list, each against a plain version or a known answer."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import freqz, lfilter

from benchmarks.dynamic_systems import PLANTS
from benchmarks.plant_records import development_records
from prequential_cli import fit_dynamic
from prequential_cli.core.ranges import Ranges
from prequential_cli.dynamics import linearised
from prequential_cli.dynamics.bands import HeldOutErrors
from prequential_cli.dynamics.blending import Limits, blend
from prequential_cli.dynamics.member import Member
from prequential_cli.dynamics.network import Derivatives, run_errors
from prequential_cli.dynamics.responses import frequency_response, steady_gain, step_response
from prequential_cli.dynamics.series import LagSet, Series
from prequential_cli.dynamics.structure import Recipe, Structure
from prequential_cli.dynamics.uncertainty import Uncertainty, run_variances
from tests.test_dynamics import linear, rmse


@pytest.mark.parametrize("integrates", [False, True])
@pytest.mark.parametrize("outputs", [1, 2])
def test_the_kernel_matches_a_plain_loop_and_its_finite_differences(outputs, integrates):
    random = np.random.default_rng(0)
    series = Series.of(random.normal(size=(30, outputs)), random.normal(size=30))
    lags, rows = LagSet((1, 3), ((0, 2),)), np.arange(3, 30)
    structure = Structure.of(
        Recipe(lags, (8,), integrates=integrates, uses_differences=True, units=2), series, rows
    )
    structure = replace(structure, products=np.array([[0, 1, 2], [0, 0, structure.width - 1]]))
    weights = random.normal(size=structure.weight_count) / 20
    runs = structure.runs(series, rows).cut(11)

    def plain(weights):
        coefficients, directions = np.split(weights, [outputs * structure.running.activations])
        made = []
        for row, restarts in zip(rows, runs.restarts, strict=True):
            if restarts:
                signals = series.signals.copy()
            regressors = [signals[row - lag, signal] for signal, lag in lags.columns(outputs)]
            features = np.append(regressors @ structure.basis, 1)
            active = [
                *features,
                *features[structure.products].prod(axis=1),
                *np.tanh(directions.reshape(2, -1) @ features),
            ]
            step = structure.step_sizes * (coefficients.reshape(outputs, -1) @ active)
            made.append(step + integrates * signals[row - 1, :outputs])
            signals[row, :outputs] = made[-1]
        return np.array(made)

    derivatives = Derivatives.blank(len(rows), structure.running, weights)
    errors = run_errors(structure.running, weights, runs, derivatives)
    np.testing.assert_allclose(errors, series.outputs[rows] - plain(weights), atol=1e-12)
    differences = [
        (plain(weights + step) - plain(weights - step)) / 2e-6 for step in 1e-6 * np.eye(len(weights))
    ]
    np.testing.assert_allclose(derivatives.by_weight, np.stack(differences, axis=-1), atol=1e-7)


def test_a_noise_model_removes_the_bias_of_least_squares():
    y, u = linear([0.9], 2000, noise=0)
    series = Series.of(y + 0.5 * np.random.default_rng(1).normal(size=2000), u)
    rows, lags = np.arange(2, 2000), LagSet((1,), ((1,),))
    members = [Member.for_each_fold(Recipe(lags, (1,), noise_lags=k), series, rows) for k in (0, 1)]
    plain, with_noise = (np.exp(linearised.Linearisation.of(each, series, rows).rate) for each in members)
    assert plain < 0.82
    assert with_noise == pytest.approx(0.9, abs=0.01)


def test_a_run_drops_out_where_it_leaves_the_range_unless_the_linear_model_leaves_it_too():
    runs = np.array([[0.0, 0.0, 4.0], [1.0, 5.0, 5.0]])[:, :, None]
    limits = Limits.of(Ranges(np.array([-1.0]), np.array([1.0])), runs[0])
    assert blend(runs, np.array([[[0.0]], [[1.0]]]), limits, np.zeros(3, int)).mean.ravel() == pytest.approx(
        [1, 0, 5]
    )


def test_a_run_that_diverged_stays_out_until_the_next_run_begins():
    runs = np.array([[0.0, 0.0, 0.0, 0.0], [1.0, 50.0, 1.0, 1.0]])[:, :, None]
    limits = Limits(-np.ones((4, 1)), np.ones((4, 1)), np.ones(1))
    blended = blend(runs, np.ones((2, 1, 1)), limits, np.array([0, 1, 2, 0]))
    assert blended.mean.ravel() == pytest.approx([0.5, 0, 0, 0.5], abs=0.01)


def test_the_laguerre_filters_are_orthonormal():
    series = Series.of(*np.random.default_rng(0).normal(size=(2, 5000)))
    recipe = Recipe(LagSet((), (tuple(range(64)),)), (1,), filters=5)
    basis = Structure.of(recipe, series, np.arange(64, 5000)).basis
    assert basis.T @ basis == pytest.approx(np.eye(5), abs=0.25)


def test_a_wiener_plant_of_several_inputs_runs_near_its_noise_and_keeps_its_pole():
    random = np.random.default_rng(0)
    u = random.uniform(-1, 1, (400, 2)).repeat(4, axis=0)
    inner = lfilter([0, 0.5], [1, -0.85], u[:, 0]) - lfilter([0, 0, 0.8], [1, -0.6], u[:, 1])
    y = np.tanh(inner + 0.5) + 0.02 * random.normal(size=1600)
    model = fit_dynamic(y[:1000], u[:1000])
    assert model.model_list.members[0].structure.is_filtered
    assert rmse(model.free_run(y[1000:], u[1000:]).mean[70:] - y[1070:]) < 0.06
    assert model.stability.verdict == "stable"
    assert model.stability.bounded
    assert 0.6 < np.exp(model.stability.rate) < 0.95


@pytest.mark.parametrize("inputs", [1, 2, 3, 4])
def test_a_stable_linear_plant_stays_bounded_though_held_inputs_take_it_far(inputs):
    random = np.random.default_rng(0)
    u = random.normal(size=(300, inputs))
    y = lfilter([0, 1], [1, -0.9], u @ 0.5 ** np.arange(inputs)) + 0.01 * random.normal(size=300)
    assert fit_dynamic(y, u, lags=(1, 1, 1)).stability.bounded


def test_the_band_widens_between_the_only_two_levels_learned():
    random = np.random.default_rng(0)
    u = random.choice([-1.0, 1.0], 60).repeat(8)
    model = fit_dynamic(lfilter([0, 0.3], [1, -0.7], u + 0.4 * u**2) + 0.01 * random.normal(size=480), u)
    learned, between = (model.forecast(40, np.full(40, level)) for level in (1.0, 0.0))
    lower, upper = between.interval(0.95)
    assert lower[-1] < 0 < 0.39 < between.mean[-1] < upper[-1]
    assert learned.sd[-1] < 0.03


def test_a_member_loses_weight_where_an_input_that_hardly_moved_moves_far():
    random = np.random.default_rng(0)
    u, noise = random.normal(size=(2, 600))
    u[:400] *= 0.01
    series, learned, rows = Series.of(u + 0.3 * noise, u), np.arange(400), np.arange(600)
    member = Member.for_each_fold(Recipe(LagSet((), ((0,),)), (1,)), series, learned)
    member = member.refitted(series, learned)
    uncertainty = Uncertainty.of(member, series, learned)
    variances = run_variances(member, uncertainty.deviations, series, rows)
    slope_variance = 0.3**2 / np.sum(u[:400] ** 2)
    assert variances[0, 400:].mean() == pytest.approx(slope_variance * np.mean(u[400:] ** 2), rel=0.2)
    discounts = uncertainty.discounts(member, variances, np.array([0.3**2])).ravel()
    assert discounts[:400].min() > 0.9
    assert discounts[400:][np.abs(u[400:]) > 1].max() < 0.1


def test_discounts_improve_runs_between_the_two_levels_that_were_learned(monkeypatch):
    def response(u):
        return PLANTS["Duffing"][0](u, np.zeros(len(u)))

    def error(model):
        return rmse((model.free_run(response(levels), levels).mean - response(levels))[20:])

    random = np.random.default_rng(0)
    levels = random.uniform(-1, 1, 50).repeat(8)
    records = random.choice([-1.0, 1.0], (3, 60)).repeat(6, axis=1)
    models = [fit_dynamic(response(u) + 0.01 * random.normal(size=len(u)), u) for u in records]
    discounted = sum(map(error, models))
    monkeypatch.setattr(Uncertainty, "discounts", lambda _, member, variances, held: np.ones_like(variances))
    assert discounted < 0.95 * sum(map(error, models))


def test_a_network_that_starts_at_bends_learns_a_ripple_in_one_input():
    def ripple(u):
        return np.sin(np.pi * u) + 0.5 * np.sin(3 * np.pi * u)

    random = np.random.default_rng(0)
    u, rows = random.uniform(-1.0, 1.0, (600, 4)), np.arange(600)
    series = Series.of(ripple(u[:, 2]) + 0.03 * random.normal(size=600), 2 * u)
    errors = []
    for at_bends in (False, True):
        recipe = Recipe(LagSet((), ((0,),) * 4), (1, 1), units=8, unit_sd=2.0, starts_at_bends=at_bends)
        runs = Member.for_each_fold(recipe, series, rows[:200]).run(series, rows[200:])
        errors.append(rmse(runs[..., 0] - ripple(u[200:, 2])))
    assert errors[1] < 0.5 * errors[0]


def test_a_band_beyond_what_was_measured_grows_as_the_model_does():
    steps, none = np.arange(400), np.ones(1)
    walk = HeldOutErrors(2.0 + np.arange(1.0, 21)[:, None], 1e9)
    assert walk.after(steps, 0.0, 1, none).ravel() == pytest.approx(3.0 + steps)
    settling = np.cumsum(0.99 ** (2 * steps))
    assert HeldOutErrors(settling[:20, None], 1e9).after(
        steps, np.log(0.99), 0, none
    ).ravel() == pytest.approx(settling)


def test_the_responses_and_their_bands_hold_the_true_ones():
    y, u = linear([1.5, -0.7], 500, noise=0.2)
    models = fit_dynamic(10 * y, 2 * u, lags=(2, 1, 1)).model_list
    transfer = [0, 5], [1, -1.5, 0.7]
    step, (gain, phase) = step_response(models), frequency_response(models, 500)
    response = freqz(*transfer, worN=2 * np.pi * gain.points)[1]
    truths = (
        lfilter(*transfer, np.ones(len(step.points))),
        [25],
        abs(response),
        np.degrees(np.unwrap(np.angle(response))),
    )
    for found, truth in zip((step, steady_gain(models), gain, phase), truths, strict=True):
        _, value, lower, upper = map(np.ravel, found)
        assert np.mean((lower <= truth) & (truth <= upper)) > 0.9
        assert rmse(upper - lower) < 0.4 * rmse(value)


@pytest.mark.parametrize(
    ("name", "linear_error"), [("flutter", 0.245), ("emps5", 0.0153), ("gas furnace", 1.27)]
)
@pytest.mark.usefixtures("real_data")
def test_hard_records_run_about_as_well_as_a_linear_model_within_a_sane_band(name, linear_error):
    fitted, test, first = dict(development_records())[name]
    run = fit_dynamic(*fitted.T).free_run(*test.T)
    actual, mean, lower, upper = (each[first:] for each in (test[:, 0], run.mean, *run.interval(0.95)))
    assert rmse(mean - actual) < 1.25 * linear_error
    assert np.mean((lower < actual) & (actual < upper)) >= 0.8
    assert np.max(upper - lower) < 2 * np.ptp(fitted[:, 0])
