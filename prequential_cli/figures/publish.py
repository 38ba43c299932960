"""Drawing the figures of results folders, and writing them with their HTML pages."""

import io
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib

from prequential_cli.errors import InputError, suggestion
from prequential_cli.figures.style import STYLE, Drawing, Page
from prequential_cli.files import KINDS, MANIFEST, atomic_file, read_manifest, refuse_file, write_text
from prequential_cli.numerics.cores import core_count
from prequential_cli.progress import Progress
from prequential_cli.reports.html import html_page

PAGE = "report.html"
_UNDATED = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
}  # so that a redraw changes no byte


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
) -> Written:
    """Write figures/ and the page of each results folder at or below `results`."""
    if out:
        refuse_file(out)
    pages = {
        (out or results) / folder.relative_to(results): _page(folder, metric) for folder in _folders(results)
    }
    drawings = [drawing for page in pages.values() for drawing in page.drawings]
    rendered = _render_all(drawings, list({"png", *formats}), min(core_count(jobs), len(drawings)))
    written = Written([], [])
    for folder, page in pages.items():
        images = []
        (folder / "figures").mkdir(parents=True, exist_ok=True)
        for drawing, files in zip(page.drawings, rendered, strict=False):
            images.append((drawing.caption, files["png"]))
            for kind in dict.fromkeys(formats):
                written.figures.append(folder / "figures" / f"{drawing.name}.{kind}")
                with atomic_file(written.figures[-1], durable=False) as file:
                    file.write(files[kind])
            progress(len(written.figures), len(drawings) * len(set(formats)))
        written.pages.append(folder / PAGE)
        write_text(folder / PAGE, html_page(page.title, page.summary, images, page.settings))
    return written


def _folders(results: Path) -> list[Path]:
    if (results / MANIFEST).exists():
        return [results]
    below = (path.parent for depth in ("*", "*/*") for path in results.glob(f"{depth}/{MANIFEST}"))
    return sorted(below) or [results]


def _page(folder: Path, metric: str) -> Page:
    kind = read_manifest(folder)["kind"]
    if kind == "study":
        from prequential_cli.figures import study

        return study.page(folder, metric=metric)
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
        yield from (_render(drawing, formats) for drawing in drawings)
        return
    import multiprocessing
    import signal
    from concurrent.futures import ProcessPoolExecutor

    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(cores, context, signal.signal, (signal.SIGINT, signal.SIG_DFL)) as pool:
        yield from pool.map(_render, drawings, [formats] * len(drawings))


def _render(drawing: Drawing, formats: list[str]) -> dict[str, bytes]:
    files = {}
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = drawing.draw()
        for kind in formats:
            figure.savefig(image := io.BytesIO(), format=kind, metadata=_UNDATED[kind])
            files[kind] = image.getvalue()
    return files
