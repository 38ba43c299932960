"""How the error of a free run grows with the number of steps taken."""

from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.dynamics.runs import Runs
from prequential_cli.dynamics.simulator import ESCAPED, Simulator, capped

_ROWS, _LONGEST, _PHASES, _LINEARISED = 4000, 256, 12, 400
_WORST = 100.0  # SDs of the output, for a run that escapes


class ErrorGrowth(NamedTuple):
    """RMS errors after 1, 2, … steps, along the record, and the mean linear model that extends them."""

    measured: Floats
    feedback: Floats

    @classmethod
    def of(cls, simulator: Simulator, all_runs: Runs, optimism: float) -> Self:
        """`optimism` is how much larger the errors of long runs are on rows that the model has not seen."""
        runs = all_runs.at_most(_ROWS)
        horizon = int(np.clip(len(runs.output) // 8, 1, _LONGEST))
        squares, counts = np.zeros((2, horizon))
        for phase in np.unique(np.arange(_PHASES) * horizon // _PHASES):
            cut = runs.cut(horizon, phase=phase)
            errors = capped(simulator.errors(cut), _WORST)
            squares += np.bincount(cut.ages(), errors**2, horizon)
            counts += np.bincount(cut.ages(), minlength=horizon)
        variances = _rising(squares[counts > 0], counts[counts > 0])
        variances *= optimism ** (2 * np.minimum(np.arange(len(variances)) / 4, 1))  # in full from step 5
        feedback = simulator.feedback(runs.at_most(_LINEARISED).regressors, runs.output_lags).mean(axis=0)
        return cls(np.sqrt(variances) * simulator.units.scales[-1], feedback)

    def after(self, ages: Ints) -> Floats:
        """The RMS error of predictions that are `ages` steps past the first of their runs."""
        known, longest = len(self.measured), int(ages.max(initial=0)) + 1
        if longest <= known:
            return self.measured[ages]
        spread = self._linear_spread(longest)
        return np.append(self.measured, self.measured[-1] * spread[known:] / spread[known - 1])[ages]

    def _linear_spread(self, steps: int) -> Floats:
        """The root of the summed squares of the impulse response: the SD that unit noise builds up."""
        response = np.zeros(len(self.feedback) + steps)
        order, backwards = len(self.feedback), self.feedback[::-1]
        response[order] = 1.0
        for step in range(1, steps):
            response[order + step] = backwards @ response[step : order + step]
            if not 1e-9 < np.abs(response[step : order + step + 1]).max() < ESCAPED**2:
                break
        return np.sqrt(np.cumsum(response[order:] ** 2))


def _rising(sums: Floats, counts: Floats) -> Floats:
    """The nondecreasing curve nearest to sums / counts, by the max-min formula of isotonic regression."""
    total, weight = (np.append(0, np.cumsum(values)) for values in (sums, counts))
    with np.errstate(divide="ignore", invalid="ignore"):
        means = (total[1:] - total[:-1, None]) / (weight[1:] - weight[:-1, None])  # over steps i to j
    least_onward = np.fmin.accumulate(means[:, ::-1], axis=1)[:, ::-1]
    return np.maximum.accumulate(np.triu(least_onward).max(axis=0))
