"""Whole runs of the paper's method at every τ of a grid, making each distinct fit once.

τ acts only through `d < τ` and the length of the list, and a fit depends only on its step, its basis and that
length. So neighbouring τ share a fit until a comparison parts them, and share again when their bases meet.
A fit takes about a microsecond, so all memory is set aside before the first.
"""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.methods.paper.average import Average, Prior, Sums, add_rows, average_list
from prequential_cli.methods.paper.basis import (
    Candidates,
    Growth,
    admit,
    measure_candidates,
    same_terms,
    start_basis,
)
from prequential_cli.methods.paper.lists import ListPlan, ListRoom, draw_list
from prequential_cli.numerics.averaging import Models
from prequential_cli.numerics.compiled import leaf_kernel
from prequential_cli.numerics.draws import LIST, RunKey, first_draw


class Rules(NamedTuple):
    """Every setting of the method."""

    taus: Floats  # ascending
    prior: Prior
    growth: Growth
    lists: ListPlan  # with a row for each τ
    tf: int
    batch_size: int
    batch_residuals: bool


class Paths(NamedTuple):
    """The distinct fits of some runs, in order of run, step and τ."""

    which: Ints  # [run, step, τ]: the fit made there
    coefficients: Floats  # [fit]: on the ensemble's design
    basis_sizes: Ints
    list_sizes: Ints
    bases: Ints  # [fit, :basis size]


class _Room(NamedTuple):
    sums: Sums
    candidates: Candidates
    lists: ListRoom
    average: Average


def sweep_runs(designs: Floats, ys: Floats, rules: Rules, first_key: RunKey) -> Paths:
    """Run the method on consecutive runs. Each run's last batch is kept back for scoring."""
    (runs, points, columns), terms, count = (
        designs.shape,
        len(rules.lists.cumulative) - 1,
        rules.lists.counts.max(),
    )
    which = np.empty((runs, points // rules.batch_size - 1, len(rules.taus)), np.int64)
    most = which.size + 1  # pages that no fit reaches are never touched
    sizes = np.empty((2, most), np.int64)
    paths = Paths(
        which, np.empty((most, columns)), sizes[0], sizes[1], np.empty((most, terms, rules.tf), np.int64)
    )
    sums = Sums(np.empty((columns, columns)), np.empty(columns))
    room = _Room(sums, Candidates.of(points, columns), ListRoom.of(terms, count), Average.room(terms, count))
    fits = _sweep_runs(designs, ys, rules, first_key, room, paths)
    return Paths(which, paths.coefficients[:fits], sizes[0, :fits], sizes[1, :fits], paths.bases[:fits])


@leaf_kernel
def _sweep_runs(
    designs: Floats, ys: Floats, rules: Rules, first_key: RunKey, room: _Room, paths: Paths
) -> int:
    fits = int(np.int64(0))  # a plain 0 would compile the step twice, once for that literal
    for run in range(len(designs)):
        key = RunKey(first_key.seed, first_key.run + run, first_key.replicate)
        room.sums.gram.fill(0.0)
        room.sums.moment.fill(0.0)
        for step in range(1, paths.which.shape[1] + 1):
            newest, seen = (step - 1) * rules.batch_size, step * rules.batch_size
            add_rows(room.sums, designs[run, newest:seen], ys[run, newest:seen])
            start = newest if rules.batch_residuals else 0
            design, y = designs[run, start:seen], ys[run, start:seen]
            fits = _sweep_step(design, y, rules, key, step, room, paths, paths.which[run], fits)
    return fits


@leaf_kernel
def _sweep_step(
    design: Floats,
    y: Floats,
    rules: Rules,
    key: RunKey,
    step: int,
    room: _Room,
    paths: Paths,
    which: Ints,
    fits: int,
) -> int:
    """Take one step at every τ. `fits` counts the fits made so far, and the new count is returned."""
    parent, same_until, size, listed = -1, np.inf, 1, (0, 0)
    basis = paths.bases[fits, :size]
    if step == 1:
        start_basis(design, y, rules.growth, key, room.candidates, basis)
    for column, tau in enumerate(rules.taus):
        is_new = column == 0
        if step > 1 and (which[step - 2, column] != parent or tau > same_until):
            inherited = paths.bases[which[step - 2, column], : paths.basis_sizes[which[step - 2, column]]]
            if which[step - 2, column] != parent:
                parent = which[step - 2, column]
                measure_candidates(
                    design, y, paths.coefficients[parent], inherited, rules.growth, room.candidates
                )
            size, same_until = admit(
                inherited, room.candidates, tau, rules.growth, key, step, paths.bases[fits]
            )
            if is_new or not same_terms(paths.bases[fits, :size], basis):
                basis, is_new = paths.bases[fits, :size], True
        count = rules.lists.counts[column, size]
        if listed != (size, count):
            draw_list(
                first_draw(key, LIST, step), rules.lists.cumulative[size, : size + 1], count, room.lists
            )
            listed, is_new = (size, count), True
        if is_new:
            models = Models(room.lists.models.members[:count], room.lists.models.sizes[:count])
            average_list(room.sums, basis, rules.prior, models, room.average, paths.coefficients[fits])
            _record(paths, fits, basis, count)
            fits += 1
        which[step - 1, column] = fits - 1
    return fits


@leaf_kernel
def _record(paths: Paths, fit: int, basis: Ints, list_size: int) -> None:
    paths.basis_sizes[fit], paths.list_sizes[fit] = len(basis), list_size
    for term in range(len(basis)):
        for part in range(basis.shape[1]):
            paths.bases[fit, term, part] = basis[term, part]
