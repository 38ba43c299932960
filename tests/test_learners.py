"""One set of invariants, run on every learner."""

import io
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from prequential_cli import InputError, average_models
from prequential_cli.core.inputs import MAX_LEVELS, UNSEEN, Input
from prequential_cli.core.learner import WARM_UP
from prequential_cli.core.linear import LinearMoments
from prequential_cli.methods.paper.ensembles import build_ensemble
from prequential_cli.methods.paper.learner import PaperLearner
from prequential_cli.methods.subsets.learner import SubsetsLearner
from prequential_cli.methods.terms.learner import AdaptiveLearner

NOISE = 0.2
KINDS = ["adaptive", "forgetting", "paper", "subsets"]
every_learner = pytest.mark.parametrize("kind", KINDS)


def new(kind, columns=3, *, origin=0.0, unit=1.0):
    inputs = [Input(f"x{j}") for j in range(columns)]
    if kind == "paper":
        return PaperLearner(inputs=inputs[:1], domain=(origin, origin + 1), noise_sd=NOISE * unit)
    if kind == "subsets":
        return SubsetsLearner(inputs=inputs)
    return AdaptiveLearner(inputs=inputs, half_life=60 if kind == "forgetting" else math.inf)


def data(kind, rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(rows, 1 if kind == "paper" else 3))
    signal = (
        2 * x[:, 0] - x[:, 1]
        if kind == "subsets"
        else np.sin(2 * np.pi * x[:, 0]) + x[:, -1] * (kind != "paper")
    )
    return x, 1 + signal + NOISE * rng.standard_normal(rows)


def saved_and_loaded(learner):
    file = io.BytesIO()
    np.savez(file, **learner.state())
    file.seek(0)
    return type(learner).from_state(dict(np.load(file, allow_pickle=False)))


def assert_same_state(one, other):
    assert one.keys() == other.keys()
    for key in one:
        assert_array_equal(one[key], other[key], err_msg=key)


@every_learner
def test_learning_in_saved_parts_equals_learning_whole(kind):
    x, y = data(kind, 203)
    whole, parts, tracks = new(kind), new(kind), []
    expected = whole.learn(x, y)
    for rows in np.split(np.arange(len(y)), [2, 7, 7, 131, 133]):
        tracks.append(parts.learn(x[rows], y[rows]))
        parts = saved_and_loaded(parts)
    assert_array_equal(np.hstack(tracks), expected)
    assert_same_state(parts.state(), whole.state())
    assert parts.terms() == whole.terms()


@every_learner
def test_no_later_row_changes_an_earlier_prediction(kind):
    x, y = data(kind, 160)
    other_x, other_y = x.copy(), y.copy()
    other_x[132:] *= 0.5 if kind == "paper" else 1e6
    other_y[131:] = 1e6
    original, changed = np.array(new(kind).learn(x, y)), np.array(new(kind).learn(other_x, other_y))
    assert_array_equal(changed[:, :132], original[:, :132])
    assert_array_equal(new(kind).learn(x[:131], y[:131]), original[:, :131])
    assert np.isnan(original[:, :WARM_UP]).all() and np.isfinite(original[:, WARM_UP:]).all()
    assert not np.allclose(changed[0, 140:], original[0, 140:])


@every_learner
def test_absorbing_gives_the_predictor_that_learning_does(kind):
    x, y = data(kind, 301)
    learned, absorbed = new(kind), new(kind)
    learned.learn(x, y)
    absorbed.absorb(x[:100], y[:100])
    absorbed.absorb(x[100:], y[100:])
    assert_allclose(absorbed.predict(x)[:2], learned.predict(x)[:2], rtol=1e-9)


@every_learner
def test_the_track_record_is_accurate_and_its_intervals_honest(kind):
    x, y = data(kind, 900, seed=1)
    track = new(kind).learn(x, y)
    assert np.sqrt(np.mean((track.prediction - y)[200:] ** 2)) < 1.15 * NOISE
    assert 0.92 < np.mean(((track.lower < y) & (y < track.upper))[WARM_UP:]) < 0.98
    assert_allclose(track.running_mean[5:60:5], (np.cumsum(y) / np.arange(1, 901))[4:59:5])


@every_learner
def test_an_extreme_input_is_flagged_and_widens_the_interval_but_changes_nothing(kind):
    x, y = data(kind, 80)
    learner = new(kind)
    learner.learn(x, y)
    before = learner.state()
    at = np.tile(x.mean(axis=0), (4, 1))
    at[1:, 0] = 5, -1e12, 1e308
    forecast = learner.predict(at)
    lower, upper = forecast.interval(0.95)
    assert np.isfinite([lower, upper]).all()
    assert forecast.outside.tolist() == [False, True, True, True]
    assert (forecast.sd[1:] > 1.2 * forecast.sd[0]).all()
    assert_same_state(learner.state(), before)


