"""Forecasts of many series at once. Those with the same seasons and gaps share one pass of the filters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.errors import InputError
from prequential_cli.jobs.series import lagged
from prequential_cli.jobs.series.history import History, SeriesRows, history_of
from prequential_cli.jobs.series.horizons import HorizonRecord, checked_against, origins_for
from prequential_cli.jobs.series.lagged import LagRequest
from prequential_cli.methods.smoothing.description import Finding, findings
from prequential_cli.methods.smoothing.design import design_for
from prequential_cli.methods.smoothing.distribution import SeriesForecast
from prequential_cli.methods.smoothing.outliers import find_outliers
from prequential_cli.methods.smoothing.panel import Panel
from prequential_cli.methods.smoothing.settings import SETTINGS

if TYPE_CHECKING:
    from prequential_cli.jobs.series.member import LaggedMember

MAX_HORIZON = 100_000
_PANEL_BYTES = 4e6  # of the states and predictions of the series that run together


class Request(NamedTuple):
    """`origins` is how many earlier forecasts to check. Without a `search`, the lagged model is not tried."""

    horizon: int
    seasons: tuple[float, ...] | None = None
    level: float = 0.95
    origins: int = 0
    search: LagRequest | None = None
    needs_inputs: bool = True  # for the steps to come; without them the forecasts are NaN


class Made(NamedTuple):
    """What came of one series, beside its forecast. `outliers` are steps."""

    history: History
    finding: Finding
    outliers: Ints
    lagged_share: float = 0.0


class Batch(NamedTuple):
    """`forecast` has `horizon` rows for each series in `made`, in that order. Keys are their positions."""

    made: dict[int, Made]
    forecast: SeriesForecast
    record: HorizonRecord
    failures: dict[int, str]


def forecast_batch(series: Sequence[SeriesRows], request: Request) -> Batch:
    """A series that cannot be forecast is listed with the reason, and the rest go on."""
    histories = {}
    failures = {}
    for position, rows in enumerate(series):
        try:
            history = history_of(rows, request.seasons)
            history.check_inputs(request.horizon * request.needs_inputs)
            histories[position] = history
        except InputError as error:
            failures[position] = str(error)

    made: dict[int, Made] = {}
    forecasts = [SeriesForecast.blank(0)]
    record = HorizonRecord.empty(request.horizon)
    for positions, screened in _panels(histories, request):
        alike = [histories[position] for position in positions]
        results, forecast, checked = _forecast_alike(alike, screened, request)
        made |= dict(zip(positions, results, strict=True))
        forecasts.append(forecast)
        record = record.plus(checked)
    return Batch(made, SeriesForecast.joined(forecasts), record, failures)


def without_outliers(history: History) -> Floats:
    is_outlier = find_outliers(history.y, history.x[: len(history.y)], history.periods, SETTINGS)
    return np.where(is_outlier, np.nan, history.y)


def _panels(histories: dict[int, History], request: Request) -> Iterator[tuple[list[int], Floats]]:
    """The series that can run together, with their values less the outliers."""
    groups = defaultdict(list)
    for position, history in histories.items():
        y = without_outliers(history)
        is_alone = history.x.shape[1] or request.search
        groups[position if is_alone else (history.periods, np.isnan(y).tobytes())].append((position, y))
    for group in groups.values():
        design = design_for(histories[group[0][0]].periods, 0, SETTINGS)
        numbers = 2 * (design.first_variance.size + design.first_detail_variance.size)
        numbers += 2 * len(design.members) * request.horizon
        size = max(int(_PANEL_BYTES / (8 * numbers)), 8)
        for start in range(0, len(group), size):
            positions, values = zip(*group[start : start + size], strict=True)
            yield list(positions), np.array(values)


def _forecast_alike(
    histories: list[History], screened: Floats, request: Request
) -> tuple[list[Made], SeriesForecast, HorizonRecord]:
    history = histories[0]
    steps = len(history.y)
    horizon = request.horizon
    actual = np.array([each.y for each in histories])
    panel = Panel.empty(design_for(history.periods, history.x.shape[1], SETTINGS), len(histories))
    shares = lagged.trial(history, request.search) if request.search else lagged.NO_SHARES

    def lagged_model(origin: int) -> "LaggedMember | None":
        return request.search.fitted(history.until(origin)) if request.search and shares.any() else None

    def forecast_from(origin: int, horizon: int, model: "LaggedMember | None") -> SeriesForecast:
        panel.learn(screened[:, panel.steps : origin], history.x[panel.steps : origin])
        own = panel.forecast(history.inputs(origin, origin + horizon))
        return lagged.with_run(own, model.run(history, origin, horizon), shares) if model else own

    record = HorizonRecord.empty(horizon)
    origins = origins_for(steps, horizon, request.origins)
    earlier_model = lagged_model(origins[0]) if origins.size else None
    for origin in origins:
        forecast = forecast_from(origin, min(horizon, steps - origin), earlier_model)
        record = record.plus(checked_against(actual, origin, forecast, history.naive_lag, request.level))
    forecast = forecast_from(steps, horizon, lagged_model(steps))

    outliers = map(np.flatnonzero, np.isnan(screened) & ~np.isnan(actual))
    share = float(shares[:horizon].mean())
    return (
        [Made(*each, share) for each in zip(histories, findings(panel), outliers, strict=True)],
        forecast,
        record,
    )
