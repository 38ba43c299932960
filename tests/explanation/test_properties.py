"""Whatever the table, an explanation is finite, is made without a warning, and exports what it computes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from prequential_cli.core.inputs import Input
from prequential_cli.explanation.exports import Subject, export
from prequential_cli.explanation.links import LINKS
from tests.explanation.known import explained

COLUMNS = {
    "normal": lambda rng, rows: rng.normal(size=rows),
    "skewed": lambda rng, rows: rng.lognormal(0, 3, rows),
    "mostly zero": lambda rng, rows: rng.exponential(size=rows) * (rng.random(rows) < 0.05),
    "counts": lambda rng, rows: rng.poisson(1, rows).astype(float),
    "stamps": lambda rng, rows: 1.7e9 + rng.integers(0, 50, rows),
    "huge": lambda rng, rows: 1e95 * rng.normal(size=rows),
    "tiny": lambda rng, rows: 1e-95 * rng.normal(size=rows),
    "label": lambda rng, rows: rng.geometric(0.3, rows).clip(1, 20) - 1.0,
}


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(
    kinds=st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=4),
    rows=st.sampled_from([2, 5, 40, 300]),
    link=st.sampled_from(list(LINKS)),
    gaps=st.sampled_from([0, 0.3]),
    strength=st.sampled_from([0, 1, 30]),
    unit=st.sampled_from([1e-90, 1, 1e90]),
    noise=st.sampled_from([0, 0.1]),
    seed=st.integers(0, 1000),
)
def test_any_table_is_explained(kinds, rows, link, gaps, strength, unit, noise, seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([COLUMNS[kind](rng, rows) for kind in kinds])
    centres, scales = x.mean(axis=0), np.ptp(x, axis=0) + 1e-200
    x[rng.random(x.shape) < gaps] = np.nan
    labels = [f"L{code}" for code in range(20)]
    inputs = [Input(f"x{at}", kind == "label", labels * (kind == "label")) for at, kind in enumerate(kinds)]
    unit = 1 if link == "logit" else unit

    def truth(*columns):
        z = np.nan_to_num((np.column_stack(columns) - centres) / scales, nan=0.3)
        return unit * LINKS[link].invert(strength * (np.sin(3 * z).sum(axis=1) + z[:, 0] * z[:, -1]) / 3)

    found = explained(truth, x, inputs, link=link, noise=noise * unit)
    formula = found.formula
    assert np.isfinite([effect.importance for effect in found.effects]).all()
    assert np.isfinite([formula.added_error, *(term.coefficient for term in formula.terms)]).all()
    assert 0 <= formula.fidelity <= 1
    assert formula.predict(x).sum() == approx(truth(*x.T).sum(), rel=0.01, abs=0.01 * rows * unit)

    module = {}
    exec(export(Subject(formula), "python"), module)
    for row, expected in zip(x[:5], formula.predict(x), strict=False):
        given = {
            known.name: None if np.isnan(value) else labels[int(value)] if known.categorical else value
            for known, value in zip(inputs, row.tolist(), strict=True)
        }
        assert module["predict"](given) == approx(expected, rel=1e-9, abs=1e-9 * unit)
