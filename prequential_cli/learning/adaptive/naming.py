"""The average's terms in the user's names and units.

Models on the list place much the same bump or hinge at neighbouring knots. Such rivals are reported as one
term, and products of polynomials are multiplied out into plain powers.
"""

import math
from collections import defaultdict
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from numpy.polynomial import Legendre, Polynomial

from prequential_cli.arrays import Floats
from prequential_cli.learning.adaptive import terms as shapes
from prequential_cli.learning.adaptive.smooth import CATEGORY_VARIANCE, bump_values
from prequential_cli.learning.adaptive.surface import Surface
from prequential_cli.learning.adaptive.terms import INPUT, SHAPE, A, Scaling, evaluate, is_polynomial
from prequential_cli.learning.inputs import Input
from prequential_cli.learning.learner import INTERCEPT, Term

if TYPE_CHECKING:
    from prequential_cli.learning.adaptive.posterior import Usage

LEAST_INCLUSION = 0.05
ALIKE = 0.9
"""The correlation above which terms of one shape and input are rivals."""
FAR_FROM_ZERO = 20.0
"""In half-ranges. Powers of an input that lies further out are taken about its centre, or they would cancel."""

Expansion = list[tuple[str, float]]
"""A sum of named functions with their multiples. The last is the leading one; the constant's name is empty."""


def named_terms(surface: Surface, root: Floats, usage: "Usage", inputs: list[Input]) -> list[Term]:
    """`root` is that of the coefficients' covariance, in the units of y."""
    features, coefficients = surface
    count = len(features.terms)
    # For each name: its coefficient's multiples of the features', and the terms that it leads or is part of.
    multiples: dict[str, Floats] = defaultdict(lambda: np.zeros(count))
    leads: dict[str, list[int]] = defaultdict(list)
    multiples[""][0] = 1.0
    design = evaluate(features.terms, usage.probes)
    for group, slopes, offsets in _rivals(features.terms, design, usage.members):
        expansion = _expand(features.terms[group[0]], features.scaling, inputs)
        for name, multiple in expansion:
            multiples[name][group] += multiple * slopes
        multiples[""][group] += offsets
        leads[expansion[-1][0]] += list(group)
    intercept, found = float(multiples.pop("") @ coefficients[:count]), []
    for name, multiple in multiples.items():
        coefficient = float(multiple @ coefficients[:count])
        clear = abs(coefficient) > 4 * math.hypot(*root[:, :count] @ multiple)
        holders = np.flatnonzero(multiple) if clear else np.array(leads[name], dtype=int)
        found.append(Term(name, coefficient, float(usage.members[:, holders - 1].any(axis=1).mean())))
    if usage.smooth:
        values = coefficients[count:] @ bump_values(features.bumps, usage.probes, features.scaling.categorical)
        intercept += float(values.mean())
        found.append(Term(_smooth_name(surface, usage.probes, inputs), float(values.std()), usage.smooth))
    shown = sorted(
        (term for term in found if term.inclusion >= LEAST_INCLUSION), key=lambda term: -term.inclusion
    )
    return [Term(INTERCEPT, intercept, 1.0), *shown]


def _rivals(terms: Floats, design: Floats, members: np.ndarray) -> list[tuple[np.ndarray, Floats, Floats]]:
    """Groups of terms, each led by its most probable, with each member's regression on the leader."""
    means = design.mean(axis=1)
    centred = design - means[:, None]
    covariances = centred @ centred.T
    spreads = np.sqrt(np.diag(covariances)) + 1e-150
    kinds = terms[:, :, [INPUT, SHAPE]].reshape(len(terms), -1)
    exact, free, groups = is_polynomial(terms), np.arange(len(terms)) > 0, []
    for leader in 1 + np.argsort(-members.sum(axis=0), kind="stable"):
        if free[leader]:
            free[leader] = False
            alike = np.abs(covariances[leader]) > ALIKE * spreads[leader] * spreads
            others = np.flatnonzero(free & alike & ~exact & (kinds == kinds[leader]).all(axis=1))
            free[others] = False
            group, slopes = (
                np.append(leader, others),
                np.append(1.0, covariances[leader, others] / spreads[leader] ** 2),
            )
            groups.append((group, slopes, means[group] - slopes * means[leader]))
    return groups


def _expand(term: Floats, scaling: Scaling, inputs: list[Input]) -> Expansion:
    factors = term[term[:, SHAPE] != shapes.ONE]
    plain = bool(is_polynomial(term[None])[0])
    expansions = []
    for factor in factors:
        column = int(factor[INPUT])
        ruler = _Ruler(inputs[column], scaling.centres[column], scaling.gains[column])
        if factor[SHAPE] == shapes.POLYNOMIAL:
            about_zero = plain and (ruler.near_zero or (len(factors) == 1 and factor[A] == 1))
            expansions.append(ruler.powers(int(factor[A]), about_zero=about_zero))
        else:
            expansions.append([ruler.shape(int(factor[SHAPE]), *factor[A:])])
    return [
        ("*".join(name for name, _ in parts if name), math.prod(multiple for _, multiple in parts))
        for parts in product(*expansions)
    ]


class _Ruler:
    """Turns shapes in the scaled v into functions of one input in its own units."""

    def __init__(self, column: Input, centre: float, gain: float) -> None:
        self.column, self.centre, self.gain = column, centre, gain
        self.near_zero = abs(centre * gain) < FAR_FROM_ZERO

    def powers(self, degree: int, *, about_zero: bool) -> Expansion:
        base = self.column.name if about_zero else f"({self._from(0.0)})"
        v = Polynomial([-self.centre * self.gain if about_zero else 0.0, self.gain])
        multiples = [*v.coef] if degree == 1 else Legendre.basis(degree)(v).coef
        names = ["", base, *(f"{base}^{power}" for power in range(2, degree + 1))]
        return [(name, multiple) for name, multiple in zip(names, multiples, strict=False) if multiple]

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


def _smooth_name(surface: Surface, probes: Floats, inputs: list[Input]) -> str:
    """Names the inputs along which the smooth part varies most."""
    variances = np.where(surface.features.scaling.categorical, CATEGORY_VARIANCE, probes.var(axis=1))
    relevance = surface.features.bumps.rates[:, 0] * variances
    chief = np.flatnonzero(relevance >= 0.2 * relevance.max())
    names = [inputs[column].name for column in chief[:6]]
    return f"smooth({', '.join(names + ['…'] * int(len(names) < np.count_nonzero(relevance)))})"
