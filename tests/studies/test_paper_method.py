import itertools
import os
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import chisquare, kstest, norm

from prequential_cli import run_study
from prequential_cli.methods.paper.lists import ceiling, model_sizes, plan_lists, step_list
from prequential_cli.numerics.draws import RunKey
from prequential_cli.studies.fast_paths import fit_runs
from prequential_cli.studies.loop import through_loop
from prequential_cli.studies.pieces import Task, compute_piece
from tests.conftest import ROOT
from tests.studies import cell_of, slow_paper


def assert_matches_slow_version(**settings):
    cell = cell_of(**{"tau": [0, 0.7, 1.1, 1.3, 2], "seed": 3, "max_models": 30, **settings})
    piece, drawn = compute_piece(Task(cell, range(4, 6))), cell.source.draw(range(4, 6))
    nodes, weights = np.polynomial.legendre.leggauss(200)
    x = np.interp(nodes, [-1, 1], cell.source.domain[0])[:, None]
    on_nodes, truth, size = cell.scorer.ensemble.design(x), cell.source.target(x), cell["batch_size"]
    for run, (row, tau) in itertools.product(range(2), enumerate(cell.taus)):
        design, y = cell.scorer.ensemble.design(drawn.x[run]), drawn.y[run]
        steps = slow_paper.run(design, y, tau, cell.settings, RunKey(3, 4 + run, 0))
        for step, (coefficients, _, _) in enumerate(steps):
            unseen = slice((step + 1) * size, (step + 2) * size)
            ape = np.mean((design[unseen] @ coefficients - y[unseen]) ** 2)
            pmse = cell["noise_sd"] ** 2 + weights @ (on_nodes @ coefficients - truth) ** 2 / 2
            assert piece["ape"][run, row, step] == pytest.approx(ape, rel=1e-9)
            assert piece["pmse"][run, row, step] == pytest.approx(pmse, rel=1e-9)


@pytest.mark.parametrize("admit", ["best", "all"])
@pytest.mark.parametrize("strategy", [1, 2, 3, "all"])
@pytest.mark.parametrize("tf", [1, 2, 3])
def test_matches_the_slow_version(tf, strategy, admit):
    assert_matches_slow_version(
        target="hill", ensemble="sine", tf=tf, admit=admit, nu=0.1, **{"as": strategy}
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"signed": False, "norm": 1},
        {"norm": 2.5, "residuals": "batch"},
        {"signed": False, "init": "random", "delta": 0.1, "noise_sd": 0.5},
        {"mu": "auto", "min_models": 1, "tf": 2},
        {"batch_size": 1, "steps": 12},
        {"prune": 0.4, "as": 1},
        {"prune": 0.3, "tf": 2, "nu": 0.5, "admit": "all", "ensemble_size": 8},
        {"ensemble": "chebyshev+legendre", "ensemble_size": 3},
    ],
    ids=str,
)
def test_every_option_matches_the_slow_version(settings):
    assert_matches_slow_version(target="tooth", **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"tf": 3, "nu": 0.2, "admit": "all", "as": 3, "init": "random", "ensemble_size": 12},
        {"residuals": "batch", "norm": 1, "mu": "auto", "min_models": 1},
        {"sigma": "unknown", "delta": "auto", "prune": 0.2, "tf": 2, "as": "all"},
        {"target": "friedman2", "ensemble": "spline", "ensemble_size": 5, "noise": "t3", "noise_sd": 100},
        {"method": "least_squares", "ensemble_size": 6, "penalty": 0.5},
        {"method": "best_model", "intervals": False, "sigma": "unknown"},
        {"method": "median_model", "intervals": False, "tf": 2, "nu": 0.3},
        {"method": "stacking", "intervals": False, "prune": 0.1, "as": 1},
        {"method": "best_model", "tf": 2, "nu": 0.3, "as": 3, "admit": "all", "ensemble_size": 12},
        {"method": "median_model", "sigma": "unknown", "as": 1},
        {"method": "stacking", "sigma": "unknown", "tf": 2},
        {"method": "fixed_list", "as": "all"},
        {"method": "aic", "intervals": False},
        {"method": "bic", "ensemble": "legendre+fourier", "ensemble_size": 6},
        {"method": "mdl", "batch_size": 1, "delta": "auto"},
    ],
    ids=str,
)
def test_each_fast_path_gives_the_numbers_of_the_loop(settings):
    cell = cell_of(**{"target": "tooth", "tau": [0.6, 1.2, 1.5], "max_models": 40, **settings})
    runs, key = cell.source.draw(range(3, 5)), RunKey(0, 3, 1)
    fast, slow = fit_runs(cell, runs, key), through_loop(cell, runs, key)
    assert not slow.failures
    np.testing.assert_allclose(fast.predictors[fast.which], slow.predictors[slow.which], rtol=1e-6, atol=1e-7)
    np.testing.assert_array_equal(fast.overridden + 0 * slow.overridden, slow.overridden)
    for name in {*cell.outcomes, "basis_size", "list_size"} - {"pmse", "failed"}:
        ours = np.broadcast_to(fast.figures[name], len(fast.predictors))[fast.which]
        slack = 1e-6 if name == "log_score" else 0  # it passes through zero
        np.testing.assert_allclose(ours, slow.figures[name][slow.which], rtol=1e-6, atol=slack, err_msg=name)


