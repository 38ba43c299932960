"""`prequential formula`."""

import sys
from enum import StrEnum
from typing import Annotated

from typer import Option

from prequential_cli.commands.imports import Imports, import_modules
from prequential_cli.commands.options import AsJson
from prequential_cli.commands.table_options import ModelFolder
from prequential_cli.commands.terminal import remark, show, show_json
from prequential_cli.explanation.settings import DEFAULT_TERMS, MOST_TERMS


class Language(StrEnum):
    text = "text"
    python = "python"
    excel = "excel"
    sql = "sql"
    latex = "latex"


def formula(
    model: ModelFolder,
    language: Annotated[Language, Option("--as", case_sensitive=False, help="The language.")] = Language.text,
    terms: Annotated[
        int | None,
        Option(
            min=1,
            max=MOST_TERMS,
            metavar="N",
            help=f"The most terms, with the intercept. [default: those that matter, up to {DEFAULT_TERMS}]",
        ),
    ] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="Which one, if there are several.")] = None,
    imports: Imports = None,
    as_json: AsJson = False,
) -> None:
    """Print a short formula that predicts much as a saved model does."""
    import_modules(imports)
    from prequential_cli.explanation.exports import export, verdict
    from prequential_cli.jobs.explaining import formula_of
    from prequential_cli.reports.explanation import formula_json, terms_json

    subject = formula_of(model, target=target, terms=terms)
    source = export(subject, language.value)
    if as_json:
        show_json(formula_json(subject) | {"terms": terms_json(subject.formula), "text": source})
        return
    if sys.stdout.isatty():
        show([source.rstrip("\n")])
    else:  # a file must hold the names exactly, whatever the locale
        sys.stdout.buffer.write(source.encode())
        sys.stdout.buffer.flush()
    if language is Language.excel:
        remark("Paste this at cell A1, put your rows under the names, and fill the prediction down.")
    if language is not Language.text:
        remark(verdict(subject.formula))
