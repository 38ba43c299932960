"""Fitting, updating and predicting, from file to file."""

import numpy as np
import pandas as pd
import pytest

from prequential_cli.errors import InputError
from prequential_cli.jobs.fitting import FitJob, fit
from prequential_cli.jobs.settings import FitSettings
from prequential_cli.reports.fit import fit_blocks, fit_json
from prequential_cli.tables.options import TableOptions
from tests.models.conftest import sample

BANDS = ["prediction", "lower", "upper"]
METHODS = {
    "adaptive": {},
    "forgetting": {"half_life": 30.0},
    "all-subsets": {"method": "all-subsets"},
    "paper": {"method": "paper", "inputs": "a", "domain": (-1.0, 1.0), "noise_sd": 1.5},
}


@pytest.mark.parametrize("method", METHODS)
def test_fit_then_update_equals_fit_on_the_whole(jobs, method):
    frame = sample(150)
    frame.loc[[20, 100, 149], "a"] = np.nan
    frame.loc[120:125, "site"] = "east"
    whole = jobs.fit(frame, "whole", **METHODS[method])
    jobs.fit(frame[:3], **METHODS[method])
    jobs.update(frame[3:101])
    grown = jobs.update(frame)
    assert (grown.skipped_rows, grown.new_rows) == (101, 49)
    # Row 100 ends a part and lacks an input, so BLAS widens its interval in a block of another shape.
    pd.testing.assert_frame_equal(jobs.track().drop(100), jobs.track("whole").drop(100), check_exact=True)
    np.testing.assert_allclose(jobs.track().loc[100], jobs.track("whole").loc[100], rtol=1e-12)
    pd.testing.assert_frame_equal(jobs.predict(frame), jobs.predict(frame, "whole"), check_exact=True)
    assert fit_json(grown)["terms"] == fit_json(whole)["terms"]
    np.testing.assert_array_equal(grown.model.rows.x, whole.model.rows.x)
    assert jobs.update(frame).new_rows == 0
    assert jobs.update(frame[:10], all_new=True).new_rows == 10


@pytest.mark.parametrize("method", METHODS)
def test_no_later_row_changes_an_earlier_prediction(jobs, method):
    frame = sample(100)
    changed = frame.copy()
    changed.loc[70, "y"] = 1e6
    changed.loc[71:, ["b", "y"]] *= -1000
    changed.loc[71:, "site"] = "east"
    jobs.fit(frame, **METHODS[method])
    jobs.fit(changed, "changed", **METHODS[method])
    pd.testing.assert_frame_equal(
        jobs.track()[BANDS][:71], jobs.track("changed")[BANDS][:71], check_exact=True
    )


def test_the_track_record_has_a_row_for_each_input_row_in_the_order_of_the_file(jobs):
    frame = sample().assign(day=pd.date_range("2024-01-01", periods=60))
    frame.loc[30, "y"] = np.nan
    figures = fit_json(jobs.fit(frame))
    track = jobs.track()
    assert list(track) == ["row", "actual", *BANDS]
    assert track.row.tolist() == list(range(1, 61))
    np.testing.assert_array_equal(track.actual, frame.y)
    assert np.flatnonzero(track.prediction.isna()).tolist() == [0, 1, 2, 3, 4, 30]
    scored = track.dropna()
    assert figures["prequential"]["rmse"] == pytest.approx(
        np.sqrt(np.mean((scored.actual - scored.prediction) ** 2))
    )
    assert figures["prequential"]["coverage"] == scored.actual.between(scored.lower, scored.upper).mean()
    jobs.fit(frame[::-1], "newest first")
    np.testing.assert_array_equal(jobs.track("newest first")[BANDS][::-1], track[BANDS])


AWKWARD = {
    "duplicated": lambda frame: frame.assign(copy=frame.a),
    "constant": lambda frame: frame.assign(same=7.0),
    "collinear": lambda frame: frame.assign(total=frame.a + frame.b),
    "more columns than rows": lambda frame: frame[:8].assign(
        **{f"z{k}": sample(8, k + 1).a for k in range(9)}
    ),
    "four rows": lambda frame: frame[:4],
    "noise-free": lambda frame: frame.assign(y=2 * frame.a),
    "constant target": lambda frame: frame.assign(y=5.0),
}


@pytest.mark.parametrize("method", ["adaptive", "all-subsets"])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_numbers_give_finite_answers(jobs, case, method):
    frame = AWKWARD[case](sample(30))
    outcome = jobs.fit(frame, method=method)
    assert np.isfinite(
        [[term["coefficient"], term["inclusion"]] for term in fit_json(outcome)["terms"]]
    ).all()
    assert "nan" not in str(fit_blocks(outcome)).lower().split()
    made = jobs.predict(frame)
    assert np.isfinite(made[BANDS]).all(axis=None) and np.isfinite(jobs.track()[BANDS][5:]).all(axis=None)
    if case in ("noise-free", "constant target"):
        np.testing.assert_allclose(made.prediction, frame.y, atol=0.1)
    else:
        assert (made.upper - made.lower).min() > 0.1


def test_ten_thousand_rows_that_fit_very_well_overflow_nothing(jobs):
    frame = sample(10_000).assign(y=lambda frame: frame.a + 0.1 * frame.b)  # a correlation of 0.995
    terms = fit_json(jobs.fit(frame, inputs="a,site", method="all-subsets"))["terms"]
    assert terms[1] == {"name": "a", "coefficient": pytest.approx(1, abs=0.01), "inclusion": pytest.approx(1)}
    assert np.isfinite(jobs.track()[BANDS][5:]).all(axis=None)


