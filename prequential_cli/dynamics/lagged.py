"""One-step prediction: a learner whose inputs are lagged signals, and its track record."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.inputs import Input
from prequential_cli.core.progressive import Track, Watch, progressive
from prequential_cli.core.rows import Rows, forgetting
from prequential_cli.dynamics.series import Lags, Series
from prequential_cli.methods.terms.learner import TermsLearner
from prequential_cli.methods.terms.posterior import Posterior
from prequential_cli.progress import Progress

FIRST_CHOICE = 32
"""After so many rows the track record's lags are chosen, and again each time that the rows have doubled."""


def lagged_inputs(lags: Lags, signals: Sequence[str]) -> list[Input]:
    return [Input(name) for name in lags.names(signals)]


class LaggedLearner(TermsLearner):
    """The average over sparse models of one output, with lagged signals for its inputs.

    Parameters
    ----------
    signals : list of str
        The names of the outputs and then the inputs.
    output : int
        Which of the outputs it predicts.

    Examples
    --------
    >>> series = Series.of(0.9 ** np.arange(30))
    >>> learner = LaggedLearner(Lags(1), ["y"])
    >>> learner.learn(*learner.rows_of(series)[1])
    >>> learner.conclude().mean(np.array([[0.5]])).round(3)
    array([0.45])
    """

    def __init__(
        self, lags: Lags, signals: Sequence[str], output: int = 0, *, half_life: float = math.inf
    ) -> None:
        super().__init__(lagged_inputs(lags, signals), half_life=half_life)
        self.lags = lags
        self.output = output
        self.watch = Watch(self)

    def rows_of(self, series: Series, *, first: int = 0) -> tuple[Ints, Rows]:
        """The positions of the complete rows from `first` on, and those rows as a learner takes them."""
        rows = first + np.flatnonzero(series.complete(self.lags)[first:])
        x = series.regressors(self.lags, rows)
        y = series.outputs[rows, self.output]
        return rows, self.checked(x, y)

    def caught_up(self, posterior: Posterior, series: Series, *, first: int) -> Posterior:
        """`posterior`, which has seen the rows before `first`, after the others. There is no search."""
        later = self.rows_of(series, first=first)[1]
        if not len(later.y):
            return posterior
        retained = 0.5 ** (len(later.y) / self.half_life)
        return posterior.given(forgetting(later, self.half_life), retained=retained)


class Tracker:
    """Makes the track record, for which even the lags are chosen from earlier rows only.

    Parameters
    ----------
    choose : function or Lags
        Gives the lags that some first rows suggest, or None if they are too few.
    """

    def __init__(
        self, signals: Sequence[str], choose: Callable[[Series], Lags | None] | Lags, half_life: float
    ) -> None:
        self.signals = signals
        self.choose = choose
        self.half_life = half_life
        self._stage = -1  # the row at which the learners' lags were chosen
        self._learners: list[LaggedLearner] = []

    def track(self, series: Series, earlier: Floats, progress: Progress) -> Floats:
        """The track of all the rows, laid out (field, row, output), given that of the `earlier` ones."""
        first = earlier.shape[1]
        track = np.pad(earlier, [(0, 0), (0, series.rows - first), (0, 0)], constant_values=np.nan)
        edges = [0] if isinstance(self.choose, Lags) else [FIRST_CHOICE << power for power in range(40)]
        for stage, stop in pairwise([*(edge for edge in edges if edge < series.rows), series.rows]):
            start = max(stage, first)
            for learner in self._learners_at(stage, series) if start < stop else []:
                rows, (x, y, _) = learner.rows_of(series.part(0, stop))
                known = rows < start
                if not known.all():
                    track[:, rows[~known], learner.output] = progressive(
                        learner,
                        x,
                        y,
                        earlier=Track(*track[:, rows[known], learner.output]),
                        watch=learner.watch,
                        progress=_within(progress, start - first, series.rows - first),
                    )
        return track

    def _learners_at(self, stage: int, series: Series) -> list[LaggedLearner]:
        if stage != self._stage:
            self._stage = stage
            lags = self.choose if isinstance(self.choose, Lags) else self.choose(series.part(0, stage))
            if not self._learners or lags != self._learners[0].lags:
                outputs = range(series.output_count if lags else 0)
                self._learners = [
                    LaggedLearner(lags, self.signals, k, half_life=self.half_life) for k in outputs if lags
                ]
        return self._learners


def _within(progress: Progress, before: int, total: int) -> Progress:
    return lambda done, _: progress(before + done, total)
