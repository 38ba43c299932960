"""How well a model predicted rows before it learned them, beside the baselines."""

from typing import Any, NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.calibration import TRACK_LEVEL
from prequential_cli.core.scores import are_probabilities, coverage, log_loss, score
from prequential_cli.jobs.explaining import predicted_name
from prequential_cli.jobs.model import Model, TrackRecord
from prequential_cli.jobs.table import TableEngine
from prequential_cli.reports.blocks import Block, Table
from prequential_cli.words import amount, counted, span

BASELINES = {"linear": "linear model", "running_mean": "running mean"}
LATE_ROWS = 20
"""The later half of a track record is scored apart if it has at least this many rows."""
GROUP_ROWS = 30
"""About the fewest rows of a group by the size of its predictions."""
MOST_GROUPS = 5
_MEASURES = {"log_loss": "log loss", "rmse": "RMSE", "mae": "MAE"}


class Group(NamedTuple):
    """Rows with predictions from `lowest` to `highest`. `error` is the standard error of `actual`."""

    lowest: float
    highest: float
    rows: int
    prediction: float
    actual: float
    error: float
    coverage: float


class Scored(NamedTuple):
    """The rows of one target's track record that have a prediction, and were not set aside as wild."""

    target: str
    track: TrackRecord
    weights: Floats
    is_binary: bool

    def pick(self, which: Any) -> "Scored":
        return self._replace(track=self.track.pick(which), weights=self.weights[which])

    def later_half(self) -> "Scored | None":
        half = len(self.weights) // 2
        return self.pick(slice(half, None)) if half >= LATE_ROWS else None

    def scores(self, predictor: str = "prediction") -> dict[str, float]:
        """Of the model, or of one of the BASELINES."""
        actual = self.track.actual
        prediction = getattr(self.track, predictor)
        found = score(actual, prediction, self.weights)._asdict()
        if self.is_binary:
            # A baseline may predict 0 or less, and one event should not then cost it everything.
            rate = self.mean(actual)
            least = 0.0 if predictor == "prediction" else 0.1 * min(rate, 1 - rate)
            found["log_loss"] = log_loss(actual, np.clip(prediction, least, 1 - least), self.weights)
        return found

    def mean(self, values: Floats) -> float:
        """NaN if none is known, as for the CRPS of rows that an older version predicted."""
        known = ~np.isnan(values)
        return float(np.average(values[known], weights=self.weights[known])) if known.any() else np.nan

    def coverage(self) -> float:
        return coverage(self.track.actual, self.track.lower, self.track.upper)

    def groups(self) -> list[Group]:
        """Of about equal size, from the lowest predictions to the highest."""
        prediction = self.track.prediction
        count = min(len(prediction) // GROUP_ROWS, MOST_GROUPS)
        if count < 2:
            return []
        places = np.searchsorted(np.quantile(prediction, np.arange(1, count) / count), prediction)
        return [self.pick(places == place)._as_group() for place in np.unique(places)]

    def _as_group(self) -> Group:
        actual = self.track.actual
        prediction = self.track.prediction
        residuals = actual - prediction - self.mean(actual - prediction)
        # With no event in a group its residuals show no spread, though chance could have brought one.
        squares = prediction * (1 - prediction) if self.is_binary else residuals**2
        return Group(
            lowest=prediction.min(),
            highest=prediction.max(),
            rows=len(actual),
            prediction=self.mean(prediction),
            actual=self.mean(actual),
            error=np.sqrt(self.weights**2 @ squares) / self.weights.sum(),
            coverage=self.coverage(),
        )


def scored_tracks(model: Model) -> list[Scored]:
    """One for each target."""
    rows = model.rows
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights.copy()
    if isinstance(model.engine, TableEngine):
        weights[model.engine.set_aside(rows)] = 0
    found = []
    for place, target in enumerate(model.columns.targets):
        track = TrackRecord._make(values if values.ndim == 1 else values[:, place] for values in model.track)
        kept = ~np.isnan(track.actual - track.prediction) & (weights > 0)
        track = track.pick(kept)
        is_binary = are_probabilities(track.actual, track.prediction)
        found.append(Scored(predicted_name(target), track, weights[kept], is_binary))
    return found


def track_blocks(scored: Scored, method: str) -> list[Block]:
    if not len(scored.weights):
        return [
            "There are too few rows for a track record, so nothing yet shows how well this model predicts."
        ]
    late = scored.later_half()
    first, second = ("log_loss", "rmse") if scored.is_binary else ("rmse", "mae")
    columns = [(_MEASURES[first], scored, first), (_MEASURES[second], scored, second)]
    if late:
        columns.insert(1, (f"{_MEASURES[first]}, later half", late, first))
    rows = [
        [label, *(amount(part.scores(predictor)[measure]) for _, part, measure in columns)]
        for predictor, label in {"prediction": f"this model ({method})", **BASELINES}.items()
    ]
    blocks: list[Block] = [
        f"Prequential error in {scored.target}, over {counted(len(scored.weights), 'row')}, "
        "each predicted before it was learned:",
        Table(["predictor", *(heading for heading, _, _ in columns)], rows),
    ]
    if scored.is_binary:
        return blocks
    crps = amount(scored.mean(scored.track.crps))
    return [
        *blocks,
        f"The {TRACK_LEVEL:.0%} intervals covered {scored.coverage():.1%} of these rows."
        + (f" CRPS, which scores the whole forecast, was {crps}." if crps else ""),
    ]


def calibration_blocks(scored: Scored) -> list[Block]:
    groups = scored.groups()
    if not groups:
        return []
    columns = ["predictions", "rows", "mean predicted", "mean actual", "inside interval"]
    rows = [
        [
            span(group.lowest, group.highest),
            f"{group.rows:,}",
            amount(group.prediction, 3),
            amount(group.actual, 3),
            f"{group.coverage:.1%}",
        ]
        for group in groups
    ]
    shown = slice(-1 if scored.is_binary else None)
    return [
        "Calibration, by the size of the prediction:",
        Table(columns[shown], [row[shown] for row in rows]),
    ]


def track_json(scored: Scored) -> dict[str, Any]:
    track = scored.track
    whole = {"crps": scored.mean(track.crps), "log_score": scored.mean(track.log_score)}
    return {
        "prequential": scored.scores() | whole | {"coverage": scored.coverage(), "level": TRACK_LEVEL},
        "baselines": {name: scored.scores(name) for name in BASELINES},
        "calibration": [group._asdict() for group in scored.groups()],
    }
