"""Every kind of forecast against its own samples and against SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.integrate import quad

from prequential_cli import InputError
from prequential_cli.core.forecast import Mixture, StudentT
from prequential_cli.core.ranges import Ranges
from prequential_cli.core.weighting import stacking_weights, weights_from_losses
from prequential_cli.methods.adaptive.forecasts import Bounded, Hurdle, NegativeBinomial, Shaped, TwoValues
from prequential_cli.methods.adaptive.shape import KNOTS, Shape

MEANS, INSIDE = np.array([0.5, 3.0, 40.0]), np.zeros(3, bool)
SKEWED = Shape(np.where(KNOTS > 0, 1.5, 0.7) * KNOTS)
LOGNORMAL = Shaped(MEANS * np.exp(0.125), np.log(MEANS), np.full(3, 0.5), Shape(KNOTS), True, INSIDE)
CONTINUOUS = {
    "normal": StudentT(MEANS, MEANS / 2),
    "t": StudentT(MEANS, MEANS / 2, 6.0),
    "skewed": Shaped(MEANS + SKEWED.mean, MEANS, np.ones(3), SKEWED, False, INSIDE),
    "lognormal": LOGNORMAL,
    "mixture": Mixture([StudentT(MEANS + 2, np.ones(3)), LOGNORMAL], [0.3, 0.7]),
}
WITH_ATOMS = {
    "two values": TwoValues(np.array([0.1, 0.5, 0.97]), 2.0, 7.0, INSIDE),
    "counts": NegativeBinomial(MEANS, np.array([0.7, 50.0, 3.0]), INSIDE),
    "two-sided hurdle": Hurdle(np.array([0.2, 0.6, 0.9]), StudentT(MEANS / 10, np.full(3, 3.0))),
    "hurdle": Hurdle(np.array([0.2, 0.6, 0.9]), CONTINUOUS["mixture"]),
}
LEVELS = (np.arange(20_000) + 0.5) / 20_000


@pytest.mark.parametrize("forecast", (CONTINUOUS | WITH_ATOMS).values(), ids=CONTINUOUS | WITH_ATOMS)
def test_the_mean_sd_and_crps_are_those_of_the_quantiles(forecast):
    samples, y = forecast.quantile(LEVELS), np.array([2.0, 2.0, 7.0])
    assert_allclose(forecast.mean, samples.mean(axis=1), rtol=0.005)
    assert_allclose(forecast.sd, samples.std(axis=1), rtol=0.01)
    exact = np.abs(samples - y[:, None]).mean(axis=1) - samples @ (2 * LEVELS - 1) / len(LEVELS)
    assert_allclose(forecast.crps(y), exact, rtol=0.03)


@pytest.mark.parametrize("degrees_of_freedom", [2.5, 6.0, 1e5, np.inf])
def test_the_crps_of_a_t_forecast_is_the_integral_that_defines_it(degrees_of_freedom):
    forecast = StudentT(np.array([1.0]), np.array([3.0]), degrees_of_freedom)
    for y in (-9.0, 1.0, 2.5):
        below = quad(lambda at: forecast.cdf(at).item() ** 2, -np.inf, y)[0]
        above = quad(lambda at: (1 - forecast.cdf(at).item()) ** 2, y, np.inf)[0]
        assert_allclose(forecast.crps([y]), below + above, rtol=1e-7)
    assert_allclose(StudentT(np.ones(2), np.zeros(2), degrees_of_freedom).crps([1, -2]), [0, 3], atol=1e-12)


@pytest.mark.parametrize("forecast", CONTINUOUS.values(), ids=CONTINUOUS)
def test_the_cdf_inverts_the_quantiles_and_has_the_density_for_its_slope(forecast):
    levels = np.array([0.001, 0.2, 0.55, 0.99])
    at = forecast.quantile(levels).T
    assert_allclose(forecast.cdf(at), np.tile(levels[:, None], 3), rtol=1e-6)
    slopes = (forecast.cdf(at + 1e-6) - forecast.cdf(at - 1e-6)) / 2e-6
    assert_allclose(np.exp(forecast.log_density(at)), slopes, rtol=1e-4)


@pytest.mark.parametrize(("mean", "size"), [(0.01, 5.0), (4.0, 0.3), (900.0, 1e4), (3e5, 20.0)])
def test_counts_are_scipys_negative_binomial(mean, size):
    forecast = NegativeBinomial(np.array([mean]), np.array([size]), INSIDE[:1])
    exact, levels = stats.nbinom(size, size / (size + mean)), [0.975, 0.025, 0.5]
    assert_allclose(forecast.quantile(levels)[0], exact.ppf(levels), rtol=1e-3)
    count = exact.ppf([0.7])
    assert_allclose(
        [forecast.cdf(count), forecast.log_density(count)], [exact.cdf(count), exact.logpmf(count)]
    )


def test_bounds_take_the_mass_beyond_them():
    bounded = Bounded(StudentT(np.zeros(1), np.ones(1)), np.array([-1.0]), 0.5)
    assert_array_equal(bounded.quantile([0.1, 0.5, 0.9]), [[-1.0, 0.0, 0.5]])
    assert_allclose(np.exp(bounded.log_density([[-1.0], [0.5]]))[:, 0], stats.norm.cdf([-1.0, -0.5]))
    assert_allclose(bounded.cdf([[-1.1], [0.5]])[:, 0], [0, 1])


@pytest.mark.parametrize("noise", [stats.norm(), stats.t(3), stats.expon()])
def test_the_shape_of_the_noise_is_learned_with_its_mean(noise):
    residuals = noise.rvs(8000, random_state=0)
    shape, levels = Shape.of(residuals, np.ones(8000)), np.array([0.025, 0.25, 0.5, 0.975])
    assert_allclose(noise.cdf(shape.at(stats.norm.ppf(levels))), levels, atol=0.03)
    assert shape.mean == pytest.approx(residuals.mean())


@pytest.mark.parametrize("probability", [0, 1, 95, np.nan])
def test_a_probability_outside_0_to_1_is_refused(probability):
    with pytest.raises(InputError, match="between 0 and 1"):
        CONTINUOUS["normal"].quantile([0.5, probability])


def test_a_member_that_failed_or_fell_far_behind_gets_no_weight():
    assert_allclose(
        weights_from_losses([1000.0, 1000 + np.log(3), np.nan, 1010.0], least=0.01), [0.75, 0.25, 0, 0]
    )


def test_stacking_beats_every_blend_on_a_grid():
    errors = np.random.default_rng(0).normal(size=(3, 50)) * [[1], [2], [9]]
    grid = np.random.default_rng(1).dirichlet(np.ones(3), 5000)
    assert np.sum((stacking_weights(errors) @ errors) ** 2) <= np.sum((grid @ errors) ** 2, axis=1).min()


@pytest.mark.parametrize("rows", [5, 4096, 4097, 9000])
def test_ranges_are_those_of_each_column_whatever_its_gaps(rows):
    x = np.random.default_rng(rows).normal(size=(rows, 3))
    x[::2, 1] = np.nan
    x[0, 0] = 9.0
    x[-1, 2] = -9.0
    np.testing.assert_array_equal(Ranges.of(x), [np.nanmin(x, axis=0), np.nanmax(x, axis=0)])
