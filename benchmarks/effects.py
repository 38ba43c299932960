"""Effects in simulations with a known truth: idle inputs, the coverage of slopes, and the order of the rows.

`python -m benchmarks.effects [RUNS [FIRST_SEED]]`, with that many runs of each design.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.measure import print_table
from prequential_cli import PrequentialRegressor
from prequential_cli.arrays import Floats

NUMBERS = 8
ACTIVE = 3
LABELS = 2


class Design(NamedTuple):
    """The mean is a function of the first ACTIVE numbers. The other numbers and the labels are idle."""

    rows: int
    correlation: float
    mean: Callable[[Floats, Floats, Floats], Floats]
    noise: Callable[[np.random.Generator, Floats], Floats] = lambda rng, mean: rng.normal(mean)


DESIGNS = {
    "linear": Design(300, 0.0, lambda a, b, c: a + 0.5 * b - 0.3 * c),
    "linear, correlated 0.8": Design(500, 0.8, lambda a, b, c: 2 * a + b - 0.7 * c),
    "linear, 2,000 rows": Design(2000, 0.3, lambda a, b, c: a + 0.3 * b - 0.15 * c),
    "curved": Design(500, 0.3, lambda a, b, c: 2 * np.tanh(a) + np.abs(b) + 0.5 * b + 0.5 * c),
    "interacting": Design(500, 0.0, lambda a, b, c: a + 0.5 * b + 0.7 * a * b + 0.5 * c),
    "counts": Design(
        500, 0.3, lambda a, b, c: np.exp(1 + 0.4 * a - 0.3 * b + 0.2 * c), np.random.Generator.poisson
    ),
    "two classes": Design(
        800, 0.3, lambda a, b, c: expit(1.5 * a - b + 0.7 * c), lambda rng, mean: rng.binomial(1, mean)
    ),
}


def run(design: Design, seed: int) -> dict[str, Floats]:
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(design.rows, 1))
    x = design.correlation**0.5 * shared + (1 - design.correlation) ** 0.5 * rng.normal(
        size=(design.rows, NUMBERS)
    )
    active = x[:, :ACTIVE]
    y = design.noise(rng, design.mean(*active.T))
    steps = 1e-5 * np.eye(ACTIVE)
    slopes = [np.mean(design.mean(*(active + step).T) - design.mean(*active.T)) / 1e-5 for step in steps]
    frame = pd.DataFrame(x).add_prefix("x")
    for label in range(LABELS):
        frame[f"label{label}"] = rng.choice(list("abcdefghij"[: 4 + 6 * label]), design.rows)

    def effects(order: np.ndarray) -> pd.DataFrame:
        model = PrequentialRegressor().fit(frame.iloc[order], y[order])
        return pd.DataFrame(model.effects_).set_index("input").loc[frame.columns]

    found, shuffled = effects(np.arange(design.rows)), effects(rng.permutation(design.rows))
    lower, upper = found[["slope_lower", "slope_upper"]].to_numpy()[:ACTIVE].T
    inclusion = found.inclusion.to_numpy()
    moves = np.abs(inclusion - shuffled.inclusion.to_numpy())
    return {
        "idle over 0.5": inclusion[ACTIVE:] > 0.5,
        "idle over 0.9": inclusion[ACTIVE:] > 0.9,
        "active over 0.5": inclusion[:ACTIVE] > 0.5,
        "slopes covered": (lower <= slopes) & (slopes <= upper),
        "moved 0.15 by a shuffle": moves >= 0.15,
        "largest move": moves,
    }


def summary(runs: list[dict[str, Floats]]) -> dict[str, str]:
    pooled = {name: np.concatenate([each[name] for each in runs]) for name in runs[0]}
    return {
        name: f"{values.mean():.1%}" if values.dtype == bool else f"{values.max():.2f}"
        for name, values in pooled.items()
    }


def main(runs: int = 3, first_seed: int = 1000) -> None:
    found = {
        name: [run(design, first_seed + runs * place + number) for number in range(runs)]
        for place, (name, design) in enumerate(DESIGNS.items())
    }
    found["all"] = [each for results in found.values() for each in results]
    rows = [[name, *summary(results).values()] for name, results in found.items()]
    print_table(f"Effects, over {runs} runs of each design", ["design", *found["all"][0]], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
