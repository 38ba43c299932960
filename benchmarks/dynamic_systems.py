"""Simulated plants on which the dynamic models were developed. Each gives a record of (y, u)."""

from collections.abc import Callable

import numpy as np
from scipy.signal import butter, cheby1, cheby2, lfilter

from prequential_cli.arrays import Floats

Plant = Callable[[Floats, Floats], Floats]
"""From the input and standard normal shocks to the output, before measurement noise."""
Excitation = Callable[[np.random.Generator, int], Floats]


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


def _circuit(x: Floats, u: float, shock: float) -> list[float]:
    position, speed = x
    for _ in range(8):
        speed += 0.09 * (0.25 * u - position - 0.1 * speed - 0.4 * position**3)
        position += 0.09 * speed
    return [position, speed]


def _reactor(x: Floats, u: float, shock: float) -> list[float]:
    reaction = 0.1 * (1 - x[1]) * np.exp(x[0] / (1 + x[0] / 20))
    heat = 6.6 * reaction - 1.3 * x[0] + 0.5 * u - 0.3 + 0.03 * shock
    return [x[0] + 0.1 * heat, x[1] + 0.1 * (reaction - x[1])]


def _oven(x: Floats, u: float, shock: float) -> list[float]:
    loss = x[0] + 0.4 * x[0] * abs(x[0])
    return [x[0] + 0.04 * (x[1] - loss) + 0.002 * shock, x[1] + 0.15 * ((u + 1) ** 2 / 2 - x[1])]


def _ball(x: Floats, u: float, shock: float) -> list[float]:
    speed = 0.97 * x[1] + 0.05 * np.sin(u) - 0.002 * x[0] + 0.004 * shock
    return [x[0] + speed, speed]


def _diode(u: Floats, shocks: Floats) -> Floats:
    inner = lfilter(*cheby1(3, 0.5, 0.17), u)
    return lfilter(*cheby2(3, 40, 0.4), inner - 0.15 * np.logaddexp(0, 5 * inner - 1))


def _drives(u: Floats, shocks: Floats) -> Floats:
    speed = lfilter([0, 0.02, 0.02], np.convolve([1, -0.85], [1, -1.55, 0.8]), u + 0.3)
    return lfilter([0.5], [1, -0.5], np.abs(speed))


def _exchanger(u: Floats, shocks: Floats) -> Floats:
    heating = lfilter(0.8 ** np.arange(12) + 0.3, [4, -1.2], 1 / (1.8 + u))
    return heating + lfilter([0.012], [1, -0.9], shocks)


def _arm(u: Floats, shocks: Floats) -> Floats:
    modes = [(0.3, 0.98, 0.1), (0.8, 0.97, -0.3), (1.3, 0.96, 0.3)]
    swings = [lfilter([0, gain, -gain], [1, -2 * r * np.cos(angle), r**2], u) for angle, r, gain in modes]
    return np.sum(swings, axis=0)


def _burner(u: Floats, shocks: Floats) -> Floats:
    return lfilter([0, 0, 0, 0.5, 0.4, 0.5], [1, -0.57], u) + lfilter([0.15], [1, -1.5, 0.63], shocks)


def _held(mean: int) -> Excitation:
    """Uniform levels, each kept for about `mean` steps."""
    return lambda random, rows: random.uniform(-1, 1, rows).repeat(random.integers(1, 2 * mean, rows))[:rows]


def _binary(mean: int) -> Excitation:
    return lambda random, rows: np.sign(_held(mean)(random, rows))


def _smooth(band: float) -> Excitation:
    """Gaussian, up to this share of the Nyquist frequency."""
    return lambda random, rows: lfilter(*butter(4, band), random.normal(0, 0.6 / band**0.5, rows))


# The plant, its input, and its measurement noise as a share of the output's SD.
PLANTS: dict[str, tuple[Plant, Excitation, float]] = {
    "linear, output noise": (lambda u, e: _lag(u), _held(3), 0.15),
    "linear, drifting": (lambda u, e: _lag(u) + lfilter([0.02], [1, -0.98], e), _held(5), 0.02),
    "resonant": (lambda u, e: lfilter([0, 0.1, 0.05], [1, -1.8, 0.96], u), _held(1), 0.1),
    "Wiener": (lambda u, e: np.tanh(2.5 * _lag(u)), _held(6), 0.03),
    "Hammerstein": (lambda u, e: _lag(np.maximum(u, 0) ** 2 + 0.3 * u), _held(4), 0.05),
    "Wiener-Hammerstein": (lambda u, e: lfilter([0.3], [1, -0.7], np.minimum(_lag(u), 0.2)), _held(4), 0.02),
    "overflowing tanks": (_stepped(_tanks), _held(25), 0.01),
    "Duffing": (_stepped(_duffing), _held(2), 0.02),
    "friction": (_stepped(_friction), _held(8), 0.03),
    "bilinear, equation noise": (_stepped(_bilinear), _held(1), 0.0),
    "cubic circuit": (_stepped(_circuit), _smooth(0.6), 0.003),
    "diode between filters": (_diode, _smooth(0.4), 0.003),
    "drives, unsigned speed": (_drives, _binary(5), 0.02),
    "ball and beam": (_stepped(_ball), _smooth(0.15), 0.01),
    "heat exchanger": (_exchanger, _held(1), 0.02),
    "flexible arm": (_arm, _smooth(0.5), 0.005),
    "burner, coloured noise": (_burner, _smooth(0.25), 0.01),
    "reactor": (_stepped(_reactor), _held(15), 0.01),
    "oven": (_stepped(_oven), _held(20), 0.01),
    "tanks, smooth input": (lambda u, e: _stepped(_tanks)(np.tanh(u), e), _smooth(0.03), 0.01),
}


def record(name: str, rows: int, seed: int) -> Floats:
    plant, excitation, noise = PLANTS[name]
    random, total = np.random.default_rng(seed), rows + 100
    u = excitation(random, total)
    y = plant(u, random.standard_normal(total))
    return np.column_stack([y + noise * y.std() * random.standard_normal(total), u])[100:]
