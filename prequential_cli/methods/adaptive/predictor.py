"""What the adaptive method concludes: a mixture of regressions, perhaps behind a gate for zeros."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.forecast import Forecast, mixed
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Predictor
from prequential_cli.core.rows import Rows
from prequential_cli.core.shapes import Product
from prequential_cli.core.state import State, nested, numbered, part, parts
from prequential_cli.methods.adaptive.bounds import Bounds
from prequential_cli.methods.adaptive.encoding import Design, Encoder
from prequential_cli.methods.adaptive.families import Fitted
from prequential_cli.methods.adaptive.findings import Findings
from prequential_cli.methods.adaptive.forecasts import Hurdle
from prequential_cli.methods.adaptive.hints import in_plain_units
from prequential_cli.methods.adaptive.regression import Regression


@dataclass(frozen=True, eq=False)
class AdaptivePredictor(Predictor):
    encoder: Encoder
    gate: Regression | None  # the probability that y is not 0
    regressions: list[Regression]  # of y or, behind a gate, of y where it is not 0
    weights: Floats
    bounds: Bounds
    found: Findings
    widening: float = 1.0  # of the spread, for rows later in time than any learned

    @property
    def leader(self) -> Regression:
        return self.regressions[self.weights.argmax()]

    @property
    def link(self) -> str:
        return self.leader.family.link

    def findings(self) -> Findings:
        return self.found

    def predict(self, x: Floats) -> Forecast:
        design = self.encoder.design(x)
        beyond = self.encoder.squared_distances_outside(x)
        forecasts = [each.family.forecast(self._fitted(each, x, design, beyond)) for each in self.regressions]
        forecast = self.bounds.around(mixed(forecasts, self.weights).widened(self.widening), beyond)
        if self.gate:
            forecast = Hurdle(self.gate.family.mean(self.gate.at(design)), forecast)
        forecast.outside = (beyond > 0) | (design.labels < 0).any(axis=1)
        return forecast

    def mean(self, x: Floats) -> Floats:
        design = self.encoder.design(x)
        return self._combined(x, [each.at(design) for each in self._all()])

    def draws(self, x: Floats, count: int) -> Floats:
        design = self.encoder.design(x)
        # The responses' draws are independent, so their average alone would vary less than any one.
        inflation = float(1 / np.linalg.norm(self.weights))
        fits = [each.draws(design, count, inflation=inflation) for each in self.regressions]
        return self._combined(x, [*fits, self.gate.draws(design, count)] if self.gate else fits)

    def inclusion(self) -> Floats:
        return self.found.inclusion

    def shapes(self) -> list[Product]:
        terms = self.leader.terms
        hints = (
            in_plain_units(product, self.encoder, is_warped=terms.is_warped)
            for product in terms.posterior.shapes()
        )
        return [hint for hint in hints if hint]

    def allows(self, y: Floats) -> bool:
        """Whether the response can give these values."""
        sizes = y[y != 0] if self.gate else y
        return all(each.family.allows(sizes) for each in self.regressions)

    def given(self, rows: Rows, *, retained: float) -> "AdaptivePredictor":
        """After more rows, with no search."""
        x, y, weights = rows.pick(rows.weights > 0)
        design = self.encoder.design(x)
        gate = self.gate
        regressions = self.regressions
        if gate and len(y):
            gate = gate.given(design, (y != 0) * 1.0, weights, retained=retained)
            design, y, weights = design.pick(y != 0), y[y != 0], weights[y != 0]
        if len(y):
            regressions = [each.given(design, y, weights, retained=retained) for each in regressions]
        return replace(self, gate=gate, regressions=regressions)

    def _all(self) -> list[Regression]:
        return [*self.regressions, self.gate] if self.gate else self.regressions

    def _combined(self, x: Floats, fits: list[Fitted]) -> Floats:
        """The mean of y, from a fit for each regression and then the gate."""
        means = [each.family.mean(fit) for each, fit in zip(self._all(), fits, strict=True)]
        mean = np.tensordot(self.weights, means[: len(self.weights)], axes=1)
        if self.bounds != Bounds():
            mean = np.clip(
                mean, self.bounds.lows(self.encoder.squared_distances_outside(x)), self.bounds.high
            )
        return mean * means[-1] if self.gate else mean

    def _fitted(self, regression: Regression, x: Floats, design: Design, beyond: Floats) -> Fitted:
        """A missing number adds the variance that the fit has over the values that it might have had."""
        fitted = regression.with_uncertainty(design)
        terms = regression.terms
        is_missing = np.isnan(x) & ~self.encoder.is_label
        is_missing[:, self.encoder.flagged] = False  # the noise model has learned what those gaps cost
        extra = np.zeros(len(x))
        for column in np.flatnonzero(is_missing.any(axis=0)).tolist():
            gappy = design.pick(is_missing[:, column])
            low, middle, high = (terms.mean(self.encoder.moved(gappy, column, sds)) for sds in (-1, 0, 1))
            extra[is_missing[:, column]] += (np.hypot(low - middle, high - middle) / terms.noise_sd) ** 2 / 2
        return fitted._replace(uncertainty=fitted.uncertainty + extra, beyond=beyond)

    def state(self) -> State:
        return {
            **nested("inputs", self.encoder.state()),
            **nested("gate", self.gate.state() if self.gate else {}),
            **numbered("responses", [each.state() for each in self.regressions]),
            "response_weights": self.weights,
            "bounds": self.bounds,
            "widening": self.widening,
            **nested("findings", self.found.state()),
        }

    @classmethod
    def from_state(cls, state: State, inputs: list[Input]) -> Self:
        encoder = Encoder.from_state(part("inputs", state), inputs)
        gate = part("gate", state)
        return cls(
            encoder=encoder,
            gate=Regression.from_state(gate, encoder.columns) if gate else None,
            regressions=[Regression.from_state(each, encoder.columns) for each in parts("responses", state)],
            weights=state["response_weights"],
            bounds=Bounds(*map(float, state["bounds"])),
            found=Findings.from_state(part("findings", state)),
            widening=float(state["widening"]),
        )
