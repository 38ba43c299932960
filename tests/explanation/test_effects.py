"""Effects and interactions, against functions whose own are known."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit

from prequential_cli.core.inputs import Input
from prequential_cli.explanation.explain import Explanation, explain
from tests.explanation.known import Known, LeastSquares, by_input, correlated, explained, numbers


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("correlation", [0, 0.95])
def test_additive_effects_are_recovered_however_inputs_are_correlated(rng, correlation):
    x = correlated(rng, 1000, 3, correlation)
    found = explained(lambda a, b, c: 3 * a + b**2, x)
    a, b, c = found.effects
    assert (a.input, b.input, c.input) == ("a", "b", "c")
    assert (a.slope.value, a.importance) == approx((3, 3 * x[:, 0].std()), rel=0.03)
    assert b.importance == approx(np.std(x[:, 1] ** 2), rel=0.1)
    assert [point.value for point in b.curve] == approx(
        np.square(b.points) - np.mean(x[:, 1] ** 2), rel=0.1, abs=0.2
    )
    assert (c.importance, c.slope.value) == (0, 0)
    assert not found.interactions


@pytest.mark.parametrize("seed", [0, 1, 42])
def test_an_input_simulated_from_a_usual_seed_is_explained_over_its_whole_range(seed):
    x = np.random.default_rng(seed).random((20_000, 1))
    (effect,) = explained(lambda a: a**2, x).effects
    assert (effect.slope.value, effect.importance) == approx((1, np.std(x**2)), rel=0.1)


def test_what_the_model_does_far_from_the_data_hardly_counts(rng):
    x = correlated(rng, 1000, 2, 0.95)
    found = by_input(explained(lambda a, b: a + 10 * np.maximum(np.abs(a - b) - 2.5, 0), x))
    # Shuffling b among all the rows would give it an importance of about 1.5.
    assert found["b"].importance < 0.2
    assert found["a"].slope.value == approx(1, abs=0.05)


def test_a_pure_interaction_gives_importance_to_both_inputs_and_is_named(rng):
    x = rng.choice([-1.0, 1.0], (1000, 6))
    found = explained(lambda a, b, c, d, e, f: 3 * b * e + c, x)
    importance = {effect.input: effect.importance for effect in found.effects}
    assert importance == approx({"a": 0, "b": 3, "c": 1, "d": 0, "e": 3, "f": 0}, rel=0.1)
    assert found.interactions == [("b", "e", approx(3, rel=0.25))]


@pytest.mark.parametrize(("link", "inverse"), [("log", np.exp), ("logit", expit)])
def test_under_a_link_slopes_are_in_the_targets_units_and_the_link_is_no_interaction(rng, link, inverse):
    x = correlated(rng, 1000, 2, 0.5)
    found = explained(lambda a, b: inverse(0.5 * a - b), x, link=link)
    linear = 0.5 * x[:, 0] - x[:, 1]
    gain = np.mean(inverse(linear + 1e-6) - inverse(linear)) / 1e-6
    assert {effect.input: effect.slope.value for effect in found.effects} == approx(
        {"a": 0.5 * gain, "b": -gain}, rel=0.06
    )
    assert not found.interactions


def test_levels_and_gaps_have_effects_about_the_average(rng):
    shop = rng.choice([0, 1, 2, np.nan], 900)
    size = np.where(rng.random(900) < 0.2, np.nan, rng.normal(size=900))
    inputs = [Input("shop", categorical=True, levels=["north", "south", "east"]), Input("size")]

    def by_shop(shop):
        return np.array([1.0, 5.0, -2.0, 9.0])[np.nan_to_num(shop, nan=3).astype(int)]

    found = explained(
        lambda s, z: by_shop(s) + 2 * np.nan_to_num(z, nan=4), np.column_stack([shop, size]), inputs
    )
    record, average = by_input(found)["shop"].record(), by_shop(shop).mean()
    assert "slope" not in record
    assert {level["level"]: level["effect"] + average for level in record["levels"]} == approx(
        {"north": 1, "south": 5, "east": -2}
    )
    assert record["missing"]["effect"] + average == approx(9)
    assert by_input(found)["size"].slope.value == approx(2)
    assert by_input(found)["size"].gap.value == approx(8 - 2 * np.nan_to_num(size, nan=4).mean())


@pytest.mark.parametrize("link", ["identity", "log"])
def test_ten_thousand_levels_each_get_their_effect(rng, link):
    inputs = [Input("shop", categorical=True, levels=list(map(str, range(10_000)))), Input("a")]
    x = np.column_stack([np.arange(30_000) % 10_000, rng.normal(size=30_000)])
    sizes = rng.lognormal(0, 0.5, 10_000)

    def truth(shop, a):
        return sizes[shop.astype(int)] * np.exp(a / 3) if link == "log" else sizes[shop.astype(int)] + a

    shop = by_input(explained(truth, x, inputs, link=link))["shop"]
    expected = (sizes - sizes.mean()) * (np.exp(1 / 18) if link == "log" else 1)
    assert [point.value for point in shop.curve] == approx(expected, rel=0.03, abs=0.03)
    assert shop.importance == approx(expected.std(), rel=0.1)


def test_a_rare_flag_in_a_long_table_is_not_lost_in_the_sample(rng):
    x = np.column_stack([rng.normal(size=300_000), np.arange(300_000) % 10_000 == 77])
    found = explained(lambda a, b: a + 50 * b, x, noise=1)
    flag = by_input(found)["b"]
    assert (flag.slope.value, flag.importance) == approx((50, 0.5), rel=0.05)
    assert found.formula.predict(np.array([[0.0, 1.0]])) == approx(50, abs=0.1)


def test_weights_count_as_copies_of_rows(rng):
    x = rng.uniform(-1, 1, (1000, 1))
    (effect,) = explained(lambda a: a**2, x, weights=np.where(x[:, 0] > 0, 9.0, 1.0)).effects
    assert effect.slope.value == approx(0.8, abs=0.07)


def test_intervals_are_those_of_the_posterior(rng):
    x = correlated(rng, 200, 3, 0.8)
    model = LeastSquares(x, x @ [3, 2, 1] + rng.normal(size=200))
    found = explain(model, numbers(3), x)
    reaches = 1.96 * np.sqrt(np.diag(model.covariance))[1:]
    assert [effect.slope.value for effect in found.effects] == approx(model.coefficients[1:])
    assert [effect.slope.upper - effect.slope.value for effect in found.effects] == approx(reaches, rel=0.2)
    assert [term.upper - term.coefficient for term in found.formula.terms[1:]] == approx(reaches, rel=0.2)


class Certain(Known):
    def draws(self, x, count):
        return np.tile(self.mean(x), (count, 1))


def test_intervals_cover_the_effects_over_all_the_rows_of_a_sampled_table(rng):
    inputs = [Input("a"), Input("b", categorical=True, levels=["p", "q", "r"])]
    scores = []
    for _ in range(30):
        x = np.column_stack([rng.uniform(-1, 1, 15_000), rng.integers(3, size=15_000)])
        found = by_input(explain(Certain(lambda a, b: a**2 + b), inputs, x, terms=1))
        assert found["b"].curve[0].value == approx(-x[:, 1].mean())
        lowest = found["a"].points[0] ** 2 - np.mean(x[:, 0] ** 2)
        pairs = (found["a"].slope, 2 * x[:, 0].mean()), (found["a"].curve[0], lowest)
        scores.append([1.96 * (own.value - true) / (own.upper - own.value) for own, true in pairs])
    assert np.sqrt(np.mean(np.square(scores), axis=0)) == approx([1, 1], abs=0.35)


def test_without_draws_or_inclusion_none_is_made_up(rng):
    (effect,) = explained(lambda a: a, rng.normal(size=(50, 1))).effects
    assert np.isnan([effect.inclusion, effect.slope.lower, effect.slope.upper]).all()


@pytest.mark.parametrize("rows", [1, 2, 7])
def test_few_rows_and_empty_or_constant_inputs_are_explained(rng, rows):
    x = np.column_stack([rng.normal(size=rows), np.full(rows, 3.0), np.full((rows, 2), np.nan)])
    inputs = [*numbers(3), Input("d", categorical=True)]
    found = explained(lambda a, b, c, d: 1 + 2 * a, x, inputs, noise=1e-3)
    assert found.formula.predict(x) == approx(1 + 2 * x[:, 0], abs=1e-3)
    assert [by_input(found)[name].importance for name in "bcd"] == [0, 0, 0]


def test_an_explanation_survives_saving(rng):
    inputs = [Input("a"), Input("shop", categorical=True, levels=list("pqrstuvw"))]
    x = np.column_stack([rng.normal(size=300), rng.integers(0, 8, 300)])
    found = explained(lambda a, shop: np.abs(a) * (shop == 1) + np.sin(shop), x, inputs)
    assert found.interactions and found.formula.tables()
    assert repr(Explanation.from_state(found.state(), inputs)) == repr(found)
