"""Dynamic models: free runs beside ARX and SysIdentPy, verdicts under feedback, and speed.

Give some of the parts (records, later, held-out, simulated, feedback, speed) to run only those. Each takes
under a minute, but for SysIdentPy's runs on the long records.
"""

import sys
import time
import warnings
from collections import Counter
from collections.abc import Iterable
from itertools import product

import numpy as np
from scipy.signal import lfilter, lfiltic
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares
from threadpoolctl import threadpool_limits

from benchmarks.dynamic_systems import PLANTS, record
from benchmarks.feedback_loops import random_loop
from benchmarks.measure import REAL_DATA, command_usage, print_table, scratch
from benchmarks.plant_records import Split, development_records, held_out_records, later_records
from prequential_cli.arrays import Floats
from prequential_cli.core.progressive import Track
from prequential_cli.dynamics.identification import Settings
from prequential_cli.dynamics.model import DynamicModel, fit_dynamic
from prequential_cli.dynamics.responses import steady_gain
from prequential_cli.dynamics.series import Lags, Series

FROLS_SETTINGS = ((5, 2), (5, 3), (2, 3), (10, 2))  # lags and degree
ARX_ORDERS = (1, 2, 3, 4, 6, 8, 12, 16)


def rmse(prediction: Floats, actual: Floats) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.nan_to_num(np.sqrt(np.mean((prediction - actual) ** 2)), nan=np.inf, posinf=np.inf))


def ours(split: Split) -> tuple[float, float]:
    """The free run's RMSE, and the coverage of its 95% band."""
    model = fit_dynamic(split.fitted[:, 0], split.fitted[:, 1:])
    run = model.free_run(split.test[:, 0], split.test[:, 1:])
    actual, mean, lower, upper = (
        each[split.unscored :] for each in (split.test[:, 0], run.mean, *run.interval(0.95))
    )
    return rmse(mean, actual), float(np.mean((lower <= actual) & (actual <= upper)))


def arx_error(split: Split, lags: Lags) -> float:
    fitted, test = (Series.of(rows[:, 0], rows[:, 1:]) for rows in split[:2])
    design = np.column_stack([fitted.regressors(lags), np.ones(fitted.rows)])
    weights = np.linalg.lstsq(design[lags.reach :], fitted.output[lags.reach :])[0]
    first, order = split.unscored, lags.output_lags
    drive = test.regressors(lags)[first:, order:] @ weights[order:-1] + weights[-1]
    feedback = np.append(1, -weights[:order])
    run = lfilter([1], feedback, drive, zi=lfiltic([1], feedback, test.output[first - order : first][::-1]))[
        0
    ]
    return rmse(run, test.output[first:])


def arx(split: Split) -> float:
    """With the orders and the delay that run best on the last 30% of the rows to fit."""
    inputs = split.fitted.shape[1] - 1
    early = int(0.7 * len(split.fitted))
    trial = Split(split.fitted[:early], split.fitted[early:])
    spaces = [Lags(ny, nu, (delay,) * inputs) for ny, nu, delay in product(ARX_ORDERS, ARX_ORDERS, range(4))]
    return arx_error(split, min(spaces, key=lambda lags: arx_error(trial, lags)))


def frols(split: Split, lags: int, degree: int) -> float:
    inputs = split.fitted.shape[1] - 1
    model = FROLS(
        estimator=LeastSquares(),
        basis_function=Polynomial(degree=degree),
        order_selection=True,
        n_info_values=15,
        info_criteria="bic",
        ylag=lags,
        xlag=lags if inputs == 1 else [list(range(1, lags + 1))] * inputs,
    )
    test = split.test[split.unscored - lags :]
    with warnings.catch_warnings(action="ignore"):
        model.fit(X=split.fitted[:, 1:], y=split.fitted[:, :1])
        return rmse(model.predict(X=test[:, 1:], y=test[:, :1]).ravel()[lags:], test[lags:, 0])


