"""Exact Bayesian averaging of linear models under Zellner's g-prior: all subsets, or a given list."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Floats
from prequential_cli.errors import InputError, suggestion
from prequential_cli.methods.subsets.walk import Scope, Tally, walk_subsets
from prequential_cli.numerics.averaging import (
    Models,
    Solutions,
    posterior_weights,
    solve_models,
    weighted_sum,
)
from prequential_cli.numerics.compiled import kernel
from prequential_cli.numerics.evidence import g_prior_evidence

MAX_MODELS = 2**30
MAX_COLUMNS = 1000
MAX_TOP = 10_000
_MODELS_PER_WALK = 2**23  # short enough for Ctrl-C to act at once

Column = int | str
"""A position, counted from 0, or a name."""


class RankedModel(NamedTuple):
    columns: tuple[int, ...]
    names: tuple[str, ...]
    probability: float
    log_bayes_factor: float  # against the intercept alone


@dataclass(frozen=True, eq=False)
class ModelAverage:
    """Posterior means and inclusion probabilities, one for each column, and the most probable models."""

    names: list[str]
    intercept: float
    coefficients: Floats
    inclusion: Floats
    noise_variance: float  # the mean over models of their estimates
    top_models: list[RankedModel]

    def predict(self, X: Any) -> Floats:
        """A data frame's columns are matched by name, if names were learned; otherwise they go in order."""
        given = [str(name) for name in getattr(X, "columns", [])]
        has_names = any(isinstance(name, str) for name in getattr(X, "columns", []))
        is_unnamed = self.names in ([f"{x}{n}" for n in range(len(self.names))] for x in ("x", ""))
        lacking = [name for name in self.names if name not in given]
        if given and not lacking and given != self.names:
            X = X[[X.columns[given.index(name)] for name in self.names]]
        elif lacking and has_names and not is_unnamed:
            raise InputError(f"X has no column '{lacking[0]}'. {suggestion(lacking[0], given)}")
        x = np.asarray(X, dtype=float)
        if x.shape[-1:] != (len(self.names),):
            raise InputError(f"X must have {len(self.names)} columns, but its shape is {x.shape}.")
        return self.intercept + x @ self.coefficients


class Moments(NamedTuple):
    """Of the columns and then y: their means, and their centred sums of squares and products."""

    rows: int
    means: Floats
    products: Floats
    names: Sequence[str]


def average_models(
    X: ArrayLike,
    y: ArrayLike,
    *,
    models: Sequence[Sequence[Column]] | None = None,
    forced: Sequence[Column] = (),
    max_size: int | None = None,
    g: float | None = None,
    top: int = 10,
) -> ModelAverage:
    """Average the linear models on every subset of X's columns, or on the subsets in `models`.

    Every model has an intercept and the `forced` columns, and at most `max_size` columns in all. Models are
    equally probable beforehand, and `g` defaults to the number of rows. A model gets no weight if its
    columns are collinear, or so many that it would fit any y exactly. The `top` most probable are returned.
    """
    return average_moments(_moments(X, y), models=models, forced=forced, max_size=max_size, g=g, top=top)


def average_moments(
    moments: Moments,
    *,
    models: Sequence[Sequence[Column]] | None = None,
    forced: Sequence[Column] = (),
    max_size: int | None = None,
    g: float | None = None,
    top: int = 10,
) -> ModelAverage:
    """`average_models` from the data's moments alone."""
    g = float(moments.rows if g is None else g)
    if not (0 < g < math.inf and 0 <= top <= MAX_TOP):
        raise InputError(f"g must be positive and top from 0 to {MAX_TOP}, not {g} and {top}.")
    columns = len(moments.names)
    kept = _positions(forced, moments.names)
    size = min(columns, max(moments.rows - 2, 0), columns if max_size is None else max_size)
    if len(kept) > size:
        raise InputError(
            f"{len(kept)} columns are forced, but max_size and the rows allow a model only {size}."
        )
    spreads = np.sqrt(np.diag(moments.products))
    spreads[spreads <= 1e-15 * moments.rows**0.5 * np.abs(moments.means)] = (
        np.inf
    )  # constant but for rounding
    correlations = moments.products / spreads / spreads[:, None]
    correlations[-1, -1] = 1.0
    spreads[-1] = moments.products[-1, -1] ** 0.5
    scope = Scope(len(kept), size, g, moments.rows - 1.0)
    if models is None:
        tally = _merged(list(_walks(correlations, kept, scope, max(top, 1))))
    else:
        listed = {tuple(sorted({*kept, *_positions(model, moments.names)})) for model in models}
        tally = _tally_list(correlations, sorted(listed), scope)
    shrinkage = g / (1 + g) / tally.weight
    coefficients = shrinkage * tally.coefficients * spreads[-1] / spreads[:-1]
    return ModelAverage(
        names=list(moments.names),
        intercept=float(moments.means[-1] - moments.means[:-1] @ coefficients),
        coefficients=coefficients,
        inclusion=np.minimum(tally.inclusion / tally.weight, 1.0),
        noise_variance=float(
            moments.products[-1, -1] * (1 - shrinkage * tally.explained) / max(scope.degrees_of_freedom, 1)
        ),
        top_models=_ranked(tally, moments.names, top),
    )


def check_model_count(free_columns: int, max_size: int) -> None:
    """Refuse more subsets than can be gone through."""
    if _subset_count(free_columns, max_size) > MAX_MODELS:
        raise InputError(
            f"{free_columns} columns have more subsets than the limit of {MAX_MODELS:,}. Limit their size "
            "(max_size, --max-size), or use the adaptive method (PrequentialRegressor, --method adaptive)."
        )


