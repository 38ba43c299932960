"""Dead time: how many steps pass before an input shows in the outputs at all."""

from dataclasses import dataclass

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.dynamics.runs import in_stretches
from prequential_cli.dynamics.series import Lags, LagSet, Series


@dataclass(frozen=True)
class DeadTimeScan:
    """The settings of the scan."""

    most_rows: int = 3000
    longest: int = 250
    """The longest dead time that is looked for, unless more is asked."""
    record_share: float = 0.25
    """Nor is it longer than this share of the rows of a typical recording."""
    output_lags: int = 4
    window: int = 3
    """Neighbouring lags of the input that are tried together."""
    evidence: float = 30.0
    """Twice the log likelihood ratio by which a late window must beat all the early lags together."""
    least_gain: float = 0.1
    """And the share of the error variance that it must remove: a periodic input recurs at every lag."""


SCAN = DeadTimeScan()


def late_responses(series: Series, *, early: int, earliest: tuple[int, ...]) -> list[int | None]:
    """For each input, the first lag of the window that best explains the outputs, if that is a late one.

    Parameters
    ----------
    early : int
        Lags up to this one are not late. An input that they explain about as well gets None.
    earliest : tuple of int
        The first lag that each input may have.

    Examples
    --------
    >>> u = np.random.default_rng(0).normal(size=500)
    >>> late_responses(Series.of(np.roll(u, 40) + 0.5 * np.roll(u, 42), u), early=5, earliest=(0,))
    [40]
    """
    found: list[int | None] = [None] * series.input_count
    longest = min(int(2 * SCAN.record_share * np.mean(series.ages())), SCAN.longest)
    past = Lags(SCAN.output_lags).as_set().outputs
    rows = np.flatnonzero(series.complete(LagSet(past, ())) & (series.ages() >= longest + SCAN.window))
    if not found or longest <= early or len(rows) < 4 * (early + SCAN.output_lags) * series.signals.shape[1]:
        return found

    scaled = series.standardised()
    rows = in_stretches(rows, SCAN.most_rows)
    every_lag = Lags(0, longest + SCAN.window, (0,) * series.input_count)
    inputs = np.nan_to_num(scaled.regressors(every_lag, rows)).reshape(len(rows), series.input_count, -1)
    known = np.column_stack([np.ones(len(rows)), scaled.regressors(LagSet(past, ()), rows)])
    lags = [np.arange(first, early + SCAN.window) for first in earliest]
    for position in 2 * list(range(series.input_count)):  # twice, as a strong input may hide a weak one
        others = [inputs[:, other, lags[other]] for other in range(series.input_count) if other != position]
        basis = np.linalg.qr(np.hstack([known, *others]))[0]
        x, y = (each - basis @ (basis.T @ each) for each in (inputs[:, position], scaled.outputs[rows]))
        lags[position] = np.arange(earliest[position], early + SCAN.window)
        windows = np.arange(early + 1, longest + 1)[:, None] + np.arange(SCAN.window)
        gains = _log_variances(x, y, lags[position][None]) - _log_variances(x, y, windows)
        best = int(gains.argmax())
        is_late = gains[best] > max(SCAN.evidence / len(rows), SCAN.least_gain)
        found[position] = int(windows[best, 0]) if is_late else None
        if is_late:
            lags[position] = windows[best]
    return found


def _log_variances(x: Floats, y: Floats, subsets: np.ndarray) -> Floats:
    """Summed over the columns of `y`, of what each subset of the columns of `x` leaves."""
    gram = x.T @ x + 1e-9 * len(x) * np.eye(x.shape[1])
    moments = (x.T @ y)[subsets]
    explained = np.sum(
        moments * np.linalg.solve(gram[subsets[:, :, None], subsets[:, None]], moments), axis=1
    )
    return np.log(np.maximum(np.sum(y**2, axis=0) - explained, 0) / len(y) + 1e-8).sum(axis=1)
