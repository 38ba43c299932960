"""The one prequential loop: predict a batch, then learn it. `fit` runs it once, and a study many times."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Floats
from prequential_cli.core.calibration import TRACK_LEVEL, Calibration
from prequential_cli.core.learner import Learner, Predictor
from prequential_cli.core.linear import LinearMoments
from prequential_cli.core.rows import Rows
from prequential_cli.progress import Progress, silent

WARM_UP = 5
_SNAPSHOT_GROWTH = 1.25


class Track(NamedTuple):
    """What was predicted for each row before it was learned, and how it scored. NaN during warm-up."""

    prediction: Floats
    lower: Floats  # of the 95% interval
    upper: Floats
    running_mean: Floats  # the first baseline's prediction
    linear: Floats  # and the second's
    crps: Floats
    log_score: Floats  # minus the log density

    @classmethod
    def blank(cls, rows: int) -> Self:
        return cls(*np.full((len(cls._fields), rows), np.nan))


class Snapshot(NamedTuple):
    """Inclusion probabilities after `rows` rows. A term that is not named had next to none."""

    rows: int
    names: list[str]
    inclusion: Floats


def predict_then_learn(
    learner: Learner, rows: Rows, batches: Iterable[slice], *, conclude: bool = False
) -> Iterator[tuple[slice, Predictor]]:
    """Each batch, with a predictor that has learned all the rows before it and none of its own.

    With `conclude`, that is the predictor that `fit` would save at that point; otherwise it is the learner as
    it stands, which is quicker. The learner is left just before the last batch.
    """
    for batch in batches:
        learner.learn(*rows.pick(slice(learner.rows, batch.start)))
        yield batch, learner.conclude() if conclude else learner


def progressive(
    learner: Learner,
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    earlier: Track | None = None,
    history: list[Snapshot] | None = None,
    watch: "Watch | None" = None,
    progress: Progress = silent,
) -> Track:
    """Take a new learner through the rows in order, predicting each batch before it is learned.

    Parameters
    ----------
    x, y, weights : arrays
        All the rows, from the first.
    earlier : Track, optional
        The record of the first rows, from an earlier run. Those are learned but not predicted again. Batches
        begin at fixed rows, so the two records together are that of one run through all the rows.
    history : list of Snapshot, optional
        It is extended with the terms' inclusion probabilities as the rows grow.
    watch : Watch, optional
        That of the earlier run, with its learner. The run then goes on without a pass over the earlier rows.

    Returns
    -------
    Track
        Of the rows after the `earlier` ones.

    Examples
    --------
    >>> from prequential_cli.core.inputs import Input
    >>> from prequential_cli.methods.subsets.learner import SubsetsLearner
    >>> x = np.arange(100.0)[:, None] % 7
    >>> track = progressive(SubsetsLearner([Input("x")]), x, 2 * x[:, 0])
    >>> track.prediction[-3:].round()
    array([12.,  0.,  2.])
    """
    rows = learner.checked(x, y, weights)
    learner.reserve(rows)
    total = len(rows.y)
    start = len(earlier.prediction) if earlier else 0
    track = np.full((len(Track._fields), total), np.nan)
    if earlier:
        track[:, :start] = earlier
    watch = watch or Watch(learner)
    watch.rows = rows
    watch.track = Track(*track)

    batches = list(learner.batches(0, total))
    finished = batches[-1].stop if batches else 0
    if finished < total:
        batches.append(slice(finished, total))
    known = [batch for batch in batches if batch.stop <= start or batch.start < WARM_UP]
    for batch in known:
        if watch.taken < batch.stop <= finished:
            watch.take(batch)

    for batch, predictor in predict_then_learn(learner, rows, batches[len(known) :]):
        first_new = max(batch.start, start)
        record = watch.record(predictor, batch, learner.batch_size(batch.start))
        track[:, first_new : batch.stop] = record[:, first_new - batch.start :]
        if batch.stop <= finished:
            watch.take(batch)
        if history is not None and (not history or batch.start >= _SNAPSHOT_GROWTH * history[-1].rows):
            found = learner.inclusion_by_name()
            history.append(Snapshot(batch.start, list(found), np.array(list(found.values()))))
        progress(batch.stop - start, total - start)
    learner.learn(*rows.pick(slice(learner.rows, None)))
    return Track(*track[:, start:])


class Watch:
    """What the loop keeps beside the learner: the baselines and the calibration."""

    rows: Rows
    track: Track

    def __init__(self, learner: Learner) -> None:
        self.taken = 0  # rows, in finished batches
        self.moments = LinearMoments.empty(np.array([column.categorical for column in learner.inputs], bool))
        self.calibration = Calibration()

    def record(self, predictor: Predictor, batch: slice, full_size: int) -> Floats:
        """The track's columns for one batch."""
        # BLAS rounds by shape, so a batch that is cut short is filled up with its last row.
        padded = np.minimum(np.arange(full_size) + batch.start, batch.stop - 1)
        x, y, _ = self.rows.pick(padded)
        forecast = predictor.predict(x).widened(self.calibration.factor)
        lower, upper = forecast.interval(TRACK_LEVEL)
        record = Track(
            prediction=forecast.mean,
            lower=lower,
            upper=upper,
            running_mean=np.full(full_size, self.moments.mean),
            linear=self.moments.predict(x),
            crps=forecast.crps(y),
            log_score=-forecast.log_density(y),
        )
        return np.array(record)[:, : batch.stop - batch.start]

    def take(self, batch: slice) -> None:
        x, y, weights = self.rows.pick(batch)
        self.taken = batch.stop
        self.moments = self.moments.including(x[weights > 0], y[weights > 0])
        lower, upper = self.track.lower[batch], self.track.upper[batch]
        if not np.isnan(lower).all():  # as in the warm-up, or where `earlier` rows were never predicted
            self.calibration.record(y, self.track.prediction[batch], (lower, upper), max(batch.start, 1))
