"""The terms that were found on a design's columns, as hints in the user's own inputs and units."""

import numpy as np

from prequential_cli.core.shapes import Product, Shape
from prequential_cli.methods.adaptive.encoding import MISSING_LEVEL, Encoder

_WITHOUT_WIDTH = ("line", "power", "above", "below", "vee", "step")


def in_plain_units(product: Product, encoder: Encoder, *, is_warped: bool) -> Product:
    """Empty if some factor has no such form."""
    factors = [_factor(shape, encoder, is_warped=is_warped) for shape in product]
    return tuple(factor for factor in factors if factor) if all(factors) else ()


def _factor(shape: Shape, encoder: Encoder, *, is_warped: bool) -> Shape | None:
    column = shape.input
    if column >= len(encoder.inputs) or (shape.kind == "level" and shape.centre == MISSING_LEVEL):
        return Shape(int(encoder.owners[column]), "missing")
    if not is_warped or shape.kind == "level":
        return shape
    centre = float(encoder.unwarped(np.full(len(encoder.inputs), shape.centre))[column])
    shift = float(encoder.shifts[column])
    if np.isnan(shift):
        width = shape.width if shape.kind in _WITHOUT_WIDTH else shape.width * float(encoder.spreads[column])
        return shape._replace(centre=centre, width=width)
    if shape.kind == "line":
        return Shape(column, "log", -shift, float(encoder.low[column] + shift) / 2)
    return shape._replace(centre=centre) if shape.kind == "step" else None
