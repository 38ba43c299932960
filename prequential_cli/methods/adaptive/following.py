"""Rows in time order: forgetting what no longer holds, and intervals that hold for the rows to come."""

from dataclasses import replace

import numpy as np

from prequential_cli.core.calibration import TRACK_LEVEL, needed_widening
from prequential_cli.core.rows import Rows
from prequential_cli.methods.adaptive.conclusion import Conclusion, Task, concluded
from prequential_cli.methods.adaptive.memory import FEWEST_ROWS, Memory

MOST_CHANGES = 3
CLEAR_CORRELATION = 3.5
"""In standard errors, of neighbouring rows' errors."""
AHEAD = 0.15
"""The share of the rows, at their end, on which a forward fit is tried."""
MOST_FORWARD_ROWS = 8192
MOST_WIDENING = 5.0


def following(rows: Rows, task: Task) -> Conclusion:
    """From the rows since the last change, or with old ones fading, if that predicts better."""
    found = concluded(rows, task, watch=True)
    change = found.memory.change
    for _ in range(MOST_CHANGES):
        memory = found.memory
        if memory == Memory():
            break
        first = memory.change or found.predictor.findings().first_remembered
        later = concluded(
            rows, task, first=first, half_life=memory.half_life, watch=memory.change is not None
        )
        change = memory.change or change
        # A few rows may say that the process has changed, and yet be too few to learn it afresh from.
        if (
            memory.change
            and np.abs(later.errors).mean() >= np.abs(found.errors[found.numbers >= first]).mean()
        ):
            break
        found = later
    widening = _forward_widening(rows, task, found) if task.thorough and _errors_run_together(found) else 1.0
    findings = found.predictor.findings()._replace(change=change)
    return found._replace(predictor=replace(found.predictor, found=findings, widening=widening))


def _errors_run_together(found: Conclusion) -> bool:
    """By ranks, which a heavy tail cannot sway."""
    if len(found.errors) < FEWEST_ROWS:
        return False
    ranks = np.argsort(np.argsort(found.errors[np.argsort(found.numbers)], kind="stable"))
    return bool(np.corrcoef(ranks[1:], ranks[:-1])[0, 1] * len(ranks) ** 0.5 > CLEAR_CORRELATION)


def _forward_widening(rows: Rows, task: Task, found: Conclusion) -> float:
    """A row held out among its neighbours is then easier than a future one. This measures by how much."""
    findings = found.predictor.findings()
    x, y, weights = rows = rows.pick(slice(findings.first_remembered, None)).pick(
        slice(-MOST_FORWARD_ROWS, None)
    )
    cut = round((1 - AHEAD) * len(y))
    if not weights[:cut].any():
        return 1.0
    forecast = concluded(rows.pick(slice(cut)), task, half_life=findings.half_life).predictor.predict(x[cut:])
    needs = needed_widening(y[cut:], forecast.mean, forecast.interval(TRACK_LEVEL))
    return float(np.clip(np.quantile(needs, TRACK_LEVEL), 1.0, MOST_WIDENING))
