"""The search for a formula, against functions that are one and functions that are not."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit

from prequential_cli.core.inputs import UNSEEN, Input
from prequential_cli.core.shapes import Shape
from prequential_cli.errors import InputError
from prequential_cli.explanation import expression
from prequential_cli.explanation.effects import find_effects
from prequential_cli.explanation.exports import verdict
from prequential_cli.explanation.forward import forward_selection
from prequential_cli.explanation.sample import Sample
from prequential_cli.explanation.vocabulary import Vocabulary
from prequential_cli.methods.terms import shapes
from prequential_cli.methods.terms.naming import in_own_units
from tests.explanation.known import Known, coefficients, correlated, explained, numbers


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize(
    ("function", "link", "expected"),
    [
        (lambda a, b, c: 7 + 3 * a - 0.5 * c, "identity", {"intercept": 7, "a": 3, "c": -0.5}),
        (lambda a, b, c: 1 + 2 * a * b + c, "identity", {"intercept": 1, "a*b": 2, "c": 1}),
        (lambda a, b, c: np.exp(2 + 0.7 * b), "log", {"intercept": 2, "b": 0.7}),
        (lambda a, b, c: expit(3 * a - 1), "logit", {"intercept": -1, "a": 3}),
        (lambda a, b, c: 4.0, "identity", {"intercept": 4}),
    ],
)
def test_a_plain_model_gets_its_own_formula(rng, function, link, expected):
    found = explained(function, correlated(rng, 500, 3, 0.5), link=link)
    assert coefficients(found) == approx(expected, abs=1e-3)
    assert (found.formula.link, found.formula.fidelity) == (link, approx(1))


def test_powers_are_multiplied_out_unless_that_is_longer(rng):
    x = rng.uniform(1, 3, (300, 3))
    found = explained(lambda a, b, c: 0.5 - a + 2 * b * c - 0.3 * a**2 * c, x, noise=0)
    assert coefficients(found) == approx({"intercept": 0.5, "a": -1, "b*c": 2, "a^2*c": -0.3}, abs=1e-6)
    assert coefficients(explained(lambda a: 7 + 3 * a, 50 + x[:, :1])) == approx({"intercept": 7, "a": 3})
    centre = x[:, 0].mean().round(3)
    assert len(explained(lambda a: (a - centre) ** 2, x[:, :1]).formula.terms) == 2


@pytest.mark.parametrize(("origin", "unit"), [(0, 1e-9), (0, 1e9), (1.7e9, 100)])
def test_units_and_origins_make_no_difference(rng, origin, unit):
    z = rng.normal(size=(500, 2))
    x = origin + unit * z

    def truth(a, b):
        return unit * ((a - origin) / unit + np.maximum((b - origin) / unit - 0.5, 0))

    formula = explained(truth, x, noise=0.1 * unit).formula
    assert len(formula.terms) <= 4
    assert rms(formula.predict(x) - truth(*x.T)) < 0.01 * unit


@pytest.mark.parametrize("link", ["identity", "log"])
def test_the_total_is_the_models_even_if_the_match_is_rough(rng, link):
    x = rng.normal(size=(800, 4))

    def truth(a, b, c, d):
        return np.exp(a + np.sin(3 * b * c) + 0.3 * d**2)

    formula = explained(truth, x, link=link, terms=4).formula
    assert formula.predict(x).sum() == approx(truth(*x.T).sum(), rel=1e-3)


def test_more_terms_buy_accuracy_and_the_stated_error_is_the_real_one(rng):
    x, unseen = rng.uniform(size=(2, 2000, 5))

    def truth(a, b, c, d, e):
        return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e

    errors = []
    for terms in (3, 8, 40):
        formula = explained(truth, x, terms=terms, noise=1).formula
        errors.append(rms(formula.predict(unseen) - truth(*unseen.T)))
        assert terms / 2 < len(formula.terms) <= terms
        assert formula.discrepancy == approx(errors[-1], rel=0.3)
        assert 1 + formula.added_error == approx(np.hypot(1, errors[-1]), rel=0.1)
    assert errors[0] > 3 * errors[1] > 10 * errors[2]


def test_it_says_so_when_no_short_formula_will_do(rng):
    x, unseen = rng.normal(size=(2, 600, 60))
    inputs = [Input(f"x{column}") for column in range(60)]
    short = explained(lambda *x: sum(x), x, inputs, noise=1).formula
    assert verdict(short).startswith("No formula of 30 terms will do")
    assert short.discrepancy == approx(rms(short.predict(unseen) - unseen.sum(axis=1)), rel=0.15)
    long = explained(lambda *x: sum(x), x, inputs, noise=1, terms=70)
    assert coefficients(long) == approx({"intercept": 0} | {known.name: 1 for known in inputs}, abs=1e-3)
    assert [effect.importance for effect in long.effects] == approx(np.ones(60), rel=0.15)
    assert "under 0.1%" in verdict(long.formula)


def test_a_label_of_many_levels_is_one_table_and_a_new_label_is_average(rng):
    effects = 3 * rng.normal(size=600)
    x = np.column_stack([rng.integers(0, 600, 12_000), rng.normal(size=12_000)])
    inputs = [Input("shop", categorical=True, levels=[f"L{code}" for code in range(600)]), Input("a")]
    found = explained(lambda shop, a: effects[shop.astype(int)] + a, x, inputs, noise=1)
    assert coefficients(found) == approx({"intercept": effects.mean(), "table(shop)": 1, "a": 1}, abs=0.15)
    assert found.formula.predict(x) == approx(effects[x[:, 0].astype(int)] + x[:, 1], abs=0.02)
    assert found.formula.predict(np.array([[UNSEEN, 0], [np.nan, 0]])) == approx(effects.mean(), abs=0.15)


def test_a_link_that_the_means_do_not_allow_gives_way(rng):
    x = rng.normal(size=(300, 1))
    assert explained(lambda a: 100 * expit(a), x, link="logit").formula.fidelity > 0.999
    assert coefficients(explained(lambda a: a, x, link="log")) == approx({"intercept": 0, "a": 1}, abs=1e-3)


def test_a_gap_that_matters_has_a_term(rng):
    x = np.where(rng.random((500, 1)) < 0.2, np.nan, rng.normal(5, 1, (500, 1)))
    found = explained(lambda a: 2 * np.nan_to_num(a, nan=-3), x)
    assert set(coefficients(found)) == {"intercept", "a", "[a is missing]"}
    assert found.formula.predict(np.array([[np.nan], [6]])) == approx([-6, 12], abs=0.01)


@pytest.mark.parametrize("terms", [0, 301])
def test_a_length_out_of_range_is_refused(rng, terms):
    with pytest.raises(InputError, match="1 to 300 terms"):
        explained(lambda a: a, rng.normal(size=(9, 1)), terms=terms)


def test_each_step_of_the_search_does_as_well_as_refitting_for_every_factor(rng):
    x = rng.uniform(size=(150, 1))
    sample = Sample.of(Known(lambda a: np.sin(9 * a)), numbers(1), x, None)
    vocabulary = Vocabulary(sample, find_effects(sample), x, 30)

    def squares(terms):
        design = np.array([vocabulary.column(term) for term in [(), *terms]]).T
        return np.sum((design @ np.linalg.lstsq(design, sample.mean)[0] - sample.mean) ** 2)

    chosen = forward_selection(vocabulary, sample.mean, sample.weights, limit=4, price=0)
    for step, term in enumerate(chosen):
        before = squares(chosen[:step])
        merits = {
            (shape,): (before - squares([*chosen[:step], (shape,)])) / vocabulary.cost((shape,))
            for shape in vocabulary.shapes[0]
        }
        assert merits[term] == approx(max(merits.values()), rel=1e-3)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("shape", "a", "b"),
    [
        (shapes.POLYNOMIAL, 2, 0),
        (shapes.WAVE, 7.0, 1.0),
        *((shape, 0.3, 0.2) for shape in (shapes.BUMP, shapes.LORENTZ, shapes.PEAK, shapes.SIGMOID)),
        (shapes.STEP, 0.3, 1e-9),
        (shapes.VEE, 0.3, 0),
        *((shape, 0.3, sign) for shape in (shapes.HINGE, shapes.LOGARITHM) for sign in (1, -1)),
        (shapes.EXPONENTIAL, -2.0, 0),
    ],
)
def test_a_models_term_is_the_same_function_in_the_inputs_own_units(rng, shape, a, b, direction):
    x = np.append([15, 15 + direction], rng.uniform(10, 20, 200))[:, None]
    scaling = shapes.Scaling.of(x, np.zeros(1, bool))
    term = shapes.single_terms(0, shape, a, b)
    (own,) = in_own_units(term[0], scaling)
    assert isinstance(own, Shape)
    values = expression.evaluate(expression.of_shape(own, 0.0), x)
    assert abs(np.corrcoef(values, shapes.evaluate(term, scaling.apply(x))[0])[0, 1]) == approx(1, abs=1e-6)


def test_a_product_stays_true_at_rare_rows_that_the_sample_left_out():
    def truth(*counts):
        pairs = np.minimum(np.multiply(counts[0:6:2], counts[1:6:2]), 1)
        return 20 + sum(counts) + [6, 5, 4] @ pairs

    errors = []
    for seed in range(8):
        x = np.random.default_rng(seed).poisson(0.1, (5000, 8)).astype(float)
        formula = explained(truth, x, noise=1, link="log").formula
        errors.append(np.abs(formula.predict(x) - truth(*x.T)).max())
    assert np.median(errors) < 3
