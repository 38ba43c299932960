"""The config of a Monte Carlo study. A field of `Axes` takes a value, or a list that makes a grid axis."""

import re
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from prequential_cli.config.fields import (
    Flag,
    KeyProblem,
    Name,
    Number,
    OneOrMore,
    Section,
    Text,
    Value,
    Whole,
    choice,
    chosen,
    number,
    shown,
    text,
    within,
    word,
)
from prequential_cli.config.table import TableSection
from prequential_cli.errors import InputError, suggestion
from prequential_cli.methods.registry import METHODS
from prequential_cli.numerics.expressions import parse
from prequential_cli.studies.targets import MAX_INPUTS, TARGETS, parse_in_inputs

MAX_TAUS = 10_001
MAX_RUNS = 100_000_000
ORACLE = "oracle"
"""The method that predicts with the true distribution. It learns nothing, and so is in no registry."""

_DESIGNS = ("uniform", "normal", "skewed", "grid", "sorted")
_NOISES = ("normal", "t3", "laplace", "lognormal", "contaminated", "poisson", "bernoulli")
_STRATEGIES = {"1": 1, "2": 2, "3": 3, "small": 1, "medium": 2, "large": 3, "all": "all"}


def _read_by(read: Any, *, editors_accept: Any) -> PlainValidator:
    return PlainValidator(read, json_schema_input_type=editors_accept)


