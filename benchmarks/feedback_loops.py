"""Simulated plants under a controller, each with its true largest pole and steady-state gain."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats


class Loop(NamedTuple):
    """A plant 1 / Π(1 − pole·q⁻¹) after one step's delay, under a PID controller with a dither."""

    poles: tuple[complex, ...]
    gain: float  # of the first step
    proportional: float
    integral: float = 0.0
    derivative: float = 0.0
    dither: float = 0.1
    noise: float = 0.05  # in the plant's equation
    sensor_noise: float = 0.0
    rows: int = 600

    @property
    def largest_pole(self) -> float:
        return max(map(abs, self.poles))

    @property
    def steady_gain(self) -> float:
        return self.gain / float(np.poly(self.poles).sum())

    def record(self, seed: int) -> tuple[Floats, Floats]:
        """The measured output, and the input."""
        random, feedback = np.random.default_rng(seed), -np.poly(self.poles)[1:]
        state, y, u = np.zeros(len(feedback)), np.zeros(self.rows), np.zeros(self.rows)
        for t in range(1, self.rows):
            state = np.append(
                feedback @ state + self.gain * u[t - 1] + self.noise * random.normal(), state[:-1]
            )
            y[t] = state[0] + (self.sensor_noise * random.normal() if self.sensor_noise else 0.0)
            action = (
                self.proportional * y[t]
                + self.integral * y[: t + 1].sum()
                + self.derivative * (y[t] - y[t - 1])
            )
            u[t] = self.dither * random.normal() - action
        return y, u


def random_loop(seed: int, *, unstable: bool) -> Loop:
    """Of the first or second order, under a controller that holds it, half of them with a noisy sensor."""
    random = np.random.default_rng([seed, unstable])
    while True:
        modulus = random.uniform(1.02, 1.25) if unstable else random.uniform(0.6, 0.95)
        swing = modulus * np.exp(1j * random.uniform(0.1, 0.5))
        poles = [(modulus,), (modulus, random.uniform(0, 0.6)), (swing, swing.conjugate())][seed % 3]
        gain = random.uniform(0.3, 1.5) * random.choice([-1, 1])
        proportional, integral, derivative = random.uniform(0, [0.8, 0.05, 0.8]) * [1, seed % 2, seed % 3 > 0]
        controller = [0, proportional + integral + derivative, -proportional - 2 * derivative, derivative]
        closed = np.roots(np.polynomial.polynomial.polyadd(np.poly([*poles, 1]).real, controller))
        if np.sort(np.abs(closed))[-1 if integral else -2] < 0.97:
            noise = random.uniform(0.02, 0.1)
            sensor_noise = noise * random.uniform(0.2, 0.7) * random.integers(2)
            dither = random.uniform(0.1, 0.3) / abs(gain)
            actions = proportional / gain, integral / gain, derivative / gain
            return Loop(poles, gain, *actions, dither, noise, sensor_noise)
