"""What the report of a static model adds: whether its rows were sorted, and the best subsets."""

from typing import Any, cast

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.jobs.model import Model
from prequential_cli.jobs.table import TableEngine
from prequential_cli.reports.blocks import Block, Table
from prequential_cli.words import listed

SORTED_CORRELATION = 0.9
_FEWEST_TO_TELL = 10


def blocks(model: Model) -> list[Block]:
    found: list[Block] = []
    if top := _top_models(model):
        rows = [
            [listed(entry["terms"], most=60) or "(intercept only)", f"{entry['probability']:.4f}"]
            for entry in top
        ]
        found += ["The most probable models:", Table(["terms", "probability"], rows)]
    if names := _sorted_by(model):
        found.append(
            f"The rows look sorted by {listed(names)}. Each was then predicted from rows on one side of it, "
            "so the prequential error tests extrapolation, and may overstate the error within the data."
        )
    return found


def summary(model: Model) -> dict[str, Any]:
    top = _top_models(model)
    return {"sorted_by": _sorted_by(model)} | ({"top_models": top} if top else {})


def _top_models(model: Model) -> list[dict[str, Any]]:
    if model.description.method != "all-subsets":
        return []
    top = cast(Any, model.engine).predictor.top_models(model.description.settings.top or 5)
    return [{"terms": list(terms), "probability": probability} for terms, probability in top]


def _sorted_by(model: Model) -> list[str]:
    x, y, _ = cast(TableEngine, model.engine).learned(model.rows[:: len(model.rows) // 2000 + 1])
    rows = np.column_stack([x, y])
    variables = [*model.columns.inputs, model.columns.target]
    return [
        variable.name for variable, values in zip(variables, rows.T, strict=True) if _looks_sorted(values)
    ]


def _looks_sorted(values: Floats) -> bool:
    """In order, or nearly so by rank."""
    steps = np.diff(values)
    if len(values) < _FEWEST_TO_TELL or not steps.any():
        return False
    ranks = np.searchsorted(np.sort(values), values)
    is_near = abs(np.corrcoef(ranks, np.arange(len(values)))[0, 1]) > SORTED_CORRELATION
    return bool(is_near or (steps >= 0).all() or (steps <= 0).all())
