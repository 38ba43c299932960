"""The list for given seasons and inputs: its members, and each as a state-space model (Harvey, 1989)."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.methods.smoothing.kalman import LEVEL, MOVING, SLOPE, SWING, SWING_AHEAD, Steps, System
from prequential_cli.methods.smoothing.settings import (
    NO_PATTERN,
    NO_TREND,
    Level,
    Pattern,
    SmoothingSettings,
    Trend,
)

_DIFFUSE = 1e6
_UNSEEN = 1e3  # the variance of an average of nothing
_LEAST_NOISE = 1e-6


class Member(NamedTuple):
    level: Level
    trend: Trend
    pattern: Pattern
    seasons: int  # it has this many of the seasons, from the shortest


class Season(NamedTuple):
    """Where a season lies in the state, and among the independent indices."""

    period: float
    states: slice
    details: slice
    is_exact: bool


class Design:
    """Everything about the list that no data change.

    Parameters
    ----------
    periods : tuple of float
        Of the seasons, in steps, from the shortest.
    input_count : int
        Each member has a coefficient for each input.
    """

    def __init__(self, periods: tuple[float, ...], input_count: int, settings: SmoothingSettings) -> None:
        self.settings = settings
        self.periods = periods
        self.seasons = _laid_out(periods, settings)
        shortest = min(periods, default=0.0)
        self.run_length = int(shortest) if shortest >= settings.shortest_run and shortest % 1 == 0 else 0
        second = periods[1] if self.run_length and periods[1:] else math.inf
        self.averaged_period = second if second <= settings.longest_detailed_season else 0.0
        self.members = _members(len(periods), settings, averaged=self.averaged_period > 0)
        first_input = self.seasons[-1].states.stop if periods else MOVING
        self.inputs = slice(first_input, first_input + input_count)
        self.detailed = [season for season in self.seasons if season.details.stop > season.details.start]
        self.system, self.first_variance, self.first_detail_variance = self._state_space()

        priors = np.array([sum(part.log_prior for part in member[:3]) for member in self.members])
        self.log_priors = np.stack([priors, priors + settings.log_scale_prior])
        longest = max(periods, default=1.0)
        lasting = max(settings.memory, settings.memory_cycles * longest)
        self.discounts = 1 - 1 / np.array([lasting, lasting, max(settings.recent_memory, longest), lasting])

    def steps(self, first: int, x: Floats, is_observed: Flags) -> Steps:
        """The steps from the number `first` on, at which the inputs are `x`."""
        numbers = first + np.arange(len(x))
        loadings = np.zeros((len(x), self.inputs.stop))
        loadings[:, [LEVEL, SWING]] = 1.0
        loadings[:, self.inputs] = x
        for season in self.seasons:
            block = loadings[:, season.states]
            if season.is_exact:
                block[np.arange(len(x)), numbers % int(season.period)] = 1.0
            else:
                turns = np.outer(numbers % season.period / season.period, 1 + np.arange(block.shape[1] // 2))
                block[:, 0::2] = np.cos(math.tau * turns)
                block[:, 1::2] = np.sin(math.tau * turns)
        slots = np.empty((len(x), len(self.detailed)), np.int64)
        for column, season in enumerate(self.detailed):
            slots[:, column] = season.details.start + numbers % season.period
        run_steps = numbers % self.run_length if self.run_length else np.full(len(x), -1)
        return Steps(loadings, slots, np.ascontiguousarray(is_observed), run_steps)

    def discounts_at(self, numbers: Ints) -> Floats:
        """Of the sums of errors, at the steps with these `numbers`."""
        period = self.averaged_period
        is_fading = (period <= numbers) & (numbers < 2 * period)
        return self.discounts * np.exp(-self.settings.opening_fade * is_fading / max(period, 1))[:, None]

    def run_share(self, steps: int, leads: Ints) -> Floats:
        """How far the weights come from the runs after so many `steps`, at `leads` steps past the next."""
        if not self.run_length:
            return np.zeros(len(leads))
        trust = np.interp(steps / self.run_length, self.settings.runs_needed, [0, 1])
        return trust * np.minimum(leads / (self.settings.run_onset * self.run_length), 1)

    def _state_space(self) -> tuple[System, Floats, Floats]:
        """The system, and the prior variances of the state and of the independent indices."""
        count = len(self.members)
        rate, persistence, cycle, variance, damping, change = np.array(
            [
                (level.rate, level.persistence, level.cycle, trend.variance, trend.damping, trend.change)
                for level, trend, _, _ in self.members
            ]
        ).T.copy()
        first, shocks = np.zeros((2, self.inputs.stop, count))

        # A level with shocks of rate², under noise of 1 − rate, settles to smoothing at that rate.
        first[LEVEL] = _DIFFUSE
        shocks[LEVEL] = rate**2
        shocks[SLOPE] = change
        first[SLOPE] = variance + np.divide(change, 1 - damping**2, out=np.zeros(count), where=damping < 1)
        shocks[[SWING, SWING_AHEAD]] = (1 - rate) * (persistence > 0)
        first[[SWING, SWING_AHEAD]] = shocks[SWING] / (1 - persistence**2)
        noise = (1 - rate) * (persistence == 0) + _LEAST_NOISE
        first[self.inputs] = self.settings.input_variance

        first_detail = np.zeros((self.seasons[-1].details.stop if self.seasons else 0, count))
        detail_shocks, is_averaged = np.zeros((2, len(self.detailed), count))
        for position, season in enumerate(self.seasons):
            patterns = [
                member.pattern if position < member.seasons else NO_PATTERN for member in self.members
            ]
            rates = np.array([pattern.averaging * (position == 1) for pattern in patterns])
            size, wander = np.array([(pattern.variance, pattern.change) for pattern in patterns]).T * (
                rates == 0
            )
            pace = self.settings.later_season_change**position / season.period
            first[season.states] = np.outer(_variance_shares(season, decay=1), size)
            shocks[season.states] = np.outer(_variance_shares(season, decay=2), pace * wander)
            if season in self.detailed:
                at = self.detailed.index(season)
                is_averaged[at] = rates > 0
                first_detail[season.details] = self.settings.detail_share * size + _UNSEEN * (rates > 0)
                detail_shocks[at] = self.settings.detail_share * wander + rates**2 / (1 - rates)

        groups = len({(member.pattern, member.seasons) for member in self.members})
        has_state = first.T.reshape(groups, -1, len(first)).any(axis=1)
        has_state[:, :MOVING] = True
        system = System(
            damping=damping,
            cosine=persistence * np.cos(math.tau / cycle),
            sine=persistence * np.sin(math.tau / cycle),
            shocks=shocks,
            detail_shocks=detail_shocks,
            is_averaged=is_averaged,
            noise=noise,
            has_state=has_state,
        )
        return system, first, first_detail


@lru_cache(maxsize=64)
def design_for(periods: tuple[float, ...], input_count: int, settings: SmoothingSettings) -> Design:
    return Design(periods, input_count, settings)


def _members(season_count: int, settings: SmoothingSettings, *, averaged: bool) -> list[Member]:
    shapes = [*product(settings.levels, settings.trends), *product(settings.cycles, [NO_TREND])]
    patterns = [(NO_PATTERN, 0), *product(settings.patterns, range(1, season_count + 1))]
    patterns += product(settings.averaged_patterns, [2] * averaged)
    return [Member(*shape, *pattern) for pattern, shape in product(patterns, shapes)]


def _laid_out(periods: Sequence[float], settings: SmoothingSettings) -> list[Season]:
    seasons = []
    state = MOVING
    detail = 0
    for period in periods:
        is_exact = period == int(period) and period <= settings.longest_exact_season
        waves = settings.harmonics if period <= settings.longest_detailed_season else settings.slow_harmonics
        size = int(period) if is_exact else 2 * min(waves, int(period / 2))
        is_detailed = settings.longest_exact_season < period <= settings.longest_detailed_season
        indices = math.ceil(period) if is_detailed else 0
        seasons.append(Season(period, slice(state, state + size), slice(detail, detail + indices), is_exact))
        state += size
        detail += indices
    return seasons


def _variance_shares(season: Season, *, decay: float) -> Floats:
    """Of the season's variance at any step, for each of its states. Faster waves have less, by a power."""
    size = season.states.stop - season.states.start
    if season.is_exact:
        return np.ones(size)
    shares = 1 / np.arange(1, size // 2 + 1) ** decay
    return np.repeat(shares / shares.sum(), 2)
