"""A drawing as the bytes of image files."""

import io
import warnings
from pathlib import Path

import matplotlib

from prequential_cli.figures.style import STYLE, Drawing
from prequential_cli.files import CHART_MARK, atomic_file

_UNDATED = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
}  # so that a redraw changes no byte


def rendered(drawing: Drawing, formats: list[str], title: str | None = None) -> dict[str, bytes]:
    """By format. A `title` goes in the metadata."""
    titled = {"Title": title} if title else {}
    files = {}
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = drawing.draw()
        for kind in formats:
            figure.savefig(image := io.BytesIO(), format=kind, metadata=_UNDATED[kind] | titled)
            files[kind] = image.getvalue()
    return files


def save_chart(drawing: Drawing, path: Path) -> None:
    """As one file, in the format that its name gives, and marked so that a later chart may replace it."""
    kind = path.suffix.lower()[1:]
    image = rendered(drawing, [kind], title=CHART_MARK)[kind]
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_file(path.resolve()) as file:
        file.write(image)
