"""Dynamic models beside SysIdentPy: errors on records that neither was fitted to, and the time to fit."""

import time
import warnings
from collections.abc import Iterator, Mapping

import numpy as np
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares
from threadpoolctl import threadpool_limits

from benchmarks.dynamic_systems import PLANTS, record
from benchmarks.measure import REAL_DATA, print_table
from prequential_cli.arrays import Floats
from prequential_cli.dynamics.model import fit_dynamic

UNSCORED = 10
Split = tuple[Floats, Floats]
"""The rows to fit and the rows to test, each as columns y and u."""


def real_records() -> Iterator[tuple[str, Split]]:
    furnace = np.loadtxt(REAL_DATA / "gas_furnace.csv", delimiter=",", skiprows=1)[:, ::-1]
    dryer = np.loadtxt(REAL_DATA / "dryer.dat")[:, ::-1]
    tanks = np.loadtxt(REAL_DATA / "dataBenchmark.csv", delimiter=",", skiprows=1, usecols=range(4))
    yield "gas furnace", (furnace[:148], furnace[148:])
    yield "hair dryer", (dryer[:500], dryer[500:])
    yield "cascaded tanks", (tanks[:, [2, 0]], tanks[:, [3, 1]])


def rmse(prediction: Floats, test: Floats) -> float:
    return float(np.sqrt(np.mean((prediction.ravel() - test[:, 0])[UNSCORED:] ** 2)))


def ours(fitted: Floats, test: Floats) -> tuple[float, float, float, float]:
    """One-step RMSE, free-run RMSE, seconds to fit, and the coverage of the free run's 95% band."""
    start = time.perf_counter()
    model = fit_dynamic(*fitted.T)
    model.runner()
    seconds, run = time.perf_counter() - start, model.free_run(*test.T)
    lower, upper = run.interval(0.95)
    covered = np.mean(((lower <= test[:, 0]) & (test[:, 0] <= upper))[UNSCORED:])
    return rmse(model.predict(*test.T).mean, test), rmse(run.mean, test), seconds, float(covered)


def sysidentpy(fitted: Floats, test: Floats) -> tuple[float, float, float]:
    settings = {"order_selection": True, "n_info_values": 15, "info_criteria": "bic", "ylag": 5, "xlag": 5}
    model = FROLS(estimator=LeastSquares(), basis_function=Polynomial(degree=2), **settings)
    with warnings.catch_warnings(action="ignore"):
        start = time.perf_counter()
        model.fit(X=fitted[:, 1:], y=fitted[:, :1])
        seconds = time.perf_counter() - start
        one_step, run = (model.predict(X=test[:, 1:], y=test[:, :1], steps_ahead=k) for k in (1, None))
        return rmse(one_step, test), rmse(run, test), seconds


def compare(title: str, splits: Mapping[str, Split]) -> None:
    rows, ratios = [], []
    for name, split in splits.items():
        (*own, covered), peer = ours(*split), sysidentpy(*split)
        ratio = np.divide(own[:2], peer[:2])
        ratios += [ratio] if np.isfinite(peer[1]) else []
        pairs = [f"{mine:.3g} / {theirs:.3g}" for mine, theirs in zip(own, peer, strict=True)]
        rows.append([name, pairs[0], ratio[0], pairs[1], ratio[1], f"{covered:.0%}", pairs[2]])
    one_step, free_run = np.exp(np.log(ratios).mean(axis=0))
    rows.append(
        [f"geometric mean of the {len(ratios)} with no peer divergence", "", one_step, "", free_run, "", ""]
    )
    columns = ["record", "one-step RMSE", "ratio", "free-run RMSE", "ratio", "our 95% band", "seconds to fit"]
    print_table(f"{title}: ours / SysIdentPy (FROLS, BIC, lags 5, degree 2)", columns, rows)


def main() -> None:
    with threadpool_limits(1):
        fit_dynamic(*record("Wiener", 100, seed=0).T).runner()  # loads the compiled code
        if REAL_DATA.is_dir():
            compare("Public records", dict(real_records()))
        else:
            print(f"The public records are skipped: {REAL_DATA} is absent.")
        splits = {name: (record(name, 600, seed=101), record(name, 600, seed=102)) for name in PLANTS}
        compare("The simulated plants used in development, with new inputs and noise", splits)


if __name__ == "__main__":
    main()
