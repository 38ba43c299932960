"""One self-contained HTML page: summary, figures and settings. It has no script, and loads nothing."""

import json
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape

from prequential_cli.reports.blocks import Block, Table, printable

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 62rem; margin: auto; padding: 1rem }
table { border-collapse: collapse; margin: 1rem 0; display: block; overflow-x: auto }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; text-align: left; overflow-wrap: anywhere }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
figure { margin: 2rem 0 } img { max-width: 100%; zoom: .6 } figcaption { color: #555 }
"""


def html_page(
    title: str, summary: Sequence[Block], figures: Iterable[tuple[str, bytes]], settings: Mapping[str, object]
) -> str:
    """`figures` are captions with their PNG images."""
    setting_rows = [
        [name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)]
        for name, value in settings.items()
    ]
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_text(title)}</title>\n<style>{_STYLE}</style>\n<h1>{_text(title)}</h1>",
        *(_table(block) if isinstance(block, Table) else f"<p>{_text(block)}</p>" for block in summary),
        "<h2>Figures</h2>",
        *(
            f'<figure><img alt="{_text(caption)}" src="data:image/png;base64,{b64encode(image).decode()}">'
            f"<figcaption>{_text(caption)}</figcaption></figure>"
            for caption, image in figures
        ),
        "<h2>Settings</h2>",
        _table(Table(["setting", "value"], setting_rows, text_columns=2)),
        "</html>\n",
    ]
    return "\n".join(lines)


def _text(text: str) -> str:
    return escape(printable(text))


def _table(table: Table) -> str:
    def row(tag: str, fields: Sequence[str]) -> str:
        styles = ["" if place < table.text_columns else ' class="number"' for place in range(len(fields))]
        cells = (f"<{tag}{style}>{_text(field)}</{tag}>" for style, field in zip(styles, fields, strict=True))
        return f"<tr>{''.join(cells)}</tr>"

    return "\n".join(
        ["<table>", row("th", table.columns), *(row("td", fields) for fields in table.rows), "</table>"]
    )