@every_learner
def test_a_change_of_units_changes_no_prediction(kind):
    x, y = data(kind, 120)
    x = (x + 1e9) - 1e9  # rounded as the timestamps will be
    plain, moved = new(kind).learn(x, y), new(kind, origin=1e9, unit=1e-9).learn(x + 1e9, y * 1e-9)
    assert_allclose(np.array(moved) * 1e9, plain, atol=1e-3)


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
    yield "one huge y", x, noise + 1e12 * (np.arange(60) == 30)
    yield "two values", x.round(), x[:, 0].round()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["adaptive", "paper", "subsets"])
@pytest.mark.parametrize(
    ("name", "x", "y"), list(awkward_tables()), ids=[name for name, *_ in awkward_tables()]
)
def test_awkward_tables_give_finite_answers(kind, name, x, y):
    x = x[:, :1] if kind == "paper" else x
    learner = new(kind, x.shape[1])
    track = learner.learn(x, y)
    forecast = saved_and_loaded(learner).predict(x)
    assert np.isfinite(np.array(track)[:, WARM_UP:]).all() and np.isfinite(forecast.interval(0.95)).all()
    assert all(np.isfinite(term.coefficient) and 0 <= term.inclusion <= 1 for term in learner.terms())
    assert learner.history()[-1].rows == len(y)
    if name in ("more columns than rows", "four rows"):
        assert (forecast.sd > 0.3 * y.std()).all(), "a false perfect fit"
    if name in ("no noise", "a constant y", "a y of zero") and kind == "adaptive":
        assert_allclose(forecast.mean, y, atol=1e-7)


@every_learner
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_a_bad_value_is_refused_before_anything_is_learned(kind, value):
    x, y = data(kind, 20)
    learner, x[-1, 0] = new(kind), value
    with pytest.raises(InputError, match="'x0' has a value that is not finite"):
        learner.learn(x, y)
    assert learner.rows == 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: AdaptiveLearner(inputs=[Input("a")], half_life=0), "half-life"),
        (lambda: AdaptiveLearner(inputs=[]), "1 to 1000 inputs"),
        (lambda: PaperLearner(inputs=[Input("a"), Input("b")], domain=(0, 1), noise_sd=1), "one numeric"),
        (lambda: PaperLearner(inputs=[Input("a")], domain=(1, 0), noise_sd=1), "domain"),
        (lambda: PaperLearner(inputs=[Input("a")], domain=(0, 1), noise_sd=0), "noise SD"),
        (lambda: new("paper").learn(np.array([[2.0]]), np.ones(1)), "outside the domain"),
        (lambda: new("subsets", 40), "adaptive"),
        (lambda: SubsetsLearner(inputs=[Input("age")], forced=["aeg"]), "Did you mean 'age'"),
        (lambda: new("subsets").predictor(), "no rows"),
        (lambda: AdaptiveLearner.from_state({}), "lacks"),
        (lambda: Input("id", True).encode(np.arange(MAX_LEVELS + 1), learn=True), "'id'"),
    ],
)
def test_bad_settings_are_refused_by_name(make, message):
    with pytest.raises(InputError, match=message):
        make()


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


def test_the_subsets_learner_is_average_models_with_the_textbook_interval():
    x, y = data("subsets", 75)
    learner, exact = new("subsets"), average_models(x, y)
    learner.learn(x, y)
    found = {term.name: term[1:] for term in learner.terms()}
    assert_allclose([found[name] for name in exact.names], np.c_[exact.coefficients, exact.inclusion])
    assert learner.top_models(1) == [(["x0", "x1"], pytest.approx(exact.top_models[0].probability))]

    single = SubsetsLearner(inputs=learner.inputs, models=[["x0", "x1"]])
    single.learn(x, y)
    centred = (x - x.mean(axis=0))[:, :2]
    leverage = 1 / 75 + 75 / 76 * np.diag(centred @ np.linalg.pinv(centred))
    assert_allclose(single.predict(x).sd, single.predictor().noise_sd * np.sqrt(1 + leverage))


def test_the_subsets_learner_follows_a_shortlist_between_walks():
    rng = np.random.default_rng(4)
    x = rng.normal(size=(150, 16))
    x[:20, 3] = 0  # a forced column that cannot be fitted at first
    y = x[:, 0] + 0.1 * rng.standard_normal(150)
    track = SubsetsLearner(inputs=new("subsets", 16).inputs, forced=["x3"]).learn(x, y)
    assert np.std((track.prediction - y)[60:]) < 0.13


def test_the_paper_learner_admits_what_the_residual_on_all_rows_asks_for():
    x, y = data("paper", 40)
    learner, design = new("paper"), build_ensemble(("fourier",), 20, (0.0, 1.0)).design(x[:, 0])
    learner.learn(x[:35], y[:35])
    residual, held = y - learner.predict(x).mean, learner.step.basis[:, 0]
    cosines = np.abs(residual @ design) / np.linalg.norm(design, axis=0)
    cosines[[0, *held]] = 0
    learner.learn(x[35:], y[35:])
    assert set(learner.step.basis[:, 0]) == {*held, cosines.argmax()}
    assert learner.terms()[1][:2] == ("sin(1π*(x0 - 0.5)/0.5)", pytest.approx(-1, abs=0.15))
