"""One set of invariants, run on every registered learner and on a list of learners."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from prequential_cli import InputError, average_models
from prequential_cli.core.inputs import MAX_LEVELS, UNSEEN, Input
from prequential_cli.core.learner_list import LearnerList
from prequential_cli.core.linear import LinearMoments
from prequential_cli.core.progressive import WARM_UP, progressive
from prequential_cli.methods.adaptive.learner import AdaptiveLearner
from prequential_cli.methods.paper.ensembles import build_ensemble
from prequential_cli.methods.paper.learner import PaperLearner
from prequential_cli.methods.registry import METHODS
from prequential_cli.methods.subsets.learner import SubsetsLearner

NOISE = 0.2
VARIANTS = {"forgetting": {"half_life": 60}, "timed": {"timed": True}}
SLOW = ("lasso", "gaussian_process")
every_learner = pytest.mark.parametrize("kind", [*METHODS, *VARIANTS, "list"])


def new(kind, columns=None, *, origin=0.0, unit=1.0):
    inputs = [Input(f"x{j}") for j in range(width(kind) if columns is None else columns)]
    if kind == "list":
        return LearnerList([new(name, 1, origin=origin, unit=unit) for name in ("paper", "all-subsets")])
    if kind in VARIANTS:
        return AdaptiveLearner(inputs, **VARIANTS[kind])
    told = {"domain": (origin, origin + 1), "noise_sd": NOISE * unit}
    method = METHODS[kind]
    return method.learner()(inputs, **{name: told[name] for name in told if name in method.settings})


def width(kind):
    return 0 if kind == "smoothing" else 3 if kind in ("adaptive", "all-subsets", *VARIANTS) else 1


def data(kind, rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(rows, width(kind)))
    signal = 2 * x[:, :1] - x[:, 1:2] if kind == "all-subsets" else np.sin(2 * np.pi * x[:, :1])
    return x, 1 + signal.sum(axis=1) + NOISE * rng.standard_normal(rows)


def learned(kind, x, y, **options):
    learner = new(kind, x.shape[1], **options)
    learner.learn(x, y)
    return learner


def summary(forecast):
    return np.array([forecast.mean, forecast.sd, *forecast.interval(0.9), forecast.outside])


def saved_and_loaded(predictor, learner):
    """One with no state is learned again from its rows, as a saved model's is."""
    if (state := predictor.state()) is None:
        return None
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **state)
    file.seek(0)
    return type(predictor).from_state(dict(np.load(file, allow_pickle=False)), learner.inputs)


@every_learner
def test_parts_equal_the_whole_whatever_is_asked_between_them(kind):
    x, y = data(kind, 30 if kind in SLOW else 139)
    parts = new(kind)
    for rows in np.split(np.arange(len(y)), [2, 7, 7, len(y) - 8]):
        parts.learn(x[rows], y[rows])
        parts.conclude().predict(x[:3])
        parts.predict(x[:3])
    whole = learned(kind, x, y)
    assert_allclose(summary(parts.predict(x)), summary(whole.predict(x)), rtol=1e-11)
    assert_allclose(summary(parts.conclude().predict(x)), summary(whole.conclude().predict(x)), rtol=1e-11)


@every_learner
def test_no_later_row_changes_an_earlier_prediction_and_a_record_can_be_continued(kind):
    rows, cut = (12, 9) if kind in SLOW else (100, 83)
    x, y = data(kind, rows)
    other_x, other_y = x.copy(), y.copy()
    other_x[cut + 1 :] *= 0.5
    other_y[cut:] = 1e3
    whole = np.array(progressive(new(kind), x, y))
    first = progressive(new(kind), x[:cut], y[:cut])
    assert_allclose(np.hstack([first, progressive(new(kind), x, y, earlier=first)]), whole, rtol=1e-11)
    changed = np.array(progressive(new(kind), other_x, other_y))
    assert_array_equal(changed[:5, : cut + 1], whole[:5, : cut + 1])
    assert not np.allclose(changed[0, -1], whole[0, -1])
    assert np.isnan(whole[:, :WARM_UP]).all() and np.isfinite(whole[0, WARM_UP:]).all()


@pytest.mark.parametrize("kind", [name for name, method in METHODS.items() if method.predictor])
def test_saving_and_loading_changes_nothing(kind):
    x, y = data(kind, 160)
    learner = learned(kind, x, y)
    predictor = learner.conclude()
    loaded = saved_and_loaded(predictor, learner)
    assert type(loaded) is METHODS[kind].predictor()
    assert_array_equal(summary(loaded.predict(1.1 * x)), summary(predictor.predict(1.1 * x)))
    assert loaded.terms() == predictor.terms()


@every_learner
def test_the_cdf_and_the_quantiles_agree(kind):
    x, y = data(kind, 80)
    predictor = learned(kind, x, y).conclude()
    forecast, levels = predictor.predict(x[:9]), np.array([0.2, 0.5, 0.93])
    assert_allclose(forecast.cdf(forecast.quantile(levels).T), np.tile(levels[:, None], 9), atol=1e-5)
    assert_allclose(predictor.mean(x[:9]), forecast.mean)


