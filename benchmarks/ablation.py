"""What each part of the adaptive method is worth: the tuning tables' scores without it ÷ those with it."""

from functools import partial

import numpy as np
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


def main() -> None:
    chosen = [table for table in tables(TUNING) if len(table.y) <= MOST_ROWS]

    def all_scores(options: dict) -> np.ndarray:
        return np.array([scores(answer(table, partial(fitted, options)), actual(table)) for table in chosen])

    with threadpool_limits(1):
        whole = all_scores({})
        rows = [[name, *gmean(all_scores(options) / whole)] for name, options in WITHOUT.items()]
    print_table(f"Geometric means over {len(chosen)} tables", ["without", *SCORES], rows)


if __name__ == "__main__":
    main()