def compare(title: str, splits: Iterable[tuple[str, Split]]) -> None:
    rows = []
    for name, split in splits:
        own, covered = ours(split)
        peers = arx(split), min(frols(split, *settings) for settings in FROLS_SETTINGS)
        rows.append([name, own, *peers, own / min(peers), covered])
    if not rows:
        print(f"{title} are skipped: they are not in {REAL_DATA}.")
        return
    ratios, coverages = np.array([row[-2:] for row in rows], float).T
    rows.append(["geometric mean; mean", "", "", "", np.exp(np.log(ratios).mean()), coverages.mean()])
    columns = ["record", "ours", "ARX", "FROLS, best of 4 on the test", "ours / best", "95% band covers"]
    print_table(f"{title}: free-run RMSE", columns, rows)


def feedback(count: int = 30, first_seed: int = 1000) -> None:
    verdicts = ["stable", "marginal", "undetermined", "unstable"]
    rows = []
    for kind in ("unstable", "stable"):
        tally: Counter[str] = Counter()
        for seed in range(first_seed, first_seed + count):
            loop = random_loop(seed, unstable=kind == "unstable")
            model = fit_dynamic(*loop.record(seed))
            lowest, highest = model.stability.interval
            gain = steady_gain(model.model_list)
            tally[model.stability.verdict] += 1
            tally["feedback found"] += model.feedback.is_closed_loop
            tally["pole in its interval"] += bool(lowest <= loop.largest_pole <= highest)
            tally["gain in its interval"] += gain.lower.item() <= loop.steady_gain <= gain.upper.item()
        columns = [*verdicts, "feedback found", "pole in its interval", "gain in its interval"]
        rows.append([kind, *(tally[column] for column in columns)])
    print_table(f"{count} plants of each kind under a PID controller", ["plant", *columns], rows)


def speed(rows: int = 1000, more: int = 256) -> None:
    y, u = record("Wiener-Hammerstein", rows + more + 20, seed=7).T
    start = time.process_time()
    fit_dynamic(y[:rows], u[:rows])
    without_track = time.process_time() - start
    model = DynamicModel(["y", "u"], 1, Settings())
    model.learn(Series.of(y[:rows], u[:rows]), Track.blank(0))
    with_track = time.process_time() - start - without_track
    start = time.process_time()
    for row in range(rows, rows + more):
        model.update(y[row : row + 1], u[row : row + 1])
        model.forecast(20, u[row + 1 : row + 21])
    one_row = (time.process_time() - start) / more
    with scratch() as folder:
        np.savetxt(
            folder / "log.csv", np.column_stack([u, y])[:rows], delimiter=",", header="u,y", comments=""
        )
        command = command_usage("fit", "log.csv", "--target", "y", "--lags", "auto", "--jobs", 1, cwd=folder)
    times = [without_track, with_track, command.cpu_seconds, one_row, f"1/{without_track / one_row:.0f}"]
    columns = [
        "fit_dynamic",
        "with the track record",
        "the command",
        f"a row and a forecast (mean of {more})",
        "share",
    ]
    print_table(f"CPU seconds for {rows:,} rows", columns, [times])


def main(parts: Iterable[str] = ()) -> None:
    simulated = ((name, Split(record(name, 600, seed=201), record(name, 600, seed=202))) for name in PLANTS)
    work = {
        "records": lambda: compare("Records used in development", development_records()),
        "later": lambda: compare("Records seen late in development", later_records()),
        "held-out": lambda: compare("Records held out", held_out_records()),
        "simulated": lambda: compare("The simulated plants used in development, with new noise", simulated),
        "feedback": feedback,
        "speed": speed,
    }
    with threadpool_limits(1):
        fit_dynamic(*record("Wiener", 200, seed=0).T)  # loads the compiled code
        for part in parts or work:
            work[part]()


if __name__ == "__main__":
    main(sys.argv[1:])
