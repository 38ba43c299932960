"""Random effects for labels with many levels: each level is shrunk toward the rest, a rare one the most."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.state import State
from prequential_cli.core.weighting import weights_from_losses
from prequential_cli.methods.adaptive.encoding import Design, Encoder
from prequential_cli.methods.adaptive.member import Working, white_noise

VARIANCE_RATIOS = np.geomspace(1e-5, 1e4, 37)
"""Of the levels' effects to the noise. Those under `FAINT` of a level's own error are left out."""
FAINT = 0.3
PRIOR_INCLUSION = 0.2
IDLE = 0.25
"""A table less likely than this to matter gets no effects. So neither does one whose levels never recur."""
MOST_SLOPES_TRIED = 400
SLOPE_INCLUSION = 0.99
"""Slopes are many, so a label gets them in a column only if they are this likely, each taken alone."""
CONSTANT = -1


class Table(NamedTuple):
    """A number for each level of a label: an intercept, or a slope in one column of the design."""

    label: int
    column: int
    size: int  # its last entry is for any level never seen

    def multipliers(self, design: Design) -> Floats:
        return np.ones(design.rows) if self.column == CONSTANT else design.warped[:, self.column]


class LeftOut(NamedTuple):
    """Each table's effect at each row, as estimated from the other rows. Both are laid out (tables, rows)."""

    effects: Floats
    variances: Floats

    @classmethod
    def none(cls, tables: list[Table], rows: int) -> Self:
        return cls(np.zeros((len(tables), rows)), np.zeros((len(tables), rows)))


class LabelEffects(NamedTuple):
    """The tables, end to end."""

    labels: Ints  # of each table, as in `Table`
    columns: Ints
    ends: Ints
    inclusion: Floats
    effects: Floats
    variances: Floats  # of the effects, relative to the noise of a row of weight 1

    def mean(self, design: Design) -> Floats:
        if not len(self.ends):
            return np.zeros(design.rows)
        places, multipliers = self._at(design)
        return (self.effects[places] * multipliers).sum(axis=1)

    def variance(self, design: Design) -> Floats:
        if not len(self.ends):
            return np.zeros(design.rows)
        places, multipliers = self._at(design)
        return (self.variances[places] * multipliers**2).sum(axis=1)

    def scored(self, design: Design) -> Design:
        """With the effects as standardised columns, through which a level can interact with other inputs."""
        tables = np.split(self.effects, self.ends[:-1]) if len(self.ends) else []
        sizes = np.array([np.sqrt(np.mean(table**2)) for table in tables])
        return design._replace(scores=self.effects[self._at(design)[0]][:, sizes > 0] / sizes[sizes > 0])

    def draws(self, design: Design, count: int, noise_sd: float) -> Floats:
        drawn = self.effects + noise_sd * np.sqrt(self.variances) * white_noise(count, len(self.effects))
        places, multipliers = self._at(design)
        total = np.zeros((count, design.rows))
        for table in np.flatnonzero(self.inclusion >= IDLE):
            total += drawn[:, places[:, table]] * multipliers[:, table]
        return total

    def given(self, design: Design, residual: Floats, weights: Floats) -> "LabelEffects":
        """After more rows, by a Kalman step for each level. Tables share a residual by their uncertainty."""
        if not len(self.ends):
            return self
        places, multipliers = self._at(design)
        variances = self.variances[places] * multipliers**2
        others = variances.sum(axis=1, keepdims=True) - variances
        is_seen = design.labels[:, self.labels] >= 0
        pulls = is_seen * multipliers * weights[:, None] / (1 + weights[:, None] * others)
        gained = np.bincount(places.ravel(), (pulls * multipliers).ravel(), len(self.effects))
        sums = np.bincount(places.ravel(), (pulls * residual[:, None]).ravel(), len(self.effects))
        after = self.variances / (1 + self.variances * gained)
        return self._replace(effects=self.effects + after * sums, variances=after)

    def inclusion_by_input(self, encoder: Encoder) -> Floats:
        shares = np.zeros(len(encoder.inputs))
        is_slope = self.columns != CONSTANT
        np.maximum.at(shares, np.flatnonzero(encoder.many_levels)[self.labels], self.inclusion)
        np.maximum.at(shares, encoder.owners[self.columns[is_slope]], self.inclusion[is_slope])
        return shares

    def _at(self, design: Design) -> tuple[Ints, Floats]:
        """For each row and table, the place of its entry and what that is multiplied by."""
        codes = design.labels[:, self.labels]
        places = np.where(codes < 0, self.ends - 1, codes + np.append(0, self.ends)[:-1])
        return places, np.where(self.columns == CONSTANT, 1.0, design.warped[:, self.columns])

    def state(self) -> State:
        return {
            "labels": self.labels,
            "columns": self.columns,
            "ends": self.ends,
            "inclusion": self.inclusion,
            "effects": self.effects,
            "variances": self.variances,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            *(state[key] for key in ("labels", "columns", "ends", "inclusion", "effects", "variances"))
        )


def intercepts(encoder: Encoder) -> list[Table]:
    return [Table(label, CONSTANT, int(count) + 1) for label, count in enumerate(encoder.level_counts)]


def clear_slopes(encoder: Encoder, design: Design, working: Working) -> list[Table]:
    """The tables of slopes for which the residuals in `working` are clear evidence."""
    columns = np.flatnonzero(~encoder.categorical & (np.ptp(design.warped, axis=0) > 0)).tolist()
    tried = [table._replace(column=column) for column in columns for table in intercepts(encoder)]
    return [
        table
        for table in tried[:MOST_SLOPES_TRIED]
        if fit_labels(design, [table], working)[0].inclusion[0] > SLOPE_INCLUSION
    ]


def fit_labels(
    design: Design, tables: list[Table], working: Working, *, start: LeftOut | None = None, sweeps: int = 1
) -> tuple[LabelEffects, LeftOut]:
    """By backfitting to the target of `working`, which is what the rest of the model leaves.

    A table sees each row less the others' effects as estimated without that row. Otherwise many rare levels
    would between them explain all the noise.
    """
    labels, columns, sizes = np.array(tables, int).reshape(-1, 3).T
    found = LabelEffects(
        labels, columns, np.cumsum(sizes), np.zeros(len(tables)), *np.zeros((2, sizes.sum()))
    )
    left_out = start or LeftOut.none(tables, design.rows)
    residual = working.target - left_out.effects.sum(axis=0)
    for at, table in list(enumerate(tables)) * sweeps:
        codes = design.labels[:, table.label]
        multipliers = table.multipliers(design)
        weighted = working.weights * multipliers
        squares = weighted * multipliers
        residual += left_out.effects[at]
        # What all the levels share is left to the rest of the model.
        partial = residual - multipliers * (weighted @ residual / squares.sum())
        totals = np.bincount(codes, squares, table.size)
        sums = np.bincount(codes, weighted * partial, table.size)
        ratio, inclusion = _variance_ratio(totals, sums, float(working.weights @ partial**2), working)
        belief = inclusion if inclusion >= IDLE else 0.0
        entries = slice(found.ends[at] - table.size, found.ends[at])
        found.inclusion[at] = inclusion
        found.variances[entries] = belief * ratio / (1 + ratio * totals)
        found.effects[entries] = found.variances[entries] * sums
        variances = belief * ratio / (1 + ratio * np.maximum(totals[codes] - squares, 0.0))
        left_out.variances[at] = variances * multipliers**2
        left_out.effects[at] = variances * multipliers * (sums[codes] - weighted * partial)
        residual -= left_out.effects[at]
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
