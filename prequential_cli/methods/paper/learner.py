"""The paper's method: a Bayesian average over a list that is drawn afresh, from a basis that grows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.inputs import Input
from prequential_cli.core.rows import Rows
from prequential_cli.errors import InputError
from prequential_cli.methods.paper.base import BayesianLearner
from prequential_cli.methods.paper.basis import (
    Candidates,
    admit,
    first_element,
    measure_by_rows,
    measure_by_sums,
    prune,
    rule_out,
    set_to_mean,
)
from prequential_cli.methods.paper.choices import Choice
from prequential_cli.methods.paper.lists import step_list
from prequential_cli.methods.paper.predictor import EnsemblePredictor, Inheritance, Stage
from prequential_cli.methods.paper.rules import PaperSettings, rules_of
from prequential_cli.methods.paper.solved import LinearFit, SolvedList, solve_list
from prequential_cli.methods.paper.sums import first_prior

RowsSeen = Callable[[], tuple[Floats, Floats]]
"""Gives the design and y of the rows that a list was solved on."""


class PaperLearner(BayesianLearner):
    """The method of Fokoué and Clarke (2009).

    Parameters
    ----------
    tau : float
        An element is admitted if its distance from the residual is under this.
    **settings
        The fields of `PaperSettings`, and the parameters of `BayesianLearner` and `EnsembleLearner`.

    Examples
    --------
    >>> x = np.random.default_rng(0).uniform(-1, 1, (60, 1))
    >>> learner = PaperLearner([Input("x")], domain=(-1, 1), noise_sd=0.1)
    >>> learner.learn(x, 3 * np.sin(np.pi * x[:, 0]))
    >>> name, coefficient, inclusion = learner.terms()[1]
    >>> name, round(coefficient, 2)
    ('sin(1π*x/1)', 3.0)
    """

    choice = Choice.NONE

    def __init__(self, inputs: Sequence[Input], *, tau: float = 1.4, **settings: Any) -> None:
        own = {
            field.name: settings.pop(field.name) for field in fields(PaperSettings) if field.name in settings
        }
        super().__init__(inputs, **settings)
        if not 0 <= tau < math.inf:
            raise InputError(f"tau must be 0 or more, not {tau}.")
        self.settings = PaperSettings(**own)
        self.rules = rules_of(self.settings, (tau,), len(self.ensemble))

    @classmethod
    def reweigh(cls, solved: SolvedList, rows: RowsSeen) -> SolvedList:
        """How to predict from the list. A comparator on the paper's lists changes this, or `choice`."""
        return solved.chosen(cls.choice)

    def continued(self, earlier: EnsemblePredictor, rows: Rows) -> EnsemblePredictor:
        """One step on from `earlier`, which has no sums of elements, with `rows` as the batch."""
        fit = earlier.fit
        prior = first_prior(self.known, earlier.stage.sums)
        inheritance = Inheritance(fit.columns.reshape(-1, 1), fit.coefficients, prior)
        return self._predictor_at(self._next_stage(earlier.stage._replace(inheritance=inheritance), rows))

    def _fit(self, stage: Stage) -> LinearFit:
        assert stage.solved
        terms = len(stage.solved.basis)
        fit = self.reweigh(stage.solved, partial(self._design_and_y, stage.sums.rows)).linear_fit(self.known)
        lists = self.rules.lists
        return fit._replace(list_size=lists.counts[0, terms], overridden=lists.overridden[0, terms])

    def _next_stage(self, last: Stage, batch: Rows) -> Stage:
        stage = super()._next_stage(last, batch)
        basis = self._next_basis(last, stage) if last.step else self._first_basis(batch)
        lists = self.rules.lists
        models = step_list(lists, len(basis), lists.counts[0, len(basis)], self.key, stage.step)
        solved = solve_list(partial(SolvedList.of, stage.sums, basis, models), self.known, stage.sums)
        inheritance = Inheritance(basis, solved.coefficients(), solved.prior)
        return stage._replace(solved=solved, inheritance=inheritance)

    def _first_basis(self, batch: Rows) -> Ints:
        design, y = self._design_and_y(len(batch.y))
        mean = np.empty(design.shape[1])
        found = Candidates.of(*design.shape)
        basis = np.empty((1, self.rules.tf), np.int64)
        set_to_mean(mean, y)
        measure_by_rows(design, y, mean, self.rules.growth, found)
        rule_out(basis[:0], found.distances)
        first_element(found, self.rules.growth, self.key, basis)
        return basis

    def _next_basis(self, last: Stage, stage: Stage) -> Ints:
        assert last.inheritance
        basis, coefficients, prior = last.inheritance
        growth = self.rules.growth
        rows = stage.sums.rows
        found = Candidates.of(rows, len(coefficients))
        has_the_rows = rows <= self.rows  # not so in `continued`
        if not measure_by_sums(stage.sums, coefficients, growth, found) and has_the_rows:
            design, y = self._design_and_y(rows, last.sums.rows if growth.batch_residuals else 0)
            measure_by_rows(design, y, coefficients, growth, found)
        kept, grown = np.empty((2, self.rules.most_terms, self.rules.tf), np.int64)
        if growth.least_probability:
            basis = kept[: prune(basis, stage.sums, prior, growth.least_probability, kept)]
        rule_out(basis, found.distances)
        size, _ = admit(basis, found, self.rules.taus[0], growth, self.key, stage.step, grown)
        return grown[:size]
