"""The expression tree from which a formula is computed, and written in every language.

A node is a tuple: an operator, then its operands. So a tree is hashable, and is its own JSON.

    ("number", value)
    ("value", input, fill)      the input, or `fill` where it is missing
    ("missing", input)          1 where the input is missing, else 0
    ("level", input, code)      1 where the input has this level, else 0
    ("table", input, entries)   the entry of the input's level; 0 for a new or a missing one
    (operator, node, ...)       one of OPERATIONS
"""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.shapes import Shape
from prequential_cli.explanation.links import LINKS

Node = tuple[Any, ...]

LEAVES = ("value", "missing", "level", "table")
OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "negate": np.negative,
    "power": np.power,
    "greater": lambda left, right: np.greater(left, right).astype(float),
    "max": np.maximum,
    "abs": np.abs,
    "log": np.log,
    "exp": np.exp,
    "cos": np.cos,
    "tanh": np.tanh,
    "logistic": LINKS["logit"].invert,
}


def number(value: float) -> Node:
    return ("number", float(value) + 0.0)  # adding zero turns −0.0 into 0.0


def evaluate(node: Node, x: Floats) -> Any:
    """The value at each row of `x`, or one number if the node has no inputs."""
    match node:
        case ("number", value):
            return value
        case ("value", column, fill):
            return np.where(np.isnan(x[:, column]), fill, x[:, column])
        case ("missing", column):
            return np.isnan(x[:, column]).astype(float)
        case ("level", column, code):
            return (x[:, column] == code).astype(float)
        case ("table", column, entries):
            codes = x[:, column]
            is_known = (codes >= 0) & (codes < len(entries))
            return np.append(entries, 0.0)[np.where(is_known, codes, -1).astype(int)]
    return OPERATIONS[node[0]](*(evaluate(operand, x) for operand in node[1:]))


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it."""
    yield node
    if node[0] in OPERATIONS:
        for operand in node[1:]:
            yield from walk(operand)


def product(factors: list[Node]) -> Node:
    return reduce(lambda left, right: ("multiply", left, right), factors) if factors else number(1)


def factors_of(node: Node) -> list[Node]:
    """The inverse of `product`."""
    if node[0] == "multiply":
        return [*factors_of(node[1]), node[2]]
    return [] if node == number(1) else [node]


def of_shape(shape: Shape, fill: float) -> Node:
    """The tree of any shape but a table. `fill` stands in for a missing value."""
    column, kind, centre, width = shape
    value: Node = ("value", column, fill)
    rising: Node = ("add" if centre < 0 else "subtract", value, number(abs(centre))) if centre else value
    falling: Node = ("subtract", number(centre), value) if centre else ("negate", value)
    scaled: Node = ("divide", falling if width < 0 else rising, number(abs(width)))
    squared: Node = ("power", scaled, number(2))
    trees: dict[str, Node] = {
        "line": rising,
        "power": ("power", rising, number(width)),
        "above": ("max", number(0), rising),
        "below": ("max", number(0), falling),
        "vee": ("abs", rising),
        "step": ("greater", value, number(centre)),
        "log": ("log", ("max", falling if width < 0 else rising, number(abs(width)))),
        "exp": ("exp", scaled),
        "bump": ("exp", ("negate", squared)),
        "lorentz": ("divide", number(1), ("add", number(1), squared)),
        "peak": ("exp", ("negate", ("abs", scaled))),
        "sigmoid": ("tanh", scaled),
        "wave": ("cos", scaled),
        "level": ("level", column, int(centre)),
        "missing": ("missing", column),
    }
    return trees[kind]


def from_json(value: Any) -> Any:
    """A node, from the nested lists as which JSON holds it."""
    return tuple(map(from_json, value)) if isinstance(value, list) else value
