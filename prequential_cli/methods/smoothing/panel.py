"""The list, run on any number of series that have the same seasons, inputs and gaps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.state import State
from prequential_cli.errors import InputError
from prequential_cli.methods.smoothing import kalman
from prequential_cli.methods.smoothing.design import Design
from prequential_cli.methods.smoothing.distribution import SeriesForecast
from prequential_cli.methods.smoothing.kalman import SQUARED, SUMS, Filters, Gains, Trace
from prequential_cli.methods.smoothing.scores import Scores, Tally

_BLOCK = 64  # steps whose gains fit in the processor's cache
_LEAST_CHANGE = 1e-7  # relative: a smaller one in an input is rounding


@dataclass
class Panel:
    """The running state. Series `s` is column 2s of the filters as y − origin; 2s + 1 is log(y / origin)."""

    design: Design
    steps: int
    origins: Floats  # each series' first value
    input_origins: Floats
    input_units: Floats  # each input's first change, so that its own units do not matter
    covariance: Floats
    detail_variance: Floats
    filters: Filters
    tally: Tally

    @classmethod
    def empty(cls, design: Design, series: int) -> Self:
        states, members = design.first_variance.shape
        input_count = design.inputs.stop - design.inputs.start
        return cls(
            design=design,
            steps=0,
            origins=np.full(series, np.nan),
            input_origins=np.zeros(input_count),
            input_units=np.full(input_count, np.inf),
            covariance=np.eye(states)[:, :, None] * design.first_variance,
            detail_variance=design.first_detail_variance.copy(),
            filters=Filters(
                states=np.zeros((2 * series, states, members)),
                runs=np.zeros((2 * series, states, members)),
                details=np.zeros((2 * series, *design.first_detail_variance.shape)),
                sums=np.zeros((2 * series, SUMS, members)),
            ),
            tally=Tally(np.zeros(SUMS), np.zeros(members), np.zeros(series), np.full(series, np.inf)),
        )

    def learn(self, y: Floats, x: Floats) -> None:
        """`y` is (series, steps), and NaN at the same steps in every series. `x` is (steps, inputs)."""
        for block in _blocks(len(x)):
            self._advance(y[:, block], x[block], self._trace(0, 0))

    def track(self, y: Floats, x: Floats) -> SeriesForecast:
        """Learn the steps of one series, and give the forecast that each had from the step before."""
        parts = []
        for block in _blocks(len(x)):
            count = len(x[block])
            trace = self._trace(count, count)
            gains, tally = self._advance(y[None, block], x[block], trace)
            # Each step is taken as a series of its own, with a horizon of one.
            before = Tally(*(values[:-1] for values in tally))
            scores = Scores(self.design, self.origins, trace.sums.swapaxes(0, 1), before)
            predictions = trace.predictions.swapaxes(0, 1)[:, :, None]
            parts.append(scores.combined(scores.weights(), predictions, gains.variance[:, None, None]))
        return SeriesForecast.joined(parts)

    def forecast(self, x: Floats) -> SeriesForecast:
        """The next `len(x)` steps of the first series, then those of the second, and so on."""
        scores = self.scores()
        weights = scores.weights()
        series = len(self.origins)
        parts = []
        owners = []
        for leads, predictions, variance in self._ahead(x):
            part = scores.combined(weights, predictions, variance)
            if (share := self.design.run_share(self.steps, leads)).any():
                by_runs = scores.combined(scores.run_weights(), predictions, variance)
                part = part.blended(by_runs, np.tile(share, series))
            parts.append(part)
            owners.append(np.repeat(np.arange(series), len(leads)))
        return SeriesForecast.joined(parts).pick(np.argsort(np.concatenate(owners), kind="stable"))

    def far_weights(self) -> Floats:
        """Those of a forecast well past the next step."""
        scores = self.scores()
        (share,) = self.design.run_share(self.steps, np.array([self.design.run_length]))
        return (1 - share) * scores.weights() + (share and share * scores.run_weights())

    def scores(self) -> Scores:
        sums = self.filters.sums.reshape(len(self.origins), 2, SUMS, -1)
        return Scores(self.design, self.origins, sums, self.tally)

    def state(self) -> State:
        return {
            "steps": self.steps,
            "origins": self.origins,
            "input_origins": self.input_origins,
            "input_units": self.input_units,
            "covariance": self.covariance,
            "detail_variance": self.detail_variance,
            "states": self.filters.states,
            "runs": self.filters.runs,
            "details": self.filters.details,
            "sums": self.filters.sums,
            "counts": self.tally.counts,
            "log_variances": self.tally.log_variances,
            "log_values": self.tally.log_values,
            "lowest": self.tally.lowest,
        }

    @classmethod
    def from_state(cls, state: State, design: Design) -> Self:
        def read(*keys: str) -> list[Floats]:
            return [np.array(state[key], dtype=float) for key in keys]

        origins, input_origins, input_units = read("origins", "input_origins", "input_units")
        covariance, detail_variance = read("covariance", "detail_variance")
        filters = Filters(*read("states", "runs", "details", "sums"))
        tally = Tally(*read("counts", "log_variances", "log_values", "lowest"))
        empty = cls.empty(design, len(origins))
        saved = (covariance, detail_variance, *filters)
        for mine, theirs in zip(
            saved, (empty.covariance, empty.detail_variance, *empty.filters), strict=True
        ):
            if mine.shape != theirs.shape:  # compiled code would read past its end
                raise InputError("The saved state is not that of this release's smoothing list.")
        steps = int(state["steps"])
        return cls(
            design, steps, origins, input_origins, input_units, covariance, detail_variance, filters, tally
        )

    def _ahead(self, x: Floats) -> Iterator[tuple[Ints, Floats, Floats]]:
        """For each block of steps: how far each is past the first, and the members' means and variances."""
        ahead = replace(
            self,
            covariance=self.covariance.copy(),
            detail_variance=self.detail_variance.copy(),
            filters=self.filters._replace(states=self.filters.states.copy(), runs=self.filters.runs.copy()),
        )
        unknown = np.full((len(self.origins), len(x)), np.nan)
        for block in _blocks(len(x)):
            trace = self._trace(len(x[block]), 0)
            variance = ahead._advance(unknown[:, block], x[block], trace)[0].variance
            leads = block.start + np.arange(len(variance))
            yield leads, trace.predictions.reshape(-1, 2, *variance.shape), variance

    def standardised(self, x: Floats) -> Floats:
        return np.nan_to_num(x - self.input_origins) / self.input_units

    def _trace(self, predictions: int, sums: int) -> Trace:
        columns, _, members = self.filters.sums.shape
        return Trace(np.zeros((columns, predictions, members)), np.zeros((columns, sums, SUMS, members)))

    def _advance(self, y: Floats, x: Floats, trace: Trace) -> tuple[Gains, Tally]:
        """Go through one block. The tally that is returned is that before each step, and after the last."""
        design = self.design
        is_observed = ~np.isnan(y[0] + x.sum(axis=1))
        is_scored = is_observed.copy()
        if np.isnan(self.origins[0]) and is_observed.any():
            first = is_observed.argmax()
            self.origins = y[:, first].copy()
            self.input_origins = x[first].copy()
            is_scored[first] = False
        steps = design.steps(self.steps, self._loadings(x, is_observed), is_observed)
        discounts = np.where(is_scored[:, None], design.discounts_at(self.steps + np.arange(len(x))), 1.0)
        self.steps += len(x)

        members = len(design.members)
        gains = Gains(
            state=np.zeros((*steps.loadings.shape, members)),
            detail=np.zeros((*steps.slots.shape, members)),
            variance=np.zeros((len(x), members)),
        )
        kalman.advance_covariance(design.system, steps, self.covariance, self.detail_variance, gains)

        origins = self.origins[:, None]
        logs = np.log(np.divide(y, origins, out=np.ones(y.shape), where=(y > 0) & (origins > 0)))
        columns = np.ascontiguousarray(np.stack([y - origins, logs], axis=1).reshape(-1, len(x)))
        scoring = is_scored[:, None] / np.sqrt(gains.variance)
        kalman.advance_filters(design.system, steps, gains, columns, scoring, discounts, self.filters, trace)

        lasting = discounts[:, SQUARED, None]
        scored = is_scored[:, None]
        seen = np.vstack([self.tally.lowest, np.where(is_observed, y, np.inf).T])
        tally = Tally(
            counts=_running(self.tally.counts, scored, discounts),
            log_variances=_running(self.tally.log_variances, scored * np.log(gains.variance), lasting),
            log_values=_running(self.tally.log_values, scored * logs.T, lasting),
            lowest=np.minimum.accumulate(seen),
        )
        self.tally = Tally(*(values[-1] for values in tally))
        return gains, tally

    def _loadings(self, x: Floats, is_observed: Flags) -> Floats:
        """The inputs in their units. One has no effect until a learned step has shown it to change."""
        if np.isfinite(self.input_units).all():
            return self.standardised(x)
        changes = np.abs(x - self.input_origins)
        is_new = np.isinf(self.input_units)
        has_changed = is_observed[:, None] & (changes > _LEAST_CHANGE * np.abs(self.input_origins))
        first_changes = changes[has_changed.argmax(axis=0), np.arange(x.shape[1])]
        self.input_units = np.where(is_new & has_changed.any(axis=0), first_changes, self.input_units)
        return self.standardised(x) * (~is_new | np.logical_or.accumulate(has_changed))


def _blocks(steps: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, steps, _BLOCK))


def _running(total: Floats, values: Floats, discounts: Floats) -> Floats:
    """`total`, and then what it is after each step: discounted, and with that step's values added."""
    fading = np.cumprod(discounts, axis=0)
    return np.vstack([total, fading * (total + np.cumsum(values / fading, axis=0))])
