"""The search for a plant's list: every candidate runs on stretches that it was not fitted to."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.ranges import Ranges
from prequential_cli.core.state import State, nested, numbered, part, parts
from prequential_cli.core.weighting import weights_from_losses
from prequential_cli.dynamics.bands import HeldOutErrors
from prequential_cli.dynamics.blending import Limits, blend
from prequential_cli.dynamics.candidates import CANDIDATES, Spaces, recipes
from prequential_cli.dynamics.estimation import memory
from prequential_cli.dynamics.linearised import Linearisation
from prequential_cli.dynamics.member import Member, folds
from prequential_cli.dynamics.runs import in_stretches
from prequential_cli.dynamics.series import Lags, Series
from prequential_cli.dynamics.structure import Recipe


@dataclass(frozen=True)
class Weighing:
    """How candidates are admitted and weighted. Errors are in SDs of the output."""

    most_rows: int = 4000
    kept_share: float = 0.7
    """A lag space is tried only if it leaves this share of the chosen space's rows complete."""
    errors_per_weight: float = 2.5
    most_weights: int = 200
    horizons: tuple[int, ...] = (64, 256)
    """Of the held-out runs. A member's loss is its mean log RMSE over these and the folds."""
    in_sample_share: float = 0.25
    """Of the loss that comes from runs over all the rows. A regime that the record shows only once cannot be
    learned when it is held out, but is in the end (compare Efron's .632 estimator)."""
    rate: float = 0.8
    """A weight is the RMSE to the power of minus this times the root of the number of independent errors."""
    rate_limits: tuple[float, float] = (6.0, 50.0)
    size_cost: float = 0.25
    """Added to the loss for each weight per row, so that the simpler of two equals prevails."""
    handicap: float = 1.0
    """Off the log weight of a polynomial, whose products were chosen on the held-out rows too, and of a model
    that was fitted only one step ahead, which does worse on new inputs than its held-out runs suggest."""
    integrator_handicap: float = 2.0
    """And off a driven integrator's: where a slow pole fits as well, a ramp is the worse mistake."""
    worst: float = 100.0
    """Errors are capped, so that one run that escapes does not outweigh all else."""
    loop_size_cost: float = 1.0
    """Under feedback the inputs hold the noise, and a wrong model can have the better run. A weight is then the
    held-out likelihood of the one-step errors, less this much of its logarithm for each weight."""
    loop_handicaps: float = 4.0
    """The handicaps count this many times there: one-step errors tell little of where a run ends."""
    loop_divergence: float = 3.0
    """There a member drops out if its run's RMSE is this many times the median linear member's, which diverges
    too if the plant is unstable."""
    quiet_loop: float = 0.15
    """If the likeliest member runs within this RMSE, there was little noise to react to, and runs can judge."""
    adequate: float = 0.25
    """The plant's order is the smallest on which some member has this share of the best one's weight."""
    exact: float = 1e-6
    least_weight: float = 0.03
    """Of the best member's."""
    most_members: int = 8
    drift_rate: float = 3.0
    """The rate is this many times higher between a member and the same with a level that drifts: they differ in
    nothing else, so a small gain is no chance."""
    drift_handicap: float = 1.0
    phases: int = 8
    """Sets of starting rows, from which the growth of the list's error is measured."""


WEIGHING = Weighing()


class Comparison(NamedTuple):
    """The RMSE of each output in held-out free runs of up to `horizon` steps."""

    horizon: int
    model: Floats
    linear: Floats  # the best linear member's
    constant: Floats


class Selection(NamedTuple):
    """The members that earned weight, each with its folds' fits, and two that are kept in any case."""

    members: list[Member]
    weights: Floats  # laid out (member, output)
    order: Lags  # the fewest lags that the plant seems to need
    starter: int  # the best member on those, which can begin wherever a run can
    linear: int  # the best linear member, for comparison
    tried: int
    one_step_rate: float  # the log modulus of the largest pole of the linear model that best predicts a step
    errors: HeldOutErrors
    comparison: Comparison

    @property
    def network_share(self) -> Floats:
        return self.weights[[member.structure.units > 0 for member in self.members]].sum(axis=0)

    def state(self) -> State:
        own = {
            "weights": self.weights,
            "order": str(self.order),
            "starter": self.starter,
            "linear": self.linear,
            "tried": self.tried,
            "one_step_rate": self.one_step_rate,
        }
        rmse = {
            "horizon": self.comparison.horizon,
            "model": self.comparison.model,
            "linear": self.comparison.linear,
            "constant": self.comparison.constant,
        }
        members = numbered("members", [member.state() for member in self.members])
        return own | members | nested("errors", self.errors.state()) | nested("rmse", rmse)

    @classmethod
    def from_state(cls, state: State) -> Self:
        rmse = part("rmse", state)
        members = [Member.from_state(each) for each in parts("members", state)]
        return cls(
            members=members,
            weights=state["weights"],
            order=Lags.parse(str(state["order"]), len(members[0].structure.lags.inputs)),
            starter=int(state["starter"]),
            linear=int(state["linear"]),
            tried=int(state["tried"]),
            one_step_rate=float(state["one_step_rate"]),
            errors=HeldOutErrors.from_state(part("errors", state)),
            comparison=Comparison(int(rmse["horizon"]), rmse["model"], rmse["linear"], rmse["constant"]),
        )


