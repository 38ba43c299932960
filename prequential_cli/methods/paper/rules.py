"""The settings of the paper's method, as a user gives them and as its kernels take them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.methods.paper.basis import Growth, plan_sums
from prequential_cli.methods.paper.lists import ListPlan, automatic_mu, plan_lists


@dataclass(frozen=True)
class PaperSettings:
    """Each is the key of a study's config that has its name, but for `strategy`, which is `as`."""

    strategy: int | str = 2
    """Which sizes of model are listed: 1, 2, 3 or "all"."""
    mu: float | str = 0.25
    """The share of that class that is listed, or "auto"."""
    min_models: int = 10
    max_models: int = 500
    tf: int = 1
    """With 2 or 3, sums of so many elements are terms too."""
    nu: float = 0.05
    """The share of the possible sums that is kept."""
    signed: bool = False
    """Whether an element and its negative differ in distance."""
    norm: float = 2.0
    init: str = "best"
    admit: str = "best"
    residuals: str = "all"
    prune: float = 0.0
    """An element leaves the basis if its probability, given the others, falls below this."""


class Rules(NamedTuple):
    """The settings at each τ of a grid, with what can be worked out beforehand."""

    taus: Floats  # ascending
    growth: Growth
    lists: ListPlan  # with a row for each τ
    tf: int

    @property
    def most_terms(self) -> int:
        return len(self.lists.cumulative) - 1


@lru_cache(maxsize=16)
def rules_of(settings: PaperSettings, taus: tuple[float, ...], most_elements: int) -> Rules:
    """For bases of up to `most_elements` elements, and their sums."""
    sum_counts = plan_sums(settings.tf, settings.nu, most_elements)
    growth = Growth(
        norm=float(settings.norm),
        signed=settings.signed,
        admit_all=settings.admit == "all",
        random_start=settings.init == "random",
        batch_residuals=settings.residuals == "batch",
        least_probability=float(settings.prune),
        sum_counts=sum_counts,
    )
    lists = plan_lists(
        settings.strategy,
        [automatic_mu(tau) if settings.mu == "auto" else float(settings.mu) for tau in taus],
        most_terms=most_elements + int(sum_counts[-1]),
        min_models=settings.min_models,
        max_models=settings.max_models,
    )
    return Rules(np.array(taus, dtype=float), growth, lists, settings.tf)
