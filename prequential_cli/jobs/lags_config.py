"""The config of a choice of lags, on data files or on a simulated system."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from prequential_cli.config.fields import KeyProblem, Name, Number, Section, Text, Whole, choice
from prequential_cli.config.table import TableSection, Texts
from prequential_cli.errors import InputError
from prequential_cli.jobs.fit_config import Columns
from prequential_cli.numerics.expressions import parse

Delays = Annotated[
    list[Whole],
    BeforeValidator(
        lambda value: value if isinstance(value, list | tuple) else str(value).split(","),
        json_schema_input_type=int | list[int],
    ),
]


def _system(text: str) -> str:
    lags = parse(text, lagged=("y", "u")).lags
    if not lags or ("y", 0) in lags:
        raise InputError("a system gives y[t] from earlier values, such as 0.5*y[t-1] + u[t-1].")
    return text


class SystemSection(Section):
    """A simulated system, driven by white input that is uniform on [-1, 1]."""

    expression: Annotated[Text, AfterValidator(_system)] = Field(description="y[t], in y[t-k] and u[t-k].")
    rows: Whole = Field(1000, ge=10, le=1_000_000, description="The length of the record.")
    noise: Number = Field(
        0.0, ge=0, description="SD of the equation noise: a share of the output's SD, if there is an input."
    )
    seed: Whole = Field(0, ge=0, description="Seed of the input and the noise.")


class LagsConfig(TableSection):
    """Settings of `prequential lags`."""

    kind: Annotated[Literal["lags"], choice("lags")] = "lags"
    name: Name | None = Field(None, description="Names the results folder.")
    system: SystemSection | None = Field(None, description="A system to simulate, in place of `data`.")
    data: Texts = Field([], description="A table, or one for each recording, relative to this config.")
    target: Text | None = Field(None, description="The output column, by name or number.")
    inputs: Columns | None = Field(None, description="The input columns, or none.")
    max_lag: Whole = Field(8, ge=1, description="The most past values of each signal to try.")
    delay: Delays | None = Field(None, description="The known delay, or one for each input.")
    max_delay: Whole | None = Field(None, ge=0, description="Try delays from 0 to this, by default 5.")
    fraction: Number = Field(0.02, gt=0, le=1, description="Largest quotients to average, for each row.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.system) == bool(self.data):
            raise InputError("give either `data`, a file, or `system`, an expression to simulate.")
        if self.data and self.target is None:
            raise KeyProblem("data", "a data file needs a `target` column.")
        for key in ("target", "inputs", *TableSection.model_fields):
            if self.system and key in self.model_fields_set:
                raise KeyProblem(key, "this key belongs with `data`; a system's signals are y and u.")
        if self.delay is not None and self.max_delay is not None:
            raise KeyProblem("delay", "give `delay` or `max_delay`, not both.")
        return self
