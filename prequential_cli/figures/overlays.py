"""Several cells on shared axes: one setting along x, one in colour, and the rest in panels."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from prequential_cli.config.fields import word
from prequential_cli.errors import InputError, suggestion
from prequential_cli.figures import curves
from prequential_cli.figures.style import COLOURS
from prequential_cli.reports.labels import SYMBOLS, describe, setting_text, shown_settings, varying
from prequential_cli.studies.cell_results import CellResults
from prequential_cli.studies.results import StudyResults
from prequential_cli.words import shortened

_COLOURS = (*COLOURS, "black")
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "osD^"
_ALONG_A_RUN = ("step", "n")
_LOG_SPAN = 50  # a setting whose values span this factor gets a logarithmic axis


class View(NamedTuple):
    """What `plot` was asked to show of a study."""

    metric: str = "pmse"
    x: str | None = None
    colour: str | None = None
    facet: str | None = None

    def checked(self, results: StudyResults) -> "View":
        """With each axis under its true name."""
        has_taus = any(len(cell.taus) > 1 for cell in results.cells)
        axes = [*dict.fromkeys(["method", "target", *results.axes]), *["tau"] * has_taus]
        chosen = {}
        for option in ("x", "colour", "facet"):
            if given := getattr(self, option):
                names = {word(name): name for name in (*axes, *_ALONG_A_RUN * (option == "x"))}
                if word(given) not in names:
                    raise InputError(
                        f"--{option}: the study has no axis '{given}'. {suggestion(given, names.values())}"
                    )
                chosen[option] = names[word(given)]
        if len(set(chosen.values())) < len(chosen):
            raise InputError("--x, --colour and --facet must name different axes.")
        return self._replace(**chosen)


class Panel(NamedTuple):
    """Panels that have the same `scale` share their y axis."""

    title: str
    draw: Callable[[Axes], None]
    scale: Any = None


class Point(NamedTuple):
    """A cell at one τ."""

    cell: CellResults
    position: int
    settings: dict[str, Any]


class Line(NamedTuple):
    points: list[Point]  # one, if x runs along a run
    label: str
    number: int  # the same in every panel


class Facet(NamedTuple):
    title: str
    lines: list[Line]

    @property
    def target(self) -> tuple[str, ...]:
        return tuple(sorted({point.settings["target"] for line in self.lines for point in line.points}))


def facets(
    results: StudyResults, x: str, view: View, keep: Callable[[CellResults], Any] = bool
) -> list[Facet]:
    """A cell that lacks a panel's setting, as a method with no ensemble does, is in each of those panels."""
    view = view._replace(
        colour=None if view.colour == x else view.colour, facet=None if view.facet == x else view.facet
    )
    points = _points(results, (x, view.colour, view.facet), keep)
    free = [
        axis
        for axis in varying([point.settings for point in points])
        if axis not in (x, view.colour, view.facet)
    ]
    colours = [view.colour] if view.colour else _default_colour(points, free)
    rest = [axis for axis in free if axis not in colours]
    colours, panels = (colours + rest, [view.facet]) if view.facet else (colours, rest)

    def values(point: Point, axes: Sequence[str]) -> tuple[Any, ...]:
        return tuple(point.settings.get(axis) for axis in axes)

    def is_within(partial_key: tuple[Any, ...], key: tuple[Any, ...]) -> bool:
        return all(mine is None or mine == theirs for mine, theirs in zip(partial_key, key, strict=True))

    keys = list(dict.fromkeys(values(point, panels) for point in points))
    keys = [key for key in keys if not any(key != other and is_within(key, other) for other in keys)]
    numbers = {
        key: number for number, key in enumerate(dict.fromkeys(values(each, colours) for each in points))
    }
    found = []
    for key in keys:
        lines: dict[tuple[Any, ...], list[Point]] = {}
        for point in points:
            if is_within(values(point, panels), key):
                lines.setdefault(values(point, colours), []).append(point)
        labelled = [
            Line(
                members,
                shortened(describe(members[0].settings, colours) or members[0].settings["method"], 48),
                numbers[colour],
            )
            for colour, members in lines.items()
        ]
        found.append(Facet(describe(dict(zip(panels, key, strict=True)), panels), labelled))
    return found


def _points(
    results: StudyResults, named: tuple[str | None, ...], keep: Callable[[CellResults], Any]
) -> list[Point]:
    """After a sweep each cell stands at its best τ, unless τ is `named` as an axis."""
    points = []
    for cell, settings in shown_settings(results, named).items():
        has_every_tau = "tau" in named or not results.is_sweep
        for position in (
            (range(max(len(cell.taus), 1)) if has_every_tau else [cell.choice.best]) if keep(cell) else ()
        ):
            points.append(
                Point(cell, position, settings | {"tau": cell.tau(position) if has_every_tau else None})
            )
    return points


