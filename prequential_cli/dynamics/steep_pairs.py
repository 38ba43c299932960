"""The pairs of rows whose Lipschitz quotient may reach a bar, found without visiting all pairs.

|Δy|² ≥ bar² ‖Δφ‖² says that the difference of two rows lies in a cone. Rotations of φ and Lorentz boosts
leave that cone as it is, so they are used to take most of the variation out of y. The rows are then put in
the order of a k-d tree and cut into blocks of 64. The blocks' bounding boxes rule out most pairs, and single
precision nearly all the rest. No steep pair is missed; a few that fall just short get through.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats, Ints, Singles
from prequential_cli.numerics.compiled import leaf_kernel
from prequential_cli.numerics.intrinsics import aligned_zeros
from prequential_cli.numerics.wide_lanes import (
    WIDTH,
    at_most,
    larger,
    load,
    lowest_lane,
    spread,
)

_LEAST_VARIANCE = 1e-3  # added to a rise's, or a record with no noise could be stretched without bound
_WIDENING = 1e-3  # of the cone's squared slope: it absorbs the rounding of large differences
_ROUNDING = float(np.finfo(np.float32).eps)
_SAMPLED_ROWS = 2000  # from which the axes are chosen
_SAMPLED_IN_NODE = 16
_RISE_WEIGHT = 40.0  # in choosing a split: a box's rise is taken at its worst, so it pays to keep it narrow


class Cone(NamedTuple):
    """A point has a rise for each of the `outputs`, then a level for each, then its run.

    A pair passes if run² ≤ rise² + `slack`, and its squared difference of levels is at least `least_step`.
    """

    outputs: int
    width: int
    slack: np.float32
    least_step: np.float32


class Blocks(NamedTuple):
    """A block is `cone.width` rows of lanes, with a point in each lane. Lanes that are left over hold NaN.

    The blocks' boxes are laid out in the same way, as if their corners were points.
    """

    points: Singles
    lows: Singles
    highs: Singles
    rows: Ints  # each point's row in the record
    cone: Cone

    @classmethod
    def of(cls, rows: Ints, targets: Floats, levels: Floats, runs: Floats) -> Self:
        """For the pairs with ‖Δ`runs`‖ ≤ ‖Δ`targets`‖ and ‖Δ`levels`‖ ≥ 1. A point is a column of each."""
        outputs = len(targets)
        plain = np.concatenate([targets, runs])
        turned = _axes(plain[:, :: plain.shape[1] // _SAMPLED_ROWS + 1], outputs) @ plain
        turned[:outputs] *= math.sqrt(1 + _WIDENING)
        points = np.concatenate([turned[:outputs], levels, turned[outputs:]], dtype=np.float32)
        sizes = np.maximum(points.max(axis=1), -points.min(axis=1)).astype(float)
        is_level = np.arange(len(points)) // outputs == 1
        error = 2 * _ROUNDING * np.linalg.norm(sizes[~is_level])
        least_step = max(1 - 2 * _ROUNDING * np.linalg.norm(sizes[is_level]), 0.0) ** 2
        cone = Cone(outputs, len(points), np.float32(4 * error**2 / _WIDENING), np.float32(least_step))
        order = np.arange(points.shape[1])
        _sort_as_tree(points, outputs, order, np.empty(len(order), np.float32))
        points = points.take(order, axis=1)
        starts = np.arange(0, len(order), WIDTH)
        lows = np.minimum.reduceat(points, starts, axis=1)
        highs = np.maximum.reduceat(points, starts, axis=1)
        return cls(_in_blocks(points), _in_blocks(lows), _in_blocks(highs), rows[order], cone)


def _axes(sample: Floats, outputs: int) -> Floats:
    """A change of coordinates that keeps rise² − run², and leaves each rise with the least variance."""
    covariance = np.cov(sample)
    axes = np.eye(len(sample))
    run = slice(outputs, None)
    for rise in range(outputs + 1):
        variances, principal = np.linalg.eigh(axes[run] @ covariance @ axes[run].T)
        axes[run] = principal.T @ axes[run]
        if rise < outputs:
            moments = axes @ covariance @ axes[rise]
            velocity = _velocity(moments[rise] + _LEAST_VARIANCE, moments[run], variances.clip(0))
            stretch = 1 / math.sqrt(1 - velocity @ velocity)
            along = velocity @ axes[run]
            axes[run] += np.outer(velocity, stretch**2 / (1 + stretch) * along - stretch * axes[rise])
            axes[rise] = stretch * (axes[rise] - along)
    return axes


def _velocity(variance: float, covariances: Floats, variances: Floats) -> Floats:
    """The v with the least var(rise − v·run) / (1 − v²): a ridge regression with that least as penalty."""
    least = variance
    for _ in range(4):  # Dinkelbach's iteration, every step of which has v² < 1
        velocity = covariances / (variances + least)
        least = (variance - velocity @ (2 * covariances - variances * velocity)) / (1 - velocity @ velocity)
    return velocity


def _in_blocks(points: Singles) -> Singles:
    width, count = points.shape
    whole, rest = divmod(count, WIDTH)
    rows = aligned_zeros(width * (whole + bool(rest)), WIDTH, np.float32)
    blocks = rows.reshape(-1, width, WIDTH)
    blocks[:whole] = points[:, : count - rest].reshape(width, whole, WIDTH).swapaxes(0, 1)
    blocks[whole:] = np.nan
    blocks[whole:, :, :rest] = points[:, count - rest :]
    return rows


@leaf_kernel
def _sort_as_tree(points: Singles, outputs: int, order: Ints, keys: Singles) -> None:
    """Halve each node along the coordinate that varies most in it, until the nodes are blocks."""
    blocks = -(-len(order) // WIDTH)
    nodes = 1
    while nodes < blocks:
        for node in range(nodes):
            start = WIDTH * (2 * node * blocks // (2 * nodes))
            middle = WIDTH * ((2 * node + 1) * blocks // (2 * nodes))
            stop = min(WIDTH * ((2 * node + 2) * blocks // (2 * nodes)), len(order))
            if start < middle < stop:
                coordinate = _widest(points, outputs, order, start, stop)
                for place in range(start, stop):
                    keys[place] = points[coordinate, np.uint64(order[place])]
                _partition(keys, order, start, middle, stop)
        nodes *= 2


@leaf_kernel
def _widest(points: Singles, outputs: int, order: Ints, start: int, stop: int) -> int:
    widest = 0
    most = -1.0
    stride = (stop - start) // _SAMPLED_IN_NODE
    for coordinate in range(len(points)):
        total = squares = 0.0
        for place in range(start, start + stride * _SAMPLED_IN_NODE, stride):
            difference = points[coordinate, order[place]] - points[coordinate, order[start]]
            total += difference
            squares += difference * difference
        variation = squares - total * total / _SAMPLED_IN_NODE
        variation *= _RISE_WEIGHT if coordinate < outputs else 1.0
        if variation > most and not outputs <= coordinate < 2 * outputs:
            widest = coordinate
            most = variation
    return widest


@leaf_kernel
def _partition(keys: Singles, order: Ints, start: int, middle: int, stop: int) -> None:
    """Quickselect: no key before `middle` ends above one from there on."""
    while start < middle < stop:
        first = keys[start]
        last = keys[stop - 1]
        pivot = max(min(first, last), min(max(first, last), keys[middle]))
        split = _move_lower(keys, order, start, stop, pivot)
        if split == start:  # the pivot is the least key, so its equals go first
            split = _move_lower(keys, order, start, stop, np.nextafter(pivot, np.float32(np.inf)))
            if split >= middle:
                return
        if split < middle:
            start = split
        else:
            stop = split


@leaf_kernel
def _move_lower(keys: Singles, order: Ints, start: int, stop: int, pivot: np.float32) -> int:
    """Put the keys below `pivot` first, and return where they end. There is no branch to mispredict."""
    split = np.uint64(start)
    for place in range(np.uint64(start), np.uint64(stop)):
        key = keys[place]
        keys[place], keys[split] = keys[split], key
        order[place], order[split] = order[split], order[place]
        split += np.uint64(key < pivot)
    return int(np.int64(split))


@leaf_kernel
def find_pairs(blocks: Blocks, start: int, pairs: Ints) -> tuple[int, int]:
    """Fill `pairs`, from the pair of blocks numbered `start` on. Return their count, and the next start.

    That is −1 once all have been found. `pairs` must have room for WIDTH² at least.
    """
    count = -(-len(blocks.rows) // WIDTH)
    found = 0
    for block in range(start // count, count):
        least = max(block, start - block * count)
        for group in range(least // WIDTH, -(-count // WIDTH)):
            others = _reach_box(blocks.lows, blocks.highs, group, blocks, block)
            while others:
                other = group * WIDTH + lowest_lane(others)
                others &= others - np.uint64(1)
                if other >= least:
                    if found + WIDTH**2 > len(pairs):
                        return found, block * count + other
                    found = _pair_blocks(blocks, block, other, pairs, found)
    return found, -1


@leaf_kernel
def _pair_blocks(blocks: Blocks, block: int, other: int, pairs: Ints, found: int) -> int:
    lanes = _reach_box(blocks.points, blocks.points, block, blocks, other)
    while lanes:
        lane = lowest_lane(lanes)
        lanes &= lanes - np.uint64(1)
        partners = _reach_point(blocks, other, block, lane)
        if other == block:
            partners &= (np.uint64(1) << np.uint64(lane)) - np.uint64(1)
        while partners:
            pairs[found, 0] = blocks.rows[block * WIDTH + lane]
            pairs[found, 1] = blocks.rows[other * WIDTH + lowest_lane(partners)]
            partners &= partners - np.uint64(1)
            found += 1
    return found


@leaf_kernel
def _reach_box(lows: Singles, highs: Singles, group: int, blocks: Blocks, box: int) -> np.uint64:
    """The lanes of `group` whose boxes could hold a partner for some point of the block `box`."""
    cone = blocks.cone
    first = box // WIDTH * cone.width
    lane = np.uint64(box % WIDTH)
    rise = spread(cone.slack)
    run = step = zero = spread(np.float32(0))
    for coordinate in range(cone.width):
        row = np.uint64(first + coordinate)
        above = load(highs, group * cone.width + coordinate) - spread(blocks.lows[row, lane])
        below = spread(blocks.highs[row, lane]) - load(lows, group * cone.width + coordinate)
        if coordinate >= 2 * cone.outputs:
            gap = larger(zero, larger(zero - above, zero - below))
            run = run + gap * gap
        elif coordinate >= cone.outputs:
            step = step + larger(above, below) * larger(above, below)
        else:
            rise = rise + larger(above, below) * larger(above, below)
    return at_most(run, rise) & at_most(spread(cone.least_step), step)


@leaf_kernel
def _reach_point(blocks: Blocks, other: int, block: int, lane: int) -> np.uint64:
    """The lanes of the block `other` that pass with one point of `block`."""
    cone = blocks.cone
    run = _squares(blocks, other, block, lane, 2 * cone.outputs, cone.width)
    rise = _squares(blocks, other, block, lane, 0, cone.outputs)
    steep = at_most(run, rise + spread(cone.slack))
    if not steep:
        return steep
    step = _squares(blocks, other, block, lane, cone.outputs, 2 * cone.outputs)
    return steep & at_most(spread(cone.least_step), step)


@leaf_kernel
def _squares(blocks: Blocks, other: int, block: int, lane: int, start: int, stop: int) -> Singles:
    width = blocks.cone.width
    total = spread(np.float32(0))
    for coordinate in range(start, stop):
        own = blocks.points[np.uint64(block * width + coordinate), np.uint64(lane)]
        difference = load(blocks.points, other * width + coordinate) - spread(own)
        total = total + difference * difference
    return total
