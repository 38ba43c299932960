"""A drawing as the bytes of image files."""

import io
import warnings

import matplotlib

from prequential_cli.figures.style import STYLE, Drawing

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
