"""The true functions of the paper's examples. A new target is one more entry."""

from math import pi
from typing import Any, NamedTuple

from prequential_cli.numerics.expressions import parse


class Target(NamedTuple):
    name: str
    expression: str
    domain: tuple[float, float]

    def __call__(self, x: Any) -> Any:
        return parse(self.expression, ["x"]).evaluate(x=x) + 0.0 * x  # a constant, too, has the shape of x


TARGETS = {
    target.name: target
    for target in (
        Target("hill", "2 + 2*sin(x) + 1.25*sin(2*x) + sin(7*x)", (-1.0, 1.0)),
        # The paper's text prints cos x, but both of its plots of this function show cos 2x.
        Target("valley", "2 + sin(x) + 0.5*cos(2*x)", (-pi, pi)),
        Target("mexican_hat", "(1 - x^2) * exp(-x^2/2)", (-2 * pi, 2 * pi)),
        Target("tooth", "x + 9/(4*sqrt(2*pi)) * exp(-16*(2*x - 1)^2)", (0.0, 1.0)),
    )
}
