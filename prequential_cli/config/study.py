"""The config of a Monte Carlo study. A field of `Axes` takes a value, or a list that makes a grid axis."""

from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator, model_validator

from prequential_cli.config.fields import (
    Flag,
    KeyProblem,
    Name,
    Number,
    Section,
    Text,
    Whole,
    choice,
    number,
    shown,
    text,
    word,
)
from prequential_cli.errors import InputError, suggestion
from prequential_cli.expressions import parse
from prequential_cli.studies.methods import METHODS, as_method
from prequential_cli.studies.targets import TARGETS

MAX_TAUS = 10_001
MAX_RUNS = 100_000_000

_STRATEGIES = {"1": 1, "2": 2, "3": 3, "small": 1, "medium": 2, "large": 3, "all": "all"}


def _read_as(read: Any, editors_accept: Any) -> Any:
    return Annotated[Any, PlainValidator(read, json_schema_input_type=editors_accept)]


def _bounded(kind: Any, low: float, high: float) -> Any:
    return Annotated[kind, AfterValidator(lambda value: _within(value, low, high))]


def _within(value: Any, low: float, high: float) -> Any:
    if not low <= value <= high:
        needed = "positive, " if 0 < low < 1 else ""
        span = f"{low:,} to {high:,}" if isinstance(high, int) else f"{low:g} to {high:g}"
        raise InputError(f"it must be {needed}from {span}, not {value:g}.")
    return value


def _number_or_auto(low: float, high: float) -> Any:
    def read(value: Any) -> float | str:
        return "auto" if word(str(value)) == "auto" else _within(number(value), low, high)

    return _read_as(read, float | Literal["auto"])


def _one_of(*choices: str) -> Any:
    return Annotated[Literal[choices], choice(*choices)]


def _constant(value: Any) -> float:
    return number(parse(text(value)).evaluate())


class OwnTarget(Section):
    """A target function of your own."""

    expression: Annotated[Text, AfterValidator(lambda given: parse(given, ["x"]).text)] = Field(
        description="f(x), such as x * sin(3*x)."
    )
    domain: list[_read_as(_constant, float | str)] = Field(  # type: ignore[valid-type]
        description="The lower and upper end of x, such as [0, 2*pi]."
    )
    name: Text | None = Field(None, description="What tables and figures call it.")

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if len(self.domain) != 2 or not -1e50 < self.domain[0] < self.domain[1] < 1e50:
            raise KeyProblem(
                "domain", "two numbers within ±1e50 are needed, the lower first, such as [0, 2*pi]."
            )
        return self


class OwnEnsemble(Section):
    """A family of your own."""

    expression: Text = Field(description="Element j, in j, x and v, such as cos(j*pi*(v + 1)/2).")


class TauRange(Section):
    """Evenly spaced values, both ends included."""

    start: Number = 0.0
    stop: Number = 2.0
    step: Number = Field(0.05, gt=0)

    def values(self) -> list[float]:
        start, stop, step = (Decimal(str(value)) for value in (self.start, self.stop, self.step))
        if not 0 <= (stop - start) / step < MAX_TAUS:
            raise InputError(f"start, stop and step must give from 1 to {MAX_TAUS:,} ascending values.")
        values = [float(start + index * step) for index in range(int((stop - start) / step) + 1)]
        return values if self.stop - values[-1] < 1e-9 * self.step else [*values, self.stop]


def _target(value: Any) -> Any:
    if isinstance(value, dict):
        return OwnTarget.model_validate(value).model_dump()
    name = word(text(value))
    if name not in TARGETS:
        own = "Your own is written {expression: ..., domain: [a, b]}."
        raise InputError(f"{shown(value)} is not known. {suggestion(name, TARGETS)} {own}")
    return name


def _ensemble(value: Any) -> str:
    return OwnEnsemble.model_validate(value).expression if isinstance(value, dict) else text(value)


def _method(value: Any) -> Any:
    is_users_own = callable(value) or hasattr(value, "fit")  # only Python can give one
    return value if is_users_own else choice(*METHODS).func(value)  # type: ignore[call-arg]


def _strategy(value: Any) -> Any:
    return _STRATEGIES[choice(*_STRATEGIES).func(value)]  # type: ignore[call-arg]


def _tau_values(value: Any) -> Any:
    if not isinstance(value, dict | list | tuple):
        raise InputError(f"a list or {{start: 0, stop: 2, step: 0.05}} is needed, not {shown(value)}.")
    return TauRange.model_validate(value).values() if isinstance(value, dict) else value


def _distinct(values: list[Any]) -> list[Any]:
    if not 1 <= len(values) <= MAX_TAUS:
        raise InputError(f"a list needs from 1 to {MAX_TAUS:,} values, not {len(values):,}.")
    return values