def test_forecasts_have_the_mean_and_variance_of_the_mixture_of_the_models():
    cell = cell_of(target="tooth", tf=2, nu=0.3, steps=4)
    drawn = cell.source.draw(range(1))
    design, y = cell.scorer.ensemble.design(drawn.x[0]), drawn.y[0]
    *_, (_, terms, models) = slow_paper.run(design, y, 1.4, cell.settings, RunKey(0, 0, 0))
    evidence, each = slow_paper.fit_each(design[:20], y[:20], terms, models, cell.settings)
    means, variances = each @ design[20:].T, []
    for model in models:
        x = np.column_stack([design[:, parts].sum(axis=1) for parts in [[0], *(terms[t] for t in model)]])
        covariance = np.linalg.inv(x[:20].T @ x[:20] / 0.04 + np.eye(x.shape[1]))
        variances.append(0.04 + np.diag(x[20:] @ covariance @ x[20:].T))
    weights = softmax(evidence)
    sd = np.sqrt(weights @ (variances + (means - weights @ means) ** 2))
    piece = compute_piece(Task(cell, range(1)))
    assert piece["log_score"][0, 0, -1] == pytest.approx(-norm.logpdf(y[20:], weights @ means, sd).mean())
    assert piece["width"][0, 0, -1] == pytest.approx(2 * norm.ppf(0.975) * sd.mean())


def test_an_unknown_sigma_is_estimated_and_costs_little(tmp_path):
    config = {"target": "valley", "as": 3, "sigma": ["known", "unknown"], "noise_sd": 0.5, "batch_size": 20}
    results = run_study(config, runs=300, out=tmp_path)
    known, unknown = (
        {name: table[0, -1] for name, table in cell.statistics.items()} for cell in results.cells
    )
    assert [cell.told for cell in results.cells] == [["σ"], []]
    assert unknown["pmse"] == pytest.approx(known["pmse"], rel=0.01)
    assert unknown["width"] == pytest.approx(known["width"], rel=0.04)
    assert unknown["coverage"] == pytest.approx(0.95, abs=0.015)


def test_with_several_inputs_the_method_finds_those_that_matter(tmp_path):
    target = {"expression": "3*x2 - 2*x5^2", "inputs": 6, "domain": [-1, 1]}
    config = {"target": target, "ensemble": "legendre", "ensemble_size": 3, "batch_size": 20, "as": 1}
    assert run_study(config, min_models=200, runs=50, out=tmp_path).summary[-1]["pmse"] < 0.043


def test_the_kernels_are_right_as_plain_python_too():
    test = f"{__file__}::test_matches_the_slow_version[2-3-best]"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, capture_output=True)
    assert done.returncode == 0, done.stdout


# From 20,000 runs of two independent implementations.
@pytest.mark.parametrize(
    ("target", "ensemble", "strategy", "tau", "admit", "min_models", "pmse", "error"),
    [
        ("hill", "sine", 1, 1.4, "best", 10, 0.0550, 0.0002),
        ("valley", "fourier", 2, 1.0, "best", 10, 0.0803, 0.0004),
        ("tooth", "chebyshev", 1, 1.4, "best", 10, 0.0757, 0.0001),
        ("hill", "sine", 1, 1.4, "best", 100, 0.0482, 0.0001),
        ("hill", "sine", 2, 1.4, "best", 100, 0.0456, 0.0001),
        ("valley", "fourier", 3, 0.5, "best", 100, 0.2405, 0.0019),
        ("valley", "fourier", 3, 1.0, "best", 100, 0.0428, 0.0001),
        ("tooth", "chebyshev", 1, 1.4, "best", 100, 0.0666, 0.0001),
        ("tooth", "chebyshev", 3, 1.1, "all", 100, 0.0637, 0.0001),
        ("mexican_hat", "chebyshev", 2, 1.0, "best", 100, 0.0884, 0.0002),
    ],
)
def test_agrees_with_known_values(tmp_path, target, ensemble, strategy, tau, admit, min_models, pmse, error):
    config = {"target": target, "ensemble": ensemble, "as": strategy, "tau": tau, "admit": admit}
    final = run_study(
        config, min_models=min_models, runs=4000, intervals=False, out=tmp_path, jobs=1
    ).summary[-1]
    assert abs(final["pmse"] - pmse) < 4 * np.hypot(error, final["pmse_se"])
    assert abs(final["ape"] - final["pmse"]) < 4 * final["ape_se"]


