"""How people write numbers, dates and missing values. The patterns suit both `re` and polars."""

import re
from collections.abc import Iterable
from functools import lru_cache

from prequential_cli.tables.options import Decimal

MISSING_TEXT = ("", "NA", "N/A", "#N/A", "?", "NaN", "NULL", "<NA>", "NaT", r"\N")
# These could be real labels, and so are missing only among numbers.
MISSING_NUMBER = (*MISSING_TEXT, "None", "missing", "n.a.", "-nan", "-", "--", "–", "—", ".")

_EXPONENT = r"(?:[eEdD][-+]?[0-9]+)?"
NUMBER: dict[Decimal, str] = {
    "point": rf"[-+]?(?:(?:[1-9][0-9]{{0,2}}(?:[, '’][0-9]{{3}})+|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}",
    "comma": rf"[-+]?(?:(?:[1-9][0-9]{{0,2}}(?:[. '’][0-9]{{3}})+|[0-9]+)(?:,[0-9]+)?|,[0-9]+){_EXPONENT}",
}
# Applied in turn, these bring a number's sign to the front and take off a currency or per cent sign.
NUMBER_TRIMMINGS = (
    ("[−–]", "-", "-"),
    (r"^([-+(]?)[$€£¥] ?", r"\1", "${1}"),
    (r" ?[$€£¥%](\)?)$", r"\1", "${1}"),
    (r"^\((.+)\)$", r"-\1", "-${1}"),
    (r"^([0-9.,' ]+)-$", r"-\1", "-${1}"),
)

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_MONTH_NUMBER = r"(?:1[0-2]|0?[1-9])"
CLOCK = r"[0-9]{1,3}:[0-9]{2}(?::[0-9]{2})?(?:[.,][0-9]+)?(?: ?[AaPp][Mm])?"
DATE = (
    r"(?:[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{4}|[0-9]{2})"
    rf"|[0-9]{{1,2}}\.?[- /]?{_MONTH}[- /,]*[0-9]{{2,4}}|{_MONTH} [0-9]{{1,2}},? [0-9]{{4}}"
    rf"|{_MONTH}[- ][0-9]{{4}}|[0-9]{{4}}[-/M]{_MONTH_NUMBER}|{_MONTH_NUMBER}/[0-9]{{4}}"
    r"|[0-9]{4}[- ]?Q[1-4])"
)
ZONE = r"(?:Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?)"
TIME = rf"(?:{DATE}(?:(?:T|,? +){CLOCK} ?{ZONE}?)?|{CLOCK})"

_MISSING = frozenset(word.casefold() for word in MISSING_NUMBER)


def is_missing(field: str) -> bool:
    return field.casefold() in _MISSING


def is_time(field: str) -> bool:
    return re.fullmatch(TIME, field) is not None


@lru_cache(maxsize=1 << 14)
def marks_that_fit(field: str) -> frozenset[Decimal]:
    """The decimal marks under which `field` is a number."""
    if not re.search("[0-9]", field) or len(field) > 400:
        return frozenset()
    if not field[0].isdigit() or not field[-1].isdigit():
        for pattern, replacement, _ in NUMBER_TRIMMINGS:
            field = re.sub(pattern, replacement, field)
    return frozenset(mark for mark, pattern in NUMBER.items() if re.fullmatch(pattern, field))


def is_value(field: str) -> bool:
    """Whether `field` is a number or a time: the stuff of data rows, and not of headers or prose."""
    return bool(marks_that_fit(field)) or is_time(field)


def evident_mark(fields: Iterable[str]) -> Decimal | None:
    """The decimal mark that some fields need, if none needs the other."""
    needed = {mark for marks in map(marks_that_fit, fields) if len(marks) == 1 for mark in marks}
    return needed.pop() if len(needed) == 1 else None
