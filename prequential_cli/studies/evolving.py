"""The paper's method in a study."""

from functools import lru_cache

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.methods.paper.average import Prior
from prequential_cli.methods.paper.basis import Growth, plan_sums
from prequential_cli.methods.paper.lists import ListPlan, automatic_mu, plan_lists
from prequential_cli.methods.paper.sweep import Paths, Rules, sweep_runs
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.fits import Batches, Fits, coefficient_fits


def paper(cell: Cell, batches: Batches) -> Fits:
    paths = evolve(cell, batches)
    return fits_along(paths, paths.coefficients, cell, batches)


def evolve(cell: Cell, batches: Batches) -> Paths:
    return sweep_runs(batches.design, batches.y, rules_of(cell), batches.key)


def fits_along(paths: Paths, coefficients: Floats, cell: Cell, batches: Batches) -> Fits:
    """Fits with the bases and lists of `paths`, and the given coefficients for each."""
    last_sizes = paths.basis_sizes[paths.which[:, -1]]
    return coefficient_fits(batches, coefficients, paths.which)._replace(
        basis_sizes=paths.basis_sizes,
        list_sizes=paths.list_sizes,
        overridden=rules_of(cell).lists.overridden[np.arange(len(cell.taus)), last_sizes],
    )


def prior_of(cell: Cell) -> Prior:
    return Prior(cell["noise_sd"] ** 2, cell["noise_sd"] ** 2 * cell.delta)


def list_plan(cell: Cell, most_terms: int) -> ListPlan:
    mus = [automatic_mu(tau) if cell["mu"] == "auto" else cell["mu"] for tau in cell.taus] or [cell["mu"]]
    bounds = {"min_models": cell["min_models"], "max_models": cell["max_models"]}
    return plan_lists(cell["as"], mus, most_terms=most_terms, **bounds)


@lru_cache(maxsize=8)
def rules_of(cell: Cell) -> Rules:
    elements = cell.scorer.width - 1
    most_elements = elements if cell["admit"] == "all" else min(elements, cell["steps"])
    sum_counts = plan_sums(cell["tf"], cell["nu"], most_elements)
    return Rules(
        taus=np.array(cell.taus),
        prior=prior_of(cell),
        growth=Growth(
            cell["norm"], cell["signed"], cell["admit"] == "all", cell["init"] == "random", sum_counts
        ),
        lists=list_plan(cell, most_elements + int(sum_counts[-1])),
        tf=cell["tf"],
        batch_size=cell["batch_size"],
        batch_residuals=cell["residuals"] == "batch",
    )
