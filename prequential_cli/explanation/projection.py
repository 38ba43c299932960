"""The short formula nearest to a model: projection predictive selection.

Terms are chosen and fitted to match the model's predictions, not the noisy target (Piironen, Paasiniemi and
Vehtari, 2020). Under a link the match is by Poisson or Bernoulli deviance, which keeps the total right.
"""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.shapes import Product
from prequential_cli.explanation import expression
from prequential_cli.explanation.effects import REACH, Finding
from prequential_cli.explanation.formula import Formula, FormulaTerm
from prequential_cli.explanation.forward import forward_selection
from prequential_cli.explanation.links import Link
from prequential_cli.explanation.refinement import Refinement
from prequential_cli.explanation.sample import Sample, weighted_sd
from prequential_cli.explanation.settings import SETTINGS
from prequential_cli.explanation.vocabulary import Vocabulary, significant

_NEWTON_STEPS = 6
_LARGEST_STEP = 2.0
"""Of a working residual on the scale of a link, where a longer Newton step could overshoot."""
_MOST_DISCRETE_VALUES = 12


class _Rows(NamedTuple):
    """The sample's rows and then synthetic ones, with the model's mean at each."""

    x: Floats
    mean: Floats
    weights: Floats
    link: Link

    def joined(self, more: "_Rows") -> "_Rows":
        x, mean, weights = map(np.concatenate, zip(self[:3], more[:3], strict=True))
        return _Rows(x, mean, weights / weights.sum(), self.link)

    def squared_error(self, formula: Formula) -> float:
        return float(self.weights @ (formula.predict(self.x) - self.mean) ** 2)

    def linearised(self, linear: Floats) -> tuple[Floats, Floats]:
        """The working target and weights of iteratively reweighted least squares, about `linear`."""
        if self.link.name == "identity":
            return self.mean, self.weights
        gains = np.maximum(self.link.gain(linear), 1e-30 * self.mean)
        steps = (self.mean - self.link.invert(linear)) / gains
        # Weighting up a row whose step is cut leaves the equations that are solved as they were.
        cuts = np.maximum(np.abs(steps) / _LARGEST_STEP, 1)
        weights = self.weights * gains * cuts
        return linear + steps / cuts, weights / weights.sum()

    def fit(self, design: Floats) -> Floats:
        """The coefficients of the columns of `design`, of which the first is constant."""
        linear = self.link.apply(self.mean)
        for _ in range(1 if self.link.name == "identity" else _NEWTON_STEPS):
            target, weights = self.linearised(linear)
            coefficients = _least_squares(design, weights, target)
            linear = design @ coefficients
        return coefficients


def project(sample: Sample, findings: list[Finding], limit: int, *, thorough: bool) -> Formula:
    """At most `limit` terms, the intercept included. If `thorough`, even terms that matter little enter."""
    fitted = len(sample.x) + SETTINGS.synthetic_rows
    sources = sample.draw_rows(SETTINGS.synthetic_rows + SETTINGS.check_rows)
    synthetic = _synthetic_rows(sample, sources)
    x = np.concatenate([sample.x, synthetic])
    mean = np.concatenate([sample.mean, sample.predictor.mean(synthetic)])
    weights = np.append(sample.weights, np.full(SETTINGS.synthetic_rows, 1 / SETTINGS.synthetic_rows)) / 2
    rows = _Rows(x[:fitted], mean[:fitted], weights, sample.link)
    for _ in range(SETTINGS.attempts):
        formula = _fitted_formula(sample, findings, rows, limit, thorough=thorough)
        strays = _strays(formula, sample)
        stray_error = strays.squared_error(formula)
        formula = _scored(formula, sample, x[fitted:], mean[fitted:], stray_error)
        is_astray = stray_error > SETTINGS.stray_share * rows.squared_error(formula)
        if not is_astray or formula.added_error < SETTINGS.least_price:
            break
        rows = rows.joined(strays)
    return formula


def _strays(formula: Formula, sample: Sample) -> _Rows:
    """The rows outside the sample at which some term is beyond all that it was fitted to."""
    x = sample.others
    is_stray = np.zeros(len(x), bool)
    for term in formula.terms[1:] if len(x) else []:
        seen = expression.evaluate(term.tree, sample.x)
        values = expression.evaluate(term.tree, x)
        beyond = np.maximum(values - seen.max(), seen.min() - values)
        farthest = np.argsort(beyond)[-SETTINGS.strays_per_term :]
        is_stray[farthest[beyond[farthest] > 0]] = True
    x = x[is_stray]
    mean = sample.predictor.mean(x) if len(x) else np.empty(0)
    return _Rows(x, mean, np.full(len(x), 1 / (len(sample.x) + len(sample.others))), sample.link)


