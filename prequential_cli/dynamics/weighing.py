"""The losses by which the candidates for a plant's list are weighted. Errors are in SDs of the output."""

import math
from dataclasses import dataclass

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.weighting import weights_from_losses
from prequential_cli.dynamics.candidates import CANDIDATES
from prequential_cli.dynamics.estimation import memory
from prequential_cli.dynamics.member import Member, folds
from prequential_cli.dynamics.series import Series


@dataclass(frozen=True)
class Weighing:
    """A loss is minus a log weight. It comes from free runs or, where they cannot judge, from single
    steps."""

    horizons: tuple[int, ...] = (64, 256)
    """Of the held-out runs, whose log RMSE is averaged over these and the folds."""
    in_sample_share: float = 0.25
    """Of that, the share from runs over all the rows. A regime that the record shows only once cannot be
    learned when it is held out, but is in the end (compare Efron's .632 estimator)."""
    rate: float = 0.8
    """A weight is the RMSE to the power of minus this times the root of the number of independent errors."""
    rate_limits: tuple[float, float] = (6.0, 50.0)
    size_cost: float = 0.25
    """Added to the log RMSE for each weight per row, so that the simpler of two equals prevails."""
    handicap: float = 1.0
    """Added to the loss of a polynomial, whose products were chosen on the held-out rows too, and of a model
    that was fitted only one step ahead, which does worse on new inputs than its held-out runs suggest."""
    integrator_handicap: float = 2.0
    """And to a driven integrator's: where a slow pole fits as well, a ramp is the worse mistake."""
    drift_tried: int = 16
    drift_rate: float = 3.0
    drift_handicap: float = 1.0
    """The best few are also tried with a level that drifts. The two differ in nothing else, so a small gain
    is no chance, and the rate between them is this many times higher."""
    least_gain: float = 0.1
    """Runs cannot judge if none has a log RMSE this far below a constant's."""
    noisy_loop: float = 0.6
    loop_rate: float = 200.0
    """Under feedback the inputs hold the noise, and a wrong model can have the better run. The likeliest
    member's run shows how much noise there was to react to. Over the first RMSE, runs cannot judge. Below it,
    the one-step log RMSE counts too, at the second rate times that run's mean square."""
    one_step_size_cost: float = 1.0
    one_step_handicaps: float = 4.0
    """Where runs cannot judge, the loss is minus the held-out log likelihood, with this cost for each weight,
    and with the handicaps this many times over: single steps tell little of where a run ends."""
    divergence: float = 3.0
    """A member still drops out if its run's RMSE is this many times the median linear member's, which
    diverges too if the plant is unstable."""
    worst: float = 100.0
    """Errors are capped, so that one run that escapes does not outweigh all else."""
    exact: float = 1e-6


WEIGHING = Weighing()


class Entry:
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
        return np.log(np.min(np.mean(capped(errors) ** 2, axis=1), axis=0) + WEIGHING.exact**2) / 2

    def longest_run_loss(self) -> Floats:
        """Of the worst fit, in one run over all the rows."""
        errors = self.series.outputs[self.rows] - self.member.run(self.series, self.rows)
        return np.max([_log_rmse(each) for each in errors], axis=0)

    def one_step_loss(self) -> Floats:
        return (
            _log_rmse(self.member.one_step_errors(self.held_out)) + WEIGHING.one_step_size_cost * self._size()
        )

    def _size(self) -> float:
        return self.member.structure.weight_count / (len(self.rows) * self.series.output_count)

    def handicap(self) -> float:
        structure = self.member.structure
        is_favoured = len(structure.products) > 0 or self.member.horizon == 1
        can_ramp = structure.integrates and self.series.input_count > 0
        return WEIGHING.handicap * is_favoured + WEIGHING.integrator_handicap * can_ramp

    def following_level(self, weight: Floats | float) -> "Entry":
        return Entry(self.member.following_level(self.series, self.rows, weight), self.series, self.rows)


def losses_of(entries: list[Entry], *, is_closed_loop: bool) -> tuple[list[Entry], Floats]:
    """The entries, some now with a drifting level, and their losses. The constant comes first."""
    runs = np.array([entry.run_loss() for entry in entries])
    if is_closed_loop:
        losses = _one_step_losses(entries)
        noise = math.exp(runs[losses.mean(axis=1).argmin()].max())
        if noise > WEIGHING.noisy_loop:
            return entries, losses
        entries, run_losses = _run_losses(list(entries), runs)
        return entries, run_losses + WEIGHING.loop_rate * noise**2 * losses / len(entries[0].rows)
    if (runs.min(axis=0) > runs[0] - WEIGHING.least_gain).all():
        return entries, _one_step_losses(entries)
    return _run_losses(list(entries), runs)


def _run_losses(entries: list[Entry], held_out: Floats) -> tuple[list[Entry], Floats]:
    whole = np.array([entry.whole_record_loss() for entry in entries])
    in_sample = WEIGHING.in_sample_share * (whole - held_out)
    ranked = np.argsort((held_out + in_sample).mean(axis=1))
    errors = capped(entries[ranked[0]].errors(WEIGHING.horizons[0]))
    rate = np.clip(WEIGHING.rate * (len(errors) / memory(errors, len(errors))) ** 0.5, *WEIGHING.rate_limits)
    for position in ranked[: WEIGHING.drift_tried]:
        entry = entries[position]
        if entry.series.input_count and not entry.member.structure.integrates:
            both = np.column_stack([entry.following_level(1.0).run_loss(), held_out[position]])
            shares = weights_from_losses(WEIGHING.drift_rate * rate * both + [WEIGHING.drift_handicap, 0.0])
            entries[position] = entry.following_level(shares[:, 0])
            held_out[position] = entries[position].run_loss()
    return entries, rate * (held_out + in_sample) + [[entry.handicap()] for entry in entries]


def _one_step_losses(entries: list[Entry]) -> Floats:
    runs = np.array([entry.longest_run_loss() for entry in entries])
    usual = np.median(runs[[entry.is_linear for entry in entries]], axis=0)
    losses = [
        len(each.rows) * each.one_step_loss() + WEIGHING.one_step_handicaps * each.handicap()
        for each in entries
    ]
    return np.where(runs > usual + math.log(WEIGHING.divergence), np.inf, losses)


def _log_rmse(errors: Floats) -> Floats:
    """For each output, its mean over the folds."""
    squares = capped(errors) ** 2 + WEIGHING.exact**2
    return np.mean([np.log(squares[held].mean(axis=0)) for held in folds(len(errors))], axis=0) / 2


def capped(errors: Floats) -> Floats:
    return np.nan_to_num(errors, nan=WEIGHING.worst).clip(-WEIGHING.worst, WEIGHING.worst)
