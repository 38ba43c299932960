"""exp and cos as plain arithmetic, so that loops over them vectorise. Both are good to about 1e-10."""

import math

import numpy as np

from prequential_cli.numerics.compiled import leaf_kernel


@leaf_kernel
def limited(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@leaf_kernel
def exp(x: float) -> float:
    """Taylor's series at x / 256, squared eight times. x is held within ±50."""
    t = limited(x, 50.0) * (1 / 256)
    high = 1 / 24 + t * (1 / 120 + t * (1 / 720 + t * (1 / 5040 + t * (1 / 40320 + t * (1 / 362880)))))
    root = 1.0 + t * (1.0 + t * (1 / 2 + t * (1 / 6 + t * high)))
    return (((((((root**2) ** 2) ** 2) ** 2) ** 2) ** 2) ** 2) ** 2


@leaf_kernel
def cos(x: float) -> float:
    """Taylor's series at an eighth of the reduced angle, doubled three times."""
    turns = x * (1 / math.tau)
    s = ((turns - np.floor(turns + 0.5)) * (math.tau / 8)) ** 2
    value = 1.0 - s * (1 / 2 - s * (1 / 24 - s * (1 / 720 - s * (1 / 40320 - s * (1 / 3628800)))))
    return 2.0 * (2.0 * (2.0 * value**2 - 1.0) ** 2 - 1.0) ** 2 - 1.0
