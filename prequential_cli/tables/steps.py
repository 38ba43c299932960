"""The steps between times: their usual size, how even they are, and the days that they pass over."""

import numpy as np

from prequential_cli.arrays import Flags, Floats

EVEN = 0.7  # the least share of a time's steps that are the usual one
_TWO_WEEKS = 14  # in a shorter record, a weekend may just be missing
_CHANCE = 0.01  # that days which are missing as often as the others would all fall on the same weekdays


def usual_step(steps: Floats) -> float:
    """The median of those above 0, or the lower of two; NaN if there is none."""
    return float(np.quantile(steps[steps > 0], 0.5, method="lower")) if (steps > 0).any() else np.nan


def are_usual(steps: Floats, *, within: float = 0.05) -> Flags:
    """Whether each step, up or down, is `within` this share of the median one."""
    return np.isclose(steps, np.quantile(steps, 0.5, method="lower"), rtol=within, atol=0)


def are_regular(steps: Floats) -> Flags:
    """Whether each step is about the usual one, as months are. None is, unless all go one way."""
    is_one_way = steps.size > 0 and ((steps > 0).all() or (steps < 0).all())
    return are_usual(steps, within=0.25) if is_one_way else np.zeros(len(steps), bool)


def working_week(days: np.ndarray) -> str | None:
    """The weekdays of a daily record that always passes over one or two, as a mask from Monday.

    Examples
    --------
    >>> days = np.arange("2024-01-01", "2024-02-01", dtype="datetime64[D]")
    >>> working_week(days[np.is_busday(days)]), working_week(days)
    ('1111100', None)
    """
    numbers = days.astype(np.int64)
    if np.ptp(numbers) < _TWO_WEEKS or np.median(np.diff(numbers)) != 1:
        return None
    is_open = np.bincount((numbers + 3) % 7, minlength=7) > 0  # 1 January 1970 was a Thursday
    week = "".join(is_open.astype(int).astype(str))
    open_days = np.busday_count(days.min(), days.max() + 1, weekmask=week)
    closed_days = np.ptp(numbers) + 1 - open_days
    share_missing = (open_days - len(np.unique(numbers)) + 1) / (open_days + 2)
    return week if is_open.sum() >= 5 and share_missing**closed_days < _CHANCE else None