Constant = Annotated[
    float, _read_by(lambda given: number(parse(text(given)).evaluate()), editors_accept=float | str)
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


def _columns(given: Any) -> str:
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


Target = Annotated[Any, _read_by(_target, editors_accept=Literal[tuple(TARGETS)] | OwnTarget | str)]
Ensemble = Annotated[Any, _read_by(_ensemble, editors_accept=str | OwnEnsemble)]
System = Annotated[Any, _read_by(_system, editors_accept=str | OwnSystem)]
Noise = Annotated[str, _read_by(_noise, editors_accept=Literal[_NOISES] | str)]
NoiseSd = Annotated[Any, _read_by(_noise_sd, editors_accept=float | str), within(1e-50, 1e50)]
Method = Annotated[
    Any,
    _read_by(_method, editors_accept=Literal[(*METHODS, ORACLE)] | str | dict[str, Any]),
    PlainSerializer(_as_plain_data),
]
Strategy = Annotated[
    Any,
    _read_by(
        lambda given: _STRATEGIES[chosen(given, _STRATEGIES)],
        editors_accept=Literal[1, 2, 3, "small", "medium", "large", "all"],
    ),
]
NumberOrAuto = Annotated[Any, _read_by(_number_or_auto, editors_accept=float | Literal["auto"])]
Tau = Annotated[Number, within(0.0, 100.0)]
Count = Annotated[Whole, within(1, 100_000)]
TauGrid = Annotated[
    list[Tau],
    BeforeValidator(_tau_values, json_schema_input_type=TauRange | list[float]),
    AfterValidator(_has_values),
]
Axis = Annotated[OneOrMore[Value], AfterValidator(_has_values)]


class Axes(Section):
    """Settings of the data and the method."""

    method: Axis[Method] = Field(["paper"], description="A name, or {name, method or regressor, parameters}.")
    target: Axis[Target] = Field(
        ["hill"], description="The true function: a name, or {expression, domain}. With data, a column."
    )
    data: Axis[Text] | None = Field(
        None, description="A table, relative to this config, in place of a function."
    )
    inputs: Annotated[str, _read_by(_columns, editors_accept=str | list[str | int])] | None = Field(
        None, description="With data: the input columns; by default, as `fit` chooses them."
    )
    system: Axis[System] | None = Field(None, description="A dynamic system, in place of a function.")
    lags: Axis[Annotated[Literal["auto", "lipschitz", "known"], choice("auto", "lipschitz", "known")]] = (
        Field(["auto"], description="With system: chosen as `fit` does, at the index's knee, or told.")
    )
    design: Axis[Annotated[Literal[_DESIGNS], choice(*_DESIGNS)]] = Field(  # type: ignore[valid-type]
        ["uniform"], description="How the inputs are spread over the domain."
    )
    correlation: Axis[Annotated[Number, within(-0.999, 0.999)]] = Field(
        [0.0], description="Of every pair of inputs, as normal scores."
    )
    noise: Axis[Noise] = Field(["normal"], description="The kind of noise.")
    ensemble: Axis[Ensemble] = Field(["fourier"], description="Families joined by +, or an expression.")
    tf: Axis[Annotated[Whole, within(1, 3)]] = Field([1], description="2 or 3 adds sums of so many elements.")
    strategy: Axis[Strategy] = Field([2], alias="as", description="Which sizes of model are listed.")
    noise_sd: Axis[NoiseSd] = Field([0.2], description="SD of the noise: a number, or an expression.")
    sigma: Axis[Annotated[Literal["known", "unknown"], choice("known", "unknown")]] = Field(
        ["known"], description="Whether the paper's method and its kin are told that SD. With data, never."
    )
    ensemble_size: Axis[Count] = Field([20], description="Elements in each family.")
    mu: Axis[Annotated[NumberOrAuto, within(0, 1)]] = Field(
        [0.25], description="Share of the class that is listed; auto is 0.95 - tau/2."
    )
    nu: Axis[Annotated[Number, within(0, 1)]] = Field([0.05], description="Share of the sums that is kept.")
    min_models: Axis[Count] = Field([10], description="The shortest list, if the class has so many.")
    max_models: Axis[Count] = Field([500], description="The longest list.")
    delta: Axis[Annotated[NumberOrAuto, within(1e-100, 1e100)]] | None = Field(
        None, description="Prior precision: 1 or, for your own target, auto, which is 1/mean(f^2)."
    )
    signed: Axis[Flag] | None = Field(
        None, description="Whether B and -B differ in distance: true or, for your own target, false."
    )
    norm: Axis[Annotated[Number, within(1, 20)]] = Field([2.0], description="p of the distance's p-norm.")
    init: Axis[Annotated[Literal["best", "random"], choice("best", "random")]] = Field(
        ["best"], description="The element that step 1 admits."
    )
    admit: Axis[Annotated[Literal["best", "all"], choice("best", "all")]] = Field(
        ["best"], description="Admit the nearest element within tau, or all that are."
    )
    residuals: Axis[Annotated[Literal["all", "batch"], choice("all", "batch")]] = Field(
        ["all"], description="The points on which distance is measured."
    )
    prune: Axis[Annotated[Number, within(0, 1)]] = Field(
        [0.0], description="Drop an element whose probability, given the others, is below this."
    )
    chain_length: Axis[Count] = Field([2000], description="Proposals of mcmc and occam at each step.")
    window: Axis[Annotated[Number, within(1, 1e100)]] = Field(
        [20.0], description="The odds of Occam's window."
    )
    penalty: Axis[Annotated[Number, within(0, 1e100)]] = Field([0.0], description="Ridge of least_squares.")
    batch_size: Axis[Count] | None = Field(
        None,
        description="Points in a batch: 5; for a system 50; for data, so that 80% of the rows are learned.",
    )
    steps: Axis[Annotated[Whole, within(1, 1000)]] = Field([10], description="Batches learned in a run.")


AXES = tuple(field.alias or name for name, field in Axes.model_fields.items())


class StudyConfig(TableSection, Axes):
    """A Monte Carlo study."""

    kind: Annotated[Literal["study"], choice("study")] = "study"
    name: Name | None = Field(None, description="The folder under results/; by default, the file's name.")
    tau: Axis[Tau] = Field([1.4], description="The threshold of admission, for `run`.")
    tau_grid: TauGrid = Field([n / 20 for n in range(41)], description="The thresholds of `sweep-tau`.")
    runs: Annotated[Whole, within(1, MAX_RUNS)] = Field(1000, description="Monte Carlo runs.")
    precision: Annotated[Number, within(1e-6, 1)] | None = Field(
        None, description="Stop a cell when its final error's standard error is under this share of it."
    )
    intervals: Flag | None = Field(
        None,
        description="Score whole forecasts, not only their means: true for `run`, false for `sweep-tau`.",
    )
    seed: Annotated[Whole, within(0, 2**63 - 1)] = Field(0, description="Seed of all draws.")
    list_replicates: Annotated[Whole, within(1, 100)] = Field(
        1, description="Repeat the method's draws on each run's data, to split the variance."
    )
    cases: list[Axes] = Field(
        [], description="For a grid that is no product: each entry overrides some axes."
    )
    paper_figure: Annotated[Whole, within(1, 9)] | None = Field(
        None, description="Have `plot` draw this figure of the paper, with the published curves."
    )

    def axes_of(self, *overriding: Axes | None) -> dict[str, Any]:
        """The values of each axis, as the last of these that gives it has them."""
        axes = {}
        for part in filter(None, (self, *overriding)):
            given = Axes.model_fields.keys() if part is self else part.model_fields_set
            if part is not self and given & {"data", "system"}:
                axes |= {"data": None, "system": None}
            axes |= {Axes.model_fields[name].alias or name: getattr(part, name) for name in given}
        return axes

    @model_validator(mode="after")
    def _has_one_source_in_each_case(self) -> Self:
        for case in self.cases or [Axes()]:
            axes = self.axes_of(case)
            if axes["data"] and axes["system"]:
                raise KeyProblem("system", "give `data` or `system`, not both.")
            names = [target for target in axes["target"] if isinstance(target, str)]
            if axes["data"]:
                if names != axes["target"] or "target" not in self.model_fields_set | case.model_fields_set:
                    raise KeyProblem("data", "a table needs a `target`, which is the name of a column.")
            elif not axes["system"]:
                try:
                    list(map(target_spelled, names))
                except InputError as error:
                    raise KeyProblem("target", str(error)) from None
        return self
