"""The factors from which a formula's terms are made, with round numbers for their knots."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.shapes import Product, Shape
from prequential_cli.explanation import expression
from prequential_cli.explanation.effects import Finding
from prequential_cli.explanation.expression import Node
from prequential_cli.explanation.sample import Sample, evenly, weighted_sd
from prequential_cli.explanation.settings import SETTINGS

_FAR_FROM_ZERO = 20.0
"""In SDs. An input further out is taken about its centre, or its terms would cancel the intercept."""
_FAR_FOR_A_LINE = 1000.0
_RIVAL_HINTS = 8
_MOST_EXPONENT = 8.0
"""An exponential may grow by e to this power over the range of its input."""
_MOST_DECADES = 12
"""An input on a scale further from 1 is divided by it, or the squares of its products would overflow."""
_IN_UNITS = ("line", "power", "above", "below", "vee")
_SCALED = ("exp", "bump", "lorentz", "peak", "sigmoid", "wave")
_KNOTTED = ("above", "below", "vee", "step", *_SCALED)


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def is_supported(values: Floats) -> Flags:
    """Whether each product, with its rows along the last axis, rests on enough of them."""
    squares = (values / (np.abs(values).max(axis=-1, keepdims=True) + 1e-300)) ** 2
    return squares.sum(axis=-1) ** 2 >= SETTINGS.least_support * np.sum(squares**2, axis=-1)


class Vocabulary:
    """The shapes of each input that matters, most important input first, and their values at the rows `x`.

    `hints` are the products that the model itself found.
    """

    def __init__(self, sample: Sample, findings: list[Finding], x: Floats, terms: int) -> None:
        self.x = np.asfortranarray(x)
        self.tables: dict[int, Floats] = {}
        self.shapes: dict[int, list[Shape]] = {}
        self._sample = sample
        self._fills: dict[int, float] = {}
        self._sds: dict[int, float] = {}
        self._ranges: dict[int, tuple[float, float]] = {}
        self._values: dict[Shape, Floats] = {}
        idleness = np.nan_to_num([1 - 2 * finding.effect.inclusion for finding in findings]).clip(0)
        self._input_costs = (SETTINGS.idle_cost * idleness).tolist()
        importance = np.array([finding.effect.importance for finding in findings])
        ranked = [column for column in np.argsort(-importance)[: 2 * terms].tolist() if importance[column]]
        for column in ranked:
            count = int(SETTINGS.vocabulary * importance[column] / importance.sum())
            grid = findings[column].grid
            listing = self._label_shapes if grid.categorical else self._number_shapes
            gaps = [Shape(column, "missing")] if grid.has_gaps else []
            self.shapes[column] = list(dict.fromkeys([*listing(column, findings[column], count), *gaps]))
        known = (
            hint for hint in sample.predictor.shapes() if all(shape.input in self.shapes for shape in hint)
        )
        rounded = (tuple(sorted(map(self._rounded, hint))) for hint in known)
        self.hints = [hint for hint in rounded if all(map(self._is_tame, hint)) and self._overlaps(hint)]
        for shape in dict.fromkeys(shape for hint in self.hints for shape in hint):
            if shape not in self.shapes[shape.input]:
                self.shapes[shape.input].append(shape)

    def tree(self, shape: Shape) -> Node:
        if shape.kind == "table":
            return ("table", shape.input, tuple(self.tables[shape.input].tolist()))
        tree = expression.of_shape(shape, self._fills.get(shape.input, 0.0))
        sd = self._sds.get(shape.input, 1.0)
        if shape.kind in _IN_UNITS and abs(math.log10(sd)) > _MOST_DECADES:
            unit = significant(sd ** (shape.width if shape.kind == "power" else 1), 1)
            return ("divide", tree, expression.number(unit))
        return tree

    def computed(self, shape: Shape) -> Floats:
        """As `values`, for a shape that is only on trial and is not worth the memory."""
        return expression.evaluate(self.tree(shape), self.x)

    def values(self, shape: Shape) -> Floats:
        if shape not in self._values:
            self._values[shape] = self.computed(shape)
        return self._values[shape]

    def column(self, term: Product) -> Floats:
        return math.prod(map(self.values, term), start=np.ones(len(self.x)))

    def set_table(self, column: int, entries: Floats) -> None:
        self.tables[column] = entries
        self._values.pop(Shape(column, "table"), None)

    def plain_rivals(self, terms: list[Product]) -> list[Product]:
        """The line and the parabola of each input that has a curve of its own, and the likeliest hints."""
        curved = sorted({term[0].input for term in terms if len(term) == 1 and term[0].kind in _KNOTTED})
        plain = [
            next((shape for shape in self.shapes[column] if shape.kind == kind), None)
            for column in curved
            for kind in ("line", "power")
        ]
        return [*((shape,) for shape in plain if shape), *self.hints[:_RIVAL_HINTS]]

    def multiplied_out(self, term: Product) -> list[Product]:
        """The terms that come of multiplying out its centred lines and powers."""
        is_line = len(term) == 1 and term[0].kind == "line"
        farthest = _FAR_FOR_A_LINE if is_line else _FAR_FROM_ZERO
        choices: list[list[Product]] = []
        for shape in term:
            if shape.kind in ("line", "power") and 0 < abs(shape.centre) < farthest * self._sds[shape.input]:
                powers = [Shape(shape.input, "power", 0.0, float(k)) for k in range(2, int(shape.width) + 1)]
                choices.append([(), (Shape(shape.input, "line"),), *((power,) for power in powers)])
            else:
                choices.append([(shape,)])
        return [plain for parts in itertools.product(*choices) if (plain := sum(parts, ()))]

    def cost(self, term: Product) -> float:
        """How hard the term is to read, where a plain line costs 1."""
        return 1 + sum(map(self.factor_cost, term)) + SETTINGS.factor_cost * (len(term) - 1)

    def factor_cost(self, shape: Shape) -> float:
        return self._shape_cost(shape) + self._input_costs[shape.input]

    def _shape_cost(self, shape: Shape) -> float:
        if shape.kind == "table":
            return math.log(len(self.tables[shape.input])) / 2
        if shape.kind in ("line", "level", "missing"):
            return SETTINGS.curve_cost / 4 if shape.kind == "line" and shape.centre else 0.0
        return SETTINGS.curve_cost * (1.5 if shape.kind in _SCALED else 1)

    def neighbours(self, shape: Shape, step: float) -> list[Shape]:
        """The shape with its knot moved by `step` SDs or widths to either side, or its width so changed."""
        if shape.kind not in _KNOTTED:
            return []
        sd = self._sds[shape.input]
        reach = step * (min(abs(shape.width), sd) or sd)
        found = [shape._replace(centre=shape.centre + move) for move in (-reach, reach)]
        if shape.kind in _SCALED:
            ratio = 1 + (reach / sd if shape.kind == "wave" else step)
            found += [shape._replace(width=shape.width * change) for change in (ratio, 1 / ratio)]
        return list(filter(self._is_tame, map(self._rounded, found)))

    def _is_tame(self, shape: Shape) -> bool:
        """Whether it grows no faster just outside the data than the data can vouch for."""
        if shape.input not in self._ranges:
            return shape.kind == "level"
        lowest, highest = self._ranges[shape.input]
        if shape.kind == "power":
            return shape.width <= 3
        if shape.kind == "exp":
            return abs(shape.width) > (highest - lowest) / _MOST_EXPONENT
        return shape.kind not in _KNOTTED or lowest <= shape.centre <= highest or shape.kind == "wave"

    def _overlaps(self, term: Product) -> bool:
        apart = math.prod(np.mean(self.values(shape) ** 2) for shape in term)
        values = self.column(term)
        return bool(
            np.mean(values**2) > SETTINGS.least_overlap * apart and (len(term) == 1 or is_supported(values))
        )

    def _rounded(self, shape: Shape) -> Shape:
        if shape.input not in self._sds:
            return shape
        decimals = 2 - math.floor(math.log10(min(self._sds[shape.input], abs(shape.width) or math.inf)))
        width = significant(shape.width, 5 if shape.kind == "wave" else 3)
        return shape._replace(centre=round(float(shape.centre), decimals) + 0.0, width=width)

    def _label_shapes(self, column: int, finding: Finding, count: int) -> Iterator[Shape]:
        codes = finding.grid.points.astype(int)
        effects = finding.linear[: len(codes)]
        shares = np.array(finding.effect.spread)
        # Of two levels this takes the rarer, so that a new label counts as the commoner.
        for place in np.argsort(-shares * effects**2)[: 1 if len(codes) == 2 else max(count, 2)]:
            yield Shape(column, "level", float(codes[place]))
        if len(codes) >= SETTINGS.fewest_table_levels:
            self.tables[column] = np.zeros(len(self._sample.inputs[column].levels))
            self.tables[column][codes] = effects
            yield Shape(column, "table")

    def _number_shapes(self, column: int, finding: Finding, count: int) -> Iterator[Shape]:
        if len(finding.grid.points) < 2:
            return
        values, weights = self._sample.present(column)
        self._sds[column] = sd = weighted_sd(values, weights)
        centre = self._rounded(Shape(column, "line", float(np.average(values, weights=weights)))).centre
        self._fills[column] = centre
        self._ranges[column] = values[0], values[-1]
        if abs(centre) < _FAR_FROM_ZERO * sd:
            yield Shape(column, "line")
        if abs(centre) > sd / 4:
            yield Shape(column, "line", centre)
        distinct = np.unique(values)
        if len(distinct) == 2:
            return
        if values[0] > 0 and values[-1] > 2 * values[0]:
            yield Shape(column, "log", 0.0, significant(values[0] / 2, 1))
        elif values[0] == 0 and sd > 1:
            yield Shape(column, "log", -1.0, 1.0)
        yield Shape(column, "power", centre, 2.0)
        knots = min(count // 4, SETTINGS.knots[1]) + 1
        by_rows = values[evenly(weights, knots)]
        by_values = distinct[evenly(np.ones(len(distinct)), knots)]
        places = np.unique(np.searchsorted(distinct, (by_rows + by_values) / 2).clip(0, len(distinct) - 2))
        knots_at = distinct.tolist()
        for place in places:
            yield self._rounded(Shape(column, "above", knots_at[place]))
            yield self._rounded(Shape(column, "below", knots_at[max(place, 1)]))
            yield self._rounded(Shape(column, "step", distinct[place : place + 2].mean()))
        for place in places[::2] if knots > 2 else []:
            yield self._rounded(Shape(column, "bump", knots_at[place], sd / 2))
            yield self._rounded(Shape(column, "sigmoid", knots_at[place], sd / 2))
