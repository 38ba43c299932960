"""One response family with its mean: label effects plus a blend of members, on the scale of the link."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.inputs import Input
from prequential_cli.core.state import State, nested, part
from prequential_cli.methods.adaptive.additive import Additive
from prequential_cli.methods.adaptive.encoding import Design
from prequential_cli.methods.adaptive.families import FAMILIES, Family, Fitted
from prequential_cli.methods.adaptive.labels import LabelEffects
from prequential_cli.methods.adaptive.process import Process
from prequential_cli.methods.adaptive.sparse import Sparse
from prequential_cli.methods.adaptive.trees import Trees

Member = Additive | Process | Trees
_KINDS: dict[str, type[Member]] = {"additive": Additive, "process": Process, "trees": Trees}
DISAGREEMENT = 1.5
"""The SD of a member's weight in the draws, relative to that weight."""
SETTLED_ROWS = 10_000
"""After these, the fit's own uncertainty is too small to be worth working out for an update."""
SURPRISE = 6.0
"""In SDs. Between searches, a row further out than this pulls on the fit less and less."""


@dataclass(frozen=True, eq=False)
class Regression:
    """The terms are kept whatever their weight: they also give the uncertainty and the inclusion."""

    family: Family
    labels: LabelEffects
    terms: Sparse
    others: dict[str, Member] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=lambda: {"terms": 1.0})

    def at(self, design: Design) -> Fitted:
        return self._blend(design, self.terms.mean(design))

    def with_uncertainty(self, design: Design) -> Fitted:
        mean, uncertainty = self.terms.mean_and_uncertainty(design)
        return self._blend(design, mean)._replace(uncertainty=uncertainty + self.labels.variance(design))

    def draws(self, design: Design, count: int, *, inflation: float = 1.0) -> Fitted:
        """From the posteriors of the terms and the labels, and the members' disagreement."""
        of_terms = self.terms.mean(design)
        of_others = self._others(design)
        fitted = self._blend(design, of_terms, of_others)
        spread = self.terms.draws(design, count) + self.labels.draws(design, count, self.terms.noise_sd)
        # In a long file the terms have all their weight, and the others add to them.
        base = of_terms if self.weights["terms"] < 1 else 0.0
        shifts = DISAGREEMENT * np.random.default_rng(1).standard_normal((len(of_others), count, 1))
        for shift, (name, mean) in zip(shifts, of_others.items(), strict=True):
            spread += shift * self.weights[name] * (mean - base)
        return fitted._replace(mean=fitted.mean + inflation * (spread - spread.mean(axis=0)))

    def _others(self, design: Design) -> dict[str, Floats]:
        scored = self.labels.scored(design) if self.others else design
        return {name: member.mean(scored) for name, member in self.others.items()}

    def _blend(self, design: Design, of_terms: Floats, of_others: dict[str, Floats] | None = None) -> Fitted:
        of_labels = self.labels.mean(design)
        means = {"terms": of_terms, **(of_others or self._others(design))}
        blend = sum(self.weights[name] * mean for name, mean in means.items())
        return Fitted(design, of_labels + blend, guide=of_labels + of_terms)

    def given(self, design: Design, y: Floats, weights: Floats, *, retained: float) -> "Regression":
        """After more rows, by one Newton step. Only the terms and the labels move."""
        is_young = self.terms.posterior.degrees_of_freedom < SETTLED_ROWS
        _, fit, _, uncertainty, _ = self.with_uncertainty(design) if is_young else self.at(design)
        working = self.family.working(y, weights, fit)
        residual = working.target - fit
        if not working.is_noise_known:
            limit = SURPRISE * self.terms.noise_sd * np.sqrt(1 + uncertainty)
            working = working._replace(weights=weights * (limit / np.maximum(np.abs(residual), limit)) ** 2)
        labels = self.labels.given(design, residual, working.weights)
        rest = working.target - self.labels.mean(design)
        precision = working.weights / (1 + working.weights * self.labels.variance(design))
        terms = self.terms.given(design, working._replace(target=rest, weights=precision), retained=retained)
        return replace(self, labels=labels, terms=terms)

    def state(self) -> State:
        state = {"family": self.family.name}
        state |= nested("spread", self.family.state()) | nested("labels", self.labels.state())
        for name, member in {"terms": self.terms, **self.others}.items():
            state |= nested(name, {**member.state(), "weight": self.weights[name]})
        return state

    @classmethod
    def from_state(cls, state: State, columns: list[Input]) -> Self:
        others = {
            name: kind.from_state(part(name, state))
            for name, kind in _KINDS.items()
            if f"{name}.weight" in state
        }
        return cls(
            family=FAMILIES[str(state["family"])].from_state(part("spread", state)),
            labels=LabelEffects.from_state(part("labels", state)),
            terms=Sparse.from_state(part("terms", state), columns),
            others=others,
            weights={name: float(state[f"{name}.weight"]) for name in ("terms", *others)},
        )
