"""How the members of any list are weighted by what they scored on rows that they had not seen."""

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Floats


def weights_from_losses(losses: ArrayLike, *, rate: float = 1.0, least: float = 0.0) -> Floats:
    """Weights in proportion to exp(−rate · loss), along the last axis.

    Parameters
    ----------
    losses : array
        Each member's total loss. With minus the log density and a rate of 1, this is Bayes' rule. With
        log RMSE and a rate of 4, the weights are RMSE⁻⁴. A member whose loss is not finite gets no weight.
    least : float
        A member below this share of the best one's weight gets none, and so need not be computed again.

    Examples
    --------
    >>> weights_from_losses(np.log([1.0, 2.0, np.inf]), rate=2)
    array([0.8, 0.2, 0. ])
    """
    losses = np.nan_to_num(np.asarray(losses, dtype=float), nan=1e300, posinf=1e300, neginf=-1e300)
    weights = np.exp(-rate * (losses - losses.min(axis=-1, keepdims=True)))
    weights[weights < least] = 0.0
    return weights / weights.sum(axis=-1, keepdims=True)


def stacking_weights(errors: Floats) -> Floats:
    """The convex weights under which the members' held-out errors have the least sum of squares.

    This is stacking (Wolpert, 1992; Breiman, 1996). `errors` has a row for each member.

    Examples
    --------
    >>> stacking_weights(np.array([[1.0, 1.0], [-3.0, -3.0]])).round(6)
    array([0.75, 0.25])
    """
    from scipy.optimize import nnls

    # Non-negative least squares, with a row that asks for a sum of 1, gives the convex weights but for scale.
    unit = np.linalg.norm(errors, axis=1).min() or 1.0
    system = np.vstack([errors.T / unit, np.ones(len(errors))])
    wanted = np.append(np.zeros(errors.shape[1]), 1.0)
    weights = nnls(system, wanted, maxiter=100 * len(errors))[0]
    return weights / weights.sum()
