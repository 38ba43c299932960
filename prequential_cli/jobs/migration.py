"""Opening a model of format version 1, whose keys were the dotted paths of release 0.1.0's objects.

A table's model predicts exactly as it did. A dynamic model kept all its rows, and is learned again from them.
Either way the rows, the track record and the settings carry over, and nothing on disk changes.
"""

import json
from dataclasses import replace
from typing import Any, cast

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.learner import Predictor
from prequential_cli.core.progressive import Snapshot, Track
from prequential_cli.core.rows import Rows
from prequential_cli.core.state import State, part, parts
from prequential_cli.jobs.carried import Carried, OldPosterior
from prequential_cli.jobs.columns import Columns
from prequential_cli.jobs.engines import engine_class
from prequential_cli.jobs.model import Description, Model
from prequential_cli.jobs.rows import StoredRows
from prequential_cli.jobs.settings import FitSettings
from prequential_cli.jobs.table import TableEngine
from prequential_cli.methods.registry import method_named
from prequential_cli.progress import log, silent

_POSTERIOR_KEYS = {
    "origins": "features.scaling.origins",
    "gains": "features.scaling.gains",
    "offsets": "features.scaling.offsets",
    "terms": "features.terms",
    "inducing_points": "features.bumps.centres",
    "inducing_rates": "features.bumps.rates",
    "centre": "centre",
    "unit": "unit",
    "coefficients": "coefficients",
    "covariance_root": "root",
    "noise_variance": "variance",
    "degrees_of_freedom": "freedom",
    "members": "usage.members",
    "smooth_share": "usage.smooth",
    "probes": "usage.probes",
}
_FIRST_DATE = 1e8  # seconds: version 1 did not record whether its times were dates, and larger ones are


def migrated(arrays: State, *, explained: bool = True) -> Model:
    """The model that these arrays of version 1 hold. Unless `explained`, it is only fit to predict."""
    columns = old_columns(arrays)
    settings = old_settings(arrays, columns)
    description = Description(settings, arrays["description.files"].tolist())
    rows = _rows_without_inputs(arrays, columns)
    track = Track.blank(len(rows))._replace(
        **{key: arrays[f"track.{key}"] for key in ("prediction", "lower", "upper", "running_mean", "linear")}
    )
    if not settings.is_series:
        table = _table_engine(part("engine", arrays), columns, settings, rows, track)
        if explained:
            table.explain(rows)
        return Model(description, columns, rows, track, table)

    log.info("This model is from release 0.1.0, so its rows are being learned again. An `update` saves that.")
    signals = arrays["engine.model.tracker.series.signals"]
    rows = replace(rows, x=signals[:, 1:], starts=arrays["engine.model.tracker.series.starts"], digests=None)
    engine = engine_class("plant").start(columns, settings)
    engine.learn(rows, len(rows), track, silent)
    return Model(description, columns, rows, track, engine, is_relearned=True)


def old_columns(arrays: State) -> Columns:
    saved = part("columns", arrays)

    def values(state: State) -> dict[str, Any]:
        return {key: value.tolist() for key, value in state.items()}

    inputs = [values(each) for each in parts("inputs", saved)]
    return Columns.from_json(values(saved) | {"targets": [values(part("target", saved))], "inputs": inputs})


def old_settings(arrays: State, columns: Columns) -> FitSettings:
    names = {"target": columns.target.name, "inputs": [own.name for own in columns.inputs]}
    return FitSettings.from_json(json.loads(arrays["description.settings"].item()) | names)


def _rows_without_inputs(arrays: State, columns: Columns) -> StoredRows:
    numbers = arrays["track.row"]
    times = arrays["ledger.times"]
    # A file that repeated earlier ones ends where its length says; any other adds all its rows.
    lengths = arrays["ledger.file_lengths"]
    ends = np.cumsum(lengths) if lengths.sum() == len(numbers) else np.maximum.accumulate(lengths)
    files = np.searchsorted(ends[:-1], np.arange(len(numbers)), side="right").astype(np.int32)
    return StoredRows(
        x=np.full((len(numbers), len(columns.inputs)), np.nan),
        y=arrays["track.actual"],
        starts=np.diff(files, prepend=-1) != 0,
        files=files,
        lines=np.zeros(len(numbers), int),
        numbers=numbers,
        times=None if np.isnan(times).all() else times,
        digests=arrays["ledger.digests"],
        levels={own.name: tuple(own.levels) for own in columns.inputs if own.levels is not None},
        dated=bool((np.abs(times) > _FIRST_DATE).any()),
    )


