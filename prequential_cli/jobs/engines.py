"""Which engine a model gets. Each is imported when it is needed, since it brings its own compiled code."""

import numpy as np

from prequential_cli.errors import InputError
from prequential_cli.jobs.columns import Columns
from prequential_cli.jobs.engine import Engine
from prequential_cli.jobs.rows import StoredRows
from prequential_cli.jobs.settings import SMOOTHING, FitSettings
from prequential_cli.tables.steps import usual_step
from prequential_cli.tables.times import HOUR


def kind_for(columns: Columns, settings: FitSettings, rows: StoredRows) -> str:
    """`--lags auto` is of a series if it has no inputs, or is one of several, or keeps to the calendar.

    Given lags, several targets and forgetting are a plant's. So are separate recordings with no dates.
    """
    if not settings.is_series:
        return "table"
    is_asked_for = settings.method == SMOOTHING or settings.season is not None
    if not (settings.finds_lags or is_asked_for) or columns.more_targets or settings.half_life is not None:
        if is_asked_for:
            raise InputError("A model with seasons takes one target, and no --half-life.")
        return "plant"
    if is_asked_for or rows.ids is not None:
        return "series"
    step = usual_step(np.diff(rows.times)) if rows.dated and rows.times is not None else 0.0
    is_one_recording = not rows.files.any()
    return "series" if step >= HOUR or (is_one_recording and not columns.inputs) else "plant"


def engine_class(kind: str) -> type[Engine]:
    if kind == "table":
        from prequential_cli.jobs.table import TableEngine

        return TableEngine
    if kind == "plant":
        from prequential_cli.jobs.dynamic import DynamicEngine

        return DynamicEngine
    if kind == "series":
        from prequential_cli.jobs.series.engine import SeriesEngine

        return SeriesEngine
    raise InputError(f"The model is of an unknown kind, '{kind}'. Upgrade prequential to open it.")
