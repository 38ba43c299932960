"""τ sweeps beside vectorised NumPy, and how they scale with the grid, the cores and the runs."""

import itertools
import shutil
from functools import partial
from pathlib import Path

from benchmarks.measure import Usage, best_time, command_usage, print_table, scratch
from benchmarks.numpy_sweep import sweep
from prequential_cli import load_results, run_study
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.grid import expand
from prequential_cli.studies.config import StudyConfig
from prequential_cli.studies.pieces import Task, compute_piece

HILL = {"target": "hill", "ensemble": "sine"}
CASES = [
    *({**HILL, "as": strategy} for strategy in (1, 2, 3)),
    {"target": "tooth", "ensemble": "fourier+chebyshev", "as": 2},
    {"target": "valley", "ensemble": "legendre", "as": 3, "tf": 2},
    {"target": "mexican_hat", "ensemble": "fourier", "as": 2, "tf": 3},
    *(
        {**HILL, "as": strategy, "tf": tf, "admit": "all"}
        for tf, strategy in itertools.product((1, 3), (1, 2, 3))
    ),
]
BASELINE_RUNS = 8


def cell_of(settings: dict) -> Cell:
    config = StudyConfig.model_validate(settings)
    return expand(config, config.tau_grid)[0]


def sweep_usage(folder: Path, settings: dict, *, jobs: int = 1) -> Usage:
    """Of the whole command, from nothing to its summary."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    overrides = [f"--set={key}={value}" for key, value in {"as": 2, **settings}.items()]
    return command_usage("sweep-tau", "hill_sine", *overrides, "--jobs", jobs, "--out", "out", cwd=folder)


def against_numpy(folder: Path) -> None:
    rows = []
    for settings in CASES:
        runs = 2000 if settings.get("admit") == "all" else 10_000
        theirs = best_time(partial(sweep, cell_of(settings), BASELINE_RUNS), repeats=2) / BASELINE_RUNS
        ours = sweep_usage(folder, {**settings, "runs": runs})
        name = ", ".join(
            f"{key} {value}" if key in ("as", "tf", "admit") else value for key, value in settings.items()
        )
        rows.append(
            [
                name,
                runs,
                1e3 * theirs,
                1e3 * ours.seconds / runs,
                f"{theirs * runs / ours.seconds:.0f}×",
                ours.megabytes,
            ]
        )
    columns = ["cell", "runs", "NumPy, ms a run", "ours, ms a run", "ratio", "MB"]
    print_table("A sweep of 41 τ on one core; ours includes start-up and writing", columns, rows)


def scaling(folder: Path) -> None:
    fine = {"tau_grid": {"step": 0.005}}
    compute = [
        best_time(partial(compute_piece, Task(cell_of(HILL | grid), range(250), None))) for grid in ({}, fine)
    ]
    on_cores = [
        [min(sweep_usage(folder, settings, jobs=jobs).seconds for _ in range(2)) for jobs in (2, 1)]
        for settings in ({"runs": 200_000}, {"runs": 20_000, "as": 1, "admit": "all"})
    ]
    coarse_command, fine_command = (sweep_usage(folder, {"runs": 1000, **grid}) for grid in ({}, fine))
    short, long = (sweep_usage(folder, {"runs": runs}) for runs in (10_000, 100_000))
    plot_long = command_usage("plot", "out", cwd=folder)
    load_long = best_time(partial(load_results, folder / "out"))
    sweep_usage(folder, {"runs": 10_000})
    plot_short, load_short = (
        command_usage("plot", "out", cwd=folder),
        best_time(partial(load_results, folder / "out")),
    )
    rows = [
        ["41 τ, then 401: seconds to compute and score 250 runs", *compute],
        ["41 τ, then 401: seconds for the command, 1,000 runs", coarse_command.seconds, fine_command.seconds],
        ["two cores, then one: seconds for 200,000 runs (1.5 GB)", *on_cores[0]],
        ["two cores, then one: seconds for 20,000 runs, admit: all", *on_cores[1]],
        ["10,000 runs, then 100,000: seconds", short.seconds, long.seconds],
        ["10,000 runs, then 100,000: MB", short.megabytes, long.megabytes],
        ["10,000 runs, then 100,000: MB for plot", plot_short.megabytes, plot_long.megabytes],
        ["10,000 runs, then 100,000: seconds for load_results", load_short, load_long],
    ]
    print_table("Scaling", ["measure", "first", "second", "ratio"], [[*row, row[2] / row[1]] for row in rows])


def from_python(folder: Path) -> None:
    rows, names = [], (folder / str(number) for number in itertools.count())
    baseline = best_time(partial(sweep, cell_of(HILL), BASELINE_RUNS)) / BASELINE_RUNS
    for runs in (10, 10_000):
        ours = best_time(lambda: run_study(HILL, sweep=True, runs=runs, jobs=1, out=next(names)))  # noqa: B023
        rows.append([runs, baseline * runs, ours, f"{baseline * runs / ours:.0f}×"])
    print_table("run_study(sweep=True), one core", ["runs", "NumPy, s (scaled)", "ours, s", "ratio"], rows)


def main() -> None:
    with scratch() as folder:
        sweep_usage(folder, {"runs": 1})  # compiles, if need be
        against_numpy(folder)
        scaling(folder)
        from_python(folder)


if __name__ == "__main__":
    main()
