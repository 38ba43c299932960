"""What the adaptive method found out: the response and members that won, wild values, and a change."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from prequential_cli.jobs.model import Model
from prequential_cli.jobs.table import TableEngine
from prequential_cli.words import amount, counted, listed

_LEAST_WEIGHT = 0.005
_SHOWN_LINES = 10
_NAMES = {
    "gaussian": "Gaussian",
    "positive": "positive and skewed",
    "zero-inflated": "with many zeros",
    "count": "counts",
    "binary": "two classes",
    "terms": "sparse terms",
    "additive": "additive curves",
    "process": "a Gaussian process",
    "trees": "boosted trees",
}


def finding_lines(model: Model, engine: TableEngine) -> list[str]:
    findings = engine.findings
    if findings is None:
        return []
    lines = [f"Response: {_weighted(findings.responses)}. Mean: {_weighted(findings.members)}."]
    if len(wild := engine.set_aside(model.rows)):
        places = [f"{_place(model, row)} ({amount(model.rows.y[row], 6)})" for row in wild]
        lines.append(
            f"Set aside {counted(len(wild), 'value')} of {engine.target}, far past all the others, and left "
            f"out of the scores: {listed(places, most=_SHOWN_LINES)}."
        )
    learned = np.flatnonzero(engine.usable(model.rows))
    if findings.change is not None:
        forgets = findings.first_remembered or math.isfinite(findings.half_life)
        advice = " Nothing was forgotten. If the rows are in time order, --half-life auto follows the change."
        lines.append(
            f"The process changed at about {_moment(model, learned[findings.change])}."
            + advice * (not forgets)
        )
    if findings.first_remembered:
        lines.append(
            f"The model rests on the rows from {_moment(model, learned[findings.first_remembered])}."
        )
    if math.isfinite(findings.half_life):
        lines.append(f"A row's weight halves with every {amount(findings.half_life, 3)} later rows.")
    return lines


def findings_json(model: Model, engine: TableEngine) -> dict[str, Any]:
    findings = engine.findings
    if findings is None:
        return {}
    learned = np.flatnonzero(engine.usable(model.rows))
    return {
        "response": max(findings.responses, key=findings.responses.__getitem__),
        "responses": findings.responses,
        "members": findings.members,
        "set_aside": [
            _source(model, row) | {"value": model.rows.y[row]} for row in engine.set_aside(model.rows)
        ],
        "change": None if findings.change is None else _source(model, learned[findings.change]),
        "remembered_from": _source(model, learned[findings.first_remembered]),
        "half_life": findings.half_life,
    }


def _weighted(weights: Mapping[str, float]) -> str:
    names = sorted(
        (name for name in weights if weights[name] >= _LEAST_WEIGHT), key=lambda name: -weights[name]
    )
    shares = [f" ({weights[name]:.0%})" * (len(names) > 1) for name in names]
    return ", ".join(_NAMES.get(name, name) + share for name, share in zip(names, shares, strict=True))


def _source(model: Model, row: int) -> dict[str, Any]:
    rows = model.rows
    time = None if rows.times is None or np.isnan(rows.times[row]) else float(rows.times[row])
    return {
        "row": int(rows.numbers[row]),
        "file": model.description.files[rows.files[row]] if rows.lines[row] else None,
        "line": int(rows.lines[row]) or None,
        "time": _date(time) if rows.dated and time is not None else time,
    }


def _date(seconds: float) -> str:
    return str(np.datetime64(round(seconds), "s")).removesuffix("T00:00:00").replace("T", " ")


def _place(model: Model, row: int) -> str:
    source = _source(model, row)
    if source["line"] is None:
        return f"row {source['row']}"
    return f"line {source['line']}" + f" of {source['file']}" * (len(model.description.files) > 1)


def _moment(model: Model, row: int) -> str:
    time = _source(model, row)["time"]
    if time is None:
        return _place(model, row)
    return f"{time if model.rows.dated else f'time {time:.10g}'} ({_place(model, row)})"
