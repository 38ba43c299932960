"""Data frames of pandas or polars as the matrices that learners take. Neither library is imported here."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np

from prequential_cli.arrays import Flags, Floats, gappy_floats
from prequential_cli.core.dates import in_seconds
from prequential_cli.core.inputs import Input
from prequential_cli.core.rows import evenly_spread
from prequential_cli.errors import InputError
from prequential_cli.tables.spelling import is_missing
from prequential_cli.words import listed

_ISO_DATE = r"\d{4}-\d\d-\d\d"
_MEASURED = re.compile(rf"\s*-?\d*\.\d+([eE][-+]?\d+)?\s*|{_ISO_DATE}([T ].*)?")
_SAMPLE = 200
_FEWEST_MEASURED = 20  # different values: fewer may be codes, such as 1.1 and 1.2


def is_frame(table: object) -> bool:
    """Whether this is a data frame, and not an array or a list."""
    return hasattr(table, "columns") and hasattr(table, "dtypes")


def inputs_of(frame: Any) -> list[Input]:
    """An input for each column. A categorical type is categorical, and so is text but for measurements."""
    return [Input(name, categorical=_holds_labels(column)) for name, column in _columns(frame)]


def to_matrix(frame: Any, inputs: Sequence[Input], *, learn: bool = False) -> Floats:
    """The values of these inputs: labels as codes, times in seconds, and NaN for what is missing.

    Parameters
    ----------
    frame : a pandas or polars data frame
        Its columns are matched by name, and others are ignored. If it has no names, they go by position.
    inputs : sequence of Input
    learn : bool
        Whether new labels become levels of `inputs`. Otherwise their code is `UNSEEN`.

    Examples
    --------
    >>> import polars as pl
    >>> inputs = [Input("size"), Input("site", categorical=True)]
    >>> frame = pl.DataFrame({"site": ["b", None, "a"], "size": [2.5, 3, None]}, strict=False)
    >>> to_matrix(frame, inputs, learn=True).tolist()
    [[2.5, 0.0], [3.0, nan], [nan, 1.0]]
    """
    columns = _matched(frame, [known.name for known in inputs])
    x = np.full((len(frame), len(inputs)), np.nan)
    # Numbers come first, so that a fault among them leaves no new level behind.
    for values, column, known in zip(x.T, columns, inputs, strict=True):
        if not known.categorical:
            values[:] = numbers_of(column, known.name)
    for values, column, known in zip(x.T, columns, inputs, strict=True):
        if known.categorical:
            present = ~_is_missing(column)
            labels = [_label(value) for value, kept in zip(column.to_list(), present, strict=True) if kept]
            values[present] = known.encode(labels, learn=learn)
    return x


def numbers_of(column: Any, name: str) -> Floats:
    """A column as numbers. Dates are seconds since 1970 in UTC, whatever their unit, zone or type."""
    if str(column.dtype).startswith("period"):
        column = column.dt.to_timestamp()
    if getattr(column.dtype, "tz", None):
        column = column.dt.tz_convert(None)
    values = column.to_numpy()
    if values.dtype.kind in "Mm":
        return in_seconds(values)
    present = ~_is_missing(column)
    numbers = np.full(len(values), np.nan)
    try:
        is_plain = values.dtype.kind != "O"
        numbers[present] = values[present] if is_plain else [_number(value) for value in values[present]]
    except (TypeError, ValueError) as error:
        raise InputError(f"the input '{name}' must hold numbers or dates: {error}") from None
    if np.isinf(numbers).any():
        raise InputError(f"the input '{name}' contains infinity.")
    return numbers


def as_numbers(array: Any) -> Any:
    """An array with any dates as `numbers_of` gives them, and NaN where masked. Anything else is kept."""
    if isinstance(array, np.ma.MaskedArray) and array.dtype.kind in "biuf":
        return gappy_floats(array)
    values = np.asarray(array) if isinstance(array, list) else array
    kind = values.dtype.kind if isinstance(values, np.ndarray) else ""
    if kind == "O" and any(isinstance(value, date | np.datetime64) for value in values.flat):
        return np.vectorize(_number, otypes=[float])(values)
    return in_seconds(values) if kind in ("M", "m") else array


def _columns(frame: Any) -> list[tuple[str, Any]]:
    columns = [column for _, column in frame.items()] if hasattr(frame, "items") else frame.get_columns()
    if all(isinstance(name, str) for name in frame.columns):
        return list(zip(frame.columns, columns, strict=True))
    return [(f"x{position}", column) for position, column in enumerate(columns)]


def _matched(frame: Any, names: list[str]) -> list[Any]:
    columns = _columns(frame)
    has_names = all(isinstance(name, str) for name in frame.columns)
    needs_names = names != [f"x{position}" for position in range(len(names))]
    by_name = dict(columns)
    if len(by_name) < len(columns):
        raise InputError("two columns of the data frame have the same name.")
    if has_names and all(name in by_name for name in names):
        return [by_name[name] for name in names]
    if len(columns) == len(names) and not (has_names and needs_names):
        return list(by_name.values())
    lacking = [name for name in names if name not in by_name] or names
    raise InputError(f"the model takes {listed(lacking)}, but the data frame has {listed(list(by_name))}.")


def _is_missing(column: Any) -> Flags:
    if hasattr(column, "isna"):
        return column.isna().to_numpy()
    return (column.fill_nan(None) if column.dtype.is_float() else column).is_null().to_numpy()


def _holds_labels(column: Any) -> bool:
    if str(column.dtype).lower().startswith(("categor", "enum", "dictionary")):
        return True
    values = column.to_numpy()
    if values.dtype.kind not in "OU" or not any(isinstance(value, str) for value in values):
        return False
    # One stray word, or a reader told nothing, leaves measurements or dates as text.
    distinct = set(map(str, values[evenly_spread(len(values), _SAMPLE)]))
    measured = sum(_MEASURED.fullmatch(text) is not None for text in distinct)
    return measured < max(_FEWEST_MEASURED, len(distinct) / 2, min(len(values), _SAMPLE) / 4)


def _number(value: Any) -> float:
    if value is None or value != value:  # NaT, like NaN, is unequal to itself
        return np.nan
    if isinstance(value, str) and is_missing(value):
        return np.nan
    if isinstance(value, str) and re.match(_ISO_DATE, value):
        value = datetime.fromisoformat(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(in_seconds(np.array(value)))
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return float(value)


def _label(value: object) -> str:
    """The category 1 stays the same when a frame turns it into 1.0."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
