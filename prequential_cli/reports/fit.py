"""The report of a fitted model: its track record and its terms, then what its kind of engine adds."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from prequential_cli.core.calibration import TRACK_LEVEL
from prequential_cli.core.scores import Score, coverage, score
from prequential_cli.jobs.fitting import FitOutcome
from prequential_cli.jobs.model import Model, TrackRecord
from prequential_cli.reports.blocks import Block, Table
from prequential_cli.storage.model_folder import TRACK
from prequential_cli.words import counted

SHOWN_TERMS = 25
LATE_ROWS = 20
"""The later half of a track record is scored apart if it has at least this many rows."""
BASELINES = {"linear": "linear model", "running_mean": "running mean"}


def fit_blocks(outcome: FitOutcome) -> list[Block]:
    return [*outcome.account, *model_blocks(outcome.model), _saved(outcome)]


def update_blocks(outcome: FitOutcome) -> list[Block]:
    skipped = f"Skipped {counted(outcome.skipped_rows, 'row')} already learned"
    advice = "(give --all-new if they are new observations)"
    if not (outcome.new_rows or outcome.corrected_rows):
        return [*outcome.account, f"{skipped} {advice}. Nothing is new, so {outcome.folder} is unchanged."]
    added = _added(outcome)
    own = score(added.actual, added.prediction)
    news = f"Added {counted(outcome.new_rows, 'new row')}" + (
        f", predicted with RMSE {own.rmse:.4g}." if own.rows else "."
    )
    skips = [f"{skipped} {advice}."] if outcome.skipped_rows else []
    return [*outcome.account, *skips, news, *model_blocks(outcome.model), _saved(outcome)]


def model_blocks(model: Model) -> list[Block]:
    return [*_track_blocks(model), *_term_blocks(model), *_extras(model).blocks(model)]


def fit_json(outcome: FitOutcome) -> dict[str, Any]:
    model = outcome.model
    engine: Any = model.engine
    added = _added(outcome)
    scores = _scores(model.track)
    return {
        "folder": str(outcome.folder),
        "method": model.description.method,
        "target": model.columns.target.name,
        "inputs": [variable.name for variable in model.columns.inputs],
        "rows": len(model.track.row),
        "rows_learned": engine.rows_learned,
        "new_rows": outcome.new_rows,
        "skipped_rows": outcome.skipped_rows,
        "corrected_rows": outcome.corrected_rows,
        "new_rows_rmse": score(added.actual, added.prediction).rmse,
        "prequential": scores["prediction"]._asdict()
        | {"coverage": _coverage(model.track), "level": TRACK_LEVEL},
        "baselines": {name: scores[name]._asdict() for name in BASELINES},
        "noise_sd": _noise_sd(engine),
        "terms": [term._asdict() for term in _terms(engine)],
        **_extras(model).summary(model),
        "notes": outcome.account,
    }


class _Extras(NamedTuple):
    """What a kind of engine adds to the report, in words and as JSON."""

    blocks: Callable[[Model], list[Block]]
    summary: Callable[[Model], dict[str, Any]]


def _extras(model: Model) -> _Extras:
    if model.engine.kind == "plant":
        from prequential_cli.reports import dynamic

        return _Extras(dynamic.blocks, dynamic.summary)
    from prequential_cli.reports import static

    return _Extras(static.blocks, static.summary)


def _added(outcome: FitOutcome) -> TrackRecord:
    return outcome.model.track.pick(outcome.is_new)


def _terms(engine: Any) -> list[Any]:
    return list(engine.predictor.terms() or engine.explanation.formula.named_terms())


def _noise_sd(engine: Any) -> float:
    predictor = engine.predictor
    source = predictor.findings() if hasattr(predictor, "findings") else predictor
    return getattr(source, "noise_sd", np.nan)


def _scores(track: TrackRecord) -> dict[str, Score]:
    return {name: score(track.actual, getattr(track, name)) for name in ("prediction", *BASELINES)}


def _coverage(track: TrackRecord) -> float:
    return coverage(track.actual, track.lower, track.upper)


def _track_blocks(model: Model) -> list[Block]:
    track = model.track
    scored = np.flatnonzero(~np.isnan(track.actual - track.prediction))
    if not scored.size:
        return [
            "",
            "There are too few rows for a track record, so nothing yet shows how well this model predicts.",
        ]
    parts = {"RMSE": _scores(track)}
    if len(scored) >= 2 * LATE_ROWS:
        parts["RMSE, later half"] = _scores(track.since(scored[len(scored) // 2]))
    labels = {"prediction": f"this model ({model.description.method})", **BASELINES}
    rows = [
        [label, *(f"{scores[name].rmse:.4g}" for scores in parts.values()), f"{parts['RMSE'][name].mae:.4g}"]
        for name, label in labels.items()
    ]
    return [
        "",
        f"Prequential error in {model.columns.target.name}, over {counted(len(scored), 'row')}, "
        "each predicted before it was learned:",
        Table(["predictor", *parts, "MAE"], rows),
        f"The {TRACK_LEVEL:.0%} intervals covered {_coverage(track):.1%} of these rows.",
    ]


def _term_blocks(model: Model) -> list[Block]:
    engine: Any = model.engine
    terms = _terms(engine)
    rows = [[term.name, f"{term.coefficient:.6g}", f"{term.inclusion:.3f}"] for term in terms[:SHOWN_TERMS]]
    hidden, unused = len(terms) - len(rows), len(model.track.row) - engine.rows_learned
    source = counted(engine.rows_learned, "row") + (f" ({unused:,} more were incomplete)" if unused else "")
    return [
        "",
        f"The model, from {source}, with noise SD {_noise_sd(engine):.4g}:",
        Table(["term", "coefficient", "inclusion"], rows),
        *([f"--json lists {counted(hidden, 'less probable term')} too."] if hidden else []),
    ]


def _saved(outcome: FitOutcome) -> str:
    return f"Saved the model and {TRACK} in {outcome.folder}. `prequential plot` draws it."
