"""Random streams named by (seed, run, purpose, replicate, step), so that no draw depends on who makes it.

The generator is SplitMix64 (Steele, Lea and Flood, 2014). Starting a stream costs a few multiplications,
where seeding one of NumPy's would take longer than a whole step of the method.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prequential_cli.arrays import Floats, Ints
from prequential_cli.compiled import inline_kernel, kernel

Stream = NDArray[np.uint64]
"""The generator's one word of state."""

DATA, FIRST_ELEMENT, SUMS, LIST = range(4)  # purposes
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)


class RunKey(NamedTuple):
    seed: int
    run: int
    replicate: int


@kernel
def scramble(word: np.uint64) -> np.uint64:
    """A one-to-one map of 64-bit words in which every bit of the result depends on every bit given."""
    word = np.add(word, _INCREMENT)
    word = np.multiply(word ^ (word >> np.uint64(30)), np.uint64(0xBF58476D1CE4E5B9))
    word = np.multiply(word ^ (word >> np.uint64(27)), np.uint64(0x94D049BB133111EB))
    return word ^ (word >> np.uint64(31))


@kernel
def open_stream(key: RunKey, purpose: int, step: int) -> Stream:
    stream = np.empty(1, np.uint64)
    stream[0] = 0
    for part in (key.seed, key.run, purpose, key.replicate, step):
        stream[0] = scramble(stream[0] ^ np.uint64(part))
    return stream


@inline_kernel
def uniform(stream: Stream) -> float:
    """The next draw from [0, 1)."""
    stream[0] = np.add(stream[0], _INCREMENT)
    return np.int64(scramble(stream[0]) >> np.uint64(11)) * 2.0**-53


@inline_kernel
def shuffle_front(stream: Stream, order: Ints, count: int) -> None:
    """Bring a uniformly drawn subset of `order` to its first `count` places (Fisher and Yates)."""
    for place in range(count):
        other = place + int(uniform(stream) * (len(order) - place))
        order[place], order[other] = order[other], order[place]


@kernel
def draw_points(seed: int, runs: Ints, count: int) -> tuple[Floats, Floats]:
    """The first `count` points of each run: positions uniform on [0, 1), and standard normal noise."""
    positions, noise = np.empty((len(runs), count)), np.empty((len(runs), count))
    for row, run in enumerate(runs):
        stream = open_stream(RunKey(seed, run, 0), DATA, 0)
        for point in range(count):
            positions[row, point] = uniform(stream)
            radius = math.sqrt(-2.0 * math.log(1.0 - uniform(stream)))  # Box and Muller
            noise[row, point] = radius * math.cos(2.0 * math.pi * uniform(stream))
    return positions, noise
