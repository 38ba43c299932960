"""Whole runs of the comparators that average a list or choose from it. This is their learners' fast path."""

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.methods.paper.average import (
    Average,
    average_directly,
    forecast_variances,
    spread_on_design,
    sum_terms,
)
from prequential_cli.methods.paper.choices import Choice, chosen_model
from prequential_cli.methods.paper.lists import ListPlan, ListWorkspace, draw_list
from prequential_cli.methods.paper.sums import Known, Prior, Sums, add_rows, first_prior, update_gram
from prequential_cli.methods.paper.sweep import Paths
from prequential_cli.numerics.averaging import Models
from prequential_cli.numerics.compiled import kernel
from prequential_cli.numerics.draws import LIST, RunKey, first_draw


def choose_along(
    paths: Paths, designs: Floats, ys: Floats, choice: Choice, plan: ListPlan, first_key: RunKey
) -> None:
    """Overwrite the coefficients and variances of the paper's fits with those of the model chosen at each."""
    terms = paths.bases.shape[1]
    count = plan.counts.max()
    lists = ListWorkspace.of(terms, count)
    average = Average.empty(terms, count, paths.variances.shape[1])
    _choose_along(paths, designs, ys, int(choice), plan.cumulative, first_key, lists, average)


@kernel
def _choose_along(
    paths: Paths,
    designs: Floats,
    ys: Floats,
    choice: int,
    cumulative: Floats,
    first_key: RunKey,
    lists: ListWorkspace,
    average: Average,
) -> None:
    runs, steps, _ = paths.which.shape
    batch_size = ys.shape[1] // (steps + 1)
    for run in range(runs):
        key = RunKey(first_key.seed, first_key.run + run, first_key.replicate)
        design = designs[run]
        sums, points_added = _no_sums(design.shape[1])
        for step in range(steps):
            seen = (step + 1) * batch_size
            add_rows(sums, design[seen - batch_size : seen], ys[run, seen - batch_size : seen])
            for fit in range(paths.which[run, step, 0], paths.which[run, step, -1] + 1):
                terms = paths.basis_sizes[fit]
                count = paths.list_sizes[fit]
                draw_list(first_draw(key, LIST, step + 1), cumulative[terms, : terms + 1], count, lists)
                models = Models(lists.models.members[:count], lists.models.sizes[:count])
                prior = Prior(paths.priors[fit, 0], paths.priors[fit, 1])
                basis = paths.bases[fit, :terms]
                results = paths.coefficients[fit], paths.variances[fit]
                _fit(design, seen, sums, points_added, basis, models, choice, prior, average, results)


@kernel
def fit_one_list(
    design: Floats,
    y: Floats,
    basis: Ints,
    models: Models,
    choice: int,
    known: Known,
    average: Average,
    coefficients: Floats,
    variances: Floats,
) -> None:
    """One run with σ known, in which the list never changes. The last two arrays have a row for each step."""
    batch_size = len(y) // (len(coefficients) + 1)
    sums, points_added = _no_sums(design.shape[1])
    for step in range(len(coefficients)):
        seen = (step + 1) * batch_size
        add_rows(sums, design[seen - batch_size : seen], y[seen - batch_size : seen])
        prior = first_prior(known, sums)
        results = coefficients[step], variances[step]
        _fit(design, seen, sums, points_added, basis, models, choice, prior, average, results)


@kernel
def _no_sums(columns: int) -> tuple[Sums, Ints]:
    """And how many points each row of the Gram matrix has."""
    sums = Sums(np.empty((columns, columns)), np.zeros(columns), np.zeros(columns), np.zeros(1))
    return sums, np.zeros(columns, np.int64)


@kernel
def _fit(
    design: Floats,
    seen: int,
    sums: Sums,
    points_added: Ints,
    basis: Ints,
    models: Models,
    choice: int,
    prior: Prior,
    average: Average,
    results: tuple[Floats, Floats],
) -> None:
    """Fill in the `results`: the coefficients, and any variances at the rows after those `seen`."""
    coefficients, variances = results
    for term in range(-1, len(basis)):
        update_gram(sums.gram, design[:seen], basis[term, 0] if term >= 0 else 0, points_added)
    sum_terms(sums, basis, prior, average)
    unseen = design[seen : seen + len(variances)]
    # A loop, so that the solver is compiled once.
    for choices_left in range(int(choice != Choice.NONE), -1, -1):
        average_directly(basis, models, prior, unseen[:0] if choices_left else unseen, average)
        if choices_left:
            models = chosen_model(choice, seen, len(basis), models, prior, average)
    spread_on_design(average.slopes, basis, sums, prior, coefficients)
    forecast_variances(average.points, average.weights[: len(models.sizes)], seen, prior, variances)
