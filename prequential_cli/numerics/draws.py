"""Random streams named by (seed, run, purpose, replicate, step), so that no draw depends on who makes it.

The generator is SplitMix64 (Steele, Lea and Flood, 2014), whose draw number n is a function of n alone. A
stream is just the number of its first draw: opening one costs a few multiplications, where seeding one of
NumPy's would take longer than a whole step of the method.
"""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.numerics.compiled import kernel, leaf_kernel

DATA, FIRST_ELEMENT, SUMS, LIST, CHAIN, NOISE_SCALE = range(6)  # purposes


class RunKey(NamedTuple):
    seed: int
    run: int
    replicate: int


@leaf_kernel
def random_bits(draw: int) -> int:
    """The 62 leading bits of a draw."""
    word = np.multiply(np.uint64(draw) + np.uint64(1), np.uint64(0x9E3779B97F4A7C15))
    word = np.multiply(word ^ (word >> np.uint64(30)), np.uint64(0xBF58476D1CE4E5B9))
    word = np.multiply(word ^ (word >> np.uint64(27)), np.uint64(0x94D049BB133111EB))
    return int(np.int64((word ^ (word >> np.uint64(31))) >> np.uint64(2)))


@leaf_kernel
def first_draw(key: RunKey, purpose: int, step: int) -> int:
    """Where a stream starts."""
    draw = 0
    for part in (key.seed, key.run, purpose, key.replicate, step):
        draw = random_bits(draw ^ part)
    return draw


@leaf_kernel
def uniform(draw: int) -> float:
    """A draw as a number in [0, 1)."""
    return (random_bits(draw) >> 9) * 2.0**-53


@leaf_kernel
def shuffle_front(draw: int, order: Ints, count: int) -> int:
    """Bring a uniform subset of `order` to its first `count` places, and return the next unused draw."""
    for number in range(count):
        place = np.uint64(number)  # unsigned indices spare numba its test for negative ones
        other = np.uint64(number + int(uniform(draw + number) * (len(order) - number)))
        order[place], order[other] = order[other], order[place]
    return draw + count


def uniforms(
    seed: int, runs: range, points: int, *, purpose: int = DATA, stream: int = 0, slot: int = 0
) -> Floats:
    """[run, point]: numbers in [0, 1). A stream has three slots for each point, and more points extend it."""
    return _uniforms(RunKey(seed, runs.start, 0), len(runs), points, purpose, stream, slot)


@kernel
def _uniforms(key: RunKey, runs: int, points: int, purpose: int, stream: int, slot: int) -> Floats:
    values = np.empty((runs, points))
    for row in range(runs):
        first = first_draw(RunKey(key.seed, key.run + row, 0), purpose, stream) + slot
        for point in range(points):
            values[row, point] = uniform(first + 3 * point)
    return values
