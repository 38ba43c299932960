"""Exact averaging over subsets of the columns, as a learner."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Learner, Term
from prequential_cli.core.linear import MAX_INDICATORS, LinearMoments
from prequential_cli.core.ranges import Ranges
from prequential_cli.core.rows import Rows
from prequential_cli.errors import InputError, suggestion
from prequential_cli.methods.subsets.average import Moments, average_moments, check_model_count
from prequential_cli.methods.subsets.predictor import SubsetsPredictor, column_names

SHORTLIST = 200
"""The most probable models give the intervals. With many columns they also predict the next few batches."""
MOST_COLUMNS_EVERY_BATCH = 15
WALK_GROWTH = 1.5
"""With more columns than that, all subsets are gone through again when the rows have grown by this factor."""


class SubsetsLearner(Learner):
    """The exact average over linear models under a g-prior. A label is a column for each level but the first.

    Parameters
    ----------
    forced : list of str
        Inputs that every model has.
    max_size : int, optional
        The most columns in a model.
    models : list of list of str, optional
        These models only, in place of all subsets.
    top : int
        How many of the most probable models the conclusion must be able to name.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(50, 2))
    >>> learner = SubsetsLearner([Input("a"), Input("b")])
    >>> learner.learn(x, 2 * x[:, 1])
    >>> learner.conclude().top_models(1)[0][0]
    ['b']
    """

    def __init__(
        self,
        inputs: Sequence[Input],
        *,
        forced: Sequence[str] = (),
        max_size: int | None = None,
        models: Sequence[Sequence[str]] | None = None,
        top: int = 0,
    ) -> None:
        super().__init__(inputs)
        self.forced = forced
        self.max_size = max_size
        self.models = models
        self.top = top
        names = [column.name for column in self.inputs]
        for name in [*forced, *(name for model in models or [] for name in model)]:
            if name not in names:
                raise InputError(f"'{name}' is not one of the inputs. {suggestion(name, names)}")
        if max_size is not None and max_size < len(set(forced)):
            raise InputError(f"the size limit must be at least {len(set(forced))}, not {max_size}.")
        self._check_size()
        self.moments = LinearMoments.empty(np.array([column.categorical for column in self.inputs], bool))
        self.ranges = Ranges.of(np.empty((0, len(self.inputs))))
        self._finished = 0  # rows in `moments`
        self._walked = self.moments  # as they were when all subsets were last due to be gone through
        self._shortlist: list[list[int]] | None = None
        self._current: SubsetsPredictor | None = None

    def checked(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Rows:
        self._check_size()
        return super().checked(x, y, weights)

    def learn(self, x: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> None:
        super().learn(x, y, weights)
        for batch in self.batches(self._finished, self.rows):
            rows = self.learned.pick(batch)
            self.moments = self.moments.including(rows.x, rows.y)
            self.ranges = self.ranges.including(rows.x)
            self._finished = batch.stop
            self._current = None
            if self.moments.rows >= WALK_GROWTH * self._walked.rows:
                self._walked = self.moments
                self._shortlist = None

    def predict(self, x: Floats) -> Forecast:
        return self._from_finished_batches().predict(x)

    def terms(self) -> list[Term]:
        return self._from_finished_batches().terms()

    def conclude(self) -> SubsetsPredictor:
        self.require_rows()
        x, y, _ = self.learned.pick(slice(self._finished, None))
        return self._average(
            self.moments.including(x, y), self.ranges.including(x), top=max(self.top, SHORTLIST)
        )

    def continued(self, earlier: SubsetsPredictor, rows: Rows) -> SubsetsPredictor:
        """The conclusion from `rows` and from those whose moments are in `earlier`."""
        moments = earlier.moments.including(rows.x, rows.y)
        return self._average(moments, earlier.ranges.including(rows.x), top=max(self.top, SHORTLIST))

    def _from_finished_batches(self) -> SubsetsPredictor:
        self.require_rows()
        if self._current is None:
            # The first rows may not yet allow the forced columns, or any listed model.
            with suppress(InputError):
                if len(self.moments.columns) > MOST_COLUMNS_EVERY_BATCH and self.models is None:
                    self._shortlist = (
                        self._shortlist or self._average(self._walked, self.ranges).top_columns()
                    )
                self._current = self._average(self.moments, self.ranges, shortlist=self._shortlist)
        if self._current is None:
            mean_alone = average_moments(self._named(self.moments), models=[[]])
            self._current = SubsetsPredictor.of(mean_alone, self.moments, self.ranges, self.inputs)
        return self._current

    def _average(
        self,
        moments: LinearMoments,
        ranges: Ranges,
        *,
        shortlist: list[list[int]] | None = None,
        top: int = SHORTLIST,
    ) -> SubsetsPredictor:
        owners = [self.inputs[position].name for position in moments.columns[:, 0]]

        def columns(names: Sequence[str]) -> list[int]:
            return [column for column, owner in enumerate(owners) if owner in names]

        models = shortlist if self.models is None else [columns(model) for model in self.models]
        average = average_moments(
            self._named(moments), models=models, forced=columns(self.forced), max_size=self.max_size, top=top
        )
        return SubsetsPredictor.of(average, moments, ranges, self.inputs)

    def _named(self, moments: LinearMoments) -> Moments:
        return Moments(moments.rows, moments.means, moments.scatter, column_names(moments, self.inputs))

    def _check_size(self) -> None:
        widths = {each.name: max(len(each.levels) - 1, 0) if each.categorical else 1 for each in self.inputs}
        if sum(widths[each.name] for each in self.inputs if each.categorical) > MAX_INDICATORS:
            raise InputError(f"the inputs have over {MAX_INDICATORS} categories; use the adaptive method.")
        if self.models is None:
            total = sum(widths.values())
            held = sum(widths[name] for name in set(self.forced))
            check_model_count(total - held, (total if self.max_size is None else self.max_size) - held)
