"""A config of kind fit. Each key has the meaning of the option of `prequential fit` of the same name."""

from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from prequential_cli.config.fields import Flag, Name, Number, Text, Whole, choice, number
from prequential_cli.config.table import TableSection, Texts
from prequential_cli.jobs.settings import AUTO, FitSettings, Response, method_name

_ITEMS = str | int | list[str | int]


def _joined(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else value


def _rows_or_auto(value: Any) -> Any:
    return AUTO if str(value).strip().casefold() == AUTO else number(value)


Columns = Annotated[
    Text, BeforeValidator(lambda value: _joined(value) or "none", json_schema_input_type=_ITEMS)
]
"""A list of columns, or one text with commas."""


class FitConfig(TableSection):
    kind: Annotated[Literal["fit"], choice("fit")]
    name: Name | None = Field(None, description="The folder under results/.")
    data: Texts = Field(min_length=1, description="The table, or a list of them, relative to this config.")
    target: Columns = Field(description="The column to predict, by name or number from 1.")
    inputs: Columns | None = Field(
        None, description="Input columns; by default all but row numbers, IDs and dates."
    )
    method: Annotated[Text, AfterValidator(method_name)] = Field(
        "adaptive", description="adaptive, paper, all-subsets, smoothing, or your own (with --import)."
    )
    weights: Text | None = Field(None, description="A column that gives each row's weight.")
    id: Text | None = Field(None, description="With lags: the column that tells several series apart.")
    response: Annotated[Response, choice(*get_args(Response))] | None = Field(
        None, description="adaptive: how the target varies; by default the data decide."
    )
    lags: Annotated[Text, BeforeValidator(_joined, json_schema_input_type=_ITEMS)] | None = Field(
        None, description="auto, or [output lags, input lags, delay], for a dynamic model."
    )
    season: Annotated[Text, BeforeValidator(_joined, json_schema_input_type=_ITEMS)] | None = Field(
        None, description="lags auto: the periods of a series' seasons, in steps, or none."
    )
    max_lag: Whole | None = Field(None, description="lags auto: the most lags to try.")
    max_delay: Whole | None = Field(None, description="lags auto: the longest delay to try.")
    half_life: Annotated[float | Literal["auto"], BeforeValidator(_rows_or_auto)] | None = Field(
        None, description="adaptive: rows in which a row's weight halves, or auto."
    )
    domain: tuple[Number, Number] | None = Field(None, description="paper: the range of the input.")
    noise_sd: Number | None = Field(None, description="paper: the SD of the noise.")
    ensemble: Text | None = Field(None, description="paper: the basis.")
    tau: Number | None = Field(None, description="paper: the threshold for admitting a term.")
    always: Columns | None = Field(None, description="all-subsets: inputs that every model has.")
    max_size: Whole | None = Field(None, ge=0, description="all-subsets: the most inputs in one model.")
    models: tuple[Columns, ...] | None = Field(
        None, description="all-subsets: average over these models only."
    )
    top: Whole | None = Field(
        None, ge=1, le=1000, description="all-subsets: how many of the best models to list."
    )
    force: Flag = Field(False, description="Replace the model in the folder; take files unlike the first.")
    all_new: Flag = Field(False, description="Learn every row, even those that repeat an earlier file.")

    def settings(self) -> FitSettings:
        return FitSettings(**{name: getattr(self, name) for name in FitSettings._fields})
