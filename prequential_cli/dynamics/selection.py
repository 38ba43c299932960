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
from prequential_cli.dynamics.candidates import Spaces, recipes
from prequential_cli.dynamics.linearised import Linearisation
from prequential_cli.dynamics.member import Member, folds
from prequential_cli.dynamics.runs import in_stretches
from prequential_cli.dynamics.series import Lags, Series
from prequential_cli.dynamics.structure import Recipe
from prequential_cli.dynamics.weighing import Entry, capped, losses_of


@dataclass(frozen=True)
class Selecting:
    """Which candidates are tried, and which are kept."""

    most_rows: int = 4000
    kept_share: float = 0.7
    """A lag space is tried only if it leaves this share of the chosen space's rows complete."""
    windowed_share: float = 0.6
    """Of each fold, the rows that must have a Wiener model's window. The others are not held against it."""
    errors_per_weight: float = 2.5
    most_weights: int = 200
    least_weight: float = 0.03
    """Of the best member's."""
    most_members: int = 8
    adequate: float = 0.25
    """The plant's order is the smallest on which some member has this share of the best one's weight."""
    phases: int = 8
    """Sets of starting rows, from which the growth of the list's error is measured."""


SELECTING = Selecting()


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
    usable = int(series.complete(spaces.chosen).sum())
    admitted = [constant, least_squares, *(each for each in others if _is_admitted(each, series, usable))]
    rows = np.flatnonzero(series.complete(*{recipe.lags for recipe in admitted if not recipe.filters}))
    rows = in_stretches(rows, SELECTING.most_rows)
    admitted = [recipe for recipe in admitted if _can_be_judged(recipe, series, rows)]
    with np.errstate(all="ignore"):  # some candidates diverge
        members = [Member.for_each_fold(recipe, series, rows) for recipe in admitted]
        entries = [Entry(member, series, rows) for member in members if member]
        return _selection(*losses_of(entries, is_closed_loop=is_closed_loop), spaces.orders())


def _is_admitted(recipe: Recipe, series: Series, usable: int) -> bool:
    outputs = series.output_count
    regressors = recipe.filters * series.input_count or len(recipe.lags.columns(outputs))
    width = regressors + outputs * recipe.noise_lags + 1
    weights = outputs * (width + recipe.products + recipe.units) + recipe.units * width
    rows = int(series.complete(recipe.lags).sum())
    is_small = weights <= min(SELECTING.most_weights, outputs * rows / SELECTING.errors_per_weight)
    return is_small and rows >= SELECTING.kept_share * usable


def _can_be_judged(recipe: Recipe, series: Series, rows: Ints) -> bool:
    if not recipe.filters:
        return True
    has_window = series.complete(recipe.lags)[rows]
    return all(has_window[held].mean() >= SELECTING.windowed_share for held in folds(len(rows)))


def _selection(entries: list[Entry], losses: Floats, orders: list[Lags]) -> Selection:
    is_among_best = np.argsort(np.argsort(losses, axis=0), axis=0) < SELECTING.most_members
    weights = weights_from_losses(np.where(is_among_best, losses, np.inf).T, least=SELECTING.least_weight).T
    ranked = np.argsort(losses.mean(axis=1), kind="stable")
    on_each = [[k for k in ranked if entries[k].member.structure.lags == lags.as_set()] for lags in orders]
    bar = losses.min(axis=0) - math.log(SELECTING.adequate)
    place = next((at for at, found in enumerate(on_each) if found and (losses[found[0]] < bar).all()), -1)
    starter = on_each[place][0]
    linear = next(k for k in ranked if entries[k].is_linear)
    kept = sorted(
        {*np.flatnonzero(weights.any(axis=1)), starter, linear}, key=lambda k: (-weights[k].sum(), k)
    )

    constant = entries[0]
    series = constant.series
    rows = constant.rows

    def blended(horizon: int, phase: int = 0) -> tuple[Floats, Ints]:
        """The list's held-out errors, and their ages."""
        runs = series.outputs[rows] - np.array([entries[k].errors(horizon, phase=phase) for k in kept])
        limits = Limits.of(Ranges.of(series.outputs), runs[kept.index(linear)])
        ages = np.concatenate([each.cut(horizon, phase=phase).ages() for each in constant.held_out])
        return series.outputs[rows] - blend(runs, weights[kept, None], limits, ages).mean, ages

    longest = max(len(rows) // (2 * len(constant.held_out)), 1)
    by_phase = [
        blended(longest, phase)
        for phase in np.unique(np.arange(SELECTING.phases) * longest // SELECTING.phases)
    ]
    errors, ages = map(np.concatenate, zip(*by_phase, strict=True))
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
        errors=HeldOutErrors.of(errors, ages, len(rows)),
        comparison=Comparison(horizon, *np.sqrt(np.mean(capped(np.array(compared)) ** 2, axis=1))),
    )
