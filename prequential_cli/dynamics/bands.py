"""How the error of a free run grows with the number of steps taken."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.state import State
from prequential_cli.dynamics.blending import ESCAPED
from prequential_cli.dynamics.estimation import memory


@dataclass(frozen=True)
class Bands:
    """Errors are in SDs of the output."""

    worst: float = 100.0
    """Stands in for the error of a run that has escaped."""
    usable: float = 5.0
    """Once the runs' RMSE is over this, they have diverged, and longer ones tell nothing."""
    few_errors: float = 11.0
    most_prior_share: float = 0.27
    """A few slow errors may be small by chance, or because the record holds one regime. So the log RMSE is
    drawn towards a constant model's: by the square of `few_errors` over the degrees of freedom, at the
    most."""
    fewest_degrees_of_freedom: float = 4.0


BANDS = Bands()


class HeldOutErrors(NamedTuple):
    """What the list's runs showed on stretches that it was not fitted to."""

    variances: Floats  # after 1, 2, … steps, laid out (step, output); they never fall
    degrees_of_freedom: float  # the number of independent errors that they rest on

    @classmethod
    def of(cls, errors: Floats, ages: Ints, rows: int) -> Self:
        """`errors` may hold each of the `rows` several times, at different `ages`."""
        from scipy.optimize import isotonic_regression

        errors = np.nan_to_num(errors, nan=BANDS.worst).clip(-BANDS.worst, BANDS.worst)
        # Steps are pooled by octaves, or the last few alone would set the band of all longer runs.
        octaves = np.log2(ages.max() + 1).astype(int) - np.log2((ages.max() + 1) / (ages + 1)).astype(int)
        counts = np.bincount(octaves)
        seen = counts > 0
        middles, *means = (np.bincount(octaves, each)[seen] / counts[seen] for each in (ages, *errors.T**2))
        rising = [isotonic_regression(each, weights=counts[seen]).x for each in means]
        variances = np.column_stack([np.interp(np.arange(ages.max() + 1), middles, each) for each in rising])
        steps = max(int(np.sum(variances.max(axis=1) < BANDS.usable**2)), 1)
        independent = rows / memory(errors[ages < steps], rows)
        return cls(variances[:steps], max(2 * independent, BANDS.fewest_degrees_of_freedom))

    def state(self) -> State:
        return {"variances": self.variances, "degrees_of_freedom": self.degrees_of_freedom}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["variances"], float(state["degrees_of_freedom"]))

    def after(self, ages: Ints, rate: float, integrators: int, overstatement: Floats) -> Floats:
        """The variance of predictions that are `ages` steps past the first of their runs.

        It is what was measured or, if that is more, what noise builds up through the slowest mode. That mode
        grows by exp(`rate`) a step, and passes through so many `integrators`. So for a random walk the
        variance is in proportion to the steps."""
        measured = len(self.variances)
        steps = np.arange(1.0, max(ages.max(initial=0) + 1, measured) + 1)
        response = np.exp(np.minimum(rate * (steps - 1), 2 * np.log(ESCAPED))) * steps ** max(
            integrators - 1, 0
        )
        built_up = np.cumsum(response**2)
        fitted = np.column_stack([_in_proportion(built_up, each) for each in self.variances.T])
        variances = np.maximum(self.variances[np.minimum(ages, measured - 1)], fitted[ages])
        variances /= overstatement ** np.minimum(ages / measured, 1.0)[:, None]
        prior_share = min((BANDS.few_errors / self.degrees_of_freedom) ** 2, BANDS.most_prior_share)
        shares = prior_share * np.minimum(ages / (2 * measured), 1.0)[:, None]
        return np.maximum(variances, variances ** (1 - shares))


def _in_proportion(shape: Floats, variances: Floats) -> Floats:
    """A floor plus a multiple of `shape`, through the first `variances`. The later ones rest on fewer
    runs."""
    from scipy.optimize import nnls

    known = shape[: len(variances)]
    weights = 1 / (np.arange(1, len(known) + 1) * (variances + 1e-30))
    floor, factor = nnls(np.column_stack([weights, weights * known]), weights * variances)[0]
    return floor + factor * shape
