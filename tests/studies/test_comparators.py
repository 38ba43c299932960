import csv
import itertools
import json

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, Ridge

from prequential_cli import InputError, run_study
from prequential_cli.methods.paper.comparators import COMPARATORS
from prequential_cli.numerics.draws import RunKey
from prequential_cli.studies.fast_paths import fit_runs
from tests.conftest import ROOT
from tests.studies import cell_of, piece_of, slow_paper


def last_fit(method, **settings):
    """The method's last coefficients in run 0, and the data that they rest on."""
    cell = cell_of(method=method, target="tooth", ensemble="chebyshev", **settings)
    runs = cell.source.draw(range(1))
    fits = fit_runs(cell, runs, RunKey(0, 0, 0))
    return cell, fits.predictors[-1], cell.scorer.ensemble.design(runs.x[0, :50]), runs.y[0, :50]


PINNED = json.loads((ROOT / "tests" / "fixtures" / "study_numbers_0.1.0.json").read_text())


@pytest.mark.parametrize("pinned", PINNED, ids=lambda pinned: pinned["config"].get("method", "paper"))
def test_the_numbers_are_those_of_release_0_1_0(pinned):
    for intervals in (True, False):
        piece = piece_of(**pinned["config"], intervals=intervals)
        for name in ("ape", "pmse"):
            np.testing.assert_allclose(piece[name].ravel(), pinned[name], rtol=1e-7)


@pytest.mark.parametrize("method", ["mcmc", "occam"])
def test_a_long_chain_gives_the_average_of_all_the_models_or_of_occams_window(method):
    cell, ours, design, y = last_fit(method, ensemble_size=7, chain_length=20_000, noise_sd=0.3)
    models = [set(model) for size in range(8) for model in itertools.combinations(range(7), size)]
    evidence, each = slow_paper.fit_each(design, y, [[j] for j in range(1, 8)], models, cell.settings)
    if method == "occam":
        kept = [
            own >= evidence.max() - np.log(20)
            and not any(
                other < model and theirs > own for other, theirs in zip(models, evidence, strict=True)
            )
            for model, own in zip(models, evidence, strict=True)
        ]
        assert 1 < sum(kept) < 10
        evidence[~np.array(kept)] = -np.inf
    np.testing.assert_allclose(ours, softmax(evidence) @ each, atol=1e-3 if method == "mcmc" else 1e-9)


@pytest.mark.parametrize("method", ["best_model", "median_model", "stacking"])
def test_rules_on_the_papers_list(method):
    cell, ours, design, y = last_fit(method, tf=2, max_models=12)
    *_, (_, terms, models) = slow_paper.run(design, y, 1.4, cell.settings, RunKey(0, 0, 0))
    evidence, each = slow_paper.fit_each(design, y, terms, models, cell.settings)
    if method == "best_model":
        expected = each[evidence.argmax()]
    elif method == "median_model":
        median = [t for t in range(len(terms)) if softmax(evidence) @ [t in model for model in models] >= 0.5]
        expected = slow_paper.fit_each(design, y, terms, [median], cell.settings)[1][0]
    else:
        refits = (
            slow_paper.fit_each(np.delete(design, i, 0), np.delete(y, i), terms, models, cell.settings)
            for i in range(50)
        )
        errors = np.array([y[i] - fits @ design[i] for i, (_, fits) in enumerate(refits)])
        start = np.full(len(models), 1 / len(models))
        simplex = {
            "bounds": [(0, 1)] * len(models),
            "constraints": {"type": "eq", "fun": lambda w: w.sum() - 1},
        }
        expected = minimize(lambda w: np.sum((errors @ w) ** 2), start, tol=1e-13, **simplex).x @ each
    np.testing.assert_allclose(ours, expected, atol=1e-5 if method == "stacking" else 1e-9)


def test_a_fixed_list_is_drawn_from_the_whole_ensemble_before_the_first_step():
    cell, ours, design, y = last_fit("fixed_list", max_models=40)
    models = slow_paper.model_list(20, None, cell.settings, RunKey(0, 0, 0), step=0)
    evidence, each = slow_paper.fit_each(design, y, [[j] for j in range(1, 21)], models, cell.settings)
    np.testing.assert_allclose(ours, softmax(evidence) @ each, atol=1e-9)


@pytest.mark.parametrize("method", ["aic", "bic", "mdl"])
def test_order_selection(method):
    cell, ours, design, y = last_fit(method)
    orders = np.arange(21)
    evidence, each = slow_paper.fit_each(
        design, y, [[j] for j in orders[1:]], map(range, orders), cell.settings
    )
    misfit = np.sum((y - each @ design.T) ** 2, axis=1) / 0.04 + np.sum(each**2, axis=1)
    costs = {
        "aic": misfit + 2 * orders,
        "bic": misfit + np.log(50) * orders,
        "mdl": 4 * np.log1p(orders) - 2 * evidence,
    }
    np.testing.assert_allclose(ours, each[costs[method].argmin()], atol=1e-9)


def test_least_squares_with_a_penalty_is_scikit_learns_ridge():
    _, ours, design, y = last_fit("least_squares", penalty=3)
    theirs = Ridge(alpha=3).fit(design[:, 1:], y)
    np.testing.assert_allclose(ours, [theirs.intercept_, *theirs.coef_], atol=1e-9)


@pytest.mark.parametrize("method", ["paper", *COMPARATORS, "gaussian_process", "adaptive"])
def test_every_method_learns_and_its_parts_add_up(tmp_path, method):
    config = {"method": method, "target": "valley", "runs": 4, "steps": 2, "batch_size": 25, "signed": False}
    last = run_study(config, out=tmp_path, jobs=1).summary[-1]
    assert 0.04 < last["pmse"] < 0.45  # the mean of y alone scores 0.67
    assert last["variance"] > 0
    assert 0.04 + last["bias2"] + last["variance"] == pytest.approx(last["pmse"], rel=1e-12)


