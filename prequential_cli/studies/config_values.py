"""The kinds of value in a study's config, and how each is read."""

import re
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator

from prequential_cli.config.fields import (
    KeyProblem,
    Number,
    OneOrMore,
    Section,
    Text,
    Value,
    Whole,
    chosen,
    number,
    shown,
    text,
    within,
    word,
)
from prequential_cli.errors import InputError, suggestion
from prequential_cli.methods.registry import METHODS
from prequential_cli.numerics.expressions import parse
from prequential_cli.studies.targets import MAX_INPUTS, TARGETS, parse_in_inputs

MAX_TAUS = 10_001
ORACLE = "oracle"
"""The method that predicts with the true distribution. It learns nothing, and so is in no registry."""

DESIGNS = ("uniform", "normal", "skewed", "grid", "sorted")
_NOISES = ("normal", "t3", "laplace", "lognormal", "contaminated", "poisson", "bernoulli")
_STRATEGIES = {"1": 1, "2": 2, "3": 3, "small": 1, "medium": 2, "large": 3, "all": "all"}


def read_by(read: Any, *, editors_accept: Any) -> PlainValidator:
    return PlainValidator(read, json_schema_input_type=editors_accept)


Constant = Annotated[
    float, read_by(lambda given: number(parse(text(given)).evaluate()), editors_accept=float | str)
]


def _domain(given: Any) -> Any:
    is_one_pair = isinstance(given, list | tuple) and not any(isinstance(end, list | tuple) for end in given)
    return [given] if is_one_pair else given


class OwnTarget(Section):
    """A target function of your own, or a named one with other inputs."""

    expression: Annotated[Text, AfterValidator(lambda given: parse_in_inputs(given).text)] | None = Field(
        None, description="f in x, or in x1, x2, ...; t runs from 0 to 1 over a run."
    )
    domain: (
        Annotated[
            list[list[Constant]],
            BeforeValidator(_domain, json_schema_input_type=list[float | str] | list[list[float | str]]),
        ]
        | None
    ) = Field(None, description="The lower and upper end of x, such as [0, 2*pi]; or a pair for each input.")
    inputs: Annotated[Whole, within(1, MAX_INPUTS)] | None = Field(
        None, description="How many; those that the expression does not use are idle."
    )
    name: Text | None = Field(None, description="What tables and figures call it.")

    def completed(self) -> dict[str, Any]:
        """With its expression, its name, and a pair of ends for each input."""
        if self.expression is None and self.name is None:
            raise KeyProblem("expression", "a value is needed, and none is given.")
        named = None if self.expression else TARGETS[target_spelled(str(self.name))]
        expression = named.expression if named else str(self.expression)
        domain = self.domain or [list(pair) for pair in dict.fromkeys(named.domain if named else ())]
        if not domain:
            raise KeyProblem("domain", "a value is needed, and none is given.")
        if any(len(pair) != 2 or not -1e50 < pair[0] < pair[1] < 1e50 for pair in domain):
            raise KeyProblem("domain", "two numbers within ±1e50 are needed, the lower first: [0, 2*pi].")
        used = max((int(name[1:] or 1) for name in parse_in_inputs(expression).variables - {"t"}), default=1)
        inputs = self.inputs or max(used, len(domain), len(named.domain) if named else 1)
        if inputs < used:
            raise KeyProblem("inputs", f"the expression uses x{used}, so it needs at least {used}.")
        if len(domain) not in (1, inputs):
            raise KeyProblem("domain", f"give one pair of ends, or one for each of the {inputs} inputs.")
        return {
            "name": self.name or expression,
            "expression": expression,
            "domain": (domain * inputs)[:inputs],
        }


class OwnEnsemble(Section):
    """Families of your own."""

    expression: OneOrMore[Text] = Field(
        min_length=1, description="Element j, in j, x and v, or in x1, x2, ...; a list is their union."
    )
    name: Text | None = Field(None, description="What tables and figures call it.")


class OwnSystem(Section):
    """A dynamic system, driven by white input that is uniform on [-1, 1]."""

    expression: Text = Field(description="y[t], in y[t-k] and u[t-k].")
    name: Text | None = Field(None, description="What tables and figures call it.")


class TauRange(Section):
    """Evenly spaced values, both ends included."""

    start: Number = 0.0
    stop: Number = 2.0
    step: Annotated[Number, within(1e-12, 100.0)] = 0.05

    def values(self) -> list[float]:
        start, stop, step = (Decimal(str(value)) for value in (self.start, self.stop, self.step))
        if not 0 <= (stop - start) / step < MAX_TAUS:
            raise InputError(f"start, stop and step must give from 1 to {MAX_TAUS:,} ascending values.")
        values = [float(start + index * step) for index in range(int((stop - start) / step) + 1)]
        return values if self.stop - values[-1] < 1e-9 * self.step else [*values, self.stop]


def target_spelled(spelling: str) -> str:
    name = re.sub(r"_(?=\d)", "", word(spelling))
    if name not in TARGETS:
        own = "Your own is written {expression: ..., domain: [a, b]}."
        raise InputError(f"{shown(spelling)} is not known. {suggestion(name, TARGETS)} {own}")
    return name