@pytest.mark.parametrize(
    "settings", [{}, {"mu": "auto", "min_models": 1}, {"tf": 3, "admit": "all"}], ids=str
)
def test_a_tau_alone_gives_the_same_bits_as_inside_a_grid(settings):
    grid = compute_piece(Task(cell_of(tau=np.linspace(0, 2, 21).round(1).tolist(), **settings), range(20)))
    for position in (3, 11, 14, 20):
        alone = compute_piece(Task(cell_of(tau=position / 10, **settings), range(20)))
        np.testing.assert_array_equal(alone["ape"][:, 0], grid["ape"][:, position])
        np.testing.assert_array_equal(alone["pmse"][:, 0], grid["pmse"][:, position])
        np.testing.assert_array_equal(alone["sums"][:, 0], grid["sums"][:, position])


def drawn(plan, run, count):
    models = step_list(plan, len(plan.cumulative) - 1, count, RunKey(0, run, 0), 1)
    return [tuple(sorted(members[:size])) for members, size in zip(*models, strict=True)]


@pytest.mark.parametrize("strategy", [1, 2, 3, "all"])
def test_every_list_is_equally_likely(strategy):
    sizes, plan = (
        model_sizes(strategy, 4),
        plan_lists(strategy, [1], most_terms=4, min_models=1, max_models=99),
    )
    everything = [model for size in sizes for model in itertools.combinations(range(4), size)]
    assert drawn(plan, 0, len(everything)) == everything
    counts = Counter(frozenset(drawn(plan, run, 2)) for run in range(4000))
    assert set(counts) == set(map(frozenset, itertools.combinations(everything, 2)))
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_a_class_past_2_to_the_64_is_drawn_from_evenly():
    plan = plan_lists(2, [0.25], most_terms=200, min_models=10, max_models=500)
    models = drawn(plan, 0, plan.counts[0, -1])
    assert len(set(models)) == 500
    assert chisquare(np.bincount(np.ravel(models))).pvalue > 0.001
    assert {len(set(model)) for model in models} == {100}


def test_ceilings_are_of_the_exact_product():
    assert ceiling(0.07, 100) == 7


def test_runs_share_no_draws_and_longer_runs_extend_shorter_ones():
    target = {"expression": "0", "domain": [0, 1]}
    x, noise = cell_of(target=target, noise_sd=1).source.draw(range(400))
    assert len(np.unique(x)) == x.size
    assert kstest(x.ravel(), "uniform").pvalue > 0.001
    assert kstest(noise.ravel(), "norm").pvalue > 0.001
    shorter = cell_of(target=target, noise_sd=1, steps=3).source.draw(range(7, 8))
    np.testing.assert_array_equal(shorter.y[0], noise[7, :20])


def test_an_own_target_does_not_depend_on_its_sign_or_scale():
    def errors(factor):
        target = {"expression": f"{factor} * (1 + x*sin(3*x))", "domain": [0, "2*pi"]}
        cell = cell_of(target=target, noise_sd=0.2 * abs(factor))
        return compute_piece(Task(cell, range(300)))["pmse"] / factor**2

    np.testing.assert_allclose(errors(1e6), errors(1), rtol=1e-7)
    assert np.median(errors(-1)[..., -1]) == pytest.approx(np.median(errors(1)[..., -1]), rel=0.2)


@pytest.mark.parametrize("strategy", [1, 2, 3])
@pytest.mark.parametrize("target", ["valley", {"expression": "0", "domain": [0, 1]}], ids=str)
def test_noise_free_data_and_dependent_terms_give_finite_errors(target, strategy):
    cell = cell_of(target=target, noise_sd=1e-12, tf=2, admit="all", tau=1.5, **{"as": strategy})
    piece = compute_piece(Task(cell, range(20)))
    assert np.isfinite(piece["pmse"]).all()
    assert np.median(piece["final_pmse"]) < (1e-9 if strategy == 3 else 1)
