"""Model lists: the classes of models that an averaging strategy names, and uniform draws from them."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.numerics.averaging import Models
from prequential_cli.numerics.compiled import leaf_kernel
from prequential_cli.numerics.draws import LIST, RunKey, first_draw, shuffle_front, uniform

_SLOTS_PER_MODEL = 8


def model_sizes(strategy: int | str, terms: int) -> range:
    """The sizes of the models in the class of `strategy` (1, 2, 3 or 'all'), over so many `terms`."""
    half = (terms + 1) // 2
    smallest, largest = {1: (1, 3), 2: (half, half), 3: (terms - 2, terms), "all": (1, terms)}[strategy]
    return range(max(smallest, 1), min(largest, terms) + 1)


def ceiling(share: float | Fraction, count: int) -> int:
    """⌈share · count⌉ for the decimal that `share` was written as: 0.07 × 100 is 7, and not 8."""
    exact = _as_written(share)
    return -(-exact.numerator * count // exact.denominator)


@lru_cache
def _as_written(number: float | Fraction) -> Fraction:
    return Fraction(str(number))


def automatic_mu(tau: float) -> Fraction:
    """The paper's heuristic (section 3.3)."""
    return max(Fraction(0), Fraction("0.95") - _as_written(tau) / 2)


class ListPlan(NamedTuple):
    """What to draw from a basis of k terms, worked out beforehand because it needs integers past 2⁶⁴."""

    cumulative: Floats  # [k, s]: how many models of the class have up to s terms
    counts: Ints  # [μ, k]: the length of the list
    overridden: Ints  # [μ, k]: 1 where min_models raised that length, −1 where max_models cut it


def plan_lists(
    strategy: int | str, mus: Sequence[float | Fraction], *, most_terms: int, min_models: int, max_models: int
) -> ListPlan:
    classes = []
    by_size = np.zeros((most_terms + 1, most_terms + 1))
    binomials = [1]
    for terms in range(most_terms + 1):
        sizes = model_sizes(strategy, terms)
        by_size[terms, sizes] = [float(binomials[size]) for size in sizes]
        classes.append(sum(binomials[size] for size in sizes))
        binomials = [1, *map(sum, pairwise(binomials)), 1]
    by_mu = {mu: [min(ceiling(mu, total), max_models + 1) for total in classes] for mu in set(mus)}
    asked = np.array([by_mu[mu] for mu in mus])
    counts = np.minimum(max_models, np.maximum([min(total, min_models) for total in classes], asked))
    return ListPlan(by_size.cumsum(axis=1), counts, np.sign(counts - asked))


class ListWorkspace(NamedTuple):
    """Where lists are drawn."""

    models: Models
    order: Ints
    seen: Ints
    marks: Ints  # random bits for each term, and then for each size, of which a model's fingerprint is made

    @classmethod
    def of(cls, terms: int, count: int) -> "ListWorkspace":
        models = Models(np.zeros((count, terms), np.int64), np.empty(count, np.int64))
        return cls(
            models,
            np.empty(terms, np.int64),
            np.empty(_SLOTS_PER_MODEL * count, np.int64),
            _marks(2 * terms + 1),
        )


@lru_cache
def _marks(count: int) -> Ints:
    return np.random.default_rng(0).integers(1 << 62, size=count)


def step_list(plan: ListPlan, terms: int, count: int, key: RunKey, step: int) -> Models:
    """The list of a run's step. It depends on the basis only through its number of terms."""
    workspace = ListWorkspace.of(terms, count)
    draw_list(first_draw(key, LIST, step), plan.cumulative[terms, : terms + 1], count, workspace)
    return workspace.models


@leaf_kernel
def draw_list(draw: int, cumulative: Floats, count: int, workspace: ListWorkspace) -> None:
    """Put `count` distinct models of the class first in the workspace; every such list is equally likely.

    In the row of a model with more than half of the terms, those that it leaves out follow its own.
    """
    models = Models(workspace.models.members[:count], workspace.models.sizes[:count])
    order = workspace.order[: len(cumulative) - 1]
    smallest = 1
    for term in range(len(order)):
        order[term] = term
    while cumulative[smallest] == 0:
        smallest += 1
    if count >= cumulative[-1]:
        _list_all(models, smallest, order)
    else:
        _draw_distinct(
            draw,
            models,
            smallest,
            cumulative,
            order,
            workspace.seen[: _SLOTS_PER_MODEL * count],
            workspace.marks,
        )


@leaf_kernel
def _list_all(models: Models, size: int, chosen: Ints) -> None:
    """Go through the subsets in lexicographic order, size by size."""
    terms = len(chosen)
    for model in range(len(models.sizes)):
        models.sizes[model] = size
        inside = 0
        outside = size
        for term in range(terms):
            if inside < size and chosen[inside] == term:
                models.members[model, inside] = term
                inside += 1
            else:
                models.members[model, outside] = term
                outside += 1
        movable = size - 1
        while movable >= 0 and chosen[movable] == terms - size + movable:
            movable -= 1
        if movable < 0:
            size = min(size + 1, terms)
            movable = shift = 0
        else:
            shift = chosen[movable] + 1 - movable
        for place in range(movable, size):
            chosen[place] = place + shift


@leaf_kernel
def _draw_distinct(
    draw: int, models: Models, smallest: int, cumulative: Floats, order: Ints, seen: Ints, marks: Ints
) -> None:
    """Draw a size in proportion to its models, then a subset; reject repeats. The class is never built."""
    terms = len(order)
    model = 0
    for slot in range(len(seen)):
        seen[slot] = 0
    while model < len(models.sizes):
        point = uniform(draw) * cumulative[-1]
        size = smallest
        while cumulative[size] < point:
            size += 1
        drawn = min(size, terms - size)  # of a large model, draw the few terms left out
        draw = shuffle_front(draw + 1, order, drawn)
        fingerprint = marks[terms + size]
        for place in range(drawn):
            fingerprint ^= marks[np.uint64(order[place])]
        if _is_new(seen, fingerprint):
            models.sizes[model] = size
            for place in range(size if drawn == size else terms):
                models.members[model, place] = order[place if drawn == size else terms - 1 - place]
            model += 1


@leaf_kernel
def _is_new(seen: Ints, fingerprint: int) -> bool:
    """Add to an open-addressed set. Two models share a fingerprint with probability 2⁻⁶²."""
    slot = (fingerprint >> 30) * len(seen) >> 32
    while seen[slot] != 0 and seen[slot] != fingerprint:
        slot = slot + 1 if slot + 1 < len(seen) else 0
    is_new = seen[slot] == 0
    seen[slot] = fingerprint
    return is_new
