"""One self-contained HTML page: summary, figures and settings. It has no script, and loads nothing."""

import json
import struct
from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

from prequential_cli.reports.blocks import (
    FigurePlace,
    Heading,
    Headline,
    PageBlock,
    Table,
    printable,
)

_PIXELS_PER_CSS_PIXEL = 1.7
_STYLE = """
body { font: 16px/1.55 system-ui, sans-serif; color: #1c2430; background: white; max-width: 62rem;
  margin: auto; padding: 1.5rem 1rem 3rem; overflow-wrap: break-word }
h1 { font-size: 1.9rem; line-height: 1.2; margin-bottom: .6rem }
h2 { font-size: 1.25rem; margin: 2.6rem 0 .6rem; padding-top: 1rem; border-top: 1px solid #d9dee5;
  break-after: avoid }
p, figcaption { max-width: 48rem; margin: .6rem 0 }
.headline { display: grid; grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr)); gap: .75rem;
  margin: 1.4rem 0 }
.headline div { background: #f1f5f9; border-radius: .5rem; padding: .8rem 1rem; font-size: .85rem;
  line-height: 1.35; color: #4a5565 }
.headline strong { display: block; font-size: 1.6rem; color: #005a8f }
table { border-collapse: collapse; margin: 1rem 0; display: block; overflow-x: auto; font-size: .92rem }
th, td { padding: .28rem .8rem; border-bottom: 1px solid #e6e9ee; text-align: left; vertical-align: top }
th { color: #4a5565; font-weight: 600; border-bottom-color: #9aa4b2; vertical-align: bottom }
td { white-space: pre-wrap } td:first-child, th:first-child { padding-left: 0 }
.number { text-align: right; font-variant-numeric: tabular-nums } td.number { white-space: nowrap }
figure { margin: 1.6rem 0 } img, .tiles svg { max-width: 100%; height: auto; break-inside: avoid }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(18rem, 100%), 1fr)); gap: .5rem }
figcaption { color: #4a5565; font-size: .88rem }
summary { margin-top: 2.6rem; font-weight: 600; cursor: pointer } details td { overflow-wrap: anywhere }
@media (max-width: 36rem) {
  h1 { font-size: 1.5rem } table { font-size: .72rem } th, td { padding: .25rem .2rem }
  th { font-size: .62rem } td.number { white-space: normal }
  td:first-child { overflow-wrap: anywhere; min-width: 6rem }
}
"""


class Image(NamedTuple):
    """A figure as a PNG file, which may be a grid of several `tiles`."""

    name: str
    caption: str
    png: bytes
    tiles: int = 1


def tile_grid(count: int) -> tuple[int, int]:
    """The columns and rows in which an image holds its tiles."""
    columns = 2 if count == 4 else min(count, 3)
    return columns, -(-count // columns)


def html_page(
    title: str, summary: Sequence[PageBlock], images: Sequence[Image], settings: Mapping[str, object]
) -> str:
    figures = {image.name: _figure(image, f"figure-{number}") for number, image in enumerate(images)}
    body = [
        figures.pop(block.name, "") if isinstance(block, FigurePlace) else _block(block) for block in summary
    ]
    setting_rows = [
        [name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)]
        for name, value in settings.items()
    ]
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_text(title)}</title>\n<style>{_STYLE}</style>\n<h1>{_text(title)}</h1>",
        *filter(None, body),
        *([f"<h2>{'More figures' if len(figures) < len(images) else 'Figures'}</h2>"] if figures else []),
        *figures.values(),
        "<details><summary>Settings</summary>",
        _table(Table(["setting", "value"], setting_rows, text_columns=2)),
        "</details>\n</html>\n",
    ]
    return "\n".join(lines)


def _text(text: str) -> str:
    return escape(printable(text))


def _block(block: PageBlock) -> str:
    match block:
        case Table():
            return _table(block)
        case Heading(text):
            return f"<h2>{_text(text)}</h2>"
        case Headline(numbers):
            cards = (f"<div><strong>{_text(value)}</strong>{_text(label)}</div>" for value, label in numbers)
            return f'<div class="headline">{"".join(cards)}</div>'
    return f"<p>{_text(str(block))}</p>" if block else ""


def _figure(image: Image, anchor: str) -> str:
    source = f"data:image/png;base64,{b64encode(image.png).decode()}"
    width, height = struct.unpack(">II", image.png[16:24])  # as the PNG header gives them
    caption = _text(image.caption)
    if image.tiles == 1:
        shown = f'<img alt="{caption}" width="{width / _PIXELS_PER_CSS_PIXEL:.0f}" src="{source}">'
    else:
        columns, rows = tile_grid(image.tiles)
        across = width / columns
        down = height / rows
        views = "".join(
            f'<svg viewBox="{tile % columns * across:g} {tile // columns * down:g} {across:g} {down:g}">'
            f'<use href="#{anchor}"/></svg>'
            for tile in range(image.tiles)
        )
        shown = (
            f'<svg width="0" height="0" style="position: absolute"><defs><image id="{anchor}" '
            f'width="{width}" height="{height}" href="{source}"/></defs></svg>'
            f'<div class="tiles" role="img" aria-label="{caption}">{views}</div>'
        )
    return f"<figure>{shown}<figcaption>{caption}</figcaption></figure>"


def _table(table: Table) -> str:
    def row(tag: str, fields: Sequence[str]) -> str:
        styles = ["" if place < table.text_columns else ' class="number"' for place in range(len(fields))]
        cells = (f"<{tag}{style}>{_text(field)}</{tag}>" for style, field in zip(styles, fields, strict=True))
        return f"<tr>{''.join(cells)}</tr>"

    return "\n".join(
        ["<table>", row("th", table.columns), *(row("td", fields) for fields in table.rows), "</table>"]
    )
