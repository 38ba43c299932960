"""The parts from which the list is made, and every other tuned number. Most were tuned on the M3 series.

A part's `log_prior` is added to the score of each member that has it. Variances are relative: the scale of
each member's errors is estimated from its own record.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple


class Level(NamedTuple):
    """A level that follows the series at `rate`, as in exponential smoothing, and what scatters about it."""

    name: str
    rate: float
    log_prior: float
    persistence: float = 0.0
    """If not 0, the scatter is autoregressive, and fades by this factor at each step."""
    cycle: float = math.inf
    """The period, in steps, with which that scatter swings."""


class Trend(NamedTuple):
    """A slope that starts with some `variance`, fades by `damping` and takes shocks of variance `change`."""

    name: str
    variance: float
    log_prior: float
    damping: float = 1.0
    change: float = 0.0


class Pattern(NamedTuple):
    """Seasonal indices that start with some `variance`, and take shocks of variance `change` each cycle."""

    name: str
    variance: float
    change: float
    log_prior: float
    averaging: float = 0.0
    """If not 0, the second season is an average of y itself over past cycles, which follows it at this rate.

    The other parts then model what differs from that average, as after seasonal differencing.
    """


NO_TREND = Trend("no trend", 0.0, log_prior=1.0)
NO_PATTERN = Pattern("none", 0.0, 0.0, log_prior=0.0)


@dataclass(frozen=True)
class SmoothingSettings:
    levels: tuple[Level, ...] = (
        Level("a steady level", 0.01, log_prior=-0.3),
        Level("a slowly moving level", 0.1, log_prior=0.8),
        Level("a moving level", 0.25, log_prior=0.0),
        Level("a moving level", 0.55, log_prior=-0.4),
        Level("a random walk", 1.0, log_prior=0.0),
        Level("a level that it returns to", 0.05, log_prior=0.0, persistence=0.7),
        Level("a level that it returns to", 0.02, log_prior=-0.5, persistence=0.95),
    )
    trends: tuple[Trend, ...] = (
        NO_TREND,
        Trend("a constant drift", 0.1, log_prior=1.3),
        Trend("a constant drift", 100.0, log_prior=-5.0),
        Trend("a damped trend", 0.0, log_prior=-0.5, damping=0.9, change=0.003),
        Trend("a damped trend", 0.0, log_prior=-0.8, damping=0.85, change=0.5),
        Trend("a changing trend", 0.05, log_prior=-0.7, damping=0.98, change=0.0002),
    )
    cycles: tuple[Level, ...] = tuple(
        Level("a cycle about a level", 0.05, log_prior=-3.0, persistence=0.9, cycle=period)
        for period in (4.0, 6.5, 10.5, 18.0)
    )
    """Levels that are paired with no trend."""
    patterns: tuple[Pattern, ...] = (
        Pattern("faint", 0.15, 0.002, log_prior=-0.5),
        Pattern("steady", 3.0, 0.02, log_prior=0.4),
        Pattern("steady", 50.0, 0.01, log_prior=0.0),
        Pattern("changing", 50.0, 0.4, log_prior=0.6),
    )
    averaged_patterns: tuple[Pattern, ...] = (
        Pattern("steady", 0.15, 0.01, log_prior=0.0, averaging=0.15),
        Pattern("changing", 0.15, 0.3, log_prior=0.0, averaging=0.15),
    )
    """For the week in hourly data, where a quick level leaves independent indices slow to learn."""
    log_scale_prior: float = 1.3
    """For the members on log y, against those on y."""
    tempering: float = 0.45
    """The power to which the likelihood is raised. It is under 1, since no member is the truth."""

    shortest_run: int = 24
    """From this first season on, one step says little of the next day: members also run a season ahead."""
    run_power: float = 15.0
    """The runs weight each member by this power of its mean absolute error."""
    runs_needed: tuple[int, int] = (4, 12)
    """Before those weights count at all, and before they count in full."""
    run_onset: float = 0.25
    """Those weights take over a forecast within this much of a season."""

    memory: float = 200.0
    """In rows, of the scores; but at least `memory_cycles` of the longest season."""
    memory_cycles: float = 10.0
    opening_fade: float = 8.0
    """With averaged patterns, whose first cycle is blind, scores fade by e to this power in the second."""
    recent_memory: float = 20.0
    """In rows, or the longest season. The noise variance is the average of the recent and the lasting one."""
    short_record: float = 3.0
    """Variances are enlarged by this many rows' worth, for the error in their own estimate."""

    longest_exact_season: int = 13
    """Up to this period, a season has one index for each step, with their full covariance."""
    harmonics: int = 8
    """A longer season is this many sine waves, and an independent index for what they leave at each step."""
    detail_share: float = 0.1
    """Of a long season's variance, in those indices."""
    later_season_change: float = 0.1
    """Each season changes this much as fast as the next shorter one."""
    longest_detailed_season: int = 2016
    slow_harmonics: int = 3
    """A season longer than that, which is a week of five-minute steps, is these few sine waves alone."""
    input_variance: float = 100.0
    """Of the effect of an input's first change."""

    outlier_window: int = 20
    """Rows with which a value is compared; but at least two of the longest season."""
    outlier_margin: float = 2.0
    change_margin: float = 5.0
    """A value, or its change over a season, is set aside if it is this many times their range beyond them."""


SETTINGS = SmoothingSettings()
