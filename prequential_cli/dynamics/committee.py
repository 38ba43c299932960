"""The model to run freely.

A model fitted one step ahead leans on the measured outputs, and can be poor without them. So it is averaged
with a committee of networks fitted to their free runs, each by how well it runs on the record.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.dynamics.drift import drifted_level
from prequential_cli.dynamics.network import Family, fit_network, network_errors, weighted_sum
from prequential_cli.dynamics.runs import Runs
from prequential_cli.dynamics.simulator import Simulator, Units, capped
from prequential_cli.dynamics.stability import parting_rate
from prequential_cli.methods.terms.surface import Surface

_LINEAR = Family(0, (16, 64, 256))
_CURVED = Family(4, (8, 64), 100.0, 300.0), Family(3, (8, 64, 256), 1.0, 100.0)
_SUPPLE, _SUPPLE_ROWS = Family(6, (16, 64), 0.5, 5.0), 2000  # it gains nothing on fewer rows
_MOST_CURVED_REGRESSORS = 40
_STRAIGHT = 0.05  # curvature under this share of the one-step error counts as none

_FOLDS, _FEWEST_ROWS, _MOST_ROWS = 5, 50, 5000
_HORIZONS = (16, 64, 256)
_UNDRIVEN_HORIZONS = (4, 12)  # with no input to follow, a long run tells only of the mean
_QUICK_RATE, _RATE_ROWS = 0.1, 300
_EXACT = 1e-4  # of the output's SD: smaller errors count as equal
_FAMILY_SHARPNESS, _MODEL_SHARPNESS = 8.0, 16.0  # a weight is the RMSE to the power of minus this
_LEAST_WEIGHT = 0.1  # of the largest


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
    simulator, size = Simulator(surface, Units.of(runs)), runs.regressors.shape[1]
    is_driven = size > runs.output_lags
    trial = _Trial(runs, simulator.units, _HORIZONS if is_driven else _UNDRIVEN_HORIZONS)
    if len(runs.output) < _FEWEST_ROWS or _rms(own := trial.errors(simulator)) < 2 * _EXACT:
        return Choice(simulator, 1.0)
    committee = _merged([trial.entry(family) for family in _families(simulator, runs)])
    network = weighted_sum(committee.networks, committee.shares, size + 1)
    seen = trial.errors(simulator._replace(network=network, network_share=1.0))
    share = _weights([_score(seen), _score(own)], _MODEL_SHARPNESS)[0]  # both have seen these rows
    if share and _gains_from_networks(simulator, runs):
        simulator = simulator._replace(network=network, network_share=float(share))
    level = drifted_level(simulator, all_runs) if is_driven else 0.0
    return Choice(simulator._replace(level=level), max(_rms(committee.errors) / _rms(seen), 1.0))


def _families(simulator: Simulator, runs: Runs) -> list[Family]:
    """If the one-step model found next to no curvature, units would fit only the noise."""
    rows, size = runs.regressors.shape
    scaled, errors = simulator.units.for_network(runs), capped(simulator.errors(runs.cut(1)))
    fitted = scaled.output - errors
    curvature = fitted - scaled.regressors @ np.linalg.lstsq(scaled.regressors, fitted)[0]
    if size > _MOST_CURVED_REGRESSORS or _rms(curvature) < _STRAIGHT * _rms(errors):
        return [_LINEAR]
    return [_LINEAR, *_CURVED, _SUPPLE] if rows >= _SUPPLE_ROWS else [_LINEAR, *_CURVED]


def _gains_from_networks(simulator: Simulator, runs: Runs) -> bool:
    """Not if nothing is fed back. Nor if runs part quickly: networks then learn only to predict the mean."""
    regressors = runs.at_most(_RATE_ROWS).regressors
    return runs.output_lags > 0 and parting_rate(simulator, regressors, runs.output_lags) < _QUICK_RATE


def _weights(scores: Sequence[float], sharpness: float) -> Floats:
    weights = np.exp(-sharpness * np.subtract(scores, min(scores)))
    weights[weights < _LEAST_WEIGHT] = 0.0
    return weights / weights.sum()


def _merged(entries: Sequence[_Entry]) -> _Entry:
    weights = _weights([_score(entry.errors) for entry in entries], _FAMILY_SHARPNESS)
    return _Entry(
        [network for entry in entries for network in entry.networks],
        np.concatenate([weight * entry.shares for weight, entry in zip(weights, entries, strict=True)]),
        np.tensordot(weights, [entry.errors for entry in entries], axes=1),
    )


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2) + _EXACT**2))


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

    def entry(self, family: Family) -> _Entry:
        family = family._replace(horizons=tuple(sorted({min(h, self.horizons[-1]) for h in family.horizons})))
        networks, errors = [], []
        for seed, (kept, held) in enumerate(self.folds):
            networks.append(fit_network(self.scaled.taken(kept), family, seed=seed))
            errors.append(
                [network_errors(networks[-1], self.scaled.taken(held).cut(h)) for h in self.horizons]
            )
        whole = self.scaled.cut(self.horizons[-1])
        shares = np.array([_rms(capped(network_errors(network, whole))) ** -2 for network in networks])
        return _Entry(networks, shares / shares.sum(), capped(np.hstack(errors)))

    def errors(self, simulator: Simulator) -> Floats:
        """By horizon and row, in the same runs as the held-out errors."""
        folds = [self.runs.taken(held) for _, held in self.folds]
        return capped(np.block([[simulator.errors(fold.cut(h)) for fold in folds] for h in self.horizons]))
