"""The explanation of each of a model's targets, and the job `formula`."""

from pathlib import Path
from typing import Any, NamedTuple

from prequential_cli.errors import InputError, suggestion
from prequential_cli.explanation.explain import Explanation, explain
from prequential_cli.explanation.exports import Subject
from prequential_cli.jobs import store
from prequential_cli.jobs.columns import Variable
from prequential_cli.jobs.model import Model
from prequential_cli.jobs.table import TableEngine
from prequential_cli.words import listed


class Explained(NamedTuple):
    explanation: Explanation
    subject: Subject


def predicted_name(target: Variable) -> str:
    """What a prediction is of: the target or, if that is two labels, the probability of the second."""
    return f"P({target.name} = {target.levels[1]})" if target.levels else target.name


def explained(model: Model) -> list[Explained]:
    """One for each target. None for a series that its smoothing list predicts."""
    engine: Any = model.engine
    found = [engine.explanation] if engine.kind == "table" else engine.explanations
    return [_with_subject(model, place, explanation) for place, explanation in enumerate(found)]


def formula_of(folder: Path, *, target: str | None, terms: int | None) -> Subject:
    """The saved formula or, if `terms` is given, a new one of at most that length. Nothing is saved."""
    model = store.load(folder)
    saved = explained(model)
    if not saved:
        raise InputError(f"{folder} holds a weighted list of forecasters, which has no formula.")
    names = [own.name for own in model.columns.targets]
    if target is None and len(names) > 1:
        raise InputError(f"The model predicts {listed(names)}. Choose one with --target.")
    if target is not None and target not in names:
        raise InputError(f"The model does not predict '{target}'. {suggestion(target, names)}")
    place = names.index(target) if target else 0
    if terms is None:
        return saved[place].subject
    engine: Any = model.engine
    if isinstance(engine, TableEngine):
        explanation = engine.explained(model.rows, terms=terms)
    else:
        dynamic = engine.lagged.model if engine.kind == "series" else engine.model
        regression = dynamic.regression(place)
        explanation = explain(regression.predictor, regression.inputs, regression.x, terms=terms)
    return _with_subject(model, place, explanation).subject


def _with_subject(model: Model, place: int, explanation: Explanation) -> Explained:
    dated = {own.name for own in model.columns.inputs if own.is_date}
    dates = [column for column, known in enumerate(explanation.formula.inputs) if known.name in dated]
    name = predicted_name(model.columns.targets[place]) + "[t]" * model.engine.series
    return Explained(explanation, Subject(explanation.formula, name, dates, folds_labels=True))
