"""Arithmetic expressions from configs. They are parsed and walked here, and never run as Python."""

import ast
import math
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from prequential_cli.errors import InputError, suggestion

MAX_LENGTH = 2000
MAX_DEPTH = 100
MAX_POWER = 1000

_CONSTANTS = {"pi": math.pi, "e": math.e}
_SPELLINGS = str.maketrans({"^": "**", "π": "pi", "−": "-", "×": "*", "·": "*", "\n": " "})
_OPERATORS = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "power",
    ast.Mod: "mod",
    ast.UAdd: "positive",
    ast.USub: "negative",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
}
_UNARY = "sin cos tan arcsin arccos arctan sinh cosh tanh exp log log2 log10 sqrt abs sign floor ceil sinc"
# The name in an expression: NumPy's name, and the number of arguments.
FUNCTIONS = {name: (name, 1) for name in _UNARY.split()} | {
    "asin": ("arcsin", 1),
    "acos": ("arccos", 1),
    "atan": ("arctan", 1),
    "ln": ("log", 1),
    "min": ("minimum", 2),
    "max": ("maximum", 2),
    "where": ("where", 3),
}

# A checked expression is a tree of a number, a variable's name, a _Lagged or a _Call.
_Node = Any


@dataclass(frozen=True)
class _Lagged:
    signal: str
    lag: int


@dataclass(frozen=True)
class _Call:
    function: str
    arguments: tuple[_Node, ...]


@dataclass(frozen=True)
class Expression:
    """A checked expression. `lags` has a (signal, lag) pair for each term such as y[t-1]."""

    text: str
    variables: frozenset[str]  # those that it uses
    lags: frozenset[tuple[str, int]]
    _root: _Node

    def evaluate(self, **values: Any) -> Any:
        """The value, NaN or infinite where it is undefined. y[t-1] indexes `y` with `t` − 1."""
        import numpy as np  # not at the top: checking a config must not wait for it

        with np.errstate(all="ignore"):
            return self._value(self._root, values, np)

    def _value(self, node: _Node, values: Mapping[str, Any], np: Any) -> Any:
        if isinstance(node, _Lagged):
            return values[node.signal][values["t"] - node.lag]
        if not isinstance(node, _Call):
            return values[node] if isinstance(node, str) else node
        arguments = [self._value(argument, values, np) for argument in node.arguments]
        if node.function == "power" and not _varies(node.arguments[1]) and abs(arguments[1]) > MAX_POWER:
            raise InputError(f"the expression '{self.text}' has a power beyond the limit of {MAX_POWER}.")
        return np.asarray(getattr(np, node.function)(*arguments), dtype=float)


def _varies(node: _Node) -> bool:
    return any(map(_varies, node.arguments)) if isinstance(node, _Call) else not isinstance(node, float)


def parse(text: str, variables: Collection[str] = (), lagged: Collection[str] = ()) -> Expression:
    """Check `text`, which may use `variables`, and each `lagged` signal as y[t-1] or y(t-1).

    Examples
    --------
    >>> float(parse("2^x + 1", ["x"]).evaluate(x=3.0))
    9.0
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"an expression has {len(text)} characters, and the limit is {MAX_LENGTH}.")
    checker = _Checker({name: name for name in variables} | _CONSTANTS, lagged)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.lower().translate(_SPELLINGS).strip(), mode="eval")
        root = checker.check(tree.body, depth=1)
    except InputError as error:
        raise InputError(f"the expression '{text[:80]}' is refused: {error}") from None
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
        raise InputError(
            f"the expression '{text[:80]}' is not plain arithmetic within {MAX_DEPTH} levels of nesting. "
            "Check its brackets, and write a product as 2*x."
        ) from None
    return Expression(text, frozenset(checker.used & set(variables)), frozenset(checker.lags), root)


class _Checker:
    """Turns Python's syntax tree into ours, and refuses all that is not arithmetic."""

    def __init__(self, names: Mapping[str, _Node], lagged: Collection[str]) -> None:
        self.names = names
        self.lagged = lagged
        self.used: set[str] = set()
        self.lags: set[tuple[str, int]] = set()

    def check(self, node: ast.expr, depth: int) -> _Node:
        def call(function: str, *arguments: ast.expr) -> _Call:
            return _Call(function, tuple(self.check(argument, depth + 1) for argument in arguments))

        if depth > MAX_DEPTH:
            raise InputError(f"it is nested deeper than the limit of {MAX_DEPTH}.")
        match node:
            case ast.Constant(int() | float() as number) if not isinstance(number, bool):
                return float(number)
            case ast.Name(name) if name in self.names:
                self.used.add(name)
                return self.names[name]
            case ast.Name(name):
                known = [*self.names, *(f"{signal}[t-1]" for signal in self.lagged)]
                raise InputError(f"'{name}' is not known. {suggestion(name, known)}")
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return call(_OPERATORS[type(sign)], operand)
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if (
                type(sign) in _OPERATORS
            ):
                return call(_OPERATORS[type(sign)], left, right)
            case ast.Subscript(ast.Name(name), when) | ast.Call(ast.Name(name), [when], []) if (
                name in self.lagged
            ):
                return self._lagged(name, when)
            case ast.Call(ast.Name(name), arguments, []):
                return call(_function(name, len(arguments)), *arguments)
        raise InputError(
            "only numbers, variables, arithmetic, comparisons and the listed functions are allowed."
        )

    def _lagged(self, signal: str, when: ast.expr) -> _Lagged:
        match when:
            case ast.Name("t"):
                lag = 0
            case ast.BinOp(ast.Name("t"), ast.Sub(), ast.Constant(int() as lag)):
                pass
            case _:
                raise InputError(f"write a past value as {signal}[t-1], with a whole number of steps.")
        self.lags.add((signal, lag))
        return _Lagged(signal, lag)


def _function(name: str, argument_count: int) -> str:
    if name not in FUNCTIONS:
        raise InputError(f"'{name}' is not a function. {suggestion(name, FUNCTIONS)}")
    numpy_name, wanted = FUNCTIONS[name]
    if argument_count != wanted:
        raise InputError(f"{name} takes {wanted} argument(s), not {argument_count}.")
    return numpy_name
