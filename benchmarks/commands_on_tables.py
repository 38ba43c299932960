"""`fit`, `update` and `predict` as whole processes, beside pandas and scikit-learn."""

import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import Usage, command_usage, print_table, process_usage, scratch

SMALL, LARGE = 200, 1_000_000

# What a user would write instead. It makes no track record and no intervals, and must refit to update.
_PEER_FIT = """
import pickle, sys, pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
table = pd.read_csv(sys.argv[1])
pickle.dump(HistGradientBoostingRegressor().fit(table.drop(columns="y"), table.y), open("peer.pickle", "wb"))
"""
_PEER_PREDICT = """
import pickle, sys, pandas as pd
made = pickle.load(open("peer.pickle", "rb")).predict(pd.read_csv(sys.argv[1]).drop(columns="y"))
pd.Series(made).to_csv("peer.csv")
"""


def friedman(rows: int) -> pl.DataFrame:
    """Friedman's first test function, of five of ten inputs."""
    random = np.random.default_rng(0)
    x = random.uniform(size=(10, rows))
    y = (
        10 * np.sin(np.pi * x[0] * x[1])
        + 20 * (x[2] - 0.5) ** 2
        + 10 * x[3]
        + 5 * x[4]
        + random.normal(size=rows)
    )
    return pl.DataFrame(
        {f"x{number}": values.round(6) for number, values in enumerate(x, 1)} | {"y": y.round(6)}
    )


def command_rows(folder: Path, count: int) -> list[list[object]]:
    table = friedman(count + count // 100)
    table.head(count).write_csv(folder / "log.csv")
    table.write_csv(folder / "grown.csv")
    shutil.rmtree(folder / "model", ignore_errors=True)

    def peer(script: str, file: str) -> Usage:
        return process_usage([sys.executable, "-c", script, file], cwd=folder)

    ours = partial(command_usage, cwd=folder)
    usages = {
        "fit": (ours("fit", "log.csv", "--target", "y", "--out", "model"), peer(_PEER_FIT, "log.csv")),
        "update, 1% more rows": (ours("update", "model", "grown.csv"), peer(_PEER_FIT, "grown.csv")),
        "predict": (ours("predict", "model", "log.csv", "--out", "made.csv"), peer(_PEER_PREDICT, "log.csv")),
    }
    return [
        [name, f"{count:,}", own.seconds, other.seconds, own.megabytes, other.megabytes]
        for name, (own, other) in usages.items()
    ]


def label_row(folder: Path, columns: int, *, rows: int = 2000, levels: int = 90) -> list[object]:
    """One number, and `columns` labels of which two matter."""
    random = np.random.default_rng(0)
    codes = random.integers(levels, size=(columns, rows))
    x = random.normal(size=rows)
    y = x + sum(random.normal(size=levels)[each] for each in codes[:2]) + random.normal(size=rows)
    labels = {f"label{number}": np.char.add("v", each.astype(str)) for number, each in enumerate(codes)}
    pl.DataFrame(labels | {"x": x, "y": y}).write_csv(folder / "labels.csv")
    usage = command_usage("fit", "labels.csv", "--target", "y", "--out", f"labels{columns}", cwd=folder)
    return [columns, usage.seconds, usage.megabytes]


def main() -> None:
    with scratch() as folder:
        command_rows(folder, SMALL)  # so that nothing is compiled while timed
        rows = [*command_rows(folder, SMALL), *command_rows(folder, LARGE)]
        columns = ["command", "rows", "ours (s)", "peer (s)", "ours (MB)", "peer (MB)"]
        print_table("Whole commands on 10 inputs, beside pandas with gradient boosting", columns, rows)
        rows = [label_row(folder, count) for count in (5, 50)]
        print_table("`fit` on 2,000 rows with labels of 90 levels", ["columns", "seconds", "MB"], rows)


if __name__ == "__main__":
    main()
