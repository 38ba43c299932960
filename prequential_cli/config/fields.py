"""The types of config values. Scalars arrive from YAML as text, and are typed here and nowhere else."""

import math
import re
import unicodedata
from collections.abc import Collection, Mapping
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from prequential_cli.errors import InputError, suggestion

_GREEK = {"τ": "tau", "μ": "mu", "ν": "nu", "δ": "delta", "σ": "noise_sd"}
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def word(text: str) -> str:
    """The clean spelling of a key or a choice: 'Mexican Hat' is mexican_hat, and 'τ' is tau."""
    return "_".join(_GREEK.get(part, part) for part in re.split(r"[\s_-]+", text.strip().casefold()))


def shown(value: Any) -> str:
    """A value as an error message quotes it."""
    if isinstance(value, Mapping | list | tuple):
        return "a mapping" if isinstance(value, Mapping) else "a list"
    return "an empty value" if value in ("", None) else f"'{str(value)[:60]}'"


def _decimal(value: Any) -> Decimal:
    text = str(value).strip().replace("−", "-")
    try:
        number = Decimal(text)
    except InvalidOperation:
        hint = " Write a decimal with a point (1.4), or a list in brackets ([1, 4])."
        is_comma = isinstance(value, str) and "," in value
        raise InputError(
            f"a finite number is needed, not {shown(value)}.{hint if is_comma else ''}"
        ) from None
    if not number.is_finite() or math.isinf(number):
        raise InputError(f"a finite number is needed, not {shown(value)}.")
    return number


def number(value: Any) -> float:
    return float(_decimal(value)) + 0.0  # adding zero turns −0 into 0


def whole(value: Any) -> int:
    exact = _decimal(value)
    if exact != exact.to_integral_value():
        raise InputError(f"a whole number is needed, not {shown(value)}.")
    return int(exact)


def flag(value: Any) -> bool:
    if str(value).casefold() not in _TRUTH:
        raise InputError(f"true or false is needed, not {shown(value)}.")
    return _TRUTH[str(value).casefold()]


def text(value: Any) -> str:
    if not isinstance(value, str | int | float) or not str(value).strip():
        raise InputError(f"text is needed, not {shown(value)}.")
    return str(value).strip()


def chosen(value: Any, choices: Collection[str]) -> str:
    """The one of `choices` that `value` spells."""
    spelled = word(text(value))
    if spelled not in choices:
        raise InputError(f"{shown(value)} is not known. {suggestion(spelled, choices)}")
    return spelled


def choice(*choices: str) -> BeforeValidator:
    """Annotates the Literal of the same `choices`, so that it accepts them in any spelling."""
    return BeforeValidator(partial(chosen, choices=choices))


def within(low: float, high: float) -> AfterValidator:
    """Annotates a number with its range. A word such as auto passes."""

    def checked(value: Any) -> Any:
        if isinstance(value, str) or low <= value <= high:
            return value
        ends = (f"{end:,}" if isinstance(end, int) else f"{end:g}" for end in (low, high))
        raise InputError(f"it must be {'positive, ' * (0 < low < 1)}from {' to '.join(ends)}, not {value:g}.")

    return AfterValidator(checked)


class _OrOneAlone:
    """Tells editors that a list's one item may stand without brackets."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        as_list = handler(schema)
        return {"anyOf": [as_list["items"], as_list]}


def _folder_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name)
    if re.search(r"[/\\\x00-\x1f\ud800-\udfff]|^\.|\.\.|^\w:", name) or len(name.encode()) > 200:
        raise InputError(
            f"{shown(name)} cannot name a folder: keep it short, with no /, \\, .. or leading dot."
        )
    return name


Number = Annotated[float, BeforeValidator(number)]
Whole = Annotated[int, BeforeValidator(whole)]
Flag = Annotated[bool, BeforeValidator(flag)]
Text = Annotated[str, BeforeValidator(text)]
Name = Annotated[Text, AfterValidator(_folder_name)]
Value = TypeVar("Value")
OneOrMore = Annotated[
    list[Value],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    _OrOneAlone(),
]


class KeyProblem(InputError):
    """A fault that belongs to one key, so that the message can give that key's line."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Section(BaseModel):
    """A mapping in a config, whose keys may be in any spelling. Field descriptions go into the schema."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _clean_keys(cls, given: Any) -> Any:
        if isinstance(given, cls):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if not isinstance(given, Mapping):
            raise InputError(f"a mapping of {', '.join(known)} is needed, not {shown(given)}.")
        cleaned = {}
        for key, value in given.items():
            spelled = word(str(key))
            if spelled not in known:
                raise KeyProblem(spelled, f"there is no such key. {suggestion(spelled, known)}")
            if spelled in cleaned:
                raise KeyProblem(spelled, "this key is given twice.")
            cleaned[spelled] = value
        return cleaned
