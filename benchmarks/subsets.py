"""`average_models` beside R's BMS (Debian's r-cran-bms), which is left out if it is not installed."""

import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import best_time, print_table, process_usage, scratch
from prequential_cli import average_models

_BMS = """
suppressMessages(library(BMS)); data <- read.csv(commandArgs(TRUE)[1], header = FALSE)
seconds <- system.time(
  fit <- bms(data, g = "UIP", mprior = "uniform", mcmc = "enumerate", nmodel = 0, user.int = FALSE))
cat(seconds[["elapsed"]], estimates.bma(fit, order.by.pip = FALSE)[, "PIP"])
"""
_OURS = """
import sys, numpy, prequential_cli
data = numpy.loadtxt(sys.argv[1], delimiter=",")
prequential_cli.average_models(data[:, 1:], data[:, 0])
"""


def bms(path: Path) -> np.ndarray | None:
    """Its seconds, and then its inclusion probabilities."""
    if not shutil.which("Rscript"):
        return None
    done = subprocess.run(["Rscript", "-e", _BMS, path], capture_output=True, text=True)
    return None if done.returncode else np.array(done.stdout.split(), dtype=float)


def main() -> None:
    rng, rows = np.random.default_rng(0), []
    with scratch() as folder:
        for columns in (12, 20, 26):
            x = rng.normal(size=(100, columns)) + rng.normal(size=(100, 1))
            y = x[:, :4] @ [1, 0.5, 0.3, 0.2] + rng.normal(size=100)
            np.savetxt(folder / "data.csv", np.column_stack([y, x]), delimiter=",")
            inclusion = average_models(x, y).inclusion
            ours = best_time(partial(average_models, x, y))
            memory = process_usage([sys.executable, "-c", _OURS, folder / "data.csv"]).megabytes
            theirs = bms(folder / "data.csv") if columns <= 20 else None
            peer = (
                ["not run"] * 3
                if theirs is None
                else [theirs[0], f"{theirs[0] / ours:.0f}×", np.abs(theirs[1:] - inclusion).max()]
            )
            rows.append([columns, ours, memory, *peer])
    print_table(
        "All subsets of 100 rows, one core",
        ["columns", "ours, s", "MB", "BMS, s", "ratio", "largest gap in inclusion"],
        rows,
    )


if __name__ == "__main__":
    main()
