"""Ensembles: the basis functions from which models take their terms.

With several inputs each family is applied to each, which gives the additive models of the paper's eq. 1.
An expression in x1, x2, … is applied once, and so can join inputs.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.errors import InputError, suggestion
from prequential_cli.methods.paper.families import FAMILIES, Family
from prequential_cli.numerics.expressions import parse

MAX_ELEMENTS = 500
_CACHED_VALUES = 1 << 15  # of a design, made at a time, so that no large temporary array is needed

Domain = tuple[tuple[float, float], ...]
"""The lower and upper end of each input."""


def split_families(text: str) -> tuple[str, ...]:
    """The families in a union. All that is not a family's name is one expression.

    Examples
    --------
    >>> split_families("Fourier + x^j + 1")
    ('fourier', 'x^j + 1')
    """
    parts = text.split("+")
    named = dict.fromkeys(part.strip().lower() for part in parts if part.strip().lower() in FAMILIES)
    others = [part for part in parts if part.strip().lower() not in FAMILIES]
    return (*named, "+".join(others).strip()) if others else tuple(named)


class _Block(NamedTuple):
    """One family's elements, on each of some inputs in turn or, with None, on all of them together."""

    family: Family
    inputs: list[int] | None
    size: int


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The distinct, non-constant elements of some families on a domain. `build_ensemble` makes one."""

    families: tuple[str, ...]
    size: int  # of each family
    domain: Domain
    two_valued: tuple[int, ...]  # inputs that get one linear element, in place of the families
    kept: Ints  # positions among all the families' elements

    def __len__(self) -> int:
        return len(self.kept)

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def bounds(self) -> Floats:
        """The lower ends of the inputs, and the upper."""
        return np.array(self.domain).T

    @cached_property
    def _blocks(self) -> list[_Block]:
        return _blocks(self.families, self.size, len(self.domain), self.two_valued)

    @cached_property
    def degrees(self) -> Ints:
        """Each element's number j in its family."""
        return np.array([degree for _, _, degree in self._elements()])[self.kept]

    @property
    def names(self) -> list[str]:
        """In x and v, which are numbered if there are several inputs."""
        numbers = [str(number + 1) * (len(self.domain) > 1) for number in range(len(self.domain))]
        return self._names(
            [f"x{number}" for number in numbers], [f"v{number}" for number in numbers], times=""
        )

    def names_in(self, inputs: Sequence[str]) -> list[str]:
        """In the inputs' own names and units."""
        scaled = []
        for name, (low, high) in zip(inputs, self.domain, strict=True):
            sign = "-" if low + high > 0 else "+"
            shifted = f"({name} {sign} {abs(low + high) / 2:.12g})" if low + high else name
            scaled.append(f"{shifted}/{(high - low) / 2:.6g}")
        return self._names(inputs, scaled, times="*")

    def design(self, x: Floats) -> Floats:
        """The constant and then every element, in place of the last axis of `x`, which is the inputs'."""
        low, high = self.bounds
        points = x.reshape(-1, x.shape[-1])
        design = np.empty((len(points), len(self) + 1))
        design[:, 0] = 1
        step = max(_CACHED_VALUES // design.shape[1], 64)
        for start in range(0, len(points), step):
            part = points[start : start + step]
            v = (2 * part - low - high) / (high - low)
            columns = []
            for family, inputs, size in self._blocks:
                chosen = slice(None) if inputs is None or len(inputs) == len(low) else inputs
                columns.append(family.values(part[:, chosen], v[:, chosen], size).reshape(len(part), -1))
            every = np.hstack(columns) if len(columns) > 1 else columns[0]
            design[start : start + step, 1:] = every if every.shape[1] == len(self) else every[:, self.kept]
        return design.reshape(*x.shape[:-1], design.shape[1])

    def _elements(self) -> Iterator[tuple[Family, int, int]]:
        for family, inputs, size in self._blocks:
            yield from ((family, place, degree) for place in inputs or [0] for degree in range(1, size + 1))

    def _names(self, x: Sequence[str], v: Sequence[str], *, times: str) -> list[str]:
        def name(family: Family, place: int, degree: int) -> str:
            def spelled(match: re.Match[str]) -> str:
                factor, letter, number = match.groups()
                meaning = (x if letter == "x" else v)[int(number) - 1 if number else place]
                return f"{factor}{times * len(factor)}{meaning}"

            return re.sub(r"([\dπ]?)(?<![a-z])([xv])(\d*)(?![a-z])", spelled, family.name(degree))

        every = [name(*element) for element in self._elements()]
        return [every[position] for position in self.kept]


def _blocks(families: tuple[str, ...], size: int, inputs: int, two_valued: tuple[int, ...]) -> list[_Block]:
    ordinary = [place for place in range(inputs) if place not in two_valued]
    blocks = []
    for text in families:
        family, is_joint = (FAMILIES[text], False) if text in FAMILIES else _own_family(text, inputs)
        blocks.append(_Block(family, None if is_joint else ordinary, 1 if family.has_one_element else size))
    blocks.append(_Block(FAMILIES["linear"], list(two_valued), 1))
    return [block for block in blocks if block.inputs != []]


def _own_family(text: str, inputs: int) -> tuple[Family, bool]:
    """The family that an expression gives, and whether that names its inputs by number."""
    if text.isalpha() and len(text) > 1:
        raise InputError(f"'{text}' is not an ensemble. {suggestion(text, FAMILIES)}")
    numbered = {f"{letter}{place + 1}": (letter, place) for letter in "xv" for place in range(inputs)}
    expression = parse(text, variables=("j", "x", "v", *numbered))
    used = {name: numbered[name] for name in expression.variables if name in numbered}
    if used and expression.variables & {"x", "v"}:
        raise InputError(f"'{text}' mixes x or v, which stand for each input in turn, with numbered inputs.")

    def values(x: Floats, v: Floats, size: int) -> Floats:
        given = {"x": x, "v": v}
        named = {name: given[letter][..., place] for name, (letter, place) in used.items()} or given
        elements = expression.evaluate(
            j=np.arange(1.0, size + 1), **{k: a[..., None] for k, a in named.items()}
        )
        return np.broadcast_to(elements, (*(x.shape[:-1] if used else x.shape), size))

    if "j" in expression.variables:
        return Family(values, lambda j: f"{text} at j = {j}"), bool(used)
    return Family(values, lambda j: text, has_one_element=True), bool(used)


@lru_cache(maxsize=16)
def build_ensemble(
    families: tuple[str, ...], size: int, domain: Domain, two_valued: tuple[int, ...] = ()
) -> Ensemble:
    """The union of `families`, each a name or an expression, in which a shared function counts once.

    Examples
    --------
    >>> build_ensemble(("chebyshev", "x1*x2"), 2, ((0.0, 1.0), (0.0, 1.0))).names
    ['T1(v1)', 'T2(v1)', 'T1(v2)', 'T2(v2)', 'x1*x2']
    """
    blocks = _blocks(families, size, len(domain), two_valued)
    count = sum(block.size * len(block.inputs or [0]) for block in blocks)
    if count > MAX_ELEMENTS:
        raise InputError(
            f"the ensemble has {count} elements, and the limit is {MAX_ELEMENTS}. Lower ensemble_size."
        )
    everything = Ensemble(families, size, domain, two_valued, np.arange(count))
    low, high = everything.bounds
    values = everything.design(np.clip(low + _probes(len(domain)) * (high - low), low, high))[:, 1:].T
    scales = np.abs(values).max(axis=1)
    if not (scales < 1e50).all():
        name = everything.names[int(np.argmin(scales < 1e50))]
        raise InputError(f"the element {name} is not finite, or is beyond 1e50, on its domain.")
    kept = [
        position
        for position, (row, tolerance) in enumerate(zip(values, 1e-10 * scales, strict=True))
        if np.ptp(row) > tolerance and (np.abs(values[:position] - row).max(axis=1) > tolerance).all()
    ]
    if not kept:
        raise InputError("the ensemble has no element that varies with x.")
    return Ensemble(families, size, domain, two_valued, np.array(kept))


def _probes(inputs: int) -> Floats:
    """Points of the unit cube. Evenly spaced ones would make different frequencies look alike."""
    shares = np.concatenate([[0.0, 0.5, 1.0], np.arange(1, 510) * (5**0.5 - 1) / 2 % 1])
    return np.random.default_rng(0).permuted(np.tile(shares, (inputs, 1)), axis=1).T
