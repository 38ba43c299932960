"""Fitting one response family after its pilot: a draft with sparse terms, and then the full blend."""

from dataclasses import replace

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.rows import evenly_spread
from prequential_cli.methods.adaptive.additive import Moments, solve
from prequential_cli.methods.adaptive.families import Fitted, Gaussian
from prequential_cli.methods.adaptive.labels import clear_slopes, fit_labels, intercepts
from prequential_cli.methods.adaptive.member import Working
from prequential_cli.methods.adaptive.members import Judging, blend_with
from prequential_cli.methods.adaptive.pilot import Data, Fit
from prequential_cli.methods.adaptive.regression import Regression
from prequential_cli.methods.adaptive.shape import huber_weights
from prequential_cli.methods.adaptive.sparse import Sparse
from prequential_cli.methods.terms.search import Effort

LABEL_SWEEPS = 4
FEWEST_IN_TAIL = 10
TAIL_EVIDENCE = 2.0
"""The log Bayes factor past which a tail is taken to depend on the inputs."""


def drafted(pilot: Fit, data: Data) -> Fit:
    """A quick search for terms, on the judged rows."""
    return _blended(pilot, data.sample(), data.settings.draft_search, ("additive",))


def running(pilot: Fit, data: Data) -> Fit:
    """Terms alone, which later rows can update."""
    return _blended(pilot, data, data.settings.running_search, ())


def finished(draft: Fit, data: Data) -> Fit:
    """Every member, on all the rows, each of which counts by how noisy the draft found it."""
    settings = data.settings
    models = max(settings.final_search.models, settings.models_in_all // len(data.encoder.inputs))
    fit = _blended(draft, data, settings.final_search._replace(models=models), settings.members)
    if len(fit.data.y) == len(data.y):
        return fit
    if "process" in fit.regression.others:  # it is slow on all the rows
        data = data.pick(evenly_spread(len(data.y), settings.trial_rows))
    family = fit.family.balanced(data.y, data.weights, fit.at(data.design))
    return fit._replace(family=family, regression=replace(fit.regression, family=family))


def _blended(earlier: Fit, data: Data, effort: Effort, kinds: tuple[str, ...]) -> Fit:
    encoder, design, y, weights, _, settings = data
    judged = data.judged
    sample = data.sample()
    fitted = earlier.at(design)
    working = earlier.family.working(y, weights, fitted.mean)
    even = working.weights
    if isinstance(earlier.family, Gaussian):
        working, even = _by_noise(
            working, earlier, earlier.family.noise.sds(design, fitted.guide), fitted, data
        )
    partial = working._replace(target=working.target - fitted.mean + earlier.labels.mean(design))
    tables = intercepts(encoder)
    if tables:
        residuals = partial.pick(judged)
        means = fit_labels(sample.design, tables, residuals, sweeps=2)[1].effects.sum(axis=0)
        tables += clear_slopes(encoder, sample.design, residuals._replace(target=residuals.target - means))
    labels, left_out = fit_labels(design, tables, partial, sweeps=LABEL_SWEEPS)
    offset = left_out.effects.sum(axis=0)
    rest = working._replace(target=working.target - offset)

    terms = Sparse.of(design, rest, encoder.columns, effort, is_warped=earlier.family.link != "identity")
    judging = Judging(encoder, labels.scored(design), rest, even, judged, settings)
    blend = blend_with(terms, kinds, earlier.pilot, judging)
    held_out = Fitted(
        sample.design,
        mean=blend.held_out + offset[judged],
        guide=blend.of_terms + labels.mean(sample.design),
        uncertainty=blend.uncertainty + left_out.variances[:, judged].sum(axis=0),
    )
    family = earlier.family.calibrated(sample.y, sample.weights, held_out, encoder)
    regression = Regression(family, labels, terms, blend.others, blend.weights)
    return Fit(family, sample, earlier.pilot, labels, held_out, regression)


def _by_noise(
    working: Working, earlier: Fit, sds: Floats, fitted: Fitted, data: Data
) -> tuple[Working, Floats]:
    """With less weight in a heavy tail and where the noise is large; and the weights for the tail alone."""
    judged = data.judged
    settings = data.settings
    held_out = earlier.held_out
    even = working.weights
    if settings.robust:
        residuals = working.target - fitted.mean
        residuals[judged] = (working.target[judged] - held_out.mean) / np.sqrt(1 + held_out.uncertainty)
        trust = huber_weights(residuals / sds, working.weights, among=judged)
        if not _is_foretold(((1 - trust) * residuals)[judged], earlier):
            even = even * trust
    # What a pilot takes for noise may be a feature that it is too smooth for.
    power = settings.weighting_power if earlier.regression else 0.0
    weights = even * (sds / sds.max()) ** (-2 * power)
    return working._replace(weights=weights * (working.rows / weights.sum())), even


def _is_foretold(tail: Floats, earlier: Fit) -> bool:
    """Whether the inputs predict what Huber's weights would cut off. If so, it must stay."""
    if np.count_nonzero(tail) < FEWEST_IN_TAIL:
        return False
    weights = earlier.data.weights
    basis = earlier.pilot.basis
    # Its largest few are drawn in, or one of them could pass for a dependence.
    limit = np.sort(np.abs(tail))[-FEWEST_IN_TAIL // 2]
    working = Working(np.clip(tail, -limit, limit), weights, is_noise_known=False, rows=weights.sum())
    moments = Moments.of(basis.matrix(earlier.data.design.warped), working, working.mean)
    return solve(basis, moments, working).log_evidence > TAIL_EVIDENCE
