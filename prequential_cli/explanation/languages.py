"""Writing an expression tree in a language. Names and labels are always quoted by that language's rules."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from prequential_cli.core.inputs import Input
from prequential_cli.explanation.expression import LEAVES, Node

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
# For each operator written between or before its operands: how tightly it binds, and how tightly they must.
_BINDING = {
    "add": (_SUM, (_SUM, _PRODUCT)),
    "subtract": (_SUM, (_SUM, _PRODUCT)),
    "negate": (_SUM, (_POWER,)),
    "multiply": (_PRODUCT, (_PRODUCT, _POWER)),
    "divide": (_PRODUCT, (_PRODUCT, _POWER)),
    "power": (_POWER, (_ATOM, _ATOM)),
}
_ARITHMETIC = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "negate": "-{}",
    "multiply": "{}*{}",
    "divide": "{}/{}",
}
_CONTROLS = re.compile(r"([\x00-\x1f\x7f-\x9f])")


class Language(NamedTuple):
    """`templates` has one for each operator. Those of the leaves take `name`, `fill`, `label` and `input`.

    `fold` takes the padding and the capitals off a label.
    """

    templates: Mapping[str, str]
    number: Callable[[float], str]
    label: Callable[[str], str]
    brackets: str = "({})"
    fold: str = "{}"


class Writer(NamedTuple):
    """`names` are the inputs as the language refers to them, and `tables` their tables, by input.

    The labels of the `loose` inputs match whatever their padding and letter case.
    """

    language: Language
    inputs: Sequence[Input]
    names: Sequence[str]
    tables: Mapping[int, str] = {}
    loose: Collection[int] = ()

    def write(self, node: Node, binding: int = _SUM) -> str:
        language = self.language
        operator, *operands = node
        own = _ATOM
        if operator == "number":
            text = language.number(operands[0])
        elif operator in LEAVES:
            text = self._leaf(node)
        else:
            own, needs = _BINDING.get(operator, (_ATOM, (_SUM,) * len(operands)))
            text = language.templates[operator].format(*map(self.write, operands, needs))
        return language.brackets.format(text) if own < binding else text

    def summand(self, node: Node) -> str:
        """Fit to follow a sign."""
        return self.write(node, _PRODUCT)

    def compared(self, column: int, label: str) -> str:
        """An expression for a label of this input, in the form in which it is compared."""
        return self.language.fold.format(label) if column in self.loose else label

    def _leaf(self, node: Node) -> str:
        operator, column = node[:2]
        known = self.inputs[column]
        fields = {"name": self.compared(column, self.names[column]), "table": self.tables.get(column)}
        if operator == "value":
            fields["fill"] = self.language.number(node[2])
        elif operator == "level":
            fields["label"] = self.compared(column, self.language.label(known.levels[node[2]]))
        elif operator == "missing" and known.categorical:
            operator = "unlabelled"
        return self.language.templates[operator].format_map(fields)


def plain_number(value: float) -> str:
    """The shortest digits that give the number back."""
    return repr(value).removesuffix(".0")


def plain_name(name: str) -> str:
    """In backticks, unless it is one word, perhaps with a lag."""
    is_word = re.fullmatch(r"[^\W\d][\w.]*(\[t(-\d+)?\])?", name)
    return name if is_word else "`" + _visible(name).replace("`", "``") + "`"


def _plain_label(label: str) -> str:
    return label if re.fullmatch(r"[\w.+-]+( [\w.+-]+)*", label) else repr(label)


def _visible(text: str) -> str:
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)


def sql_name(name: str) -> str:
    """Qualified, since SQLite would take an unknown name in bare double quotes for a string."""
    return 'data."' + name.replace('"', '""') + '"'


def _sql_label(label: str) -> str:
    return "'" + label.replace("'", "''") + "'"


def excel_text(text: str) -> str:
    """A control character would end a pasted cell, and a literal may have only 255 characters."""
    parts = []
    for piece in filter(None, _CONTROLS.split(text)):
        if _CONTROLS.match(piece):
            parts.append(f"CHAR({ord(piece)})")
        else:
            parts += ['"' + part.replace('"', '""') + '"' for part in re.findall(".{1,120}", piece)]
    return "&".join(parts) or '""'


_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def latex_text(text: str, *, command: str = r"\text") -> str:
    return command + "{" + _visible(text).translate(_LATEX_ESCAPES) + "}"


def _latex_number(value: float) -> str:
    digits, _, exponent = plain_number(value).partition("e")
    return rf"({digits} \times 10^{{{int(exponent)}}})" if exponent else digits


def _functions(template: str, **names: str) -> dict[str, str]:
    return {name: template.replace("F", names.get(name, name)) for name in ("log", "exp", "cos", "tanh")}


_CAPITALS = _functions("F({})", log="LN", exp="EXP", cos="COS", tanh="TANH") | {
    "abs": "ABS({})",
    "power": "POWER({}, {})",  # in a spreadsheet, -a^2 would be (-a)^2
}

TEXT = Language(
    _ARITHMETIC
    | _functions("F({})")
    | {
        "power": "{}^{}",
        "greater": "[{} > {}]",
        "max": "max({}, {})",
        "abs": "|{}|",
        "logistic": "logistic({})",
        "value": "{name}",
        "missing": "[{name} is missing]",
        "unlabelled": "[{name} is missing]",
        "level": "[{name} = {label}]",
        "table": "table({name})",
    },
    plain_number,
    _plain_label,
)

PYTHON = Language(
    _ARITHMETIC
    | _functions("math.F({})")
    | {
        "multiply": "{} * {}",
        "divide": "{} / {}",
        "power": "{} ** {}",
        "greater": "({} > {})",
        "max": "max({}, {})",
        "abs": "abs({})",
        "logistic": "1 / (1 + math.exp(min(-({}), 700)))",
        "value": "number({name}, {fill})",
        "missing": "is_missing({name})",
        "unlabelled": "is_missing({name})",
        "level": "(label({name}) == {label})",
        "table": "{table}.get(label({name}), 0.0)",
    },
    repr,
    repr,
    fold="fold({})",
)

SQL = Language(
    _ARITHMETIC
    | _CAPITALS
    | {
        "multiply": "{} * {}",
        "divide": "{} / {}",
        "greater": "CASE WHEN {} > {} THEN 1 ELSE 0 END",
        "max": "CASE WHEN {0} > {1} THEN {0} ELSE {1} END",
        "logistic": "0.5 + 0.5 * TANH(({}) / 2)",  # EXP could overflow
        "value": "COALESCE({name}, {fill})",
        "missing": "CASE WHEN {name} IS NULL THEN 1 ELSE 0 END",
        "unlabelled": "CASE WHEN {name} IS NULL THEN 1 ELSE 0 END",
        "level": "CASE WHEN CAST({name} AS TEXT) = {label} THEN 1 ELSE 0 END",
        "table": "CASE CAST({name} AS TEXT) {table} ELSE 0 END",
    },
    repr,  # always with a point or an exponent, so that no division is of integers
    _sql_label,
    fold="LOWER(TRIM({}))",
)

EXCEL = Language(
    _ARITHMETIC
    | _CAPITALS
    | {
        "greater": "IF({} > {}, 1, 0)",
        "max": "MAX({}, {})",
        "logistic": "1/(1 + EXP(MIN(-({}), 700)))",
        "value": 'IF({name} = "", {fill}, {name} + 0)',
        "missing": 'IF({name} = "", 1, 0)',
        "unlabelled": 'IF({name} = "", 1, 0)',
        "level": "IF(EXACT({name}, {label}), 1, 0)",  # = would ignore case
        "table": "SUMPRODUCT(EXACT({name}, {table})",
    },
    lambda value: plain_number(value).upper(),
    excel_text,
    fold="LOWER(TRIM({}))",
)

LATEX = Language(
    _ARITHMETIC
    | _functions(r"\F\left({}\right)")
    | {
        "multiply": r"{} \cdot {}",
        "power": "{{{}}}^{{{}}}",
        "greater": r"\left[{} > {}\right]",
        "max": r"\max\left({}, {}\right)",
        "abs": r"\left|{}\right|",
        "value": "{name}",
        "missing": r"\left[{name}\text{{ is missing}}\right]",
        "unlabelled": r"\left[{name}\text{{ is missing}}\right]",
        "level": r"\left[{name} = {label}\right]",
        "table": r"\operatorname{{table}}\left({name}\right)",
    },
    _latex_number,
    latex_text,
    r"\left({}\right)",
)
