"""Arithmetic in place on vectors, for kernels."""

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.numerics.compiled import leaf_kernel


@leaf_kernel
def add_multiple(total: Floats, factor: float, values: Floats) -> None:
    for index in range(np.uint64(len(total))):
        total[index] += factor * values[index]
