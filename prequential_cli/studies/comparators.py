"""Comparators that share the paper's ensemble and kernels. Like it, they are told σ and use its prior."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.learning.averaging import COLLINEAR, Models, Solutions, solve_models, weighted_sum
from prequential_cli.learning.paper import (
    Prior,
    Sums,
    average_list,
    list_weights,
    on_ensemble,
    step_list,
    term_sums,
)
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


class Listed(NamedTuple):
    """A list of models at one step, solved."""

    step: Step
    basis: Ints
    prior: Prior
    terms: Sums
    models: Models
    solved: Solutions

    @property
    def weights(self) -> Floats:
        return list_weights(
            self.solved.log_determinants, self.solved.explained, self.models.sizes, self.prior
        )

    def mixture(self, weights: Floats) -> Floats:
        return weighted_sum(self.models, self.solved.coefficients, weights, len(self.basis))

    def only(self, model: int) -> Floats:
        return self.mixture((np.arange(len(self.models.sizes)) == model).astype(float))


def _sums(step: Step) -> Sums:
    return Sums(step.design.T @ step.design, step.design.T @ step.y)


def _combine(
    step: Step, basis: Ints, models: Models, prior: Prior, rule: Callable[[Listed], Floats]
) -> Floats:
    """Coefficients on the design, given a `rule` that turns a solved list into coefficients of its terms."""
    sums = _sums(step)
    terms = term_sums(sums, basis, prior)
    listed = Listed(step, basis, prior, terms, models, solve_models(terms.gram, terms.moment, models))
    return on_ensemble(rule(listed), basis, sums, prior)


def on_the_papers_lists(rule: Callable[[Listed], Floats], cell: Cell, batches: Batches) -> Fits:
    """The lists evolve as in the paper's method, so only the way of predicting from them differs."""
    paths, rules = evolve(cell, batches), rules_of(cell)
    coefficients = np.empty_like(paths.coefficients)
    for step, fits in zip(steps_of(cell, batches), paths.which.reshape(-1, len(cell.taus)), strict=True):
        for fit in range(fits[0], fits[-1] + 1):
            basis, number = paths.bases[fit, : paths.basis_sizes[fit]], len(step.y) // rules.batch_size
            models = step_list(rules.lists, len(basis), paths.list_sizes[fit], step.key, number)
            coefficients[fit] = _combine(step, basis, models, rules.prior, rule)
    return fits_along(paths, coefficients, cell, batches)


def _most_probable(listed: Listed) -> Floats:
    return listed.only(int(listed.weights.argmax()))


def _median_probability(listed: Listed) -> Floats:
    """Barbieri and Berger (2004): the terms whose inclusion probability is at least a half."""
    models, (gram, moment) = listed.models, listed.terms
    inclusion = weighted_sum(models, np.ones(models.members.shape), listed.weights, len(moment))
    chosen, slopes = inclusion >= 0.5, np.zeros(len(moment))
    slopes[chosen] = np.linalg.solve(gram[chosen][:, chosen], moment[chosen])
    return slopes


def _stacked(listed: Listed) -> Floats:
    """Wolpert (1992) and Breiman (1996): the convex weights with the least leave-one-out error."""
    from scipy.optimize import nnls

    design, y = listed.step.design, listed.step.y
    columns = (design[:, listed.basis] * (listed.basis > 0)).sum(axis=2)
    pivot = len(y) + listed.prior.ridge
    columns, centred_y = columns - columns.sum(axis=0) / pivot, y - y.sum() / pivot
    left_out_errors = np.empty((len(listed.models.sizes), len(y)))
    for size in np.unique(listed.models.sizes):
        rows = listed.models.sizes == size
        members = listed.models.members[rows, :size]
        x = columns.T[members]
        leverage = 1 / pivot + (
            x * np.linalg.solve(listed.terms.gram[members[..., None], members[:, None]], x)
        ).sum(axis=1)
        fitted = np.einsum("mt,mtn->mn", listed.solved.coefficients[rows, :size], x)
        left_out_errors[rows] = (centred_y - fitted) / np.maximum(1 - leverage, 1e-12)
    # Non-negative least squares with a row that asks for a sum of 1 gives the convex weights, but for scale.
    system = np.vstack(
        [
            left_out_errors.T / (np.linalg.norm(left_out_errors, axis=1).min() or 1),
            np.ones(len(left_out_errors)),
        ]
    )
    weights = nnls(system, np.append(np.zeros(len(y)), 1.0), maxiter=100 * system.shape[1])[0]
    return listed.mixture(weights / weights.sum())


best_model = partial(on_the_papers_lists, _most_probable)
median_model = partial(on_the_papers_lists, _median_probability)
stacking = partial(on_the_papers_lists, _stacked)


def fixed_list(cell: Cell, batches: Batches) -> Fits:
    """Bayesian averaging over one list, drawn from the whole ensemble before any data are seen."""
    basis, prior = np.arange(1, cell.scorer.width)[:, None], prior_of(cell)
    plan = list_plan(cell, len(basis))
    lists: dict[int, Models] = {}

    def fit(step: Step) -> Floats:
        if step.key.run not in lists:
            lists.clear()
            lists[step.key.run] = step_list(plan, len(basis), plan.counts[0, -1], step.key, 0)
        sums = _sums(step)
        return on_ensemble(
            average_list(term_sums(sums, basis, prior), lists[step.key.run], prior), basis, sums, prior
        )

    fits = stepwise_coefficients(cell, batches, fit)
    return fits._replace(
        basis_sizes=len(basis), list_sizes=plan.counts[0, -1], overridden=plan.overridden[0, -1]
    )


def _select_order(cost: Callable[[Listed], Floats], cell: Cell, batches: Batches) -> Fits:
    """The cheapest of the nested models of the first 0, 1, 2, … elements, lowest frequency or degree first."""
    ensemble, prior = cell.scorer.ensemble, prior_of(cell)
    assert ensemble is not None
    basis = 1 + np.argsort(ensemble.kept % ensemble.size, kind="stable")[:, None]
    nested = Models(np.tile(np.arange(len(basis)), (len(basis) + 1, 1)), np.arange(len(basis) + 1))

    def fit(step: Step) -> Floats:
        return _combine(step, basis, nested, prior, lambda listed: listed.only(int(cost(listed).argmin())))

    return stepwise_coefficients(cell, batches, fit)._replace(basis_sizes=len(basis), list_sizes=1)


def _misfit(listed: Listed) -> Floats:
    """−2 log likelihood, with the ridge's penalty, up to a constant."""
    return -listed.solved.explained / listed.prior.variance


def _description_length(listed: Listed) -> Floats:
    """Twice the length of the mixture code for y, and of a code of 2 log(order + 1) for the order."""
    sizes = listed.models.sizes
    complexity = listed.solved.log_determinants - sizes * np.log(listed.prior.ridge)
    return _misfit(listed) + complexity + 4 * np.log1p(sizes)


aic = partial(_select_order, lambda listed: _misfit(listed) + 2 * listed.models.sizes)
bic = partial(
    _select_order, lambda listed: _misfit(listed) + np.log(len(listed.step.y)) * listed.models.sizes
)
mdl = partial(_select_order, _description_length)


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