def select_members(series: Series, spaces: Spaces, *, is_closed_loop: bool) -> Selection:
    """Fit and weigh the candidates on the standardised `series`."""
    constant, least_squares, *others = recipes(spaces, is_closed_loop=is_closed_loop)
    usable = np.count_nonzero(series.complete(spaces.chosen))
    admitted = [constant, least_squares, *(each for each in others if _is_admitted(each, series, usable))]
    rows = np.flatnonzero(series.complete(*{recipe.lags for recipe in admitted}))
    rows = in_stretches(rows, WEIGHING.most_rows)
    with np.errstate(all="ignore"):  # some candidates diverge
        members = [Member.for_each_fold(recipe, series, rows) for recipe in admitted]
        entries = [_Entry(member, series, rows) for member in members if member]
        losses = _loop_losses(entries) if is_closed_loop else _open_losses(entries)
        return _selection(entries, losses, spaces.orders())


def _is_admitted(recipe: Recipe, series: Series, usable: int) -> bool:
    outputs = series.output_count
    width = len(recipe.lags.columns(outputs)) + outputs * recipe.noise_lags + 1
    weights = outputs * (width + recipe.products + recipe.units) + recipe.units * width
    rows = np.count_nonzero(series.complete(recipe.lags))
    is_small = weights <= min(WEIGHING.most_weights, outputs * rows / WEIGHING.errors_per_weight)
    return is_small and rows >= WEIGHING.kept_share * usable


class _Entry:
    """A member on its held-out stretches."""

    def __init__(self, member: Member, series: Series, rows: Ints) -> None:
        self.member = member
        self.series = series
        self.rows = rows
        self.held_out = member.held_out_runs(series, rows)
        self.horizons = WEIGHING.horizons if series.input_count else (1, *CANDIDATES.undriven_horizons)
        self.is_linear = member.structure.is_linear and member.horizon > 0

    def errors(self, horizon: int, *, phase: int = 0) -> Floats:
        return self.member.free_run_errors(self.held_out, horizon, phase=phase)

    def run_loss(self) -> Floats:
        log_rmse = np.mean([_log_rmse(self.errors(horizon)) for horizon in self.horizons], axis=0)
        return log_rmse + WEIGHING.size_cost * self._size()

    def whole_record_loss(self) -> Floats:
        """The log RMSE of the best fit over all the rows."""
        errors = self.member.record_errors(self.series, self.rows, self.horizons[-1])
        return np.log(np.min(np.mean(_capped(errors) ** 2, axis=1), axis=0) + WEIGHING.exact**2) / 2

    def longest_run_loss(self) -> Floats:
        """Of the worst fit, in one run over all the rows."""
        errors = self.series.outputs[self.rows] - self.member.run(self.series, self.rows)
        return np.max([_log_rmse(each) for each in errors], axis=0)

    def one_step_loss(self) -> Floats:
        return _log_rmse(self.member.one_step_errors(self.held_out)) + WEIGHING.loop_size_cost * self._size()

    def _size(self) -> float:
        return self.member.structure.weight_count / (len(self.rows) * self.series.output_count)

    def handicap(self) -> float:
        structure = self.member.structure
        is_favoured = len(structure.products) > 0 or self.member.horizon == 1
        can_ramp = structure.integrates and self.series.input_count > 0
        return WEIGHING.handicap * is_favoured + WEIGHING.integrator_handicap * can_ramp

    def following_level(self, weight: Floats | float) -> "_Entry":
        return _Entry(self.member.following_level(self.series, self.rows, weight), self.series, self.rows)


