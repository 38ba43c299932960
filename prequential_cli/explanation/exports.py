"""A formula as a whole program or document, in each of the languages."""

import math
from collections.abc import Callable, Collection
from itertools import zip_longest
from typing import NamedTuple

from prequential_cli.errors import InputError, suggestion
from prequential_cli.explanation.formula import Formula
from prequential_cli.explanation.languages import (
    EXCEL,
    LATEX,
    PYTHON,
    SQL,
    TEXT,
    Writer,
    excel_text,
    latex_text,
    plain_name,
    plain_number,
    sql_name,
)
from prequential_cli.words import counted, span

POOR_ADDED_ERROR = 0.25
"""A formula that adds more than this share to the error is no stand-in for the model."""
NEAR_FIDELITY = 0.999
"""Unless it is this near to a model that has next to no error."""
_CELL_CHARACTERS = 7000  # Excel takes 8,192


class Subject(NamedTuple):
    """A formula, the name of what it predicts, and the positions of the inputs that are dates.

    With `folds_labels`, the model takes "north " for "North", as one that was fitted to a file does.
    """

    formula: Formula
    target: str = "y"
    dates: Collection[int] = ()
    folds_labels: bool = False

    def loose(self) -> list[int]:
        """The inputs whose labels are words that stay apart without their padding and their capitals."""

        def is_loose(levels: list[str]) -> bool:
            has_letters = any(level.lower() != level.upper() for level in levels)
            return has_letters and len(set(map(_fold, levels))) == len(levels)

        used = self.formula.used() if self.folds_labels else []
        return [column for column in used if is_loose(self.formula.inputs[column].levels)]

    def used_dates(self) -> list[int]:
        return [column for column in self.formula.used() if column in self.dates]


def _fold(label: str) -> str:
    return " ".join(label.split()).lower()


def export(subject: Subject, language: str) -> str:
    """The formula as `text`, `python`, `excel`, `sql` or `latex`."""
    if language not in EXPORTS:
        raise InputError(f"a formula cannot be written as '{language}'. {suggestion(language, EXPORTS)}")
    return EXPORTS[language](subject) + "\n"


def verdict(formula: Formula) -> str:
    """How well the formula stands in for the model."""
    error = formula.added_error
    added = (
        "under 0.1%"
        if error < 0.001
        else f"about {error:.{int(error < 0.1)}%}"
        if error < 10
        else "over 1,000%"
    )
    share = "over 99.9%" if formula.fidelity > NEAR_FIDELITY else f"{formula.fidelity:.1%}"
    match = f"It reproduces {share} of the variance of the model's predictions"
    if error > POOR_ADDED_ERROR and formula.fidelity < NEAR_FIDELITY:
        return (
            f"No formula of {counted(len(formula.terms), 'term')} will do for this model. {match}, but on "
            f"unseen rows it adds {added} to the RMSE. Predict with the model itself, or allow more terms."
        )
    return f"{match}, and on unseen rows it adds {added} to the RMSE."


def conventions(subject: Subject) -> list[str]:
    """All that a reader must know beside the terms, in order to compute the formula by hand."""
    formula = subject.formula
    notes = []
    if formula.nodes("level", "missing", "greater"):
        notes.append("A [condition] is 1 where it holds, and otherwise 0.")
    if formula.nodes("level", "table"):
        in_tables = ", and counts as 0 in a table" if formula.nodes("table") else ""
        notes.append(f"A new label matches none of those named{in_tables}.")
    if dates := [plain_name(formula.inputs[column].name) for column in subject.used_dates()]:
        notes.append(f"Dates are in days since 1970-01-01: {', '.join(dates)}.")
    if fills := [f"{plain_name(name)} = {plain_number(fill)}" for name, fill in formula.fills().items()]:
        notes.append(f"A missing number counts as its mean: {', '.join(fills)}.")
    return notes


