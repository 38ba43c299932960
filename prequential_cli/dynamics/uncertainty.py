"""How much a member's run depends on what the record left unknown about its weights."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.state import State
from prequential_cli.dynamics.blending import ESCAPED
from prequential_cli.dynamics.linearised import NUDGE
from prequential_cli.dynamics.member import Member
from prequential_cli.dynamics.network import run_errors
from prequential_cli.dynamics.series import Series


@dataclass(frozen=True)
class Discounting:
    """Variances are in those of the output."""

    draws: int = 4
    """Of the error in each fit's weights."""
    allowance: float = 10.0
    """Held-out runs have already judged a fit's usual variance. So many times that is no cause for alarm."""
    most_curved: float = 0.1
    """The first order overstates the variance of a curved model, so no more than this counts against it."""


DISCOUNTING = Discounting()


class Uncertainty(NamedTuple):
    """Of each fit of one member."""

    deviations: Floats  # draws of the error in its weights, laid out (fit, draw, weight)
    usual: Floats  # the mean variance that they give its run on the record, laid out (fit, output)

    @classmethod
    def of(cls, member: Member, series: Series, rows: Ints) -> Self:
        """`member` was fitted to `rows`."""
        # Draws come in opposite pairs, which to first order give the same variance.
        deviations = np.array(
            [
                member.deviations(series, rows, 2 * DISCOUNTING.draws, fit=fit)[::2]
                for fit in range(len(member.fits))
            ]
        )
        return cls(deviations, _counted(member, run_variances(member, deviations, series, rows)).mean(axis=1))

    def discounts(self, member: Member, variances: Floats, held_out: Floats) -> Floats:
        """The factors on its weights, where its runs have `variances` and the list's error had `held_out`.

        Weights are earned on the record's inputs. Other inputs may test what one member only guessed, such as
        the gain of an input that hardly moved. Its weight then falls as its expected squared error rises.
        """
        expected = (held_out + DISCOUNTING.allowance * self.usual)[:, None] + ESCAPED**-2
        return expected / (expected + _counted(member, variances))

    def state(self) -> State:
        return {"deviations": self.deviations, "usual": self.usual}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["deviations"], state["usual"])


def run_variances(member: Member, deviations: Floats, series: Series, rows: Ints) -> Floats:
    """To first order, laid out (fit, row, output). They are 0 where the member's lags are not there."""
    variances = np.zeros((len(member.fits), len(rows), series.output_count))
    is_joined = series.complete(member.structure.lags)[rows]
    wiring = member.structure.running
    for fit, runs in enumerate(member.runs_of_all(series, rows[is_joined])):
        weights = member.fits[fit]
        nudged = np.array([run_errors(wiring, weights + NUDGE * each, runs) for each in deviations[fit]])
        changes = (nudged - run_errors(wiring, weights, runs)) / NUDGE
        variances[fit, is_joined] = np.mean(changes**2, axis=0)
    return np.fmin(variances, ESCAPED**2)


def _counted(member: Member, variances: Floats) -> Floats:
    return variances if member.structure.is_linear else np.minimum(variances, DISCOUNTING.most_curved)
