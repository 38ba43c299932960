"""Inverses of positive definite matrices, by Cholesky's method."""

import numpy as np
from scipy.linalg import lapack

from prequential_cli.arrays import Floats


def inverse_root(matrix: Floats) -> Floats:
    """L⁻¹, where LLᵀ is the symmetric `matrix`. It raises `LinAlgError` unless that is positive definite."""
    lower, failure = lapack.dpotrf(matrix.T, lower=True)  # the transpose is in LAPACK's order already
    if failure:
        raise np.linalg.LinAlgError("Matrix is not positive definite")
    return lapack.dtrtri(lower, lower=True, overwrite_c=True)[0]
