"""Simulations, tables and systems, each against what is known of it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.interpolate import BSpline
from sklearn import datasets
from sklearn.linear_model import LinearRegression

from prequential_cli import InputError, fit_dynamic, run_study
from prequential_cli.methods.paper.ensembles import build_ensemble
from prequential_cli.studies.targets import TARGETS
from tests.studies import cell_of, piece_of

ZERO = {"expression": "0", "domain": [0, 1]}
LOGNORMAL_SD = stats.lognorm(1).std()


@pytest.mark.parametrize(
    ("noise", "cdf"),
    [
        ("normal", stats.norm.cdf),
        ("t3", stats.t(3, scale=3**-0.5).cdf),
        ("T 2.5", stats.t(2.5, scale=5**-0.5).cdf),
        ("laplace", stats.laplace(scale=2**-0.5).cdf),
        ("lognormal", lambda y: stats.lognorm(1).cdf(y * LOGNORMAL_SD + np.exp(0.5))),
        (
            "contaminated",
            lambda y: 0.9 * stats.norm.cdf(y * 3.4**0.5) + 0.1 * stats.norm.cdf(y * 3.4**0.5 / 5),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_noise_has_its_law_and_is_paired_with_the_normal(noise, cdf):
    x, y = cell_of(target=ZERO, noise=noise, noise_sd="1 + x").source.draw(range(400))
    normal_x, normal_y = cell_of(target=ZERO).source.draw(range(400))
    assert stats.kstest((y / (1 + x[..., 0])).ravel(), cdf).pvalue > 0.001
    np.testing.assert_array_equal(x, normal_x)
    assert stats.spearmanr(y.ravel(), normal_y.ravel()).statistic > 0.85


@pytest.mark.parametrize(("noise", "floor"), [("poisson", 1 / 2), ("bernoulli", 1 / 6)])
def test_counts_and_classes_have_the_target_as_their_mean(noise, floor):
    cell = cell_of(target={"expression": "x", "domain": [0, 1]}, noise=noise, method="oracle")
    x, y = cell.source.draw(range(400))
    assert (y == y.round()).all()
    assert np.polyfit(x.ravel(), y.ravel(), 1) == pytest.approx([1, 0], abs=0.05)
    assert np.mean((y - x[..., 0]) ** 2) == pytest.approx(floor, rel=0.05)
    assert cell.scorer.floors == pytest.approx(floor)


@pytest.mark.parametrize(
    ("design", "law"),
    [
        ("uniform", stats.uniform(2, 6)),
        ("normal", stats.truncnorm(-3, 3, 5, 1)),
        ("skewed", stats.beta(1, 3, 2, 6)),
    ],
)
@pytest.mark.parametrize("inputs", [1, 3])
def test_each_design_has_its_law_and_is_scored_under_it(design, law, inputs):
    target = {"expression": "x1", "inputs": inputs, "domain": [2, 8]}
    cell = cell_of(target=target, design=design, correlation=0.8, method="oracle")
    x, _ = cell.source.draw(range(200))
    assert stats.kstest(x[..., -1].ravel(), law.cdf).pvalue > 0.001
    assert cell.scorer.mean_square == pytest.approx(law.moment(2), rel=1e-9 if inputs == 1 else 1e-3)
    for points in (x.reshape(-1, inputs), cell.scorer.truth.nodes) if inputs > 1 else ():
        assert np.corrcoef(stats.norm.ppf(law.cdf(points)).T)[0, 1:] == pytest.approx(0.8, abs=0.015)


def test_a_grid_is_the_same_in_every_run_and_sorted_points_are_the_uniform_ones():
    target = {"expression": "x1", "inputs": 2, "domain": [0, 50]}
    grid, ordered, uniform = (
        cell_of(target=target, design=design).source.draw(range(3)).x
        for design in ("grid", "sorted", "uniform")
    )
    assert (grid[:, :50] == grid[0, :50]).all()
    np.testing.assert_allclose(np.sort(grid[0, :50], axis=0).T, [np.arange(50) + 0.5] * 2)
    np.testing.assert_array_equal(ordered[1], uniform[1][uniform[1, :, 0].argsort()])


def test_under_drift_pmse_is_still_the_expected_error_on_the_next_batch(tmp_path):
    target = {"expression": "x * (1 + 6*t)", "domain": [0, 1]}
    config = {"method": "least_squares", "target": target, "ensemble": "linear", "noise_sd": "0.1 + t"}
    found = run_study(config, steps=4, batch_size=10, runs=4000, out=tmp_path).cells[0].statistics
    assert (np.abs(found["ape"] - found["pmse"]) < 4 * found["ape_se"]).all()
    assert (np.diff(found["bias2"]) > 0.1).all()  # it falls ever further behind


@pytest.mark.parametrize("name", ["friedman1", "friedman2", "friedman3"])
def test_friedmans_functions_are_scikit_learns(name):
    x, y = getattr(datasets, f"make_{name}")(2000, random_state=0)
    np.testing.assert_allclose(TARGETS[name](x), y)
    np.testing.assert_allclose(
        np.transpose([x.min(axis=0), x.max(axis=0)]), TARGETS[name].domain, rtol=0.02, atol=0.1
    )


@pytest.mark.parametrize(
    ("name", "sd"), [("blocks", 1.914), ("bumps", 0.665), ("heavisine", 2.970), ("doppler", 0.289)]
)
def test_donoho_and_johnstones_functions_are_integrated_in_spite_of_their_jumps(name, sd):
    _, weights, (values,), _ = cell_of(target=name, ensemble="haar", ensemble_size=63).scorer.truth
    on_fine_grid = TARGETS[name]((np.arange(400_000)[:, None] + 0.5) / 400_000)
    assert weights @ values**2 == pytest.approx(np.mean(on_fine_grid**2), rel=1e-6)
    assert on_fine_grid.std() == pytest.approx(sd, abs=0.002)


def test_splines_and_wavelets():
    x = (np.arange(640) + 0.5) / 640

    def design(family, size):
        return build_ensemble((family,), size, ((0.0, 1.0),)).design(x[:, None])

    np.testing.assert_allclose(
        design("spline", 7)[:, 1:],
        BSpline.design_matrix(x, np.arange(-3, 9) / 5, 3).toarray()[:, 1:],
        atol=1e-12,
    )
    haar = design("haar", 7)
    np.testing.assert_allclose(haar.T @ haar / 640, np.diag([1, 1, 1 / 2, 1 / 2, 1 / 4, 1 / 4, 1 / 4, 1 / 4]))
    assert x[design("ricker", 7)[:, 1:].argmax(axis=0)] == pytest.approx(
        np.array([4, 2, 6, 1, 3, 5, 7]) / 8, abs=0.002
    )


def test_a_named_ensemble_can_join_inputs():
    target = {"name": "product", "expression": "3 * x1 * x2 + x2", "domain": [[0, 1], [-1, 1]]}
    ensemble = {"name": "pairs", "expression": ["linear", "x1*x2"]}
    settings = {"method": "least_squares", "target": target, "ensemble": ensemble, "noise_sd": 1e-6}
    assert (cell_of(**settings)["ensemble"], cell_of(**settings)["target"]) == ("pairs", "product")
    assert piece_of(2, **settings)["final_pmse"].max() < 1e-11


@pytest.fixture
def houses(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"area": rng.uniform(50, 200, 101), "town": rng.choice(["a", "b", "c"], 101)})
    frame["price"] = 2 * frame.area + 40 * (frame.town == "b") + rng.normal(0, 5, 101)
    frame.loc[100, "price"] = frame.loc[7, "area"] = np.nan
    (tmp_path / "data").mkdir()
    frame.to_csv(tmp_path / "data" / "houses.csv", index=False)
    return frame[:100]


def test_a_table_is_permuted_for_each_run_and_scored_on_rows_that_are_never_learned(houses, tmp_path):
    methods = "[least_squares, {regressor: LinearRegression}, paper, all-subsets]"
    config = tmp_path / "data" / "study.yaml"
    config.write_text(
        f"data: houses.csv\ntarget: price\nmethod: {methods}\nensemble: linear\nas: 3\nsteps: 4"
    )
    results = run_study(config, runs=3, out=tmp_path / "out")
    x = pd.get_dummies(houses[["area", "town"]].fillna({"area": houses.area.median()}))
    for run in range(3):
        learned, held_out = np.split(np.random.default_rng([0, run]).permutation(100), [80])
        fitted = LinearRegression().fit(x.iloc[learned], houses.price[learned])
        expected = np.mean((fitted.predict(x.iloc[held_out]) - houses.price[held_out]) ** 2)
        found = [cell.pmse[run, 0, -1] for cell in results.cells]
        assert found[:2] == pytest.approx([expected] * 2, rel=1e-5)
        assert found[2:] == pytest.approx([expected] * 2, rel=0.5)
    assert not any(cell.told or cell.has("bias2") or cell.failure_count for cell in results.cells)
    houses.assign(price=-houses.price).to_csv(config.with_name("houses.csv"), index=False)
    with pytest.raises(InputError, match="another config"):
        run_study(config, runs=3, out=tmp_path / "out")
    with pytest.raises(InputError, match="batch_size: 5 batches of 30 need more than the table's 100 rows"):
        run_study(config, batch_size=30)


def test_a_table_is_summarised_and_drawn(houses, command):
    arguments = ["data=data/houses.csv", "target=price", "method=[paper, bic]", "runs=5", "steps=2"]
    shown = command("run", "tooth_chebyshev", *(f"--set={each}" for each in arguments)).stdout
    assert "noise floor" not in shown
    assert "34 of the 100 rows" in shown
    assert len(command.json("plot", "--jobs", 1)["figures"]) == 4


ARX = "0.6*y[t-1] - 0.3*y[t-2] + u[t-2]"


def test_the_true_form_of_a_system_has_the_errors_that_theory_gives(tmp_path):
    config = {"system": ARX, "lags": "known", "method": LinearRegression(), "noise_sd": 0.5}
    (cell,) = run_study(config, steps=1, batch_size=400, runs=30, out=tmp_path).cells
    final = {name: table.item() for name, table in cell.statistics.items()}
    assert abs(final["pmse"] - 0.25 * (1 + 4 / 398)) < 4 * final["pmse_se"]
    noise_through_the_system = 0.25 * 1.3 / (0.7 * (1.3**2 - 0.6**2))  # the variance of an AR(2)
    assert final["free_run"] == pytest.approx(noise_through_the_system, rel=0.2)
    assert (final["lag_recovery"], cell.told) == (1, ["the lags"])


def test_adaptive_on_a_system_is_the_model_of_fit_dynamic():
    settings = {"system": ARX, "method": "adaptive", "noise_sd": 0.05, "steps": 1, "batch_size": 150}
    piece = piece_of(1, **settings)
    (u,), (y,) = cell_of(**settings).source.draw(range(1))
    model = fit_dynamic(y[:150], u[:150])
    forecast = model.predict(y, u)
    assert piece["ape"].item() == pytest.approx(np.mean((forecast.mean - y)[150:] ** 2))
    assert piece["crps"].item() == pytest.approx(forecast.crps(y)[150:].mean())
    assert (str(model.lags), piece["lag_recovery"].item()) == ("2,1,2", 1)
    assert piece["free_run"].item() < 0.006


def test_lags_from_the_lipschitz_index():
    settings = {"system": "0.5*y[t-1] + u[t-1]^2", "lags": "lipschitz", "noise_sd": 1e-4, "batch_size": 300}
    piece = piece_of(2, **settings, method="least_squares", ensemble="legendre", ensemble_size=2, steps=1)
    assert piece["lag_recovery"].all()
    assert np.median(piece["ape"]) < 1e-3


def test_a_system_with_no_input():
    piece = piece_of(1, system="0.9*y[t-1]", lags="known", method="adaptive", steps=1, batch_size=300)
    assert piece["pmse"].item() == pytest.approx(0.04, rel=0.1)