def method_spelled(spelling: Any) -> str:
    names = {word(name): name for name in (*METHODS, ORACLE)}
    return names[chosen(spelling, names)]


def _target(given: Any) -> Any:
    """A name is checked later, since with `data` it is a column's."""
    return OwnTarget.model_validate(given).completed() if isinstance(given, dict) else text(given)


def _ensemble(given: Any) -> Any:
    return OwnEnsemble.model_validate(given).model_dump() if isinstance(given, dict) else text(given)


def _system(given: Any) -> Any:
    system = OwnSystem.model_validate(given if isinstance(given, dict) else {"expression": given})
    lags = parse(system.expression, lagged=("y", "u")).lags
    if not lags or ("y", 0) in lags:
        raise InputError("a system gives y[t] from earlier values, such as 0.5*y[t-1] + u[t-1].")
    return {"name": system.name or system.expression, "expression": system.expression}


def _method(given: Any) -> Any:
    if callable(given) or hasattr(given, "fit"):  # only Python can give one
        return given
    if not isinstance(given, dict):
        return method_spelled(given)
    entry = given | {key: text(given[key]) for key in ("name",) if key in given}
    if "regressor" in entry:
        if "method" in entry:
            raise InputError("an entry has a `method` or a `regressor`, not both.")
        is_object = callable(entry["regressor"]) or hasattr(entry["regressor"], "fit")
        return entry if is_object else entry | {"regressor": text(entry["regressor"])}
    if not entry.keys() & {"method", "name"}:
        raise InputError("an entry needs a `method` or a `regressor`, as in {regressor: Ridge, alpha: 2}.")
    return entry | {"method": method_spelled(entry.get("method", entry.get("name")))}


def _as_plain_data(given: Any) -> Any:
    """A method for the manifest, where an object of Python's can only be named."""
    if isinstance(given, dict):
        return {key: _as_plain_data(value) for key, value in given.items()}
    if isinstance(given, list | tuple):
        return list(map(_as_plain_data, given))
    if isinstance(given, str | int | float | None):
        return given
    return getattr(given, "__name__", None) or " ".join(repr(given).split())


def _noise(given: Any) -> str:
    if match := re.fullmatch(r"t_?(\d{1,6}(?:\.\d{1,4})?)", word(text(given))):
        if float(match[1]) <= 2:
            raise InputError("t needs more than 2 degrees of freedom to have an SD, as in t3.")
        return f"t{float(match[1]):.10g}"
    return "normal" if word(text(given)) == "gaussian" else chosen(given, _NOISES)


def _noise_sd(given: Any) -> float | str:
    if not isinstance(given, str) or not re.search(r"[a-df-z(/*^]", given.lower()):
        return number(given)
    expression = parse_in_inputs(given)
    return given.strip() if expression.variables else number(expression.evaluate())


def columns(given: Any) -> str:
    return ",".join(map(text, given)) if isinstance(given, list | tuple) else text(given)


def _tau_values(given: Any) -> Any:
    if not isinstance(given, dict | list | tuple):
        raise InputError(f"a list or {{start: 0, stop: 2, step: 0.05}} is needed, not {shown(given)}.")
    return TauRange.model_validate(given).values() if isinstance(given, dict) else given


def _has_values(values: list[Any]) -> list[Any]:
    if not 1 <= len(values) <= MAX_TAUS:
        raise InputError(f"a list needs from 1 to {MAX_TAUS:,} values, not {len(values):,}.")
    return values


def _number_or_auto(given: Any) -> float | str:
    return "auto" if word(str(given)) == "auto" else number(given)


Target = Annotated[Any, read_by(_target, editors_accept=Literal[tuple(TARGETS)] | OwnTarget | str)]
Ensemble = Annotated[Any, read_by(_ensemble, editors_accept=str | OwnEnsemble)]
System = Annotated[Any, read_by(_system, editors_accept=str | OwnSystem)]
Noise = Annotated[str, read_by(_noise, editors_accept=Literal[_NOISES] | str)]
NoiseSd = Annotated[Any, read_by(_noise_sd, editors_accept=float | str), within(1e-50, 1e50)]
Method = Annotated[
    Any,
    read_by(_method, editors_accept=Literal[(*METHODS, ORACLE)] | str | dict[str, Any]),
    PlainSerializer(_as_plain_data),
]
Strategy = Annotated[
    Any,
    read_by(
        lambda given: _STRATEGIES[chosen(given, _STRATEGIES)],
        editors_accept=Literal[1, 2, 3, "small", "medium", "large", "all"],
    ),
]
NumberOrAuto = Annotated[Any, read_by(_number_or_auto, editors_accept=float | Literal["auto"])]
Tau = Annotated[Number, within(0.0, 100.0)]
Count = Annotated[Whole, within(1, 100_000)]
TauGrid = Annotated[
    list[Tau],
    BeforeValidator(_tau_values, json_schema_input_type=TauRange | list[float]),
    AfterValidator(_has_values),
]
Axis = Annotated[OneOrMore[Value], AfterValidator(_has_values)]
