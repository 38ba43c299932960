"""The learned rows on which a predictor is explained, and which of them are alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.inputs import Input
from prequential_cli.core.learner import Predictor
from prequential_cli.core.rows import evenly_spread, row_sampler
from prequential_cli.explanation.links import LINKS, Link
from prequential_cli.explanation.settings import SETTINGS


@dataclass
class Sample:
    """Rows that stand for all `rows` learned, with the model's mean and predictive variance at each.

    The weights add up to 1. Rare values have higher `chances` to be taken, and weigh less to make up for it.
    `levels` has, for each column of labels, the share of each code among all the rows, and last of the gaps.
    `others` are some of the rows that were not taken.
    """

    predictor: Predictor
    inputs: list[Input]
    x: Floats
    weights: Floats
    chances: Floats
    others: Floats
    levels: dict[int, Floats]
    mean: Floats
    variance: Floats
    rows: int
    random: np.random.Generator

    @classmethod
    def of(cls, predictor: Predictor, inputs: list[Input], x: Floats, weights: Floats | None) -> "Sample":
        random = row_sampler()
        weights = np.ones(len(x)) if weights is None else weights
        chances = _chances(x, inputs, weights)
        chosen = random.random(len(x)) < chances
        levels = {n: _level_shares(x[:, n], weights) for n, known in enumerate(inputs) if known.categorical}
        left = np.flatnonzero(~chosen & (weights > 0))
        others = x.take(left[evenly_spread(len(left), SETTINGS.other_rows)], axis=0)
        x = x[chosen]
        chances = chances[chosen]
        shares = weights[chosen] / chances
        shares /= shares.sum()
        forecast = predictor.predict(x)
        variance = np.where(np.isfinite(forecast.sd), forecast.sd, 0.0) ** 2
        rows = int(np.count_nonzero(weights))
        return cls(
            predictor, inputs, x, shares, chances, others, levels, forecast.mean, variance, rows, random
        )

    @cached_property
    def link(self) -> Link:
        """The predictor's own if its means allow it: a target of 0 or 100 has no log odds."""
        name = self.predictor.link
        if name == "logit" and self.mean.max() > 1:
            name = "log"
        return LINKS[name if self.mean.min() >= 0 and self.mean.any() else "identity"]

    @cached_property
    def linear(self) -> Floats:
        """The model's mean on the scale of the link."""
        return self.link.apply(self.mean)

    @cached_property
    def spread(self) -> float:
        """The SD of the predictions."""
        return weighted_sd(self.mean, self.weights)

    def sampling_variance(self, values: Floats) -> float:
        """Of the mean of `values`, gaps aside, about that over all the rows (Horvitz and Thompson, 1952)."""
        weights = self.weights * ~np.isnan(values)
        weights /= weights.sum() or 1
        values = np.nan_to_num(values)
        return float((1 - self.chances) @ (weights * (values - weights @ values)) ** 2)

    def present(self, column: int) -> tuple[Floats, Floats]:
        """An input's values but its gaps, in rising order, and their weights."""
        order = np.argsort(self.x[:, column])[: np.count_nonzero(~np.isnan(self.x[:, column]))]
        return self.x[order, column], self.weights[order]

    def quantiles(self, column: int, count: int) -> Floats:
        values, weights = self.present(column)
        return values[evenly(weights, count)] if len(values) else values

    def independence(self, column: int) -> float:
        """The share of an input's variance that the others do not explain."""
        return float(1 - self._likeness[3][column] ** 2)

    def draw_rows(self, count: int) -> Ints:
        """Rows by their weights, spread evenly over the size of the prediction."""
        order = np.argsort(self.mean, kind="stable")
        return self.random.permutation(order[evenly(self.weights[order], count)])

    def partners(self, column: int, rows: Ints) -> Ints:
        """For each of `rows`, a random row whose other inputs suggest much the same value of this input.

        Trading values between such rows keeps them near the data, however the inputs are correlated.
        """
        order, cumulative, scores, correlation = self._likeness
        rho = correlation[column]
        drawn = rho * scores[column, rows] + np.sqrt(1 - rho**2) * self.random.normal(size=rows.shape)
        places = np.searchsorted(cumulative[column], ndtr(drawn))
        return order[column, np.minimum(places, len(self.x) - 1)]

    def neighbours(self, rows: Ints) -> Ints:
        """For each of `rows`, the nearest of a few random ones."""
        z = self._scores.T
        tries = self.draw_rows(len(rows) * SETTINGS.neighbour_tries).reshape(-1, len(rows))
        distances = np.array([np.abs(z[others] - z[rows]).sum(axis=1) for others in tries])
        return tries[np.where(tries == rows, np.inf, distances).argmin(axis=0), np.arange(len(rows))]

    @cached_property
    def _scores(self) -> Floats:
        return np.column_stack([self._standardised(column) for column in range(len(self.inputs))]).T

    @cached_property
    def _likeness(self) -> tuple[Ints, Floats, Floats, Floats]:
        """For each input, by its ridge regression on the others: the rows in the order of the fitted values,
        their cumulative weights, each row's normal score in that order, and the multiple correlation."""
        z = self._scores
        count, rows = z.shape
        precision = np.linalg.inv(z @ z.T / rows + (0.01 + count / rows) * np.eye(count))
        fitted = z - precision @ z / np.diag(precision)[:, None]
        explained = np.maximum(np.mean(fitted * z, axis=1) - count / rows, 0)
        order = np.argsort(fitted, axis=1)
        cumulative = np.cumsum(self.weights[order], axis=1)
        scores = np.empty_like(z)
        middles = np.clip(cumulative - self.weights[order] / 2, 1e-9, 1 - 1e-9)
        np.put_along_axis(scores, order, ndtri(middles), axis=1)
        return order, cumulative, scores, np.minimum(np.sqrt(explained), SETTINGS.largest_correlation)

    def _standardised(self, column: int) -> Floats:
        """A level counts as the mean prediction of its rows, and a gap as the mean of the input."""
        values = self.x[:, column]
        present = ~np.isnan(values)
        z = np.zeros(len(values))
        known = values[present]
        if self.inputs[column].categorical:
            codes = known.astype(int)
            known = np.bincount(codes, self.linear[present])[codes] / np.bincount(codes)[codes]
        if len(known) and known.std():
            z[present] = np.clip((known - known.mean()) / known.std(), -3, 3)
        return z


