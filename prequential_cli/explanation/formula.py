"""A short formula that stands in for a model. The numbers that it holds are the ones that it prints."""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import INTERCEPT, Term
from prequential_cli.explanation import expression
from prequential_cli.explanation.expression import Node
from prequential_cli.explanation.languages import TEXT, Writer, plain_name
from prequential_cli.explanation.links import LINKS


class FormulaTerm(NamedTuple):
    """`lower` and `upper` bound the coefficient. `inclusion` is that of the least probable of its inputs."""

    tree: Node
    coefficient: float
    lower: float
    upper: float
    inclusion: float

    def signed_tree(self) -> tuple[str, Node]:
        """The sign, and the rest of the term with its coefficient."""
        factors = expression.factors_of(self.tree)
        size = [expression.number(abs(self.coefficient))] if abs(self.coefficient) != 1 else []
        return "-" if self.coefficient < 0 else "+", expression.product(size + factors)


class Formula(NamedTuple):
    """The prediction is the inverse of the link, applied to the sum of the terms.

    Attributes
    ----------
    inputs : list of Input
    link : {"identity", "log", "logit"}
    terms : list of FormulaTerm
        The intercept, and then the terms by the size of their part.
    fidelity : float
        The share of the variance of the model's predictions that the formula reproduces.
    discrepancy : float
        The root mean square of their difference.
    added_error : float
        By what share the formula's RMSE on unseen rows is expected to exceed the model's.
    """

    inputs: list[Input]
    link: str
    terms: list[FormulaTerm]
    fidelity: float = math.nan
    discrepancy: float = math.nan
    added_error: float = math.nan

    def predict(self, x: Floats) -> Floats:
        """At rows in the learner's coding: NaN for a gap, and codes for labels."""
        parts = (term.coefficient * expression.evaluate(term.tree, x) for term in self.terms)
        return LINKS[self.link].invert(sum(parts, np.zeros(len(x))))

    def named_terms(self) -> list[Term]:
        writer = Writer(TEXT, self.inputs, [plain_name(known.name) for known in self.inputs])
        names = [INTERCEPT, *(writer.summand(term.tree) for term in self.terms[1:])]
        return [
            Term(name, term.coefficient, term.inclusion) for name, term in zip(names, self.terms, strict=True)
        ]

    def nodes(self, *operators: str) -> list[Node]:
        """Those of these kinds, in all the terms."""
        return [node for term in self.terms for node in expression.walk(term.tree) if node[0] in operators]

    def used(self) -> list[int]:
        """The positions of the inputs that it reads."""
        return sorted({leaf[1] for leaf in self.nodes(*expression.LEAVES)})

    def fills(self) -> dict[str, float]:
        """What a missing number counts as, by the input's name."""
        return {self.inputs[column].name: fill for _, column, fill in sorted(self.nodes("value"))}

    def tables(self) -> dict[int, dict[str, float]]:
        """The entry of each label, by input. Any other label counts as 0."""
        return {
            column: dict(pair for pair in zip(self.inputs[column].levels, entries, strict=False) if pair[1])
            for _, column, entries in self.nodes("table")
        }
