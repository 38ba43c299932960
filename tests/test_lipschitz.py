import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.spatial.distance import pdist

from benchmarks.lag_systems import HELD_OUT
from prequential_cli import InputError, lipschitz_index
from prequential_cli.dynamics import quotients
from prequential_cli.dynamics.choice import ErrorSearch
from prequential_cli.dynamics.knee import find_knee
from prequential_cli.dynamics.lag_search import LagSearch
from prequential_cli.dynamics.series import Lags, Series
from prequential_cli.dynamics.systems import parse_system, simulate, true_lags


def brute_force(y, u, lags, *, max_lag, delays, fraction=0.02):
    """The index, identical pairs and conflicting pairs, straight from the definition."""
    y, u = ((signal - np.nanmean(signal, axis=0)) / np.nanstd(signal, axis=0) for signal in (y, u))

    def regressor(t, ny, nu, ds):
        return [y[t - k] for k in range(1, ny + 1)] + [
            u[t - d - k, j] for j, d in enumerate(ds) for k in range(nu)
        ]

    first = max(max_lag, max(delays) + max_lag - 1) if u.size else max_lag
    rows = [
        t
        for t in range(first, len(y))
        if all(np.isfinite([y[t], *regressor(t, max_lag, max_lag, [d] * u.shape[1])]).all() for d in delays)
    ]
    distances, rises = pdist([regressor(t, *lags) for t in rows]), pdist(y[rows, None])
    same, count = distances < 1e-9, math.ceil(Fraction(str(fraction)) * len(rows))
    largest = np.sort(rises[~same] / distances[~same])[-count:]
    with np.errstate(divide="ignore"):
        value = math.sqrt(lags.size) * math.exp(np.log(largest).mean()) if len(largest) == count else math.nan
    return value, same.sum(), (same & (rises > 1e-9)).sum()


def assert_exact(y, u, *, max_lag, max_delay, fraction=0.02):
    index = lipschitz_index(y, u, max_lag=max_lag, max_delay=max_delay, fraction=fraction)
    for lags, value, _, identical, conflicting in index.candidates:
        expected = brute_force(y, u, lags, max_lag=max_lag, delays=range(max_delay + 1), fraction=fraction)
        assert (value, identical, conflicting) == pytest.approx(expected, rel=1e-9, nan_ok=True), lags
    return index


