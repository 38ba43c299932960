"""The rows as a fit sees them: in an order of their own, with copies merged and weights scaled."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.ranges import Ranges
from prequential_cli.core.rows import Rows

FEWEST_DISTINCT = 8
"""With fewer distinct rows than this, equal rows are replicates: a few settings, each tried many times."""
MOST_REPEATED_ROWS = 2_000_000


class Sample(NamedTuple):
    """The weights sum to the effective number of rows (Kish, 1965)."""

    rows: Rows
    numbers: Ints  # of the rows, as they were given
    weight_unit: float  # the weight here of a row that was given a weight of 1


def sample_of(rows: Rows) -> Sample:
    """Sorted by y, so that neither a shuffle nor a whole-number weight in place of copies changes a fit."""
    numbers = np.flatnonzero(rows.weights > 0)
    numbers = numbers[np.argsort(rows.y[numbers])]
    weights = rows.weights[numbers]
    if (np.diff(rows.y[numbers]) == 0).any():
        numbers, weights = _with_ties_settled(rows, numbers)
    weights = weights / (largest := weights.max())
    unit = weights.sum() / (weights @ weights)
    x = rows.x.take(numbers, axis=0)  # several times faster than indexing
    return Sample(Rows(x, rows.y[numbers], unit * weights), numbers, unit / largest)


def _with_ties_settled(rows: Rows, numbers: Ints) -> tuple[Ints, Floats]:
    """Rows of one y are put in the order of their inputs. No other row's inputs matter unless some repeat."""
    y = rows.y[numbers]
    is_tied = np.append(y[1:] == y[:-1], False)
    is_tied[1:] |= is_tied[:-1]
    bounds = Ranges.of(rows.x)
    keys: Floats = np.zeros(len(y))
    keys[is_tied] = _keys(rows.x[numbers[is_tied]], *bounds)
    order = np.arange(len(y))
    order[is_tied] = order[is_tied][np.lexsort((keys[is_tied], y[is_tied]))]
    numbers = numbers[order]
    keys = keys[order]
    weights = rows.weights[numbers]
    firsts = np.flatnonzero(np.append(True, (np.diff(y) != 0) | (np.diff(keys) != 0)))
    totals = np.add.reduceat(weights, firsts)
    repeats = totals - weights.min()
    if len(firsts) >= FEWEST_DISTINCT and not repeats.any():
        return numbers, weights
    keys[~is_tied] = _keys(rows.x[numbers[~is_tied]], *bounds)
    if _are_copies(keys[firsts], y[firsts], repeats):
        return numbers[firsts], totals
    if (weights % 1 == 0).all() and weights.sum() <= MOST_REPEATED_ROWS:
        numbers = np.repeat(numbers, weights.astype(int))
        return numbers, np.ones(len(numbers))
    return numbers, weights


def _keys(x: Floats, low: Floats, high: Floats) -> Floats:
    """A number for each row that tells it from any other, whatever the units."""
    keys = np.zeros(len(x))
    for column, multiple in enumerate(1 + np.random.default_rng(0).random(len(low))):
        shares = (x[:, column] - low[column]) / (high[column] - low[column] or 1.0)
        keys += multiple * np.nan_to_num(shares, nan=-1.0)
    return keys


def _are_copies(keys: Floats, y: Floats, repeats: Floats) -> bool:
    """Whether equal rows are one observation, as after a join, and not new ones that happen to agree.

    Given the distinct rows. Chance repeats leave traces: the same inputs with another y, and the same y with
    other inputs. Copies leave at most one of those.
    """

    def recurs(values: Floats) -> bool:
        _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
        return bool(repeats @ (counts[which] > 1) >= 0.5 * repeats.sum() > 0)

    return len(y) >= FEWEST_DISTINCT and not (recurs(keys) and recurs(y))
