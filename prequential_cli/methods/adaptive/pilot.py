"""The first, quick fit of a response family: an additive model and the label effects."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.rows import evenly_spread
from prequential_cli.methods.adaptive import additive
from prequential_cli.methods.adaptive.additive import Additive, Basis, Moments
from prequential_cli.methods.adaptive.encoding import Design, Encoder
from prequential_cli.methods.adaptive.families import Family, Fitted
from prequential_cli.methods.adaptive.labels import LabelEffects, LeftOut, fit_labels, intercepts
from prequential_cli.methods.adaptive.member import MOST_LEVERAGE, Working
from prequential_cli.methods.adaptive.regression import Regression
from prequential_cli.methods.adaptive.settings import Settings
from prequential_cli.methods.adaptive.shape import huber_weights

MOST_ROUNDS = 8
DISPERSION_ROUND = 2
"""After it, a count's dispersion is estimated."""
SETTLED = 0.02
"""The rounds stop when one moves the fit by less than this many SDs of the noise."""
TRUSTED = 0.995
"""They go on while the rows' mean Huber weight is below this."""


class Data(NamedTuple):
    encoder: Encoder
    design: Design
    y: Floats
    weights: Floats
    numbers: Ints  # of the rows, as they were given
    settings: Settings

    def pick(self, rows: Ints | Flags) -> "Data":
        return Data(
            self.encoder,
            self.design.pick(rows),
            self.y[rows],
            self.weights[rows],
            self.numbers[rows],
            self.settings,
        )

    @property
    def judged(self) -> Ints:
        """The rows on which held-out predictions are made."""
        return evenly_spread(len(self.y), self.settings.judged_rows)

    def sample(self) -> "Data":
        return self if len(self.y) <= self.settings.judged_rows else self.pick(self.judged)


class Fit(NamedTuple):
    """With its held-out predictions for the judged rows."""

    family: Family
    data: Data  # the judged rows
    pilot: Additive
    labels: LabelEffects
    held_out: Fitted
    regression: Regression = None  # type: ignore[assignment]  # a pilot has none

    def at(self, design: Design) -> Fitted:
        if self.regression:
            return self.regression.at(design)
        mean = self.pilot.mean(design) + self.labels.mean(design)
        return Fitted(design, mean, guide=mean)

    def forecast(self) -> Forecast:
        return self.family.forecast(self.held_out)


def piloted(family: Family, data: Data) -> Fit:
    """By reweighted least squares, with the labels and the rest each fitted to what the other leaves."""
    data = data.sample()
    encoder, design, y, weights, _, settings = data
    basis = Basis.of(design.warped, encoder.categorical)
    matrix = basis.matrix(design.warped)
    left_out = LeftOut.none(intercepts(encoder), design.rows)
    trust: Floats = np.ones(len(y))
    fit: Floats | None = None
    model = None
    for number in range(MOST_ROUNDS):
        working = family.working(y, trust * weights, fit)
        offset = left_out.effects.sum(axis=0)
        rest = working._replace(target=working.target - offset)
        steps = 1 if model or family.is_iterative else additive.STEPS
        model = additive.solve(basis, Moments.of(matrix, rest, rest.mean), rest, start=model, steps=steps)
        smooth = model.coefficients @ matrix
        partial = working._replace(target=working.target - smooth)
        labels, left_out = fit_labels(design, intercepts(encoder), partial, start=left_out)
        before = fit
        fit = smooth + labels.mean(design)
        if family.is_iterative and number <= DISPERSION_ROUND:
            if number == DISPERSION_ROUND:
                family = family.calibrated(y, weights, Fitted(design, smooth + offset, guide=fit), encoder)
            continue
        if settings.robust and not family.is_iterative:
            trust = huber_weights(rest.target - smooth, weights)
        is_plain = not labels.effects.any() and trust.mean() > TRUSTED and not family.is_iterative
        if is_plain or (before is not None and _has_settled(fit - before, working, model)):
            break
    assert model is not None and fit is not None
    uncertainty = model.uncertainty(matrix)
    leverage = np.minimum(working.weights * uncertainty, MOST_LEVERAGE)
    held_out = Fitted(
        design,
        mean=rest.held_out(smooth, leverage) + offset,
        guide=fit,
        uncertainty=uncertainty / (1 - leverage) + left_out.variances.sum(axis=0),
    )
    return Fit(family.calibrated(y, weights, held_out, encoder), data, model, labels, held_out)


def _has_settled(change: Floats, working: Working, model: Additive) -> bool:
    return bool(np.mean(working.weights * change**2) < SETTLED**2 * model.noise_variance)
