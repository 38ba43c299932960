"""What a person waits for: help, an error, a small run, the first run, and figures.

`python -m benchmarks.start_up [quick]`; quick is the first runs alone.
"""

import shutil
import sys
from collections.abc import Callable

from benchmarks.measure import ROOT, Usage, command_usage, print_table, process_usage, scratch


def least(measure: Callable[[], Usage], repeats: int = 7) -> float:
    return min(measure().seconds for _ in range(repeats))


def main() -> None:
    with scratch() as folder:

        def small_run(**environment: str) -> Usage:
            shutil.rmtree(folder / "results", ignore_errors=True)
            return command_usage("run", "hill_sine", "--set", "runs=100", cwd=folder, **environment)

        light = least(lambda: process_usage([sys.executable, "-c", "import numpy, typer"]))
        heavy = least(lambda: process_usage([sys.executable, "-c", "import numba, scipy.linalg"]))
        error = least(lambda: command_usage("run", "hill_sine", "--set", "tua=1", cwd=folder, status=2))
        rows = [
            ["--help", least(lambda: command_usage("--help", cwd=folder)), "import numpy, typer", light],
            ["a config error", error, "import numpy, typer", light],
            ["run, 3 cells of 100 runs", least(small_run), "import numba, scipy.linalg", heavy],
        ]
        print_table(
            "Start-up",
            ["command", "seconds", "baseline", "seconds", "ratio"],
            [[*row, row[1] / row[3]] for row in rows],
        )
        command_usage("sweep-tau", "hill_sine", "--set", "tf=[1, 2, 3]", cwd=folder)
        drawing = least(lambda: command_usage("plot", cwd=folder), repeats=3)
        print_table("Drawing", ["command", "seconds"], [["plot, nine cells of a sweep", drawing]])
    first_runs()


def first_runs() -> None:
    """Each command with an empty cache of machine code, and then again."""
    commands = {
        "run": ["run", "hill_sine", "--set", "runs=100"],
        "fit": ["fit", ROOT / "examples" / "simulated_heater.csv", "--target", "temperature"],
        "forecast": ["forecast", ROOT / "examples" / "sunspots.csv", "--target", "2", "--horizon", "10"],
    }
    rows = []
    for name, arguments in commands.items():
        with scratch() as cache, scratch() as first, scratch() as second:
            usages = [
                command_usage(*arguments, cwd=cwd, NUMBA_CACHE_DIR=str(cache)) for cwd in (first, second)
            ]
        rows.append([name, *(usage.seconds for usage in usages)])
    print_table("The first run, which compiles", ["command", "first (s)", "later (s)"], rows)


if __name__ == "__main__":
    first_runs() if sys.argv[1:] == ["quick"] else main()
