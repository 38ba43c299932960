"""Held-out error and interval coverage on real tables, beside scikit-learn."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.datasets import load_diabetes, load_iris, load_linnerud, load_wine
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LassoCV
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels import datasets
from threadpoolctl import threadpool_limits

from benchmarks.accuracy_1d import gaussian_process
from benchmarks.measure import REAL_DATA, print_table
from prequential_cli import PrequentialRegressor
from prequential_cli.arrays import Floats

Table = tuple[pd.DataFrame, Floats]

MOST_ROWS = 1030  # the Gaussian process takes cubic time
TUNED_ON = {
    *("concrete", "mcycle", "uscrime", "diabetes", "wine", "ccard", "copper"),
    *("engel", "cancer", "fair", "grunfeld", "statecrime", "stackloss"),
}
STATSMODELS_TARGETS = {
    "anes96": ("PID", ["popul"]),
    "cancer": ("cancer", []),
    "ccard": ("AVGEXP", []),
    "committee": ("BILLS104", []),
    "copper": ("WORLDCONSUMPTION", []),
    "engel": ("foodexp", []),
    "fair": ("affairs", []),
    "grunfeld": ("invest", []),
    "longley": ("TOTEMP", []),
    "macrodata": ("unemp", []),
    "randhie": ("mdvis", []),
    "scotland": ("YES", []),
    "stackloss": ("STACKLOSS", []),
    "statecrime": ("murder", []),
}


def split(frame: pd.DataFrame, target: object) -> Table:
    frame = frame.dropna()
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0)
    return frame.drop(columns=target).rename(columns=str), frame[target].to_numpy(float)


def tables() -> Iterator[tuple[str, Table]]:
    yield "diabetes", split(load_diabetes(as_frame=True).frame, "target")
    yield "wine", split(load_wine(as_frame=True).data, "alcohol")
    yield "iris", split(load_iris(as_frame=True).data, "petal width (cm)")
    yield "linnerud", split(load_linnerud(as_frame=True).frame, "Waist")
    for name, (target, unused) in STATSMODELS_TARGETS.items():
        yield name, split(getattr(datasets, name).load_pandas().data.drop(columns=unused), target)
    if not REAL_DATA.is_dir():
        print("The third-party data files are not beside this checkout, so their tables are skipped.")
        return
    concrete = pd.read_excel(REAL_DATA / "Concrete_Data.xls", engine="calamine")
    yield "concrete", split(concrete, concrete.columns[-1])
    yield "mcycle", split(pd.read_csv(REAL_DATA / "mcycle.csv", index_col=0), "accel")
    yield "uscrime", split(pd.read_csv(REAL_DATA / "uscrime_log.csv"), "y")
    cars = pd.read_csv(REAL_DATA / "auto-mpg.data", sep=r"\s+", header=None, na_values="?")
    yield "auto-mpg", split(cars.iloc[:, :8], 0)
    yield "enso", split(pd.read_csv(REAL_DATA / "ENSO.dat", sep=r"\s+", header=None, skiprows=60), 0)


def folds(y: Floats) -> list[tuple[np.ndarray, np.ndarray]]:
    """Five-fold cross-validation; only two of its folds on a large table."""
    return list(KFold(5, shuffle=True, random_state=0).split(y))[: 2 if len(y) > 500 else 5]


def peer_errors(table: Table) -> list[float]:
    x, y = pd.get_dummies(table[0]).to_numpy(float), table[1]
    process = gaussian_process().set_params(kernel__k1__k2__length_scale=x.shape[1] ** 0.5)
    if x.shape[1] == 1:  # from a long length scale it may call everything noise
        process.set_params(kernel__k1__k2__length_scale=0.1, n_restarts_optimizer=2, random_state=0)
    errors = []
    for peer in (LassoCV(), process, GradientBoostingRegressor(random_state=0)):
        model = make_pipeline(StandardScaler(), peer)
        misses = [model.fit(x[train], y[train]).predict(x[test]) - y[test] for train, test in folds(y)]
        errors.append(float(np.sqrt(np.mean(np.concatenate(misses) ** 2))))
    return errors


def our_scores(table: Table) -> tuple[float, np.ndarray]:
    """The RMSE, and whether each held-out value was inside its interval."""
    (x, y), misses, covered = table, [], []
    for train, test in folds(y):
        model = PrequentialRegressor().fit(x.iloc[train], y[train])
        lower, upper = model.predict_interval(x.iloc[test]).T
        misses.append(model.predict(x.iloc[test]) - y[test])
        covered.append((lower <= y[test]) & (y[test] <= upper))
    return float(np.sqrt(np.mean(np.concatenate(misses) ** 2))), np.concatenate(covered)


def main() -> None:
    rows, ratios, covered = [], {}, {}
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name, table in tables():
            (error, covered[name]), peers = our_scores(table), np.array(peer_errors(table))
            ratios[name] = error / np.append(peers, peers.min())
            rows.append([name, "{} × {}".format(*table[0].shape), error, *ratios[name], covered[name].mean()])
    groups = {"tuned on": TUNED_ON & set(ratios), "held out": set(ratios) - TUNED_ON, "all": set(ratios)}
    for label, names in groups.items():
        pooled = np.concatenate([covered[name] for name in names]).mean()
        rows.append([f"**{label}**", "", "", *gmean([ratios[name] for name in names]), pooled])
    print_table(
        "Held-out RMSE, and its ratio to each peer's (groups: geometric means, and pooled coverage)",
        ["table", "size", "adaptive", "÷ LassoCV", "÷ Gaussian process", "÷ boosting", "÷ best", "coverage"],
        rows,
    )


if __name__ == "__main__":
    main()
