"""Whole runs of the paper's method at every τ of a grid, making each distinct fit once.

This is the fast path of `PaperLearner`, and gives the same numbers. τ acts only through `d < τ` and the
length of the list, and a fit depends only on its step, its basis and that length. So neighbouring τ share a
fit until a comparison parts them, and share again when their bases meet. A fit takes about a microsecond, so
all memory is set aside before the first.
"""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.methods.paper.average import Average, average_list, forecast_variances, mean_size
from prequential_cli.methods.paper.basis import (
    Candidates,
    admit,
    first_element,
    measure_by_rows,
    measure_by_sums,
    prune,
    rule_out,
    same_terms,
    set_to_mean,
)
from prequential_cli.methods.paper.lists import ListWorkspace, draw_list
from prequential_cli.methods.paper.rules import Rules
from prequential_cli.methods.paper.sums import (
    NOISE_ROUNDS,
    Known,
    Prior,
    Sums,
    add_rows,
    first_prior,
    residual_products,
    revised_prior,
    update_gram,
)
from prequential_cli.numerics.averaging import Models
from prequential_cli.numerics.compiled import leaf_kernel
from prequential_cli.numerics.draws import LIST, RunKey, first_draw


class Paths(NamedTuple):
    """The distinct fits of some runs, in order of run, step and τ."""

    which: Ints  # [run, step, τ]: the fit made there
    coefficients: Floats  # [fit]: on the ensemble's design
    basis_sizes: Ints
    list_sizes: Ints
    bases: Ints  # [fit, :basis size]
    priors: Floats  # [fit]: the fields of its Prior
    variances: Floats  # [fit]: of a new y at each point of the next batch, if they were asked for


class _Run(NamedTuple):
    design: Floats
    y: Floats
    key: RunKey
    which: Ints


class _Workspace(NamedTuple):
    sums: Sums
    points_added: Ints  # to each row of the Gram matrix
    candidates: Candidates
    lists: ListWorkspace
    average: Average
    inherited: Ints  # the parent's basis, pruned
    scratch: Floats


