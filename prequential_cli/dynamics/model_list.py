"""A plant's weighted list of models, which makes its free runs and judges its stability."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.forecast import StudentT
from prequential_cli.core.ranges import Ranges
from prequential_cli.core.state import State, nested, numbered, part, parts
from prequential_cli.dynamics.blending import ESCAPED, Limits, blend
from prequential_cli.dynamics.feedback import Feedback
from prequential_cli.dynamics.linearised import Linearisation
from prequential_cli.dynamics.member import TRIAL, Member
from prequential_cli.dynamics.runs import in_stretches, restarts_of
from prequential_cli.dynamics.selection import Selection
from prequential_cli.dynamics.series import Scaling, Series, steps_since
from prequential_cli.dynamics.stability import Stability, assess, probe_bounds
from prequential_cli.dynamics.uncertainty import Uncertainty, run_variances
from prequential_cli.numerics.covariance import EXTRAPOLATION_SD


@dataclass(frozen=True)
class Refit:
    """The settings of the list's fit to the whole record."""

    most_rows: int = 20_000
    draws: int = 32
    """Of each member's weights, for the intervals of poles and responses."""
    stubborn_weight: float = 0.05
    """A network can have a resting state that the plant lacks, and that no run on the record fell into. If
    its runs from opposite starts stay apart, by well over twice a linear model's gap, its weight is cut."""
    most_overstatement: float = 4.0
    """The largest factor by which the networks' held-out variance is lowered."""
    sure_direction: float = 2.5
    """A run that is this many of its SDs from the record's mean has surely left it."""
    noise_share: float = 0.7
    """Of the held-out variance, the share that is taken to be noise. The rest is the model's own error."""
    curvature: float = 0.35
    """The SD of an input's effective level, as a share of its distance from the nearest level learned."""
    integrator_distance: float = 0.01
    """Beside one on the unit circle, a pole this near to 1 is taken for another integrator."""


REFIT = Refit()


