"""A term's name in the user's own columns and units."""

import math
from itertools import product

import numpy as np
from numpy.polynomial import Legendre, Polynomial

from prequential_cli.arrays import Floats
from prequential_cli.core.inputs import Input
from prequential_cli.methods.terms import shapes
from prequential_cli.methods.terms.shapes import INPUT, SHAPE, A, B, Scaling, is_polynomial

FAR_FROM_ZERO = 20.0
"""In half-ranges. Powers of an input further out are taken about its centre, or they would cancel."""
_FAMILIES = {
    shapes.WAVE: "wave",
    shapes.STEP: "step",
    shapes.SIGMOID: "step",
    **dict.fromkeys([shapes.BUMP, shapes.LORENTZ, shapes.PEAK], "bump"),
    **dict.fromkeys([shapes.HINGE, shapes.VEE], "kink"),
    **dict.fromkeys([shapes.LOGARITHM, shapes.EXPONENTIAL], "bend"),
}

Function = tuple[tuple[int, str], ...]
"""A product, as the input and the name of each factor. The constant has none."""


def spelled(function: Function) -> str:
    return "*".join(name for _, name in function)


def expand(term: Floats, scaling: Scaling, inputs: list[Input]) -> list[tuple[Function, float]]:
    """A term as a sum of multiples of functions, the leading one last: polynomials become plain powers."""
    factors, plain, sums = term[term[:, SHAPE] != shapes.ONE], bool(is_polynomial(term[None])[0]), []
    for factor in factors:
        column = int(factor[INPUT])
        gain = scaling.gains[column]
        ruler = _Ruler(inputs[column], scaling.origins[column] - scaling.offsets[column] / gain, gain)
        if factor[SHAPE] == shapes.POLYNOMIAL:
            about_zero = plain and (ruler.near_zero or (len(factors) == 1 and factor[A] == 1))
            summands = ruler.powers(int(factor[A]), about_zero=about_zero)
        else:
            summands = [ruler.shape(int(factor[SHAPE]), factor[A], factor[B])]
        sums.append([(column, name, multiple) for name, multiple in summands])
    return [
        (tuple((column, name) for column, name, _ in parts if name), math.prod(part[2] for part in parts))
        for parts in product(*sums)
    ]


def family_name(term: Floats, inputs: list[Input]) -> str:
    """A name without knots or widths, which therefore lasts from one choice of list to the next."""
    names = []
    for column, shape, a, _ in term.tolist():
        source = inputs[int(column)]
        if shape == shapes.POLYNOMIAL:
            names.append(source.name if a == 1 else f"{source.name}^{a:.0f}")
        elif shape == shapes.LEVEL:
            names.append(source.level_name(int(a)))
        elif shape != shapes.ONE:
            names.append(f"{_FAMILIES[int(shape)]}({source.name})")
    return "*".join(names)


class _Ruler:
    """Turns shapes in the scaled v into functions of one input in its own units."""

    def __init__(self, column: Input, centre: float, gain: float) -> None:
        self.column, self.centre, self.gain = column, centre, gain
        self.near_zero = abs(centre * gain) < FAR_FROM_ZERO

    def powers(self, degree: int, *, about_zero: bool) -> list[tuple[str, float]]:
        base = self.column.name if about_zero else f"({self._from(0.0)})"
        v = Polynomial([-self.centre * self.gain if about_zero else 0.0, self.gain])
        multiples = [*v.coef] if degree == 1 else Legendre.basis(degree)(v).coef
        names = ["", base, *(f"{base}^{power}" for power in range(2, degree + 1))]
        return [pair for pair in zip(names, np.asarray(multiples, float).tolist(), strict=False) if pair[1]]

    def shape(self, shape: int, a: float, b: float) -> tuple[str, float]:
        rising, width = b * self.gain > 0, f"{abs(b / self.gain):.3g}"
        match shape:
            case shapes.LEVEL:
                return self.column.level_name(int(a)), 1.0
            case shapes.WAVE:
                crest = -math.remainder(b, math.tau) / a
                return f"cos({abs(a * self.gain):.5g}*({self._from(crest)}))", 1.0
            case shapes.BUMP:
                return f"bump(({self._from(a)})/{width})", 1.0
            case shapes.PEAK:
                return f"exp(-|{self._from(a)}|/{width})", 1.0
            case shapes.HINGE:
                return f"max(0, {self._from(a, rising)})", abs(self.gain)
            case shapes.VEE:
                return f"|{self._from(a)}|", abs(self.gain)
            case shapes.LORENTZ:
                return f"1/(1 + (({self._from(a)})/{width})^2)", 1.0
            case shapes.STEP:
                return f"[{self.column.name} {'>' if rising else '<'} {self._number(a)}]", 1.0
            case shapes.SIGMOID:
                return f"sigmoid(({self._from(a, rising)})/{width})", 1.0
            case shapes.LOGARITHM:
                return f"log(({self._from(-b * (a + 1), rising)})/{width})", 1.0
            case _:
                return f"exp({a * self.gain:.3g}*({self._from(math.copysign(1, a))}))", 1.0

    def _number(self, v: float) -> str:
        """The input's value at v, to about a thousandth of its range."""
        value = round(self.centre + v / self.gain, 3 + math.ceil(math.log10(abs(self.gain))))
        return f"{value + 0.0:.15g}"

    def _from(self, v: float, rising: bool = True) -> str:
        """The input less its value at v, or the reverse."""
        name, number = self.column.name, self._number(v)
        if not rising:
            return f"{number} - {name}"
        return (
            name if number == "0" else f"{name} + {number[1:]}" if number[0] == "-" else f"{name} - {number}"
        )
