"""The search for a model list: grow the candidates in rounds, add smooth parts, and draw the list."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats
from prequential_cli.learning.adaptive import growth
from prequential_cli.learning.adaptive.cholesky import empty_factor
from prequential_cli.learning.adaptive.dictionary import (
    FEWEST_FOR_CURVES,
    Axis,
    Candidates,
    level_terms,
    outlier_terms,
    numeric_terms,
)
from prequential_cli.learning.adaptive.pool import Data, Pool
from prequential_cli.learning.adaptive.sampler import Draws, Problem, State, empty_draws, run_chain
from prequential_cli.learning.adaptive.smooth import SmoothPart, evenly_spread, smooth_part, stacked
from prequential_cli.learning.adaptive.terms import evaluate, is_linear, is_polynomial

MOST_TERMS = 200
MOST_CURVED_INPUTS = 24
T = dict(
    res=32,
    budget=64,
    steps=6,
    chains=4,
    l1=(0.15, 0.3, 0.6),
    ld=(0.5, 1.0, 2.0),
    power=0.5,
    blend=0.1,
    prod=150,
    burn=4,
    pilot=24,
    small=100,
    nl=1.0, mult=1.0, full=3, lin=8,
)


class Effort(NamedTuple):
    models: int  # on the list
    rounds: int  # of growth, at most
    bumps: int  # in a smooth part, at most


class ModelList(NamedTuple):
    pool: Pool
    parts: list[SmoothPart]
    draws: Draws


class Chain:
    """One run of the sampler, which can go on after its pool has changed."""

    def __init__(self, data: Data, rng: np.random.Generator) -> None:
        self.data, self.rng = data, rng
        self.state = State(0, 1.0, 0, 1.0)
        self.members, self.log_variances = np.empty(0, np.int64), np.empty(0)

    def run(self, problem: Problem, parts: list[SmoothPart], models: int) -> Draws:
        candidates, size = len(problem.prior), self.state.size
        factor = empty_factor(min(MOST_TERMS, max(self.data.freedom - 2, 1)), candidates + 1)
        factor.members[:size], factor.log_variances[:size] = self.members, self.log_variances
        draws, steps = empty_draws(models, candidates), int(T["steps"] + T["mult"] * size)
        self.state = run_chain(
            problem, stacked(parts, candidates + 1), factor, self.state, draws, steps, self.rng
        )
        self.members, self.log_variances = (
            factor.members[: self.state.size],
            factor.log_variances[: self.state.size],
        )
        return draws

    def branch(self) -> "Chain":
        other = Chain(self.data, self.rng)
        other.state, other.members, other.log_variances = self.state, self.members, self.log_variances
        return other


def search(data: Data, categorical: Flags, effort: Effort, rng: np.random.Generator) -> ModelList:
    axes = [Axis(j, v) for j, v in enumerate(data.v) if not categorical[j] and v.any()]
    levels = [level_terms(j, v) for j, v in enumerate(data.v) if categorical[j]]
    curved = _most_promising(axes, data)
    resolution = int(np.clip(T["budget"] // max(len(curved), 1), 4, T["res"]))
    singles = [numeric_terms(axis, resolution if axis in curved else 0) for axis in axes]
    base = Candidates.joined([Candidates(np.empty((0, 3, 4)), np.empty(0)), *singles, *levels])
    first = Candidates.joined([Candidates(base.terms, base.prior / len(data.v) * np.where(is_linear(base.terms), 1, T["nl"])), outlier_terms(data.y)])
    pool, chain = Pool.of(first, data), Chain(data, rng)
    if not len(pool.means):
        return ModelList(pool, [], chain.run(pool.problem(data), [], effort.models))
    problem = pool.problem(data)
    lines = np.flatnonzero(is_linear(pool.candidates.terms))
    def plain(problem):
        return problem._replace(prior=problem.prior * is_linear(pool.candidates.terms))
    def full(chain, state):
        best = lines[np.argsort(-np.abs(pool.gram[-1, lines]))[: min(MOST_TERMS, data.freedom // 2)]]
        chain.state, chain.members, chain.log_variances = state._replace(size=len(best), typical=-1.0), best, np.full(len(best), -1.0)
    if len(data.v) > 1:
        if T["full"] & 1: full(chain, chain.state)
        chain.run(plain(problem), [], T["lin"])
    rounds = effort.rounds if len(data.v) > 1 or len(data.y) > T["small"] else 0
    if rounds or T["l1"]:
        draws = chain.run(problem, [], T["pilot"])
    if rounds:
        factors = Candidates.joined([*map(growth.coarse_factors, curved), *(Candidates(l.terms[:12], l.prior[:12] * 2) for l in levels)])
    for _ in range(rounds):
        pool = _grown(pool, len(base.prior), chain, draws, factors, curved)
        problem = pool.problem(data)
        draws = chain.run(problem, [], T["pilot"])
    rates = _smooth_rates(pool, draws, data, categorical) if rounds or T["l1"] else []
    parts = [smooth_part(each, pool, data, categorical, effort.bumps) for each in rates]
    lists = []
    for index in range(T["chains"]):
        branch = chain.branch() if index % 2 == 0 or not parts else Chain(data, rng)
        if index % 2 and parts:
            branch.state = State(0, 1.0, 1 + len(parts) // 2, 3.0)
            if T["full"] & 2 and index % 4 == 1: full(branch, branch.state._replace(log_amplitude=0.0))
            branch.run(plain(problem), parts, 8)
        branch.run(problem, parts, effort.models // T["chains"] // T["burn"])
        lists.append(branch.run(problem, parts, effort.models // T["chains"]))
    return ModelList(pool, parts, Draws(*map(np.concatenate, zip(*lists, strict=True))))


def _most_promising(axes: list[Axis], data: Data) -> list[Axis]:
    """The inputs that get curves: all of a few, or of many those along which y varies most."""
    if len(axes) <= MOST_CURVED_INPUTS:
        return axes
    v = data.v[[axis.column for axis in axes]]
    scores = np.zeros(len(axes))
    for shape in (v, (v - v.mean(axis=1, keepdims=True)) ** 2):
        centred = shape - shape.mean(axis=1, keepdims=True)
        scores += (centred @ data.y) ** 2 / ((centred**2).sum(axis=1) + 1e-9)
    return [axes[j] for j in np.sort(np.argsort(-scores, kind="stable")[:MOST_CURVED_INPUTS])]


def _grown(pool: Pool, base: int, chain: Chain, draws: Draws, factors: Candidates, axes: list[Axis]) -> Pool:
    """The pool less the added candidates that found no use, with new ones for the chain's current model."""
    data, model = chain.data, pool.candidates.pick(chain.members)
    residual = data.y * np.sqrt(data.weights) - draws.means[-1, chain.members] @ pool.design[chain.members]
    new = [growth.variations(model, int(np.clip(160 // max(len(model.prior), 1), 2, 16)), chain.rng)]
    model = model.pick(model.terms[:, 0, 1] != 11)
    new.append(outlier_terms(residual))
    if residual.any():
        if len(data.v) > 1:
            new.append(growth.products(model.terms, factors, residual, data, T["prod"]))
        new += [growth.cycles(axis, residual, data) for axis in axes if len(axis.distinct) >= 40]
    kept = np.flatnonzero(draws.means.any(axis=0) | (np.arange(len(pool.means)) < base))
    chain.members, pool = np.searchsorted(kept, chain.members), pool.pick(kept)
    added = Candidates.joined(new)
    fresh = growth.first_occurrences(np.concatenate([pool.candidates.terms[base:], added.terms])) - (
        len(kept) - base
    )
    return pool.joined(Pool.of(added.pick(fresh[fresh >= 0]), data))


def _smooth_rates(pool: Pool, draws: Draws, data: Data, categorical: Flags) -> list[Floats]:
    """A smooth part's rate along each input, for several length scales.

    Inputs count for more the more the pilot models' predictions change when that input is shuffled.
    """
    if len(data.v) == 1:
        return [] if categorical[0] else [np.array([0.5 / length**2]) for length in T["l1"]]
    v = data.v[:, evenly_spread(len(data.y), 256)].copy()
    coefficients = draws.means.mean(axis=0) / pool.scales
    terms, coefficients = pool.candidates.terms[coefficients != 0], coefficients[coefficients != 0]
    design, relevance = evaluate(terms, v), np.zeros(len(v))
    for column in range(len(v)):
        uses = ((terms[:, :, 0] == column) & (terms[:, :, 1] != 0)).any(axis=1)
        if uses.any():
            shuffled = v.copy()
            shuffled[column] = np.roll(v[column], v.shape[1] // 3)
            relevance[column] = np.mean(
                (coefficients[uses] @ (evaluate(terms[uses], shuffled) - design[uses])) ** 2
            )
    relevance = (relevance + 1e-12) ** T["power"]
    relevance += T["blend"] * relevance.mean()
    variances = np.where(categorical, 0.3, data.v.var(axis=1))
    rates = np.divide(relevance / relevance.sum(), variances, out=np.zeros(len(v)), where=variances > 0)
    return [0.5 * rates / length**2 for length in T["ld"]]
