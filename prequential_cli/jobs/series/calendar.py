"""A series' times as a count of steps, the seasons that such steps have, and the times of steps to come."""

from typing import Literal, NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.tables.steps import are_usual, usual_step, working_week
from prequential_cli.tables.times import DAY, YEAR

Unit = Literal["month", "working day", "second", "number"]

_CYCLES: dict[Unit, dict[str, float]] = {
    "month": {"year": 12},
    "working day": {"week": 1, "year": 365.25 / 7},  # in weeks, which differ in length
    "second": {"day": DAY, "week": 7 * DAY, "year": YEAR},
    "number": {},
}
_NAMED_STEPS = {
    ("month", 1): "month",
    ("month", 3): "quarter",
    ("month", 12): "year",
    ("working day", 1): "working day",
    ("second", 3600): "hour",
    ("second", DAY): "day",
    ("second", 7 * DAY): "week",
}
_REGULAR_SHARE = 0.8  # of the gaps between rows, which must be near a whole number of steps
_LATER_CYCLES = 1.5  # that a series must span, to get any season but its shortest


class Calendar(NamedTuple):
    """Rows are `step` units apart. The step numbered `last_position`, from 0, is at the time `last`.

    `week` is the mask, from Monday, of the working days.
    """

    unit: Unit = "number"
    step: float = 1.0
    last: float = 0.0
    last_position: int = 0
    is_month_end: bool = False
    week: str | None = None

    @property
    def step_name(self) -> str:
        return _NAMED_STEPS.get((self.unit, self.step), "step")

    @property
    def has_seasons(self) -> bool:
        """Whether the dates settle which seasons there can be. Those a minute apart or less do not."""
        return self.unit != "number" and (self.unit != "second" or self.step > 60)

    def cycles(self) -> dict[float, str]:
        """The calendar's cycles, by their periods in steps."""
        per_week = self.week.count("1") if self.week else 1
        periods = {length * per_week / self.step: name for name, length in _CYCLES[self.unit].items()}
        return {period: name for period, name in periods.items() if period >= 2}

    def periods(self, steps: int) -> tuple[float, ...]:
        """Those that a series of so many steps can show."""
        cycles = enumerate(self.cycles())
        return tuple(period for at, period in cycles if steps > period * (_LATER_CYCLES if at else 1))

    def positions(self, times: Floats) -> Floats:
        """The steps at `times`, which are whole numbers for times on this calendar."""
        counts = _counts(np.append(times, self.last), self.unit, self.week)
        return self.last_position + (counts[:-1] - counts[-1]) / self.step

    def times(self, positions: Ints) -> Floats:
        ahead = (positions - self.last_position) * self.step
        if self.unit in ("second", "number"):
            return self.last + ahead
        day = _days(np.array(self.last))
        if self.week:
            days = np.busday_offset(day, ahead.astype(int), weekmask=self.week)
        else:
            month = day.astype("datetime64[M]")
            months = month + ahead.astype(int)
            ends = (months + 1).astype("datetime64[D]") - 1
            days = ends if self.is_month_end else np.minimum(months + (day - month), ends)
        return days.astype(np.int64) * DAY + self.last % DAY


def calendar_of(times: Floats, *, dated: bool) -> tuple[Calendar, Ints] | None:
    """The calendar of rising `times`, and the position of each on it. None if they keep to no step."""
    unit, week = _unit(times) if dated else ("number", None)
    gaps = np.diff(_counts(times, unit, week))
    if not gaps.size:
        return Calendar(unit, last=times[0]), np.zeros(1, int)
    usual = usual_step(gaps)
    is_about_even = are_usual(gaps, within=0.25).mean() >= _REGULAR_SHARE
    if is_about_even and not _keep_to(gaps, usual):
        return None  # rows twice a month are not days with most of them missing
    for step in (usual, gaps.min(), DAY if unit == "second" else 1.0):
        steps = np.rint(gaps / step)
        if steps.min() >= 1 and _keep_to(gaps, step):
            positions = np.append(0, np.cumsum(steps)).astype(np.int64)
            is_month_end = unit == "month" and bool((_day_of_month(_days(times[-3:]) + 1) == 0).all())
            calendar = Calendar(unit, float(step), float(times[-1]), int(positions[-1]), is_month_end, week)
            return calendar, positions
    return None


def _keep_to(gaps: Floats, step: float) -> bool:
    steps = gaps / step
    return bool(np.mean(np.abs(steps - np.rint(steps)) < 0.1) >= _REGULAR_SHARE)


def _unit(times: Floats) -> tuple[Unit, str | None]:
    """With the mask of the week, for working days."""
    days = _days(times)
    gaps = np.diff(days).astype(int)
    if not gaps.size or gaps.min() < 1:
        return "second", None
    if gaps.min() >= 26 and (np.diff(days.astype("datetime64[M]")).astype(int) > 0).all():
        is_fixed_span = np.ptp(gaps) == 0 or not (gaps % 7).any()
        if not is_fixed_span or np.ptp(_day_of_month(days)) == 0 or not _day_of_month(days + 1).any():
            return "month", None
    week = working_week(days)
    return ("working day" if week else "second"), week


def _counts(times: Floats, unit: Unit, week: str | None) -> Floats:
    if unit == "month":
        return _days(times).astype("datetime64[M]").astype(np.int64).astype(float)
    if week:
        return np.busday_count("1970-01-01", _days(times), weekmask=week).astype(float)
    return times


def _days(times: Floats) -> np.ndarray:
    return np.asarray(times // DAY).astype(np.int64).astype("datetime64[D]")


def _day_of_month(days: np.ndarray) -> Ints:
    """From 0."""
    return (days - days.astype("datetime64[M]")).astype(int)
