"""What each part of the adaptive method is worth: the tuning tables' scores without it ÷ those with it.

Three parts are there for data that those tables lack, so each is also tried on simulations of its own.
`python -m benchmarks.ablation simulated` runs only these.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks.measure import print_table
from benchmarks.real_tables import SCORES, actual, answer, scores
from benchmarks.table_peers import LEVELS, Answer
from benchmarks.tables import TUNING, Split, tables
from prequential_cli.methods.adaptive.learner import AdaptiveLearner
from prequential_cli.methods.adaptive.settings import MEMBERS, Settings
from prequential_cli.tables import frames

MOST_ROWS = 2500
WITHOUT = {
    "any response but the Gaussian": {"response": "gaussian"},
    **{
        f"the {name}": {"settings": Settings(members=tuple(each for each in MEMBERS if each != name))}
        for name in MEMBERS[1:]
    },
    "all three": {"settings": Settings(members=MEMBERS[:1])},
    "logarithms of skewed inputs": {"settings": Settings(warped=False)},
    "weights from the noise model": {"settings": Settings(weighting_power=0.0)},
    "Huber's weights": {"settings": Settings(robust=False)},
    "the prior on the members' weights": {"settings": Settings(prior_strength=0.0)},
    "the costs of selection and tuning": {"settings": Settings(selection_cost=0.0, tuning_cost=0.0)},
    "a larger process": {"settings": Settings(growth_weight=2.0)},
    "mixing of responses": {"settings": Settings(least_response_weight=1.0)},
}


def fitted(options: dict, split: Split) -> Answer:
    inputs = frames.inputs_of(split.x)
    learner = AdaptiveLearner(inputs, **options)
    learner.learn(frames.to_matrix(split.x, inputs, learn=True), split.y)
    forecast = learner.conclude().predict(frames.to_matrix(split.test_x, inputs))
    return Answer(forecast.mean, forecast.quantile(LEVELS))


def many_weak_slopes(rng: np.random.Generator, rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x = rng.normal(size=(rows, 120))
    return x, 0.15 * x.sum(axis=1), rng.normal(size=rows)


def power_law(rng: np.random.Generator, rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x = rng.lognormal(0, 1.2, (rows, 4))
    mean = np.prod(x ** [0.8, 0.5, -0.3, 0.0], axis=1)
    return x, mean, mean * (rng.lognormal(-0.02, 0.2, rows) - 1)


def heavy_tails(rng: np.random.Generator, rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    x = rng.uniform(size=(rows, 3))
    return x, np.sin(5 * x[:, 0]) + x[:, 1], 0.2 * rng.standard_t(2.2, rows)


SIMULATED = {
    "the additive": many_weak_slopes,
    "logarithms of skewed inputs": power_law,
    "Huber's weights": heavy_tails,
}


def simulated_ratio(name: str, *, rows: int = 300, runs: int = 5) -> float:
    """Of the RMSE from the true mean."""
    ratios = []
    for seed in range(runs):
        x, mean, noise = SIMULATED[name](np.random.default_rng(seed), rows + 1000)
        frame = pd.DataFrame(x).add_prefix("x")
        split = Split(frame[:rows], (mean + noise)[:rows], frame[rows:], mean[rows:])
        without, whole = (
            np.linalg.norm(fitted(each, split).mean - split.test_y) for each in (WITHOUT[name], {})
        )
        ratios.append(without / whole)
    return float(gmean(ratios))


def on_real_tables() -> None:
    chosen = [table for table in tables(TUNING) if len(table.y) <= MOST_ROWS]

    def all_scores(options: dict) -> np.ndarray:
        return np.array([scores(answer(table, partial(fitted, options)), actual(table)) for table in chosen])

    whole = all_scores({})
    rows = [[name, *gmean(all_scores(options) / whole)] for name, options in WITHOUT.items()]
    print_table(f"Geometric means over {len(chosen)} tables", ["without", *SCORES], rows)


def main(arguments: list[str]) -> None:
    with threadpool_limits(1):
        if arguments != ["simulated"]:
            on_real_tables()
        rows = [[name, simulation.__name__, simulated_ratio(name)] for name, simulation in SIMULATED.items()]
    print_table("On 300 simulated rows", ["without", "data", "RMSE from the true mean"], rows)


if __name__ == "__main__":
    main(sys.argv[1:])
