"""What a user may ask of `fit` and `predict`. It imports nothing heavy, so that commands can."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

from prequential_cli.errors import InputError, suggestion
from prequential_cli.methods.registry import METHODS

Response = Literal["auto", "gaussian", "positive", "count", "binary"]
AUTO = "auto"
SMOOTHING = "smoothing"

_OWNERS = {
    "adaptive": ("response", "half_life", "lags"),
    "paper": ("domain", "noise_sd", "ensemble", "tau"),
    "all-subsets": ("always", "max_size", "models", "top"),
}


def method_name(spelling: str) -> str:
    """The registered name of a method, however its letters are cased and its words joined."""

    def plain(name: str) -> str:
        return re.sub(r"[\s_-]+", "-", name.strip().casefold())

    names = {plain(name): name for name in METHODS}
    if plain(spelling) not in names:
        raise InputError(
            f"There is no method '{spelling}'. {suggestion(spelling, METHODS)} Your own needs --import."
        )
    return spelling if spelling in METHODS else names[plain(spelling)]


class FitSettings(NamedTuple):
    """Columns are given as a user typed them. A setting that is None takes its method's default.

    The fields are named as the options of `fit`, the keys of its config and the settings in a saved model.
    """

    target: str
    inputs: str | Sequence[str] | None = None
    method: str = "adaptive"
    weights: str | None = None
    id: str | None = None
    response: Response | None = None
    half_life: float | str | None = None
    lags: str | None = None
    max_lag: int | None = None
    max_delay: int | None = None
    domain: tuple[float, float] | None = None
    noise_sd: float | None = None
    ensemble: str | None = None
    tau: float | None = None
    always: str | Sequence[str] | None = None
    max_size: int | None = None
    models: Sequence[str | Sequence[str]] | None = None
    top: int | None = None
    season: str | None = None

    @property
    def is_series(self) -> bool:
        return bool(self.lags) or self.method == SMOOTHING

    @property
    def finds_lags(self) -> bool:
        return str(self.lags).strip().lower() == AUTO

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(**saved)

    def check(self) -> None:
        """Refuse a setting that the method would ignore, and the lack of one that it needs."""
        if self.method not in METHODS:
            method_name(self.method)
        if self.is_series and (self.weights or self.response not in (None, AUTO)):
            raise InputError("--weights and --response are for tables, and do not go with --lags.")
        if isinstance(self.half_life, str) and self.half_life != AUTO:
            raise InputError(f"--half-life takes a number of rows, or auto, not '{self.half_life}'.")
        for method, names in _OWNERS.items():
            for name in names:
                is_taken = method == self.method or name in METHODS[self.method].settings
                if not is_taken and getattr(self, name) is not None:
                    raise InputError(f"--{name.replace('_', '-')} is a setting of --method {method} only.")
        for name, value in self._asdict().items():
            if isinstance(value, float) and not math.isfinite(value):
                raise InputError(f"--{name.replace('_', '-')} must be a finite number.")
        if (self.max_lag, self.max_delay) != (None, None) and not self.finds_lags:
            raise InputError("--max-lag and --max-delay limit the search of --lags auto.")
        if seasons(self.season) is not None and not (self.finds_lags or self.method == SMOOTHING):
            raise InputError("--season needs --lags auto.")
        if self.models is not None and not self.models:
            raise InputError("--models lists no model. The model with no inputs is called none.")
        if self.method == "paper" and None in (self.domain, self.noise_sd):
            raise InputError(
                "--method paper needs the input's range and the SD of the noise, such as "
                "--domain=-1,1 --noise-sd 0.2. The default method, adaptive, needs neither."
            )
        if "domain" in METHODS[self.method].settings and self.domain is None:
            raise InputError(f"--method {self.method} needs the input's range, such as --domain=-1,1.")


class PredictSettings(NamedTuple):
    """`target` and `inputs` name the file's columns where they differ from the model's."""

    target: str | None = None
    inputs: str | None = None
    level: float = 0.95
    free_run: bool = False
    horizon: int | None = None
    keep: str | None = None
    quantiles: Sequence[float] = ()


def seasons(text: str | None) -> list[float] | None:
    """The periods of `--season`; None if they are to be found."""
    if text is None or text.strip().lower() == AUTO:
        return None
    try:
        return [] if text.strip().lower() == "none" else [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"--season takes numbers of steps, such as 12 or 24,168, or none; not '{text}'."
        ) from None


def probabilities(text: str | None) -> list[float]:
    """Those of `--quantiles`, in the order given."""
    found = []
    for part in text.split(",") if text is not None else []:
        try:
            found.append(float(part))
        except ValueError:
            found.append(math.nan)
        if not 0 < found[-1] < 1:
            raise InputError(f"--quantiles takes numbers between 0 and 1, such as 0.1,0.5,0.9, not '{part}'.")
    return list(dict.fromkeys(found))