def test_a_change_of_units_changes_no_prediction(jobs):
    frame = sample()
    frame["a"] = (frame.a * 1024).round() / 1024  # exact after adding 10⁹
    other = frame.assign(a=frame.a + 1e9, y=frame.y * 1e-9)
    jobs.fit(frame)
    jobs.fit(other, "other")
    np.testing.assert_allclose(
        jobs.predict(other, "other")[BANDS] * 1e9, jobs.predict(frame)[BANDS], atol=1e-3
    )


def test_rows_outside_the_data_are_flagged_and_change_nothing(jobs, tmp_path):
    jobs.fit(sample())
    before = (tmp_path / "model" / "model.npz").read_bytes()
    rows = {"a": [0, 50, 1e300, 0, None], "b": 0.0, "site": ["north"] * 3 + ["west", "north"]}
    made = jobs.predict(pd.DataFrame(rows))
    widths = made.upper - made.lower
    assert made.outside.tolist() == [0, 1, 1, 1, 0]
    assert np.isfinite(made[BANDS]).all(axis=None)
    assert (widths[1:4] > widths[0]).all()
    assert (tmp_path / "model" / "model.npz").read_bytes() == before


def test_columns_are_found_again(jobs):
    frame = sample()
    jobs.fit(frame[["y", "a", "b", "site"]])
    expected = jobs.predict(frame)
    for other, naming in [
        (frame.iloc[:, ::-1].rename(columns=str.upper).assign(extra=1), {}),
        (frame.assign(site=frame.site.str.title()), {}),
        (frame.rename(columns={"a": "p", "y": "q"}), {"inputs": "p,2,site", "target": "q"}),
    ]:
        pd.testing.assert_frame_equal(jobs.predict(other, **naming), expected)
    for columns in (["y", "a", "b", "site"], ["a", "b", "site"]):
        pd.testing.assert_frame_equal(jobs.predict(jobs.write(frame[columns], header=False)), expected)
    with pytest.raises(InputError, match=r"no column 'b'.*--inputs"):
        jobs.predict(frame.drop(columns="b"))
    with pytest.raises(InputError, match="no column 'y'"):
        jobs.update(frame.drop(columns="y"))


def test_several_files_are_learned_in_turn(jobs, tmp_path):
    frame = sample()
    frame.loc[50:, "site"] = "east"
    files = [jobs.write(frame[:40], "first.csv"), jobs.write(frame.iloc[40:, ::-1], "second.csv")]
    fit(FitJob(files, FitSettings("y"), out=tmp_path / "parts"))
    jobs.fit(frame)
    pd.testing.assert_frame_equal(jobs.track("parts"), jobs.track(), check_exact=True)


def test_predicting_from_labels_alone(jobs):
    jobs.fit(sample(), inputs="site")
    made = jobs.predict(pd.DataFrame({"site": ["south", "north"]}))
    assert made.prediction.tolist() == pytest.approx([4, 1], abs=0.6)


def test_a_missing_value_code_holds_for_later_files(jobs):
    frame = sample()
    frame.loc[[10, 50], "a"] = -999
    jobs.fit(frame[:40], reading=TableOptions(missing=("-999",)))
    assert np.flatnonzero(np.isnan(jobs.update(frame).model.rows.x[:, 0])).tolist() == [10, 50]


def test_sorted_rows_are_remarked_on(jobs):
    assert fit_json(jobs.fit(sample()))["sorted_by"] == []
    outcome = jobs.fit(sample().sort_values("b", ascending=False), force=True)
    assert any("sorted by b" in str(block) for block in fit_blocks(outcome))


def test_all_subsets_with_forced_terms_a_size_limit_and_a_list(jobs):
    frame = sample().assign(noise=sample(seed=5).a)

    def top(**settings):
        outcome = jobs.fit(frame, force=True, method="all-subsets", inputs="a,b,noise", top=100, **settings)
        return sorted(sorted(model["terms"]) for model in fit_json(outcome)["top_models"])

    assert top(always="NOISE", max_size=2) == [["a", "noise"], ["b", "noise"], ["noise"]]
    assert top(models=["a", "1,b"]) == [["a"], ["a", "b"]]
    with pytest.raises(InputError, match="not one of the inputs"):
        top(always="site")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "paper"}, "--domain"),
        ({"tau": 1.0}, "--method paper only"),
        ({"half_life": -1.0}, "half"),
        ({"inputs": "none"}, "no input"),
        ({"target": "site", "inputs": "site"}, "is the target"),
        ({**METHODS["paper"], "inputs": "a,b"}, "one"),
    ],
)
def test_a_refused_fit_writes_nothing(jobs, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        jobs.fit(sample(), **settings)
    assert not (tmp_path / "model").exists()


def test_predictions_carry_the_dates_of_their_file_though_the_model_had_none(jobs):
    frame = pd.DataFrame({"a": np.sin(np.arange(30)), "y": np.cos(np.arange(30))})
    jobs.fit(frame, method="all-subsets")
    days = ["2024-01-03", "2024-01-01"]
    assert jobs.predict(frame[:2].assign(day=days)).day.tolist() == days
