"""Simulated plants on which the dynamic models were developed. Each gives a record of (y, u)."""

from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter

from prequential_cli.arrays import Floats

Plant = Callable[[Floats, Floats], Floats]
"""From the input and standard normal shocks to the output, before measurement noise."""


def _stepped(step: Callable[[Floats, float, float], list[float]]) -> Plant:
    """A plant whose output is the first of its two states."""

    def plant(u: Floats, shocks: Floats) -> Floats:
        states = np.zeros((len(u), 2))
        for t in range(1, len(u)):
            states[t] = step(states[t - 1], u[t - 1], shocks[t])
        return states[:, 0]

    return plant


def _lag(signal: Floats) -> Floats:
    return lfilter([0, 0, 0.06, 0.04], [1, -1.5, 0.6], signal)


def _tanks(x: Floats, u: float, shock: float) -> list[float]:
    lower, upper = 0.08 * np.sqrt(x)
    return [
        np.clip(x[0] + upper - lower, 0, 1.5),
        max(x[1] + 0.075 * (1 + 0.8 * u + 0.05 * shock) - upper, 0),
    ]


def _duffing(x: Floats, u: float, shock: float) -> list[float]:
    speed = 0.93 * x[1] + 0.4 * (0.5 * u - x[0] - 0.5 * x[0] ** 3)
    return [x[0] + 0.4 * speed, speed]


def _friction(x: Floats, u: float, shock: float) -> list[float]:
    return [0.92 * x[0] + 0.2 * x[1] - 0.06 * np.tanh(8 * x[0]), 0.5 * x[1] + 0.5 * u]


def _bilinear(x: Floats, u: float, shock: float) -> list[float]:
    return [0.7 * x[0] - 0.2 * x[1] + 0.25 * x[0] * u + u + 0.1 * shock, x[0]]


# The plant, the mean number of steps for which its input is held, and its measurement noise as a share of SD.
PLANTS: dict[str, tuple[Plant, int, float]] = {
    "linear, output noise": (lambda u, e: _lag(u), 3, 0.15),
    "linear, drifting": (lambda u, e: _lag(u) + lfilter([0.02], [1, -0.98], e), 5, 0.02),
    "resonant": (lambda u, e: lfilter([0, 0.1, 0.05], [1, -1.8, 0.96], u), 1, 0.1),
    "Wiener": (lambda u, e: np.tanh(2.5 * _lag(u)), 6, 0.03),
    "Hammerstein": (lambda u, e: _lag(np.maximum(u, 0) ** 2 + 0.3 * u), 4, 0.05),
    "Wiener-Hammerstein": (lambda u, e: lfilter([0.3], [1, -0.7], np.minimum(_lag(u), 0.2)), 4, 0.02),
    "overflowing tanks": (_stepped(_tanks), 25, 0.01),
    "Duffing": (_stepped(_duffing), 2, 0.02),
    "friction": (_stepped(_friction), 8, 0.03),
    "bilinear, equation noise": (_stepped(_bilinear), 1, 0.0),
}


def record(name: str, rows: int, seed: int) -> Floats:
    plant, hold, noise = PLANTS[name]
    random, total = np.random.default_rng(seed), rows + 100
    u = np.repeat(random.uniform(-1, 1, total), random.integers(1, 2 * hold, total))[:total]
    y = plant(u, random.standard_normal(total))
    return np.column_stack([y + noise * y.std() * random.standard_normal(total), u])[100:]
