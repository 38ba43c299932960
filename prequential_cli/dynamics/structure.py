"""The form of one model of a plant: its lags, the features made of them, and its curved part.

All signals here are standardised.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement, pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag, toeplitz

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.state import State
from prequential_cli.dynamics.network import Wiring
from prequential_cli.dynamics.runs import Runs, restarts_of
from prequential_cli.dynamics.series import LagSet, Series

_MOST_FACTORS = 10
_BEND_QUANTILES = np.linspace(0.05, 0.95, 11)
_BEND_SLOPES = (1.5, 4.0)  # per SD of the feature
_NO_PRODUCTS = np.empty((0, 3), np.int64)


class Recipe(NamedTuple):
    """What kind of model to fit, and to what errors."""

    lags: LagSet
    horizons: tuple[int, ...]
    """The lengths of the runs that it is fitted to, in turn: short runs lead past the local minima of long
    ones. 1 stands for one-step prediction. With none, the model is a constant, or holds its last value."""
    integrates: bool = False
    """It models the outputs' changes, without regard to their levels."""
    uses_differences: bool = False
    """Its features are each signal's latest value and its changes, which suits a finely sampled plant."""
    noise_lags: int = 0
    """Past one-step errors among its features, as in an ARMAX model. A free run takes them as 0."""
    products: int = 0
    """The most products of two or three features."""
    units: int = 0
    unit_sd: float = 1.0
    """The prior SD of a unit's weights. A larger one allows sharper bends."""
    starts_at_bends: bool = False
    """Its units start where single features bend the output, and not in random directions."""
    filters: int = 0
    """Its features are each input's lags through so many Laguerre filters, which hold a long past in a few
    numbers. With units and no output lags, it is a Wiener model: linear dynamics, seen through a curve."""


