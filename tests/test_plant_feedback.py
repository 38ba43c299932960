"""Records logged under a controller."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from benchmarks.dynamic_systems import PLANTS, record
from benchmarks.feedback_loops import Loop, random_loop
from prequential_cli import fit_dynamic
from prequential_cli.dynamics.feedback import Finding, detect_feedback
from prequential_cli.dynamics.series import Series

UNSTABLE = Loop((1.05,), 1.0, 0.4, dither=0.17, noise=0.02)
STABLE = Loop((0.9,), 0.5, 0.8, dither=0.05, noise=0.1, rows=1000)


def finding(y, u):
    return detect_feedback(Series.of(y, u)).findings[0]


@pytest.mark.parametrize("seed", range(5))
def test_a_controller_is_found_and_so_is_the_lack_of_a_dither(seed):
    assert finding(*UNSTABLE.record(seed)) == finding(*STABLE.record(seed)) == Finding.REACTS
    for loop in (STABLE, UNSTABLE._replace(integral=0.05)):
        assert finding(*np.round(loop._replace(dither=0).record(seed), 5)) == Finding.CONFOUNDED
    assert finding(*STABLE._replace(dither=0.004).record(seed)) in (Finding.CONFOUNDED, Finding.AMBIGUOUS)


def test_inputs_that_are_set_from_outside_are_not_taken_for_feedback():
    assert {finding(*record(name, 500, seed=3).T) for name in PLANTS} == {Finding.FREE}
    shocks = np.random.default_rng(0).normal(size=(2, 400))
    coloured, sweep = lfilter([1], [1, -0.8], shocks[0]), np.sin(np.arange(400) ** 2 / 1000)
    for u, noise in ((shocks[0], 0.0), (shocks[0, :40].repeat(10), 0.0), (coloured, 0.5), (sweep, 0.01)):
        assert finding(lfilter([1], [1, -0.7], u) + noise * shocks[1], u) == Finding.FREE


@pytest.mark.parametrize(
    ("loop", "seed"), [(UNSTABLE, 0), *((random_loop(k, unstable=True), k) for k in (0, 2, 3, 4, 5))]
)
def test_an_unstable_plant_is_called_unstable_though_its_loop_is_stable(loop, seed):
    stability = fit_dynamic(*loop.record(seed), max_lag=3).stability
    assert stability.verdict == "unstable"
    assert np.exp(stability.rate) == pytest.approx(loop.largest_pole, abs=0.05)


@pytest.mark.parametrize(("loop", "tolerance"), [(STABLE, 0.25), (STABLE._replace(dither=0.3), 0.1)])
def test_the_plant_is_learned_and_not_the_controller(loop, tolerance):
    model = fit_dynamic(*loop.record(0))
    assert model.lags.delays == (1,)
    assert all(
        member.horizon <= 1 and 0 not in member.structure.lags.inputs[0]
        for member in model.model_list.members
    )
    run = model.free_run(np.zeros(10), np.full(200, 0.1))
    lower, upper = run.interval(0.95)
    assert run.mean[-1] == pytest.approx(0.5, abs=tolerance)
    assert lower[-1] < 0.5 < upper[-1]


def test_where_the_record_allows_both_the_verdict_is_undetermined():
    stability = fit_dynamic(*STABLE._replace(poles=(0.98,)).record(1), lags=(1, 1, 1)).stability
    assert stability.verdict == "undetermined"
    assert stability.interval[0] < 0.98 and stability.interval[1] > 1


def test_the_commands_say_when_the_plant_cannot_be_identified(command, tmp_path):
    y, u = STABLE._replace(dither=0, rows=200).record(0)
    pd.DataFrame({"u": u, "y": y}).to_csv(tmp_path / "log.csv", index=False, float_format="%.6g")
    said = command(
        "fit", "log.csv", "--target", "y", "--lags", "auto", "--max-lag", 2, "--out", "model"
    ).stdout
    assert "cannot tell the plant from the controller" in said
    assert "Stability in free run: undetermined" in said
    assert (
        "cannot tell the plant from the controller"
        in command("predict", "model", "log.csv", "--free-run").stderr
    )
    asserted = command.json("fit", "log.csv", "--target", "y", "--lags", "1,1,0", "--out", "open")
    assert asserted["feedback"] == {
        "detected": False,
        "identifiable": True,
        "reacting_inputs": [],
        "unexcited_inputs": [],
    }


def test_a_plant_that_acts_at_once_keeps_its_input_though_the_inputs_level_shifts():
    random = np.random.default_rng(0)
    u = random.uniform(-1, 1, 900) + np.repeat([0.0, 1.5, -0.5], 300)
    y = lfilter([0.5, 0.2], [1, -0.8], np.tanh(u / 2)) + 0.02 * random.normal(size=900)
    assert finding(y, u) == Finding.FREE


def test_an_unstable_plant_runs_away_only_where_its_direction_is_sure():
    model = fit_dynamic(*UNSTABLE.record(0), lags=(1, 1, 1))
    stepped = model.free_run([0.0], np.full(60, 0.1))
    assert stepped.mean[-1] == pytest.approx(2 * (1.05**59 - 1), rel=0.25)
    left = model.free_run([0.0], np.zeros(60))
    assert abs(left.mean[-1]) < 0.05
    assert left.sd[-1] == pytest.approx(0.02 * np.sqrt(np.sum(1.05 ** (2 * np.arange(59)))), rel=0.5)
