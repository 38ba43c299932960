"""What the report of a model of series adds: the trends and seasons that won, and the lagged model."""

from typing import Any, cast

import numpy as np

from prequential_cli.core.scores import Score, score
from prequential_cli.jobs.model import Model
from prequential_cli.jobs.series.engine import SeriesEngine
from prequential_cli.jobs.series.summary import census_of
from prequential_cli.reports.blocks import Block
from prequential_cli.reports.explanation import terms_json
from prequential_cli.reports.forecast import (
    census_json,
    census_lines,
    failure_lines,
    finding_json,
    finding_lines,
)
from prequential_cli.words import amount, counted


def blocks(model: Model) -> list[Block]:
    engine = cast(SeriesEngine, model.engine)
    made = engine.described()
    lines: list[Block] = [*failure_lines(engine.failures)]
    if model.columns.id:
        lines += [
            f"Each of the {len(made):,} series has a model of its own.",
            *census_lines(census_of(made.values())),
        ]
    else:
        lines += finding_lines(made[""])
    if (naive := _naive_score(model)).rows:
        lines.append(f"One step ahead, the seasonal naive forecast had RMSE {amount(naive.rmse)}.")
    if engine.lagged and made[""].lagged_share:
        from prequential_cli.reports.dynamic import dynamic_blocks

        lines += ["", "The rest, like any effects and formula above, is of the model on lagged values."]
        lines += dynamic_blocks(engine.lagged.model)
    elif engine.lagged:
        from prequential_cli.reports.lags import lags_in_words

        dynamic = engine.lagged.model
        lines.append(
            f"The model on lagged values ({lags_in_words(dynamic.lags)}) has no weight. It serves only a "
            f"free run from the start of a file, with {counted(dynamic.lags.reach, 'starting value')}. "
            f"Stability in free run: {dynamic.stability.verdict}."
        )
    return lines


def summary(model: Model) -> dict[str, Any]:
    engine = cast(SeriesEngine, model.engine)
    made = engine.described()
    errors = (model.rows.y - model.predicted.prediction)[len(model.rows) // 2 :]
    found: dict[str, Any] = {"noise_sd": score(errors, 0 * errors).rmse}
    if engine.lagged:
        from prequential_cli.reports.dynamic import dynamic_summary

        found |= dynamic_summary(engine.lagged.model) | found
        if explanation := engine.lagged.explanation:
            found["terms"] = terms_json(explanation.formula)
    else:
        found |= dict.fromkeys(["lags", "starting_values", "free_run", "stability"]) | {"terms": []}
    return found | {
        "rows_learned": np.count_nonzero(~np.isnan(model.rows.y)),
        "series": len(made),
        "failures": engine.failures,
        "seasonal_naive": _naive_score(model)._asdict(),
        **(census_json(census_of(made.values())) if model.columns.id else finding_json(made[""])),
    }


def _naive_score(model: Model) -> Score:
    """Over the rows that the model predicted."""
    naive = cast(SeriesEngine, model.engine).seasonal_naive(model.rows)
    return score(model.rows.y, np.where(np.isnan(model.predicted.prediction), np.nan, naive))
