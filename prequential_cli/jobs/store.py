"""A model as the arrays of format version 2, and back. docs/model-format.md lists the keys."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.progressive import Track
from prequential_cli.core.state import State, nested, part
from prequential_cli.errors import InputError
from prequential_cli.jobs.columns import Columns
from prequential_cli.jobs.engine import Engine
from prequential_cli.jobs.engines import engine_class
from prequential_cli.jobs.model import Description, Model
from prequential_cli.jobs.rows import ARRAYS, StoredRows
from prequential_cli.jobs.settings import FitSettings
from prequential_cli.methods.registry import METHODS
from prequential_cli.storage.model_folder import Saved, opened

TRACK_KEYS = ("prediction", "lower", "upper", "running_mean", "linear", "crps", "log_score")


def to_saved(model: Model) -> Saved:
    description = {
        "engine": model.engine.kind,
        "settings": model.settings(),
        "files": model.description.files,
        "columns": model.columns.to_json(),
        "dated": model.rows.dated,
    }
    arrays = {
        "description": json.dumps(description),
        **({"id_labels": model.rows.id_labels} if model.rows.id_labels else {}),
        **nested("rows", model.rows.arrays()),
        **nested("track", dict(zip(TRACK_KEYS, model.predicted, strict=True))),
        **nested("engine", model.engine.state()),
    }
    return Saved(
        arrays, _track_table(model.rows.numbers, model.rows.y, arrays, model.columns), model.settings()
    )


def load(folder: Path) -> Model:
    with opened(folder) as arrays:
        if "description" not in arrays:
            from prequential_cli.jobs.migration import migrated

            return migrated(arrays)
        facts = _facts(arrays)
        columns = Columns.from_json(facts["columns"])
        rows = _rows(arrays, facts)
        return Model(
            description=Description(FitSettings.from_json(facts["settings"]), facts["files"]),
            columns=columns,
            rows=rows,
            predicted=Track._make(arrays[f"track.{key}"] for key in TRACK_KEYS),
            engine=_engine(arrays, facts, lambda: rows),
        )


def load_for_prediction(folder: Path) -> tuple[Columns, Engine]:
    """Without the track record, and without the rows unless the engine needs them."""
    with opened(folder) as arrays:
        if "description" not in arrays:
            from prequential_cli.jobs.migration import migrated

            model = migrated(arrays, explained=False)
            return model.columns, model.engine
        facts = _facts(arrays)
        return Columns.from_json(facts["columns"]), _engine(
            arrays, facts, cache(lambda: _rows(arrays, facts))
        )


def outline(folder: Path, *, before_update: bool = False) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The columns of a model's prequential.csv, and its settings. It needs no method to be imported."""
    with opened(folder, before_update=before_update) as arrays:
        if "description" in arrays:
            facts = _facts(arrays)
            columns = Columns.from_json(facts["columns"])
            return _track_table(arrays["rows.numbers"], arrays["rows.y"], arrays, columns), facts["settings"]
        from prequential_cli.jobs.migration import old_columns, old_settings

        columns = old_columns(arrays)
        table = _track_table(arrays["track.row"], arrays["track.actual"], arrays, columns)
        return table, old_settings(arrays, columns).to_json()


def _facts(arrays: State) -> dict[str, Any]:
    return dict(json.loads(arrays["description"].item()))


def _rows(arrays: State, facts: Mapping[str, Any]) -> StoredRows:
    inputs = Columns.from_json(facts["columns"]).inputs
    return StoredRows(
        **{name: arrays[f"rows.{name}"] for name in ARRAYS if f"rows.{name}" in arrays},
        levels={own.name: tuple(own.levels) for own in inputs if own.levels is not None},
        id_labels=tuple(arrays["id_labels"].tolist()) if "id_labels" in arrays else (),
        dated=facts["dated"],
    )


def _engine(arrays: State, facts: Mapping[str, Any], rows: Any) -> Engine:
    settings = FitSettings.from_json(facts["settings"])
    if settings.method not in METHODS:
        raise InputError(
            f"The model was fitted by the method '{settings.method}', which is not built in. "
            "Give --import with the module that registers it, as for `fit`."
        )
    columns = Columns.from_json(facts["columns"])
    return engine_class(facts["engine"]).from_state(part("engine", arrays), columns, settings, rows)


def _track_table(numbers: Ints, actual: Floats, arrays: State, columns: Columns) -> dict[str, np.ndarray]:
    """With several targets, each has its four columns, with its name after theirs."""
    order = np.argsort(numbers, kind="stable")
    values = {"actual": actual} | {key: arrays[f"track.{key}"] for key in ("prediction", "lower", "upper")}
    if actual.ndim == 1:
        return {"row": numbers[order]} | {key: column[order] for key, column in values.items()}
    return {"row": numbers[order]} | {
        f"{key}_{own.name}": column[order, at]
        for at, own in enumerate(columns.targets)
        for key, column in values.items()
    }
