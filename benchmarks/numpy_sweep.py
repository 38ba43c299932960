"""The baseline: the paper's method in vectorised NumPy, as a careful user would write it.

It keeps XᵀX and Xᵀy, solves each list as stacked systems, and scores by a quadratic form.
"""

import itertools
import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from prequential_cli.methods.paper.lists import model_sizes
from prequential_cli.studies.cells import Cell

_LARGEST_CLASS_TO_BUILD = 20_000


@cache
def _subsets(terms: int, size: int) -> np.ndarray:
    return np.array([(0, *model) for model in itertools.combinations(range(1, terms + 1), size)])


def _draw_list(rng: np.random.Generator, terms: int, cell: Cell) -> list[np.ndarray]:
    """The models, with the intercept as column 0, in a stack for each size."""
    sizes = model_sizes(cell["as"], terms)
    classes = [math.comb(terms, size) for size in sizes]
    total = sum(classes)
    count = min(cell["max_models"], max(min(total, cell["min_models"]), math.ceil(cell["mu"] * total)))
    if total > _LARGEST_CLASS_TO_BUILD:  # repeats are then too rare to matter
        order = rng.random((count, terms)).argsort(axis=1)
        return [np.column_stack([np.zeros(count, int), 1 + order[:, : sizes[-1]]])]
    chosen, stacks = rng.permutation(total)[:count], []
    for size, members in zip(sizes, classes, strict=True):
        stacks.append(_subsets(terms, size)[chosen[(chosen >= 0) & (chosen < members)]])
        chosen = chosen - members
    return [stack for stack in stacks if len(stack)]


def _average(gram: np.ndarray, moment: np.ndarray, stacks: list[np.ndarray], cell: Cell) -> np.ndarray:
    variance = cell.keywords["noise_sd"] ** 2
    ridge = variance * cell.keywords["delta"]
    gram = gram + ridge * np.eye(len(gram))
    evidence, spread = [], []
    for stack in stacks:
        systems, sides = gram[stack[:, :, None], stack[:, None, :]], moment[stack]
        slopes = np.linalg.solve(systems, sides[..., None])[..., 0]
        penalty = np.linalg.slogdet(systems)[1] - stack.shape[1] * math.log(ridge)
        evidence.append(0.5 * ((slopes * sides).sum(axis=1) / variance - penalty))
        spread.append(np.zeros((len(stack), len(gram))))
        spread[-1][np.arange(len(stack))[:, None], stack] = slopes
    log_weights = np.concatenate(evidence)
    weights = np.exp(log_weights - log_weights.max())
    return weights @ np.concatenate(spread) / weights.sum()


def sweep(cell: Cell, runs: int) -> np.ndarray:
    """ape and pmse, as (2, runs, τ, steps)."""
    rng = np.random.default_rng(0)
    size = cell["batch_size"]
    drawn = cell.source.draw(range(runs))
    scores = np.empty((2, runs, *cell.score_shape))
    for run, (design, y) in enumerate(zip(cell.scorer.ensemble.design(drawn.x), drawn.y, strict=True)):
        sums = [(design[:n].T @ design[:n], design[:n].T @ y[:n]) for n in range(size, len(y), size)]
        for row, tau in enumerate(cell.taus):
            for step, (columns, coefficients) in enumerate(_steps(rng, cell, design, y, sums, tau)):
                unseen = slice((step + 1) * size, (step + 2) * size)
                misses = design[unseen, columns] @ coefficients - y[unseen]
                within, beyond = cell.scorer.offsets[0, :-1], cell.scorer.offsets[0, -1]
                errors = coefficients @ cell.scorer.factor[columns] - within
                pmse = cell.scorer.floors[step] + errors @ errors + beyond**2
                scores[:, run, row, step] = misses @ misses / size, pmse
    return scores


def _steps(
    rng: np.random.Generator, cell: Cell, design: np.ndarray, y: np.ndarray, sums: list, tau: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The columns that each step's predictor uses, and its coefficients."""
    size, tf = cell["batch_size"], cell["tf"]
    held, pooled = [0], set()
    columns, coefficients = np.array(held), y[:size].mean(keepdims=True)
    for step, (gram, moment) in enumerate(sums):
        n = (step + 1) * size
        residual = y[:n] - design[:n, columns] @ coefficients
        cosines = residual @ design[:n] / np.sqrt(gram.diagonal() * (residual @ residual) + 1e-300)
        distances = np.sqrt(np.abs(2 - 2 * (cosines if cell["signed"] else np.abs(cosines))))
        distances[columns] = np.inf
        if step and cell["admit"] == "all":
            held += np.flatnonzero(distances < tau).tolist()
        elif not step or distances.min() < tau:
            held.append(int(distances.argmin()))
        columns, elements = np.array(held), len(held) - 1
        gram, moment = gram[columns[:, None], columns], moment[columns]
        while tf > 1 and len(pooled) < min(elements, math.ceil(cell["nu"] * math.comb(elements, tf))):
            pooled.add(tuple(sorted(1 + rng.permutation(elements)[:tf])))
        if pooled:
            terms = np.vstack([np.eye(len(held)), np.eye(len(held))[list(pooled)].sum(axis=1)])
            gram, moment = terms @ gram @ terms.T, terms @ moment
        coefficients = _average(gram, moment, _draw_list(rng, len(moment) - 1, cell), cell)
        coefficients = coefficients @ terms if pooled else coefficients
        yield columns, coefficients