@every_learner
def test_units_do_not_matter(kind):
    x, y = data(kind, 90)
    x = (x + 1e6) - 1e6  # rounded as the shifted inputs will be
    plain = learned(kind, x, y).conclude().predict(x)
    moved = learned(kind, x + 1e6, y * 1e-9, origin=1e6, unit=1e-9).conclude().predict(x + 1e6)
    assert_allclose(summary(moved)[:4] * 1e9, summary(plain)[:4], atol=2e-3)


@pytest.mark.parametrize("kind", ["adaptive", "forgetting", "timed", "paper", "all-subsets", "list"])
def test_the_track_record_is_accurate_and_its_intervals_honest(kind):
    x, y = data(kind, 900, seed=1)
    track = progressive(new(kind), x, y)
    assert np.sqrt(np.mean((track.prediction - y)[200:] ** 2)) < 1.15 * NOISE
    assert 0.93 < np.mean(((track.lower < y) & (y < track.upper))[WARM_UP:]) < 0.97
    assert np.mean(track.crps[200:]) == pytest.approx(NOISE / np.sqrt(np.pi), rel=0.15)
    assert_allclose(track.running_mean[5:60:5], (np.cumsum(y) / np.arange(1, 901))[4:59:5])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["adaptive", "paper", "all-subsets"])
def test_an_extreme_input_is_flagged_and_widens_the_interval(kind):
    x, y = data(kind, 80)
    at = np.tile(x.mean(axis=0), (4, 1))
    at[1:, 0] = 5, -1e12, 1e308
    forecast = learned(kind, x, y).conclude().predict(at)
    assert np.isfinite(forecast.interval(0.95)).all()
    assert forecast.outside.tolist() == [False, True, True, True]
    assert (forecast.sd[1:] > 1.2 * forecast.sd[0]).all()


def awkward_tables():
    rng = np.random.default_rng(2)
    x, noise = rng.uniform(size=(60, 3)), NOISE * rng.standard_normal(60)
    yield "repeated columns", x[:, [0, 0, 1]], x[:, 0] + noise
    yield "a constant column", x * [1, 0, 1], x[:, 0] + noise
    yield "only constant columns", np.full((60, 3), 0.1), noise
    yield "collinear columns", x @ [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 0]], x[:, 0] + noise
    yield "more columns than rows", rng.uniform(size=(8, 12)), noise[:8]
    yield "four rows", x[:4], noise[:4]
    yield "one row", x[:1], noise[:1]
    yield "no noise", x, 3 * x[:, 0]
    yield "a constant y", x, np.full(60, 0.1)
    yield "a y of zero", x, np.zeros(60)
    yield "a y that wakes late", x, noise * (np.arange(60) > 40)
    yield "a count that wakes late", x, rng.poisson(3, 60) * (np.arange(60) > 56) * 1.0
    yield "one huge y", x, noise + 1e12 * (np.arange(60) == 30)
    yield "a huge range", x, np.exp(200 * x[:, 0])
    yield "two values", x.round(), x[:, 0].round()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["adaptive", "paper", "all-subsets"])
@pytest.mark.parametrize(
    ("name", "x", "y"), list(awkward_tables()), ids=[name for name, *_ in awkward_tables()]
)
def test_awkward_tables_give_finite_answers(kind, name, x, y):
    x = x[:, :1] if kind == "paper" else x
    learner = new(kind, x.shape[1])
    track = progressive(learner, x, y, history=[])
    forecast = saved_and_loaded(learner.conclude(), learner).predict(x)
    assert np.isfinite(np.array(track)[:, WARM_UP:]).all() and np.isfinite(forecast.interval(0.95)).all()
    if name in ("more columns than rows", "four rows"):
        assert (forecast.sd > 0.3 * y.std()).all(), "a false perfect fit"
    if name in ("no noise", "a constant y", "a y of zero") and kind == "adaptive":
        assert_allclose(forecast.mean, y, atol=1e-7)