@dataclass(frozen=True, eq=False)
class ModelList:
    """The members of a selection, fitted again to the whole record."""

    selection: Selection
    scaling: Scaling
    members: list[Member]
    shares: Floats  # the weight of each fit of each member, laid out (fit, output)
    overstatement: Floats  # the factor by which each output's held-out variance exceeds this list's
    uncertainties: list[Uncertainty]  # each member's
    linear_models: Floats  # each member's mean linearisation and then its draws, in the signals' own units
    stability: Stability
    ranges: Ranges  # of the standardised signals
    gaps: Ranges  # for each input, the widest stretch of its range in which it never was
    is_held_by_controller: bool  # the plant is not stable, and only feedback kept the record in its range

    @classmethod
    def of(cls, selection: Selection, scaling: Scaling, series: Series, feedback: Feedback) -> Self:
        scaled = series.scaled(scaling)
        structures = [member.structure for member in selection.members]
        voters, votes = _voters(selection)
        rows = np.flatnonzero(scaled.complete(*(structures[k].lags for k in voters)))
        rows = in_stretches(rows, REFIT.most_rows)
        lags = max(structure.lags.reach for structure in structures)
        with np.errstate(all="ignore"):  # some members diverge
            members = [member.refitted(scaled, rows) for member in selection.members]
            deviations = [member.deviations(scaled, rows, REFIT.draws) for member in members]
            linearised = [
                Linearisation.of(members[k], scaled, rows, list(each)) for k, each in enumerate(deviations)
            ]
            uncertainties = [Uncertainty.of(member, scaled, rows) for member in members]
            shares = _shares(members, selection, scaled)
            overstatement = _overstatement(members, shares, selection, scaled, rows)
            is_bounded, reached = probe_bounds(members[0], scaled, rows)
        centres, scales = (each[: series.output_count] for each in scaling)
        reached = (centres + scales * reached).squeeze()
        units = (scales[:, None] / scaling.scales)[:, :, None]
        stability = assess(
            [linearised[k] for k in voters],
            votes,
            one_step_rate=selection.one_step_rate,
            rows=len(rows),
            feedback=feedback,
            bounds=(is_bounded, reached),
        )
        return cls(
            is_held_by_controller=_is_held(stability, feedback),
            selection=selection,
            scaling=scaling,
            members=members,
            shares=shares,
            overstatement=overstatement,
            uncertainties=uncertainties,
            linear_models=np.array([each.models(lags) for each in linearised]) * units,
            stability=stability,
            ranges=Ranges.of(scaled.signals),
            gaps=_widest_gaps(scaled.inputs),
        )

    @property
    def reach(self) -> int:
        """The longest past that any member uses."""
        return max(member.structure.lags.reach for member in self.members)

    def run(self, series: Series, running: Flags) -> list[StudentT]:
        """A free run over each unbroken stretch of the `running` rows, from the measured outputs before it.

        A member that needs a longer past than there is joins later, from what the starter has predicted.
        """
        series, rows = self._apart(series, running)
        ages = steps_since(restarts_of(series, rows))
        with np.errstate(all="ignore"):
            started = self._started(series, rows)
            runs = [_member_runs(member, started, rows) for member in self.members]
            seen = Ranges._make(each[: series.output_count] for each in self.ranges)
            linear = runs[self.selection.linear][0]
            limits = Limits.of(seen, _or_started(linear, started, rows))
            shares, uncertainty = self._discounted(started, rows)
            mean, disagreement = blend(np.concatenate(runs), shares, limits, ages)
            # The held-out errors already hold the members' usual disagreement and uncertainty. The noise that
            # an integrator builds up does not.
            noise = self._noise(ages)
            share = 1.0 if self.stability.verdict == "marginal" else REFIT.noise_share
            variance = np.maximum(noise, share * noise + disagreement + uncertainty)
            variance += self._unseen_curvature(started, rows, linear)
            started.outputs[rows] = mean
            beyond = self._beyond(started)[rows]
            variance += np.where(np.isnan(mean), np.nan, (EXTRAPOLATION_SD * beyond[:, None]) ** 2)
            if self.is_held_by_controller:
                mean, variance = _towards_record(mean, variance)
        degrees_of_freedom = self.selection.errors.degrees_of_freedom
        return [
            StudentT(centre + scale * means, scale * np.sqrt(variances), degrees_of_freedom, beyond > 0)
            for centre, scale, means, variances in zip(*self.scaling, mean.T, variance.T, strict=False)
        ]

    def _beyond(self, series: Series) -> Floats:
        """How far each row's signals lie outside the range learned, in half ranges."""
        low, high = self.ranges
        excess = np.fmax(np.fmax(low - series.signals, series.signals - high), 0.0)
        return np.max(excess / np.where(high > low, (high - low) / 2, 1.0), axis=1)

    def _unseen_curvature(self, series: Series, rows: Ints, linear: Floats) -> Floats:
        """The variance from inputs that lie between the levels which the record held.

        A record of two levels cannot show whether an input acts through a curve. The deeper an input lies in
        such a gap, the more it may be off. The linear member, whose run is `linear`, carries that onward.
        """
        member = self.members[self.selection.linear]
        depths = np.fmax(np.minimum(series.inputs - self.gaps.low, self.gaps.high - series.inputs), 0.0)
        variance = np.zeros((len(rows), series.output_count))
        for position in np.flatnonzero(depths.any(axis=0)):
            moved = series._replace(signals=series.signals.copy())
            moved.inputs[:, position] += REFIT.curvature * depths[:, position]
            changes = _member_runs(member, moved, rows)[0] - linear
            variance += np.nan_to_num(changes).clip(-1.0, 1.0) ** 2
        return variance

    def linear_run(self, series: Series, running: Flags) -> Floats:
        """That of the best linear member alone, for comparison."""
        series, rows = self._apart(series, running)
        with np.errstate(all="ignore"):
            started = self._started(series, rows)
            run = _or_started(
                _member_runs(self.members[self.selection.linear], started, rows)[0], started, rows
            )
            centres, scales = (each[: series.output_count] for each in self.scaling)
            return centres + scales * run

    def _apart(self, series: Series, running: Flags) -> tuple[Series, Ints]:
        """Each run as a recording that begins with its measured starting rows; and the rows of the runs."""
        rows = np.flatnonzero(running)
        is_first = restarts_of(series, rows)
        firsts = rows[is_first]
        since_last_run = np.diff(rows, prepend=-1)[is_first] - 1
        before = np.minimum(
            np.clip(since_last_run, self.selection.order.reach, self.reach), series.ages()[firsts]
        )
        lengths = before + np.diff(np.flatnonzero(is_first), append=len(rows))
        starts = np.isin(np.arange(lengths.sum()), np.cumsum(lengths) - lengths)
        ages = steps_since(starts)
        signals = series.signals[np.repeat(firsts - before, lengths) + ages]
        return series._replace(signals=signals, starts=starts), np.flatnonzero(
            ages >= np.repeat(before, lengths)
        )

    def _started(self, series: Series, rows: Ints) -> Series:
        """Standardised, and with the starter's run in place of the outputs of `rows`."""
        started = series.scaled(self.scaling)
        started.outputs[rows] = 0.0
        runs = self.members[self.selection.starter].run(started, rows)
        started.outputs[rows] = np.nan_to_num(np.median(runs, axis=0)).clip(-ESCAPED, ESCAPED)
        return started

    def _noise(self, ages: Ints) -> Floats:
        stability = self.stability
        rate = {"marginal": 0.0, "chaotic": -math.inf}.get(stability.verdict, stability.rate)
        integrators = int(np.sum(np.abs(stability.mean_poles - 1) < REFIT.integrator_distance))
        return self.selection.errors.after(
            ages, max(rate, -50.0), integrators * (rate == 0), self.overstatement
        )

    def _discounted(self, series: Series, rows: Ints) -> tuple[Floats, Floats]:
        """Each fit's weight in each row; and the variance of the leader's run from the error in its own."""
        held_out = self.selection.comparison.model**2
        variances = []
        discounts = []
        for member, uncertainty in zip(self.members, self.uncertainties, strict=True):
            variances.append(run_variances(member, uncertainty.deviations, series, rows))
            discounts.append(uncertainty.discounts(member, variances[-1], held_out))
        shares = self.shares[:, None] * np.concatenate(discounts)
        leading = variances[0][0]
        if self.stability.verdict == "chaotic":  # its runs part, but no further than was measured
            return shares, np.zeros_like(leading)
        # Where a curved model is that sensitive, the first order says only that the output may be anywhere.
        return shares, leading if self.members[0].structure.is_linear else np.minimum(leading, 1.0)

    def state(self) -> State:
        return {
            "shares": self.shares,
            "overstatement": self.overstatement,
            "linear_models": self.linear_models,
            **nested("ranges", self.ranges.state()),
            **nested("gaps", self.gaps.state()),
            **numbered("members", [member.state() for member in self.members]),
            **numbered("uncertainties", [each.state() for each in self.uncertainties]),
            **nested("stability", self.stability.state()),
        }

    @classmethod
    def from_state(cls, state: State, selection: Selection, scaling: Scaling, feedback: Feedback) -> Self:
        stability = Stability.from_state(part("stability", state))
        return cls(
            is_held_by_controller=_is_held(stability, feedback),
            selection=selection,
            scaling=scaling,
            members=[Member.from_state(each) for each in parts("members", state)],
            shares=state["shares"],
            overstatement=state["overstatement"],
            uncertainties=[Uncertainty.from_state(each) for each in parts("uncertainties", state)],
            linear_models=state["linear_models"],
            stability=stability,
            ranges=Ranges.from_state(part("ranges", state)),
            gaps=Ranges(state.get("gaps.low", np.zeros(1)), state.get("gaps.high", np.zeros(1))),
        )


