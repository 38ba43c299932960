"""`fit`, `update` and `predict` as users type them."""

import io
import json

import matplotlib
import pandas as pd
import pytest

from prequential_cli.errors import InputError
from prequential_cli.figures.fit import page
from prequential_cli.figures.style import STYLE
from prequential_cli.jobs.predicting import predict
from prequential_cli.jobs.settings import PredictSettings
from prequential_cli.storage.outputs import check_free
from prequential_cli.tables.options import TableOptions
from tests.models.conftest import sample

ODD_NAMES = {"a": "=SUM(A1)", "b": "[red]<b>", "y": "$x_$"}


def test_fit_update_and_predict(cli, jobs, tmp_path):
    frame = sample(80).rename(columns=ODD_NAMES)
    jobs.write(frame[:60], "log.csv")
    said = cli("fit", "log.csv", "--target", "4").stdout
    assert all(text in said for text in (*ODD_NAMES.values(), "running mean", "linear model", "covered"))
    jobs.write(frame, "log.csv")
    updated = cli.json("update", "results/log/fit", "log.csv")
    assert (updated["skipped_rows"], updated["new_rows"]) == (60, 20)
    probable = [term for term in updated["terms"] if term["inclusion"] > 0.5]
    slopes = {term["name"].strip("`\"'"): term["coefficient"] for term in probable}
    assert [slopes["=SUM(A1)"], slopes["[red]<b>"]] == pytest.approx([2, -1], abs=0.3)
    done = cli("predict", "results/log/fit", "log.csv", "--level", "0.5")
    made = pd.read_csv(io.StringIO(done.stdout))
    assert made.prediction.tolist() == pytest.approx(frame["$x_$"].tolist(), abs=0.4)
    assert "RMSE" in done.stderr and "50% intervals" in done.stderr
    figures = cli.json("predict", "results/log/fit", "log.csv", "--level", "0.5", "--out", "new/made.csv")
    assert (tmp_path / "new" / "made.csv").read_text() == done.stdout
    assert figures["coverage"] == frame["$x_$"].between(made.lower, made.upper).mean()


def test_all_subsets_matches_the_published_average(cli, real_data):
    expected = json.loads((real_data / "uscrime_expected.json").read_text())
    outcome = cli.json("fit", real_data / "uscrime_log.csv", "--target", "y", "--method", "all-subsets")
    terms = {term["name"]: term for term in outcome["terms"]}
    for name, inclusion in expected["inclusion_probability"].items():
        assert terms[name]["inclusion"] == pytest.approx(inclusion, abs=1e-9)
        assert terms[name]["coefficient"] == pytest.approx(expected["coefficient"][name], abs=1e-9)
    assert outcome["top_models"][0]["terms"] == expected["top_models"][0]["terms"]


def test_a_fit_config(cli, jobs, tmp_path):
    (tmp_path / "job").mkdir()
    jobs.write(sample(), "job/data.csv")
    keys = (
        "kind: fit\nname: trial\ndata: data.csv\ntarget: Y\ninputs: [a, 2]\nmethod: All Subsets\nalways: b\n"
    )
    (tmp_path / "job" / "fit.yaml").write_text(keys)
    outcome = cli.json("run", "job/fit.yaml")
    assert (outcome["inputs"], outcome["folder"]) == (["a", "b"], "results/trial/fit")
    assert all("b" in model["terms"] for model in outcome["top_models"])


def test_predict_overwrites_only_earlier_predictions(cli, jobs, tmp_path):
    jobs.fit(data := jobs.write(sample()), method="all-subsets")
    model, notes, earlier = tmp_path / "model", tmp_path / "notes.txt", tmp_path / "earlier.csv"
    notes.write_text("mine")
    (tmp_path / "link.csv").symlink_to(data)
    jobs.predict(data).to_csv(earlier, index=False)
    for out in (data, tmp_path / "link.csv", model, model / "prequential.csv", model / "model.npz"):
        with pytest.raises(InputError, match="--out"):
            check_free(out, None, inputs=[data, *model.iterdir()], force=True)
    assert (
        "overwrite" in cli("predict", model, data, "--out", model / "model.npz", "--force", status=2).stderr
    )
    outcome = predict(model, data, PredictSettings(), TableOptions())
    with pytest.raises(InputError, match="--force"):
        outcome.save(notes)
    outcome.save(notes, force=True)
    outcome.save(earlier)


@pytest.mark.parametrize(
    ("frame", "inputs", "names"),
    [
        (sample(), None, ["fit", "effects", "error_over_time", "terms_over_time"]),
        (sample(4).assign(y=1.0), "1", ["fit", "effects"]),
    ],
)
def test_figures_draw_whatever_the_names(jobs, tmp_path, frame, inputs, names):
    jobs.fit(frame.rename(columns=ODD_NAMES), target="4", inputs=inputs)
    drawings = page(tmp_path / "model").drawings
    assert [drawing.name for drawing in drawings] == names
    with matplotlib.rc_context(STYLE):
        figures = [drawing.draw() for drawing in drawings]
        for figure in figures:
            figure.draw_without_rendering()
    assert figures[0].axes[0].get_ylabel() == "$x_$"


@pytest.mark.parametrize(
    ("options", "key", "value"),
    [
        ("--response Gaussian", "response", "gaussian"),
        ("--half-life 30", "half_life", 30),
        ("--half-life auto", "half_life", "auto"),
        ("--inputs a --method paper --domain=-9,9 --noise-sd 1", "domain", [-9, 9]),
    ],
)
def test_a_methods_options_reach_the_saved_model(cli, jobs, tmp_path, options, key, value):
    cli("fit", jobs.write(sample()), "--target", "y", "--out", "model", *options.split())
    assert json.loads((tmp_path / "model" / "manifest.json").read_text())["config"][key] == value
