import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from prequential_cli import InputError, average_models
from prequential_cli.methods.subsets import average as subsets


def one_by_one(x, y, models, g):
    x, y, n = x - x.mean(axis=0), y - y.mean(), len(y)
    evidence, slopes = [], np.zeros((len(models), x.shape[1]))
    for row, model in zip(slopes, map(list, models), strict=True):
        row[model] = np.linalg.lstsq(x[:, model], y)[0]
        left = np.sum((y - x @ row) ** 2) / (y @ y)
        evidence.append((n - 1 - len(model)) / 2 * np.log1p(g) - (n - 1) / 2 * np.log1p(g * left))
    weights = softmax(evidence)
    holds = np.array([[column in model for column in range(x.shape[1])] for model in models])
    return g / (1 + g) * weights @ slopes, weights @ holds, weights


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 7)) @ rng.normal(size=(7, 7))
    return x, 3 + x[:, 1] - 0.3 * x[:, 5] + rng.normal(size=40)


@pytest.mark.parametrize("way", ["one walk", "split walks", "list"])
@pytest.mark.parametrize(
    ("forced", "max_size", "g"), [((), 7, 40), ((4,), 3, 9), ((6, 0), 2, 1), ((), 2, 40)]
)
def test_matches_one_regression_per_model(data, monkeypatch, way, forced, max_size, g):
    models = [
        m for size in range(max_size + 1) for m in combinations(range(7), size) if set(forced) <= set(m)
    ]
    if way == "split walks":
        monkeypatch.setattr(subsets, "_MODELS_PER_WALK", 5)
    listed = models if way == "list" else None
    found = average_models(*data, models=listed, forced=forced, max_size=max_size, g=g, top=3)
    coefficients, inclusion, weights = one_by_one(*data, models, g)
    np.testing.assert_allclose(found.coefficients, coefficients, atol=1e-10)
    np.testing.assert_allclose(found.inclusion, inclusion, atol=1e-10)
    assert [model.columns for model in found.top_models] == [models[m] for m in np.argsort(-weights)[:3]]
    assert found.top_models[0].probability == pytest.approx(weights.max())
    assert found.predict(data[0]).mean() == pytest.approx(data[1].mean())


def test_matches_r_on_the_crime_data(real_data):
    table = pd.read_csv(real_data / "uscrime_log.csv")
    expected = json.loads((real_data / "uscrime_expected.json").read_text())
    found = average_models(table.drop(columns="y"), table["y"])
    np.testing.assert_allclose(
        found.inclusion, list(expected["inclusion_probability"].values()), atol=1e-9, rtol=0
    )
    np.testing.assert_allclose(found.coefficients, list(expected["coefficient"].values()), atol=1e-9, rtol=0)
    assert found.intercept == pytest.approx(expected["intercept_uncentred"], abs=1e-9)
    for ours, theirs in zip(found.top_models, expected["top_models"], strict=False):
        assert list(ours.names) == theirs["terms"]
        assert ours.probability == pytest.approx(theirs["posterior"], abs=1e-9)
        assert ours.log_bayes_factor == pytest.approx(theirs["log_bf_vs_null"], abs=1e-9)


def test_twin_columns_share_the_weight_and_a_constant_gets_none(data):
    x, y = data
    found = average_models(np.column_stack([x[:, 1], x[:, 1], np.full(40, 0.1)]), y)
    np.testing.assert_allclose(found.inclusion, [0.5, 0.5, 0], atol=1e-6)


def test_no_model_fits_falsely_when_columns_outnumber_rows():
    rng = np.random.default_rng(1)
    found = average_models(rng.normal(size=(4, 9)), rng.normal(size=4), top=1000)
    assert max(len(model.columns) for model in found.top_models) == 2
    assert sum(model.probability for model in found.top_models) == pytest.approx(1)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_overwhelming_evidence_does_not_overflow(noise):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(10_000, 6))
    found = average_models(x, x[:, 4] + noise * rng.normal(size=10_000))
    np.testing.assert_allclose(found.coefficients, np.eye(6)[4], atol=0.01)
    assert found.top_models[0].columns == (4,)


@pytest.mark.parametrize(("columns", "max_size"), [(1, 1), (2, 2), (3, 3), (4, 4), (7, 0), (7, 1)])
def test_few_columns_and_small_sizes(data, columns, max_size):
    x, y = data[0][:, :columns], data[1]
    models = [model for size in range(max_size + 1) for model in combinations(range(columns), size)]
    found = average_models(x, y, max_size=max_size)
    np.testing.assert_allclose(
        [found.coefficients, found.inclusion], one_by_one(x, y, models, 40)[:2], atol=1e-10
    )


def test_constant_target_is_its_own_prediction(data):
    np.testing.assert_allclose(average_models(data[0], np.full(40, 0.3)).predict(data[0]), 0.3)


def test_units_do_not_matter(data):
    x, y = data
    moved = average_models(x + 1e9, y * 1e-9)
    np.testing.assert_allclose(moved.inclusion, average_models(x, y).inclusion, atol=1e-5)


def test_too_many_columns_are_refused_with_the_alternative():
    x = np.random.default_rng(3).normal(size=(100, 60))
    with pytest.raises(InputError, match="adaptive"):
        average_models(x, x[:, 0])
    assert average_models(x, x[:, 0], max_size=2).top_models[0].columns == (0,)


def test_missing_values_are_refused(data):
    data[0][3, 2] = np.nan
    with pytest.raises(InputError, match="missing"):
        average_models(*data)
