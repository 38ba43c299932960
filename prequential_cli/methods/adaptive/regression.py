"""One response family with its mean: label effects plus a blend of members, on the scale of the link."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.inputs import Input
from prequential_cli.core.state import State, nested, part
from prequential_cli.methods.adaptive.additive import Additive
from prequential_cli.methods.adaptive.encoding import Design
from prequential_cli.methods.adaptive.families import FAMILIES, Family
from prequential_cli.methods.adaptive.labels import LabelEffects
from prequential_cli.methods.adaptive.process import Process
from prequential_cli.methods.adaptive.sparse import Sparse
from prequential_cli.methods.adaptive.trees import Trees

Member = Additive | Process | Trees
_KINDS: dict[str, type[Member]] = {"additive": Additive, "process": Process, "trees": Trees}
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

    def fit(self, design: Design) -> Floats:
        return self._blend(design, self.terms.mean(design) if self.weights["terms"] else 0.0)

    def fit_and_uncertainty(self, design: Design) -> tuple[Floats, Floats]:
        mean, uncertainty = self.terms.mean_and_uncertainty(design)
        return self._blend(design, mean), uncertainty + self.labels.variance(design.labels)

    def _blend(self, design: Design, of_terms: Floats | float) -> Floats:
        total = self.labels.mean(design.labels) + self.weights["terms"] * of_terms
        for name, member in self.others.items():
            total += self.weights[name] * member.mean(design)
        return total

    def draws(self, design: Design, count: int) -> Floats:
        """Of the fit. The terms and the additive model lend their posteriors, and so their disagreement."""
        spread = self.terms.draws(design, count)
        if isinstance(additive := self.others.get("additive"), Additive):
            share = self.weights["additive"] / (self.weights["additive"] + self.weights["terms"])
            lent = round(count * min(share, 0.75))
            spread[:lent] = additive.draws(design, lent)
        spread += self.labels.draws(design.labels, count, self.terms.noise_sd)
        return spread - spread.mean(axis=0) + self.fit(design)

    def given(self, design: Design, y: Floats, weights: Floats, *, retained: float) -> "Regression":
        """After more rows, by one Newton step. Only the terms and the labels move."""
        fit, uncertainty = self.fit_and_uncertainty(design)
        working = self.family.working(y, weights, fit)
        residual = working.target - fit
        if not working.is_noise_known:
            limit = SURPRISE * self.terms.noise_sd * np.sqrt(1 + uncertainty)
            working = working._replace(weights=weights * (limit / np.maximum(np.abs(residual), limit)) ** 2)
        labels = self.labels.given(design.labels, residual, working.weights)
        rest = working.target - self.labels.mean(design.labels)
        precision = working.weights / (1 + working.weights * self.labels.variance(design.labels))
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
