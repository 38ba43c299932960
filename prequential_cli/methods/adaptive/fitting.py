"""Fitting one response family: an additive pilot, a draft with sparse terms, and then the full blend."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.forecast import Forecast
from prequential_cli.core.rows import evenly_spread
from prequential_cli.methods.adaptive import additive
from prequential_cli.methods.adaptive.additive import Additive, Basis, Moments
from prequential_cli.methods.adaptive.encoding import Design, Encoder
from prequential_cli.methods.adaptive.families import Family, Fitted, Gaussian
from prequential_cli.methods.adaptive.labels import LabelEffects, fit_labels
from prequential_cli.methods.adaptive.member import MOST_LEVERAGE, Working
from prequential_cli.methods.adaptive.members import Judging, blend_with
from prequential_cli.methods.adaptive.regression import Regression
from prequential_cli.methods.adaptive.settings import Settings
from prequential_cli.methods.adaptive.shape import student_fit
from prequential_cli.methods.adaptive.sparse import Sparse
from prequential_cli.methods.terms.search import Effort
from prequential_cli.methods.terms.selection import QUICK, THOROUGH

PILOT_ROUNDS = 8
DISPERSION_ROUND = 2
LABEL_SWEEPS = 4
SETTLED = 0.02
"""The pilot stops when a round moves the fit by less than this many SDs of the noise."""


class Data(NamedTuple):
    encoder: Encoder
    design: Design
    y: Floats
    weights: Floats
    numbers: Ints  # of the rows, as they were given
    settings: Settings

    def pick(self, rows: Ints | Flags) -> "Data":
        return self._replace(
            design=self.design.pick(rows),
            y=self.y[rows],
            weights=self.weights[rows],
            numbers=self.numbers[rows],
        )

    @property
    def judged(self) -> Ints:
        """The rows on which held-out predictions are made."""
        return evenly_spread(len(self.y), self.settings.judged_rows)

    def sample(self) -> "Data":
        return self if len(self.y) <= self.settings.judged_rows else self.pick(self.judged)


class Fit(NamedTuple):
    """With its held-out predictions for the judged rows. A pilot has no regression yet."""

    family: Family
    data: Data  # the judged rows
    pilot: Additive
    labels: LabelEffects
    held_out: Fitted
    regression: Regression = None  # type: ignore[assignment]

    def at(self, data: Data) -> Floats:
        """On the scale of the link."""
        if self.regression:
            return self.regression.fit(data.design)
        return self.pilot.mean(data.design) + self.labels.mean(data.design.labels)

    def forecast(self) -> Forecast:
        return self.family.forecast(self.held_out)


def piloted(family: Family, data: Data) -> Fit:
    """The additive model and the label effects, each in turn on what the other leaves."""
    data = data.sample()
    encoder, design, y, weights, *_ = data
    basis = Basis.of(design.warped, encoder.categorical)
    matrix = basis.matrix(design.warped)
    offset, nowhere = np.zeros(len(y)), np.zeros(len(y))
    fit = model = gram = left_out = None
    for number in range(PILOT_ROUNDS if family.is_iterative or encoder.many_levels.any() else 1):
        working = family.working(y, weights, fit)
        rest = working._replace(target=working.target - offset)
        moments = Moments.of(matrix, rest, float(np.average(rest.target, weights=rest.weights)), gram=gram)
        gram = None if family.is_iterative else moments.gram
        model = additive.solve(
            basis, moments, rest, start=model, steps=1 if family.is_iterative or model else 6
        )
        smooth = model.coefficients @ matrix
        partial = working._replace(target=working.target - smooth)
        labels, left_out = fit_labels(design.labels, encoder.level_counts, partial, start=left_out)
        before, fit = fit, smooth + labels.mean(design.labels)
        earlier_offset, offset = offset, left_out.effects.sum(axis=0)
        if family.is_iterative and number == DISPERSION_ROUND:
            family = family.calibrated(
                y, weights, Fitted(design, smooth + offset, nowhere, nowhere), encoder.categorical
            )
        elif before is not None and number > DISPERSION_ROUND * family.is_iterative:
            if np.mean(working.weights * (fit - before) ** 2) < SETTLED**2 * model.noise_variance:
                break
    assert model is not None and fit is not None and left_out is not None
    uncertainty = model.leverage(matrix, 1.0)
    leverage = np.minimum(working.weights * uncertainty, MOST_LEVERAGE)
    mean = rest.held_out(smooth, leverage) + earlier_offset
    held_out = Fitted(design, mean, uncertainty / (1 - leverage) + left_out.variances.sum(axis=0), nowhere)
    return Fit(family.calibrated(y, weights, held_out, encoder.categorical), data, model, labels, held_out)


def drafted(pilot: Fit, data: Data) -> Fit:
    """A quick search for terms, on the judged rows."""
    return _blended(pilot, data.sample(), QUICK, ("additive",), weighted=False)


def running(pilot: Fit, data: Data) -> Fit:
    """Terms alone, which later rows can update."""
    return _blended(pilot, data, QUICK, (), weighted=False)


def finished(draft: Fit, data: Data) -> Fit:
    """Every member, on all the rows, each of which counts by how noisy the draft found it."""
    return _blended(draft, data, THOROUGH, data.settings.members, weighted=True)


def _blended(earlier: Fit, data: Data, effort: Effort, kinds: tuple[str, ...], *, weighted: bool) -> Fit:
    encoder, design, y, weights, _, settings = data
    judged, family, sample = data.judged, earlier.family, data.sample()
    fit = earlier.at(data)
    working = family.working(y, weights, fit)
    if weighted and isinstance(family, Gaussian):
        working = _by_noise(working, family, earlier, data, fit)
    partial = working._replace(target=working.target - fit + earlier.labels.mean(design.labels))
    labels, left_out = fit_labels(design.labels, encoder.level_counts, partial, sweeps=LABEL_SWEEPS)
    offset = left_out.effects.sum(axis=0)
    rest = working._replace(target=working.target - offset)

    terms = Sparse.of(design, rest, encoder.columns, effort, is_warped=family.link != "identity")
    blend = blend_with(terms, kinds, earlier.pilot, Judging(encoder, design, rest, judged, settings))
    uncertainty = blend.uncertainty + left_out.variances[:, judged].sum(axis=0)
    held_out = Fitted(sample.design, blend.held_out + offset[judged], uncertainty, np.zeros(len(judged)))
    family = family.calibrated(sample.y, sample.weights, held_out, encoder.categorical)
    regression = Regression(family, labels, terms, blend.others, blend.weights)
    if len(judged) < len(y) and weighted:
        family = family.balanced(design, y, weights, regression.fit(design))
    return Fit(family, sample, earlier.pilot, labels, held_out, replace(regression, family=family))


def _by_noise(working: Working, family: Gaussian, draft: Fit, data: Data, fit: Floats) -> Working:
    """With less weight where the noise is large, and on rows far out in a heavy tail."""
    judged, settings = data.judged, data.settings
    fit = fit.copy()
    fit[judged] = draft.held_out.mean
    sds = family.noise.sds(data.design, fit)
    weights = working.weights * (sds / sds.max()) ** (-2 * settings.weighting_power)
    if settings.robust:
        residuals = (working.target - fit) / sds
        residuals[judged] /= np.sqrt(1 + draft.held_out.uncertainty)
        degrees_of_freedom, scale = student_fit(residuals[judged], working.weights[judged])
        limit = 3 * scale * (1 + degrees_of_freedom / 10)
        weights *= (limit / np.maximum(np.abs(residuals), limit)) ** 1.0
    return working._replace(weights=weights * (working.rows / weights.sum()))
