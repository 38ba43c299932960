"""Terms in the user's own columns and units."""

import math

from prequential_cli.arrays import Floats
from prequential_cli.core.inputs import Input
from prequential_cli.core.shapes import Product, Shape
from prequential_cli.methods.terms import shapes
from prequential_cli.methods.terms.shapes import Scaling

_FAMILIES = {
    shapes.WAVE: "wave",
    shapes.STEP: "step",
    shapes.SIGMOID: "step",
    **dict.fromkeys([shapes.BUMP, shapes.LORENTZ, shapes.PEAK], "bump"),
    **dict.fromkeys([shapes.HINGE, shapes.VEE], "kink"),
    **dict.fromkeys([shapes.LOGARITHM, shapes.EXPONENTIAL], "bend"),
}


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


def in_own_units(term: Floats, scaling: Scaling) -> Product:
    """The term's factors as shapes of the unscaled inputs, each up to its scale, offset and lower powers."""
    return tuple(
        _unscaled(int(column), int(shape), a, b, scaling)
        for column, shape, a, b in term.tolist()
        if shape != shapes.ONE
    )


def _unscaled(column: int, shape: int, a: float, b: float, scaling: Scaling) -> Shape:
    gain = float(scaling.gains[column]) or 1.0

    def at(v: float) -> float:
        return float(scaling.origins[column] + (v - scaling.offsets[column]) / gain)

    width = abs(b / gain)
    match shape:
        case shapes.LEVEL:
            return Shape(column, "level", a)
        case shapes.POLYNOMIAL:
            return Shape(column, "line", at(0)) if a == 1 else Shape(column, "power", at(0), a)
        case shapes.WAVE:
            return Shape(column, "wave", at(-math.remainder(b, math.tau) / a), 1 / abs(a * gain))
        case shapes.BUMP:
            return Shape(column, "bump", at(a), math.sqrt(2) * width)
        case shapes.LORENTZ:
            return Shape(column, "lorentz", at(a), width)
        case shapes.PEAK:
            return Shape(column, "peak", at(a), width)
        case shapes.SIGMOID:
            return Shape(column, "sigmoid", at(a), 2 * width)
        case shapes.STEP:
            return Shape(column, "step", at(a))
        case shapes.HINGE:
            return Shape(column, "above" if b * gain > 0 else "below", at(a))
        case shapes.VEE:
            return Shape(column, "vee", at(a))
        case shapes.LOGARITHM:
            return Shape(column, "log", at(-b * (a + 1)), a / (2 * b * gain))
        case _:
            return Shape(column, "exp", at(math.copysign(1, a)), 1 / (a * gain))
