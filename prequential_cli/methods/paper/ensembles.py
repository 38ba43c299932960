"""Ensembles: the families of basis functions from which models take their terms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prequential_cli.arrays import Floats, Ints
from prequential_cli.errors import InputError, suggestion
from prequential_cli.numerics.expressions import parse

MAX_ELEMENTS = 500


class Family(NamedTuple):
    """`values(x, v, J)` has the J elements on a new last axis; v is x mapped to [−1, 1]."""

    values: Callable[[Floats, Floats, int], Floats]
    name: Callable[[int], str]  # of element j, counted from 1


def _harmonics(angles: Floats, count: int) -> NDArray[np.complex128]:
    """exp(ijθ) for j = 1..count. Powers of one exponential cost a fraction of so many sines."""
    return np.cumprod(np.broadcast_to(np.exp(1j * angles)[..., None], (*angles.shape, count)), axis=-1)


def _sine(x: Floats, v: Floats, size: int) -> Floats:
    return _harmonics(x, size).imag


def _fourier(x: Floats, v: Floats, size: int) -> Floats:
    if size % 2:
        raise InputError(f"fourier pairs sines with cosines, so ensemble_size must be even, not {size}.")
    waves = _harmonics(np.pi * v, size // 2)
    return np.stack([waves.imag, waves.real], axis=-1).reshape(*v.shape, size)


def _chebyshev(x: Floats, v: Floats, size: int) -> Floats:
    return np.polynomial.chebyshev.chebvander(v, size)[..., 1:]


def _legendre(x: Floats, v: Floats, size: int) -> Floats:
    return np.polynomial.legendre.legvander(v, size)[..., 1:]


FAMILIES = {
    "sine": Family(_sine, lambda j: f"sin({j}x)"),
    "fourier": Family(_fourier, lambda j: f"{'sin' if j % 2 else 'cos'}({(j + 1) // 2}πv)"),
    "chebyshev": Family(_chebyshev, lambda j: f"T{j}(v)"),
    "legendre": Family(_legendre, lambda j: f"P{j}(v)"),
}


def family(text: str) -> Family:
    """A family by its name, or by an expression in j, x and v."""
    if text in FAMILIES:
        return FAMILIES[text]
    if text.isidentifier() and len(text) > 1:
        raise InputError(f"'{text}' is not an ensemble. {suggestion(text, FAMILIES)}")
    expression = parse(text, variables=("j", "x", "v"))

    def values(x: Floats, v: Floats, size: int) -> Floats:
        elements = expression.evaluate(j=np.arange(1.0, size + 1), x=x[..., None], v=v[..., None])
        return np.broadcast_to(elements, (*x.shape, size))

    return Family(values, lambda j: f"{text} at j = {j}")


def split_families(text: str) -> tuple[str, ...]:
    """The families in 'Fourier + Chebyshev'. All that is not a family's name is one expression."""
    parts = text.split("+")
    named = dict.fromkeys(part.strip().lower() for part in parts if part.strip().lower() in FAMILIES)
    others = [part for part in parts if part.strip().lower() not in FAMILIES]
    return (*named, "+".join(others).strip()) if others else tuple(named)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The distinct, non-constant elements of some families on a domain. `build_ensemble` makes one."""

    families: tuple[str, ...]
    size: int  # of each family
    domain: tuple[float, float]
    kept: Ints  # positions among all the families' elements

    def __len__(self) -> int:
        return len(self.kept)

    @property
    def names(self) -> list[str]:
        return [family(self.families[kept // self.size]).name(kept % self.size + 1) for kept in self.kept]

    def design(self, x: Floats) -> Floats:
        """The constant and then every element, on a new last axis of `x`."""
        low, high = self.domain
        v = (2 * x - low - high) / (high - low)
        design = np.empty((*x.shape, 1 + len(self.families) * self.size))
        design[..., 0] = 1.0
        for position, text in enumerate(self.families):
            start = 1 + position * self.size
            design[..., start : start + self.size] = family(text).values(x, v, self.size)
        return design if len(self) == design.shape[-1] - 1 else design.take([0, *self.kept + 1], axis=-1)


@lru_cache(maxsize=16)
def build_ensemble(families: tuple[str, ...], size: int, domain: tuple[float, float]) -> Ensemble:
    """The union of `families`, each a name or an expression, in which a shared function counts once."""
    count = len(families) * size
    if count > MAX_ELEMENTS:
        raise InputError(f"the ensemble has {count} elements, and the limit is {MAX_ELEMENTS}.")
    everything = Ensemble(families, size, domain, np.arange(count))
    # Evenly spaced probes would make different frequencies look alike.
    probes = np.concatenate([[0.0, 0.5, 1.0], np.arange(1, 510) * (5**0.5 - 1) / 2 % 1])
    values = everything.design(np.clip(domain[0] + probes * (domain[1] - domain[0]), *domain))[:, 1:].T
    scales = np.abs(values).max(axis=1)
    if not (scales < 1e50).all():
        name = everything.names[int(np.argmin(scales < 1e50))]
        raise InputError(
            f"the element {name} is not finite, or is beyond 1e50, on the domain {list(domain)}."
        )
    kept = [
        position
        for position, (row, tolerance) in enumerate(zip(values, 1e-10 * scales, strict=True))
        if np.ptp(row) > tolerance and (np.abs(values[:position] - row).max(axis=1) > tolerance).all()
    ]
    if not kept:
        raise InputError("the ensemble has no element that varies with x.")
    return Ensemble(families, size, domain, np.array(kept))
