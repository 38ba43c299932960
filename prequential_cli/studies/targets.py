"""The true functions that have names. A new target is one more entry."""

from math import pi
from typing import Any, NamedTuple

from prequential_cli.numerics.expressions import Expression, parse

MAX_INPUTS = 200


def parse_in_inputs(text: str, inputs: int = MAX_INPUTS) -> Expression:
    """An expression in x1, x2, … and the time t. x is x1."""
    return parse(text, ["x", "t", *(f"x{number + 1}" for number in range(inputs))])


def evaluate(expression: Expression, x: Any, t: Any) -> Any:
    """At the points `x`, whose last axis is the inputs'. Even a constant gets a value at each."""
    columns = {name: x[..., int(name[1:] or 1) - 1] for name in expression.variables - {"t"}}
    return expression.evaluate(t=t, **columns) + 0.0 * x[..., 0]


class Target(NamedTuple):
    name: str
    expression: str
    domain: tuple[tuple[float, float], ...]  # of each input

    def __call__(self, x: Any, t: Any = 0.0) -> Any:
        return evaluate(parse_in_inputs(self.expression, len(self.domain)), x, t)


PAPERS_TARGETS = (
    Target("hill", "2 + 2*sin(x) + 1.25*sin(2*x) + sin(7*x)", ((-1.0, 1.0),)),
    # The paper's text prints cos x, but both of its plots of this function show cos 2x.
    Target("valley", "2 + sin(x) + 0.5*cos(2*x)", ((-pi, pi),)),
    Target("mexican_hat", "(1 - x^2) * exp(-x^2/2)", ((-2 * pi, 2 * pi),)),
    Target("tooth", "x + 9/(4*sqrt(2*pi)) * exp(-16*(2*x - 1)^2)", ((0.0, 1.0),)),
)

_UNIT = ((0.0, 1.0),)
_CIRCUIT = ((0.0, 100.0), (40 * pi, 560 * pi), (0.0, 1.0), (1.0, 11.0))

# Friedman (1991), "Multivariate adaptive regression splines".
_FRIEDMANS = (
    Target("friedman1", "10*sin(pi*x1*x2) + 20*(x3 - 0.5)^2 + 10*x4 + 5*x5", 10 * _UNIT),
    Target("friedman2", "sqrt(x1^2 + (x2*x3 - 1/(x2*x4))^2)", _CIRCUIT),
    Target("friedman3", "atan((x2*x3 - 1/(x2*x4)) / x1)", _CIRCUIT),
)

# Donoho and Johnstone (1994), "Ideal spatial adaptation by wavelet shrinkage", before they are rescaled.
_PLACES = (0.1, 0.13, 0.15, 0.23, 0.25, 0.4, 0.44, 0.65, 0.76, 0.78, 0.81)
_JUMPS = (4, -5, 3, -4, 5, -4.2, 2.1, 4.3, -3.1, 2.1, -4.2)
_HEIGHTS = (4, 5, 3, 4, 5, 4.2, 2.1, 4.3, 3.1, 5.1, 4.2)
_WIDTHS = (0.005, 0.005, 0.006, 0.01, 0.01, 0.03, 0.01, 0.01, 0.005, 0.008, 0.005)
_DONOHO_JOHNSTONES = (
    Target("blocks", " ".join(map("{:+}*(x > {})".format, _JUMPS, _PLACES)), _UNIT),
    Target("bumps", " + ".join(map("{}/(1 + abs(x - {})/{})^4".format, _HEIGHTS, _PLACES, _WIDTHS)), _UNIT),
    Target("heavisine", "4*sin(4*pi*x) - sign(x - 0.3) - sign(0.72 - x)", _UNIT),
    Target("doppler", "sqrt(x*(1 - x)) * sin(2.1*pi/(x + 0.05))", _UNIT),
)

TARGETS = {target.name: target for target in (*PAPERS_TARGETS, *_FRIEDMANS, *_DONOHO_JOHNSTONES)}
