"""Nested records as a flat dict of plain arrays, and back, so that a learner is saved without pickle."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

Arrays = dict[str, np.ndarray]


def to_arrays(value: Any, path: str = "") -> Arrays:
    """Each array, number and text in dataclasses, named tuples and lists, keyed by its dotted path."""
    if value is None:
        return {}
    if isinstance(value, list):
        if all(isinstance(item, str) for item in value):
            return {path: np.array(value, dtype=str)}
        parts = {str(position): item for position, item in enumerate(value)} | {"length": len(value)}
    elif is_dataclass(value) or hasattr(value, "_fields"):
        kind: type = type(value)
        parts = {name: getattr(value, name) for name in _members(kind)}
    else:
        return {path: np.array(value)}
    prefix = f"{path}." if path else ""
    return {
        key: array for name, part in parts.items() for key, array in to_arrays(part, prefix + name).items()
    }


def from_arrays(kind: Any, arrays: Mapping[str, np.ndarray], path: str = "") -> Any:
    """The value of type `kind` that `to_arrays` flattened. Raises KeyError if a part is missing."""
    prefix = f"{path}." if path else ""
    if isinstance(kind, UnionType):
        present = any(key == path or key.startswith(prefix) for key in arrays)
        return from_arrays(get_args(kind)[0], arrays, path) if present else None
    if get_origin(kind) is list:
        if path in arrays:
            return arrays[path].tolist()
        length = int(arrays[prefix + "length"])
        return [from_arrays(get_args(kind)[0], arrays, f"{prefix}{position}") for position in range(length)]
    if get_origin(kind) is tuple:
        return tuple(arrays[path].tolist())
    if kind in (int, float, bool, str):
        return kind(arrays[path].item())
    if is_dataclass(kind) or hasattr(kind, "_fields"):
        members = _members(kind).items()
        return kind(**{name: from_arrays(member, arrays, prefix + name) for name, member in members})
    return np.array(arrays[path])


@cache
def _members(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    names = [field.name for field in fields(kind) if field.init] if is_dataclass(kind) else kind._fields
    return {name: hints[name] for name in names}
