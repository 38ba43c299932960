"""Choosing lags: the speed of the Lipschitz index beside SciPy, and how often the true lags are found."""

import math
import sys

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.lag_systems import HELD_OUT, TUNING
from benchmarks.measure import Usage, best_time, command_usage, print_table, scratch
from prequential_cli import lipschitz_index
from prequential_cli.dynamics.choice import ErrorSearch
from prequential_cli.dynamics.lag_search import LagSearch
from prequential_cli.dynamics.series import Lags, Series
from prequential_cli.dynamics.systems import parse_system, simulate, true_lags

BLOCK = 128
SEEDS = (101, 102)


def scipy_index(series: Series, lags: Lags, search: LagSearch) -> float:
    """Distances from each block of rows to the later rows, and a partial sort."""
    rows, scaled = np.flatnonzero(search.usable(series)), series.standardised()
    regressors, output = np.ascontiguousarray(scaled.regressors(lags, rows)), scaled.output[rows]
    count, largest = math.ceil(len(rows) / 50), np.empty(0)
    for start in range(0, len(rows), BLOCK):
        block = slice(start, start + BLOCK)
        distances = cdist(regressors[block], regressors[start:])
        distances[np.tril_indices(len(distances))] = np.inf
        distances[distances < 1e-9] = np.inf
        quotients = np.abs(output[block, None] - output[start:]) / distances
        largest = np.partition(np.concatenate([largest, quotients.ravel()]), -count)[-count:]
    return math.sqrt(lags.size) * math.exp(np.log(largest).mean())


def speed_row(name: str, series: Series) -> list[object]:
    """SciPy takes minutes for the grid, so it is timed on the diagonal, whose mean size is the grid's."""
    y, u = series.signals.T
    ours = lipschitz_index(y, u, delay=1, jobs=1).values
    seconds = best_time(lambda: lipschitz_index(y, u, delay=1, jobs=1))
    diagonal, theirs = [Lags(order, order, (1,)) for order in range(1, 9)], {}
    search = LagSearch.of(1, delay=1)
    peer = 8 * best_time(
        lambda: theirs.update({k: scipy_index(series, k, search) for k in diagonal}), repeats=1
    )
    difference = max(abs(ours[lags] / theirs[lags] - 1) for lags in diagonal)
    return [name, f"{series.rows:,}", seconds, peer, peer / seconds, difference]


def speed() -> None:
    system = parse_system(HELD_OUT["polynomial"])
    small, large = (simulate(system, rows=rows, noise=0.1) for rows in (1000, 20_000))
    coarse = Series.of(large.output.round(1), np.sign(large.signals[:, 1]))
    cases = [("continuous", small), ("continuous", large), ("binary input, rounded output", coarse)]
    columns = ["record", "rows", "ours (s)", "SciPy (s)", "times faster", "largest relative difference"]
    print_table("Lipschitz index of an 8 × 8 grid, one core", columns, [speed_row(*case) for case in cases])


def accuracy() -> None:
    rows = []
    for name, systems in (("tuning", TUNING), ("held out", HELD_OUT)):
        for noise in (0.0, 0.1):
            hits = [found(text, noise, seed) for text in systems.values() for seed in SEEDS]
            rows.append([name, f"{noise:.0%}", len(hits), *(f"{rate:.0%}" for rate in np.mean(hits, axis=0))])
    columns = ["systems", "equation noise", "records", "index alone", "recommendation"]
    print_table("Records of 1,000 rows in which the true (ny, nu, delay) is found", columns, rows)


def found(text: str, noise: float, seed: int) -> tuple[bool, bool]:
    system = parse_system(text)
    series = simulate(system, rows=1000, noise=noise, seed=seed)
    knee = lipschitz_index(*series.signals.T).knee
    chosen = ErrorSearch(series, LagSearch.of(1)).recommendation(knee).chosen
    return knee == true_lags(system), chosen == true_lags(system)


def long_record() -> None:
    series = simulate(parse_system(HELD_OUT["polynomial"]), rows=200_000, noise=0.1)
    with scratch() as folder:
        np.savetxt(folder / "long.csv", series.signals, delimiter=",", header="y,u", comments="")
        command = ["lags", "long.csv", "--target", "y"]
        rows = [
            [jobs, *command_usage(*command, "--jobs", jobs, "--out", jobs, cwd=folder)] for jobs in (1, 2)
        ]
    print_table("`prequential lags` on 200,000 rows, with 6 delays", ["cores", *Usage._fields], rows)


def main() -> None:
    speed()
    accuracy()


if __name__ == "__main__":
    long_record() if "--long" in sys.argv else main()