def table_lines(formula: Formula, *, most: int | None = None) -> list[str]:
    """Each table's entries, or the `most` largest of them."""
    lines = []
    for column, entries in formula.tables().items():
        shown = sorted(entries, key=lambda label: -abs(entries[label]))[:most]
        pairs = ", ".join(f"{TEXT.label(label)}: {plain_number(entries[label])}" for label in sorted(shown))
        rest = f", and {len(entries) - len(shown):,} more" if len(shown) < len(entries) else ""
        lines.append(f"table({plain_name(formula.inputs[column].name)}) is {pairs}{rest}.")
    return lines


def _summands(formula: Formula, writer: Writer) -> list[str]:
    """Each term with its sign. The first has no plus."""
    parts = [
        f"{sign} {writer.summand(tree)}" for sign, tree in (term.signed_tree() for term in formula.terms)
    ]
    return [parts[0].replace("+ ", "", 1) if parts[0][0] == "+" else "-" + parts[0][2:], *parts[1:]]


def _linked(formula: Formula, writer: Writer, total: str) -> str:
    if formula.link == "identity":
        return total
    return writer.language.templates["exp" if formula.link == "log" else "logistic"].format(total)


def _text(subject: Subject) -> str:
    formula = subject.formula
    writer = Writer(TEXT, formula.inputs, [plain_name(known.name) for known in formula.inputs])
    first, *others = _summands(formula, writer)
    lines = [f"    {first}", *(f"  {summand}" for summand in others)]
    width = min(max(map(len, lines)), 70)
    notes = [*table_lines(formula), *conventions(subject), verdict(formula)]
    if not math.isnan(formula.terms[0].lower):
        notes.insert(0, "After each # is the 95% credible interval of the coefficient.")
        lines = [
            f"{line:{width}}  # {span(term.lower, term.upper)}"
            for line, term in zip(lines, formula.terms, strict=True)
        ]
    if formula.link == "logit":
        notes.insert(0, "logistic(s) is 1/(1 + exp(-s)).")
    total = "\n" + "\n".join(lines) + "\n"
    right = f" {_linked(formula, writer, total)}\n" if formula.link != "identity" else total
    return f"{plain_name(subject.target)} ={right}\n" + "\n".join(notes)


_PYTHON_HEAD = '''"""A formula fitted by prequential.

{verdict}
"""

import math

TARGET = {target!r}
INPUTS = {inputs!r}
{tables}

def predict(row: dict) -> float:
    """The prediction for a row, which has each of INPUTS. A missing value is None."""
    total = (
        {total}
    )
    return {linked}


def is_missing(value) -> bool:
    return value is None or value == "" or (isinstance(value, float) and math.isnan(value))


def number(value, usual: float) -> float:
    return usual if is_missing(value) else float(value)


def label(value):
    """The label 3 is the same as 3.0 and as "3"."""
    if is_missing(value):
        return None
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)'''

_PYTHON_FOLD = '''


def fold(value):
    """The label "North" is the same as "north "."""
    return " ".join(str(value).split()).lower() if isinstance(value, str | bool) else value'''

_PYTHON_DAYS = '''


def days(value):
    """Since 1970, from a date or its text in the form 2024-01-31 or 2024-01-31 14:30:00, in UTC."""
    if is_missing(value):
        return None
    text = str(value)
    year, month, day = (int(part) for part in text[:10].split("-"))
    year, month = year - (month < 3), (month + 9) % 12  # from March, so that a leap day comes last
    count = 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + day - 719469
    clock = [float(part) for part in text[11:19].split(":") if part]
    return count + sum(part / size for part, size in zip(clock, (24, 1440, 86400)))'''


def _python(subject: Subject) -> str:
    formula = subject.formula
    names = [f"row[{known.name!r}]" for known in formula.inputs]
    for column in subject.used_dates():
        names[column] = f"days({names[column]})"
    tables = {column: f"TABLE_{place}" for place, column in enumerate(formula.tables(), 1)}
    writer = Writer(PYTHON, formula.inputs, names, tables, subject.loose())
    entries = formula.tables()
    for column in set(entries) & set(writer.loose):
        entries[column] = {_fold(label): entry for label, entry in entries[column].items()}
    head = _PYTHON_HEAD.format(
        verdict=verdict(formula),
        target=subject.target,
        inputs=[formula.inputs[column].name for column in formula.used()],
        tables="".join(f"{tables[column]} = {entries[column]!r}\n" for column in tables),
        total="\n        ".join(_summands(formula, writer)),
        linked=_linked(formula, writer, "total"),
    )
    return head + (_PYTHON_FOLD if writer.loose else "") + (_PYTHON_DAYS if subject.used_dates() else "")


