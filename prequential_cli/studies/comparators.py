"""Comparators that share the paper's ensemble and kernels. Like it, they are told σ and use its prior."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.methods.paper.average import SolvedList, Sums
from prequential_cli.methods.paper.lists import step_list
from prequential_cli.numerics.averaging import COLLINEAR, Models
from prequential_cli.numerics.draws import RunKey
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.evolving import evolve, fits_along, list_plan, prior_of, rules_of
from prequential_cli.studies.fits import (
    Batches,
    Fits,
    Step,
    coefficient_fits,
    steps_of,
    stepwise_coefficients,
)

Rule = Callable[[SolvedList, Step], Floats]
"""Turns a solved list into coefficients of its terms."""


def on_the_papers_lists(rule: Rule, cell: Cell, batches: Batches) -> Fits:
    """The lists evolve as in the paper's method, so only the way of predicting from them differs."""
    paths, rules = evolve(cell, batches), rules_of(cell)
    coefficients = np.empty_like(paths.coefficients)
    for step, fits in zip(steps_of(cell, batches), paths.which.reshape(-1, len(cell.taus)), strict=True):
        sums, number = Sums.of(step.design, step.y), len(step.y) // rules.batch_size
        for fit in range(fits[0], fits[-1] + 1):
            basis = paths.bases[fit, : paths.basis_sizes[fit]]
            models = step_list(rules.lists, len(basis), paths.list_sizes[fit], step.key, number)
            solved = SolvedList.of(sums, basis, rules.prior, models)
            coefficients[fit] = solved.on_design(rule(solved, step))
    return fits_along(paths, coefficients, cell, batches)


def _cheapest(solved: SolvedList, costs: Floats) -> Floats:
    return solved.mixture((np.arange(len(costs)) == costs.argmin()).astype(float))


def _most_probable(solved: SolvedList, step: Step) -> Floats:
    return _cheapest(solved, -solved.average.weights)


def _median_probability(solved: SolvedList, step: Step) -> Floats:
    """Barbieri and Berger (2004): the terms whose inclusion probability is at least a half."""
    (gram, moment), chosen = solved.average.terms, solved.inclusion >= 0.5
    slopes = np.zeros(len(moment))
    slopes[chosen] = np.linalg.solve(gram[chosen][:, chosen], moment[chosen])
    return slopes


def _stacked(solved: SolvedList, step: Step) -> Floats:
    """Wolpert (1992) and Breiman (1996): the convex weights with the least leave-one-out error."""
    from scipy.optimize import nnls

    errors = _left_out_errors(solved, step)
    # Non-negative least squares, with a row that asks for a sum of 1, gives the convex weights but for scale.
    system = np.vstack([errors.T / (np.linalg.norm(errors, axis=1).min() or 1), np.ones(len(errors))])
    weights = nnls(system, np.append(np.zeros(len(step.y)), 1.0), maxiter=100 * len(errors))[0]
    return solved.mixture(weights / weights.sum())


def _left_out_errors(solved: SolvedList, step: Step) -> Floats:
    """[model, point]: the residual over one minus the leverage."""
    (members, sizes), pivot = solved.models, len(step.y) + solved.prior.ridge
    terms = (step.design[:, solved.basis] * (solved.basis > 0)).sum(axis=2)
    terms, y = terms - terms.sum(axis=0) / pivot, step.y - step.y.sum() / pivot
    errors = np.empty((len(sizes), len(y)))
    for size in np.unique(sizes):
        alike = members[sizes == size, :size]
        x, grams = terms.T[alike], solved.average.terms.gram[alike[..., None], alike[:, None]]
        leverage = 1 / pivot + (x * np.linalg.solve(grams, x)).sum(axis=1)
        fitted = np.einsum("mt,mtn->mn", solved.average.solutions.coefficients[sizes == size, :size], x)
        errors[sizes == size] = (y - fitted) / np.maximum(1 - leverage, 1e-12)
    return errors


best_model = partial(on_the_papers_lists, _most_probable)
median_model = partial(on_the_papers_lists, _median_probability)
stacking = partial(on_the_papers_lists, _stacked)


def fixed_list(cell: Cell, batches: Batches) -> Fits:
    """Bayesian averaging over one list, drawn from the whole ensemble before any data are seen."""
    basis, prior = np.arange(1, cell.scorer.width)[:, None].copy(), prior_of(cell)
    plan = list_plan(cell, len(basis))

    @lru_cache(maxsize=1)
    def list_of(key: RunKey) -> Models:
        return step_list(plan, len(basis), plan.counts[0, -1], key, 0)

    def fit(step: Step) -> Floats:
        solved = SolvedList.of(Sums.of(step.design, step.y), basis, prior, list_of(step.key))
        return solved.on_design(solved.average.slopes)

    fits = stepwise_coefficients(cell, batches, fit)
    return fits._replace(
        basis_sizes=len(basis), list_sizes=plan.counts[0, -1], overridden=plan.overridden[0, -1]
    )


def _select_order(penalty: Rule, cell: Cell, batches: Batches) -> Fits:
    """The cheapest of the nested models of the first 0, 1, 2, … elements, lowest degree first."""
    ensemble, prior = cell.scorer.ensemble, prior_of(cell)
    assert ensemble is not None
    basis = 1 + np.argsort(ensemble.kept % ensemble.size, kind="stable")[:, None]
    nested = Models(np.tile(np.arange(len(basis)), (len(basis) + 1, 1)), np.arange(len(basis) + 1))

    def fit(step: Step) -> Floats:
        solved = SolvedList.of(Sums.of(step.design, step.y), basis, prior, nested)
        misfit = -solved.average.solutions.explained / prior.variance  # −2 log likelihood, and the ridge
        return solved.on_design(_cheapest(solved, misfit + penalty(solved, step)))

    return stepwise_coefficients(cell, batches, fit)._replace(basis_sizes=len(basis), list_sizes=1)


def _code_length(solved: SolvedList, step: Step) -> Floats:
    """Twice what a mixture code spends on the coefficients, and a code of 2 log(order + 1) on the order."""
    sizes = solved.models.sizes
    return (
        solved.average.solutions.log_determinants - sizes * np.log(solved.prior.ridge) + 4 * np.log1p(sizes)
    )


aic = partial(_select_order, lambda solved, step: 2.0 * solved.models.sizes)
bic = partial(_select_order, lambda solved, step: np.log(len(step.y)) * solved.models.sizes)
mdl = partial(_select_order, _code_length)


def least_squares(cell: Cell, batches: Batches) -> Fits:
    """The one model of all the elements, with `penalty` as a ridge on all but the intercept."""
    runs, _, width = batches.design.shape
    design = batches.design.reshape(runs, -1, cell["batch_size"], width)[:, :-1]
    y = batches.y.reshape(runs, -1, cell["batch_size"], 1)[:, :-1]
    gram = np.cumsum(design.mT @ design, axis=1) + np.diag([0.0] + [cell["penalty"]] * (width - 1))
    # With too few points and no penalty, the least of ridges picks the shortest of the exact fits.
    gram += COLLINEAR * np.trace(gram, axis1=2, axis2=3)[..., None, None] / width * np.eye(width)
    coefficients = np.linalg.solve(gram, np.cumsum(design.mT @ y, axis=1))
    return coefficient_fits(batches, coefficients.reshape(-1, width))._replace(
        basis_sizes=width - 1, list_sizes=1
    )
