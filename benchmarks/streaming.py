"""The adaptive method's speed: a million rows beside river, and fifty beside a Gaussian process."""

import warnings
from functools import partial

import numpy as np
import polars as pl
from river import evaluate, linear_model, metrics

from benchmarks.accuracy_1d import HELD_OUT, gaussian_process, process_predictions, samples
from benchmarks.measure import best_time, command_usage, print_table, scratch
from prequential_cli import PrequentialRegressor
from prequential_cli.arrays import Floats
from prequential_cli.core.inputs import Input
from prequential_cli.core.progressive import progressive
from prequential_cli.methods.adaptive.learner import AdaptiveLearner

NAMES = [f"x{column}" for column in range(10)]
RIVER_ROWS = 100_000


def table(rows: int) -> tuple[Floats, Floats]:
    """Friedman's first function, with unit noise: five inputs matter, two of them together."""
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(rows, len(NAMES)))
    signal = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    return x, signal + rng.standard_normal(rows)


def ours(rows: int) -> tuple[float, float]:
    """Rows per second, with the track record and the final model, and the prequential RMSE."""
    (x, y), tracks = table(rows), []

    def work() -> None:
        learner = AdaptiveLearner(inputs=[Input(name) for name in NAMES])
        tracks.append(progressive(learner, x, y))
        learner.conclude()

    return rows / best_time(work, repeats=1), float(np.sqrt(np.nanmean((tracks[0].prediction - y) ** 2)))


def river() -> tuple[float, float]:
    x, y = table(RIVER_ROWS)
    pairs = [
        (dict(zip(NAMES, row, strict=True)), value) for row, value in zip(x.tolist(), y.tolist(), strict=True)
    ]
    metric = metrics.RMSE()
    work = partial(evaluate.progressive_val_score, pairs, linear_model.BayesianLinearRegression(), metric)
    return RIVER_ROWS / best_time(work, repeats=1), metric.get()


def command(rows: int) -> float:
    """Rows per second of `prequential fit`, from a CSV file to a saved model, start-up included."""
    with scratch() as folder:
        for name, count in (("warm", 500), ("long", rows)):
            pl.DataFrame(np.column_stack(table(count)), schema=[*NAMES, "y"]).write_csv(
                folder / f"{name}.csv", float_precision=6
            )
            threads = {"OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
            usage = command_usage("fit", f"{name}.csv", "--target", "y", "--out", name, cwd=folder, **threads)
    return rows / usage.seconds


def small_fits() -> None:
    runs = [run for target in HELD_OUT.values() for run in samples(target, 4)]
    fits = {
        "PrequentialRegressor": lambda x, y, grid: PrequentialRegressor().fit(x[:, None], y),
        "Gaussian process, from its default start": lambda x, y, grid: gaussian_process().fit(x[:, None], y),
        "Gaussian process, from two starts": lambda x, y, grid: process_predictions(x, y, grid[:1]),
    }
    with warnings.catch_warnings(action="ignore"):
        times = {
            name: best_time(lambda fit=fit: [fit(*run[:3]) for run in runs]) for name, fit in fits.items()
        }
    rows = [
        [name, 1000 * time / len(runs), time / times["PrequentialRegressor"]] for name, time in times.items()
    ]
    print_table("A fit to 50 rows of one input", ["method", "ms", "÷ ours"], rows)


def main() -> None:
    peer, peer_error = river()
    rows = [["river, BayesianLinearRegression", f"{RIVER_ROWS:,}", peer, 1.0, peer_error]]
    for count in (250_000, 1_000_000):
        rate, error = ours(count)
        rows.append(["adaptive, in Python", f"{count:,}", rate, rate / peer, error])
    rate = command(1_000_000)
    rows.append(["adaptive, `prequential fit`", "1,000,000", rate, rate / peer, ""])
    columns = ["method", "rows", "rows per second", "÷ river", "prequential RMSE"]
    print_table("Predicting and then learning rows of 10 inputs, on one core (noise SD 1)", columns, rows)
    small_fits()


if __name__ == "__main__":
    main()
