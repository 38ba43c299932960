"""The engine of a table: each row's target from the inputs in that row."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.inputs import UNSEEN, Input
from prequential_cli.core.learner import Learner, Predictor
from prequential_cli.core.progressive import Snapshot, Track, progressive
from prequential_cli.core.rows import Rows
from prequential_cli.core.state import State, nested, numbered, part, parts
from prequential_cli.errors import InputError
from prequential_cli.explanation.explain import Explanation, explain
from prequential_cli.jobs.carried import Carried, predictor_from_state, predictor_state
from prequential_cli.jobs.columns import Columns
from prequential_cli.jobs.engine import Prediction, spread
from prequential_cli.jobs.rows import StoredRows
from prequential_cli.jobs.settings import FitSettings, PredictSettings
from prequential_cli.methods.adaptive.findings import Findings
from prequential_cli.methods.registry import method_named
from prequential_cli.progress import Progress
from prequential_cli.tables.records import Record
from prequential_cli.words import listed

FEWEST_ROWS = 2


@dataclass(eq=False)
class TableEngine:
    """It keeps no learner: each call of `learn` makes a new one, which first catches up with the old rows.

    Attributes
    ----------
    inputs
        With the labels numbered as the learner first met them.
    predictor, explanation
        What the learner concluded from all its rows, and its effects and formula.
    history
        The terms' inclusion probabilities as the rows grew.
    carried
        What a model of format version 1 learned from rows that it did not keep.
    """

    kind: ClassVar[str] = "table"
    series: ClassVar[bool] = False

    settings: FitSettings
    target: str
    inputs: list[Input]
    predictor: Predictor = field(init=False)
    explanation: Explanation = field(init=False)
    rows_learned: int = 0
    history: list[Snapshot] = field(default_factory=list)
    carried: Carried | None = None

    @classmethod
    def start(cls, columns: Columns, settings: FitSettings) -> Self:
        if not columns.inputs:
            raise InputError(
                "There is no input to predict from. Name some with --inputs, or give --lags auto "
                "to predict the target from its own past."
            )
        inputs = [Input(own.name, categorical=own.levels is not None) for own in columns.inputs]
        return cls(settings, columns.target.name, inputs)

    def learn(self, rows: StoredRows, start: int, earlier: Track, progress: Progress) -> Track:
        usable = self.usable(rows)
        if np.count_nonzero(usable) < FEWEST_ROWS:
            needed = [self.target, *(column.name for column in self.inputs if not self._takes_gaps)]
            raise InputError(
                f"{'Only one row has' if usable.any() else 'No row has'} a value in {listed(needed)}, "
                "which is too few to learn from."
            )
        self._number_labels(rows, usable)
        known = np.count_nonzero(usable[:start])
        self.history = [snapshot for snapshot in self.history if snapshot.rows <= known]
        learner = self.new_learner(rows)
        track = progressive(
            learner,
            *self.learned(rows),
            earlier=earlier if known == start else Track._make(values[usable[:start]] for values in earlier),
            history=None if self.carried else self.history,
            progress=progress,
        )
        self.predictor = learner.conclude()
        self.rows_learned = learner.rows + (self.carried.rows_lost if self.carried else 0)
        del learner  # its copy of a long table need not stand beside the explanation's
        self.explain(rows)
        return Track._make(spread(values, usable[start:]) for values in track)

    def explain(self, rows: StoredRows) -> None:
        self.explanation = self.explained(rows)

    def explained(self, rows: StoredRows, *, terms: int | None = None) -> Explanation:
        """On the rows that the model still rests on."""
        first = self.findings.first_remembered if self.findings else 0
        x, _, weights = self.learned(rows).pick(slice(first, None))
        return explain(self.predictor, self.inputs, x, weights, terms=terms)

    def continues(self, rows: StoredRows, start: int) -> bool:
        return True

    def usable(self, rows: StoredRows) -> Flags:
        """The rows that the learner takes. Its row numbers count these alone."""
        return rows.is_held & ~np.isnan(rows.y) & self._has_inputs(rows.x)

    @property
    def findings(self) -> Findings | None:
        """Only the adaptive method has any."""
        found = getattr(self.predictor, "findings", None)
        return found() if found else None

    def set_aside(self, rows: StoredRows) -> Ints:
        """The positions of the rows whose target was too wild to learn from."""
        return np.flatnonzero(self.usable(rows))[self.findings.set_aside if self.findings else slice(0)]

    def learned(self, rows: StoredRows) -> Rows:
        """The usable rows as the learner and the predictor take them."""
        usable = self.usable(rows)
        rows = rows if usable.all() else rows[usable]
        return Rows(self._encoded(rows), rows.y, np.ones(len(rows)) if rows.weights is None else rows.weights)

    def predict(self, record: Record, settings: PredictSettings) -> Prediction:
        if settings.free_run or settings.horizon is not None:
            raise InputError("--free-run and --horizon need a dynamic model, fitted with --lags.")
        usable = self._has_inputs(record.x)
        if not usable.any():
            raise InputError(f"{record.path} has no row with all of {listed(record.inputs)}.")
        x = self._encoded(record)
        forecast = self.predictor.predict(x if usable.all() else x[usable])
        return Prediction.of(forecast, settings, self._new_labels(record)).spread(usable)

    def state(self) -> State:
        history = [
            {"rows": rows, "names": np.array(names, str), "inclusion": p} for rows, names, p in self.history
        ]
        return {
            "rows_learned": self.rows_learned,
            **{f"levels.{at}": own.levels for at, own in enumerate(self.inputs) if own.levels},
            **predictor_state(self.predictor),
            **nested("explanation", self.explanation.state()),
            **numbered("history", list(history)),
            **nested("carried", self.carried.state() if self.carried else {}),
        }

    @classmethod
    def from_state(
        cls, state: State, columns: Columns, settings: FitSettings, rows: Callable[[], StoredRows]
    ) -> Self:
        engine = cls.start(columns, settings)
        method = method_named(settings.method)
        for at, column in enumerate(engine.inputs):
            column.levels = [str(level) for level in state.get(f"levels.{at}", ())]
        engine.rows_learned = int(state["rows_learned"])
        engine.history = [
            Snapshot(int(each["rows"]), each["names"].tolist(), each["inclusion"])
            for each in parts("history", state)
        ]
        engine.explanation = Explanation.from_state(part("explanation", state), engine.inputs)
        if carried := part("carried", state):
            engine.carried = Carried.from_state(carried, method, engine.inputs)
        engine.predictor = predictor_from_state(state, method, engine.inputs) or engine._relearned(rows())
        return engine

    @property
    def _takes_gaps(self) -> bool:
        return method_named(self.settings.method).learner().takes_missing_inputs

    def _has_inputs(self, x: Floats) -> Flags:
        return np.ones(len(x), bool) if self._takes_gaps else np.asarray(~np.isnan(x).any(axis=1))

    def new_learner(self, rows: StoredRows) -> Learner:
        method = method_named(self.settings.method)
        given = _learner_settings(self.settings) | {"timed": rows.times is not None}
        chosen = {name: given[name] for name in method.settings if given.get(name) is not None}
        learner = method.learner()(self.inputs, **chosen)
        half_life = self.settings.half_life
        if self.carried:
            return self.carried.beside(learner, half_life if isinstance(half_life, float) else math.inf)
        return learner

    def _relearned(self, rows: StoredRows) -> Predictor:
        """For a user's own method, if it saves no state."""
        learner = self.new_learner(rows)
        learner.learn(*self.learned(rows))
        return learner.conclude()

    def _number_labels(self, rows: StoredRows, usable: Flags) -> None:
        for column, values in zip(self.inputs, rows.x.T, strict=True):
            if column.categorical:
                column.levels = column.levels if self.carried else []
                column.encode(
                    [rows.levels[column.name][code] for code in _arrivals(values[usable])], learn=True
                )

    def _encoded(self, source: Record | StoredRows) -> Floats:
        """The inputs in the learner's codes, which number only the labels that it has met."""
        x = source.x.copy() if source.levels else source.x
        for column, values in zip(self.inputs, x.T, strict=True):
            if column.categorical:
                present = ~np.isnan(values)
                values[present] = column.encode(source.levels[column.name], learn=False)[
                    values[present].astype(int)
                ]
        return x

    def _new_labels(self, record: Record) -> list[str]:
        notes = []
        for column, values in zip(self.inputs, record.x.T, strict=True):
            if column.categorical:
                labels = np.array([record.levels[column.name][code] for code in _arrivals(values)], str)
                if new := [f"'{label}'" for label in labels[column.encode(labels, learn=False) == UNSEEN]]:
                    notes.append(f"The model has never seen {column.name} = {listed(new, most=5)}.")
        return notes


def _arrivals(values: Floats) -> Ints:
    """The codes among `values`, in the order in which they first appear."""
    codes = values[~np.isnan(values)].astype(int)
    return codes[np.sort(np.unique(codes, return_index=True)[1])]


def _learner_settings(settings: FitSettings) -> dict[str, Any]:
    """The options of `fit` as the learners' keywords. Columns are by now lists of the inputs' own names."""
    given = settings._asdict() | {"forced": settings.always}
    if settings.ensemble:
        from prequential_cli.methods.paper.ensembles import split_families

        given["ensemble"] = list(split_families(settings.ensemble))
    return given
