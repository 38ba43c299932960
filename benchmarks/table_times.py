"""Processor time of a fit on the real tables, beside CatBoost with a conformal split, on one thread.

`python -m benchmarks.table_times [EVERY]` takes every table, or every second, third, … one. Neither side's
time has start-up or the reading of files in it.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks.measure import print_table
from benchmarks.table_peers import catboost
from benchmarks.tables import HELD_OUT, TUNING, Split, splits, tables
from prequential_cli import PrequentialRegressor
from prequential_cli.core.progressive import progressive
from prequential_cli.explanation.explain import explain
from prequential_cli.methods.adaptive.learner import AdaptiveLearner
from prequential_cli.tables import frames


def estimator(split: Split) -> None:
    PrequentialRegressor().fit(split.x, split.y).predict_interval(split.test_x)


def whole_fit(split: Split) -> None:
    """What the `fit` command does: the track record, the model and its explanation."""
    inputs = frames.inputs_of(split.x)
    x, learner = frames.to_matrix(split.x, inputs, learn=True), AdaptiveLearner(inputs)
    progressive(learner, x, split.y, history=[])
    explain(learner.conclude(), inputs, x)


WORK = {"estimator": estimator, "`fit`": whole_fit, "CatBoost": partial(catboost, refit=False)}


def seconds(work: Callable[[Split], object], split: Split) -> float:
    start = time.process_time()
    work(split)
    return time.process_time() - start


def main(every: int = 1) -> None:
    chosen = {table.name: next(splits(table)) for table in [*tables(TUNING), *tables(HELD_OUT)][::every]}
    with threadpool_limits(1):
        for work in WORK.values():  # to load and compile
            work(next(iter(chosen.values())))
        times = np.array([[seconds(work, split) for work in WORK.values()] for split in chosen.values()])
    rows = [[name, *row] for name, row in zip(chosen, times, strict=True)]
    rows.append(["**total**", *times.sum(axis=0)])
    rows.append(["**÷ CatBoost, of the totals**", *times.sum(axis=0) / times[:, -1].sum()])
    rows.append(["**÷ CatBoost, geometric mean**", *gmean(times / times[:, -1:])])
    print_table("Processor seconds", ["table", *WORK], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
