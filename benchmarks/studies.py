"""Studies beside vectorised NumPy and a bare loop, and how they scale.

`python -m benchmarks.studies [sweeps|new_data|regressors|scaling|quick ...]`
"""

import itertools
import json
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import Usage, best_time, command_usage, print_table, scratch
from benchmarks.numpy_sweep import sweep
from prequential_cli import run_study
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.config import StudyConfig
from prequential_cli.studies.grid import expand
from prequential_cli.studies.simulation import SOBOL_NODES

HILL = {"target": "hill", "ensemble": "sine"}
FRIEDMAN = {"target": "friedman1", "noise_sd": 1}
SWEEPS = [
    *({**HILL, "as": strategy} for strategy in (1, 2, 3)),
    {"target": "tooth", "ensemble": "fourier+chebyshev", "as": 2},
    {"target": "valley", "ensemble": "legendre", "as": 3, "tf": 2},
    {"target": "mexican_hat", "ensemble": "fourier", "as": 2, "tf": 3},
    *(
        {**HILL, "as": strategy, "tf": tf, "admit": "all"}
        for tf, strategy in itertools.product((1, 3), (1, 2, 3))
    ),
]
NEW_DATA = [
    {**FRIEDMAN, "ensemble": "fourier", "noise": "t3"},
    {**FRIEDMAN, "ensemble": "legendre", "ensemble_size": 4, "design": "normal", "correlation": 0.5},
    {"target": "doppler", "ensemble": "haar", "ensemble_size": 63, "noise": "laplace"},
    {"target": "heavisine", "ensemble": "spline", "design": "skewed", "noise_sd": "0.2 + x*t"},
]
BASELINE_RUNS = 6
_FOLDERS = map(str, itertools.count())


def cell_of(settings: dict) -> Cell:
    return expand(StudyConfig.model_validate(settings), sweep=True)[0]


def study_seconds(folder: Path, settings: dict, *, repeats: int = 2, **options: object) -> float:
    """Of `run_study` on one core, from the config to the written summary."""

    def study() -> None:
        run_study(settings, jobs=1, out=folder / "python" / next(_FOLDERS), **options)

    seconds = best_time(study, repeats=repeats)
    shutil.rmtree(folder / "python")
    return seconds