def _sql(subject: Subject) -> str:
    formula = subject.formula
    names = [sql_name(known.name) for known in formula.inputs]
    for column in subject.used_dates():
        names[column] = f"(JULIANDAY({names[column]}) - 2440587.5)"
    tables: dict[int, str] = {}
    writer = Writer(SQL, formula.inputs, names, tables, subject.loose())
    for column, entries in formula.tables().items():
        labels = (writer.compared(column, SQL.label(label)) for label in entries)
        tables[column] = " ".join(map("WHEN {} THEN {!r}".format, labels, entries.values()))
    total = _linked(formula, writer, "\n    " + "\n    ".join(_summands(formula, writer)) + "\n")
    return (
        f"-- A formula fitted by prequential, on a table or view named data.\n-- {verdict(formula)}\n"
        f"SELECT data.*, ({total}) AS prediction\nFROM data;"
    )


def _excel(subject: Subject) -> str:
    """Cells between tabs, to paste at A1: the names, and below them the formula, then any tables."""
    formula = subject.formula
    count = len(formula.inputs)
    names = [f"{_column_letters(column)}2" for column in range(count)]
    for column in subject.used_dates():
        names[column] = f'IF({names[column]} = "", "", {names[column]} - DATE(1970, 1, 1))'
    # Every text is written as a formula that gives it, so that none is taken for a formula or a number.
    columns = [[f"={excel_text(known.name)}"] for known in formula.inputs]
    lookups: list[list[str]] = []
    tables: dict[int, str] = {}
    writer = Writer(EXCEL, formula.inputs, names, tables, subject.loose())
    for column, entries in formula.tables().items():
        labels, values = (_column_letters(count + 2 + len(lookups) + step) for step in (0, 1))
        last = len(entries) + 1
        known_labels = writer.compared(column, f"${labels}$2:${labels}${last}")
        tables[column] = f"{known_labels})*${values}$2:${values}${last}"
        lookups.append([columns[column][0], *(f"={excel_text(label)}" for label in entries)])
        lookups.append(["entry", *map(EXCEL.number, entries.values())])
    sums = [""]
    for summand in _summands(formula, writer):
        if len(sums[-1]) + len(summand) > _CELL_CHARACTERS:
            sums.append("0")
        sums[-1] += f" {summand}"
    # What does not fit one cell goes into more cells, past the tables.
    cells = [f"{_column_letters(count + 2 + len(lookups) + place)}2" for place in range(len(sums) - 1)]
    total = _linked(formula, writer, " + ".join([sums[0].strip(), *cells]))
    columns += [["prediction", f"={total}"], [], *lookups, *(["more terms", f"={more}"] for more in sums[1:])]
    return "\n".join("\t".join(row).rstrip("\t") for row in zip_longest(*columns, fillvalue=""))


def _column_letters(position: int) -> str:
    """A for 0, Z for 25, AA for 26."""
    rest, last = divmod(position, 26)
    return (_column_letters(rest - 1) if rest else "") + chr(ord("A") + last)


def _latex(subject: Subject) -> str:
    formula = subject.formula
    writer = Writer(LATEX, formula.inputs, [latex_text(known.name) for known in formula.inputs])
    left = latex_text(subject.target)
    if formula.link != "identity":
        left = rf"\operatorname{{{formula.link}}}({left})"
    body = " \\\\\n  & {} ".join(_summands(formula, writer))
    notes = (latex_text(note, command="") for note in [*table_lines(formula), *conventions(subject)])
    head = f"% Needs amsmath. {verdict(formula)}"
    return "\n".join([head, r"\begin{align*}", f"{left} = {{}} & {body}", r"\end{align*}", *notes])


EXPORTS: dict[str, Callable[[Subject], str]] = {
    "text": _text,
    "python": _python,
    "excel": _excel,
    "sql": _sql,
    "latex": _latex,
}
