"""Records of a simulated system, given as an expression in lagged y and u."""

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.dynamics.series import MAX_DELAY, Lags, Series
from prequential_cli.errors import InputError
from prequential_cli.numerics.expressions import Expression, parse

_SETTLING_ROWS = 100
_START = 0.1  # not zero, which is a fixed point of most maps
_ESCAPED = 1e100


def parse_system(text: str) -> Expression:
    system = parse(text, lagged=("y", "u"))
    if max(lag for _, lag in system.lags) > MAX_DELAY:
        raise InputError(f"A system may reach back {MAX_DELAY} steps at most.")
    return system


def true_lags(system: Expression) -> Lags:
    """The smallest lag space that holds all that `system` depends on."""
    outputs, inputs = ([lag for signal, lag in system.lags if signal == name] for name in "yu")
    if not inputs:
        return Lags(max(outputs))
    return Lags(max(outputs, default=0), max(inputs) - min(inputs) + 1, (min(inputs),))


def simulate(system: Expression, *, rows: int, noise: float = 0.0, seed: int = 0) -> Series:
    """The response to white input, uniform on [−1, 1].

    The SD of the equation noise is `noise` times that of the noise-free output. A system with no input may
    have no such output to speak of, so there it is `noise` itself.
    """
    lags = true_lags(system)
    total = lags.reach + _SETTLING_ROWS + rows
    input_stream, noise_stream = np.random.default_rng(seed).spawn(2)
    u = input_stream.uniform(-1, 1, total)
    shocks = noise * noise_stream.standard_normal(total)
    if noise and lags.delays:
        shocks *= respond(system, u, np.zeros(total))[-rows:].std()
    return Series.of(respond(system, u, shocks)[-rows:], u[-rows:] if lags.delays else None)


def respond(system: Expression, u: Floats, shocks: Floats) -> Floats:
    """The output under this input and equation noise. Time is their first axis; any other is of records."""
    y = np.full(u.shape, _START)
    for t in range(true_lags(system).reach, len(u)):
        y[t] = system.evaluate(y=y, u=u, t=t) + shocks[t]
        if not np.abs(y[t]).max() < _ESCAPED:
            raise InputError(f"The system '{system.text}' diverges, or is undefined, at step {t}.")
    return y
