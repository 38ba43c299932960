"""The default method on ordinary but awkward targets, against the known truth, over seeds and sizes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from scipy.stats import norm

from prequential_cli import InputError
from prequential_cli.core.inputs import UNSEEN, Input
from prequential_cli.core.progressive import WARM_UP, progressive
from prequential_cli.methods.adaptive.learner import AdaptiveLearner
from prequential_cli.tables import frames

seeds_and_sizes = pytest.mark.parametrize(("seed", "size"), [(1, 1.0), (2, 2.5)])


def fitted(x, y, weights=None, *, labels=(), **settings):
    x = np.reshape(x, (len(y), -1)).astype(float)
    learner = AdaptiveLearner([Input(f"x{j}", j in labels) for j in range(x.shape[1])], **settings)
    learner.learn(x, y, weights)
    return learner.conclude()


def at(*rows):
    return np.array(rows, float).reshape(len(rows), -1)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def coverage(lower, upper, y):
    return np.mean((lower <= y) & (y <= upper))


def start(seed, rows):
    return np.random.default_rng(seed), int(rows)


@seeds_and_sizes
def test_a_treatment_that_raises_a_rare_event_is_found(seed, size):
    rng, rows = start(seed, 1500 * size)
    y = np.r_[np.arange(rows) < 3 * size, np.arange(rows) < 45 * size] * 1.0
    order = rng.permutation(2 * rows)
    model = fitted(np.repeat([0, 1], rows)[order], y[order], labels=[0])
    assert_allclose(model.mean(at(0, 1)), [0.002, 0.030], atol=0.002)
    assert model.findings().change is None


@seeds_and_sizes
def test_a_target_of_zero_or_a_hundred_has_its_mean(seed, size):
    rng, rows = start(seed, 2000 * size)
    x = rng.uniform(size=rows)
    model = fitted(x, (rng.random(rows) < 0.2 * x) * 100.0)
    assert_allclose(model.mean(at(0.05, 0.5, 0.95)), [1, 10, 19], atol=4.5)
    assert set(model.predict(at(0.5)).quantile([0.1, 0.99])[0]) == {0, 100}


@seeds_and_sizes
def test_predictions_of_a_skewed_target_add_up(seed, size):
    rng, rows = start(seed, 2000 * size)
    x = rng.normal(size=rows)
    y = np.exp(x + 1.5 * rng.normal(size=rows))
    model = fitted(x, y)
    assert model.findings().responses == {"positive": 1.0}
    assert not len(model.findings().set_aside)
    assert model.mean(x[:, None]).sum() == pytest.approx(y.sum(), rel=0.03)
    assert_allclose(np.log(model.predict(at(1)).interval(0.95))[:, 0], [-1.94, 3.94], atol=0.35)


@seeds_and_sizes
def test_claims_with_many_zeros_get_a_gate(seed, size):
    rng, rows = start(seed, 1500 * size)
    x = rng.uniform(size=(rows, 2))
    y = (rng.random(rows) < expit(3 * x[:, 0] - 2)) * np.exp(2 * x[:, 1] + 0.7 * rng.normal(size=rows))
    model = fitted(x, y)
    truth = expit(3 * x[:, 0] - 2) * np.exp(2 * x[:, 1] + 0.245)
    lower, upper = model.predict(x).interval(0.95)
    assert model.findings().responses == {"zero-inflated": 1.0}
    assert rms(model.mean(x) / truth - 1) < 0.15
    assert lower.min() == 0 and np.mean(y > upper) == pytest.approx(0.025, abs=0.01)


@seeds_and_sizes
def test_counts_get_whole_limits_from_zero(seed, size):
    rng, rows = start(seed, 800 * size)
    x = rng.normal(size=(rows, 2))
    mean = np.exp(0.5 + 0.7 * x[:, 0])
    model = fitted(x, rng.negative_binomial(2, 2 / (2 + mean)) * 1.0)
    limits = np.array(model.predict(x).interval(0.95))
    assert model.findings().responses == {"count": 1.0}
    assert rms(model.mean(x) / mean - 1) < 0.15
    assert limits.min() == 0 and not (limits % 1).any()


@seeds_and_sizes
def test_two_classes_follow_their_logistic_curve(seed, size):
    rng, rows = start(seed, 500 * size)
    x = rng.normal(size=(rows, 3))
    chance = fitted(x, (rng.random(rows) < expit(3 * x[:, 0])) * 1.0).mean(x)
    assert rms(chance - expit(3 * x[:, 0])) < 0.05
    assert chance.min() > 0 and chance.max() < 1


@seeds_and_sizes
def test_a_share_stays_between_its_bounds(seed, size):
    rng, rows = start(seed, 400 * size)
    x = rng.uniform(size=rows)
    lower, upper = (
        fitted(x, np.clip(130 * x - 15 + rng.normal(0, 10, rows), 0, 100)).predict(x[:, None]).interval(0.95)
    )
    assert lower.min() == 0 and upper.max() == 100


@pytest.mark.parametrize(("rows", "wild"), [(30, [7]), (500, [250]), (2000, [3, 1500])])
def test_lone_wild_values_are_set_aside_and_named(rows, wild):
    rng = np.random.default_rng(rows)
    x = rng.normal(size=rows)
    y = 2 * x + rng.normal(size=rows)
    y[wild] = 10_000
    model = fitted(x, y)
    assert model.findings().set_aside.tolist() == wild
    assert_allclose(model.predict(at(0)).interval(0.95), [[-2], [2]], atol=0.3 + 20 / rows)


def test_a_far_row_that_its_input_explains_is_kept():
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(size=200), 500)
    assert not len(fitted(x, 2 * x + rng.normal(0, 0.01, 201)).findings().set_aside)


@seeds_and_sizes
def test_a_real_tail_counts_in_the_mean_but_bends_nothing(seed, size):
    rng, rows = start(seed, 400 * size)
    x, is_wild = rng.uniform(size=(rows, 2)), np.arange(rows) % 25 == 0
    model = fitted(x, 2 * x[:, 0] - 5 + 0.1 * rng.normal(size=rows) + 10 * is_wild)
    assert rms(model.mean(x) - (2 * x[:, 0] - 5) - 10 * is_wild.mean()) < 0.12
    assert model.findings().noise_sd == pytest.approx(10 * is_wild.std(), rel=0.1)


@seeds_and_sizes
@pytest.mark.parametrize("otherwise", [0.0, 1.0], ids=["zero", "noise"])
def test_shocks_that_an_input_makes_more_likely_count_in_the_mean(seed, size, otherwise):
    rng, rows = start(seed, 2000 * size)
    x = rng.uniform(size=rows)
    y = np.where(rng.random(rows) < 0.2 * x, rng.normal(100, 50, rows), otherwise * rng.normal(size=rows))
    assert_allclose(fitted(x, y).mean(at(0.1, 0.9)), [2, 18], atol=5)


def test_slips_of_the_decimal_point_are_set_aside_either_way():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    y = np.exp(12 + 0.3 * x + 0.2 * rng.normal(size=500))
    y[[5, 9]] *= [100, 0.001]
    assert fitted(x, y).findings().set_aside.tolist() == [5, 9]


@seeds_and_sizes
def test_uneven_noise_is_covered_at_every_x(seed, size):
    rng, rows = start(seed, 2000 * size)
    x, grid = rng.uniform(0, 10, rows), np.linspace(0.5, 9.8, 12)
    limits = fitted(x, 2 * x + (0.1 + 0.5 * x) * rng.normal(size=rows)).predict(grid[:, None]).interval(0.95)
    assert_allclose(np.diff(norm.cdf(limits, 2 * grid, 0.1 + 0.5 * grid), axis=0), 0.95, atol=0.03)


@seeds_and_sizes
def test_noise_may_follow_an_input_that_the_mean_does_not(seed, size):
    rng, rows = start(seed, 600 * size)
    x = np.column_stack([rng.normal(size=rows), rng.integers(3, size=rows)])
    model = fitted(x, x[:, 0] + np.where(x[:, 1] == 2, 3, 0.5) * rng.normal(size=rows), labels=[1])
    assert_allclose(model.predict(at([0, 0], [0, 2])).sd, [0.5, 3], rtol=0.2)


@pytest.mark.parametrize(("seed", "copies"), [(1, 2), (2, 10), (3, 50)])
def test_copied_rows_give_the_fit_of_the_rows(seed, copies):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(60, 3))
    y = 2 * x[:, 0] + x[:, 1] + rng.normal(size=60)
    once, often = fitted(x, y).predict(x), fitted(np.tile(x, (copies, 1)), np.tile(y, copies)).predict(x)
    assert_allclose([often.mean, often.sd], [once.mean, once.sd], atol=1e-6)


def test_whole_number_weights_on_a_table_of_frequencies_are_its_rows():
    x, y, counts = at(0, 0, 1, 1), np.array([0.0, 1, 0, 1]), np.array([900, 100, 300, 200])
    expected = fitted(np.repeat(x, counts), np.repeat(y, counts)).mean(at(0, 1))
    assert_array_equal(fitted(x, y, counts).mean(at(0, 1)), expected)
    assert_allclose(expected, [0.1, 0.4], atol=0.005)


def test_weights_decide_between_rows_that_disagree():
    rng = np.random.default_rng(0)
    x, is_heavy = rng.normal(size=600), np.arange(600) % 2 == 0
    model = fitted(
        x, np.where(is_heavy, 2, -2) * x + 0.1 * rng.normal(size=600), np.where(is_heavy, 3.5, 1.5)
    )
    assert np.diff(model.mean(at(-1, 1)))[0] / 2 == pytest.approx(2 * (3.5 - 1.5) / 5, abs=0.35)


def test_a_shuffle_changes_nothing():
    rng = np.random.default_rng(0)
    x, order = rng.uniform(size=(200, 3)), rng.permutation(200)
    y = rng.poisson(np.exp(2 * x[:, 0])) * 1.0
    assert_array_equal(fitted(x[order], y[order]).mean(x), fitted(x, y).mean(x))


@pytest.mark.parametrize(("seed", "rows"), [(1, 300_000), (2, 40_000)])
def test_a_rare_and_a_weak_effect_in_a_long_file_are_found(seed, rows):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=(rows, 2)), rng.permutation(rows) < 30])
    weak = 11 / rows**0.5
    means = fitted(x, x @ [1, weak, 50] + rng.normal(size=rows)).mean(at([0, 0, 0], [0, 1, 0], [0, 0, 1]))
    assert_allclose(means[:2], [0, weak], atol=weak / 3)
    assert means[2] == pytest.approx(50, abs=1.5)


def test_trees_add_what_the_terms_miss_in_a_long_rough_file():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(45_000, 3))
    cells = rng.normal(size=(5, 5, 5))[tuple((5 * x.T).astype(int))]
    model = fitted(x[:40_000], (cells + 0.3 * rng.normal(size=45_000))[:40_000])
    assert model.findings().members["trees"] > 0.3
    assert rms(model.mean(x[40_000:]) - cells[40_000:]) < 0.35


@seeds_and_sizes
def test_hundreds_of_shops_are_shrunk_toward_their_group(seed, size):
    rng, shops = start(seed, 600 * size)
    effects, codes = 3 * rng.normal(size=shops), rng.integers(shops, size=20 * shops)
    model = fitted(codes, effects[codes] + rng.normal(size=len(codes)), labels=[0])
    assert np.hypot(1, rms(model.mean(codes[:, None] * 1.0) - effects[codes])) < 1.05
    stranger = model.predict(at(UNSEEN))
    assert (
        stranger.outside[0]
        and abs(stranger.mean[0]) < 0.4
        and stranger.sd[0] == pytest.approx(10**0.5, rel=0.15)
    )


@seeds_and_sizes
def test_each_of_many_shops_may_have_a_slope_of_its_own(seed, size):
    rng, shops = start(seed, 30 * size)
    slopes, codes = rng.normal(size=shops), rng.integers(shops, size=40 * shops)
    x = np.column_stack([rng.normal(size=len(codes)), codes])
    model = fitted(x, slopes[codes] * x[:, 0] + 0.3 * rng.normal(size=len(codes)), labels=[1])
    assert rms(model.mean(x) - slopes[codes] * x[:, 0]) < 0.1
    assert model.inclusion().min() > 0.9


def test_a_label_seen_twice_is_shrunk_toward_the_rest():
    rng = np.random.default_rng(0)
    codes = np.append(rng.integers(25, size=1000), [25, 25])
    y = np.exp(12 + 0.1 * rng.normal(size=26)[codes] + 0.3 * rng.normal(size=1002))
    y[-2:] = np.exp(11)
    assert 0.6 < fitted(codes, y, labels=[0]).mean(at(25))[0] / y.mean() < 1


@seeds_and_sizes
def test_a_product_of_two_factors_among_fifty_is_found(seed, size):
    rng, rows = start(seed, 400 * size)
    x = rng.choice([-1.0, 1.0], (rows, 50))
    model = fitted(x, 3 * x[:, 45] * x[:, 49] + rng.normal(size=rows))
    assert rms(model.mean(x) - 3 * x[:, 45] * x[:, 49]) < 0.2
    assert np.flatnonzero(model.inclusion() > 0.5).tolist() == [45, 49]


@seeds_and_sizes
def test_a_change_is_followed_in_time_and_only_reported_otherwise(seed, size):
    rng, rows = start(seed, 400 * size)
    x, change = rng.normal(size=rows), int(0.85 * rows)
    y = np.where(np.arange(rows) < change, 2, -2) * x + 0.3 * rng.normal(size=rows)
    learner = AdaptiveLearner([Input("x")], timed=True)
    track = progressive(learner, x[:, None], y)
    timed, untimed = learner.conclude(), fitted(x, y)
    assert rms((track.prediction - y)[change + 35 :]) < 0.45
    assert timed.mean(at(1))[0] == pytest.approx(-2, abs=0.15)
    assert untimed.mean(at(1))[0] > 1 and untimed.findings().first_remembered == 0
    assert_allclose([timed.findings().change, untimed.findings().change], change, atol=5)


@pytest.mark.parametrize("seed", range(6))
def test_a_sudden_change_is_not_taken_for_drift(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=1000)
    y = np.where(np.arange(1000) < 850, 2, -2) * x + 0.3 * rng.normal(size=1000)
    assert fitted(x, y).findings().change == pytest.approx(850, abs=5)


@seeds_and_sizes
def test_a_slow_drift_is_followed(seed, size):
    rng, rows = start(seed, 1000 * size)
    x = rng.normal(size=(rows, 2))
    model = fitted(
        x, np.linspace(0, 3, rows) * x[:, 0] + x[:, 1] + 0.5 * rng.normal(size=rows), half_life="auto"
    )
    assert_allclose(model.mean(at([1, 0], [0, 1])), [3, 1], atol=0.4)


@pytest.mark.parametrize("seed", range(4))
def test_steady_data_lose_nothing_by_having_times(seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([np.linspace(0, 3, 300), rng.normal(size=300)])
    noise = [rng.normal(size=300), rng.standard_t(3, 300)][seed % 2]
    y = np.exp(x[:, 0]) + x[:, 1] + noise
    assert_array_equal(fitted(x, y, timed=True).mean(x), fitted(x, y).mean(x))


def test_a_file_sorted_by_its_target_forgets_nothing_and_its_track_record_covers():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(800, 1))
    y = x[:, 0] + rng.normal(size=800)
    x, y, learner = x[np.argsort(y)], np.sort(y), AdaptiveLearner([Input("x")])
    track = progressive(learner, x, y)
    assert coverage(track.lower[WARM_UP:], track.upper[WARM_UP:], y[WARM_UP:]) > 0.92
    assert_allclose(learner.conclude().mean(at(-1, 1)), [-1, 1], atol=0.2)


@seeds_and_sizes
def test_every_row_is_learned_where_an_idle_input_is_absent_for_high_y(seed, size):
    rng, rows = start(seed, 1000 * size)
    x = rng.normal(size=(rows, 2))
    y = x[:, 0] + rng.normal(size=rows)
    x[y > np.quantile(y, 0.7), 1] = np.nan
    predictions = fitted(x, y).mean(x)
    assert_allclose(np.polyfit(x[:, 0], predictions, 1), [1, 0], atol=0.1)
    assert rms(predictions - y) < 0.8


@pytest.mark.parametrize("share", [0.0, 0.25])
def test_a_gap_widens_the_interval_only_where_its_input_matters(share):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(800, 3))
    y = 3 * x[:, 0] + x[:, 1] + rng.normal(size=800)
    x[rng.random(x.shape) < [share, 0, share]] = np.nan
    forecast = fitted(x, y).predict(at([0, 1, 0], [np.nan, 1, 0], [0, 1, np.nan]))
    assert_allclose(forecast.sd, [1, 10**0.5, 1], rtol=0.2)
    assert_allclose(forecast.mean, 1, atol=0.45)


@seeds_and_sizes
def test_growth_goes_on_within_the_band(seed, size):
    rng, rows = start(seed, 300 * size)
    x = rng.uniform(0, 10, rows)
    lower, upper = fitted(x, np.exp(x / 3) + 0.1 * rng.normal(size=rows)).predict(at(20)).interval(0.95)
    assert lower[0] < np.exp(20 / 3) < upper[0]


@pytest.mark.parametrize("seed", [4, 5, 6])
def test_nothing_is_found_in_noise_with_more_columns_than_rows(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(30, 300)), rng.normal(size=30)
    model = fitted(x, y)
    assert model.inclusion().max() < 0.5
    assert model.findings().noise_sd == pytest.approx(y.std(), rel=0.25)


@pytest.mark.parametrize(
    ("response", "y", "message"),
    [("positive", [1, -2], "-2"), ("count", [1, 2.5], "2.5"), ("binary", [0, 1, 2], "has 3")],
)
def test_a_named_response_refuses_a_target_that_it_cannot_give(response, y, message):
    with pytest.raises(InputError, match=message):
        fitted(np.arange(len(y)), np.array(y, float), response=response)


@pytest.mark.parametrize("response", ["gaussian", "positive", "count"])
def test_a_named_response_is_used(response):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=100)
    assert fitted(x, 1.0 + rng.poisson(9 * x), response=response).findings().responses == {response: 1.0}


def real_table(path):
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    y, inputs = frame.pop(frame.columns[-1]).to_numpy(float), frames.inputs_of(frame)
    return inputs, frames.to_matrix(frame, inputs, learn=True), y


@pytest.mark.parametrize("name", ["autobi", "nmes", "un98"])
def test_real_claims_visits_and_gaps_add_up_and_are_never_negative(name, real_data):
    inputs, x, y = real_table(real_data / "tables" / f"{name}.csv.gz")
    learner = AdaptiveLearner(inputs)
    learner.learn(x, y)
    forecast = learner.conclude().predict(x)
    assert forecast.interval(0.95)[0].min() >= 0
    assert abs(forecast.mean.mean() - y.mean()) < y.std() / len(y) ** 0.5


def test_no_real_house_is_valued_wildly(real_data):
    inputs, x, y = real_table(real_data / "tables" / "ames.csv.gz")
    test, train = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) // 4])
    learner = AdaptiveLearner(inputs, response="positive")
    learner.learn(x[train], y[train])
    assert (learner.conclude().mean(x[test]) / y[test]).min() > 0.5


@pytest.mark.parametrize(
    ("name", "options", "target"),
    [
        ("mcycle.csv", {"index_col": 0}, -1),
        ("Concrete_Data.csv", {"sep": ";"}, -1),
        ("auto-mpg.data", {"sep": r"\s+", "header": None, "na_values": "?", "usecols": range(8)}, 0),
    ],
)
def test_the_track_record_covers_in_real_sorted_and_clustered_files(name, options, target, real_data):
    values = pd.read_csv(real_data / name, **options).to_numpy(float)
    x, y = np.delete(values, target, axis=1), values[:, target]
    track = progressive(AdaptiveLearner([Input(f"x{j}") for j in range(x.shape[1])]), x, y)
    assert 0.925 < coverage(track.lower[WARM_UP:], track.upper[WARM_UP:], y[WARM_UP:]) < 0.97