def _fitted_formula(
    sample: Sample, findings: list[Finding], rows: _Rows, limit: int, *, thorough: bool
) -> Formula:
    vocabulary = Vocabulary(sample, findings, rows.x, limit)
    noise, signal = _variances(sample)
    price = 1e-10 * signal
    if not thorough:
        detectable = SETTINGS.price_per_row * noise / sample.rows
        if any(finding.effect.inclusion > 0.5 for finding in findings):
            detectable = min(detectable, SETTINGS.largest_price * signal)
        price += max(detectable, SETTINGS.least_price * min(noise, signal))
    terms = _select(vocabulary, rows, limit - 1, price)
    tolerance = SETTINGS.rounding * math.sqrt(min(noise, signal))
    tolerance += 1e-9 * math.sqrt(signal) + 1e-13 * np.abs(sample.linear).max() + 1e-300  # for exact data
    return Formula(sample.inputs, sample.link.name, _fitted(sample, vocabulary, rows, terms, tolerance))


def _synthetic_rows(sample: Sample, sources: Ints) -> Floats:
    """Rows on the line through each source and a row near it, which keeps any linear tie among the inputs."""
    own = sample.x[sources]
    other = sample.x[sample.neighbours(sources)]
    steps = sample.random.uniform(*SETTINGS.synthetic_steps, len(sources))
    x = np.where(sample.random.random(own.shape) < SETTINGS.swap_probability, other, own)
    for column, known in enumerate(sample.inputs):
        values = sample.x[:, column]
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if not known.categorical and len(distinct) > _MOST_DISCRETE_VALUES:
            between = own[:, column] + steps * (other[:, column] - own[:, column])
            # A value that many rows share, such as an area of 0, is a state and not a point on a scale.
            stays = np.isnan(between) | np.isin(x[:, column], distinct[counts > max(2, len(values) / 20)])
            x[:, column] = np.where(stays, x[:, column], np.clip(between, distinct[0], distinct[-1]))
        # With many inputs those lines are few, so an input that is free to do so also moves by itself.
        chance = SETTINGS.shuffle_probability * sample.independence(column) ** 2 if x.shape[1] > 1 else 0
        is_shuffled = sample.random.random(len(x)) < chance
        x[is_shuffled, column] = values[sample.partners(column, sources[is_shuffled])]
    return x


def _variances(sample: Sample) -> tuple[float, float]:
    """Of the noise and of the predictions, on the scale of the link and weighted as the search weights."""
    gains = sample.link.gain(sample.linear)
    weights = sample.weights * gains
    noise = sample.weights @ (sample.variance / gains) / weights.sum()
    return float(noise), weighted_sd(sample.linear, weights) ** 2


