"""Which model to run freely.

A model fitted one step ahead leans on the measured outputs, and can be poor without them. So it competes with
a committee of networks fitted to their free runs, on stretches of the record that each has not seen. Unless
it is beaten there, the one-step model is the one that runs.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.dynamics.drift import drifted_level
from prequential_cli.dynamics.network import Family, fit_network, network_errors, weighted_sum
from prequential_cli.dynamics.runs import Runs
from prequential_cli.dynamics.simulator import Simulator, Units, capped
from prequential_cli.learning.adaptive.selection import QUICK, Rows, select
from prequential_cli.learning.adaptive.surface import Surface

_FAMILIES = (
    Family(0, (16,)),
    Family(4, (8, 64), 100.0, 300.0),
    Family(4, (8, 64), 20.0, 300.0),
    Family(4, (32, 128), 20.0, 300.0),
    Family(6, (8, 32), 5.0, 100.0),
    Family(3, (8, 64, 256), 1.0, 100.0),
)
_HORIZONS = (16, 64, 256)
_UNDRIVEN_HORIZONS = (4, 12)  # with no input to follow, a long run tells only of the mean
_FOLDS = 5
_FEWEST_ROWS, _MOST_ROWS = 50, 5000
_MOST_NETWORK_REGRESSORS = 40
_EXACT = 1e-4  # of the output's SD
_CLEAR_GAIN = 0.01  # in log RMSE
_SHARPNESS = 8.0  # a family's weight is its RMSE to the power of minus this


class Choice(NamedTuple):
    simulator: Simulator
    optimism: float  # how many times larger its errors were on rows that it had not seen


class _Entry(NamedTuple):
    """Networks with their shares, and their held-out errors by horizon and row."""

    networks: list[Floats]
    shares: Floats
    errors: Floats


def choose_simulator(surface: Surface, all_runs: Runs) -> Choice:
    runs = all_runs.at_most(_MOST_ROWS)
    simulator, size = Simulator.of(surface, Units.of(runs)), runs.regressors.shape[1]
    is_driven = size > runs.output_lags
    trial = _Trial(runs, simulator.units, _HORIZONS if is_driven else _UNDRIVEN_HORIZONS)
    if len(runs.output) < _FEWEST_ROWS or trial.rms(simulator) < _EXACT:
        return Choice(simulator, 1.0)
    held_out = trial.one_step_errors()
    if runs.output_lags:
        families = _FAMILIES if size <= _MOST_NETWORK_REGRESSORS else _FAMILIES[:1]
        committee = _merged([trial.entry(family) for family in families])
        if _score(committee.errors) < _score(held_out) - _CLEAR_GAIN:
            network = weighted_sum(committee.networks, committee.shares, size + 1)
            simulator, held_out = simulator._replace(network=network), committee.errors
    optimism = max(1.0, float(np.sqrt(np.mean(held_out**2))) / trial.rms(simulator))
    return Choice(
        simulator._replace(level=drifted_level(simulator, all_runs) if is_driven else 0.0), optimism
    )


def _merged(entries: Sequence[_Entry]) -> _Entry:
    scores = np.array([_score(entry.errors) for entry in entries])
    weights = np.exp(-_SHARPNESS * (scores - scores.min()))
    weights[weights < 0.05] = 0.0
    weights /= weights.sum()
    return _Entry(
        [network for entry in entries for network in entry.networks],
        np.concatenate([weight * entry.shares for weight, entry in zip(weights, entries, strict=True)]),
        np.tensordot(weights, [entry.errors for entry in entries], axes=1),
    )


def _score(errors: Floats) -> float:
    """The mean log RMSE over horizons and folds."""
    squares = [np.mean(fold**2, axis=1) for fold in np.array_split(errors, _FOLDS, axis=1)]
    return float(np.log(np.add(squares, _EXACT**2)).mean() / 2)


class _Trial:
    """Cross-validation by free runs, on stretches of the record."""

    def __init__(self, runs: Runs, units: Units, horizons: Sequence[int]) -> None:
        self.runs, self.scaled, self.units, self.horizons = runs, units.for_network(runs), units, horizons
        rows = np.arange(len(runs.output))
        self.folds = [(np.delete(rows, held), held) for held in np.array_split(rows, _FOLDS) if len(held)]

    def one_step_errors(self) -> Floats:
        errors = []
        for kept, held in self.folds:
            x, y = self.runs.regressors[kept], self.runs.output[kept]
            surface = select(Rows(x, y, np.ones(len(y))), np.zeros(x.shape[1], bool), QUICK).surface()
            errors.append(self._errors(Simulator.of(surface, self.units), self.runs.taken(held)))
        return np.hstack(errors)

    def entry(self, family: Family) -> _Entry:
        family = family._replace(horizons=tuple(sorted({min(h, self.horizons[-1]) for h in family.horizons})))
        networks, errors = [], []
        for seed, (kept, held) in enumerate(self.folds):
            networks.append(fit_network(self.scaled.taken(kept), family, seed=seed))
            errors.append(
                [network_errors(networks[-1], self.scaled.taken(held).cut(h)) for h in self.horizons]
            )
        whole = self.scaled.cut(self.horizons[-1])
        squares = np.array([np.mean(capped(network_errors(network, whole)) ** 2) for network in networks])
        shares = 1 / (squares + _EXACT**2)
        return _Entry(networks, shares / shares.sum(), capped(np.hstack(errors)))

    def rms(self, simulator: Simulator) -> float:
        errors = np.hstack([self._errors(simulator, self.runs.taken(held)) for _, held in self.folds])
        return float(np.sqrt(np.mean(errors**2))) + 1e-300

    def _errors(self, simulator: Simulator, runs: Runs) -> Floats:
        return capped(np.array([simulator.errors(runs.cut(horizon)) for horizon in self.horizons]))