def sweep_usage(folder: Path, settings: dict, *, jobs: int = 1) -> Usage:
    """Of the whole command, from nothing to its summary."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    (folder / "study.yaml").write_text(json.dumps(settings))
    return command_usage("sweep-tau", "study.yaml", "--jobs", jobs, "--out", "out", cwd=folder)


def against_numpy(folder: Path, cases: list[dict], runs: int) -> None:
    rows = []
    for settings in cases:
        count = runs // 10 if settings.get("admit") == "all" else runs
        theirs = best_time(partial(sweep, cell_of(settings), BASELINE_RUNS), repeats=2) / BASELINE_RUNS
        ours = study_seconds(folder, settings, sweep=True, runs=count) / count
        name = ", ".join(f"{key} {value}" if key != "target" else value for key, value in settings.items())
        rows.append([name, count, 1e3 * theirs, 1e3 * ours, f"{theirs / ours:.0f}×"])
    columns = ["cell", "runs", "NumPy, ms a run", "ours, ms a run", "ratio"]
    print_table("A sweep of 41 τ on one core; ours includes writing every run and the summary", columns, rows)


def bare_loop(make: type, runs: int, steps: int, size: int) -> np.ndarray:
    """What a researcher would write: seed, fit, and predict the next batch and as many nodes as we do."""

    def friedman(x: np.ndarray) -> np.ndarray:
        return 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]

    is_random = "random_state" in make().get_params()
    generator = np.random.default_rng(0)
    test = generator.random((SOBOL_NODES, 10))
    truth = friedman(test)
    errors = np.empty((runs, steps, 2))
    for run in range(runs):
        seed = {"random_state": run} if is_random else {}
        x = generator.random(((steps + 1) * size, 10))
        y = friedman(x) + generator.normal(size=len(x))
        for step, seen in enumerate(range(size, len(x), size)):
            predicted = (
                make(**seed).fit(x[:seen], y[:seen]).predict(np.concatenate([x[seen : seen + size], test]))
            )
            errors[run, step] = (
                np.mean((predicted[:size] - y[seen : seen + size]) ** 2),
                np.mean((predicted[size:] - truth) ** 2),
            )
    return errors


def regressors(folder: Path, scale: float = 1.0) -> None:
    from sklearn.ensemble import GradientBoostingRegressor
    from sklearn.linear_model import Ridge
    from sklearn.neighbors import KNeighborsRegressor
    from sklearn.tree import DecisionTreeRegressor

    rows = []
    for kind, runs in (
        (Ridge, 400),
        (DecisionTreeRegressor, 200),
        (KNeighborsRegressor, 50),
        (GradientBoostingRegressor, 4),
    ):
        count = max(round(scale * runs), 1)
        settings = {**FRIEDMAN, "method": {"regressor": kind.__name__}, "batch_size": 20, "runs": count}
        # In turn, so that both meet the same moods of the machine.
        turns = [
            (
                best_time(partial(bare_loop, kind, count, 10, 20), repeats=1),
                study_seconds(folder, settings, repeats=1),
            )
            for _ in range(3)
        ]
        theirs, ours = np.min(turns, axis=0)
        rows.append([kind.__name__, count, theirs, ours, f"{ours / theirs:.2f}×"])
    print_table(
        "Friedman 1, ten steps of 20 points, one core",
        ["regressor", "runs", "bare loop, s", "study, s", "ratio"],
        rows,
    )


def scaling(folder: Path) -> None:
    fine = {"tau_grid": {"step": 0.005}}
    short, long = (sweep_usage(folder, HILL | {"runs": runs}) for runs in (10_000, 100_000))
    plot_long = command_usage("plot", "out", cwd=folder)
    sweep_usage(folder, HILL | {"runs": 10_000})
    plot_short = command_usage("plot", "out", cwd=folder)
    ridge = FRIEDMAN | {"method": {"regressor": "Ridge"}, "steps": 2}
    rows = [
        ["10,000 runs, then 100,000: seconds for the command", short.seconds, long.seconds],
        ["10,000 runs, then 100,000: MB", short.megabytes, long.megabytes],
        ["10,000 runs, then 100,000: MB for plot", plot_short.megabytes, plot_long.megabytes],
        [
            "Ridge on Friedman 1, 500 runs, then 5,000: MB",
            *(sweep_usage(folder, ridge | {"runs": runs}).megabytes for runs in (500, 5000)),
        ],
        [
            "41 τ, then 401: seconds for the command, 1,000 runs",
            *(sweep_usage(folder, HILL | grid).seconds for grid in ({}, fine)),
        ],
        [
            "300 steps, then 1,000: seconds for 50 runs",
            *(
                study_seconds(folder, HILL, sweep=True, steps=steps, runs=50, repeats=1)
                for steps in (300, 1000)
            ),
        ],
        [
            "one core, then two: seconds for 10,000 runs, admit: all",
            *(
                sweep_usage(folder, HILL | {"runs": 10_000, "as": 1, "admit": "all"}, jobs=jobs).seconds
                for jobs in (1, 2)
            ),
        ],
    ]
    print_table("Scaling", ["measure", "first", "second", "ratio"], [[*row, row[2] / row[1]] for row in rows])


def main(names: list[str]) -> None:
    with scratch() as folder:
        parts = {
            "sweeps": partial(against_numpy, folder, SWEEPS, 10_000),
            "new_data": partial(against_numpy, folder, NEW_DATA, 10_000),
            "regressors": partial(regressors, folder),
            "scaling": partial(scaling, folder),
        }
        study_seconds(folder, HILL, sweep=True, runs=1)  # compiles, if need be
        if names == ["quick"]:
            against_numpy(folder, [SWEEPS[1], SWEEPS[7], *NEW_DATA[:2]], 5000)
            regressors(folder, 0.25)
            return
        for name in names or parts:
            parts[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
