"""Log evidence of one linear model under each prior, up to a constant that all models share.

The arguments come from `averaging.solve_models`. `total` is yᵀy, of y centred if the intercept has a flat
prior, and `degrees_of_freedom` is the number of rows, less one for such an intercept.
"""

import math

from prequential_cli.numerics.compiled import leaf_kernel

LEAST_UNEXPLAINED = 1e-14
"""The share of yᵀy below which a residual is rounding error."""


@leaf_kernel
def known_noise_evidence(
    log_determinant: float, explained: float, log_ridges: float, variance: float
) -> float:
    """Fokoué and Clarke's eq. 11: N(0, 1/δ) coefficients and a known noise `variance`.

    The Gram matrix has the ridge σ²δ on its diagonal, and `log_ridges` sums its logarithm over the terms.
    """
    return 0.5 * (log_ridges - log_determinant + explained / variance)


@leaf_kernel
def unknown_noise_evidence(
    log_determinant: float, explained: float, log_ridges: float, total: float, degrees_of_freedom: float
) -> float:
    """N(0, σ²/ridge) coefficients and p(σ²) ∝ 1/σ². The Gram matrix has the ridges on its diagonal."""
    unexplained = max(1.0 - explained / total, LEAST_UNEXPLAINED) if total > 0.0 else 1.0
    return 0.5 * (log_ridges - log_determinant - degrees_of_freedom * math.log(unexplained))


@leaf_kernel
def g_prior_evidence(rank: int, explained: float, g: float, total: float, degrees_of_freedom: float) -> float:
    """Zellner's g-prior, as a log Bayes factor against the intercept alone. The Gram matrix has no ridge."""
    shrunk = explained * g / (1.0 + g)
    return unknown_noise_evidence(
        rank * math.log(1.0 + g), min(shrunk, total * g / (1.0 + g)), 0.0, total, degrees_of_freedom
    )
