"""Fitting a model's weights to its one-step errors, or to the errors of its free runs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, solve_triangular

from prequential_cli.arrays import Floats
from prequential_cli.dynamics.network import Derivatives, Wiring, run_errors
from prequential_cli.dynamics.runs import Runs
from prequential_cli.dynamics.structure import Recipe, Structure, best_bends


@dataclass(frozen=True)
class Descent:
    """The settings of the priors, and of Levenberg and Marquardt's method."""

    linear_sd: float = 3.0
    product_sd: float = 1.0
    amplitude_sd: float = 0.3
    """The prior SDs of the coefficients of the features, the products and the units."""
    running_linear_sd: float = 1.0
    """The first of those in a fit to free runs, whose errors tell less of each coefficient."""
    longest_memory: float = 10.0
    """Errors that persist tell less. At the most, this many count as one."""
    fewest_independent: float = 8.0
    """For the uncertainty of the weights, any errors count as at least this many."""
    iterations: int = 15
    settled: float = 3e-3
    """A smaller fall of the log variance ends the descent."""
    first_damping: float = 1e-3
    damping_factor: float = 5.0
    trials: int = 12
    exact: float = 1e-7
    """Errors under this share of a step count as none."""


DESCENT = Descent()
_STARTS = 4  # different ones, for a Wiener model


class Problem(NamedTuple):
    """Errors to be made small, under a Gaussian prior on the weights."""

    wiring: Wiring
    runs: Runs
    precisions: Floats

    @classmethod
    def of(
        cls, structure: Structure, runs: Runs, horizon: int, unit_sd: float, *, phase: int = 0
    ) -> "Problem":
        linear_sd = DESCENT.linear_sd if horizon == 1 else DESCENT.running_linear_sd
        sds = np.repeat(
            [linear_sd, DESCENT.product_sd, DESCENT.amplitude_sd],
            [structure.width, len(structure.products), structure.units],
        )
        sds = np.append(
            np.tile(sds, runs.targets.shape[1]), np.full(structure.units * structure.width, unit_sd)
        )
        if horizon == 1:
            return cls(structure.predicting, runs, sds**-2)
        return cls(structure.running, runs.cut(horizon, phase=phase), sds**-2)

    def errors(self, weights: Floats) -> Floats:
        return run_errors(self.wiring, weights, self.runs)

    def descend(self, weights: Floats, iterations: int = DESCENT.iterations) -> Floats:
        """Towards the weights of greatest posterior density, estimating each output's noise on the way."""
        damping = DESCENT.first_damping
        derivatives = Derivatives.blank(len(self.runs.targets), self.wiring, weights)
        with np.errstate(all="ignore"):  # a trial step may diverge, and is then turned down
            for iteration in range(iterations):
                errors = run_errors(self.wiring, weights, self.runs, derivatives)
                ridges = self.precisions * memory(errors, DESCENT.longest_memory)
                before = self._cost(errors, weights, ridges)
                jacobian, scaled = self._whitened(derivatives, errors)
                curvature = jacobian.T @ jacobian
                slope = scaled @ jacobian - ridges * weights
                diagonal = curvature.diagonal() + ridges
                for _ in range(DESCENT.trials):
                    curvature.flat[:: len(weights) + 1] = diagonal + damping * diagonal.mean()
                    trial = weights + lapack.dposv(curvature.T, slope, lower=True)[1]
                    if (after := self._cost(self.errors(trial), trial, ridges)) < before:
                        break
                    damping *= DESCENT.damping_factor
                else:
                    break
                weights = trial
                damping = damping / DESCENT.damping_factor
                if before - after < DESCENT.settled and iteration > 3:
                    break
        return weights

    def deviations(self, weights: Floats, count: int) -> Floats:
        """Draws of the error in `weights`, in opposite pairs, from the Laplace approximation."""
        derivatives = Derivatives.blank(len(self.runs.targets), self.wiring, weights)
        errors = np.nan_to_num(run_errors(self.wiring, weights, self.runs, derivatives)).clip(-1e30, 1e30)
        jacobian = np.nan_to_num(self._whitened(derivatives, errors)[0]).clip(-1e30, 1e30)
        scale = memory(errors, len(errors) / DESCENT.fewest_independent) ** -0.5
        root = np.linalg.qr(np.vstack([scale * jacobian, np.diag(self.precisions**0.5)]), mode="r")
        normal = np.random.default_rng(0).standard_normal((len(weights), -(-count // 2)))
        drawn = solve_triangular(root, normal / np.sqrt(np.mean(normal**2, axis=1, keepdims=True))).T
        return np.stack([drawn, -drawn], axis=1).reshape(-1, len(weights))[:count]

    def _variances(self, errors: Floats) -> Floats:
        return (
            np.einsum("ij,ij->j", errors, errors) / len(errors)
            + (DESCENT.exact * self.wiring.step_sizes) ** 2
        )

    def _cost(self, errors: Floats, weights: Floats, ridges: Floats) -> float:
        return float(np.log(self._variances(errors)).sum() + ridges @ weights**2 / len(errors))

    def _whitened(self, derivatives: Derivatives, errors: Floats) -> tuple[Floats, Floats]:
        """The Jacobian and the errors in units of each output's noise, with a row for each error."""
        gains = self._variances(errors) ** -0.5
        jacobian = derivatives.by_weight
        jacobian *= gains[:, None]
        return jacobian.reshape(errors.size, -1), (errors * gains).ravel()


def memory(errors: Floats, longest: float) -> float:
    """How many errors tell as much as one independent one, were they a first-order autoregression."""
    correlation = np.vdot(errors[1:], errors[:-1]) / (np.vdot(errors, errors) + 1e-300)
    return float(np.clip((1 + correlation) / (1 - correlation + 1e-9), 1.0, max(longest, 1.0)))


def first_weights(structure: Structure, runs: Runs, recipe: Recipe, *, seed: int) -> Floats:
    """Least squares on the features and products, with silent units at bends or in random directions."""
    features = runs.features
    design = np.hstack([features, features[:, structure.products].prod(axis=2)])
    gram = design.T @ design
    gram.flat[:: len(gram) + 1] += 1e-12 * np.trace(gram)
    coefficients = np.linalg.solve(gram, design.T @ (runs.targets / structure.step_sizes)).T
    directions: Floats = np.random.default_rng(seed).standard_normal((structure.units, structure.width))
    directions[:, structure.basis.shape[1] : -1] = 0.0
    directions[:, :-1] /= np.maximum((features[:, :-1] @ directions[:, :-1].T).std(axis=0), 0.1)[:, None]
    directions *= min(recipe.unit_sd, 1.0)
    if recipe.starts_at_bends:
        bends = best_bends(runs, structure.basis.shape[1], structure.units)
        directions[: len(bends)] = bends
    if recipe.filters:
        directions = _along_fits(recipe.unit_sd * coefficients, features, structure.units, seed=seed)
    return np.append(np.pad(coefficients, [(0, 0), (0, structure.units)]), directions)


def _along_fits(coefficients: Floats, features: Floats, units: int, *, seed: int) -> Floats:
    """Units that bend the outputs' linear fits, each about another quantile: the start of a Wiener model."""
    directions = coefficients[np.arange(units) % len(coefficients)]
    shift = (seed % _STARTS + 0.5) / _STARTS
    for unit, direction in enumerate(directions):
        direction[-1] -= np.quantile(features @ direction, (unit + shift) / units)
    return directions
