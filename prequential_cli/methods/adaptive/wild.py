"""Finding a lone wild value of the target: one far past any tail that the other rows show."""

import numpy as np

from prequential_cli.arrays import Floats, Ints

MOST_WILD = 3
"""More rows than this are a tail of their own. Below `ROWS_FOR_SEVERAL` rows, only one can be wild."""
ROWS_FOR_SEVERAL = 60
TAIL_ROWS = 30
FEWEST_ROWS = 12
LEAST_RATIO = 3.0
"""A wild row is at least this many times as far out as the next."""
CHANCE = 3e-4
"""And the tail of the others, taken as a power law, gives such a gap less often than this."""


def wild_rows(x: Floats, y: Floats) -> Ints:
    """Judged by the residuals of a plane, so that a far input which explains its target is no fault.

    `x` has standardised columns. Where many rows are 0 or share the least y, the others are compared.
    """
    is_other = (y > y.min()) & (y != 0)
    rows = np.flatnonzero(is_other) if is_other.mean() < 0.8 else slice(None)
    x, y, numbers = x[rows], y[rows], np.arange(len(y))[rows]
    if len(y) < FEWEST_ROWS:
        return numbers[:0]
    y = y - np.median(y)
    suspects = _lone(np.abs(y))
    if x.shape[1] > len(y) / 4:
        return numbers[suspects]
    kept = np.ones(len(y))
    kept[suspects] = 0.0
    count = kept.sum()
    sums = kept @ x
    y = y - kept @ y / count
    gram = x.T @ x
    scatter = gram - x[suspects].T @ x[suspects] - np.outer(sums, sums) / count
    inverse = np.linalg.inv(scatter + 1e-9 * np.diag(np.diag(gram) + 1))
    slopes = inverse @ ((kept * y) @ x)
    residuals = y - x @ slopes + sums @ slopes / count
    far = x[suspects] - sums / count
    residuals[suspects] /= np.sqrt(1 + np.einsum("ij,jk,ik->i", far, inverse, far))
    return numbers[_lone(np.abs(residuals) + 1e-4 * kept @ np.abs(y) / count)]


def _lone(distances: Floats) -> Ints:
    """The few largest, if a gap parts them from a tail whose index is estimated as by Hill (1975)."""
    most = MOST_WILD if len(distances) >= ROWS_FOR_SEVERAL else 1
    tail = min(TAIL_ROWS, len(distances) // 3)
    largest = np.argpartition(-distances, most + tail)[: most + tail + 1]
    largest = largest[np.argsort(-distances[largest], kind="stable")]
    logs = np.log(distances[largest] + 1e-300)
    for count in range(most, 0, -1):
        gap = logs[count - 1] - logs[count]
        index = np.mean(logs[count : count + tail] - logs[count + tail])
        if gap > np.log(LEAST_RATIO) and (1 + gap / (tail * index + 1e-12)) ** -tail < CHANCE:
            return np.sort(largest[:count])
    return largest[:0]
