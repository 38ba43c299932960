"""Comparators whose lists come from the whole ensemble, and not from a basis that grows."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.inputs import Input
from prequential_cli.methods.paper.average import Average, sum_terms
from prequential_cli.methods.paper.base import BayesianLearner
from prequential_cli.methods.paper.chain import visit_models
from prequential_cli.methods.paper.choices import Choice
from prequential_cli.methods.paper.lists import step_list
from prequential_cli.methods.paper.predictor import Stage
from prequential_cli.methods.paper.refits import fit_one_list
from prequential_cli.methods.paper.rules import PaperSettings, rules_of
from prequential_cli.methods.paper.solved import LinearFit, SolvedList, solve_list
from prequential_cli.methods.paper.sums import Prior
from prequential_cli.numerics.averaging import Models
from prequential_cli.numerics.draws import CHAIN, first_draw


class _OnWholeEnsemble(BayesianLearner):
    @abstractmethod
    def _solve(self, stage: Stage, prior: Prior) -> SolvedList:
        """The list, with the weights to predict by."""

    @cached_property
    def _basis(self) -> Ints:
        return np.arange(1, len(self.ensemble) + 1).reshape(-1, 1)

    def _fit(self, stage: Stage) -> LinearFit:
        return solve_list(partial(self._solve, stage), self.known, stage.sums).linear_fit(self.known)


class OneList(_OnWholeEnsemble):
    """Its list never changes. It averages the models, or makes a `choice` among them."""

    choice = Choice.NONE
    overridden = 0  # see ListPlan
    _models: Models

    @property
    def list_size(self) -> int:
        """How many models it predicts from."""
        return len(self._models.sizes) if self.choice == Choice.NONE else 1

    def fit_run(self, design: Floats, y: Floats, coefficients: Floats, variances: Floats) -> None:
        """With σ known, fill in at once what it would conclude at each step of a run. It learns nothing."""
        average = Average.empty(len(self._basis), len(self._models.sizes), variances.shape[1])
        choice = int(self.choice)  # numba is slow to find the type of an enum
        fit_one_list(
            design, y, self._basis, self._models, choice, self.known, average, coefficients, variances
        )

    def _solve(self, stage: Stage, prior: Prior) -> SolvedList:
        return SolvedList.of(stage.sums, self._basis, self._models, prior).chosen(self.choice)

    def _fit(self, stage: Stage) -> LinearFit:
        return super()._fit(stage)._replace(overridden=self.overridden)


class FixedList(OneList):
    """Bayesian averaging over one list, drawn before any row is seen. The settings are the paper's."""

    def __init__(self, inputs: Sequence[Input], **settings: Any) -> None:
        own = {
            name: settings.pop(name)
            for name in ("strategy", "mu", "min_models", "max_models")
            if name in settings
        }
        super().__init__(inputs, **settings)
        plan = rules_of(PaperSettings(**own), (0.0,), len(self.ensemble)).lists
        self._models = step_list(plan, len(self.ensemble), plan.counts[0, -1], self.key, 0)
        self.overridden = plan.overridden[0, -1]


class _OrderSelection(OneList):
    """The cheapest of the nested models of the first 0, 1, 2, … elements, lowest degree first."""

    def __init__(self, inputs: Sequence[Input], **settings: Any) -> None:
        super().__init__(inputs, **settings)
        terms = len(self.ensemble)
        self._models = Models(np.tile(np.arange(terms), (terms + 1, 1)), np.arange(terms + 1))

    @cached_property
    def _basis(self) -> Ints:
        return 1 + np.argsort(self.ensemble.degrees, kind="stable").reshape(-1, 1)


class Aic(_OrderSelection):
    """Akaike's criterion."""

    choice = Choice.AIC


class Bic(_OrderSelection):
    """Schwarz's criterion."""

    choice = Choice.BIC


class Mdl(_OrderSelection):
    """Minimum description length: a mixture code for the coefficients, and 2 log(order + 1) for the order."""

    choice = Choice.MDL


class ChainList(_OnWholeEnsemble):
    """Bayesian averaging over the models that a Markov chain visits, each weighted by its evidence.

    Parameters
    ----------
    chain_length : int
        Proposals at each step.
    max_models : int
        The most probable so many of those visited are kept.
    """

    def __init__(
        self, inputs: Sequence[Input], *, chain_length: int = 2000, max_models: int = 500, **settings: Any
    ) -> None:
        super().__init__(inputs, **settings)
        self.chain_length = chain_length
        self.max_models = max_models

    def _listed(self, holds: Flags, log_evidence: Floats) -> Flags:
        """Which of the models, most probable first, make the list. `holds` says which terms each has."""
        return np.ones(len(holds), bool)

    def _solve(self, stage: Stage, prior: Prior) -> SolvedList:
        terms = Average.empty(len(self._basis), 1)
        sum_terms(stage.sums, self._basis, prior, terms)
        draw = first_draw(self.key, CHAIN, stage.step)
        (members, sizes), log_evidence = visit_models(
            terms.gram, terms.moment, prior, draw, self.chain_length
        )
        holds = np.zeros((len(sizes), len(self._basis)), bool)
        model, place = np.nonzero(np.arange(members.shape[1]) < sizes[:, None])
        holds[model, members[model, place]] = True
        distinct = np.array([*{row.tobytes(): model for model, row in enumerate(holds)}.values()])
        best = distinct[np.argsort(-log_evidence[distinct], kind="stable")[: self.max_models]]
        best = best[self._listed(holds[best], log_evidence[best])]
        return SolvedList.of(stage.sums, self._basis, Models(members[best], sizes[best]), prior)


class OccamsWindow(ChainList):
    """Madigan and Raftery (1994), on the chain's models.

    It keeps those within a factor of `window` of the most probable, but none with a more probable submodel.
    """

    def __init__(self, inputs: Sequence[Input], *, window: float = 20.0, **settings: Any) -> None:
        super().__init__(inputs, **settings)
        self.window = window

    def _listed(self, holds: Flags, log_evidence: Floats) -> Flags:
        is_submodel = (~holds).astype(float) @ holds.T == 0  # [model, other]
        has_better_submodel = np.tril(is_submodel, -1).any(axis=1)
        return (log_evidence >= log_evidence[0] - np.log(self.window)) & ~has_better_submodel