def _voters(selection: Selection) -> tuple[Ints, Floats]:
    """The members that can tell of the plant's poles, heaviest first, and their weights.

    A Wiener model has none, so the best linear member speaks for it.
    """
    weights = selection.weights.mean(axis=1)
    is_filtered = np.array([member.structure.is_filtered for member in selection.members])
    weights[selection.linear] += weights[is_filtered].sum()
    voters = np.argsort(-weights, kind="stable")
    voters = voters[~is_filtered[voters]]
    return voters, weights[voters]


def _widest_gaps(inputs: Floats) -> Ranges:
    levels = np.sort(inputs, axis=0)
    below = np.nan_to_num(np.diff(levels, axis=0)).argmax(axis=0)
    columns = np.arange(inputs.shape[1])
    return Ranges(levels[below, columns], levels[below + 1, columns])


def _shares(members: list[Member], selection: Selection, series: Series) -> Floats:
    bar = TRIAL.forgotten_gap + 2 * members[selection.linear].start_gaps(series)[0]
    shares = []
    for member, weights in zip(members, selection.weights, strict=True):
        trust = np.ones(len(member.fits))
        if member.structure.units:
            trust[member.start_gaps(series) > bar] = REFIT.stubborn_weight
        shares.append(np.outer(trust / len(trust), weights))
    return np.vstack(shares)


def _overstatement(
    members: list[Member], shares: Floats, selection: Selection, series: Series, rows: Ints
) -> Floats:
    """A network's held-out errors are of single fits, and too large for the average of its fits.

    Its errors on the record are too small. So for the networks' share, the geometric mean of the two is
    taken."""
    horizon, held_out, *_ = selection.comparison
    errors = np.concatenate([member.record_errors(series, rows, horizon) for member in members])
    errors = np.einsum(
        "fo,fro->ro", shares / shares.sum(axis=0), np.nan_to_num(errors).clip(-ESCAPED, ESCAPED)
    )
    ratio = held_out / (np.sqrt(np.mean(errors**2, axis=0)) + 1e-12)
    return np.clip(ratio, 1.0, REFIT.most_overstatement) ** selection.network_share


def _is_held(stability: Stability, feedback: Feedback) -> bool:
    return feedback.is_closed_loop and stability.rate >= 0


def _towards_record(mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """Without its controller such a plant runs away, and its errors with it.

    Where they are so large that even the direction is unknown, the record's mean is the better guess. The
    band still holds the run.
    """
    kept = np.where(mean**2 > REFIT.sure_direction**2 * variance, 1.0, 1 / np.maximum(variance, 1.0))
    return kept * mean, variance + ((1 - kept) * mean) ** 2


def _or_started(run: Floats, started: Series, rows: Ints) -> Floats:
    """`run`, with the starter's before it joins."""
    return np.where(np.isnan(run), started.outputs[rows], run)


def _member_runs(member: Member, series: Series, rows: Ints) -> Floats:
    """Laid out (fit, row, output), with NaN where the member's lags are not there."""
    is_joined = series.complete(member.structure.lags)[rows]
    runs = np.full((len(member.fits), len(rows), series.output_count), np.nan)
    runs[:, is_joined] = member.run(series, rows[is_joined])
    return runs
