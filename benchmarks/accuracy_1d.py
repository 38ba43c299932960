"""Excess error and interval coverage from 50 noisy points of one input, beside scikit-learn."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
from numpy import abs, cos, exp, log, pi, sign, sin, sqrt, tanh, where
from scipy.stats import gmean, norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import ARDRegression, LassoCV, OrthogonalMatchingPursuitCV
from threadpoolctl import threadpool_limits

from benchmarks.measure import print_table
from prequential_cli import PrequentialRegressor
from prequential_cli.arrays import Floats
from prequential_cli.methods.paper.ensembles import build_ensemble

Target = tuple[Callable[[Floats], Floats], float, float]

ROWS, NOISE_SD, RUNS = 50, 0.2, 60
TUNED_ON: dict[str, Target] = {
    "hill": (lambda x: 2 + 2 * sin(x) + 1.25 * sin(2 * x) + sin(7 * x), -1, 1),
    "tooth": (lambda x: x + 9 / (4 * sqrt(2 * pi)) * exp(-16 * (2 * x - 1) ** 2), 0, 1),
    "logarithm": (lambda x: log(x + 0.1), 0, 3),
    "damped wave": (lambda x: 2 * exp(-x) * cos(4 * x), 0, 3),
    "runge": (lambda x: 2 / (1 + 25 * x**2), -1, 1),
    "vee": (lambda x: 2 * abs(x - 0.3), -1, 1),
    "step": (lambda x: where(x > 0.4, 1.5, 0.0), 0, 1),
    "wave and jump": (lambda x: sin(5 * x) - (x > 0.6), 0, 1),
}
HELD_OUT: dict[str, Target] = {
    "valley": (lambda x: 2 + sin(x) + 0.5 * cos(2 * x), -pi, pi),
    "mexican hat": (lambda x: (1 - x**2) * exp(-(x**2) / 2), -2 * pi, 2 * pi),
    "saturation": (lambda x: tanh(3 * x) + 0.3 * x**2, -2, 2),
    "chirp": (lambda x: sin(10 * x**2), 0, 1),
    "two peaks": (lambda x: 1.5 * exp(-80 * (x - 0.25) ** 2) + 1 / (1 + 300 * (x - 0.7) ** 2), 0, 1),
    "cusp": (lambda x: 2 * sqrt(abs(x)), -1, 1),
    "ramp": (lambda x: np.clip(4 * x - 1, 0, 1.5), 0, 1),
    "stairs": (lambda x: 0.5 * sign(x - 0.3) + 0.4 * sign(x - 0.75), 0, 1),
}


def samples(target: Target, runs: int) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
    """For each run: x and y to learn, and a fine grid with the truth on it."""
    function, low, high = target
    grid = low + (high - low) * (np.arange(400) + 0.5) / 400
    for run in range(runs):
        rng = np.random.default_rng([run, int(1000 * abs(function(grid).sum()))])
        x = rng.uniform(low, high, ROWS)
        yield x, function(x) + NOISE_SD * rng.standard_normal(ROWS), grid, function(grid)


def gaussian_process() -> GaussianProcessRegressor:
    return GaussianProcessRegressor(ConstantKernel() * RBF() + WhiteKernel(), normalize_y=True)


def process_predictions(x: Floats, y: Floats, grid: Floats) -> Floats:
    """The better of two fits by evidence, since from a long length scale it may call everything noise."""
    fits = [
        gaussian_process()
        .set_params(kernel__k1__k2__length_scale=length, kernel__k2__noise_level=noise)
        .fit(x[:, None] / x.std(), y)
        for length, noise in [(1.0, 1.0), (0.3, 0.1)]
    ]
    return max(fits, key=lambda fit: fit.log_marginal_likelihood_value_).predict(grid[:, None] / x.std())


def scores(target: Target) -> Floats:
    """Mean excess error of ours and of each peer, and then our coverage."""
    ensemble, rows = build_ensemble(("fourier", "chebyshev"), 20, (target[1:],)), []
    for x, y, grid, truth in samples(target, RUNS):
        ours = PrequentialRegressor().fit(x[:, None], y)
        predictions = [ours.predict(grid[:, None]), process_predictions(x, y, grid)]
        predictions.append(gaussian_process().fit(x[:, None], y).predict(grid[:, None]))
        for peer in (LassoCV(alphas=30), ARDRegression(), OrthogonalMatchingPursuitCV(max_iter=15)):
            predictions.append(
                peer.fit(ensemble.design(x[:, None])[:, 1:], y).predict(ensemble.design(grid[:, None])[:, 1:])
            )
        below = norm.cdf(ours.predict_interval(grid[:, None]), truth[:, None], NOISE_SD)
        rows.append([*np.mean((np.array(predictions) - truth) ** 2, axis=1), np.diff(below).mean()])
    return np.mean(rows, axis=0)


def main() -> None:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        found = {name: scores(target) for name, target in (TUNED_ON | HELD_OUT).items()}
    groups = {name: [name] for name in found}
    groups |= {"**tuned on**": list(TUNED_ON), "**held out**": list(HELD_OUT), "**all**": list(found)}
    rows = []
    for label, names in groups.items():
        ours, *peers, coverage = np.array([found[name] for name in names]).T
        rows.append([label, gmean(ours), *(gmean(ours / peer) for peer in peers), f"{coverage.mean():.1%}"])
    print_table(
        f"Excess error at n = {ROWS}, {RUNS} runs, and its ratio to each peer's (groups: geometric means)",
        [
            "target",
            "adaptive",
            "÷ GP, two starts",
            "÷ GP, default start",
            "÷ LassoCV",
            "÷ ARD",
            "÷ OMP-CV",
            "95% coverage",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
