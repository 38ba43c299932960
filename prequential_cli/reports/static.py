"""What the report of a table's model adds: its findings, the best subsets, and any order in the rows."""

from typing import Any, cast

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.learner import Term
from prequential_cli.jobs.model import Model
from prequential_cli.jobs.table import TableEngine
from prequential_cli.reports.blocks import Block, Table
from prequential_cli.reports.findings import finding_lines, findings_json
from prequential_cli.words import amount, counted, listed

SHOWN_TERMS = 25
SORTED_CORRELATION = 0.9
SERIAL_CORRELATION = 0.5
_FEWEST_TO_TELL = 10
_FEWEST_NEIGHBOURS = 50  # pairs of rows: chance then hardly reaches SERIAL_CORRELATION


def blocks(model: Model) -> list[Block]:
    engine = cast(TableEngine, model.engine)
    unused = len(model.rows) - engine.rows_learned
    fault = "lacked the target" if unused == np.isnan(model.rows.y).sum() else "were incomplete"
    incomplete = f" ({unused:,} more {fault})" if unused else ""
    noise = amount(_noise_sd(engine))
    found: list[Block] = [
        f"The model is from {counted(engine.rows_learned, 'row')}{incomplete}"
        + (f", with noise SD {noise}." if noise else "."),
        *finding_lines(model, engine),
    ]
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
    elif (correlation := _serial_correlation(model)) > SERIAL_CORRELATION:
        found.append(
            f"The errors of neighbouring rows run together (correlation {correlation:.2f}), so the rows tell "
            "less than their number suggests. If they are a series or a plant's log, fit with --lags auto."
        )
    return found


def own_term_blocks(model: Model) -> list[Block]:
    """For a method whose own terms are exactly the model. They are shown in place of the formula."""
    terms = _own_terms(model)
    rows = [[term.name, amount(term.coefficient, 6), f"{term.inclusion:.3f}"] for term in terms[:SHOWN_TERMS]]
    hidden = len(terms) - len(rows)
    more = [f"--json lists {counted(hidden, 'less probable term')} too."] if hidden else []
    return ["The model's terms:", Table(["term", "coefficient", "inclusion"], rows), *more] if terms else []


def summary(model: Model) -> dict[str, Any]:
    engine = cast(TableEngine, model.engine)
    found = {
        "rows_learned": engine.rows_learned,
        "noise_sd": _noise_sd(engine),
        "sorted_by": _sorted_by(model),
    }
    if terms := _own_terms(model):
        found["terms"] = [term._asdict() for term in terms]
    if top := _top_models(model):
        found["top_models"] = top
    return found | findings_json(model, engine)


def _own_terms(model: Model) -> list[Term]:
    return model.engine.predictor.terms() if isinstance(model.engine, TableEngine) else []


def _noise_sd(engine: TableEngine) -> float:
    """NaN if the method does not say."""
    return getattr(engine.findings or engine.predictor, "noise_sd", np.nan)


def _top_models(model: Model) -> list[dict[str, Any]]:
    if model.description.method != "all-subsets":
        return []
    top = cast(Any, model.engine).predictor.top_models(model.description.settings.top or 5)
    return [{"terms": list(terms), "probability": probability} for terms, probability in top]


def _serial_correlation(model: Model) -> float:
    """Of each prequential error with the next. NaN if there are too few, or they are all alike."""
    errors = model.rows.y - model.track.prediction
    errors = errors[np.isfinite(errors)]
    if len(errors) <= _FEWEST_NEIGHBOURS:
        return np.nan
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        return float(np.corrcoef(errors[:-1], errors[1:])[0, 1])


def _sorted_by(model: Model) -> list[str]:
    x, y, _ = cast(TableEngine, model.engine).learned(model.rows[:: len(model.rows) // 2000 + 1])
    rows = np.column_stack([x, y])
    variables = [*model.columns.inputs, model.columns.target]
    return [
        variable.name for variable, values in zip(variables, rows.T, strict=True) if _looks_sorted(values)
    ]


def _looks_sorted(values: Floats) -> bool:
    """In order, or nearly so by rank."""
    values = values[~np.isnan(values)]
    steps = np.diff(values)
    if len(values) < _FEWEST_TO_TELL or not steps.any():
        return False
    ranks = np.searchsorted(np.sort(values), values)
    is_near = abs(np.corrcoef(ranks, np.arange(len(values)))[0, 1]) > SORTED_CORRELATION
    return bool(is_near or (steps >= 0).all() or (steps <= 0).all())
