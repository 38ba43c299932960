"""Whole runs of the paper's method at every τ of a grid, making each distinct fit once.

τ acts only through `d < τ` and the length of the list, and a fit depends only on its step, its basis and that
length. So neighbouring τ share a fit until a comparison parts them, and share again when their bases meet.
"""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.compiled import inline_kernel, kernel
from prequential_cli.learning.basis import admit, distances_to, same_term
from prequential_cli.learning.draws import RunKey
from prequential_cli.learning.paper import (
    Rules,
    Sums,
    add_rows,
    average_list,
    first_basis,
    on_ensemble,
    residuals,
    step_list,
    term_sums,
)


class Paths(NamedTuple):
    """The distinct fits of some runs, in order of run, step and τ."""

    which: Ints  # [run, step, τ]: the fit made there
    coefficients: Floats  # [fit]: on the ensemble's design
    basis_sizes: Ints
    list_sizes: Ints
    bases: Ints  # [fit, :basis size]


def sweep_runs(designs: Floats, ys: Floats, taus: Floats, rules: Rules, first_key: RunKey) -> Paths:
    """Run the method on consecutive runs. `taus` ascend; each run's last batch is kept back for scoring."""
    runs, points, columns = designs.shape
    which = np.empty((runs, points // rules.batch_size - 1, len(taus)), np.int64)
    room = which.size  # pages that no fit reaches are never touched
    paths = Paths(
        which,
        np.empty((room, columns)),
        np.empty(room, np.int64),
        np.empty(room, np.int64),
        np.empty((room, len(rules.lists.sizes) - 1, rules.tf), np.int64),
    )
    fits = _sweep_runs(designs, ys, taus, rules, first_key, paths)
    return Paths(which, *(field[:fits] for field in paths[1:]))


@kernel
def _sweep_runs(
    designs: Floats, ys: Floats, taus: Floats, rules: Rules, first_key: RunKey, paths: Paths
) -> int:
    runs, steps, _ = paths.which.shape
    columns, fits = designs.shape[2], 0
    for run in range(runs):
        key = RunKey(first_key.seed, first_key.run + run, first_key.replicate)
        sums = Sums(np.zeros((columns, columns)), np.zeros(columns))
        for step in range(1, steps + 1):
            newest, seen = (step - 1) * rules.batch_size, step * rules.batch_size
            add_rows(sums, designs[run, newest:seen], ys[run, newest:seen])
            start = newest if rules.batch_residuals else 0
            design, y = designs[run, start:seen], ys[run, start:seen]
            fits = _sweep_step(design, y, sums, taus, rules, key, step, paths.which[run], paths, fits)
    return fits


@inline_kernel
def _sweep_step(
    design: Floats,
    y: Floats,
    sums: Sums,
    taus: Floats,
    rules: Rules,
    key: RunKey,
    step: int,
    which: Ints,
    paths: Paths,
    fits: int,
) -> int:
    """Take one step at every τ. Returns the number of fits made so far."""
    parent, same_until, distances = -1, np.inf, np.empty(0)
    basis = first_basis(design, y, rules, key) if step == 1 else paths.bases[0, :0]
    models = step_list(rules.lists, 1, 1, key, step)
    is_new = True
    for column, tau in enumerate(taus):
        if step > 1 and (which[step - 2, column] != parent or tau > same_until):
            inherited = paths.bases[which[step - 2, column], : paths.basis_sizes[which[step - 2, column]]]
            if which[step - 2, column] != parent:
                parent = which[step - 2, column]
                residual = residuals(design, y, paths.coefficients[parent])
                distances = distances_to(residual, design, inherited, rules.growth)
            grown, same_until = admit(inherited, distances, tau, rules.growth, key, step)
            basis, is_new = grown, not _same_basis(grown, basis)
        count = rules.lists.counts[column, len(basis)]
        if models.members.shape != (count, len(basis)):
            models, is_new = step_list(rules.lists, len(basis), count, key, step), True
        if is_new:
            slopes = average_list(term_sums(sums, basis, rules.prior), models, rules.prior)
            _record(paths, fits, on_ensemble(slopes, basis, sums, rules.prior), basis, count)
            fits, is_new = fits + 1, False
        which[step - 1, column] = fits - 1
    return fits


@kernel
def _same_basis(basis: Ints, other: Ints) -> bool:
    same = len(basis) == len(other)
    for term in range(len(basis)):
        same = same and same_term(basis, term, other, term)
    return same


@kernel
def _record(paths: Paths, fit: int, coefficients: Floats, basis: Ints, list_size: int) -> None:
    paths.basis_sizes[fit], paths.list_sizes[fit] = len(basis), list_size
    for column, coefficient in enumerate(coefficients):
        paths.coefficients[fit, column] = coefficient
    for term in range(len(basis)):
        for part in range(basis.shape[1]):
            paths.bases[fit, term, part] = basis[term, part]
