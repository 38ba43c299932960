"""Each outcome and its Monte Carlo error, against a closed form."""

import numpy as np
import pytest
from scipy import stats

from prequential_cli import load_results, run_study
from prequential_cli.reports.study import best_tau_text
from prequential_cli.studies.statistics import median_and_error, plateau
from tests.studies import contents, stamps

PLANE = {"expression": "1 + x1 - 2*x2 + x3", "inputs": 4, "domain": [-3, 3]}
LEAST_SQUARES = {"method": "least_squares", "target": PLANE, "ensemble": "linear", "steps": 1}


def last(config, folder, **overrides):
    return run_study(config, out=folder, jobs=1, **overrides).summary[-1]


def test_least_squares_on_several_inputs_under_t_noise(tmp_path):
    """With p normal inputs the excess is σ² (1 + p (n + 1) / (n − p − 2)) / n, and there is no bias."""
    config = LEAST_SQUARES | {"design": "normal", "correlation": 0.5, "noise": "t5", "noise_sd": 2}
    row = last(config, tmp_path, batch_size=20, runs=20_000, intervals=False)
    excess = 4 * (1 + 4 * 21 / 14) / 20
    assert abs(row["pmse"] - 4 - excess) < 4 * row["pmse_se"] < 0.04 * excess
    assert abs(row["bias2"]) < 4 * row["bias2_se"] < 0.001 * excess


def test_bias_is_zero_on_average_and_the_errors_of_the_parts_are_their_spread(tmp_path):
    bent = {"expression": "x + x^2", "domain": [-1, 1]}
    config = LEAST_SQUARES | {"target": [{"expression": "x", "domain": [-1, 1]}, bent], "noise_sd": 1}
    studies = [
        run_study(
            config, batch_size=20, runs=15, seed=seed, intervals=False, jobs=1, out=tmp_path / str(seed)
        )
        for seed in range(60)
    ]
    straight, curved = (
        {
            name: np.array([each.cells[place].statistics[name].item() for each in studies])
            for name in studies[0].cells[0].statistics
        }
        for place in (0, 1)
    )
    assert (
        abs(straight["bias2"].mean())
        < 3 * stats.sem(straight["bias2"])
        < straight["variance"].mean() / 15 / 2
    )
    for part in ("bias2", "variance", "pmse_median", "cumulative"):
        ratio = np.sqrt(np.mean(curved[f"{part}_se"] ** 2)) / curved[part].std()
        assert 0.7 < ratio < (1.6 if part == "bias2" else 1.4), (
            part
        )  # a bias that no fit moves is the worst case


@pytest.mark.parametrize(
    ("noise", "law"),
    [
        ("normal", stats.norm(0, 2)),
        ("t4", stats.t(4, 0, 2**0.5)),
        ("laplace", stats.laplace(0, 2**0.5)),
        ("lognormal", stats.lognorm(1, 0, 2 / stats.lognorm(1).std())),
    ],
)
def test_the_true_model_has_its_coverage_entropy_and_width(tmp_path, noise, law):
    row = last(
        {"method": "oracle", "noise": noise, "noise_sd": 2}, tmp_path, steps=2, batch_size=200, runs=50
    )
    draws = law.rvs((2, 200_000), random_state=0)
    expected = {
        "coverage": 0.95,
        "log_score": law.entropy(),
        "crps": np.abs(np.diff(draws, axis=0)).mean() / 2,
        "cumulative": 400 * 4,
    }
    for name, value in expected.items():
        assert abs(row[name] - value) < 4 * row[f"{name}_se"] < 0.3 * value, name
    assert (row["width"], row["pmse"]) == pytest.approx((np.ptp(law.interval(0.95)), 4))


@pytest.mark.parametrize("noise", ["contaminated", "poisson", "bernoulli"])
def test_the_true_model_covers_under_the_other_noises(tmp_path, noise):
    config = {"method": "oracle", "target": {"expression": "0.3", "domain": [0, 1]}, "noise": noise}
    row = last(config, tmp_path, steps=1, batch_size=200, runs=25)
    assert row["coverage"] > 0.95 - 4 * row["coverage_se"]
    if noise != "contaminated":
        assert abs(row["log_score"] - getattr(stats, noise)(0.3).entropy()) < 4 * row["log_score_se"]


def test_the_t_interval_of_least_squares_covers_exactly_once_it_exists(tmp_path):
    first, second = run_study(LEAST_SQUARES, steps=2, runs=4000, out=tmp_path).summary
    assert np.isnan(first["coverage"])
    assert abs(second["coverage"] - 0.95) < 4 * second["coverage_se"] < 0.015


def test_the_median_and_its_error():
    values = np.random.default_rng(0).exponential(size=(300, 400))
    expected = np.median(values, axis=1)
    median, error = median_and_error(values)
    np.testing.assert_array_equal(median, expected)
    assert error.mean() == pytest.approx(1 / 400**0.5, rel=0.05)


@pytest.mark.parametrize(
    ("grid", "text"),
    [
        ([0.2, 0.6, 1.0], "1 (edge of the grid)"),
        ([0.5, 1.0, 1.6, 1.8, 2.0], "1.6 to 2 (plateau to the edge)"),
        ([1.8, 2.0], "any (flat)"),
    ],
)
def test_a_best_tau_on_a_plateau_or_at_the_edge_is_reported_as_that(tmp_path, grid, text):
    results = run_study("hill_sine", sweep=True, as_=2, tau_grid=grid, runs=200, out=tmp_path)
    assert best_tau_text(results.cells[0]) == text


def test_a_plateau_is_the_flat_stretch_about_the_minimum():
    assert plateau(np.array([1.0005, 2, 1.0005, 1, 1, 1.01])) == (2, 4)
    assert plateau(np.array([3, 1, 2])) == (1, 1)


def test_precision_stops_each_cell_when_it_is_reached_and_a_resumed_study_agrees(tmp_path):
    config = {"target": "valley", "as": [2, 3], "tau": 1.0, "precision": 0.04, "runs": 100_000_000}
    results = run_study(config, out=tmp_path / "whole", jobs=1)
    rough, smooth = results.cells
    assert results.is_complete
    assert smooth.runs == 50 < rough.runs
    assert 0.02 < rough.statistics["pmse_se"][0, -1] / rough.statistics["pmse"][0, -1] < 0.04

    def interrupt(done, total):
        if done > 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_study(config, out=tmp_path / "parts", jobs=1, progress=interrupt)
    assert not load_results(tmp_path / "parts").is_complete
    run_study(config, out=tmp_path / "parts", jobs=1)
    before = stamps(tmp_path)
    run_study(config, out=tmp_path / "parts")
    assert (contents(tmp_path / "parts"), stamps(tmp_path)) == (contents(tmp_path / "whole"), before)


def test_runs_caps_precision_and_the_summary_says_so(command):
    shown = command("run", "hill_sine", "--set", "precision=1e-4", "--set", "runs=60").stdout
    assert "before they reached a precision of 0.0001" in shown
