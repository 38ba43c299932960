"""The text of a model's page, for a reader who did not fit it."""

from prequential_cli.jobs.explaining import explained
from prequential_cli.jobs.model import Model
from prequential_cli.reports.blocks import FigurePlace, Heading, Headline, PageBlock
from prequential_cli.reports.explanation import effect_blocks, formula_blocks, matters
from prequential_cli.reports.fit import extras
from prequential_cli.reports.static import own_term_blocks
from prequential_cli.reports.track import BASELINES, Scored, calibration_blocks, scored_tracks, track_blocks
from prequential_cli.words import amount, counted, listed

_LEADING_INPUTS = 3
_SHOWN_ENTRIES = 200


def figure_suffix(place: int) -> str:
    """Of the names of the figures of the target at this place."""
    return f"_{place + 1}" if place else ""


def page_blocks(model: Model) -> list[PageBlock]:
    tracks = scored_tracks(model)
    found = explained(model)
    blocks: list[PageBlock] = [_introduction(model)]
    blocks += [_headline(scored) for scored in tracks if len(scored.weights)]
    blocks.append(Heading("How well it predicts"))
    for place, scored in enumerate(tracks):
        blocks += track_blocks(scored, model.description.method)
        blocks.append(FigurePlace(f"error_over_time{figure_suffix(place)}"))
    if any(scored.groups() for scored in tracks):
        blocks.append(Heading("Whether small and large predictions both hold"))
    for place, scored in enumerate(tracks):
        blocks += [*calibration_blocks(scored), FigurePlace(f"calibration{figure_suffix(place)}")]
    for place, (explanation, subject) in enumerate(found):
        blocks.append(Heading(f"What moves {subject.target}"))
        blocks += [FigurePlace(f"effects{figure_suffix(place)}"), *effect_blocks(explanation, subject.target)]
        blocks.append("These are the model's associations. They need not be causes.")
    for _, subject in found:
        blocks.append(Heading(f"A formula for {subject.target}"))
        blocks += own_term_blocks(model) or formula_blocks(subject, entries=_SHOWN_ENTRIES)
    return [*blocks, Heading("About the model"), *extras(model).blocks(model), FigurePlace("fit")]


def _introduction(model: Model) -> str:
    targets = listed([scored.target for scored in scored_tracks(model)])
    inputs = [own.name for own in model.columns.inputs]
    sources = ["earlier values"] * model.engine.series
    if inputs:
        sources.append(
            listed(inputs) if len(inputs) <= 2 * _LEADING_INPUTS else counted(len(inputs), "input")
        )
    text = (
        f"It predicts {targets} from {' and '.join(sources)}. "
        f"It was fitted to {counted(len(model.rows), 'row')} of {listed(model.description.files, most=3)}, "
        "and every score here is from rows that it had not yet seen."
    )
    for explanation, _ in explained(model)[:1]:
        if len(explanation.effects) > _LEADING_INPUTS:
            leading = [effect.input for effect in explanation.effects if matters(effect)][:_LEADING_INPUTS]
            text += f" What matters most: {listed(leading)}." if leading else ""
    return text


def _headline(scored: Scored) -> Headline:
    """Of the later half of the rows, since the first predictions rest on next to nothing."""
    part = scored.later_half() or scored
    rows = "later half of the rows" if part is not scored else "rows"
    measure, name = ("log_loss", "log loss") if scored.is_binary else ("rmse", "error")
    own = part.scores()[measure]
    numbers = [
        (amount(own, 3), f"{'log loss' if scored.is_binary else 'RMSE'} of {scored.target}, over the {rows}")
    ]
    for baseline, label in BASELINES.items():
        if (rival := part.scores(baseline)[measure]) > 0:
            direction = "less" if own <= rival else "more"
            numbers.append((f"{abs(1 - own / rival):.0%} {direction}", f"{name} than the {label}"))
    if not scored.is_binary:
        numbers.append((f"{part.coverage():.1%}", "of them fell inside their 95% intervals"))
    return Headline(numbers)
