"""The report of `forecast`: which trends and seasons won, and the track record at the horizon."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from prequential_cli.jobs.series.batch import Made
from prequential_cli.jobs.series.forecasting import ForecastOutcome
from prequential_cli.jobs.series.horizons import HorizonRecord
from prequential_cli.jobs.series.summary import Census, seasons_in_words
from prequential_cli.reports.blocks import Block, Table
from prequential_cli.words import amount, counted, listed

_SHOWN_FAILURES = 20
_SHOWN_STEPS = 4


def forecast_blocks(outcome: ForecastOutcome) -> list[Block]:
    horizon = outcome.job.horizon
    count = outcome.series_count
    steps = _answers(outcome.census, "step")
    ahead = counted(horizon, next(iter(steps)) if len(steps) == 1 else "step")
    subject = f"{count:,} series of {outcome.target}" if count > 1 else outcome.target
    first = next(iter(outcome.shown.values()))[0]
    return [
        *outcome.account,
        *failure_lines(outcome.failures),
        *irregular_lines(outcome.census),
        "",
        f"Forecast {subject}, {ahead} ahead.",
        *(finding_lines(first) if count == 1 else census_lines(outcome.census)),
        "",
        *horizon_blocks(outcome.record, outcome.job.level, is_scaled=count > 1),
    ]


def forecast_json(outcome: ForecastOutcome) -> dict[str, Any]:
    first = next(iter(outcome.shown.values()))[0]
    return {
        "target": outcome.target,
        "inputs": outcome.inputs,
        "horizon": outcome.job.horizon,
        "level": outcome.job.level,
        "series": outcome.series_count,
        "failures": outcome.failures,
        **(finding_json(first) if outcome.series_count == 1 else census_json(outcome.census)),
        "track_record": horizon_json(outcome.record),
        "notes": [*outcome.account, *irregular_lines(outcome.census)],
    }


def failure_lines(failures: Mapping[str, str]) -> list[str]:
    lines = [f"Warning: the series {label} is left out: {reason}" for label, reason in failures.items()]
    if (more := len(lines) - _SHOWN_FAILURES) > 0:
        return [*lines[:_SHOWN_FAILURES], f"So are {more:,} more, which --json lists."]
    return lines


def irregular_lines(census: Census) -> list[str]:
    if not (count := census["times", "irregular"]):
        return []
    return [
        f"Warning: the times of {count:,} series keep to no regular step. Each row is taken as one step, "
        "and the times to come are left empty."
    ]


def finding_lines(made: Made) -> list[str]:
    finding = made.finding
    history = made.history
    lines = [f"Trend: {finding.trend} ({finding.trend_weight:.0%} of the weight), with {finding.level}."]
    weights = [
        f"{seasons_in_words(made, [period])} ({weight:.0%})"
        for period, weight in finding.season_weights.items()
    ]
    won = len(finding.seasons)
    if won:
        size = "in proportion to the level" if finding.log_weight > 0.5 else "of a fixed size"
        lines.append(f"Seasons: {' and '.join(weights[:won])}. The pattern is {finding.pattern}, and {size}.")
    else:
        lines.append("Seasons: none." if weights else "Seasons: none found. --season gives one.")
    if weights[won:]:
        lines[-1] += f" Less than half the weight went to {' or '.join(weights[won:])}."
    if made.lagged_share:
        lines.append(f"The adaptive model on lagged values has {made.lagged_share:.0%} of the weight.")
    if made.outliers.size:
        places = [f"{amount(history.y[step])} at step {step + 1:,}" for step in made.outliers]
        lines.append(f"Set aside as far from their neighbours: {listed(places, most=5)}.")
    return lines


def finding_json(made: Made) -> dict[str, Any]:
    finding = made.finding
    return {
        "trend": finding.trend,
        "seasons": [
            {"period": period, "weight": weight} for period, weight in finding.season_weights.items()
        ],
        "log_weight": finding.log_weight,
        "lagged_weight": made.lagged_share,
        "outlier_steps": made.outliers + 1,
    }


def census_lines(census: Census) -> list[str]:
    total = sum(_answers(census, "trend").values())

    def shares(topic: str) -> str:
        answers = _answers(census, topic).items()
        return listed([f"{answer} in {count:,} ({count / total:.0%})" for answer, count in answers], most=5)

    lines = [f"Trends that won: {shares('trend')}.", f"Seasons that won: {shares('season')}."]
    if joined := census["lagged", "joined"]:
        lines.append(f"The adaptive model on lagged values has a weight in {joined:,}.")
    if outliers := census["outliers", "set aside"]:
        lines.append(f"Set aside as far from their neighbours: {counted(outliers, 'value')}.")
    return lines


def census_json(census: Census) -> dict[str, Any]:
    return {
        "trends_won": _answers(census, "trend"),
        "seasons_won": _answers(census, "season"),
        "outliers": census["outliers", "set aside"],
    }


def horizon_blocks(record: HorizonRecord, level: float, *, is_scaled: bool) -> list[Block]:
    checked = np.flatnonzero(record.checked)
    if not checked.size:
        return ["There are too few rows for a track record, so nothing yet shows how good the forecast is."]
    last = checked[-1]
    steps = np.unique(np.geomspace(1, last + 1, _SHOWN_STEPS).round().astype(int))
    parts = {f"{step:,}": slice(step - 1, step) for step in steps}
    parts |= {f"1 to {last + 1:,}": slice(None)} if last else {}
    measure = "mase" if is_scaled else "mae"
    rows = []
    for name, part in parts.items():
        found = _scores(record, part)
        errors = [amount(found[measure], 3), amount(found[f"naive_{measure}"], 3)]
        rows.append([name, f"{found['forecasts']:,}", *errors, f"{found['coverage']:.0%}"])
    columns = [
        "steps ahead",
        "forecasts",
        measure.upper(),
        "seasonal naive",
        f"inside {100 * level:g}% interval",
    ]
    blocks: list[Block] = [
        "Track record of the median, from earlier origins and the rows before them:",
        Table(columns, [row for row in rows if row[1] != "0"]),
    ]
    if last + 1 < len(record.checked):
        blocks.append(f"There are too few rows to check more than {counted(last + 1, 'step')} ahead.")
    return blocks


def horizon_json(record: HorizonRecord) -> dict[str, Any]:
    steps = np.flatnonzero(record.checked)
    by_step = [{"step": step + 1, **_scores(record, slice(step, step + 1))} for step in steps]
    return _scores(record, slice(None)) | {"by_step": by_step}


def _scores(record: HorizonRecord, steps: slice) -> dict[str, Any]:
    total = HorizonRecord._make(values[steps].sum() for values in record)
    count = total.checked or np.nan
    scaled_count = total.scaled_checked or np.nan
    return {
        "forecasts": int(total.checked),
        "mae": total.error / count,
        "naive_mae": total.naive_error / count,
        "mase": total.scaled_error / scaled_count,
        "naive_mase": total.scaled_naive_error / scaled_count,
        "coverage": total.covered / count,
    }


def _answers(census: Census, topic: str) -> dict[str, int]:
    """The commonest first."""
    ranked = sorted(census.items(), key=lambda item: (-item[1], item[0]))
    return {answer: count for (about, answer), count in ranked if about == topic}
