"""How people write numbers, dates and missing values. The patterns suit both `re` and polars."""

import re
import unicodedata
from functools import lru_cache

from prequential_cli.tables.options import Decimal

MISSING_LABEL = r"|N/A|n/a|#N/A|\?|NaN|nan|NULL|null|<NA>|NaT|\\N"
MISSING = rf"(?i:{MISSING_LABEL}|NA|None|missing|n\.a\.|-nan|-|--|–|—|\.|\*+)"  # could be labels elsewhere
# Marks of width and direction, and the byte-order marks of files that were joined.
INVISIBLE = "[\u200b\u200e\u200f\u202a-\u202e\ufeff]"

_EXPONENT = r"(?:[eEdD][-+]?[0-9]+)?"
_GROUPED = r"[1-9][0-9]{0,2}(?:[, '’][0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # or as in India
NUMBER: dict[Decimal, str] = {
    "point": rf"[-+]?(?:(?:{_GROUPED}|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}",
    "comma": rf"[-+]?(?:(?:[1-9][0-9]{{0,2}}(?:[. '’][0-9]{{3}})+|[0-9]+)(?:,[0-9]+)?|,[0-9]+){_EXPONENT}",
}
CURRENCIES = r"(?:US|[ACR])?\$|[€£¥₠-⃀฿]|CHF|EUR|USD|GBP|kr\.?|zł|Kč"
# Applied in turn, these take off what keeps a spreadsheet's cell as text, bring the sign to the front,
# and take off a currency or per cent sign.
NUMBER_TRIMMINGS = (
    ("^'", ""),
    ('^="(.*)"$', r"\1"),
    ("[−–]", "-"),
    (rf"^([-+(]?)(?:{CURRENCIES}) ?", r"\1"),
    (rf" ?(?:{CURRENCIES}|%)(\)?)$", r"\1"),
    (r"^\((.+)\)$", r"-\1"),
    (r"^([0-9.,' ]+)-$", r"-\1"),
)

# Enough to tell a row from a header. Times are read in `times`, which knows more spellings.
CLOCK = r"\d{1,6}:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[ap]m)?"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?\.?[- /]?{MONTH}[- /,]*\d{{2,4}}|{MONTH} \d\d?,? \d{{4}}"
    rf"|{MONTH}[- ]\d{{4}}|\d{{4}}(?:[-/m]|[- ]?[qw])\d\d?|\d\d?/\d{{4}}|\d+ days?"
)
_AT = rf"(?:t|,? +){CLOCK} ?[a-z]*(?:[-+]\d\d(?::?\d\d)?)?"
_TIME = rf"(?i)(?:[a-z]{{3,6}}(?:day)?, )?(?:{_DATE})(?:{_AT})?|[a-z]{{3}} {MONTH} \d+{_AT} \d+|{CLOCK}"


def tidy(text: str) -> str:
    """Without padding, and otherwise as it looks: m² stays m²."""
    visible = text if text.isascii() else re.sub(INVISIBLE, "", unicodedata.normalize("NFC", text))
    return " ".join(visible.split())


def plain(text: str) -> str:
    """The form in which text is compared and read: m² is m2, and wide digits are digits."""
    return tidy(unicodedata.normalize("NFKC", text))


def folded(text: str) -> str:
    return plain(text).casefold()


@lru_cache(maxsize=1 << 14)
def is_missing(field: str) -> bool:
    return re.fullmatch(MISSING, plain(field)) is not None


@lru_cache(maxsize=1 << 14)
def marks_that_fit(field: str) -> frozenset[Decimal]:
    """The decimal marks under which `field` is a number."""
    field = plain(field)
    if not re.search("[0-9]", field) or len(field) > 400:
        return frozenset()
    for pattern, replacement in () if field[0].isdigit() and field[-1].isdigit() else NUMBER_TRIMMINGS:
        field = re.sub(pattern, replacement, field)
    return frozenset(mark for mark, pattern in NUMBER.items() if re.fullmatch(pattern, field))


@lru_cache(maxsize=1 << 14)
def is_value(field: str) -> bool:
    """Whether `field` is a number or a time: the stuff of data rows, and not of headers or prose."""
    return bool(marks_that_fit(field) or re.fullmatch(_TIME, plain(field)))
