"""A model's effects and its formula, in words and as JSON."""

import math
from collections.abc import Sequence
from typing import Any

from prequential_cli.explanation.effects import Effect, Estimate
from prequential_cli.explanation.explain import Explanation
from prequential_cli.explanation.exports import Subject, conventions, export, table_lines, verdict
from prequential_cli.explanation.formula import Formula
from prequential_cli.reports.blocks import Block, Table
from prequential_cli.words import amount, counted, span

LEADING_INPUTS = 8
"""So many are listed with their levels, and even if they probably do not matter."""
LEAST_IMPORTANCE = 0.1
"""Of any other input that is listed, as a share of the first's."""
MOST_INPUTS = 100
SHOWN_LEVELS = 6
SHOWN_INTERACTIONS = 5
SHOWN_ENTRIES = 12
_SUMS = {
    "identity": "is the sum",
    "log": "is exp of the sum",
    "logit": "is 1/(1 + exp(-s)), where s is the sum",
}


def matters(effect: Effect) -> bool:
    """More probably than not or, if the predictor cannot say, at all."""
    return effect.importance > 0 and not effect.inclusion < 0.5


def leading_levels(effect: Effect, most: int) -> list[int]:
    """The places of the levels that move the predictions most, from the highest effect to the lowest."""
    sizes = [share * point.value**2 for share, point in zip(effect.spread, effect.curve, strict=True)]
    places = sorted(range(len(sizes)), key=lambda place: -sizes[place])[:most]
    return sorted(places, key=lambda place: -effect.curve[place].value)


def effect_blocks(explanation: Explanation, target: str) -> list[Block]:
    effects = explanation.effects
    if not effects:
        return []
    least = LEAST_IMPORTANCE * effects[0].importance
    others = [
        each for each in effects[LEADING_INPUTS:MOST_INPUTS] if matters(each) and each.importance >= least
    ]
    rows = [row for effect in effects[:LEADING_INPUTS] for row in (_effect_row(effect), *_level_rows(effect))]
    rows += map(_effect_row, others)
    blocks: list[Block] = [
        f"Effects on {target}. Importance is the SD of what an input moves. "
        "An effect is the average slope for a number, and the difference from average for a label.",
        _filled_columns(["input", "importance", "P(matters)", "effect", "95% interval"], rows),
    ]
    if hidden := len(effects[LEADING_INPUTS:]) - len(others):
        probable = sum(map(matters, effects[LEADING_INPUTS:])) - len(others)
        blocks.append(
            f"Not shown: {counted(hidden, 'lesser input')}, of which {probable or 'none'} probably matter."
        )
    if not any(map(matters, effects)):
        blocks.append("No input is likely to matter.")
    if pairs := explanation.interactions[:SHOWN_INTERACTIONS]:
        named = "; ".join(f"{pair.first} with {pair.second} ({amount(pair.importance, 3)})" for pair in pairs)
        blocks.append(f"The strongest interactions, with their importance: {named}.")
    return blocks


def formula_blocks(subject: Subject, *, entries: int = SHOWN_ENTRIES) -> list[Block]:
    """Of each table it lists the largest `entries`."""
    formula = subject.formula
    rows = [
        [named.name, f"{term.coefficient:,}".removesuffix(".0"), span(term.lower, term.upper)]
        for named, term in zip(formula.named_terms(), formula.terms, strict=True)
    ]
    return [
        f"A formula of {counted(len(rows), 'term')}: {subject.target} {_SUMS[formula.link]} of "
        "each term times its coefficient.",
        _filled_columns(["term", "coefficient", "95% interval"], rows),
        *table_lines(formula, most=entries),
        *conventions(subject),
        verdict(formula),
    ]


def explanation_json(explanation: Explanation, subject: Subject) -> dict[str, Any]:
    return {
        "effects": [effect.record() for effect in explanation.effects],
        "interactions": [
            {"inputs": [pair.first, pair.second], "importance": pair.importance}
            for pair in explanation.interactions
        ],
        "terms": terms_json(explanation.formula),
        "formula": formula_json(subject),
    }


def terms_json(formula: Formula) -> list[dict[str, Any]]:
    return [
        named._asdict() | {"lower": term.lower, "upper": term.upper}
        for named, term in zip(formula.named_terms(), formula.terms, strict=True)
    ]


def formula_json(subject: Subject) -> dict[str, Any]:
    formula = subject.formula
    return {
        "link": formula.link,
        "fidelity": formula.fidelity,
        "added_error": formula.added_error,
        "rmse_from_model": formula.discrepancy,
        "missing_as": formula.fills(),
        "tables": {formula.inputs[column].name: entries for column, entries in formula.tables().items()},
        "text": export(subject, "text"),
    }


def _effect_row(effect: Effect) -> list[str]:
    inclusion = "" if math.isnan(effect.inclusion) else f"{effect.inclusion:.2f}"
    return [effect.input, amount(effect.importance, 3), inclusion, *_estimate(effect.slope)]


def _level_rows(effect: Effect) -> list[list[str]]:
    rows: list[list[str]] = []
    if not matters(effect):
        return rows
    if not effect.slope:
        places = leading_levels(effect, SHOWN_LEVELS)
        rows += [[f"  = {effect.points[place]}", "", "", *_estimate(effect.curve[place])] for place in places]
        if hidden := len(effect.points) - len(places):
            rows.append([f"  and {counted(hidden, 'more level')}", "", "", "", ""])
    if effect.gap:
        rows.append(["  if missing", "", "", *_estimate(effect.gap)])
    return rows


def _estimate(estimate: Estimate | None) -> list[str]:
    return [amount(estimate.value, 3), span(estimate.lower, estimate.upper)] if estimate else ["", ""]


def _filled_columns(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    """The table without the columns that this kind of predictor leaves empty."""
    kept = [place for place in range(len(columns)) if any(row[place] for row in rows)]
    return Table([columns[place] for place in kept], [[row[place] for place in kept] for row in rows])
