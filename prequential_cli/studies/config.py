"""The config of a Monte Carlo study. A field of `Axes` takes a value, or a list that makes a grid axis."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from prequential_cli.config.fields import (
    Flag,
    KeyProblem,
    Name,
    Number,
    Section,
    Text,
    Whole,
    choice,
    within,
)
from prequential_cli.config.table import TableSection
from prequential_cli.errors import InputError
from prequential_cli.studies.config_values import (
    DESIGNS,
    Axis,
    Count,
    Ensemble,
    Method,
    Noise,
    NoiseSd,
    NumberOrAuto,
    Strategy,
    System,
    Target,
    Tau,
    TauGrid,
    columns,
    read_by,
    target_spelled,
)

MAX_RUNS = 100_000_000


class Axes(Section):
    """Settings of the data and the method."""

    method: Axis[Method] = Field(["paper"], description="A name, or {name, method or regressor, parameters}.")
    target: Axis[Target] = Field(
        ["hill"], description="The true function: a name, or {expression, domain}. With data, a column."
    )
    data: Axis[Text] | None = Field(
        None, description="A table, relative to this config, in place of a function."
    )
    inputs: Annotated[str, read_by(columns, editors_accept=str | list[str | int])] | None = Field(
        None, description="With data: the input columns; by default, as `fit` chooses them."
    )
    system: Axis[System] | None = Field(None, description="A dynamic system, in place of a function.")
    lags: Axis[Annotated[Literal["auto", "lipschitz", "known"], choice("auto", "lipschitz", "known")]] = (
        Field(["auto"], description="With system: chosen as `fit` does, at the index's knee, or told.")
    )
    design: Axis[Annotated[Literal[DESIGNS], choice(*DESIGNS)]] = Field(  # type: ignore[valid-type]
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

    @property
    def every_case(self) -> list[Axes]:
        """With none given, the one that overrides nothing."""
        return self.cases or [Axes.model_validate({})]

    def axes_of(self, *overriding: Axes | None) -> dict[str, Any]:
        """The values of each axis, as the last of these that gives it has them."""
        axes: dict[str, Any] = {}
        for part in filter(None, (self, *overriding)):
            given = Axes.model_fields.keys() if part is self else part.model_fields_set
            if part is not self and given & {"data", "system"}:
                axes |= {"data": None, "system": None}
            axes |= {Axes.model_fields[name].alias or name: getattr(part, name) for name in given}
        return axes

    @model_validator(mode="after")
    def _has_one_source_in_each_case(self) -> Self:
        for case in self.every_case:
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
