"""The report of `fit`, the page, `formula`, and the options of `predict`, on saved models."""

import html
import io
import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from typer.testing import CliRunner

from prequential_cli.commands.app import build_app
from prequential_cli.errors import InputError
from tests.conftest import ROOT

PLACE = "<b>place</b>"


def run(*arguments):
    arguments = list(map(str, arguments))
    done = CliRunner().invoke(build_app(arguments), arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def fit(frame, folder, *options, target="y"):
    """The report in words, and as JSON."""
    frame.to_csv(folder / "data.csv", index=False)
    arguments = ["fit", folder / "data.csv", "--target", target, "--out", folder / "model", *options]
    return run(*arguments), json.loads(run(*arguments, "--force", "--json"))


def predict(folder, *options):
    return pd.read_csv(
        io.StringIO(run("predict", folder / "model", folder / "data.csv", *options)), dtype={"id": str}
    )


def by_formula(folder, frame, *options):
    module = {}
    exec(run("formula", folder / "model", "--as", "python", *options), module)
    return np.array([module["predict"](row) for row in frame.to_dict("records")])


@pytest.fixture(scope="module")
def houses(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("houses")
    frame = pd.DataFrame(
        {
            "id": [f"{number:04}" for number in range(200)],
            "sold": rng.permutation(pd.date_range("2024-01-01", periods=200).strftime("%Y-%m-%d")),
            "area": rng.uniform(50, 250, 200),
            PLACE: rng.choice(["east", "=west"], 200),
        }
    )
    frame["y"] = 40_000 + 2_000 * frame.area + 90_000 * (frame[PLACE] == "=west") + rng.normal(0, 20_000, 200)
    return folder, frame, *fit(frame, folder, "--inputs", f"area,{PLACE}")


def test_the_report_leads_with_effects_and_prints_prices_as_prices(houses):
    *_, said, found = houses
    places = [
        said.index(text) for text in ("Effects on y", "Prequential error", "CRPS", "A formula", "Response:")
    ]
    assert places == sorted(places)
    assert not re.search(r"\de\+\d", said)
    assert f"{found['prequential']['rmse']:,.0f}" in said
    area, place = found["effects"]
    assert area["slope_lower"] < 2000 < area["slope_upper"]
    assert "slope" not in place
    assert np.ptp([level["effect"] for level in place["levels"]]) == approx(90_000, rel=0.1)
    assert 0.4 < found["prequential"]["crps"] / found["prequential"]["rmse"] < 0.7
    assert sum(group["rows"] for group in found["calibration"]) == found["prequential"]["rows"]


def test_the_saved_formula_is_the_reports_and_is_near_the_model(houses):
    folder, frame, _, found = houses
    assert json.loads(run("formula", folder / "model", "--json")) == found["formula"] | {
        "terms": found["terms"]
    }
    assert found["formula"]["fidelity"] > 0.99
    assert np.std(by_formula(folder, frame) - predict(folder).prediction) == approx(
        found["formula"]["rmse_from_model"], rel=0.3, abs=100
    )
    shorter = json.loads(run("formula", folder / "model", "--terms", 2, "--json"))
    assert len(shorter["terms"]) == 2
    assert shorter["text"].count("No formula of 2 terms will do") == 1
    with pytest.raises(InputError, match="does not predict 'z'"):
        run("formula", folder / "model", "--target", "z")


def test_predict_carries_columns_and_gives_quantiles(houses):
    folder, frame, *_ = houses
    found = predict(folder, "--keep", "ID", "--quantiles", "0.025,.5")
    assert ",".join(found) == "id,sold,row,prediction,lower,upper,outside,q0.025,q0.5"
    pd.testing.assert_frame_equal(found[["id", "sold"]], frame[["id", "sold"]])
    assert found["q0.025"].to_numpy() == approx(found.lower.to_numpy())
    assert (frame.y < found["q0.5"]).mean() == approx(0.5, abs=0.1)
    assert predict(folder).columns[0] == "sold"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--quantiles", "10,90"], "between 0 and 1, such as 0.1,0.5,0.9, not '10'"),
        (["--quantiles", "median"], "not 'median'"),
        (["--keep", "name"], "no column 'name'"),
    ],
)
def test_bad_options_of_predict_are_named(houses, options, message):
    with pytest.raises(InputError, match=message):
        predict(houses[0], *options)


def test_a_kept_column_never_hides_a_prediction(houses, tmp_path):
    houses[1].assign(lower=1).to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(InputError, match=r"'lower' .* cannot be carried"):
        run("predict", houses[0] / "model", tmp_path / "new.csv", "--keep", "lower")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_output_replaces_predictions_only_if_no_column_is_lost(houses, tmp_path, name):
    folder, frame, *_ = houses
    arguments = ["predict", folder / "model", folder / "data.csv", "--out", tmp_path / name]
    run(*arguments, "--quantiles", "0.5")
    run(*arguments, "--keep", "id,area")
    with pytest.raises(InputError, match="--force"):
        run(*arguments)
    if name.endswith("parquet"):
        found = pl.read_parquet(tmp_path / name)
        assert found.dtypes[:3] == [pl.String, pl.Float64, pl.Date]
        assert found["id"].to_list() == frame.id.tolist()
        assert found["prediction"].to_numpy() == approx(predict(folder).prediction.to_numpy())


def test_the_page_has_its_parts_in_order_and_names_stay_text(houses):
    folder = houses[0] / "model"
    run("plot", folder, "--jobs", 1)
    page = (folder / "report.html").read_text()
    assert re.findall("<h2>(\\w+ \\w+)", page)[:4] == ["How well", "Whether small", "What moves", "A formula"]
    assert PLACE not in page and html.escape(PLACE) in page
    assert "<script" not in page and "http" not in re.sub('"data:.*?"', "", page)