def _axis(kind: Any) -> Any:
    def as_list(value: Any) -> Any:
        return value if isinstance(value, list | tuple) else [value]

    listed = BeforeValidator(as_list, json_schema_input_type=kind | list[kind])
    return Annotated[list[kind], listed, AfterValidator(_distinct)]


Targets = _axis(_read_as(_target, Literal[tuple(TARGETS)] | OwnTarget))
Methods = _axis(
    Annotated[
        _read_as(_method, Literal[tuple(METHODS)]), PlainSerializer(lambda given: as_method(given).name)
    ]
)
Ensembles = _axis(_read_as(_ensemble, str | OwnEnsemble))
Strategies = _axis(_read_as(_strategy, Literal[1, 2, 3, "small", "medium", "large", "all"]))
Tau = _bounded(Number, 0, 100)
TauGrid = Annotated[
    list[Tau],
    BeforeValidator(_tau_values, json_schema_input_type=TauRange | list[float]),
    AfterValidator(_distinct),
]
ListLengths = _axis(_bounded(Whole, 1, 100_000))


class Axes(Section):
    """Settings of the target and the method."""

    method: Methods = Field(["paper"], description="How to predict.")
    target: Targets = Field(["hill"], description="The true function: a name, or {expression, domain}.")
    ensemble: Ensembles = Field(
        ["fourier"], description="Families joined by +, or an expression in j, x and v."
    )
    tf: _axis(_bounded(Whole, 1, 3)) = Field(
        [1], description="Term formation: 2 or 3 adds sums of so many elements."
    )
    strategy: Strategies = Field(
        [2], alias="as", description="Averaging strategy: which model sizes are listed."
    )
    noise_sd: _axis(_bounded(Number, 1e-50, 1e50)) = Field([0.2], description="SD of the noise.")
    ensemble_size: _axis(_bounded(Whole, 1, 500)) = Field([20], description="Elements in each family.")
    mu: _axis(_number_or_auto(0, 1)) = Field(
        [0.25], description="Share of the class that is listed; auto is 0.95 - tau/2."
    )
    nu: _axis(_bounded(Number, 0, 1)) = Field([0.05], description="Share of the possible sums that is kept.")
    min_models: ListLengths = Field([10], description="The shortest list, if the class has so many.")
    max_models: ListLengths = Field([500], description="The longest list.")
    delta: _axis(_number_or_auto(1e-100, 1e100)) | None = Field(
        None, description="Prior precision of coefficients: 1, but auto, 1/mean(f^2), for your own target."
    )
    signed: _axis(Flag) | None = Field(
        None, description="Whether B and -B differ in distance: true, but false for your own target."
    )
    norm: _axis(_bounded(Number, 1, 20)) = Field([2.0], description="p of the p-norm in the distance.")
    init: _axis(_one_of("best", "random")) = Field(["best"], description="The element that step 1 admits.")
    admit: _axis(_one_of("best", "all")) = Field(
        ["best"], description="Admit the nearest within tau, or all."
    )
    residuals: _axis(_one_of("all", "batch")) = Field(
        ["all"], description="The points on which distance is measured."
    )
    penalty: _axis(_bounded(Number, 0, 1e100)) = Field([0.0], description="The ridge of least_squares.")
    batch_size: _axis(_bounded(Whole, 1, 100_000)) = Field([5], description="Points in a batch.")
    steps: _axis(_bounded(Whole, 1, 1000)) = Field([10], description="Batches learned in a run.")


class StudyConfig(Axes):
    """A Monte Carlo study."""

    kind: _one_of("study") = "study"
    name: Name | None = Field(None, description="The folder under results/; by default, the file's name.")
    tau: _axis(Tau) = Field([1.4], description="The threshold of admission, for `run`.")
    tau_grid: TauGrid = Field(
        default_factory=lambda: TauRange().values(), description="The thresholds of `sweep-tau`."
    )
    runs: _bounded(Whole, 1, MAX_RUNS) = Field(1000, description="Monte Carlo runs.")
    seed: _bounded(Whole, 0, 2**63 - 1) = Field(0, description="Seed of all draws.")
    list_replicates: _bounded(Whole, 1, 100) = Field(
        1, description="Repeat the method's draws on each run's data, to split the variance."
    )
    cases: list[Axes] = Field(
        [],
        description="For a grid that is not a product: each entry overrides some axes, and adds its cells.",
    )
    paper_figure: _bounded(Whole, 1, 9) | None = Field(
        None, description="Have `plot` draw this figure of the paper, beside the published curves."
    )