def _table_engine(
    state: State, columns: Columns, settings: FitSettings, rows: StoredRows, track: Track
) -> TableEngine:
    """It also fills in the inputs of the `rows` that were kept."""
    learner = part("learner", state)
    engine = TableEngine.start(columns, settings)
    for column, saved in zip(engine.inputs, parts("inputs", learner), strict=True):
        column.levels = saved["levels"].tolist()
    pending = Rows(
        learner["seen.pending_x"], learner["seen.pending_y"], np.ones(len(learner["seen.pending_y"]))
    )
    finished = int(learner["seen.moments.rows"])
    engine.rows_learned = finished + len(pending.y)
    engine.history = [
        Snapshot(int(each["rows"]), each["names"].tolist(), each["inclusion"])
        for each in parts("snapshots", learner)
    ]
    engine.predictor = _predictor(learner, engine, rows, pending)

    drawn = state["sample.rows"]  # the sample for figures
    samples = [
        (np.arange(len(drawn)) * int(state["sample.stride"]), drawn[:, :-1], drawn[:, -1]),
        (finished + np.arange(len(pending.y)), pending.x, pending.y),
    ]
    if "sample.x" in learner:
        samples.append((learner["sample.numbers"], learner["sample.x"], learner["sample.y"]))
    numbers, x, y = map(np.concatenate, zip(*samples, strict=True))
    numbers, first = np.unique(numbers, return_index=True)
    _restore_inputs(rows, _places(rows, track, numbers, y[first], engine.rows_learned), x[first], engine)
    if lost := engine.rows_learned - len(numbers):
        engine.carried = Carried(engine.predictor, len(numbers), lost, len(rows))
    return engine


def _places(rows: StoredRows, track: Track, numbers: Ints, y: Floats, learned: int) -> Ints:
    """Where the learner's rows of these `numbers` and targets stand among all the rows given.

    Those that it learned are the ones with a prediction, after a few of warm-up that have none.
    """
    predicted = np.flatnonzero(~np.isnan(track.prediction))
    warm_up = learned - len(predicted)
    places = np.append(np.zeros(warm_up, int), predicted)[numbers]
    place = -1
    for at in np.flatnonzero(numbers < warm_up):
        place += 1 + int((rows.y[place + 1 :] == y[at]).argmax())
        places[at] = place
    return places


def _restore_inputs(rows: StoredRows, places: Ints, x: Floats, engine: TableEngine) -> None:
    for column, values in zip(engine.inputs, x.T, strict=True):
        if column.categorical:
            codes = {level: code for code, level in enumerate(rows.levels[column.name])}
            values[:] = np.array([codes[level] for level in column.levels])[values.astype(int)]
    rows.x[places] = x
    cast(np.ndarray, rows.digests)[places] = 0


def _predictor(learner: State, engine: TableEngine, rows: StoredRows, pending: Rows) -> Predictor:
    """The one that release 0.1.0 predicted with, which had learned the `pending` rows too."""
    settings = engine.settings
    ranges = {"low": learner["seen.low"], "high": learner["seen.high"]}
    if settings.method == "adaptive":
        state = {key: learner[f"latest.{old_key}"] for key, old_key in _POSTERIOR_KEYS.items()}
        posterior = OldPosterior.from_state(state | ranges, engine.inputs)
        return posterior.including(pending, float(learner["half_life"])) if len(pending.y) else posterior

    predictor = cast(Any, method_named(settings.method).predictor)()
    if settings.method == "all-subsets":
        final = part("final", learner)
        return cast(Predictor, predictor.from_state(ranges | final | part("moments", final), engine.inputs))
    fresh = cast(Any, engine.new_learner(rows))
    if not (step := part("step", learner)):
        fresh.learn(*pending)
        return cast(Predictor, fresh.conclude())
    stepped = predictor.from_state(ranges | _paper_state(learner, step), engine.inputs)
    return cast(Predictor, fresh.continued(stepped, pending) if len(pending.y) else stepped)


def _paper_state(learner: State, step: State) -> dict[str, Any]:
    """Version 1 kept R of the QR factorisation of [design, y], where the sums are kept now."""
    products = step["triangle"].T @ step["triangle"]
    columns = step["basis"][:, 0]
    variance = float(learner["noise_sd"]) ** 2
    return {
        **{key: step[key] for key in ("coefficients", "inclusion", "covariance")},
        "families": learner["ensemble"],
        "ensemble_size": 20,
        "domain": [learner["domain"]],
        "two_valued": [],
        "steps": step["number"],
        "gram": products[:-1, :-1].copy(),
        "moment": products[-1, :-1].copy(),
        "y_square": products[-1, -1:].copy(),
        "noise_variance": variance,
        "degrees_of_freedom": np.inf,
        "columns": columns,
        "centre": products[0, columns] / products[0, 0],
        "centre_variance": variance / products[0, 0],
    }