def test_two_classes_get_log_loss_and_calibration(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=300)})
    frame["y"] = np.where(rng.logistic(size=300) < 2 * frame.x, "yes", "no")
    said, found = fit(frame, tmp_path)
    track = pd.read_csv(tmp_path / "model" / "prequential.csv").dropna()
    loss = -np.log(np.where(track.actual == 1, track.prediction, 1 - track.prediction)).mean()
    assert found["prequential"]["log_loss"] == approx(loss)
    assert loss < found["baselines"]["running_mean"]["log_loss"]
    assert all(text in said for text in ("P(y = yes)", "log loss", "Calibration", "two classes"))
    assert json.loads(run("predict", tmp_path / "model", tmp_path / "data.csv", "--json"))["log_loss"] < loss


def test_a_wild_value_is_named_by_its_line_and_not_scored(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=300)})
    frame["y"] = 2 * frame.x + rng.normal(size=300)
    frame.loc[[3, 250], "y"] = np.nan, 10_000
    said, found = fit(frame, tmp_path)
    assert "line 252 (10,000)" in said
    assert [(row["line"], row["value"]) for row in found["set_aside"]] == [(252, 10_000)]
    assert found["prequential"]["rmse"] < 2


def test_a_change_is_reported_with_its_date(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"date": pd.date_range("2020", periods=400), "x": rng.normal(size=400)})
    frame["y"] = np.where(np.arange(400) < 300, 2, -2) * frame.x + 0.3 * rng.normal(size=400)
    said, found = fit(frame, tmp_path)
    line, time = found["change"]["line"], found["change"]["time"]
    assert line == approx(302, abs=15)
    assert pd.Timestamp(time) == frame.date[line - 2]
    assert f"changed at about {time} (line {line})" in said
    assert found["effects"][0]["slope"] == approx(-2, abs=0.2)


def test_the_formula_takes_dates_as_dates(tmp_path):
    frame = pd.DataFrame({"date": pd.date_range("2020", periods=60, freq="W"), "y": np.arange(60.0)})
    fit(frame, tmp_path, "--inputs", "date", "--method", "all-subsets")
    assert by_formula(tmp_path, frame) == approx(predict(tmp_path).prediction.to_numpy(), abs=0.01)


def test_all_subsets_reports_its_own_terms_and_its_formula_is_exact(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 3)), columns=["a", "b", "c"])
    frame["y"] = frame.a + 0.3 * frame.b + rng.normal(size=60)
    said, found = fit(frame, tmp_path, "--method", "all-subsets")
    assert "The model's terms" in said
    terms = {term["name"]: term for term in found["terms"]}
    for effect in found["effects"]:
        term = terms[effect["input"]]
        assert (effect["slope"], effect["inclusion"]) == approx((term["coefficient"], term["inclusion"]))
    assert found["effects"][0]["slope_upper"] - found["effects"][0]["slope"] == approx(
        1.96 / 60**0.5, rel=0.35
    )
    assert by_formula(tmp_path, frame) == approx(predict(tmp_path).prediction.to_numpy(), abs=0.005)


def test_a_plants_formula_predicts_one_step_from_its_lags(tmp_path):
    rng = np.random.default_rng(0)
    u, y = rng.uniform(-1, 1, 300), np.zeros(300)
    for t in range(1, 300):
        y[t] = 0.8 * y[t - 1] + 0.5 * u[t - 1] + 0.02 * rng.normal()
    _, found = fit(pd.DataFrame({"u": u, "y": y}), tmp_path, "--lags", "1,1,1")
    assert {effect["input"]: effect["slope"] for effect in found["effects"]} == approx(
        {"y[t-1]": 0.8, "u[t-1]": 0.5}, abs=0.02
    )
    lagged = pd.DataFrame({"y[t-1]": y[:-1], "u[t-1]": u[:-1]})
    for options in ([], ["--terms", 3]):
        assert by_formula(tmp_path, lagged, *options) == approx(
            predict(tmp_path).prediction[1:].to_numpy(), abs=0.01
        )


def test_the_manuals_example_runs(capsys):
    (source,) = re.findall("```python\n(.*?)```", (ROOT / "docs" / "explaining.md").read_text(), re.DOTALL)
    exec(source, {})
    assert "SELECT data.*" in capsys.readouterr().out


def test_a_formula_takes_the_rows_as_they_are_in_the_file(command):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"area (m²)": rng.uniform(1, 9, 60), "side": ["North", "north ", "South"] * 20})
    price = 2 * rows["area (m²)"] + 5 * (rows.side != "South") + rng.normal(0, 0.01, 60)
    rows.assign(price=price.mask(rows.index < 2)).to_csv("homes.csv", index=False)
    report = command("fit", "homes.csv", "--target", "price", "--out", "homes").stdout
    assert "58 rows (2 more lacked the target)" in report
    module = {}
    exec(command("formula", "homes", "--as", "python").stdout, module)
    assert list(map(module["predict"], rows.to_dict("records"))) == approx(price.tolist(), abs=0.1)


def test_a_plants_log_that_is_fitted_as_a_table_is_pointed_to_lags(command):
    u = np.repeat(np.random.default_rng(0).uniform(size=12), 10)
    log = pd.DataFrame({"u": u, "y": pd.Series(u).ewm(alpha=0.1).mean()})
    for name, rows in (("log", log), ("shuffled", log.sample(frac=1, random_state=0))):
        rows.to_csv(f"{name}.csv", index=False)
        report = command("fit", f"{name}.csv", "--target", "y", "--method", "all-subsets").stdout
        assert ("--lags auto" in " ".join(report.split())) == (name == "log")
