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
from prequential_cli.numerics.compiled import kernel

FOLDS = 5
ROUNDS_AT_A_TIME = 20
MOST_ROUNDS = 500
LEAST_GAIN = 0.002
"""Growth stops when some rounds lower the held-out squared error by less than this share."""
PARAMETERS: dict[str, Any] = {
    "learning_rate": 0.1,
    "num_leaves": 12,
    "min_data_in_leaf": 5,
    "feature_fraction_bynode": 0.5,
    "extra_trees": False,
    "max_bin": 127,
    "lambda_l2": 3.0,
    "min_data_in_bin": 1,
}
_FIXED = {
    "objective": "l2",
    "verbose": -1,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "boost_from_average": False,
}


class Nodes(NamedTuple):
    """All the trees' nodes. A leaf has the feature −1, and its value in place of a threshold."""

    roots: Ints
    features: Ints
    thresholds: Floats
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
            "thresholds": self.nodes.thresholds,
            "children": self.nodes.children,
            "centre": self.centre,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        nodes = Nodes(state["roots"], state["features"], state["thresholds"], state["children"])
        return cls(Basis(state["lines"], np.empty(0, int), 0, state["levels"]), nodes, float(state["centre"]))


def fit_trees(design: Design, working: Working, judged: Ints, basis: Basis) -> tuple[Trees, Floats]:
    """The mean of a forest for each fold, and held-out predictions for the `judged` rows.

    In a long file those are few, and one forest is grown on all the others.
    """
    import lightgbm

    basis = Basis(basis.lines, np.empty(0, int), 0, basis.levels)
    centre, unit, target, weights = working.standardised()
    parameters = PARAMETERS | _FIXED
    whole = lightgbm.Dataset(_features(basis, design), target, weight=weights, params=parameters)
    count = 1 if len(judged) * FOLDS <= design.rows else FOLDS
    folds = [judged[fold::count] for fold in range(count)]
    boosters = []
    for fold in folds:
        training = whole.subset(np.delete(np.arange(design.rows), fold))
        boosters.append(lightgbm.Booster(parameters | {"seed": len(boosters)}, training))

    tests = [_features(basis, design.pick(fold)) for fold in folds]
    held_out, rounds = np.zeros(design.rows), 0
    error = weights[judged] @ target[judged] ** 2
    while rounds < MOST_ROUNDS:
        further = held_out.copy()
        for booster, fold, test in zip(boosters, folds, tests, strict=True):
            for _ in range(ROUNDS_AT_A_TIME):
                booster.update()
            if booster.current_iteration() > rounds:
                further[fold] += booster.predict(test, start_iteration=rounds, num_threads=1)
        new_error = weights[judged] @ (target - further)[judged] ** 2
        if rounds and new_error > (1 - LEAST_GAIN) * error:
            break
        held_out, error, rounds = further, new_error, rounds + ROUNDS_AT_A_TIME
    texts = [booster.model_to_string(num_iteration=rounds) for booster in boosters]
    return Trees(basis, _nodes("".join(texts), unit / count), centre), centre + unit * held_out[judged]


def _features(basis: Basis, design: Design) -> Floats:
    """In single precision, so that a change of units moves no value across a threshold."""
    numbers = design.warped[:, basis.lines]
    levels = design.warped[:, basis.levels[:, 0].astype(int)] == basis.levels[:, 1]
    return np.hstack([numbers, levels], dtype=np.float32)


def _nodes(text: str, multiple: float) -> Nodes:
    """From LightGBM's text format, in which the child −k is a tree's leaf k − 1."""

    def field(name: str) -> Floats:
        return np.array(" ".join(re.findall(rf"^{name}=(.*)$", text, re.MULTILINE)).split(), float)

    leaves = field("num_leaves").astype(int)
    splits = leaves - 1
    first_splits, first_leaves = np.cumsum(splits) - splits, splits.sum() + np.cumsum(leaves) - leaves
    children = np.column_stack([field("left_child"), field("right_child")]).astype(int)
    trees = np.repeat(np.arange(len(leaves)), splits)[:, None]
    return Nodes(
        roots=np.where(splits > 0, first_splits, first_leaves),
        features=np.append(field("split_feature"), np.full(leaves.sum(), -1)).astype(int),
        thresholds=np.append(field("threshold"), multiple * field("leaf_value")),
        children=np.where(children < 0, first_leaves[trees] - 1 - children, first_splits[trees] + children),
    )


@kernel
def _add_leaves(nodes: Nodes, x: Floats, total: Floats) -> None:
    for root in nodes.roots:
        for row in range(len(x)):
            node = root
            while nodes.features[node] >= 0:
                node = nodes.children[node, int(x[row, nodes.features[node]] > nodes.thresholds[node])]
            total[row] += nodes.thresholds[node]