@every_learner
@pytest.mark.parametrize("value", [np.inf, 1e200])
def test_a_bad_value_is_refused_before_anything_is_learned(kind, value):
    x, y = data(kind, 20)
    learner = new(kind)
    y[-1] = value
    with pytest.raises(InputError, match="the target has a value that is not finite"):
        learner.learn(x, y)
    assert learner.rows == 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: AdaptiveLearner([Input("a")], half_life=0), "half-life"),
        (lambda: AdaptiveLearner([Input("a")], half_life="soon"), "half-life"),
        (lambda: AdaptiveLearner([Input("a")], response="cuont"), "Did you mean 'count'"),
        (lambda: AdaptiveLearner([]), "at least one input"),
        (lambda: new("adaptive", 1).learn([[np.inf]], [1]), "'x0' has a value that is not finite"),
        (lambda: new("adaptive", 1).learn([[1]], [1], [-1]), "not negative"),
        (lambda: new("all-subsets", 1).learn([[np.nan]], [1]), "'x0' has a value that is not finite"),
        (lambda: new("all-subsets", 1).learn([[1]], [1], [2]), "no row weights"),
        (lambda: PaperLearner([Input("a")], domain=(1, 0), noise_sd=1), "domain"),
        (lambda: PaperLearner([Input("a")], domain=(0, 1), noise_sd=0), "noise SD"),
        (lambda: new("paper").learn(np.array([[2.0]]), np.ones(1)), "outside the domain"),
        (lambda: new("all-subsets", 40), "adaptive"),
        (lambda: SubsetsLearner([Input("age")], forced=["aeg"]), "Did you mean 'age'"),
        (lambda: new("all-subsets").conclude(), "no rows"),
        (lambda: Input("id", True).encode(np.arange(MAX_LEVELS + 1), learn=True), "'id'"),
    ],
)
def test_bad_settings_are_refused_by_name(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_a_list_gives_its_weight_to_the_member_that_predicts_best():
    x, y = data("list", 200)
    assert_array_equal(learned("list", x, y).weights, [1, 0])
    assert_array_equal(learned("list", x, 9 * x[:, 0] + y - np.sin(2 * np.pi * x[:, 0])).weights, [0, 1])


def test_levels_are_numbered_as_they_appear():
    column = Input("town", categorical=True)
    assert column.encode(["b", "a", "b"], learn=True).tolist() == [0, 1, 0]
    assert column.encode(["a", "c"], learn=False).tolist() == [1, UNSEEN]
    assert column.levels == ["b", "a"]


def test_the_linear_baseline_is_least_squares_once_rows_are_many():
    rng = np.random.default_rng(3)
    x = np.column_stack([rng.normal(size=3000), np.sort(rng.integers(3, size=3000))])
    y = 2 * x[:, 0] + (x[:, 1] == 2) + 0.1 * rng.standard_normal(3000)
    moments = LinearMoments.empty(np.array([False, True]))
    for rows in np.array_split(np.arange(3000), 7):
        moments = moments.including(x[rows], y[rows])
    design = np.column_stack([np.ones(3000), x[:, 0], x[:, 1] == 1, x[:, 1] == 2])
    assert_allclose(moments.predict(x), design @ np.linalg.lstsq(design, y)[0], atol=1e-4)


def test_the_linear_baseline_fills_a_gap_with_the_mean_even_if_the_first_rows_have_no_value():
    x = 1e6 + np.random.default_rng(3).normal(size=(400, 1))
    y = 2 * (x[:, 0] - 1e6)
    x[:5] = np.nan
    moments = LinearMoments.empty(np.array([False]))
    for rows in np.array_split(np.arange(400), 100):
        moments = moments.including(x[rows], y[rows])
    assert_allclose(moments.predict(np.array([[1e6 + 1], [np.nan]])), [2, y.mean()], atol=0.15)


def test_the_subsets_learner_is_average_models_with_the_textbook_interval():
    x, y = data("all-subsets", 75)
    learner, exact = new("all-subsets"), average_models(x, y)
    learner.learn(x, y)
    found = {term.name: term[1:] for term in learner.conclude().terms()}
    assert_allclose([found[name] for name in exact.names], np.c_[exact.coefficients, exact.inclusion])
    assert learner.conclude().top_models(1) == [
        (["x0", "x1"], pytest.approx(exact.top_models[0].probability))
    ]

    single = SubsetsLearner(inputs=learner.inputs, models=[["x0", "x1"]])
    single.learn(x, y)
    centred = (x - x.mean(axis=0))[:, :2]
    leverage = 1 / 75 + 75 / 76 * np.diag(centred @ np.linalg.pinv(centred))
    assert_allclose(single.conclude().predict(x).sd, single.conclude().noise_sd * np.sqrt(1 + leverage))


def test_the_subsets_learner_follows_a_shortlist_between_walks():
    rng = np.random.default_rng(4)
    x = rng.normal(size=(150, 16))
    x[:20, 3] = 0  # a forced column that cannot be fitted at first
    y = x[:, 0] + 0.1 * rng.standard_normal(150)
    track = progressive(SubsetsLearner(new("all-subsets", 16).inputs, forced=["x3"]), x, y)
    assert np.std((track.prediction - y)[60:]) < 0.13


def test_the_paper_learner_admits_what_the_residual_on_all_rows_asks_for():
    x, y = data("paper", 40)
    learner, design = new("paper"), build_ensemble(("fourier",), 20, ((0.0, 1.0),)).design(x)
    learner.learn(x[:35], y[:35])
    residual, held = y - learner.predict(x).mean, learner.stage.inheritance.basis[:, 0]
    cosines = np.abs(residual @ design) / np.linalg.norm(design, axis=0)
    cosines[[0, *held]] = 0
    learner.learn(x[35:], y[35:])
    assert set(learner.stage.inheritance.basis[:, 0]) == {*held, cosines.argmax()}
    assert learner.terms()[1][:2] == ("sin(1π*(x0 - 0.5)/0.5)", pytest.approx(-1, abs=0.15))
