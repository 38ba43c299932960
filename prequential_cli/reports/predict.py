"""The report of `predict`."""

from typing import Any

import numpy as np

from prequential_cli.core.scores import coverage, score
from prequential_cli.jobs.predicting import PredictOutcome
from prequential_cli.words import counted


def predict_lines(outcome: PredictOutcome) -> list[str]:
    figures = predict_json(outcome)
    lines = [*outcome.account, *outcome.made.notes]
    unpredicted = figures["rows"] - figures["predicted_rows"]
    lines.append(
        f"Predicted {outcome.target} for {counted(figures['predicted_rows'], 'row')}"
        + (f"; {unpredicted:,} left empty, for want of the values to predict from." if unpredicted else ".")
    )
    if outside := figures["outside_rows"]:
        lines.append(f"Outside the data learned: {counted(outside, 'row')}, marked in the column 'outside'.")
    if figures["scored_rows"]:
        lines.append(
            f"Against {counted(figures['scored_rows'], 'actual value')}: RMSE {figures['rmse']:.4g}, "
            f"MAE {figures['mae']:.4g}; "
            f"coverage of the {100 * outcome.level:g}% intervals {figures['coverage']:.1%}."
        )
    return lines


def predict_json(outcome: PredictOutcome) -> dict[str, Any]:
    made = outcome.made
    scored = score(outcome.actual, made.prediction)
    return {
        "target": outcome.target,
        "level": outcome.level,
        "rows": len(made.prediction),
        "predicted_rows": np.count_nonzero(~np.isnan(made.prediction)),
        "outside_rows": np.count_nonzero(made.outside),
        "scored_rows": scored.rows,
        "rmse": scored.rmse,
        "mae": scored.mae,
        "coverage": coverage(outcome.actual, made.lower, made.upper),
        "notes": [*outcome.account, *made.notes],
    }
