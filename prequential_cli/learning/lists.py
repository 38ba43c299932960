"""Model lists: the classes of models that an averaging strategy names, and uniform draws from them."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.compiled import inline_kernel, kernel
from prequential_cli.learning.averaging import Models
from prequential_cli.learning.draws import Stream, scramble, shuffle_front, uniform


def model_sizes(strategy: int | str, terms: int) -> range:
    """The sizes of the models in the class of `strategy` (1, 2, 3 or 'all'), over so many `terms`."""
    half = (terms + 1) // 2
    smallest, largest = {1: (1, 3), 2: (half, half), 3: (terms - 2, terms), "all": (1, terms)}[strategy]
    return range(max(smallest, 1), min(largest, terms) + 1)


def ceiling(share: float | Fraction, count: int) -> int:
    """⌈share · count⌉ for the decimal that `share` was written as: 0.07 × 100 is 7, and not 8."""
    return math.ceil(Fraction(str(share)) * count)


def automatic_mu(tau: float) -> Fraction:
    """The paper's heuristic (section 3.3)."""
    return max(Fraction(0), Fraction("0.95") - Fraction(str(tau)) / 2)


class ListPlan(NamedTuple):
    """What to draw from a basis of k terms, worked out beforehand because it needs integers past 2⁶⁴."""

    sizes: Ints  # [k]: the smallest and the largest model size
    counts: Ints  # [μ, k]: the length of the list
    overridden: Ints  # [μ, k]: 1 where min_models raised that length, −1 where max_models cut it


def plan_lists(
    strategy: int | str, mus: Sequence[float | Fraction], *, most_terms: int, min_models: int, max_models: int
) -> ListPlan:
    ranges = [model_sizes(strategy, terms) for terms in range(most_terms + 1)]
    classes = [
        2**terms - 1 if strategy == "all" else sum(math.comb(terms, size) for size in sizes)
        for terms, sizes in enumerate(ranges)
    ]
    distinct = {mu: row for row, mu in enumerate(dict.fromkeys(mus))}
    asked = np.array([[min(ceiling(mu, total), max_models + 1) for total in classes] for mu in distinct])
    asked = asked[[distinct[mu] for mu in mus]]
    counts = np.minimum(max_models, np.maximum([min(total, min_models) for total in classes], asked))
    return ListPlan(
        np.array([(sizes.start, sizes.stop - 1) for sizes in ranges]), counts, np.sign(counts - asked)
    )


@kernel
def draw_list(stream: Stream, terms: int, smallest: int, largest: int, count: int) -> Models:
    """`count` distinct models, uniform over those of `smallest` to `largest` of the `terms` terms.

    Each row of the members is a whole permutation, so the terms that a model leaves out follow its own.
    """
    models = Models(np.empty((count, terms), np.int64), np.empty(count, np.int64))
    cumulative = np.empty(largest - smallest + 1)
    binomial, total = 1.0, 0.0
    for size in range(1, largest + 1):
        binomial = binomial * (terms - size + 1) / size
        if size >= smallest:
            total += binomial
            cumulative[size - smallest] = total
    if count >= total:
        _list_all(models, smallest)
    else:
        _draw_distinct(stream, models, smallest, cumulative)
    return models


@kernel
def _list_all(models: Models, smallest: int) -> None:
    """Go through the subsets in lexicographic order, size by size."""
    terms = models.members.shape[1]
    size, chosen = smallest, np.arange(terms)
    for model in range(len(models.sizes)):
        models.sizes[model] = size
        inside, outside = 0, size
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
            size, chosen = size + 1, np.arange(terms)
        else:
            shift = chosen[movable] + 1 - movable
            for place in range(movable, size):
                chosen[place] = place + shift


@kernel
def _draw_distinct(stream: Stream, models: Models, smallest: int, cumulative: Floats) -> None:
    """Draw a size in proportion to its models, then a subset; reject repeats. The class is never built."""
    count, terms = models.members.shape
    order = np.arange(terms)
    seen = np.zeros(4 * count + 1, np.uint64)
    model = 0
    while model < count:
        point, size = uniform(stream) * cumulative[-1], smallest
        while cumulative[size - smallest] < point:
            size += 1
        drawn = min(size, terms - size)  # of a large model, draw the few terms left out
        shuffle_front(stream, order, drawn)
        fingerprint = scramble(np.uint64(terms + size))
        for place in range(drawn):
            fingerprint ^= scramble(np.uint64(order[place]))
        if _is_new(seen, fingerprint):
            models.sizes[model] = size
            for place in range(terms):
                models.members[model, place] = order[place if drawn == size else terms - 1 - place]
            model += 1


@inline_kernel
def _is_new(seen: Stream, fingerprint: np.uint64) -> bool:
    """Add to an open-addressed set. Two models share a fingerprint with probability 2⁻⁶⁴."""
    slot = np.int64(fingerprint >> np.uint64(32)) * len(seen) >> 32
    while seen[slot] != 0 and seen[slot] != fingerprint:
        slot = slot + 1 if slot + 1 < len(seen) else 0
    is_new = seen[slot] == 0
    seen[slot] = fingerprint
    return is_new
