"""Drawing the figures of results folders, and writing them with their HTML pages."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from prequential_cli.errors import InputError, RunError, suggestion
from prequential_cli.figures.rendering import rendered
from prequential_cli.figures.style import Drawing, Page
from prequential_cli.numerics.cores import core_count
from prequential_cli.progress import Progress
from prequential_cli.reports.html import Image, html_page
from prequential_cli.storage.drawn import FIGURES, PAGE, check_figures, results_digest, write_figures
from prequential_cli.storage.folders import KINDS, MANIFEST, MODEL, read_manifest

Axes = tuple[str | None, str | None, str | None]
"""The settings of a study to put along x, in colour and in panels."""


class Written(NamedTuple):
    figures: list[Path]
    pages: list[Path]


def publish(
    results: Path,
    out: Path | None,
    *,
    metric: str,
    formats: Sequence[str],
    jobs: int | None,
    progress: Progress,
    axes: Axes = (None, None, None),
) -> Written:
    """Write figures/ and the page of each results folder at or below `results`."""
    folders = _folders(results)
    sources = [results_digest(folder) for folder in folders]
    pages = [_page(folder, metric, axes) for folder in folders]
    places = [(out or results) / folder.relative_to(results) for folder in folders]
    for place, page in zip(places, pages, strict=True):
        check_figures(place, [PAGE, *(_name(each, kind) for each in page.drawings for kind in formats)])

    drawings = [drawing for page in pages for drawing in page.drawings]
    drawn = _render_all(drawings, list({"png", *formats}), min(core_count(jobs), len(drawings)))
    written = Written([], [])
    for folder, source, page, place in zip(folders, sources, pages, places, strict=True):
        images = []
        files: dict[str, bytes] = {}
        for drawing, by_format in zip(page.drawings, drawn, strict=False):
            images.append(Image(drawing.name, drawing.caption, by_format["png"], drawing.tiles))
            files |= {_name(drawing, kind): by_format[kind] for kind in formats}
            progress(len(written.figures) + len(files), len(drawings) * len(set(formats)))
        if results_digest(folder) != source:
            raise RunError(f"{folder} changed while it was being drawn. Run `plot` again.")
        text = html_page(page.title, page.summary, images, page.settings)
        # A model's figures show its rows, so they are as private as it is.
        write_figures(place, files | {PAGE: text.encode()}, source, like=folder / MODEL)
        written.figures.extend(place / name for name in files)
        written.pages.append(place / PAGE)
    return written


def _name(drawing: Drawing, kind: str) -> str:
    return f"{FIGURES}/{drawing.name}.{kind}"


def _folders(results: Path) -> list[Path]:
    if (results / MANIFEST).exists():
        return [results]
    below = (path.parent for depth in ("*", "*/*") for path in results.glob(f"{depth}/{MANIFEST}"))
    return sorted(below) or [results]


def _page(folder: Path, metric: str, axes: Axes) -> Page:
    kind = read_manifest(folder)["kind"]
    if kind == "study":
        from prequential_cli.figures import study

        return study.page(folder, metric, *axes)
    if any(axes):
        raise InputError(f"--x, --colour and --facet are for studies, but {folder} holds no study.")
    if kind == "lags":
        from prequential_cli.figures import lags

        return lags.page(folder)
    if kind == "fit":
        from prequential_cli.figures import fit

        return fit.page(folder)
    raise InputError(f"{folder} holds results of an unknown kind. {suggestion(str(kind), KINDS)}")


def _render_all(drawings: list[Drawing], formats: list[str], cores: int) -> Iterator[dict[str, bytes]]:
    # Only forked workers pay: they start at once, with matplotlib loaded. Forking is safe on Linux alone.
    if cores < 2 or sys.platform != "linux":
        yield from (rendered(drawing, formats) for drawing in drawings)
        return
    import multiprocessing
    import signal
    from concurrent.futures import ProcessPoolExecutor

    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(cores, context, signal.signal, (signal.SIGINT, signal.SIG_DFL)) as pool:
        yield from pool.map(rendered, drawings, [formats] * len(drawings))
