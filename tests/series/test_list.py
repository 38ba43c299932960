"""The smoothing list: against a slow version, against the common loop, and on series whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from prequential_cli.core.inputs import Input
from prequential_cli.core.progressive import WARM_UP, progressive
from prequential_cli.errors import InputError
from prequential_cli.jobs.series.batch import Request, forecast_batch
from prequential_cli.jobs.series.history import SeriesRows
from prequential_cli.methods.registry import method_named
from prequential_cli.methods.smoothing.description import components, findings
from prequential_cli.methods.smoothing.design import Design
from prequential_cli.methods.smoothing.distribution import SeriesForecast
from prequential_cli.methods.smoothing.learner import SmoothingLearner
from prequential_cli.methods.smoothing.panel import Panel
from prequential_cli.methods.smoothing.seasons import find_periods
from prequential_cli.methods.smoothing.settings import SETTINGS
from tests.series import slow_list

LEVELS = [0.025, 0.5, 0.975]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def wave(steps, period):
    return np.sin(2 * np.pi * np.arange(steps) / period)


def none(steps):
    return np.empty((steps, 0))


def learned(y, seasons=(), x=None):
    x = none(len(y)) if x is None else x
    learner = SmoothingLearner([Input(f"x{k}") for k in range(x.shape[1])], seasons)
    learner.learn(x, y)
    return learner


def ahead(y, horizon, seasons=()):
    return learned(y, seasons).conclude().predict(none(horizon))


def awkward(steps=90):
    """With a season, an input, gaps, and an outlier in the first window and one after it."""
    x = noise(steps, 1, seed=1)
    y = 50 + 0.2 * np.arange(steps) + 5 * wave(steps, 4) + 2 * x[:, 0] + noise(steps)
    y[[7, 40]] = 5000
    y[[3, 50, 51]] = np.nan
    x[[7, 40]] = 0
    return x, y


@pytest.mark.parametrize("periods", [(), (4.0,), (3.0, 15.5), (6.0, 18.0)])
def test_the_compiled_pass_equals_the_slow_version(periods):
    settings = replace(
        SETTINGS, levels=SETTINGS.levels[1::2], trends=SETTINGS.trends[1::2], harmonics=2, shortest_run=6
    )
    design = Design(
        periods, 1, replace(settings, cycles=SETTINGS.cycles[:1], patterns=SETTINGS.patterns[1:2])
    )
    x, y = awkward(70)
    y[[7, 40]] = np.nan
    made = Panel.empty(design, series=1).track(y, x)
    rows = [2, 5, 30, 52, 63, 64, 69]
    fast = np.column_stack([made.level, made.level_sd, made.log_level, made.log_sd, made.log_share])[rows]
    np.testing.assert_allclose(fast, slow_list.one_step(design, y, x, rows), rtol=1e-6)


def test_a_forecast_equals_the_track_record_over_a_gap():
    x, y = awkward()
    forecast = learned(y[:20], 4, x[:20]).predict(x[20:])
    track = learned(y[:20], 4, x[:20]).track(x[20:], np.full(70, np.nan))
    np.testing.assert_allclose(forecast.quantile(LEVELS), track.quantile(LEVELS), rtol=1e-9)


def test_the_compiled_pass_equals_the_common_loop():
    x, y = awkward(60)
    x, y = x[~np.isnan(y)], y[~np.isnan(y)]
    make = method_named("smoothing").learner()
    loop = progressive(make([Input("x")], seasons=4), x, y)
    compiled = make([Input("x")], seasons=4).track(x, y)
    # The loop widens each forecast by its calibration, which leaves the mean as it is.
    np.testing.assert_allclose(compiled.mean[WARM_UP:], loop.prediction[WARM_UP:], rtol=1e-5)
    assert compiled.interval(0.95)[1][WARM_UP] == pytest.approx(loop.upper[WARM_UP])


@pytest.mark.parametrize("seasons", [4, 24])
@pytest.mark.parametrize("cut", [1, 19, 20, 41, 70])
def test_parts_with_a_save_between_equal_the_whole(cut, seasons):
    x, y = awkward(100)
    whole = learned(y[:90], seasons, x[:90])
    first = learned(y[:cut], seasons, x[:cut])
    first.conclude()
    second = SmoothingLearner.from_state({key: np.array(v) for key, v in first.state().items()}, first.inputs)
    second.learn(x[cut:90], y[cut:90])
    np.testing.assert_allclose(
        second.predict(x[90:]).quantile(LEVELS), whole.predict(x[90:]).quantile(LEVELS)
    )


def test_a_state_of_another_shape_is_refused():
    state = dict(learned(np.arange(30.0), 4).state())
    with pytest.raises(InputError, match="saved state"):
        SmoothingLearner.from_state(state | {"seasons": [12.0]}, [])


def test_no_later_row_changes_an_earlier_forecast():
    x, y = awkward()
    changed = np.where(np.arange(90) < 15, y, -y)
    first, second = (SmoothingLearner([Input("x")], 4).track(x, values) for values in (y, changed))
    np.testing.assert_array_equal(first.quantile(LEVELS)[:16], second.quantile(LEVELS)[:16])


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_units_do_not_matter(unit):
    x, y = awkward()
    plain = learned(y[:80], 4, x[:80]).predict(x[80:])
    x = (x + 7) / unit
    scaled = learned(unit * y[:80], 4, x[:80]).predict(x[80:])
    np.testing.assert_allclose(scaled.quantile(LEVELS), unit * plain.quantile(LEVELS), rtol=1e-6)


def test_series_in_a_batch_get_what_they_get_alone():
    series = [100 + noise(steps, seed=seed).cumsum() for seed, steps in enumerate([40] * 5 + [9, 70])]
    series[1] = series[1] - 100
    series[2][30] = series[5][4] = 1e5
    series[3][10] = np.nan
    batch = forecast_batch([SeriesRows(y, none(len(y))) for y in series], Request(70, (4.0,), origins=3))
    made = batch.forecast.quantile(LEVELS).reshape(len(series), 70, -1)
    for position, quantiles in zip(batch.made, made, strict=True):
        np.testing.assert_allclose(quantiles, ahead(series[position], 70, 4).quantile(LEVELS), rtol=1e-8)


def together(y, horizon, seasons=()):
    batch = forecast_batch([SeriesRows(each, none(len(each))) for each in y], Request(horizon, seasons))
    order = np.argsort(list(batch.made))
    return [
        each.reshape(-1, horizon)[order] for each in (batch.forecast.mean, *batch.forecast.interval(0.95))
    ]


@pytest.mark.parametrize("start", [0, 200])
def test_a_random_walk_is_covered_100_steps_ahead(start):
    y = start + noise(1500, 400).cumsum(axis=1)
    _, lower, upper = together(y[:, :300], 100)
    assert 0.93 <= np.mean((lower <= y[:, 300:]) & (y[:, 300:] <= upper), axis=0)[-1] <= 0.97
    assert np.median((upper - lower)[:, -1]) < 1.25 * 2 * 1.96 * 10


def test_three_points_get_an_honest_interval():
    y = 100 + 5 * noise(400, 5)
    mean, lower, upper = together(y[:, :3], 2)
    assert np.mean((lower <= y[:, 3:]) & (y[:, 3:] <= upper)) > 0.9
    assert np.abs(mean - 100).max() < 30


def test_sparse_counts_keep_their_mean_and_are_never_negative():
    y = np.random.default_rng(0).poisson(0.3, (200, 72)).astype(float)
    mean, lower, upper = together(y[:, :60], 12, (12.0,))
    assert lower.min() == 0 < mean.min()
    assert mean.mean() == pytest.approx(0.3, abs=0.02)
    assert 0.94 < np.mean(y[:, 60:] <= upper) < 0.99


def test_the_mean_of_a_skewed_series_is_right():
    mean, lower, _ = together(np.exp(noise(200, 100)), 3)
    assert mean.mean() == pytest.approx(np.exp(0.5), rel=0.08)
    assert lower.min() > 0


@pytest.mark.parametrize("value", [0.0, 7.0, -3.0])
def test_a_constant_stays_constant(value):
    forecast = ahead(np.full(30, value), 5, 4)
    np.testing.assert_allclose([forecast.mean, *forecast.interval(0.95)], value, atol=1e-9)


def test_a_series_that_wakes_from_a_constant_stretch_is_followed():
    y = np.append(np.full(60, 10.0), 30 + noise(20))
    forecast = ahead(y, 3)
    np.testing.assert_allclose(forecast.mean, 30, atol=3)
    assert (forecast.sd > 1).all()


@pytest.mark.parametrize("place", [0, 5, 50, 79])
@pytest.mark.parametrize("typo", [10_000.0, 0.0])
def test_an_outlier_anywhere_changes_little(place, typo):
    y = 100 + 5 * wave(80, 12) + noise(80)
    clean = ahead(y, 12, 12)
    y[place] = typo
    np.testing.assert_allclose(ahead(y, 12, 12).quantile(LEVELS), clean.quantile(LEVELS), atol=1.5)


@pytest.mark.parametrize(
    ("y", "places", "wrong"),
    [
        (100 + noise(60), [5, 12], 1e4),
        (np.full(60, 100.0), [50], 1e4),
        (np.array([10.0, 11, 9, 10, 10, 12]), [3], 1e3),
        (100 + 20 * wave(72, 12) + noise(72), [70], 160),
    ],
    ids=["a pair", "in a constant", "in a short series", "within twice the season's range"],
)
def test_harder_outliers_are_taken_as_gaps(y, places, wrong):
    made = [ahead(np.where(np.isin(np.arange(len(y)), places), value, y), 3, 12) for value in (wrong, np.nan)]
    np.testing.assert_allclose(made[0].quantile(LEVELS), made[1].quantile(LEVELS))


def test_a_shift_of_level_is_no_outlier():
    y = np.append(100 + noise(60), 500 + noise(6, seed=1))
    np.testing.assert_allclose(ahead(y, 3).quantile(0.5), 500, rtol=0.05)


def test_a_line_and_exponential_growth_go_on():
    steps = np.arange(40.0)
    np.testing.assert_allclose(ahead(5 + 2 * steps[:30], 10).mean, 5 + 2 * steps[30:], rtol=0.01)
    np.testing.assert_allclose(ahead(1.1 ** steps[:30], 10).mean, 1.1 ** steps[30:], rtol=0.01)


def test_an_autoregression_returns_to_its_mean():
    y = lfilter([1], [1, -0.7], noise(400))
    y[-4:] = [1.5, 3, 4, 5]
    mean = ahead(y, 20).mean
    assert 2.5 < mean[0] < 4.5
    assert abs(mean[-1]) < 1.5


def test_a_first_promotion_is_learned_and_not_set_aside():
    x = (np.arange(64) % 30 == 29)[:, None].astype(float)
    y = 100 + 300 * x[:, 0] + noise(64)
    forecast = learned(y[:55], (), x[:55]).predict(x[55:])
    np.testing.assert_allclose(forecast.mean, y[55:], rtol=0.04)
    assert not forecast.outside.any()


def test_two_seasons_are_learned_named_and_taken_apart():
    steps = 168 * 7
    daily, weekly = 10 * wave(steps, 24), 8.0 * (np.arange(steps) % 168 >= 120)
    y = 100 + daily + weekly + noise(steps)
    learner = learned(y[:-168], (24, 168))
    forecast = learner.predict(none(168))
    assert np.sqrt(np.mean((forecast.mean - y[-168:]) ** 2)) < 1.5
    assert findings(learner.panel)[0].seasons == (24, 168)
    parts = components(learner.panel.design, y[:-168], none(steps), steps - 169)
    total = parts.trend + sum(parts.seasons.values()) + parts.swing
    np.testing.assert_allclose(total[1:], forecast.quantile(0.5), rtol=0.01)
    assert np.corrcoef(parts.seasons[24], daily[-169:])[0, 1] > 0.98


@pytest.mark.parametrize(
    ("y", "periods"),
    [
        (50.0 * (np.arange(48) % 12 == 11) + 2 * noise(48), (12,)),
        (np.arange(120) + 4 * wave(120, 12) + noise(120), (12,)),
        (np.where(np.arange(100) == 40, 1e3, np.tile([3.0, 9, 4, 1], 25) + noise(100) / 2), (4,)),
        (np.where(noise(200, seed=2) > 1, np.nan, 5 * wave(200, 7) + noise(200)), (7,)),
        (10 * wave(1000, 24) + 8 * (np.arange(1000) % 168 >= 120) + noise(1000), (24, 168)),
        (np.tile([1.0, 5, 2], 20), (3,)),
        (np.arange(50.0), ()),
        (np.zeros(50), ()),
    ],
)
def test_seasons_are_found_in_the_values(y, periods):
    assert find_periods(y) == periods


def test_noise_and_random_walks_seldom_show_a_season():
    draws = noise(100, 150)
    assert np.mean([bool(find_periods(y)) for y in [*draws, *draws.cumsum(axis=1)]]) < 0.03


@pytest.mark.parametrize(
    ("level", "share", "floored"), [(5, 0, False), (5, 0.6, True), (0.4, 0, True), (5, 1, True)]
)
def test_the_distribution_agrees_with_itself(level, share, floored):
    forecast = SeriesForecast(
        *np.array([[level], [2], [1.5], [0.7], [share]], float), np.array([floored]), None
    )
    levels = (np.arange(40_000) + 0.5) / 40_000
    values = forecast.quantile(levels).T
    assert values.mean() == pytest.approx(forecast.mean[0], rel=2e-3)
    assert values.std() == pytest.approx(forecast.sd[0], rel=0.05)
    if not share:
        assert (values.mean(), values.std()) == pytest.approx((level, 2), rel=0.01)
    picked = values[37_500::500]
    np.testing.assert_allclose(forecast.cdf(picked)[:, 0], levels[37_500::500], atol=1e-9)
    slopes = (forecast.cdf(picked + 1e-5) - forecast.cdf(picked - 1e-5)) / 2e-5
    np.testing.assert_allclose(np.exp(forecast.log_density(picked)), slopes, rtol=1e-4)
    assert forecast.widened(1.3).mean == pytest.approx(forecast.mean)
    if floored:
        assert forecast.cdf([0.0])[0] == pytest.approx(np.mean(values == 0), abs=1e-4)
