"""What a user may ask of `fit` and `predict`. It imports nothing heavy, so that commands can."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from prequential_cli.errors import InputError

Method = Literal["adaptive", "paper", "all-subsets"]

_OWNERS: dict[Method, tuple[str, ...]] = {
    "adaptive": ("half_life", "lags"),
    "paper": ("domain", "noise_sd", "ensemble", "tau"),
    "all-subsets": ("always", "max_size", "models", "top"),
}


class FitSettings(NamedTuple):
    """Columns are given as a user typed them. A setting that is None takes its method's default."""

    target: str
    inputs: str | Sequence[str] | None = None
    method: Method = "adaptive"
    half_life: float | None = None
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

    def check(self) -> None:
        """Refuse a setting that the method would ignore, and the lack of one that it needs."""
        for method, names in _OWNERS.items():
            for name in names:
                if method != self.method and getattr(self, name) is not None:
                    raise InputError(f"--{name.replace('_', '-')} is a setting of --method {method} only.")
        for name, value in self._asdict().items():
            if isinstance(value, float) and not math.isfinite(value):
                raise InputError(f"--{name.replace('_', '-')} must be a finite number.")
        if (self.max_lag, self.max_delay) != (None, None) and str(self.lags).strip().lower() != "auto":
            raise InputError("--max-lag and --max-delay limit the search of --lags auto.")
        if self.models is not None and not self.models:
            raise InputError("--models lists no model. The model with no inputs is called none.")
        if self.method == "paper" and None in (self.domain, self.noise_sd):
            raise InputError(
                "--method paper needs the input's range and the SD of the noise, such as "
                "--domain=-1,1 --noise-sd 0.2. The default method, adaptive, needs neither."
            )


class PredictSettings(NamedTuple):
    """`target` and `inputs` name the file's columns where they differ from the model's."""

    target: str | None = None
    inputs: str | None = None
    level: float = 0.95
    free_run: bool = False
    horizon: int | None = None
