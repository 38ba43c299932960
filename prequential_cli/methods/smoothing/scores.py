"""From the members' records to their weights, and from their predictions to one forecast."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.weighting import weights_from_losses
from prequential_cli.methods.smoothing.design import Design
from prequential_cli.methods.smoothing.distribution import SeriesForecast
from prequential_cli.methods.smoothing.kalman import ABSOLUTE, RECENT_SQUARED, RUN, SQUARED, SUMS

_TINY = 1e-300


class Tally(NamedTuple):
    """What the scores need beside the members' errors. For a track record, each has a first axis of steps."""

    counts: Floats  # (SUMS,): of the errors in each discounted sum
    log_variances: Floats  # (members,): the sum of the logs of those errors' variances
    log_values: Floats  # (series,): and of log(y / origin), which lets the two scales be compared
    lowest: Floats  # (series,)


class Scores(NamedTuple):
    """`sums` is (series, 2, SUMS, members), and weights are (series, 2, members): on y, and on log y."""

    design: Design
    origins: Floats
    sums: Floats
    tally: Tally

    def weights(self) -> Floats:
        """From a power of each member's one-step likelihood, at its best scale.

        That is Laplace's for a positive series, and for any other the normal: absolute errors would favour
        a member that predicts 0 for sparse counts.
        """
        is_positive = self.tally.lowest.reshape(-1, 1, 1) > 0
        spread = np.where(is_positive, self.sums[:, :, ABSOLUTE], np.sqrt(self.sums[:, :, SQUARED]))
        losses = self._count * self._log_size(spread) + self.tally.log_variances[..., None, :] / 2
        return self._weighted(self.design.settings.tempering * losses)

    def run_weights(self) -> Floats:
        return self._weighted(self.design.settings.run_power * self._log_size(self.sums[:, :, RUN]))

    def combined(self, weights: Floats, predictions: Floats, variance: Floats) -> SeriesForecast:
        """Of the members' `predictions` (series, 2, steps, members), with their relative `variance`."""
        shares = weights.sum(axis=2, keepdims=True)
        weights = (weights / (shares + _TINY))[..., None]
        mean = predictions @ weights
        deviations = predictions - mean
        disagreement = np.square(deviations, out=deviations) @ weights

        counts = np.where(self.tally.counts > 0, self.tally.counts, np.nan).reshape(-1, 1, SUMS, 1)
        noise = sum(self.sums[:, :, each] / counts[:, :, each] for each in (SQUARED, RECENT_SQUARED)) / 2
        noise = noise * (1 + self.design.settings.short_record / counts[:, :, SQUARED])
        sd = np.sqrt(variance @ (weights * noise[..., None]) + disagreement)[..., 0]

        steps = predictions.shape[2]
        lowest = self.tally.lowest.reshape(-1, 1)
        origins = self.origins[:, None]
        return SeriesForecast(
            level=np.where(np.isfinite(lowest), origins + mean[:, 0, :, 0], np.nan).ravel(),
            level_sd=sd[:, 0].ravel(),
            log_level=(np.log(np.where(origins > 0, origins, 1.0)) + mean[:, 1, :, 0]).ravel(),
            log_sd=sd[:, 1].ravel(),
            log_share=np.repeat(np.minimum(shares[:, 1, 0], 1.0), steps),
            is_floored=np.repeat(lowest[:, 0] >= 0, steps),
            outside=np.zeros(len(sd) * steps, bool),
        )

    @property
    def _count(self) -> Floats:
        return np.maximum(self.tally.counts[..., SQUARED], 1).reshape(-1, 1, 1)

    def _log_size(self, spread: Floats) -> Floats:
        """The log of a size of errors, in units of y on both scales. The second needs a positive y."""
        sizes = np.log(spread + _TINY)
        typical = np.log(np.abs(self.origins) + _TINY) + self.tally.log_values.ravel() / self._count.ravel()
        sizes[:, 1] += np.where(spread[:, 1] > 0, typical[:, None], 0.0)
        sizes[self.tally.lowest.ravel() <= 0, 1] = np.inf
        return sizes

    def _weighted(self, losses: Floats) -> Floats:
        losses = losses - self.design.log_priors
        return weights_from_losses(losses.reshape(len(losses), -1)).reshape(losses.shape)
