"""The page of a fitted model: what was predicted and how well, calibration, effects and the formula."""

from pathlib import Path

from prequential_cli.figures import static
from prequential_cli.figures.effects import effects_drawing
from prequential_cli.figures.style import Drawing, Page
from prequential_cli.figures.track import history_drawings, track_drawings
from prequential_cli.jobs import store
from prequential_cli.jobs.explaining import explained
from prequential_cli.jobs.model import Model
from prequential_cli.reports.model_page import figure_suffix, page_blocks
from prequential_cli.reports.track import scored_tracks
from prequential_cli.words import listed


def page(folder: Path) -> Page:
    model = store.load(folder)
    drawings = _engine_drawings(model)
    for place, (explanation, subject) in enumerate(explained(model)):
        drawings += effects_drawing(
            explanation.effects, subject.target, name=f"effects{figure_suffix(place)}"
        )
    for place, scored in enumerate(scored_tracks(model)):
        drawings += track_drawings(scored, figure_suffix(place))
    drawings += history_drawings(getattr(model.engine, "history", []))
    settings = {"data": listed(model.description.files), **model.settings()}
    title = f"A model of {listed([target.name for target in model.columns.targets])}"
    return Page(title, settings, page_blocks(model), drawings)


def _engine_drawings(model: Model) -> list[Drawing]:
    if model.engine.kind == "plant":
        from prequential_cli.figures import dynamic

        return dynamic.drawings(model)
    if model.engine.kind == "series":
        from prequential_cli.figures import series

        return series.drawings(model)
    return static.drawings(model)
