"""A slow drift in the output's level, which one-step predictions follow but a free run cannot see."""

import numpy as np

from prequential_cli.dynamics.runs import Runs
from prequential_cli.dynamics.simulator import Simulator, capped

_ROWS, _RUN = 20_000, 256
_BLOCKS = 20
_AHEAD = 6  # blocks whose mean error is to be foretold
_HALF_LIVES = (2.0, 4.0)  # in blocks
_CLEARLY_BETTER = 0.7


def drifted_level(simulator: Simulator, runs: Runs) -> float:
    """The recent mean error, if along the record that foretold later errors better than the overall mean."""
    errors = capped(simulator.errors(runs.latest(_ROWS).cut(_RUN)))
    means = np.array([block.mean() for block in np.array_split(errors, _BLOCKS)])

    def level_after(blocks: int, half_life: float) -> float:
        return float(np.average(means[:blocks], weights=0.5 ** (np.arange(blocks)[::-1] / half_life)))

    def loss(half_life: float) -> float:
        origins = range(4, _BLOCKS - 2)
        return sum((means[seen:][:_AHEAD].mean() - level_after(seen, half_life)) ** 2 for seen in origins)

    best = min(_HALF_LIVES, key=loss)
    if loss(best) >= _CLEARLY_BETTER * loss(np.inf):
        return 0.0
    return level_after(_BLOCKS, best) * float(simulator.units.scales[-1])
