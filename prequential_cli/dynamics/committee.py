"""Which model to run freely.

A model fitted one step ahead leans on the measured outputs, and can be poor without them. So it competes with
networks fitted to their free runs, on stretches of the record that each has not seen, and those that do
well there are averaged. Unless it is clearly beaten, the one-step model runs alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.dynamics.network import Family, fit_network, network_errors, weighted_sum
from prequential_cli.dynamics.runs import Runs
from prequential_cli.dynamics.simulator import Simulator, Units
from prequential_cli.learning.adaptive.selection import QUICK, Rows, select
from prequential_cli.learning.adaptive.surface import Surface

_FAMILIES = (
    Family(0, (16,)),
    Family(4, (8, 64), 20.0, 300.0),
    Family(6, (8, 32), 5.0, 100.0),
    Family(3, (8, 64, 256), 1.0, 100.0),
)
_HORIZONS = (16, 64, 256)
_UNDRIVEN_HORIZON = 12  # with no input to follow, a long run tells only of the mean
_FOLDS = 5
_FEWEST_ROWS, _MOST_ROWS = 50, 5000
_MOST_NETWORK_REGRESSORS = 40
_EXACT = 1e-4  # of the output's SD
_WORST = 10.0  # SDs: a larger error counts as this, so that one escape does not outweigh all else
_CLEAR_GAIN = 0.03  # in log RMSE
_SHARPNESS = 10.0  # a family whose RMSE is 10% higher gets 1/e of the weight


class Choice(NamedTuple):
    simulator: Simulator
    optimism: float  # how many times larger its errors were on rows that it had not seen


class _Entry(NamedTuple):
    """A competitor: its network for each fold, and its held-out errors by horizon and row."""

    networks: list[Floats]
    errors: Floats


def choose_simulator(surface: Surface, all_runs: Runs) -> Choice:
    runs = all_runs.at_most(_MOST_ROWS)
    alone, is_driven = Simulator.of(surface, Units.of(runs)), runs.regressors.shape[1] > runs.output_lags
    horizons = _HORIZONS if is_driven else (_UNDRIVEN_HORIZON // 3, _UNDRIVEN_HORIZON)
    trial = _Trial(runs, alone.units, horizons)
    if len(runs.output) < _FEWEST_ROWS or trial.rms(alone) < _EXACT:
        return Choice(alone, 1.0)
    families = _FAMILIES if runs.regressors.shape[1] <= _MOST_NETWORK_REGRESSORS else _FAMILIES[:1]
    entries = [trial.one_step_entry(), *map(trial.network_entry, families if runs.output_lags else ())]
    shares = _shares(np.array([trial.score(entry.errors) for entry in entries]))
    networks = [network for entry in entries for network in entry.networks]
    network = weighted_sum(networks, trial.member_shares(entries, shares), len(alone.network))
    simulator = alone._replace(share=float(shares[0]), network=network)
    held_out = np.tensordot(shares, [entry.errors for entry in entries], axes=1)
    optimism = max(1.0, float(np.sqrt(np.mean(held_out**2))) / trial.rms(simulator))
    if is_driven:
        simulator = simulator._replace(level=_level(simulator, all_runs))
    return Choice(simulator, optimism)


def _shares(scores: Floats) -> Floats:
    if scores[0] <= scores.min() + _CLEAR_GAIN:
        return np.eye(len(scores))[0]
    shares = np.exp(-_SHARPNESS * (scores - scores.min()))
    shares[shares < 0.05] = 0.0
    return shares / shares.sum()


def _capped(errors: Floats) -> Floats:
    return np.nan_to_num(errors, nan=_WORST).clip(-_WORST, _WORST)


class _Trial:
    """Cross-validation by free runs, on stretches of the record."""

    def __init__(self, runs: Runs, units: Units, horizons: Sequence[int]) -> None:
        self.runs, self.scaled, self.units, self.horizons = runs, units.for_network(runs), units, horizons
        rows = np.arange(len(runs.output))
        self.folds = [(np.delete(rows, held), held) for held in np.array_split(rows, _FOLDS) if len(held)]

    def one_step_entry(self) -> _Entry:
        errors = []
        for kept, held in self.folds:
            x, y = self.runs.regressors[kept], self.runs.output[kept]
            surface = select(Rows(x, y, np.ones(len(y))), np.zeros(x.shape[1], bool), QUICK).surface()
            errors.append(self._errors(Simulator.of(surface, self.units), self.runs.taken(held)))
        return _Entry([], np.hstack(errors))

    def network_entry(self, family: Family) -> _Entry:
        family = family._replace(horizons=tuple(sorted({min(h, self.horizons[-1]) for h in family.horizons})))
        networks, errors = [], []
        for seed, (kept, held) in enumerate(self.folds):
            networks.append(fit_network(self.scaled.taken(kept), family, seed=seed))
            errors.append(
                [network_errors(networks[-1], self.scaled.taken(held).cut(h)) for h in self.horizons]
            )
        return _Entry(networks, _capped(np.hstack(errors)))

    def score(self, errors: Floats) -> float:
        """The mean log RMSE over the horizons."""
        return float(np.log(np.mean(errors**2, axis=1) + _EXACT**2).mean() / 2)

    def member_shares(self, entries: Sequence[_Entry], shares: Floats) -> list[float]:
        """Each family's share is split among its networks, by how well each runs on the whole record."""
        whole, split = self.scaled.cut(self.horizons[-1]), []
        for entry, share in zip(entries[1:], shares[1:], strict=True):
            precisions = [
                1 / (np.mean(_capped(network_errors(n, whole)) ** 2) + _EXACT**2) for n in entry.networks
            ]
            split += [share * precision / sum(precisions) for precision in precisions]
        return split

    def rms(self, simulator: Simulator) -> float:
        errors = np.hstack([self._errors(simulator, self.runs.taken(held)) for _, held in self.folds])
        return float(np.sqrt(np.mean(errors**2))) + 1e-300

    def _errors(self, simulator: Simulator, runs: Runs) -> Floats:
        return _capped(np.array([simulator.errors(runs.cut(horizon)) for horizon in self.horizons]))


def _level(simulator: Simulator, runs: Runs) -> float:
    """The recent mean error, if along the record that foretold later errors better than the overall mean."""
    count = len(runs.output)
    errors = _capped(simulator.errors(runs.taken(np.arange(max(count - 4 * _MOST_ROWS, 0), count)).cut(256)))
    means = np.array([block.mean() for block in np.array_split(errors, 20)])

    def level_after(blocks: int, half_life: float) -> float:
        return float(np.average(means[:blocks], weights=0.5 ** (np.arange(blocks)[::-1] / half_life)))

    def loss(half_life: float) -> float:
        return sum(
            (means[seen : seen + 6].mean() - level_after(seen, half_life)) ** 2 for seen in range(4, 18)
        )

    best = min((2.0, 4.0), key=loss)
    if loss(best) > 0.7 * loss(np.inf):
        return 0.0
    return level_after(len(means), best) * float(simulator.units.scales[-1])