def sweep_runs(
    designs: Floats, ys: Floats, rules: Rules, known: Known, first_key: RunKey, *, steps: int, variances: bool
) -> Paths:
    """Run the method on consecutive runs. Each has `steps` batches to learn, and one more to predict."""
    runs, points, columns = designs.shape
    terms = rules.most_terms
    count = rules.lists.counts.max()
    which = np.empty((runs, steps, len(rules.taus)), np.int64)
    most = which.size + 1  # pages that no fit reaches are never touched
    paths = Paths(
        which=which,
        coefficients=np.empty((most, columns)),
        basis_sizes=np.empty(most, np.int64),
        list_sizes=np.empty(most, np.int64),
        bases=np.empty((most, terms, rules.tf), np.int64),
        priors=np.empty((most, 2)),
        variances=np.empty((most, points // (steps + 1) if variances else 0)),
    )
    workspace = _Workspace(
        sums=Sums.zeros(columns),
        points_added=np.empty(columns, np.int64),
        candidates=Candidates.of(points, columns),
        lists=ListWorkspace.of(terms, count),
        average=Average.empty(terms, count, paths.variances.shape[1]),
        inherited=np.empty((terms, rules.tf), np.int64),
        scratch=np.empty(columns),
    )
    fits = _sweep_runs(designs, ys, rules, known, first_key, workspace, paths)
    return Paths(which, *(values[:fits] for values in paths[1:]))  # type: ignore[arg-type]


@leaf_kernel
def _sweep_runs(
    designs: Floats, ys: Floats, rules: Rules, known: Known, first_key: RunKey, work: _Workspace, paths: Paths
) -> int:
    fits = 0
    for number in range(len(designs)):
        key = RunKey(first_key.seed, first_key.run + number, first_key.replicate)
        run = _Run(designs[number], ys[number], key, paths.which[number])
        work.sums.y_square[0] = 0.0
        for column in range(designs.shape[2]):
            work.sums.squares[column] = work.sums.moment[column] = work.points_added[column] = 0
        for step in range(1, len(run.which) + 1):
            fits = _sweep_step(run, step, rules, known, work, paths, fits)
    return fits


@leaf_kernel
def _sweep_step(
    run: _Run, step: int, rules: Rules, known: Known, work: _Workspace, paths: Paths, fits: int
) -> int:
    """Take one step at every τ. `fits` counts the fits made so far, and the new count is returned."""
    batch_size = len(run.y) // (len(run.which) + 1)
    seen = step * batch_size
    design = run.design[:seen]
    add_rows(work.sums, design[seen - batch_size :], run.y[seen - batch_size : seen])
    for row, points in enumerate(work.points_added):
        if row == 0 or points:
            update_gram(work.sums.gram, design, row, work.points_added)

    parent = -2
    same_until = np.inf
    size = 1
    listed = (0, 0)
    basis = inherited = paths.bases[fits, :0]
    for column, tau in enumerate(rules.taus):
        is_new = column == 0
        last_fit = run.which[step - 2, column] if step > 1 else -1
        if last_fit != parent or tau > same_until:
            if last_fit != parent:
                parent = last_fit
                start = seen - batch_size if rules.growth.batch_residuals else 0
                kept = _measure(design[start:], run.y[start:seen], parent, rules, work, paths)
                inherited = work.inherited[:kept]
            if step == 1:
                first_element(work.candidates, rules.growth, run.key, paths.bases[fits])
            else:
                size, same_until = admit(
                    inherited, work.candidates, tau, rules.growth, run.key, step, paths.bases[fits]
                )
            if not same_terms(paths.bases[fits, :size], basis):
                basis = paths.bases[fits, :size]
                is_new = True
        count = rules.lists.counts[column, size]
        if listed != (size, count):
            draw_list(
                first_draw(run.key, LIST, step), rules.lists.cumulative[size, : size + 1], count, work.lists
            )
            listed = (size, count)
            is_new = True
        if is_new:
            _fit(run.design, seen, basis, count, known, work, paths, fits)
            fits += 1
        run.which[step - 1, column] = fits - 1
    return fits


@leaf_kernel
def _measure(design: Floats, y: Floats, parent: int, rules: Rules, work: _Workspace, paths: Paths) -> int:
    """Measure the candidates after the fit `parent`, or −1 at step 1. Returns the terms inherited."""
    basis = work.inherited[:0]
    coefficients = work.scratch
    if parent < 0:
        set_to_mean(coefficients, y)
    else:
        coefficients = paths.coefficients[parent]
        basis = paths.bases[parent, : paths.basis_sizes[parent]]
        if rules.growth.least_probability:
            prior = Prior(paths.priors[parent, 0], paths.priors[parent, 1])
            basis = work.inherited[
                : prune(basis, work.sums, prior, rules.growth.least_probability, work.inherited)
            ]
    if parent < 0 or not measure_by_sums(work.sums, coefficients, rules.growth, work.candidates):
        measure_by_rows(design, y, coefficients, rules.growth, work.candidates)
    rule_out(basis, work.candidates.distances)
    for term in range(len(basis)):
        for part in range(basis.shape[1]):
            work.inherited[term, part] = basis[term, part]
    return len(basis)


@leaf_kernel
def _fit(
    design: Floats, seen: int, basis: Ints, count: int, known: Known, work: _Workspace, paths: Paths, fit: int
) -> None:
    """Average the first `count` models of the list drawn, and record the fit."""
    paths.basis_sizes[fit] = len(basis)
    paths.list_sizes[fit] = count
    for term in range(len(basis)):
        update_gram(work.sums.gram, design[:seen], basis[term, 0], work.points_added)
        for part in range(basis.shape[1]):
            paths.bases[fit, term, part] = basis[term, part]

    models = Models(work.lists.models.members[:count], work.lists.models.sizes[:count])
    weights = work.average.weights[:count]
    unseen = design[seen : seen + paths.variances.shape[1]]
    prior = first_prior(known, work.sums)
    for revision in range(1 + NOISE_ROUNDS * math.isnan(known.variance)):
        if revision:
            residual_square = residual_products(work.sums, paths.coefficients[fit], work.scratch)
            prior = revised_prior(known, work.sums, prior, residual_square, mean_size(models, weights))
        average_list(work.sums, basis, prior, models, unseen, work.average, paths.coefficients[fit])
    paths.priors[fit, 0], paths.priors[fit, 1] = prior
    forecast_variances(work.average.points, weights, seen, prior, paths.variances[fit])
