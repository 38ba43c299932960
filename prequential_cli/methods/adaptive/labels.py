"""Random effects for labels with many levels: each level is shrunk toward the rest, a rare one the most."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.state import State
from prequential_cli.core.weighting import weights_from_losses
from prequential_cli.methods.adaptive.encoding import Design
from prequential_cli.methods.adaptive.member import Working, white_noise

VARIANCE_RATIOS = np.geomspace(1e-5, 1e4, 37)
"""Of the levels' effects to the noise. Those under `FAINT` of a level's own error are left out."""
FAINT = 0.3
PRIOR_INCLUSION = 0.2
IDLE = 0.25
"""A label less likely than this to matter gets no effects. So neither does one whose levels never recur."""


class LeftOut(NamedTuple):
    """Each label's effect at each row, as estimated from the other rows. Both are laid out (labels, rows)."""

    effects: Floats
    variances: Floats

    @classmethod
    def none(cls, labels: Ints) -> Self:
        return cls(np.zeros(labels.T.shape), np.zeros(labels.T.shape))


class LabelEffects(NamedTuple):
    """The labels' tables, end to end. Each ends with an entry for any level never seen."""

    ends: Ints
    effects: Floats
    variances: Floats  # of the effects, relative to the noise of a row of weight 1
    inclusion: Floats  # of each label

    @classmethod
    def none(cls, level_counts: Ints) -> Self:
        size = int(np.sum(level_counts + 1))
        return cls(np.cumsum(level_counts + 1), np.zeros(size), np.zeros(size), np.zeros(len(level_counts)))

    def places(self, labels: Ints) -> Ints:
        return np.where(labels < 0, self.ends - 1, labels + np.append(0, self.ends)[:-1])

    def mean(self, labels: Ints) -> Floats:
        return self.effects[self.places(labels)].sum(axis=1)

    def scored(self, design: Design) -> Design:
        """With the effects as standardised columns, through which a level can interact with other inputs."""
        tables = np.split(self.effects, self.ends[:-1]) if len(self.ends) else []
        sizes = np.array([np.sqrt(np.mean(table**2)) for table in tables])
        return design._replace(
            scores=self.effects[self.places(design.labels)][:, sizes > 0] / sizes[sizes > 0]
        )

    def variance(self, labels: Ints) -> Floats:
        return self.variances[self.places(labels)].sum(axis=1)

    def draws(self, labels: Ints, count: int, noise_sd: float) -> Floats:
        drawn = self.effects + noise_sd * np.sqrt(self.variances) * white_noise(count, len(self.effects))
        total = np.zeros((count, len(labels)))
        for places in self.places(labels).T[self.inclusion >= IDLE]:
            total += drawn[:, places]
        return total

    def given(self, labels: Ints, residual: Floats, weights: Floats) -> "LabelEffects":
        """After more rows, by a Kalman step for each level. Labels share a residual by their uncertainty."""
        places = self.places(labels)
        variances = self.variances[places] * (labels >= 0)
        others = variances.sum(axis=1, keepdims=True) - variances
        precisions = (labels >= 0) * weights[:, None] / (1 + weights[:, None] * others)
        gained = np.bincount(places.ravel(), precisions.ravel(), len(self.effects))
        pulls = np.bincount(places.ravel(), (precisions * residual[:, None]).ravel(), len(self.effects))
        after = self.variances / (1 + self.variances * gained)
        return self._replace(effects=self.effects + after * pulls, variances=after)

    def state(self) -> State:
        return {
            "ends": self.ends,
            "effects": self.effects,
            "variances": self.variances,
            "inclusion": self.inclusion,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["ends"], state["effects"], state["variances"], state["inclusion"])


def fit_labels(
    labels: Ints, level_counts: Ints, working: Working, *, start: LeftOut | None = None, sweeps: int = 1
) -> tuple[LabelEffects, LeftOut]:
    """By backfitting to the target of `working`, which is what the rest of the model leaves.

    A label sees each row less the others' effects as estimated without that row. Otherwise many rare levels
    would between them explain all the noise.
    """
    found = LabelEffects.none(level_counts)
    left_out = start or LeftOut.none(labels)
    residual = working.target - left_out.effects.sum(axis=0)
    for label in np.tile(np.arange(len(level_counts)), sweeps):
        codes = labels[:, label]
        size = level_counts[label] + 1
        weights = working.weights
        residual += left_out.effects[label]
        partial = residual - np.average(residual, weights=weights)
        totals = np.bincount(codes, weights, size)
        sums = np.bincount(codes, weights * partial, size)
        ratio, inclusion = _variance_ratio(totals, sums, float(weights @ partial**2), working)
        belief = inclusion if inclusion >= IDLE else 0.0
        table = slice(found.ends[label] - size, found.ends[label])
        found.inclusion[label] = inclusion
        found.variances[table] = belief * ratio / (1 + ratio * totals)
        found.effects[table] = found.variances[table] * sums
        left_out.variances[label] = belief * ratio / (1 + ratio * np.maximum(totals[codes] - weights, 0.0))
        left_out.effects[label] = left_out.variances[label] * (sums[codes] - weights * partial)
        residual -= left_out.effects[label]
    return found, left_out


def _variance_ratio(
    totals: np.ndarray, sums: np.ndarray, squares: float, working: Working
) -> tuple[float, float]:
    """Its posterior geometric mean if the label matters, and the probability that it does."""
    rows_per_level = working.rows / np.count_nonzero(totals)
    ratios = VARIANCE_RATIOS[VARIANCE_RATIOS * rows_per_level >= min(FAINT, rows_per_level)]
    # Large ratios are rarer, but no more so than exact data are.
    prior = np.minimum(ratios, 1.0) ** 0.1 * np.maximum(ratios, 1.0) ** -0.5
    ratios = ratios * working.rows / totals.sum()
    explained = (ratios[:, None] / (1 + np.outer(ratios, totals))) @ sums**2
    if not working.is_noise_known:
        explained = -(working.rows - 1) * np.log(np.maximum(1 - explained / (squares + 1e-300), 1e-14))
    losses = 0.5 * (np.log1p(np.outer(ratios, totals)).sum(axis=1) - explained) - np.log(prior / prior.sum())
    log_odds = np.logaddexp.reduce(-losses) + logit(PRIOR_INCLUSION)
    return float(np.exp(weights_from_losses(losses) @ np.log(ratios))), float(expit(log_odds))
