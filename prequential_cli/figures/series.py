"""The figures of a model of series."""

from itertools import islice
from typing import cast

from prequential_cli.figures.forecast import fan_drawing
from prequential_cli.figures.style import Drawing
from prequential_cli.jobs.model import Model
from prequential_cli.jobs.series.engine import SeriesEngine
from prequential_cli.jobs.series.forecasting import SHOWN_SERIES
from prequential_cli.jobs.series.model import SeriesModel

_FEWEST_STEPS = 12
_LONGEST_SHOWN_SEASON = 400


def drawings(model: Model) -> list[Drawing]:
    """A fan chart of a season or more to come and, if the lagged model has a weight, its own figures."""
    engine = cast(SeriesEngine, model.engine)
    shown = {}
    for label, made in islice(engine.described().items(), SHOWN_SERIES):
        history = made.history
        own = engine.models.get(label, SeriesModel())
        horizon = min(max(history.naive_lag, _FEWEST_STEPS), _LONGEST_SHOWN_SEASON)
        shown[label] = made, own.forecast(history, own.learner_after(history, len(history.y)), horizon)
    found = [fan_drawing(shown, model.columns.target.name)]
    if engine.lagged and shown[""][0].lagged_share:
        from prequential_cli.figures.dynamic import dynamic_drawings

        found += dynamic_drawings(engine.lagged.model)
    return found