def _select(vocabulary: Vocabulary, rows: _Rows, limit: int, price: float) -> list[Product]:
    linear = rows.link.apply(rows.mean)
    most = limit + SETTINGS.spare_terms
    # A term that is poor as first found may pay once its knots have moved, so it enters at a lower price.
    terms = forward_selection(vocabulary, *rows.linearised(linear), limit=most, price=price / 2)
    # A greedy start can bury a plain truth, such as a parabola, under many curves. Pruning digs it out.
    terms = list(dict.fromkeys([*terms, *vocabulary.plain_rivals(terms)]))
    for round_number in range(SETTINGS.refinements):
        refinement = Refinement(vocabulary, terms, *rows.linearised(linear), price)
        refinement.prune(limit if round_number else (limit + most) // 2)
        refinement.price = max(price, SETTINGS.price_of_misfit * refinement.squared_error())
        refinement.reshape()
        refinement.merge()
        refinement.prune(limit)
        terms = refinement.terms
        design = _design(vocabulary, terms)
        linear = design @ rows.fit(design)
    # a^2*c reads better than (a - 2)^2*c, unless multiplying out leaves more terms.
    expanded = list(dict.fromkeys(plain for term in terms for plain in vocabulary.multiplied_out(term)))
    lines = [vocabulary.multiplied_out(term)[0] if _is_line(term) else term for term in terms]
    centred, plainer = (
        Refinement(vocabulary, each, *rows.linearised(linear), price) for each in (terms, expanded)
    )
    plainer.prune(len(terms))
    return plainer.terms if plainer.objective() <= centred.objective() else lines


def _is_line(term: Product) -> bool:
    return len(term) == 1 and term[0].kind == "line"


def _fitted(
    sample: Sample, vocabulary: Vocabulary, rows: _Rows, terms: list[Product], tolerance: float
) -> list[FormulaTerm]:
    """The intercept, then the terms by the size of their part, with as few digits as `tolerance` allows."""
    decimals = 1 - math.floor(math.log10(tolerance))
    is_table = np.array([False, *(term[0].kind == "table" for term in terms)])
    for term, coefficient in zip(terms, rows.fit(_design(vocabulary, terms))[1:], strict=True):
        if term[0].kind == "table":
            entries = coefficient * vocabulary.tables[term[0].input]
            vocabulary.set_table(term[0].input, np.round(entries, decimals - 1) + 0.0)
    design = _design(vocabulary, terms)
    exact = rows.fit(design)
    sds = np.array([weighted_sd(column, rows.weights) for column in design.T])
    for digits in range(3, 18):
        coefficients = np.array([significant(value, digits) for value in exact])
        if weighted_sd(design @ (coefficients - exact), rows.weights) <= tolerance:
            break
    coefficients[is_table & (np.abs(coefficients - 1) * sds <= tolerance)] = 1.0
    real = design[: len(sample.x)]
    coefficients[0] = round(_intercept(sample, real[:, 1:] @ coefficients[1:], exact[0]), decimals)

    reaches = REACH * _coefficient_sds(sample, rows, design, design @ coefficients)
    inclusion = sample.predictor.inclusion()
    found = []
    for term, value, reach in zip([(), *terms], coefficients.tolist(), reaches.tolist(), strict=True):
        probabilities = [math.nan if inclusion is None else float(inclusion[shape.input]) for shape in term]
        tree = expression.product([vocabulary.tree(shape) for shape in term])
        found.append(FormulaTerm(tree, value, value - reach, value + reach, min(probabilities, default=1.0)))
    return [found[0], *(found[1 + place] for place in np.argsort(-np.abs(coefficients * sds)[1:]))]


def _intercept(sample: Sample, rest: Floats, start: float) -> float:
    """With which the formula and the model have the same total over the learned rows."""
    link = sample.link
    intercept = float(start)
    for _ in range(_NEWTON_STEPS):  # only the logit needs more than one
        own = sample.weights @ link.invert(intercept + rest)
        intercept += float(link.apply(sample.weights @ sample.mean) - link.apply(own))
    return intercept


def _coefficient_sds(sample: Sample, rows: _Rows, design: Floats, linear: Floats) -> Floats:
    """From projecting each posterior draw of the model onto the same terms. NaN if there are no draws."""
    gains = sample.link.gain(linear)
    weights = rows.weights * gains / (rows.weights @ gains)
    # Draws are slow, so they are taken at a sample of the rows: those that bear most on the coefficients.
    leverages = np.sum(np.linalg.qr(design * np.sqrt(weights)[:, None]).Q ** 2, axis=1)
    chances = np.minimum(SETTINGS.interval_rows * (leverages / leverages.sum() + weights) / 2, 1)
    chosen = sample.random.random(len(chances)) < chances
    draws = sample.predictor.draws(rows.x[chosen], SETTINGS.draws)
    if draws is None:
        return np.full(design.shape[1], np.nan)
    shares = weights[chosen] / chances[chosen]
    projected = _least_squares(design[chosen], shares / shares.sum(), (draws / gains[chosen]).T)
    return projected.std(axis=1, ddof=1)


def _scored(formula: Formula, sample: Sample, x: Floats, mean: Floats, stray_error: float) -> Formula:
    """With how near it comes to the model at the rows `x`, to which it was not fitted."""
    unseen = float(np.mean((formula.predict(x) - mean) ** 2))
    # Synthetic rows seldom hold the rare values, at which the learned rows show what the formula misses.
    learned = float(sample.weights @ (formula.predict(sample.x) - sample.mean) ** 2)
    squares = max(unseen, learned + stray_error)
    rounding = 1e-20 * float(sample.weights @ sample.mean**2) + 1e-300
    error = math.sqrt(sample.weights @ sample.variance + rounding)
    return formula._replace(
        fidelity=1 - min(max(squares - rounding, 0), sample.spread**2) / (sample.spread**2 + rounding),
        discrepancy=math.sqrt(squares),
        added_error=math.hypot(1, math.sqrt(squares) / error) - 1,
    )


def _design(vocabulary: Vocabulary, terms: list[Product]) -> Floats:
    return np.array([vocabulary.column(term) for term in [(), *terms]]).T


def _least_squares(design: Floats, weights: Floats, target: Floats) -> Floats:
    """Solved on centred and scaled columns, so that units make no difference. The weights add up to 1."""
    centres = weights @ design[:, 1:]
    centred = design[:, 1:] - centres
    scales = np.sqrt(weights @ centred**2) + 1e-300
    centred /= scales
    weighted = centred.T * weights
    level = weights @ target
    normal = weighted @ centred + 1e-13 * np.eye(len(scales))
    slopes = (np.linalg.solve(normal, weighted @ (target - level)).T / scales).T
    return np.concatenate([[level - centres @ slopes], slopes])
