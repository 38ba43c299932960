"""The engine of a plant: a dynamic model of users' files, and what its predictions have to say."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.progressive import Track
from prequential_cli.core.state import State, numbered, parts
from prequential_cli.dynamics.forecasts import Forecasts, among, checked_horizon, running_rows
from prequential_cli.dynamics.identification import Settings
from prequential_cli.dynamics.lag_search import DEFAULT_MAX_LAG
from prequential_cli.dynamics.model import DynamicModel
from prequential_cli.dynamics.series import MAX_OUTPUTS, Lags, Series
from prequential_cli.errors import InputError
from prequential_cli.explanation.explain import Explanation, explain
from prequential_cli.jobs.columns import Columns
from prequential_cli.jobs.engine import Beyond, Prediction
from prequential_cli.jobs.recordings import series_of
from prequential_cli.jobs.rows import StoredRows
from prequential_cli.jobs.settings import FitSettings, PredictSettings
from prequential_cli.progress import Progress
from prequential_cli.tables.records import Record
from prequential_cli.tables.steps import usual_step
from prequential_cli.words import amount, counted

_SURPRISE = 5.0  # SDs: an error this large across a join shows that there is none
_FAR = 10.0  # ranges of the output: a run that gets this far from it has diverged
_STEP_TOLERANCE = 1.25  # the ratio of two sampling intervals that still counts as the same
CONFOUNDED = (
    "The record cannot tell the plant from the controller, so the plant cannot be identified: "
    "predictions hold only under the same controller."
)


@dataclass(eq=False)
class DynamicEngine:
    """`step` is the usual time between the rows learned, or NaN."""

    kind: ClassVar[str] = "plant"
    series: ClassVar[bool] = True

    model: DynamicModel
    explanations: list[Explanation] = field(default_factory=list)
    step: float = math.nan

    @classmethod
    def start(cls, columns: Columns, settings: FitSettings) -> Self:
        return cls(DynamicModel(_signals(columns), len(columns.targets), _settings(columns, settings)))

    def learn(self, rows: StoredRows, start: int, earlier: Track, progress: Progress) -> Track:
        self.step = step_of(rows[rows.files == rows.files[0]].times)
        for file in np.unique(rows.files[start:]):
            self._check_step(rows[rows.files == file].times, "A later file")
        track = self.model.learn(_series(rows), earlier, progress)
        regressions = map(self.model.regression, range(self.model.series.output_count))
        self.explanations = [explain(each.predictor, each.inputs, each.x) for each in regressions]
        return track

    def continues(self, rows: StoredRows, start: int) -> bool:
        reach = self.model.one_step_lags.reach
        join = _series(rows[start - reach : start + reach])
        join.starts[reach : reach + 1] = False
        forecasts = zip(join.outputs.T, self.model.one_step(join), strict=True)
        return not any(
            (np.abs(actual - ahead.mean) > _SURPRISE * ahead.sd).any() for actual, ahead in forecasts
        )

    def predict(self, record: Record, settings: PredictSettings) -> Prediction:
        self._check_step(record.times, str(record.path))
        series = series_of(record)
        if settings.horizon is not None:
            series = _extended(series, checked_horizon(settings.horizon))
        running = self._running(series, settings)
        notes = [CONFOUNDED] * self.model.feedback.is_confounded
        made = _prediction(self.model.one_step(series), settings)
        if settings.free_run or settings.horizon:
            run = _prediction([among(each, running) for each in self.model.run(series, running)], settings)
            made = run if settings.free_run else _where(running, run, made)
            numbers = np.append(record.rows, np.arange(len(record.rows), series.rows)) + 1
            means = run.prediction.reshape(series.outputs.shape)
            notes += [*self._run_notes(means, running, numbers), *self._comparison(series, means, running)]
        elif np.isnan(made.prediction).all():
            needed = counted(self.model.one_step_lags.reach, "unbroken row")
            raise InputError(f"{record.path} has no row with the {needed} before it that the model needs.")
        beyond = self._beyond(record, series.rows - len(record.rows))
        return made._replace(notes=[*notes, *_advice(series, settings)], beyond=beyond)

    def ahead(self, settings: PredictSettings) -> Prediction:
        """The steps after the last row learned."""
        if self.model.series.input_count:
            raise InputError("Give a FILE with the inputs for those steps, and the target left empty.")
        made = self.model.forecast(settings.horizon or 0)
        return _prediction(made.outputs if isinstance(made, Forecasts) else [made], settings)

    def state(self) -> State:
        return {
            **self.model.state(),
            **numbered("explanations", [each.state() for each in self.explanations]),
        }

    @classmethod
    def from_state(
        cls, state: State, columns: Columns, settings: FitSettings, rows: Callable[[], StoredRows]
    ) -> Self:
        learned = rows()
        model = DynamicModel.from_state(
            state, _signals(columns), _settings(columns, settings), _series(learned)
        )
        inputs = model.predictors[0].inputs
        explanations = [Explanation.from_state(each, inputs) for each in parts("explanations", state)]
        return cls(model, explanations, step_of(learned[learned.files == learned.files[0]].times))

    def _beyond(self, record: Record, rows: int) -> Beyond | None:
        """The times of the rows that are added after those of a file."""
        if (
            record.times is None
            or record.ids is not None
            or not rows
            or math.isnan(record.times[-1] + self.step)
        ):
            return None
        return Beyond([], record.times[-1] + self.step * np.arange(1, rows + 1))

    def _check_step(self, times: Floats | None, source: str) -> None:
        """Refuse a file that is sampled at another rate: a lag would there be another span of time."""
        step = step_of(times) if times is not None and len(times) > 3 else math.nan
        if abs(math.log(step / self.step)) > math.log(_STEP_TOLERANCE):
            raise InputError(
                f"{source} has a row every {step:g} in time, but the model's rows are {self.step:g} apart. "
                "Resample it or, if only the units differ, give --time none."
            )

    def _running(self, series: Series, settings: PredictSettings) -> Flags:
        """The rows whose predictions are fed back."""
        if settings.free_run:
            return running_rows(series, self.model.lags)
        first = series.known_rows
        horizon = settings.horizon or 0
        running = running_rows(series, self.model.lags, first=first)
        running[first + horizon :] = False
        if series.input_count and running.sum() < horizon:
            raise InputError(
                f"--horizon {horizon} needs the inputs for those steps, but the file has them for "
                f"{running.sum()}. Add rows with the inputs, and leave the target empty."
            )
        return running

    def _run_notes(self, means: Floats, running: Flags, numbers: Ints) -> Iterator[str]:
        firsts = np.flatnonzero(running & ~np.append(False, running[:-1]))
        again = f" It starts again from the file after a gap, {counted(len(firsts) - 1, 'time')}."
        yield f"The free run starts at row {numbers[firsts[0]]}." + again * (len(firsts) > 1)
        outputs = self.model.series.outputs
        low, high = np.nanmin(outputs, axis=0), np.nanmax(outputs, axis=0)
        is_near = np.abs(means - (low + high) / 2) <= _FAR * np.where(high > low, high - low, np.abs(high))
        if (is_far := running & ~is_near.all(axis=1)).any():
            lost = np.flatnonzero(running & np.isnan(means).any(axis=1))
            yield (
                f"Warning: the free run diverges. At row {numbers[is_far.argmax()]} it is over {_FAR:g} "
                "times the learned range away from the data."
                + (f" From row {numbers[lost[0]]} it is left empty." if lost.size else "")
            )

    def _comparison(self, series: Series, means: Floats, running: Flags) -> Iterator[str]:
        """The run beside a linear model's and a constant's, where the file has the outputs."""
        linear = self.model.model_list.linear_run(series, running)
        constants = np.nanmean(self.model.series.outputs, axis=0)
        for output, actual in enumerate(series.outputs[running].T):
            errors = actual - np.array(
                [means[running, output], linear[:, output], 0 * actual + constants[output]]
            )
            errors = errors[:, ~np.isnan(errors).any(axis=0)].clip(-1e100, 1e100)
            if errors.size:
                yield compared(self.model.signals[output], *np.sqrt(np.mean(errors**2, axis=1)))


def compared(name: str, model: float, linear: float, constant: float) -> str:
    """A free run's RMSE beside its two rivals'."""
    figures = (
        f"Free-run RMSE of {name}: {amount(model)}, against {amount(linear)} for a linear model and "
        f"{amount(constant)} for a constant."
    )
    rival = next(
        (
            words
            for words, rmse in (("constant", constant), ("linear model", linear))
            if is_no_better(model, rmse)
        ),
        "",
    )
    return figures + (f" It is no better than the {rival}." if rival else "")


def is_no_better(model: float, rival: float) -> bool:
    """A gain of under a twentieth could be chance."""
    return model > 0.95 * rival


def _signals(columns: Columns) -> list[str]:
    if len(columns.targets) > MAX_OUTPUTS:
        raise InputError(f"A dynamic model takes up to {MAX_OUTPUTS} targets, not {len(columns.targets)}.")
    return [variable.name for variable in (*columns.targets, *columns.inputs)]


def _settings(columns: Columns, settings: FitSettings) -> Settings:
    if isinstance(settings.half_life, str):
        raise InputError("With --lags, --half-life takes a number of rows.")
    return Settings(
        lags=Lags.parse_or_auto(str(settings.lags), len(columns.inputs)),
        max_lag=DEFAULT_MAX_LAG if settings.max_lag is None else settings.max_lag,
        max_delay=settings.max_delay,
        half_life=math.inf if settings.half_life is None else settings.half_life,
    )


def _series(rows: StoredRows) -> Series:
    return Series(np.column_stack([rows.ys, rows.x]), rows.starts.copy(), rows.ys.shape[1])


def step_of(times: Floats | None) -> float:
    return math.nan if times is None else usual_step(np.diff(times))


def _prediction(forecasts: Sequence[Forecast], settings: PredictSettings) -> Prediction:
    each = [Prediction.of(forecast, settings) for forecast in forecasts]
    return each[0] if len(each) == 1 else _combined(each, lambda *columns: np.column_stack(columns))


def _where(rows: Flags, chosen: Prediction, other: Prediction) -> Prediction:
    return _combined([chosen, other], lambda first, second: np.where(rows, first.T, second.T).T)


def _combined(predictions: list[Prediction], combine: Callable[..., np.ndarray]) -> Prediction:
    prediction, lower, upper, outside, _, quantiles, _ = zip(*predictions, strict=True)
    return Prediction(
        prediction=combine(*prediction),
        lower=combine(*lower),
        upper=combine(*upper),
        outside=combine(*outside),
        quantiles=[combine(*each) for each in zip(*quantiles, strict=True)],
    )


def _extended(series: Series, horizon: int) -> Series:
    """`series`, with empty rows added if it ends within `horizon` steps of its last known output."""
    more = max(series.known_rows + horizon - series.rows, 0)
    return Series.joined(
        [series, Series(np.full((more, series.signals.shape[1]), np.nan), np.zeros(more, bool))]
    )


def _advice(series: Series, settings: PredictSettings) -> Iterator[str]:
    if settings.free_run and settings.horizon:
        yield "The run began at the start of the file. To forecast from its end, leave out --free-run."
    elif not (settings.free_run or settings.horizon) and (empty := series.rows - series.known_rows) > 1:
        yield f"To forecast the {empty:,} rows after the last known value, give --horizon {empty}."
