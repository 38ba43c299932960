"""The report of a fitted model: its effects, its track record and its formula, and what its engine adds."""

from collections.abc import Callable
from typing import Any, NamedTuple

from prequential_cli.core.scores import Score, score
from prequential_cli.jobs.explaining import explained
from prequential_cli.jobs.fitting import FitOutcome
from prequential_cli.jobs.model import Model
from prequential_cli.reports import static
from prequential_cli.reports.blocks import Block, Table
from prequential_cli.reports.explanation import effect_blocks, explanation_json, formula_blocks
from prequential_cli.reports.track import calibration_blocks, scored_tracks, track_blocks, track_json
from prequential_cli.storage.model_folder import TRACK
from prequential_cli.words import amount, counted


class Extras(NamedTuple):
    """What a kind of engine adds to the report, in words and as JSON."""

    blocks: Callable[[Model], list[Block]]
    summary: Callable[[Model], dict[str, Any]]


def extras(model: Model) -> Extras:
    if model.engine.kind == "plant":
        from prequential_cli.reports import dynamic

        return Extras(dynamic.blocks, dynamic.summary)
    if model.engine.kind == "series":
        from prequential_cli.reports import series

        return Extras(series.blocks, series.summary)
    return Extras(static.blocks, static.summary)


def fit_blocks(outcome: FitOutcome) -> list[Block]:
    return [*outcome.account, *model_blocks(outcome.model), _saved(outcome)]


def update_blocks(outcome: FitOutcome) -> list[Block]:
    skipped = f"Skipped {counted(outcome.skipped_rows, 'row')} already learned"
    advice = "(give --all-new if they are new observations)"
    if not (outcome.new_rows or outcome.corrected_rows):
        return [*outcome.account, f"{skipped} {advice}. Nothing is new, so {outcome.folder} is unchanged."]
    own = _new_rows_score(outcome)
    predicted = f", predicted with RMSE {amount(own.rmse)}" if own.rows else ""
    news = f"Added {counted(outcome.new_rows, 'new row')}{predicted}."
    skips = [f"{skipped} {advice}."] if outcome.skipped_rows else []
    return [*outcome.account, *skips, news, *model_blocks(outcome.model), _saved(outcome)]


def model_blocks(model: Model) -> list[Block]:
    found = explained(model)
    sections = [effect_blocks(explanation, subject.target) for explanation, subject in found]
    for scored in scored_tracks(model):
        sections.append(track_blocks(scored, model.description.method))
        sections.append(calibration_blocks(scored) if scored.is_binary else [])
    sections += [static.own_term_blocks(model) or formula_blocks(subject) for _, subject in found]
    sections.append(extras(model).blocks(model))
    blocks: list[Block] = []
    for section in filter(None, sections):
        blocks += (
            section if blocks and isinstance(blocks[-1], Table) else ["", *section]
        )  # a table ends in a gap
    return blocks


def fit_json(outcome: FitOutcome) -> dict[str, Any]:
    """With several targets, the keys that concern one are the first's, and `by_target` has them for each."""
    model = outcome.model
    parts = [track_json(scored) for scored in scored_tracks(model)]
    for part, (explanation, subject) in zip(parts, explained(model), strict=False):
        part |= explanation_json(explanation, subject)
    names = [target.name for target in model.columns.targets]
    return {
        "folder": str(outcome.folder),
        "method": model.description.method,
        "target": names[0],
        "inputs": [variable.name for variable in model.columns.inputs],
        "rows": len(model.rows),
        "new_rows": outcome.new_rows,
        "skipped_rows": outcome.skipped_rows,
        "corrected_rows": outcome.corrected_rows,
        "new_rows_rmse": _new_rows_score(outcome).rmse,
        **parts[0],
        **({"by_target": dict(zip(names, parts, strict=True))} if len(names) > 1 else {}),
        **extras(model).summary(model),
        "notes": outcome.account,
    }


def _new_rows_score(outcome: FitOutcome) -> Score:
    added = outcome.model.track.pick(outcome.is_new)
    return score(added.actual, added.prediction)


def _saved(outcome: FitOutcome) -> str:
    return f"Saved the model and {TRACK} in {outcome.folder}. `prequential plot` draws it."
