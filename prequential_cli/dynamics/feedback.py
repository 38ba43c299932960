"""Whether a record was logged under feedback, and whether it can then tell the plant from the controller.

An input that is set from outside can be foretold from its own past as well as from the outputs' too. If past
outputs do help (Granger, 1969; Caines and Chan, 1975), the input reacts to them.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtrc

from prequential_cli.arrays import Floats
from prequential_cli.core.state import State
from prequential_cli.dynamics.runs import in_stretches
from prequential_cli.dynamics.series import Lags, Series


@dataclass(frozen=True)
class FeedbackTest:
    """The settings of the test. SDs are those of standardised signals."""

    most_rows: int = 20_000
    most_order: int = 12
    """Lags of each signal, if the rows allow."""
    rows_per_regressor: int = 8
    significance: float = 1e-3
    least_share: float = 0.012
    """Of the variance of an input's news that past outputs must explain, in stretches held out in turn: a
    controller keeps to one law, and long records are sure of trifles."""
    stretches: int = 4
    smooth: float = 1e-3
    """An input that its own past foretells to within this is a sweep or a few tones, with no noise in it."""
    recent_lags: int = 2
    """These are also tested alone, which finds a simple controller in fewer rows."""
    white: float = 0.9
    """An input is white if its own past leaves this share of its SD."""
    least_excitation: float = 4.0
    """The input's own part, as a share of the SD of its news, times the root of the rows: about the t
    statistic with which the plant's gain could be told from the controller's."""
    ample_excitation: float = 0.2
    """That share is enough in a record of any length."""
    rounding: float = 1e-6
    """Smaller SDs count as zero."""


TEST = FeedbackTest()


class Feedback(NamedTuple):
    """What was found of each input."""

    reacts: tuple[bool, ...]  # to the outputs
    is_excited: tuple[bool, ...]  # it also moves by itself, enough for its effect to be learned

    @property
    def is_closed_loop(self) -> bool:
        return any(self.reacts)

    @property
    def is_confounded(self) -> bool:
        """Whether some input follows the outputs so closely that the plant cannot be identified."""
        return any(reacts and not excited for reacts, excited in zip(*self, strict=True))

    def state(self) -> State:
        return {"reacts": np.array(self.reacts, bool), "is_excited": np.array(self.is_excited, bool)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(tuple(state["reacts"].tolist()), tuple(state["is_excited"].tolist()))


def detect_feedback(series: Series) -> Feedback:
    """Test each input of `series`.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> y, u = np.zeros((2, 500))
    >>> for t in range(1, 500):
    ...     y[t] = 0.9 * y[t - 1] + 0.5 * u[t - 1] + random.normal()
    ...     u[t] = -0.8 * y[t] + random.normal()
    >>> detect_feedback(Series.of(y, u))
    Feedback(reacts=(True,), is_excited=(True,))
    """
    scaled = series.standardised()
    moves = tuple(np.nan_to_num(scaled.inputs).any(axis=0).tolist())
    for order in range(TEST.most_order, 0, -1):
        lags = Lags(order, order, (1,) * series.input_count)
        rows = in_stretches(np.flatnonzero(scaled.complete(lags)), TEST.most_rows)
        if series.input_count and len(rows) >= TEST.rows_per_regressor * order * series.signals.shape[1]:
            past = scaled.regressors(lags, rows).reshape(len(rows), -1, order)
            signals = range(series.output_count, past.shape[1])
            found = [_test(past, scaled.signals[rows], signal, series.output_count) for signal in signals]
            reacts, is_excited = (np.array(found) & np.array(moves)[:, None]).T.tolist()
            return Feedback(tuple(reacts), tuple(is_excited))
    return Feedback((False,) * series.input_count, moves)


def _test(past: Floats, present: Floats, signal: int, outputs: int) -> tuple[bool, bool]:
    """Whether an input reacts to the outputs, and whether it is excited.

    `past` is laid out (row, signal, lag). What an input's own past leaves of it is its *news*.
    """
    rows, values = len(present), present[:, signal]
    # A sweep's autoregression changes with time, and the outputs could stand in for the clock.
    clock = np.linspace(-1, 1, rows)[:, None]
    latest = past[:, signal, : TEST.recent_lags]
    own_past = np.hstack([past[:, outputs:].reshape(rows, -1), clock**0, latest * clock, latest * clock**2])
    others = np.column_stack([values, present[:, :outputs], past[:, :outputs].reshape(rows, -1)])
    left = _residuals(own_past, others)
    news, past_outputs = left[:, 0], left[:, 1 + outputs :].reshape(rows, outputs, -1)
    if news.std() < TEST.smooth:
        return False, True

    # An output that follows its input at once looks like an input that follows its output. But the plant's
    # memory would show in the input of a loop, and no linear controller holds still under noise.
    is_set_from_outside = news.std() > TEST.white * values.std() or np.median(np.abs(np.diff(values))) == 0
    own_part = _residuals(left[:, 1:], news).std() / news.std()
    if own_part < min(TEST.least_excitation / rows**0.5, TEST.ample_excitation) and not is_set_from_outside:
        return True, False
    for lags in (TEST.recent_lags, None):
        is_sure = _p_value(past_outputs[:, :, :lags].reshape(rows, -1), news) < TEST.significance / 2
        joint_past = np.hstack([own_past, past[:, :outputs, :lags].reshape(rows, -1)])
        if is_sure and _held_out(joint_past, values) < (1 - TEST.least_share) * _held_out(own_past, values):
            return True, True
    return False, True


def _p_value(x: Floats, y: Floats) -> float:
    """Of the hypothesis that `x` tells nothing of `y`, by a score test that allows for uneven variance."""
    statistic = len(y) - np.sum(_residuals(x * y[:, None], np.ones(len(y))) ** 2)
    return float(chdtrc(x.shape[1], max(statistic, 0.0)))


def _held_out(x: Floats, y: Floats) -> float:
    """The geometric mean, over stretches, of the variance that the other stretches' regression leaves."""
    variances = [
        np.var(y[held] - x[held] @ _coefficients(np.delete(x, held, axis=0), np.delete(y, held)))
        for held in np.array_split(np.arange(len(y)), TEST.stretches)
    ]
    return float(np.exp(np.log(np.add(variances, TEST.rounding**2)).mean()))


def _coefficients(x: Floats, y: Floats) -> Floats:
    return np.linalg.lstsq(x, y, rcond=TEST.rounding)[0]


def _residuals(x: Floats, y: Floats) -> Floats:
    return y - x @ _coefficients(x, y)