def test_the_decomposition_matches_the_closed_form_on_a_fixed_design(tmp_path):
    config = {"method": "least_squares", "target": "hill", "ensemble": "legendre", "ensemble_size": 2}
    (row,) = run_study(
        config, design="grid", steps=1, batch_size=12, runs=20_000, out=tmp_path, jobs=1
    ).summary

    def hill(at):
        return 2 + 2 * np.sin(at) + 1.25 * np.sin(2 * at) + np.sin(7 * at)

    x = np.linspace(-11, 11, 12) / 12
    design = np.vander(x, 3)
    mean_fit, covariance = np.linalg.lstsq(design, hill(x))[0], 0.04 * np.linalg.inv(design.T @ design)
    bias2 = quad(lambda at: (np.polyval(mean_fit, at) - hill(at)) ** 2 / 2, -1, 1)[0]
    variance = quad(lambda at: at ** np.arange(3)[::-1] @ covariance @ at ** np.arange(3)[::-1] / 2, -1, 1)[0]
    assert row["bias2"] == pytest.approx(bias2, rel=0.002)
    assert row["variance"] == pytest.approx(variance, rel=0.025)


def test_summary_and_variance_split_follow_their_definitions(tmp_path):
    config = {"target": "valley", "tau": 1.2, "min_models": 1, "list_replicates": 3}
    results, cell = run_study(config, runs=260, out=tmp_path), cell_of(**config)
    runs, (nodes, weights, (truth,), _) = cell.source.draw(range(260)), cell.scorer.truth
    fits = [fit_runs(cell, runs, RunKey(0, 0, replicate)) for replicate in range(3)]
    curves = (
        np.array([fit.predictors[fit.which[:, -1, 0]] for fit in fits]) @ cell.scorer.ensemble.design(nodes).T
    )
    errors = 0.04 + ((curves - truth) ** 2 @ weights).mean(axis=0)
    misses = curves.mean(axis=0) - truth
    bias2 = ((misses * weights) @ misses.T)[~np.eye(260, dtype=bool)].mean()  # over pairs of different runs
    expected = {
        "pmse": errors.mean(),
        "pmse_se": errors.std(ddof=1) / np.sqrt(260),
        "pmse_median": np.median(errors),
        "bias2": bias2,
        "variance": errors.mean() - 0.04 - bias2,
        "list_variance": curves.var(axis=0, ddof=1).mean(axis=0) @ weights,
    }
    last = results.summary[-1]
    assert {name: last[name] for name in expected} == pytest.approx(expected, rel=1e-9)
    assert last["data_variance"] + last["list_variance"] == pytest.approx(last["variance"])


def test_pmse_is_right_for_a_narrow_spike(tmp_path):
    target = {"expression": "100 * exp(-((x - 0.3137)/1e-4)^2)", "domain": [0, 1]}
    results = run_study({"target": target, "method": lambda x, y, new: 0 * new}, runs=1, out=tmp_path)
    assert results.summary[0]["pmse"] == pytest.approx(0.04 + np.sqrt(np.pi / 2), rel=1e-8)


def straight_line(x, y, new_x):
    return np.polyval(np.polyfit(x, y, 1), new_x)


def test_own_methods_are_compared_on_the_same_data(tmp_path):
    methods = ["paper", "least_squares", straight_line, LinearRegression()]
    config = {"method": methods, "ensemble": "legendre", "ensemble_size": 1, "as": [1, 2], "tau_grid": [0, 2]}
    results = run_study(config, sweep=True, runs=30, steps=3, out=tmp_path)
    assert len(results.cells) == 5  # only the paper's method has an AS
    line, paper = results.cell(method="straight_line"), results.cell(method="paper", as_=2)
    for name in ("least_squares", "LinearRegression()"):
        np.testing.assert_allclose(results.cell(method=name).pmse, line.pmse, rtol=1e-8)
        np.testing.assert_allclose(results.cell(method=name).ape, line.ape, rtol=1e-8)
    rows = csv.DictReader((tmp_path / "differences.csv").read_text().splitlines())
    (row,) = (row for row in rows if (row["method"], row["as"], row["tau"]) == ("straight_line", "2", "2.0"))
    paired = line.pmse[:, 0, -1] - paper.pmse[:, 1, -1]
    assert float(row["pmse_difference"]) == pytest.approx(paired.mean())
    assert float(row["pmse_difference_se"]) == pytest.approx(paired.std(ddof=1) / np.sqrt(30))


def test_an_own_method_is_reused_only_while_it_is_the_same(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def folder(method):
        return run_study({"method": method}, runs=2, steps=1).folder

    def constant(value):
        return lambda x, y, new_x: np.full(len(new_x), value)

    assert folder(Ridge(1)) == folder(Ridge(1)) != folder(Ridge(2))
    assert folder(constant(1)) == folder(constant(1)) != folder(constant(2))


def test_a_random_regressor_gives_the_same_numbers_again(tmp_path):
    first, second = (
        run_study({"method": ExtraTreesRegressor(2)}, runs=2, steps=2, out=tmp_path / name) for name in "ab"
    )
    np.testing.assert_array_equal(first.cells[0].pmse, second.cells[0].pmse)


def test_a_method_that_returns_nan_is_named(tmp_path):
    with pytest.raises(InputError, match="did not give one finite prediction"):
        run_study({"method": lambda x, y, new_x: new_x * np.nan}, runs=1, out=tmp_path)
