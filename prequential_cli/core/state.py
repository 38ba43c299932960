"""A predictor's saved state: arrays that need no pickle, under keys that the model format documents."""

from collections.abc import Mapping
from typing import Any

State = Mapping[str, Any]
"""Each value is an array, or anything that `numpy.asarray` turns into one of numbers or text."""


def nested(prefix: str, state: State) -> dict[str, Any]:
    """`state` with `prefix.` before each key."""
    return {f"{prefix}.{key}": value for key, value in state.items()}


def part(prefix: str, state: State) -> dict[str, Any]:
    """What `nested` put under `prefix`."""
    return {key.removeprefix(f"{prefix}."): state[key] for key in state if key.startswith(f"{prefix}.")}


def numbered(prefix: str, states: list[State]) -> dict[str, Any]:
    """Several states, under `prefix.0`, `prefix.1`, …"""
    return {
        key: value
        for at, state in enumerate(states)
        for key, value in nested(f"{prefix}.{at}", state).items()
    }


def parts(prefix: str, state: State) -> list[dict[str, Any]]:
    """What `numbered` put under `prefix`."""
    found: list[dict[str, Any]] = []
    while each := part(f"{prefix}.{len(found)}", state):
        found.append(each)
    return found
