"""A function of one input in that input's own units: the factor of which readable terms are products."""

from typing import Literal, NamedTuple

Kind = Literal[
    "line",  # x − centre
    "power",  # (x − centre)^width
    "above",  # max(0, x − centre)
    "below",  # max(0, centre − x)
    "vee",  # |x − centre|
    "step",  # 1 where x > centre
    "log",  # log(max(x − centre, width)), or with both signs turned if the width is negative
    "exp",  # exp(u), where u = (x − centre) / width
    "bump",  # exp(−u²)
    "lorentz",  # 1 / (1 + u²)
    "peak",  # exp(−|u|)
    "sigmoid",  # tanh(u)
    "wave",  # cos(u)
    "level",  # 1 at the level whose code is the centre
    "missing",  # 1 where the input has no value
    "table",  # a number for each level
]


class Shape(NamedTuple):
    """`input` is the position of the input; `Kind` says what `centre` and `width` mean."""

    input: int
    kind: Kind
    centre: float = 0.0
    width: float = 0.0


Product = tuple[Shape, ...]
"""A term without its coefficient. The empty product is the constant 1."""
