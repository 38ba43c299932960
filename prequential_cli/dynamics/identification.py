"""All the searches that a record calls for: feedback, dead time, lags, terms and the list of models."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from prequential_cli.core.state import State, nested, numbered, part, parts
from prequential_cli.dynamics.candidates import Spaces
from prequential_cli.dynamics.choice import ErrorSearch, recommended_lags
from prequential_cli.dynamics.dead_time import SCAN, late_responses
from prequential_cli.dynamics.feedback import Feedback, Finding, detect_feedback
from prequential_cli.dynamics.lag_search import DEFAULT_MAX_DELAY, DEFAULT_MAX_LAG, MIN_ROWS, LagSearch
from prequential_cli.dynamics.lagged import LaggedLearner, lagged_inputs
from prequential_cli.dynamics.selection import Selection, select_members
from prequential_cli.dynamics.series import Lags, Scaling, Series
from prequential_cli.errors import InputError
from prequential_cli.methods.terms.posterior import Posterior
from prequential_cli.words import counted

FEWEST_ROWS = 3
_HALF_LIVES_RUN = 4  # under forgetting, free runs are fitted to this many half-lives
_STRIDE = 2  # lags of each input that one move of a quick search may add


@dataclass(frozen=True)
class Settings:
    """What a user asks of a dynamic model."""

    lags: Lags | None = None
    """None if they are to be chosen."""
    max_lag: int = DEFAULT_MAX_LAG
    max_delay: int | None = None
    """With none, a dead time is looked for beyond the usual grid."""
    half_life: float = math.inf

    def grid(self, series: Series, feedback: Feedback) -> LagSearch:
        """The lags to choose among: about any dead time, and never an input's reaction to the same step."""
        usual = LagSearch.of(series.input_count, max_lag=self.max_lag, max_delay=self.max_delay)
        earliest = feedback.earliest_lags
        delays = [
            range(first, max(tried.stop, first + 1))
            for first, tried in zip(earliest, usual.delays, strict=True)
        ]
        if self.max_delay is None:
            for position, late in enumerate(
                late_responses(series, early=DEFAULT_MAX_DELAY, earliest=earliest)
            ):
                if late:
                    delays[position] = range(late - SCAN.window, late + SCAN.window)
        return usual._replace(delays=tuple(delays))

    def quick_lags(self, series: Series) -> Lags | None:
        """For the track record: by a rough one-step error alone. None if the rows are too few."""
        if np.count_nonzero(series.complete(Lags.smallest(series.input_count))) < MIN_ROWS:
            return None
        grid = self.grid(series, detect_feedback(series)).narrowed(series)
        if np.count_nonzero(grid.usable(series)) < MIN_ROWS:
            return None
        return ErrorSearch(series, grid, rough=True).descend(stride=_STRIDE * max(series.input_count, 1))

    def remembered(self, series: Series, lags: Lags) -> Series:
        """The rows that free runs are fitted to."""
        rows = np.flatnonzero(series.complete(lags))
        count = max(_HALF_LIVES_RUN * self.half_life, MIN_ROWS)
        return series if len(rows) <= count else series.part(rows[-int(count)] - lags.reach)


class Identification(NamedTuple):
    """What the searches found in the first `rows` rows."""

    rows: int
    feedback: Feedback
    lags: Lags
    is_at_edge: bool  # a wider search could have gone further
    narrowed_to: tuple[int, ...]  # the largest lag and any delay, if too few rows were unbroken for the usual
    posteriors: list[Posterior]  # each output's, one step ahead
    scaling: Scaling
    selection: Selection

    @classmethod
    def of(cls, series: Series, signals: Sequence[str], settings: Settings) -> Self:
        _require_rows(series, settings.lags)
        feedback = detect_feedback(series)
        is_at_edge = False
        narrowed_to: tuple[int, ...] = ()
        if lags := settings.lags:
            feedback = feedback.given(lags.delays)
            spaces = Spaces.only(lags)
        else:
            grid = settings.grid(series, feedback)
            tried = grid.narrowed(series)
            lags = recommended_lags(series, tried)
            is_at_edge = tried.at_edge(lags, delays=settings.max_delay is not None)
            if tried != grid:
                narrowed_to = (tried.max_lag, *(delays[-1] for delays in tried.delays[:1]))
            spaces = Spaces.around(lags, tuple(delays[0] for delays in grid.delays), settings.max_lag)

        posteriors = []
        for output in range(series.output_count):
            learner = LaggedLearner(lags, signals, output, half_life=settings.half_life)
            learner.learn(*learner.rows_of(series)[1])
            posteriors.append(learner.conclude())
        remembered = settings.remembered(series, lags)
        scaling = Scaling.of(remembered.signals)
        selection = select_members(remembered.scaled(scaling), spaces, is_closed_loop=feedback.is_closed_loop)
        return cls(series.rows, feedback, lags, is_at_edge, narrowed_to, posteriors, scaling, selection)

    def state(self) -> State:
        return {
            "rows": self.rows,
            "lags": str(self.lags),
            "is_at_edge": self.is_at_edge,
            "narrowed_to": np.array(self.narrowed_to, np.int64),
            "centres": self.scaling.centres,
            "scales": self.scaling.scales,
            "feedback": np.array(self.feedback.findings, str),
            **numbered("one_step", [posterior.state() for posterior in self.posteriors]),
            **nested("selection", self.selection.state()),
        }

    @classmethod
    def from_state(cls, state: State, signals: Sequence[str]) -> Self:
        feedback = Feedback(tuple(map(Finding, state["feedback"].tolist())))
        lags = Lags.parse(str(state["lags"]), len(feedback.reacts))
        return cls(
            rows=int(state["rows"]),
            feedback=feedback,
            lags=lags,
            is_at_edge=bool(state["is_at_edge"]),
            narrowed_to=tuple(state["narrowed_to"].tolist()),
            posteriors=[
                Posterior.from_state(each, lagged_inputs(lags, signals)) for each in parts("one_step", state)
            ],
            scaling=Scaling(state["centres"], state["scales"]),
            selection=Selection.from_state(part("selection", state)),
        )


def _require_rows(series: Series, lags: Lags | None) -> None:
    rows = np.count_nonzero(series.complete(lags or Lags.smallest(series.input_count)))
    if lags and rows < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: {rows} of {series.rows} have the "
            f"{counted(lags.reach, 'unbroken row')} before them that the lags {lags} need."
        )
    if not lags and rows < MIN_ROWS:
        raise InputError(
            f"Too few rows to choose lags: {rows} of {series.rows} follow on from the row before, "
            f"and {MIN_ROWS} are needed. Give the lags, or more rows."
        )