def _open_losses(entries: list[_Entry]) -> Floats:
    """Minus the log weights, laid out (entry, output). The best entries are replaced, to follow any drift."""
    losses = np.array([entry.run_loss() for entry in entries])
    in_sample = WEIGHING.in_sample_share * (
        np.array([entry.whole_record_loss() for entry in entries]) - losses
    )
    best, *_ = ranked = np.argsort((losses + in_sample).mean(axis=1))
    errors = _capped(entries[best].errors(entries[best].horizons[0]))
    rate = np.clip(WEIGHING.rate * (len(errors) / memory(errors, len(errors))) ** 0.5, *WEIGHING.rate_limits)
    for position in ranked[: 2 * WEIGHING.most_members]:
        entry = entries[position]
        if entry.series.input_count and not entry.member.structure.integrates:
            both = np.column_stack([entry.following_level(1.0).run_loss(), losses[position]])
            both = WEIGHING.drift_rate * rate * both + [WEIGHING.drift_handicap, 0.0]
            shares = weights_from_losses(both, least=WEIGHING.least_weight)
            entries[position] = entry.following_level(shares[:, 0])
            losses[position] = entries[position].run_loss()
    return rate * (losses + in_sample) + np.array([[entry.handicap()] for entry in entries])


def _loop_losses(entries: list[_Entry]) -> Floats:
    """Minus the log weights under feedback."""
    runs = np.array([entry.longest_run_loss() for entry in entries])
    usual = np.median(runs[[entry.is_linear for entry in entries]], axis=0)
    losses = np.array([len(entry.rows) * entry.one_step_loss() + WEIGHING.loop_handicaps * entry.handicap() for entry in entries])
    losses[runs > usual + math.log(WEIGHING.loop_divergence)] = np.inf
    is_quiet = (entries[losses.mean(axis=1).argmin()].run_loss() < math.log(WEIGHING.quiet_loop)).all()
    return _open_losses(entries) if is_quiet else losses


def _selection(entries: list[_Entry], losses: Floats, orders: list[Lags]) -> Selection:
    is_among_best = np.argsort(np.argsort(losses, axis=0), axis=0) < WEIGHING.most_members
    weights = weights_from_losses(np.where(is_among_best, losses, np.inf).T, least=WEIGHING.least_weight).T
    ranked = np.argsort(losses.mean(axis=1), kind="stable")
    on_each = [[k for k in ranked if entries[k].member.structure.lags == lags.as_set()] for lags in orders]
    bar = losses.min(axis=0) - math.log(WEIGHING.adequate)
    place = next((at for at, found in enumerate(on_each) if found and (losses[found[0]] < bar).all()), -1)
    starter = on_each[place][0]
    linear = next(k for k in ranked if entries[k].is_linear)
    weighted = [k for k in ranked if weights[k].any()]
    kept = sorted({*weighted, starter, linear}, key=lambda k: (-weights[k].sum(), k))

    series, rows, constant = entries[0].series, entries[0].rows, entries[0]

    def blended(horizon: int, phase: int = 0) -> tuple[Floats, Ints]:
        """The list's held-out errors, and their ages."""
        runs = series.outputs[rows] - np.array([entries[k].errors(horizon, phase=phase) for k in kept])
        limits = Limits.of(
            Ranges.of(series.outputs), series.outputs[rows] - entries[linear].errors(horizon, phase=phase)
        )
        ages = np.concatenate([each.cut(horizon, phase=phase).ages() for each in constant.held_out])
        return series.outputs[rows] - blend(runs, weights[kept], limits).mean, ages

    longest = max(len(rows) // (2 * len(constant.held_out)), 1)
    by_phase = [
        blended(longest, phase)
        for phase in np.unique(np.arange(WEIGHING.phases) * longest // WEIGHING.phases)
    ]
    horizon = min(constant.horizons[-1], len(constant.held_out[0].targets))
    compared = [blended(horizon)[0], entries[linear].errors(horizon), constant.errors(horizon)]
    least_squares = [entry for entry in entries if entry.is_linear and entry.member.horizon == 1]
    predictor = min(least_squares, key=lambda entry: entry.one_step_loss().mean()).member
    return Selection(
        members=[entries[k].member for k in kept],
        weights=weights[kept],
        order=orders[place],
        starter=kept.index(starter),
        linear=kept.index(linear),
        tried=len(entries),
        one_step_rate=Linearisation.of(predictor.refitted(series, rows), series, rows).rate,
        errors=HeldOutErrors.of(*map(np.concatenate, zip(*by_phase, strict=True)), len(rows)),
        comparison=Comparison(horizon, *np.sqrt(np.mean(_capped(np.array(compared)) ** 2, axis=1))),
    )


def _log_rmse(errors: Floats) -> Floats:
    """For each output, its mean over the folds."""
    squares = _capped(errors) ** 2 + WEIGHING.exact**2
    return np.mean([np.log(squares[held].mean(axis=0)) for held in folds(len(errors))], axis=0) / 2


def _capped(errors: Floats) -> Floats:
    return np.nan_to_num(errors, nan=WEIGHING.worst).clip(-WEIGHING.worst, WEIGHING.worst)
