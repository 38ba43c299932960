"""The report of `predict`."""

from typing import Any

import numpy as np

from prequential_cli.core.scores import are_probabilities, coverage, log_loss, score
from prequential_cli.jobs.predicting import PredictOutcome
from prequential_cli.words import amount, counted, listed


def predict_lines(outcome: PredictOutcome) -> list[str]:
    figures = predict_json(outcome)
    unpredicted = figures["rows"] - figures["predicted_rows"]
    lines = [
        *figures["notes"],
        f"Predicted {listed(outcome.targets)} for {counted(figures['predicted_rows'], 'row')}"
        + (f"; {unpredicted:,} left empty, for want of the values to predict from." if unpredicted else "."),
    ]
    if outside := figures["outside_rows"]:
        lines.append(f"Outside the data learned: {counted(outside, 'row')}, marked in the column 'outside'.")
    for target, scores in figures.get("by_target", {"": figures}).items():
        if scores["scored_rows"]:
            values = counted(scores["scored_rows"], "actual value") + (target and f" of {target}")
            lines.append(f"Against {values}: {_in_words(scores, outcome.settings.level)}.")
    return lines


def predict_json(outcome: PredictOutcome) -> dict[str, Any]:
    """With several targets, the scores are the first's, and `by_target` has them for each."""
    made = outcome.made
    count = len(outcome.actual)
    scores = {target: _scores(outcome, place) for place, target in enumerate(outcome.targets)}
    return {
        "target": outcome.targets[0],
        "level": outcome.settings.level,
        "rows": count,
        "predicted_rows": np.count_nonzero(~np.isnan(made.prediction.reshape(count, -1)[:, 0])),
        "outside_rows": np.count_nonzero(made.outside.reshape(count, -1).any(axis=1)),
        **scores[outcome.targets[0]],
        **({"by_target": scores} if len(scores) > 1 else {}),
        "notes": [*outcome.account, *made.notes],
    }


def predictions_json(outcome: PredictOutcome) -> dict[str, Any]:
    """The columns themselves. Those carried through are apart, since they may have any names."""
    kept = {name: values.to_list() for name, values in outcome.carried.items()}
    return outcome.own_columns() | ({"kept": kept} if kept else {})


def _scores(outcome: PredictOutcome, place: int) -> dict[str, Any]:
    made = outcome.made
    actual, prediction, lower, upper = (
        values.reshape(len(values), -1)[:, place]
        for values in (outcome.actual, made.prediction, made.lower, made.upper)
    )
    scored = score(actual, prediction)
    found = {"scored_rows": scored.rows, "rmse": scored.rmse, "mae": scored.mae}
    known = ~np.isnan(actual - prediction)
    if are_probabilities(actual[known], prediction[known]):
        found["log_loss"] = log_loss(actual[known], prediction[known])
    return found | {"coverage": coverage(actual, lower, upper)}


def _in_words(scores: dict[str, Any], level: float) -> str:
    if "log_loss" in scores:
        return f"log loss {amount(scores['log_loss'])}, RMSE {amount(scores['rmse'])}"
    return (
        f"RMSE {amount(scores['rmse'])}, MAE {amount(scores['mae'])}; "
        f"coverage of the {100 * level:g}% intervals {scores['coverage']:.1%}"
    )
