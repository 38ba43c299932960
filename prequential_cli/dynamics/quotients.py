"""The largest Lipschitz quotients of a whole grid of lag spaces, in one sweep over the pairs of rows.

Pairs (t, t + offset) are visited by offset, a tile of times at once. The squared differences of the lagged
values are then shifted copies of one array, and the distances of nested lag spaces are its running sums.
Those are held in single precision and serve only to rule pairs out; a quotient that is kept is exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prequential_cli.arrays import Floats, Ints
from prequential_cli.compiled import inline_kernel, kernel

Singles = NDArray[np.float32]

TILE = 256
IDENTICAL = 1e-9**2  # squared distance under which two regressors count as the same
_ROUNDING = 1e-4  # well above the relative error of a single-precision distance
_IDENTICAL = np.float32(IDENTICAL)
_SURELY_IDENTICAL = np.float32(IDENTICAL * (1 - _ROUNDING))


class Signals(NamedTuple):
    """Scaled signals, latest first (LLVM vectorises the sums over lags only if a lag raises the index).

    They end with as many unused rows as there are lags, and a tile more.
    """

    target: Floats  # y(t), NaN on rows that are not used
    output: Floats  # y(t − 1)
    inputs: Floats  # u(t − delay), a row for each input


class Tally(NamedTuple):
    """What is known of each lag space, by (ny − 1, nu − 1)."""

    largest: Floats  # a min-heap of squared quotients
    identical: Ints  # pairs with identical regressors
    conflicting: Ints  # those of them whose outputs differ


class _Tile(NamedTuple):
    squares: Singles  # scratch: one signal's squared differences
    total: Singles  # scratch: their running sum
    steepness: Singles  # 1 / (difference of the targets)²
    outputs: Singles  # squared distance over the first ny output lags
    inputs: Singles  # and over the first nu lags of all inputs


@kernel
def sweep(signals: Signals, offsets: Ints, tally: Tally) -> None:
    """Add to `tally` every pair of rows that lie one of `offsets` apart."""
    output_lags, input_lags = tally.identical.shape
    tile = _Tile(
        np.zeros(TILE + output_lags, np.float32),
        np.zeros(TILE, np.float32),
        np.zeros(TILE, np.float32),
        np.zeros((output_lags, TILE), np.float32),
        np.zeros((input_lags, TILE), np.float32),
    )
    floors = np.zeros(input_lags)
    for offset in offsets:
        for start in range(0, len(signals.target) - TILE - output_lags - offset, TILE):
            _measure(signals, start, offset, tile)
            _search(signals, start, offset, tile, floors, tally)


@inline_kernel
def _search(signals: Signals, start: int, offset: int, tile: _Tile, floors: Floats, tally: Tally) -> None:
    """Look through one tile for each lag space that could gain from it.

    Distances only grow with the lags, so the least 1 / quotient² of one lag space is a floor for all that
    hold it. Most of the grid is passed over on that ground.
    """
    floors[:] = 0.0
    for ny in range(len(tile.outputs)):
        floor = 0.0
        for nu in range(len(tile.inputs)):
            floor = max(floor, floors[nu])
            bar = tally.largest[ny, nu, 0] * (1 - _ROUNDING)
            if floor * bar < 1 or floor == 0:
                repeats = _count_identical(tile, ny, nu, tally) if floor == 0 else 0
                least = _least_ratio(tile, ny, nu)
                if least * bar < 1:
                    _collect(signals, start, offset, tile, ny, nu, tally.largest)
                if repeats == 0:  # an identical pair may part with more lags, and then have any quotient
                    floor = least
            floors[nu] = floor


@inline_kernel
def _measure(signals: Signals, start: int, offset: int, tile: _Tile) -> None:
    """Fill `tile` for the pairs (t, t + offset), from t = `start`."""
    here, there = np.uint64(start), np.uint64(start + offset)  # unsigned indices let the loops vectorise
    for t in range(np.uint64(TILE)):
        tile.steepness[t] = np.float32(1) / np.float32(
            (signals.target[here + t] - signals.target[there + t]) ** 2
        )
    depth = len(tile.outputs)
    for t in range(np.uint64(TILE + depth)):
        tile.squares[t] = (signals.output[here + t] - signals.output[there + t]) ** 2
    _running_sums(tile.squares, tile.total, tile.outputs)
    tile.squares[:] = 0
    for column in range(len(signals.inputs)):
        for t in range(np.uint64(TILE + depth)):
            tile.squares[t] += np.float32(
                (signals.inputs[column, here + t] - signals.inputs[column, there + t]) ** 2
            )
    _running_sums(tile.squares, tile.total, tile.inputs)


@inline_kernel
def _running_sums(squares: Singles, total: Singles, sums: Singles) -> None:
    for t in range(TILE):
        total[t] = 0
    for lag in range(len(sums)):
        for t in range(np.uint64(TILE)):
            sums[lag, t] = total[t] = total[t] + squares[np.uint64(lag) + t]


@inline_kernel
def _count_identical(tile: _Tile, ny: int, nu: int, tally: Tally) -> int:
    identical = conflicting = np.int32(0)
    for t in range(TILE):
        same = tile.outputs[ny, t] + tile.inputs[nu, t] < _IDENTICAL
        identical = np.int32(identical + (same & (tile.steepness[t] > 0)))
        conflicting = np.int32(conflicting + (same & (tile.steepness[t] < np.float32(1) / _IDENTICAL)))
    tally.identical[ny, nu] += identical
    tally.conflicting[ny, nu] += conflicting
    return int(identical)


@inline_kernel
def _least_ratio(tile: _Tile, ny: int, nu: int) -> float:
    """The least 1 / quotient² in the tile. Compared as bits, the minimum vectorises and NaN comes last."""
    least = np.float32(np.inf).view(np.uint32)
    for t in range(TILE):
        distance = tile.outputs[ny, t] + tile.inputs[nu, t]
        ratio = np.float32(np.inf) if distance < _SURELY_IDENTICAL else distance * tile.steepness[t]
        least = min(least, np.float32(ratio).view(np.uint32))
    return float(np.uint32(least).view(np.float32))


@kernel
def _collect(signals: Signals, start: int, offset: int, tile: _Tile, ny: int, nu: int, heaps: Floats) -> None:
    """Work out exactly, and keep, the quotients of the tile that are among the largest so far."""
    heap = heaps[ny, nu]
    for t in range(TILE):
        ratio = (tile.outputs[ny, t] + tile.inputs[nu, t]) * tile.steepness[t]
        if not ratio * heap[0] < 1 + _ROUNDING:
            continue
        i, j = start + t, start + t + offset
        distance = 0.0
        for lag in range(ny + 1):
            distance += (signals.output[i + lag] - signals.output[j + lag]) ** 2
        for column in range(len(signals.inputs)):
            for lag in range(nu + 1):
                distance += (signals.inputs[column, i + lag] - signals.inputs[column, j + lag]) ** 2
        quotient = (signals.target[i] - signals.target[j]) ** 2 / distance
        if distance >= IDENTICAL and quotient > heap[0]:
            _replace_least(heap, quotient)


@inline_kernel
def _replace_least(heap: Floats, value: float) -> None:
    parent, child = 0, 1
    while child < len(heap):
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= value:
            break
        heap[parent] = heap[child]
        parent, child = child, 2 * child + 1
    heap[parent] = value