def _default_colour(points: list[Point], free: list[str]) -> list[str]:
    """The method, or else the setting with the most values that colours can tell apart."""
    if "method" in free:
        return ["method"]
    counts = {axis: len({point.settings.get(axis) for point in points}) for axis in free if axis != "target"}
    able = [axis for axis, count in counts.items() if count <= len(_COLOURS)] or list(counts)
    return [max(able, key=counts.__getitem__)] if able else []


def panels_of(found: Sequence[Facet], x: str, *metrics: str) -> list[Panel]:
    """A panel for each facet in which something depends on x, under each of the `metrics` in turn."""
    return [
        Panel(facet.title, partial(_draw, lines=facet.lines, x=x, metric=metric), (facet.target, metric))
        for metric in metrics
        for facet in found
        if x in _ALONG_A_RUN or any(line.points[0].settings.get(x) is not None for line in facet.lines)
    ]


def style_of(line: Line) -> dict[str, Any]:
    cycle, place = divmod(line.number, len(_COLOURS))
    return {"color": _COLOURS[place], "linestyle": _DASHES[cycle % len(_DASHES)], "label": line.label}


def _draw(axes: Axes, *, lines: list[Line], x: str, metric: str) -> None:
    levels = list(dict.fromkeys(point.settings.get(x) for line in lines for point in line.points))
    levels = [level for level in levels if level is not None]
    is_numeric = all(isinstance(level, int | float) and not isinstance(level, bool) for level in levels)
    for place, line in enumerate(lines):
        cell, position, settings = line.points[0]
        if x in _ALONG_A_RUN:
            along = curves.steps_of(cell) * (cell.settings["batch_size"] if x == "n" else 1)
            curves.error_curve(axes, along, cell, metric, np.s_[position, :], **style_of(line))
            continue
        mean, error, failures = _final(line.points, metric)
        if settings.get(x) is None:  # it does not depend on x
            axes.axhline(mean[0], **style_of(line))
        elif is_numeric:
            along = np.array([point.settings[x] for point in line.points], dtype=float)
            order = along.argsort()
            curves.band(
                axes, along[order], mean[order], error[order], failures[order], metric, **style_of(line)
            )
        else:
            shift = 0.6 * ((place + 0.5) / len(lines) - 0.5)
            along = np.array([levels.index(point.settings[x]) + shift for point in line.points])
            style: dict[str, Any] = style_of(line) | {
                "linestyle": "",
                "marker": _MARKERS[line.number // len(_COLOURS) % len(_MARKERS)],
            }
            axes.errorbar(along, mean, curves.Z_95 * error, linewidth=1, **style)
            curves.mark_failures(axes, along, mean, failures)
    cells = [point.cell for line in lines for point in line.points]
    curves.finish_error_axes(axes, cells, metric, against=x)
    if x not in (*_ALONG_A_RUN, "tau"):
        label_setting(axes, x, levels, is_numeric=is_numeric)


def _final(points: list[Point], metric: str) -> np.ndarray:
    names = metric, f"{metric}_se", "failures"
    return np.array([[point.cell.statistics[name][point.position, -1] for point in points] for name in names])


def label_setting(axes: Axes, setting: str, levels: list[Any], *, is_numeric: bool) -> None:
    axes.set_xlabel(shortened(SYMBOLS.get(setting, setting)))
    if not is_numeric:
        texts = [shortened(setting_text(level), 24) for level in levels]
        is_crowded = len(texts) * max(map(len, texts)) > 36
        axes.set_xticks(
            range(len(levels)), texts, rotation=35 * is_crowded, ha="right" if is_crowded else "center"
        )
        axes.set_xlim(-0.5, len(levels) - 0.5)
    elif (positive := [level for level in levels if level > 0]) and max(positive) >= _LOG_SPAN * min(
        positive
    ):
        axes.set_xscale("symlog", linthresh=min(positive), linscale=0.5)
        axes.set_xlim(min(levels), max(levels))
        axes.xaxis.set_major_formatter("{x:g}")
    elif len(levels) <= 6:
        axes.set_xticks(levels, map(setting_text, levels))


def parts_against(axes: Axes, *, line: Line, x: str) -> None:
    """The final error, bias² and variance of one method, against a numeric setting."""
    points = sorted(line.points, key=lambda point: point.settings[x])
    along = np.array([point.settings[x] for point in points], dtype=float)
    for part in ("pmse", "bias2", "variance"):
        mean, error, failures = _final(points, part)
        curves.band(axes, along, mean, error, failures, part, **curves.PART_STYLES[part])
    curves.finish_parts(axes, [point.cell for point in points], against=x)
    label_setting(axes, x, along.tolist(), is_numeric=True)


def mean_fits(axes: Axes, *, lines: list[Line]) -> None:
    for line in lines:
        cell, position, _ = line.points[0]
        axes.plot(cell.example_curves()[0], cell.mean_curves[position], **style_of(line))
    curves.finish_fits(axes, lines[0].points[0].cell)
