"""The average over the list as a short table of terms.

Listed models place much the same bump or hinge at neighbouring knots, or bend a line ever so slightly. Such
rivals are reported as one term, whose inclusion probability is that of any of them.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import INTERCEPT, Term
from prequential_cli.methods.terms.naming import Function, expand, family_name, spelled
from prequential_cli.methods.terms.shapes import INPUT, evaluate, is_linear, is_polynomial, orders
from prequential_cli.methods.terms.smooth import covariances, variances
from prequential_cli.methods.terms.surface import Surface

LEAST_INCLUSION = 0.05
ALIKE = 0.9
"""The correlation above which terms in the same inputs can be rivals."""
MOST_NAMED_IN_SMOOTH = 6


class Usage(NamedTuple):
    """What the list's models are made of."""

    members: Flags  # (models, terms)
    smooth: float  # the share that have a smooth part
    probes: Floats  # some scaled rows, on which terms are compared

    def inclusion(self, terms: Ints | list[int]) -> float:
        """The probability of any of these terms."""
        return float(self.members[:, terms].any(axis=1).mean())


def family_inclusions(terms: Floats, usage: Usage, inputs: list[Input]) -> dict[str, float]:
    """By `family_name`, for following terms through time."""
    families = defaultdict(list)
    for position in range(1, len(terms)):
        families[family_name(terms[position], inputs)].append(position)
    found = {name: usage.inclusion(members) for name, members in families.items()}
    return {
        name: share
        for name, share in (found | {"smooth(…)": usage.smooth}).items()
        if share >= LEAST_INCLUSION
    }


@dataclass
class Summary:
    """`root` is that of the coefficients' covariance, in the units of y."""

    surface: Surface
    root: Floats
    usage: Usage
    inputs: list[Input]

    def __post_init__(self) -> None:
        self.shapes = self.surface.features.terms
        self.root, design = self.root[:, : len(self.shapes)], evaluate(self.shapes, self.usage.probes)
        self.coefficients, self.means = (
            self.surface.coefficients[: len(self.shapes)].copy(),
            design.mean(axis=1),
        )
        self.centred = design - self.means[:, None]
        self.products = self.centred @ self.centred.T
        spreads = np.sqrt(np.diag(self.products)) + 1e-150
        keys = np.where(np.arange(3) < orders(self.shapes)[:, None], self.shapes[:, :, INPUT], -1)
        same_inputs = (keys[:, None] == keys).all(axis=2)
        self.alike = same_inputs & (np.abs(self.products) > ALIKE * np.outer(spreads, spreads))

    def terms(self) -> list[Term]:
        groups = [
            group
            for group in self._with_lines(self._rivals())
            if self.usage.inclusion(group) >= LEAST_INCLUSION
        ]
        smooth, smooth_mean = self._smooth_term(groups)
        # Each function's coefficient as multiples of the terms', and the terms that it leads.
        multiples: dict[Function, Floats] = defaultdict(lambda: np.zeros(len(self.shapes)))
        led: dict[Function, list[int]] = defaultdict(list)
        multiples[()] += self.means
        for group in groups:
            leader, summands = (
                group[0],
                expand(self.shapes[group[0]], self.surface.features.scaling, self.inputs),
            )
            slopes = np.append(
                1.0, self.products[leader, group[1:]] / max(self.products[leader, leader], 1e-300)
            )
            multiples[()][group] -= slopes * self.means[leader]
            for function, multiple in summands:
                multiples[function][group] += multiple * slopes
            led[summands[-1][0]] += group
        intercept = Term(INTERCEPT, float(multiples.pop(()) @ self.coefficients + smooth_mean), 1.0)
        found = [self._term(function, each, led[function]) for function, each in multiples.items()] + smooth
        shown = [term for term in found if term.inclusion >= LEAST_INCLUSION]
        return [intercept, *sorted(shown, key=lambda term: -term.inclusion)]

    def _term(self, function: Function, multiples: Floats, led: list[int]) -> Term:
        """A lower power that comes of multiplying out counts only where it is clearly not zero."""
        coefficient, sd = float(multiples @ self.coefficients), math.hypot(*self.root @ multiples)
        cancels = abs(coefficient) < min(3 * sd, 0.1 * float(np.abs(multiples) @ np.abs(self.coefficients)))
        holders = np.flatnonzero(multiples) if abs(coefficient) > 3 * sd else [] if cancels else led
        return Term(spelled(function), coefficient, self.usage.inclusion(holders))

    def _rivals(self) -> list[list[int]]:
        """Like curves that seldom share a model, each group led by its most probable term."""
        members, curved = self.usage.members, ~is_polynomial(self.shapes)
        counts, free, groups = members.sum(axis=0), np.arange(len(curved)) > 0, []
        for leader in np.argsort(-counts, kind="stable").tolist():
            if free[leader]:
                free[leader] = False
                others = np.flatnonzero(free & curved & curved[leader] & self.alike[leader])
                others = others[2 * members[members[:, leader]][:, others].sum(axis=0) <= counts[others]]
                free[others] = False
                groups.append([leader, *others.tolist()])
        return groups

    def _with_lines(self, groups: list[list[int]]) -> list[list[int]]:
        """Merge into a line each group that is close to it, unless the group's curvature is clear."""
        linear, plain = is_linear(self.shapes), is_polynomial(self.shapes)
        lines = {group[0]: group for group in groups if linear[group[0]]}
        others = []
        for group in (group for group in groups if not linear[group[0]]):
            near = np.flatnonzero(self.alike[group[0]] & linear & ~plain[group[0]])
            if len(near) and not self._clearly_curved(group, near[0]):
                lines[near[0]] += group
            else:
                others.append(group)
        return [*lines.values(), *others]

    def _clearly_curved(self, group: list[int], line: int) -> bool:
        along = self.products[line, group]
        curvature = self.products[np.ix_(group, group)] - np.outer(along, along) / self.products[line, line]
        mean, root = self.coefficients[group], self.root[:, group]
        return bool(mean @ curvature @ mean > 2 * np.sum(root @ curvature * root))

    def _smooth_term(self, groups: list[list[int]]) -> tuple[list[Term], float]:
        """Its size and its mean, after its linear trends have been passed to the probable linear terms."""
        if not self.usage.smooth:
            return [], 0.0
        (scaling, _, inducing), probes, linear = (
            self.surface.features,
            self.usage.probes,
            is_linear(self.shapes),
        )
        values = self.surface.coefficients[len(self.shapes) :] @ covariances(
            inducing, probes, scaling.categorical
        )
        lines = [group[0] for group in groups if linear[group[0]] and self.usage.inclusion(group) >= 0.5]
        slopes = np.linalg.lstsq(self.centred[lines].T, values - values.mean(), rcond=1e-3)[0]
        self.coefficients[lines] += slopes
        relevance = inducing.rates[:, 0] * variances(probes, scaling.categorical)
        chief = np.sort(
            np.argsort(-relevance, kind="stable")[: min(MOST_NAMED_IN_SMOOTH, np.count_nonzero(relevance))]
        )
        names = [self.inputs[column].name for column in chief]
        name = f"smooth({', '.join(names)}{', …' if np.count_nonzero(relevance) > len(names) else ''})"
        size = math.hypot(*values - values.mean() - slopes @ self.centred[lines]) / len(values) ** 0.5
        return [Term(name, size, self.usage.smooth)], float(values.mean() - slopes @ self.means[lines])