def _subset_count(columns: int, max_size: int) -> int:
    return sum(math.comb(columns, size) for size in range(min(columns, max_size) + 1))


def _moments(X: Any, y: Any) -> Moments:
    try:
        x = np.asarray(X, dtype=float)
        target = np.asarray(y, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"X and y must be numeric: {error}.") from None
    if x.ndim != 2 or target.shape not in [(len(x),), (len(x), 1)] or len(x) < 2 or x.shape[1] > MAX_COLUMNS:
        raise InputError(
            f"X must be a table of 2 or more rows and up to {MAX_COLUMNS} columns, with a y for each row; "
            f"the shapes are {x.shape} and {target.shape}."
        )
    data = np.column_stack([x, target])
    if not max(data.max(), -data.min()) < 1e100:
        raise InputError("X or y has a value that is missing, infinite or beyond 1e100.")
    origin = data[0].copy()  # measured from one of its own values, a constant column is exactly zero
    data -= origin
    means = data.mean(axis=0)
    data -= means
    names = [str(name) for name in getattr(X, "columns", (f"x{column}" for column in range(x.shape[1])))]
    return Moments(len(x), origin + means, data.T @ data, names)


def _positions(columns: Sequence[Column], names: Sequence[str]) -> list[int]:
    positions = set()
    for column in [columns] if isinstance(columns, str) else columns:
        if column not in (names if isinstance(column, str) else range(len(names))):
            raise InputError(f"there is no column {column!r}. {suggestion(str(column), names)}")
        positions.add(names.index(column) if isinstance(column, str) else int(column))
    return sorted(positions)


def _walks(correlations: Floats, forced: list[int], scope: Scope, top: int) -> Iterator[Tally]:
    """Cover the subsets by short walks: a long one is split into those with and without its first column."""
    y = len(correlations) - 1
    waiting = [(forced, [column for column in range(y) if column not in forced])]
    check_model_count(y - len(forced), scope.max_size - len(forced))
    while waiting:
        held, free = waiting.pop()
        if _subset_count(len(free), scope.max_size - len(held)) > _MODELS_PER_WALK:
            waiting += [(held, free[1:]), ([*held, free[0]], free[1:])]
            continue
        order = np.array([*held, *free, y])
        tally = walk_subsets(correlations[np.ix_(order, order)], scope._replace(forced=len(held)), top)
        coefficients, inclusion = np.zeros((2, y))
        coefficients[order[:-1]] = tally.coefficients
        inclusion[order[:-1]] = tally.inclusion
        members = np.where(tally.top_members < 0, -1, order[tally.top_members])
        yield tally._replace(coefficients=coefficients, inclusion=inclusion, top_members=members)


def _merged(tallies: list[Tally]) -> Tally:
    parts = Tally(*map(np.array, zip(*tallies, strict=True)))  # type: ignore[arg-type]
    reference = float(np.max(parts.reference))
    if reference == -math.inf:
        raise InputError("the forced columns are constant or collinear, so no model can be fitted.")
    scales = np.exp(np.subtract(parts.reference, reference))
    weight, coefficients, inclusion, explained = (scales @ part for part in parts[1:5])
    best = np.concatenate(parts.top_evidence), np.concatenate(parts.top_members)
    return Tally(reference, weight, coefficients, inclusion, explained, *best)


def _tally_list(correlations: Floats, listed: list[tuple[int, ...]], scope: Scope) -> Tally:
    columns = len(correlations) - 1
    listed = [model for model in listed if len(model) <= scope.max_size]
    members = np.full((len(listed), scope.max_size), -1)
    for row, model in zip(members, listed, strict=True):
        row[: len(model)] = model
    models = Models(members, (members >= 0).sum(axis=1))
    solved = solve_models(correlations[:-1, :-1].copy(), correlations[-1, :-1].copy(), models)
    evidence = _list_evidence(solved, models, scope)
    if not np.isfinite(evidence).any():
        raise InputError(
            "no listed model can be fitted: each is collinear, or too large for max_size or the rows."
        )
    weights = posterior_weights(evidence)
    coefficients = weighted_sum(models, solved.coefficients, weights, columns)
    inclusion = weighted_sum(models, np.ones(members.shape), weights, columns)
    reference = evidence.max() - math.log(weights.max())
    return Tally(
        reference, 1.0, coefficients, inclusion, float(weights @ solved.explained), evidence, members
    )


@kernel
def _list_evidence(solved: Solutions, models: Models, scope: Scope) -> Floats:
    evidence = np.full(len(models.sizes), -np.inf)
    for model, size in enumerate(models.sizes):
        if solved.ranks[model] == size:
            evidence[model] = g_prior_evidence(
                size, solved.explained[model], scope.g, 1.0, scope.degrees_of_freedom
            )
    return evidence


def _ranked(tally: Tally, names: Sequence[str], top: int) -> list[RankedModel]:
    ranked = []
    for place in np.argsort(-tally.top_evidence, kind="stable")[:top]:
        evidence = float(tally.top_evidence[place])
        if evidence > -math.inf:
            columns = tuple(sorted(int(column) for column in tally.top_members[place] if column >= 0))
            probability = math.exp(evidence - tally.reference) / float(tally.weight)
            ranked.append(
                RankedModel(columns, tuple(names[column] for column in columns), probability, evidence)
            )
    return ranked
