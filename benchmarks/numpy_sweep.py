"""The baseline: the paper's method in vectorised NumPy, as a careful user would write it.

It keeps XᵀX and Xᵀy, solves each list as stacked systems, and scores by a quadratic form.
"""

import itertools
import math
from functools import cache

import numpy as np

from prequential_cli.methods.paper.lists import model_sizes
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.fits import draw_batches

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
    variance = cell["noise_sd"] ** 2
    gram = gram + variance * cell.delta * np.eye(len(gram))
    evidence, spread = [], []
    for stack in stacks:
        systems, sides = gram[stack[:, :, None], stack[:, None, :]], moment[stack]
        slopes = np.linalg.solve(systems, sides[..., None])[..., 0]
        penalty = np.linalg.slogdet(systems)[1] - stack.shape[1] * math.log(variance * cell.delta)
        evidence.append(0.5 * ((slopes * sides).sum(axis=1) / variance - penalty))
        spread.append(np.zeros((len(stack), len(gram))))
        spread[-1][np.arange(len(stack))[:, None], stack] = slopes
    log_weights = np.concatenate(evidence)
    weights = np.exp(log_weights - log_weights.max())
    return weights @ np.concatenate(spread) / weights.sum()


def sweep(cell: Cell, runs: int) -> np.ndarray:
    """ape and pmse, as (2, runs, τ, steps)."""
    rng, batches, size = np.random.default_rng(0), draw_batches(cell, range(runs)), cell["batch_size"]
    scores, factor = np.empty((2, runs, *cell.score_shape)), cell.scorer.factor
    for run, (design, y) in enumerate(zip(batches.design, batches.y, strict=True)):
        seen = range(size, len(y), size)
        sums = [(design[:n].T @ design[:n], design[:n].T @ y[:n]) for n in seen]
        for row, tau in enumerate(cell.taus):
            elements, pooled = [], set()
            coefficients = np.append(y[:size].mean(), np.zeros(design.shape[1] - 1))
            for step, (n, (gram, moment)) in enumerate(zip(seen, sums, strict=True)):
                residual = y[:n] - design[:n] @ coefficients
                cosines = residual @ design[:n] / np.sqrt(gram.diagonal() * (residual @ residual))
                distances = np.sqrt(np.abs(2 - 2 * cosines))
                distances[[0, *elements]] = np.inf
                if step and cell["admit"] == "all":
                    elements += np.flatnonzero(distances < tau).tolist()
                elif not step or distances.min() < tau:
                    elements.append(int(distances.argmin()))
                wanted = min(len(elements), math.ceil(cell["nu"] * math.comb(len(elements), cell["tf"])))
                while cell["tf"] > 1 and len(pooled) < wanted:
                    pooled.add(tuple(sorted(rng.permutation(elements)[: cell["tf"]])))
                terms = np.eye(len(gram))[[0, *elements]]
                if pooled:
                    terms = np.vstack([terms, np.eye(len(gram))[list(pooled)].sum(axis=1)])
                stacks = _draw_list(rng, len(terms) - 1, cell)
                coefficients = _average(terms @ gram @ terms.T, terms @ moment, stacks, cell) @ terms
                misses, errors = (
                    design[n : n + size] @ coefficients - y[n : n + size],
                    coefficients @ factor[:-1] - factor[-1],
                )
                scores[:, run, row, step] = misses @ misses / size, cell["noise_sd"] ** 2 + errors @ errors
    return scores
