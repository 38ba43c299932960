"""A simulation: inputs from a design, and y about a known function of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.config.fields import KeyProblem
from prequential_cli.errors import InputError
from prequential_cli.methods.paper.ensembles import Domain, Ensemble
from prequential_cli.numerics.draws import uniforms
from prequential_cli.numerics.expressions import Expression
from prequential_cli.numerics.quadrature import converged_quadrature
from prequential_cli.studies.designs import MARGINALS, correlated, on_grid, spread_points
from prequential_cli.studies.noises import discrete_draws, standard_noise
from prequential_cli.studies.sources import Runs, Source, Truth
from prequential_cli.studies.targets import Target, evaluate, parse_in_inputs

SOBOL_NODES = 2048
_TIMES_PER_BATCH = 16  # a longer batch's drift is averaged over so many, evenly spread
_LARGEST = 1e50
_MEANS = {"poisson": (0.0, 1e9), "bernoulli": (0.0, 1.0)}


@dataclass(frozen=True, kw_only=True)
class Simulation(Source):
    """The fields are the config's keys. For a count, or a 0 or 1, the target is its mean."""

    target: Target
    design: str = "uniform"
    correlation: float = 0.0
    noise: str = "normal"
    noise_sd: float | str = 0.2

    @property
    def domain(self) -> Domain:
        return self.target.domain

    def identity(self) -> dict[str, Any]:
        ends = [list(pair) for pair in self.domain]
        return {"expression": self.target.expression, "domain": ends if len(ends) > 1 else ends[0]}

    @cached_property
    def times(self) -> Floats:
        """t at each point of a run."""
        return np.linspace(0, 1, self.points)

    def draw(self, runs: range) -> Runs:
        shares = self._shares(runs)
        if self.design == "grid":  # the last batch stays random, so that it tests the whole domain
            shares[:, : -self.batch_size] = on_grid(self._shares(range(1))[0, : -self.batch_size])
        elif self.design == "sorted":
            shares = np.take_along_axis(shares, shares[..., :1].argsort(axis=1), axis=1)
        x = self._on_domain(shares)
        mean = self.mean(x, self.times)
        if self.noise in _MEANS:
            return Runs(x, discrete_draws(self.noise, mean, self.seed, runs))
        return Runs(
            x, mean + self.sd(x, self.times) * standard_noise(self.noise, self.seed, runs, self.points)
        )

    def mean(self, x: Floats, t: Floats | float) -> Floats:
        values = evaluate(self._target, x, t)
        low, high = _MEANS.get(self.noise, (-_LARGEST, _LARGEST))
        if (where := _first_outside(values, low, high, x)) is None:
            return values
        problem = "it is not finite, or is beyond 1e50,"
        if self.noise in _MEANS:
            problem = f"as the mean of {self.noise} noise it must lie from {low:g} to {high:g}, but does not"
        raise KeyProblem("target", f"{self.target.expression[:80]} is refused: {problem} at x = {where}.")

    def sd(self, x: Floats, t: Floats | float) -> Floats:
        if self.noise in _MEANS:
            mean = self.mean(x, t)
            return np.sqrt(mean if self.noise == "poisson" else mean * (1 - mean))
        if isinstance(self.noise_sd, float):
            return np.full(x.shape[:-1], self.noise_sd)
        values = evaluate(self._noise_sd, x, t)
        if where := _first_outside(values, 0.0, _LARGEST, x):
            raise KeyProblem("noise_sd", f"{self.noise_sd} is negative, or not finite, at x = {where}.")
        return values

    def truth(self, ensemble: Ensemble | None) -> Truth:
        """On nodes that are fine enough for the `ensemble` too."""
        inputs = len(self.domain)
        if inputs == 1:
            nodes, weights = self._quadrature(ensemble)
        else:
            if self.correlation <= -1 / (inputs - 1):
                raise KeyProblem("correlation", f"{inputs} inputs cannot all be this negatively correlated.")
            nodes = self._on_domain(correlated(spread_points(SOBOL_NODES, inputs), self.correlation))
            weights = np.full(SOBOL_NODES, 1 / SOBOL_NODES)
        values = []
        floors = []
        for times in self._times_predicted():
            means = np.array([self.mean(nodes, t) for t in times])
            variance = np.mean([self.sd(nodes, t) ** 2 for t in times], axis=0) + means.var(axis=0)
            values.append(means.mean(axis=0))
            floors.append(variance[0] + weights @ (variance - variance[0]))  # exact for a constant
        if not min(floors) > 0:
            raise KeyProblem("noise_sd", "the noise must be positive somewhere.")
        return Truth(nodes, weights, np.array(values), np.resize(floors, self.steps))

    @cached_property
    def _target(self) -> Expression:
        return parse_in_inputs(self.target.expression, len(self.domain))

    @cached_property
    def _noise_sd(self) -> Expression:
        try:
            return parse_in_inputs(str(self.noise_sd), len(self.domain))
        except InputError as error:
            raise KeyProblem("noise_sd", str(error)) from None

    @property
    def drifts(self) -> bool:
        return "t" in self._target.variables | self._noise_sd.variables

    def _times_predicted(self) -> Floats:
        """[step, time]: t through the batch that follows each step."""
        if not self.drifts:
            return np.zeros((1, 1))
        count = min(self.batch_size, _TIMES_PER_BATCH)
        places = (np.arange(1, self.steps + 1)[:, None] + (np.arange(count) + 0.5) / count) * self.batch_size
        return (places - 0.5) / (self.points - 1)

    def _shares(self, runs: range) -> Floats:
        streams = [uniforms(self.seed, runs, self.points, stream=place) for place in range(len(self.domain))]
        return correlated(np.stack(streams, axis=-1), self.correlation)

    def _on_domain(self, shares: Floats) -> Floats:
        low, high = np.array(self.domain).T
        return np.minimum(low + (high - low) * MARGINALS[self.design].quantile(shares).clip(0), high)

    def _quadrature(self, ensemble: Ensemble | None) -> tuple[Floats, Floats]:
        def integrands(x: Floats) -> Floats:
            x = x[..., None]
            checks = []
            for t in (0.0, 0.5, 1.0) if self.drifts else (0.0,):
                mean = self.mean(x, t)
                checks += [mean, mean**2, self.sd(x, t) ** 2]
            if ensemble:
                # A block of panels at a time, because a large ensemble on all of them would fill the memory.
                # Its last element alone is checked too: in a mean of squares, sines and cosines would cancel.
                squares = (np.square(ensemble.design(part)) for part in np.array_split(x, 1 + x.size // 4096))
                checks += list(np.hstack([[square.mean(axis=-1), square[..., -1]] for square in squares]))
            return np.stack(checks, axis=-1)

        low, high = self.domain[0]
        self.mean(np.linspace(low, high, 1001)[:, None], 0.0)  # the ends are not among the nodes
        try:
            nodes, weights = converged_quadrature(integrands, (low, high))
        except KeyProblem:
            raise
        except InputError as error:
            raise KeyProblem("ensemble" if ensemble else "target", f"it cannot be scored: {error}") from None
        weights = weights * MARGINALS[self.design].density((nodes - low) / (high - low))
        return nodes[:, None], weights / weights.sum()


def _first_outside(values: Floats, low: float, high: float, x: Floats) -> str | None:
    """The first point at which the values leave a range."""
    if low <= values.min() and values.max() <= high:
        return None
    point = x[~((low <= values) & (values <= high))][0]
    return ", ".join(f"{value:.4g}" for value in point)