@settings(max_examples=30)
@given(
    seed=st.integers(0, 1000),
    rows=st.sampled_from([40, 262, 516, 600]),
    inputs=st.integers(0, 2),
    digits=st.sampled_from([0, 1, 15]),
    gaps=st.booleans(),
    fraction=st.sampled_from([0.02, 0.07, 1.0]),
)
def test_index_equals_brute_force_with_ties_repeats_and_gaps(seed, rows, inputs, digits, gaps, fraction):
    random = np.random.default_rng(seed)
    signals = random.normal(size=(rows, 1 + inputs))
    signals[1:, 0] += signals[:-1].sum(axis=1)
    signals = signals.round(digits)
    if gaps:
        signals[random.integers(rows, size=3), random.integers(1 + inputs, size=3)] = np.nan
        signals[rows // 2 : rows // 2 + rows // 8] = np.nan
    assert_exact(signals[:, 0], signals[:, 1:], max_lag=3 - inputs // 2, max_delay=1, fraction=fraction)


def test_several_outputs_have_the_index_of_their_vector():
    y, u = np.random.default_rng(0).normal(size=(2, 200, 2))
    index = lipschitz_index(y * [1, 50], u[:, 0], max_lag=2, delay=1)
    y, u = ((signal - signal.mean(axis=0)) / signal.std(axis=0) for signal in (y, u[:, 0]))
    quotients = pdist(y[2:]) / pdist(np.column_stack([y[1:-1], y[:-2], u[1:-1]]))
    assert index.value(2, 1) == pytest.approx(5**0.5 * np.exp(np.log(np.sort(quotients)[-4:]).mean()))


def test_full_grid_is_exact_on_a_noise_free_system_whose_quotients_nearly_tie():
    series = simulate(parse_system("0.8*y[t-1] + 0.5*u[t-1]"), rows=300)
    assert len(assert_exact(series.output, series.signals[:, 1:], max_lag=8, max_delay=1).candidates) == 128


@pytest.mark.parametrize("kind", ["settling", "steady", "oversampled", "spikes", "binary"])
def test_index_is_exact_on_records_that_strain_the_bounds(kind):
    random = np.random.default_rng(0)
    u = random.normal(size=1500)
    noise = random.normal(size=1500)
    if kind == "settling":  # differences of every size, down to the last digit
        u = np.repeat(u[:10], 150)
        y = lfilter([0, 0.1], [1, -0.9], u)
    elif kind == "steady":
        u[100:1400] = 0
        y = lfilter([0, 1, 0.5], [1], u)
    elif kind == "oversampled":
        u = np.sin(np.arange(1500) / 90)
        y = lfilter([0, 0.01], [1, -0.99], u) + 1e-7 * noise
    elif kind == "spikes":
        y = noise * np.where(np.arange(1500) % 400 == 399, 1e6, 1)
    else:
        u, y = np.sign(u), np.sign(noise)
    for lags, value, *_ in lipschitz_index(y, u, max_lag=3, delay=1).candidates:
        assert value == pytest.approx(brute_force(y, u[:, None], lags, max_lag=3, delays=[1])[0], rel=1e-6)


def test_a_sample_that_sets_the_bars_too_high_changes_nothing(monkeypatch):
    y, u = np.random.default_rng(0).normal(size=(2, 300))
    expected = lipschitz_index(y, u, max_lag=3, delay=1)
    sampled = quotients._sampled_bars
    monkeypatch.setattr(quotients, "_sampled_bars", lambda *arguments: 100 * sampled(*arguments))
    assert lipschitz_index(y, u, max_lag=3, delay=1) == expected


def test_long_lags_are_exact():
    y, u = np.random.default_rng(0).normal(size=(2, 190))
    values = lipschitz_index(y, u, max_lag=70, max_delay=2).values
    for lags in (Lags(70, 70, (2,)), Lags(1, 70, (1,))):
        expected = brute_force(y, u[:, None], lags, max_lag=70, delays=range(3))[0]
        assert values[lags] == pytest.approx(expected, rel=1e-9)


def test_regressors_that_differ_by_rounding_are_left_out():
    random = np.random.default_rng(0)
    y = random.integers(3, size=200) + 1e-13 * random.normal(size=200)
    first = assert_exact(y, np.empty((200, 0)), max_lag=2, max_delay=0).candidates[0]
    assert first.value == pytest.approx(2)
    assert first.identical_pairs > first.conflicting_pairs > 0


def test_one_lag_space_is_looked_up_by_its_numbers():
    y, u, v = np.random.default_rng(0).normal(size=(3, 60))
    index = lipschitz_index(y, np.column_stack([u, v]), max_lag=np.int64(2), max_delay=np.int64(1))
    assert index.value(2, 1, [1, 0]) == index.values[Lags(2, 1, (1, 0))]
    assert index.value(2, 1, 1) == index.values[Lags(2, 1, (1, 1))]
    assert lipschitz_index(y).value(3) == lipschitz_index(y).values[Lags(3)]
    with pytest.raises(InputError, match="one of the spaces tried"):
        index.value(2, 1)


def test_threads_and_units_change_nothing():
    y, u = simulate(parse_system(HELD_OUT["divided"]), rows=700, noise=0.1).signals.T
    whole = lipschitz_index(y, u, delay=3, jobs=1)
    assert lipschitz_index(y, u, jobs=3) == lipschitz_index(y, u, jobs=1)
    assert lipschitz_index(y * 1e-200, 5 - 1e200 * u, delay=3).values == pytest.approx(whole.values, rel=1e-9)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.full(50, 0.1), {}, "output is constant"),
        (np.arange(50), {"u": np.ones(50)}, "Input 1 is constant"),
        (np.arange(9), {}, "Too few rows"),
        ([], {}, "Too few rows"),
        (np.arange(50), {"u": np.arange(49)}, "a row for each"),
        ([*range(50), np.inf], {}, "finite"),
        (np.arange(50), {"max_lag": 0}, "largest lag"),
        (np.arange(50), {"u": np.arange(50), "delay": -1}, "delay"),
        (np.arange(50), {"u": np.arange(50), "delay": [1, 2]}, "2 delays"),
        (np.arange(50), {"fraction": 0}, "fraction"),
    ],
)
def test_bad_input_is_named(y, options, message):
    with pytest.raises(InputError, match=message):
        lipschitz_index(y, **options)


@pytest.mark.parametrize(
    ("curve", "knee"),
    [
        ([95, 2.1, 2.4, 2.7], Lags(2)),
        ([120, 7.7, 4.8, 4.1, 4.0], Lags(3)),
        ([3, 3, 3, 3, 3], None),
        ([64, 32, 16, 8, 4], None),
        ([8, 7, 6, 5, 4, 3], None),
        ([3], None),
    ],
)
def test_a_flat_or_straight_curve_has_no_knee(curve, knee):
    values = {Lags(order): value for order, value in enumerate(curve, start=1)}
    assert find_knee(values, dict.fromkeys(values, 0.3)) == knee


def recommend(series):
    knee = lipschitz_index(series.output, series.signals[:, 1:]).knee
    return knee, ErrorSearch(series, LagSearch.of(series.input_count)).recommendation(knee).chosen


@pytest.mark.parametrize("text", [HELD_OUT["kinked"], "1 - 1.4*y[t-1]^2 + 0.3*y[t-2]"])
def test_both_opinions_find_the_lags_of_a_noise_free_system(text):
    system = parse_system(text)
    assert recommend(simulate(system, rows=1000)) == (true_lags(system),) * 2


@pytest.mark.parametrize("text", [HELD_OUT["polynomial"], "0.4*y[t-1] + 0.5*y[t-3]*u[t-1] + u[t-4]"])
def test_the_recommendation_survives_noise(text):
    system = parse_system(text)
    assert recommend(simulate(system, rows=1000, noise=0.1))[1] == true_lags(system)


def test_a_knee_among_a_few_rows_is_not_recommended():
    assert recommend(simulate(parse_system(HELD_OUT["kinked"]), rows=18))[1] is None


def test_white_noise_gets_no_lags():
    assert recommend(Series.of(*np.random.default_rng(0).normal(size=(2, 500)))) == (None, None)
