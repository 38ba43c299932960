"""One member of a plant's list, and how it is tried on stretches that it was not fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.state import State, nested, part
from prequential_cli.dynamics.estimation import Problem, first_weights
from prequential_cli.dynamics.network import run_errors
from prequential_cli.dynamics.runs import Runs, in_stretches
from prequential_cli.dynamics.series import Series
from prequential_cli.dynamics.structure import Recipe, Structure


@dataclass(frozen=True)
class Trial:
    """The settings of cross-validation and of the last fit."""

    folds: int = 4
    product_rows: int = 2000
    """On which the products are chosen."""
    refit_iterations: int = 10
    soundness: float = 3.0
    """A network is left out if its RMSE is over this many times that of the best of its fellows."""
    forgetting_steps: int = 500
    steady_inputs: tuple[float, ...] = (0.15, 0.5, 0.85)
    """The length, and the inputs' quantiles, of the runs that show whether a model forgets its start."""
    forgotten_gap: float = 0.3
    """It has, if runs from opposite starts end within this many SDs."""
    level_share: float = 0.125
    """The share of the record, at its end, from which a drifting level is taken."""


TRIAL = Trial()


@dataclass(frozen=True, eq=False)
class Member:
    """A structure with one or more sets of weights, whose runs are averaged. Signals are standardised."""

    structure: Structure
    fits: Floats  # a set of weights in each row
    levels: Floats  # for each, how far each output has drifted from it
    horizon: int  # of the runs that it was last fitted to: 1 for one step, and 0 if it is not fitted
    unit_sd: float
    level_weight: Floats | float = 0.0  # the share of each output's recent mean error that is its level

    @classmethod
    def for_each_fold(cls, recipe: Recipe, series: Series, rows: Ints) -> Self | None:
        """With weights for each fold of `rows`, fitted to the other folds. None if no product is of use."""
        structure = Structure.of(recipe, series, rows)
        runs = structure.runs(series, rows)
        if recipe.products:
            sample = runs.taken(in_stretches(np.arange(len(rows)), TRIAL.product_rows))
            structure = structure.with_products(sample, recipe.products)
            if structure.is_linear:
                return None
        fits = np.zeros((len(held_out := folds(len(rows))), structure.weight_count))
        for fold, held in enumerate(held_out if recipe.horizons else []):
            kept = runs.taken(np.delete(np.arange(len(rows)), held))
            fits[fold] = first_weights(structure, kept, recipe, seed=fold)
            for horizon in recipe.horizons:
                problem = Problem.of(structure, kept, horizon, recipe.unit_sd, phase=_phase(fold, horizon))
                fits[fold] = problem.descend(fits[fold])
        levels = np.zeros((len(fits), series.output_count))
        return cls(structure, fits, levels, max(recipe.horizons, default=0), recipe.unit_sd)

    def following_level(self, series: Series, rows: Ints, weight: Floats | float) -> Self:
        """The same, with each fold's level taken from the rows just before it, or else just after."""
        span = _level_span(rows)
        edges = [max(held[0], span) if held[0] else len(held) + span for held in folds(len(rows))]
        levels = [
            self._level(fit, series, rows[:edge], span) for fit, edge in zip(self.fits, edges, strict=True)
        ]
        return replace(self, levels=weight * np.array(levels), level_weight=weight)

    def held_out_runs(self, series: Series, rows: Ints) -> list[Runs]:
        """Each fold, as its own set of weights sees it."""
        return [self.runs(fold, series, rows[held]) for fold, held in enumerate(folds(len(rows)))]

    def free_run_errors(self, held_out: list[Runs], horizon: int, *, phase: int = 0) -> Floats:
        cuts = (runs.cut(horizon, phase=phase) for runs in held_out)
        return np.vstack([*map(partial(run_errors, self.structure.running), self.fits, cuts)])

    def one_step_errors(self, held_out: list[Runs]) -> Floats:
        return np.vstack([*map(partial(run_errors, self.structure.predicting), self.fits, held_out)])

    def refitted(self, series: Series, rows: Ints) -> Self:
        """Fitted to all of `rows`. Only networks keep several sets of weights: they find different minima."""
        runs = self.structure.runs(series, rows)
        starts = self._sound(list(self.fits), runs)
        fits = starts[: None if self.structure.units else 1]
        if self.horizon:
            fits = [self.problem(runs, k).descend(fit, TRIAL.refit_iterations) for k, fit in enumerate(fits)]
        if self.horizon > 1 and not self.structure.units and not self._forget(fits, series).all():
            # A spare pole can follow the record's drift out of the unit circle. That is not what was tried.
            forget = self._forget(starts, series)
            fits = [starts[forget.argmax()]] if forget.mean() > 0.5 else fits
        fits = self._sound(fits, runs, within=TRIAL.soundness)
        levels = np.zeros((len(fits), series.output_count))
        if np.any(self.level_weight):
            levels[:] = [self._level(fit, series, rows, _level_span(rows)) for fit in fits]
        return replace(self, fits=np.array(fits), levels=self.level_weight * levels)

    def _forget(self, fits: list[Floats], series: Series) -> Flags:
        """Whether the runs of each of `fits` forget where they began."""
        trial = replace(self, fits=np.array(fits), levels=np.zeros((len(fits), series.output_count)))
        return trial.start_gaps(series) < TRIAL.forgotten_gap

    def _sound(self, fits: list[Floats], runs: Runs, *, within: float = np.inf) -> list[Floats]:
        """Best first, and only those whose RMSE on `runs` is `within` some times the best's."""
        problem = self.problem(runs)
        rmse = np.nan_to_num([np.linalg.norm(problem.errors(fit)) for fit in fits], nan=1e100, posinf=1e100)
        return [fits[k] for k in np.argsort(rmse, kind="stable") if not rmse[k] > within * rmse.min()]

    def problem(self, runs: Runs, fold: int = 0) -> Problem:
        horizon = max(self.horizon, 1)
        return Problem.of(self.structure, runs, horizon, self.unit_sd, phase=_phase(fold, horizon))

    def deviations(self, series: Series, rows: Ints, count: int, *, fit: int = 0) -> Floats:
        """Draws of the error in one set of weights, which was fitted to `rows`."""
        if not self.horizon:
            return np.zeros((count, self.structure.weight_count))
        return self.problem(self.structure.runs(series, rows)).deviations(self.fits[fit], count)

    def runs(self, fit: int, series: Series, rows: Ints) -> Runs:
        """`rows` as one of the fits sees them, with its level taken off."""
        return self.structure.levelled(self.structure.runs(series, rows), self.levels[fit])

    def runs_of_all(self, series: Series, rows: Ints) -> Iterator[Runs]:
        """The same for each fit in turn."""
        return map(partial(self.structure.levelled, self.structure.runs(series, rows)), self.levels)

    def run(self, series: Series, rows: Ints) -> Floats:
        """The free runs over `rows`, laid out (fit, row, output)."""
        errors = map(partial(run_errors, self.structure.running), self.fits, self.runs_of_all(series, rows))
        return series.outputs[rows] - np.array(list(errors))

    def record_errors(self, series: Series, rows: Ints, horizon: int) -> Floats:
        """Of runs of `horizon` steps over all of `rows`, laid out (fit, row, output)."""
        runs = (each.cut(horizon) for each in self.runs_of_all(series, rows))
        return np.array([*map(partial(run_errors, self.structure.running), self.fits, runs)])

    def start_gaps(self, series: Series) -> Floats:
        """For each fit, how far apart runs from the highest and lowest outputs end, under steady inputs."""
        reach = self.structure.lags.reach
        rows = np.arange(reach, reach + TRIAL.forgetting_steps)
        gaps = []
        for inputs in np.nanquantile(series.signals, TRIAL.steady_inputs, axis=0)[:, series.output_count :]:
            ends = []
            for outputs in (np.nanmin(series.outputs, axis=0), np.nanmax(series.outputs, axis=0)):
                signals = np.tile(np.append(outputs, inputs), (rows[-1] + 1, 1))
                ends.append(
                    self.run(Series(signals, np.arange(len(signals)) == 0, len(outputs)), rows)[:, -1]
                )
            gaps.append(np.nan_to_num(np.abs(ends[1] - ends[0]), nan=np.inf).max(axis=1))
        return np.max(gaps, axis=0)

    def _level(self, fit: Floats, series: Series, rows: Ints, span: int) -> Floats:
        """The mean error over the last `span` of `rows`, of runs that began well before them."""
        runs = self.structure.runs(series, rows[-2 * span :])
        errors = run_errors(self.structure.running, fit, runs)
        return np.nan_to_num(errors[-span:].mean(axis=0)).clip(-1e3, 1e3)

    def state(self) -> State:
        return nested("structure", self.structure.state()) | {
            "fits": self.fits,
            "levels": self.levels,
            "horizon": self.horizon,
            "unit_sd": self.unit_sd,
            "level_weight": self.level_weight,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            structure=Structure.from_state(part("structure", state)),
            fits=np.array(state["fits"]),
            levels=state["levels"],
            horizon=int(state["horizon"]),
            unit_sd=float(state["unit_sd"]),
            level_weight=state["level_weight"],
        )


def folds(rows: int) -> list[Ints]:
    """The stretches that are held out in turn."""
    return np.array_split(np.arange(rows), min(TRIAL.folds, rows))


def _phase(fold: int, horizon: int) -> int:
    """Each fold's runs start at other rows, so that the noise in the starting values averages out."""
    return fold * horizon // TRIAL.folds


def _level_span(rows: Ints) -> int:
    return max(int(TRIAL.level_share * len(rows)), 1)
