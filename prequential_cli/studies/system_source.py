"""A dynamic system: y from its own past and from a white input, uniform on [−1, 1], with equation noise."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.dynamics.series import Lags
from prequential_cli.dynamics.systems import parse_system, respond, true_lags
from prequential_cli.methods.paper.ensembles import Domain
from prequential_cli.numerics.draws import uniforms
from prequential_cli.studies.noises import standard_noise
from prequential_cli.studies.sources import Runs, Source, Truth

_SETTLING_ROWS = 100
LEAD_IN = 256
"""Rows of the test record that only supply the past of the rest."""
TEST_ROWS = 2048


class Recording(NamedTuple):
    """Each is [run, time], or [time] for the test record."""

    u: Floats
    y: Floats
    noise: Floats


@dataclass(frozen=True, kw_only=True)
class SystemSource(Source):
    """Predictors are scored on one more record of the system, which is the same for every run."""

    expression: str
    noise: str = "normal"
    noise_sd: float = 0.2

    @cached_property
    def lags(self) -> Lags:
        return true_lags(parse_system(self.expression))

    @property
    def domain(self) -> Domain:
        return ((-1.0, 1.0),)

    def identity(self) -> dict[str, Any]:
        return {"expression": self.expression, "lags": str(self.lags)}

    def draw(self, runs: range) -> Runs:
        u, y, _ = self._record(runs, self.points)
        return Runs(u[..., None], y)

    @cached_property
    def test_record(self) -> Recording:
        return Recording._make(values[0] for values in self._record(range(-1, 0), LEAD_IN + TEST_ROWS))

    def truth(self) -> Truth:
        _, y, noise = self.test_record
        weights = np.full(TEST_ROWS, 1 / TEST_ROWS)
        floors = np.full(self.steps, self.noise_sd**2)
        return Truth(np.empty((TEST_ROWS, 0)), weights, (y - noise)[None, LEAD_IN:], floors)

    def _record(self, runs: range, rows: int) -> Recording:
        total = self.lags.reach + _SETTLING_ROWS + rows
        u = 2 * uniforms(self.seed, runs, total) - 1
        noise = self.noise_sd * standard_noise(self.noise, self.seed, runs, total)
        y = respond(parse_system(self.expression), u.T, noise.T).T
        return Recording(u[:, -rows:], y[:, -rows:], noise[:, -rows:])