@dataclass(frozen=True, eq=False)
class Structure:
    """A recipe, made out for one record."""

    lags: LagSet
    basis: Floats  # from the regressors to the features
    step_sizes: Floats  # the SD of each output, or of its changes
    integrates: bool
    noise_lags: int
    products: Ints
    units: int

    @classmethod
    def of(cls, recipe: Recipe, series: Series, rows: Ints) -> Self:
        outputs = series.output_count
        regressors = series.regressors(recipe.lags, rows)
        basis = _basis(recipe, outputs)
        spreads = np.nanstd(regressors @ basis, axis=0)
        changes = (series.outputs[rows] - series.outputs[rows - 1]).std(axis=0) if recipe.integrates else 1.0
        return cls(
            lags=recipe.lags,
            basis=basis / np.where(spreads > 1e-9, spreads, 1.0),
            step_sizes=np.maximum(changes, np.full(outputs, 1e-9)),
            integrates=recipe.integrates,
            noise_lags=recipe.noise_lags,
            products=_NO_PRODUCTS,
            units=recipe.units,
        )

    def with_products(self, runs: Runs, most: int) -> Self:
        """With up to `most` products, of the features that hold each signal's latest lags."""
        signals = np.array([signal for signal, _ in self.lags.columns(len(self.step_sizes))], int)
        places = np.arange(len(signals)) - np.searchsorted(signals, signals)
        latest_first = np.argsort([places[column != 0].min() for column in self.basis.T], kind="stable")
        return replace(self, products=_best_products(runs, sorted(latest_first[:_MOST_FACTORS]), most))

    @property
    def is_filtered(self) -> bool:
        """Whether it is a Wiener model, whose few features stand for a long window of the inputs."""
        return not self.lags.outputs and self.basis.shape[1] < len(self.basis)

    @property
    def is_linear(self) -> bool:
        return not (self.units or len(self.products))

    @property
    def width(self) -> int:
        """The number of features: those of the basis, the past errors and the constant."""
        return self.basis.shape[1] + self.noise_lags * len(self.step_sizes) + 1

    @property
    def weight_count(self) -> int:
        return len(self.step_sizes) * self.running.activations + self.units * self.width

    @cached_property
    def running(self) -> Wiring:
        """For free runs, in which the outputs are fed back."""
        outputs = len(self.step_sizes)
        fed = self.lags.columns(outputs)[: outputs * len(self.lags.outputs)]
        features = np.pad(self.basis[: len(fed)], [(0, 0), (0, self.width - self.basis.shape[1])])
        return self._wiring(fed, features, carry=float(self.integrates))

    @cached_property
    def predicting(self) -> Wiring:
        """For one-step predictions, in which only the errors are."""
        fed = [(output, lag + 1) for output in range(len(self.step_sizes)) for lag in range(self.noise_lags)]
        features = -np.eye(len(fed), self.width, self.basis.shape[1])
        return self._wiring(fed, features / self.step_sizes.repeat(self.noise_lags)[:, None], carry=0.0)

    def _wiring(self, fed: list[tuple[int, int]], features: Floats, *, carry: float) -> Wiring:
        outputs, lags = np.array(fed, np.int64).reshape(-1, 2).T.copy()
        features = np.ascontiguousarray(features)
        return Wiring(outputs, lags, features, self.products, self.units, carry, self.step_sizes)

    def runs(self, series: Series, rows: Ints) -> Runs:
        """A run for each unbroken stretch of `rows`.

        The rows must be complete, but that a Wiener model may lack its window. Those then have no error.
        """
        features = np.zeros((len(rows), self.width))
        features[:, : self.basis.shape[1]] = series.regressors(self.lags, rows) @ self.basis
        features[:, -1] = 1.0
        targets = series.outputs[rows] - (series.outputs[rows - 1] if self.integrates else 0.0)
        if self.is_filtered:
            is_lacking = np.isnan(features).any(axis=1)
            features[is_lacking] = 0.0
            targets[is_lacking] = 0.0
        return Runs(features, np.ascontiguousarray(targets), restarts_of(series, rows))

    def levelled(self, runs: Runs, levels: Floats) -> Runs:
        """`runs` with `levels` taken off the outputs. An integrator is blind to them."""
        if self.integrates or not levels.any():
            return runs
        wiring = self.running
        constant = runs.features[:, -1:]
        features = runs.features - levels[wiring.fed_outputs] @ wiring.fed_features
        return Runs(features, runs.targets - constant * levels, runs.restarts)

    def slopes(self, by_feature: Floats) -> Floats:
        """Derivatives by the regressors, from those by the features. The last axis but one is of outputs."""
        slopes = by_feature[..., : self.basis.shape[1]] @ self.basis.T
        if self.integrates:
            outputs = np.arange(len(self.step_sizes))
            slopes[..., outputs, outputs * len(self.lags.outputs)] += 1.0
        return slopes

    def state(self) -> State:
        return {
            "output_lags": np.array(self.lags.outputs, np.int64),
            "input_lag_counts": np.array([len(lags) for lags in self.lags.inputs], np.int64),
            "input_lags": np.array([lag for lags in self.lags.inputs for lag in lags], np.int64),
            "basis": self.basis,
            "step_sizes": self.step_sizes,
            "integrates": self.integrates,
            "noise_lags": self.noise_lags,
            "products": self.products,
            "units": self.units,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        edges = pairwise([0, *np.cumsum(state["input_lag_counts"])])
        inputs = tuple(tuple(state["input_lags"][first:stop].tolist()) for first, stop in edges)
        return cls(
            lags=LagSet(tuple(state["output_lags"].tolist()), inputs),
            basis=state["basis"],
            step_sizes=np.array(state["step_sizes"]),
            integrates=bool(state["integrates"]),
            noise_lags=int(state["noise_lags"]),
            products=np.array(state["products"]),
            units=int(state["units"]),
        )


def _basis(recipe: Recipe, outputs: int) -> Floats:
    """A column for each feature: a regressor, or its difference from the one before it of the same signal."""
    if recipe.filters:
        return block_diag(*(_laguerre(len(lags), recipe.filters) for lags in recipe.lags.inputs))
    signals = np.array([signal for signal, _ in recipe.lags.columns(outputs)], int)
    is_latest = np.diff(signals, prepend=-1) != 0
    is_integrated = recipe.integrates & (signals < outputs)
    is_difference = ~is_latest & (is_integrated | recipe.uses_differences)
    basis = np.eye(len(signals)) - np.eye(len(signals), k=1) * is_difference
    return basis[:, ~(is_latest & is_integrated)]


def _laguerre(lags: int, count: int) -> Floats:
    """The impulse responses of the first Laguerre filters, with a pole at which they fade within `lags`."""
    pole = np.exp(-(2 * count + 1) / lags)
    first = np.sqrt(1 - pole**2) * pole ** np.arange(lags)
    all_pass = toeplitz(np.append(-pole, np.sqrt(1 - pole**2) * first[:-1]), np.zeros(lags))
    return np.column_stack([np.linalg.matrix_power(all_pass, order) @ first for order in range(count)])


def _best_products(runs: Runs, features: list[int], most: int) -> Ints:
    """By forward selection on the one-step errors."""
    constant = runs.features.shape[1] - 1
    triples = combinations_with_replacement([*features, constant], 3)
    candidates = np.array([factors for factors in triples if factors[1] != constant])
    if not len(candidates):
        return _NO_PRODUCTS
    values = runs.features.T[candidates].prod(axis=1)
    chosen = _forward_selection(runs, values, min(most, len(runs.targets) // 10))
    return candidates[chosen].astype(np.int64).reshape(-1, 3)


def best_bends(runs: Runs, features: int, most: int) -> Floats:
    """The weights of up to `most` units, each a step in one of the first `features`."""
    axes = np.eye(runs.features.shape[1])
    candidates = np.array(
        [
            slope * (axes[feature] - centre * axes[-1])
            for feature in range(min(features, _MOST_FACTORS))
            for centre in np.unique(np.quantile(runs.features[:, feature], _BEND_QUANTILES))
            for slope in _BEND_SLOPES
        ]
    ).reshape(-1, len(axes))
    return candidates[_forward_selection(runs, np.tanh(candidates @ runs.features.T), most)]


def _forward_selection(runs: Runs, candidates: Floats, most: int) -> list[int]:
    """Which rows of `candidates` to add to the features, for as long as Schwarz's criterion falls."""
    count, rows = candidates.shape
    values = np.vstack([candidates, runs.targets.T])
    linear = np.linalg.qr(runs.features)[0]
    values -= (values @ linear) @ linear.T
    gram = values @ values.T
    chosen: list[int] = []
    while len(chosen) < min(most, count):
        squares = gram.diagonal()
        left = squares[count:] + 1e-12 * rows
        gains = (gram[:count, count:] ** 2 / left).mean(axis=1) / (squares[:count] + 1e-9 * rows)
        best = int(gains.argmax())
        if gains[best] * rows < np.log(rows * count):
            break
        chosen.append(best)
        gram = gram - np.outer(gram[best], gram[best] / gram[best, best])
    return chosen
