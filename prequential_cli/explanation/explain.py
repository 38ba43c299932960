"""Explaining any predictor, from its interface and the rows that it learned."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Predictor
from prequential_cli.core.state import State
from prequential_cli.errors import InputError
from prequential_cli.explanation import expression
from prequential_cli.explanation.effects import Effect, Estimate, find_effects
from prequential_cli.explanation.formula import Formula, FormulaTerm
from prequential_cli.explanation.interactions import Interaction, find_interactions
from prequential_cli.explanation.projection import project
from prequential_cli.explanation.sample import Sample
from prequential_cli.explanation.settings import DEFAULT_TERMS, MOST_TERMS
from prequential_cli.numerics.threads import one_blas_thread

_EXACT_FIDELITY = 1 - 1e-6


class Explanation(NamedTuple):
    """`effects` and `interactions` are in order of importance."""

    effects: list[Effect]
    interactions: list[Interaction]
    formula: Formula

    def state(self) -> State:
        """One JSON text, whose keys the model format documents. The inputs are not in it."""
        formula = self.formula
        document = {
            "effects": [_effect_document(effect) for effect in self.effects],
            "interactions": [
                {"first": pair.first, "second": pair.second, "importance": pair.importance}
                for pair in self.interactions
            ],
            "link": formula.link,
            "terms": [
                {
                    "tree": term.tree,
                    "coefficient": [term.coefficient, term.lower, term.upper],
                    "inclusion": term.inclusion,
                }
                for term in formula.terms
            ],
            "fidelity": formula.fidelity,
            "discrepancy": formula.discrepancy,
            "added_error": formula.added_error,
        }
        return {"json": np.frombuffer(json.dumps(document).encode(), np.uint8)}

    @classmethod
    def from_state(cls, state: State, inputs: list[Input]) -> "Explanation":
        document = json.loads(np.asarray(state["json"]).tobytes())
        terms = [
            FormulaTerm._make([expression.from_json(term["tree"]), *term["coefficient"], term["inclusion"]])
            for term in document["terms"]
        ]
        scores = (document[key] for key in ("fidelity", "discrepancy", "added_error"))
        return cls(
            [_effect_from(effect) for effect in document["effects"]],
            [
                Interaction(pair["first"], pair["second"], pair["importance"])
                for pair in document["interactions"]
            ],
            Formula(inputs, document["link"], terms, *scores),
        )


@one_blas_thread()
def explain(
    predictor: Predictor,
    inputs: list[Input],
    x: Floats,
    weights: Floats | None = None,
    *,
    terms: int | None = None,
) -> Explanation:
    """The effects of a predictor's inputs, and a short formula that predicts much as it does.

    Parameters
    ----------
    x, weights : arrays
        The rows that the predictor learned, with NaN for gaps and codes for labels.
    terms : int, optional
        The most terms of the formula, its intercept included. By default it takes up to 30, and only those
        that matter beside the noise.

    Examples
    --------
    >>> from prequential_cli.methods.subsets.learner import SubsetsLearner
    >>> x = np.random.default_rng(0).normal(size=(100, 2))
    >>> learner = SubsetsLearner([Input("a"), Input("b")])
    >>> learner.learn(x, 5 + 2 * x[:, 1])
    >>> found = explain(learner.conclude(), learner.inputs, x)
    >>> found.effects[0].input, round(found.effects[0].slope.value, 1)
    ('b', 2.0)
    >>> [(term.name, round(term.coefficient, 1)) for term in found.formula.named_terms()]
    [('intercept', 5.0), ('b', 2.0)]
    """
    if terms is not None and not 1 <= terms <= MOST_TERMS:
        raise InputError(f"a formula takes 1 to {MOST_TERMS} terms, not {terms}.")
    # More labels may be learned later, and the explanation must not change with them.
    inputs = [replace(known, levels=list(known.levels)) for known in inputs]
    sample = Sample.of(predictor, inputs, x, weights)
    findings = find_effects(sample)
    interactions = find_interactions(sample, findings)
    # A predictor that is a short formula already should get it back whole, with its smallest terms.
    is_thorough = terms is not None or bool(predictor.terms())
    formula = project(sample, findings, terms or DEFAULT_TERMS, thorough=is_thorough)
    if is_thorough and terms is None and formula.fidelity < _EXACT_FIDELITY:
        formula = project(sample, findings, DEFAULT_TERMS, thorough=False)
    effects = sorted((finding.effect for finding in findings), key=lambda effect: -effect.importance)
    return Explanation(effects, interactions, formula)


def _effect_document(effect: Effect) -> dict[str, Any]:
    return {
        "input": effect.input,
        "importance": effect.importance,
        "inclusion": effect.inclusion,
        "slope": effect.slope,
        "points": effect.points,
        "curve": effect.curve,
        "spread": effect.spread,
        "gap": effect.gap,
    }


def _effect_from(document: Mapping[str, Any]) -> Effect:
    return Effect(
        input=document["input"],
        importance=document["importance"],
        inclusion=document["inclusion"],
        slope=document["slope"] and Estimate(*document["slope"]),
        points=document["points"],
        curve=[Estimate(*point) for point in document["curve"]],
        spread=document["spread"],
        gap=document["gap"] and Estimate(*document["gap"]),
    )