def weighted_sd(values: Floats, weights: Floats) -> float:
    deviations = values - values[0]  # exactly 0 for a constant
    deviations -= deviations @ weights / weights.sum()
    return float(np.sqrt(deviations**2 @ weights / weights.sum()))


def evenly(weights: Floats, count: int) -> Ints:
    """A systematic sample: `count` positions at equal steps of the cumulative weight."""
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, (np.arange(count) + 0.5) / count * cumulative[-1])


def _level_shares(codes: Floats, weights: Floats) -> Floats:
    gaps = np.isnan(codes)
    totals = np.bincount(codes[~gaps].astype(int), weights[~gaps])
    return np.append(totals, weights[gaps].sum()) / weights.sum()


def _chances(x: Floats, inputs: list[Input], weights: Floats) -> Floats:
    """Each row's chance to be in the sample: higher for a rare value, and 1 for some row of every level."""
    counts: Flags = weights > 0
    size = np.clip(len(x) // 10, *SETTINGS.sample_rows)
    if counts.sum() <= size:
        return counts.astype(float)
    rarity = np.zeros(len(x))
    certain = np.zeros(len(x), bool)
    for column, known in enumerate(inputs):
        values = x[:, column]
        gaps = np.isnan(values)
        rarity += (gaps & counts) / max(gaps.sum(), 1)
        rows = np.flatnonzero(counts & ~gaps)
        present = values[rows]
        if known.categorical:
            _, first, levels, sizes = np.unique(
                present, return_index=True, return_inverse=True, return_counts=True
            )
            certain[rows[first]] = True
            rarity[rows] += 1 / (sizes[levels] * len(sizes))
        elif len(rows) and present.var():
            certain[rows[[present.argmin(), present.argmax()]]] = True
            rarity[rows] += (present - present.mean()) ** 2 / (present.var() * len(rows))
    shares = 0.75 * weights / weights.sum() + 0.25 * rarity / (rarity.sum() or 1)
    return np.where(certain, 1.0, np.minimum(size * shares, 1))
