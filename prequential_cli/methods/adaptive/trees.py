"""Boosted trees, for rough functions. LightGBM grows them, and they are kept as plain arrays."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.state import State
from prequential_cli.methods.adaptive.additive import Basis
from prequential_cli.methods.adaptive.encoding import Design
from prequential_cli.methods.adaptive.member import Working
from prequential_cli.numerics.boosting import Booster, Dataset
from prequential_cli.numerics.compiled import kernel

FOLDS = 4
_BLOCK = 256
ROUNDS_AT_A_TIME = 12
MOST_ROUNDS = 324
LEAVES = (9, 127)
"""The fewest and most in a tree. Between them, a tree has a fifth of the root of the rows."""
BINS = (63, 255)
"""The fewest and most for a feature. Between them, a bin has 32 rows."""
LEAST_GAIN = 0.002
"""Growth stops when some rounds lower the held-out squared error by less than this share."""
PARAMETERS: dict[str, Any] = {
    "learning_rate": 0.2,
    "min_data_in_leaf": 5,
    "feature_fraction_bynode": 0.5,
    "lambda_l2": 3.0,
    "min_data_in_bin": 1,
}
_FIXED = {
    "objective": "l2",
    "metric": "none",
    "verbose": -1,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "boost_from_average": False,
}


class Nodes(NamedTuple):
    """All the trees' nodes. A leaf is both of its own children."""

    roots: Ints
    features: Ints
    values: Floats  # a split's threshold, or a leaf's prediction
    children: Ints  # at or below the threshold, and above it


@dataclass(frozen=True, eq=False)
class Trees:
    basis: Basis  # of lines and levels alone
    nodes: Nodes
    centre: float

    def mean(self, design: Design) -> Floats:
        total = np.full(design.rows, self.centre)
        _add_leaves(self.nodes, _features(self.basis, design), total)
        return total

    def state(self) -> State:
        return {
            "lines": self.basis.lines,
            "levels": self.basis.levels,
            "roots": self.nodes.roots,
            "features": self.nodes.features,
            "values": self.nodes.values,
            "children": self.nodes.children,
            "centre": self.centre,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        nodes = Nodes(state["roots"], state["features"], state["values"], state["children"])
        return cls(Basis(state["lines"], np.empty(0, int), 0, state["levels"]), nodes, float(state["centre"]))


def fit_trees(design: Design, working: Working, judged: Ints, basis: Basis) -> tuple[Trees, Floats]:
    """The forest, and cross-validated predictions for the `judged` rows, which also set its length.

    In a long file those are few, and one forest is grown on all the others.
    """
    basis = Basis(basis.lines, np.empty(0, int), 0, basis.levels)
    centre, unit, target, weights = working.standardised()
    leaves = int(np.clip(design.rows**0.5 / 5, *LEAVES))
    bins = int(np.clip(design.rows / 32, *BINS))
    parameters = PARAMETERS | _FIXED | {"num_leaves": leaves, "max_bin": bins}
    whole = Dataset(_features(basis, design), target, weights, parameters)
    count = 1 if len(judged) * FOLDS <= design.rows else FOLDS
    # The rows are sorted, and folds in strict rotation would flatter: each row would lie between its like.
    folds = list(map(np.sort, np.array_split(np.random.default_rng(0).permutation(judged), count)))
    boosters = [Booster(whole, fold, seed=number) for number, fold in enumerate(folds)]

    held_out = np.zeros(design.rows)
    rounds = 0
    error = weights[judged] @ target[judged] ** 2
    while rounds < MOST_ROUNDS:
        further = held_out.copy()
        for booster, fold in zip(boosters, folds, strict=True):
            booster.grow(ROUNDS_AT_A_TIME)
            further[fold] = booster.held_out_predictions()
        new_error = weights[judged] @ (target - further)[judged] ** 2
        if rounds and new_error > (1 - LEAST_GAIN) * error:
            break
        held_out = further
        error = new_error
        rounds = rounds + ROUNDS_AT_A_TIME
    if count > 1:
        boosters = [Booster(whole, judged[:0], seed=0)]
        boosters[0].grow(rounds)
    text = boosters[0].as_text(rounds)
    return Trees(basis, _nodes(text, unit), centre), centre + unit * held_out[judged]


def _features(basis: Basis, design: Design) -> Floats:
    """In single precision, so that a change of units moves no value across a threshold."""
    numbers = design.warped[:, basis.lines]
    levels = design.warped[:, basis.levels[:, 0].astype(int)] == basis.levels[:, 1]
    return np.hstack([numbers, levels, design.scores], dtype=np.float32)


def _nodes(text: str, multiple: float) -> Nodes:
    """From LightGBM's text format, in which the child −k is a tree's leaf k − 1."""

    def field(name: str) -> Floats:
        return np.array(" ".join(re.findall(rf"^{name}=(.*)$", text, re.MULTILINE)).split(), float)

    leaves = field("num_leaves").astype(int)
    splits = leaves - 1
    first_splits = np.cumsum(splits) - splits
    first_leaves = splits.sum() + np.cumsum(leaves) - leaves
    children = np.column_stack([field("left_child"), field("right_child")]).astype(int)
    trees = np.repeat(np.arange(len(leaves)), splits)[:, None]
    children = np.where(children < 0, first_leaves[trees] - 1 - children, first_splits[trees] + children)
    of_leaves = np.repeat(splits.sum() + np.arange(leaves.sum()), 2).reshape(-1, 2)
    return Nodes(
        roots=np.where(splits > 0, first_splits, first_leaves),
        features=np.append(field("split_feature"), np.zeros(leaves.sum())).astype(int),
        values=np.append(field("threshold"), multiple * field("leaf_value")),
        children=np.concatenate([children, of_leaves]),
    )


@kernel
def _add_leaves(nodes: Nodes, x: Floats, total: Floats) -> None:
    """Rows go down a tree side by side, so that no step waits on a branch."""
    at = np.empty(_BLOCK, np.uint64)
    for start in range(0, len(x), _BLOCK):
        block = x[start : start + _BLOCK]
        for root in nodes.roots:
            for row in range(len(block)):
                at[row] = root
            has_moved = True
            while has_moved:
                has_moved = False
                for row in range(len(block)):
                    node = at[row]
                    is_above = block[row, np.uint64(nodes.features[node])] > nodes.values[node]
                    at[row] = nodes.children[node, np.uint64(is_above)]
                    has_moved |= at[row] != node
            for row in range(len(block)):
                total[start + row] += nodes.values[at[row]]
