"""Kernels give what their Python gives, and leave numba as it was for its other users."""

import lightgbm
import numba
import numpy as np
import pytest

from prequential_cli.numerics.boosting import Booster, Dataset
from prequential_cli.numerics.compiled import kernel, leaf_kernel


@leaf_kernel
def powers(x, exponent):
    chosen = 2 if x > 0 else 3
    return x**2, x**3, 2**exponent, x**exponent, x**chosen, exponent**2


@kernel
def powers_of_constants(x):
    return powers(x, 2), powers(x, 3)


@pytest.mark.parametrize("x", [-1.5, 0.25])
def test_only_a_constant_square_becomes_a_product(x):
    assert powers_of_constants(x) == (powers.py_func(x, 2), powers.py_func(x, 3))


def test_other_users_of_numba_get_optimised_code():
    kernel(lambda x: max(x, np.float32(0)))(np.float32(1))
    theirs = numba.njit(lambda x: max(x, np.float32(0)))
    assert theirs(np.float32(-1)) == 0
    assert type(theirs.overloads[theirs.signatures[0]].library).__module__.startswith("numba")


def test_a_booster_grows_the_trees_of_lightgbms_own_package():
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 3)).astype(np.float32)
    y = np.sign(x[:, 0] * x[:, 1]) + random.normal(size=400)
    weights = random.uniform(1, 2, 400)
    parameters = {"objective": "l2", "verbose": -1, "num_threads": 1, "min_data_in_leaf": 5}
    ours = Booster(Dataset(x, y, weights, parameters), np.arange(100), seed=0)
    ours.grow(10)
    training = lightgbm.Dataset(x, y, weight=weights, params=parameters).subset(list(range(100, 400)))
    expected = lightgbm.train(parameters, training, 10).predict(x[:100])
    np.testing.assert_allclose(ours.held_out_predictions(), expected)
    np.testing.assert_allclose(lightgbm.Booster(model_str=ours.as_text(10)).predict(x[:100]), expected)
