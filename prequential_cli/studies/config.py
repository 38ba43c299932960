"""The config of a Monte Carlo study. A field of `Axes` takes a value, or a list that makes a grid axis."""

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
from prequential_cli.errors import InputError, suggestion
from prequential_cli.numerics.expressions import parse
from prequential_cli.studies.methods import METHODS, as_method
from prequential_cli.studies.targets import TARGETS

MAX_TAUS = 10_001
MAX_RUNS = 100_000_000

_STRATEGIES = {"1": 1, "2": 2, "3": 3, "small": 1, "medium": 2, "large": 3, "all": "all"}


def _read_by(read: Any, *, editors_accept: Any) -> PlainValidator:
    return PlainValidator(read, json_schema_input_type=editors_accept)


Constant = Annotated[
    float, _read_by(lambda given: number(parse(text(given)).evaluate()), editors_accept=float | str)
]


class OwnTarget(Section):
    """A target function of your own."""

    expression: Annotated[Text, AfterValidator(lambda given: parse(given, ["x"]).text)] = Field(
        description="f(x), such as x * sin(3*x)."
    )
    domain: list[Constant] = Field(description="The lower and upper end of x, such as [0, 2*pi].")
    name: Text | None = Field(None, description="What tables and figures call it.")

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if len(self.domain) != 2 or not -1e50 < self.domain[0] < self.domain[1] < 1e50:
            raise KeyProblem("domain", "two numbers within ±1e50 are needed, the lower first: [0, 2*pi].")
        return self


class OwnEnsemble(Section):
    """A family of your own."""

    expression: Text = Field(description="Element j, in j, x and v, such as cos(j*pi*(v + 1)/2).")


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


def _target(given: Any) -> Any:
    if isinstance(given, dict):
        return OwnTarget.model_validate(given).model_dump()
    name = word(text(given))
    if name not in TARGETS:
        own = "Your own is written {expression: ..., domain: [a, b]}."
        raise InputError(f"{shown(given)} is not known. {suggestion(name, TARGETS)} {own}")
    return name


def _ensemble(given: Any) -> str:
    return OwnEnsemble.model_validate(given).expression if isinstance(given, dict) else text(given)


def _method(given: Any) -> Any:
    is_users_own = callable(given) or hasattr(given, "fit")  # only Python can give one
    return given if is_users_own else chosen(given, METHODS)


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


Target = Annotated[Any, _read_by(_target, editors_accept=Literal[tuple(TARGETS)] | OwnTarget)]
Ensemble = Annotated[str, _read_by(_ensemble, editors_accept=str | OwnEnsemble)]
Method = Annotated[
    Any,
    _read_by(_method, editors_accept=Literal[tuple(METHODS)]),
    PlainSerializer(lambda given: as_method(given).name),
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
    """Settings of the target and the method."""

    method: Axis[Method] = Field(["paper"], description="How to predict.")
    target: Axis[Target] = Field(["hill"], description="The true function: a name, or {expression, domain}.")
    ensemble: Axis[Ensemble] = Field(["fourier"], description="Families joined by +, or an expression.")
    tf: Axis[Annotated[Whole, within(1, 3)]] = Field([1], description="2 or 3 adds sums of so many elements.")
    strategy: Axis[Strategy] = Field([2], alias="as", description="Which sizes of model are listed.")
    noise_sd: Axis[Annotated[Number, within(1e-50, 1e50)]] = Field([0.2], description="SD of the noise.")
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
    penalty: Axis[Annotated[Number, within(0, 1e100)]] = Field([0.0], description="Ridge of least_squares.")
    batch_size: Axis[Count] = Field([5], description="Points in a batch.")
    steps: Axis[Annotated[Whole, within(1, 1000)]] = Field([10], description="Batches learned in a run.")


class StudyConfig(Axes):
    """A Monte Carlo study."""

    kind: Annotated[Literal["study"], choice("study")] = "study"
    name: Name | None = Field(None, description="The folder under results/; by default, the file's name.")
    tau: Axis[Tau] = Field([1.4], description="The threshold of admission, for `run`.")
    tau_grid: TauGrid = Field([n / 20 for n in range(41)], description="The thresholds of `sweep-tau`.")
    runs: Annotated[Whole, within(1, MAX_RUNS)] = Field(1000, description="Monte Carlo runs.")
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
