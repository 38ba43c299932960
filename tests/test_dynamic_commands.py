"""`lags`, and `fit`, `update` and `predict` with lags, as users type them."""

import io
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

from prequential_cli import InputError, lipschitz_index
from prequential_cli.dynamics.series import Lags
from prequential_cli.jobs import fitting, predicting, updating
from prequential_cli.jobs.settings import FitSettings, PredictSettings
from prequential_cli.tables.options import TableOptions
from tests.conftest import ROOT
from tests.test_dynamics import coupled, linear, rmse


def log(rows=120, *, feedback=(0.9,), seed=0):
    y, u = linear(feedback, rows, seed=seed)
    return pd.DataFrame({"time": np.arange(rows) * 0.1, "u": u, "y": y})


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


def fit(folder, *frames, lags="1,1,1"):
    paths = [saved(frame, folder.with_name(f"{folder.name}{k}.csv")) for k, frame in enumerate(frames)]
    return fitting.fit(fitting.FitJob(paths, FitSettings("y", lags=lags), out=folder))


def update(folder, frame):
    return updating.update(updating.UpdateJob(folder, saved(frame, folder.with_name("more.csv"))))


def predict(folder, frame, **settings):
    path = saved(frame, folder.with_name("new.csv"))
    return predicting.predict(folder, path, PredictSettings(**settings), TableOptions()).made


def test_lags_reports_the_index_keeps_other_work_and_draws(cli, tmp_path):
    frame = log(300)
    saved(frame[::-1], tmp_path / "log.csv")
    outcome = cli.json("lags", "log.csv", "--target", "y", "--max-lag", 2, "--out", "mine")
    assert outcome["chosen"] == {"output_lags": 1, "input_lags": 1, "delay": 1}
    found = {
        Lags(each["output_lags"], each["input_lags"], (each["delay"],)): each["value"]
        for each in outcome["index"]
    }
    assert found == pytest.approx(lipschitz_index(frame.y, frame.u, max_lag=2).values)
    before = (tmp_path / "mine" / "lags.json").read_bytes()
    assert "other work" in cli("lags", "log.csv", "--target", "y", "--out", "mine", status=2).stderr
    assert (tmp_path / "mine" / "lags.json").read_bytes() == before
    assert "edge of the search" in cli("lags", "log.csv", "--target", "y", "--max-delay", 1).stdout


def test_dropped_rows_are_gaps_and_several_inputs_have_a_list_of_delays(command, tmp_path):
    frame = log(200).assign(v=np.random.default_rng(5).normal(size=200))
    saved(frame.drop(index=[90, 91]), tmp_path / "log.csv")
    outcome = command.json("lags", "log.csv", "--target", "y", "--max-lag", 2, "--delay", "1,0")
    frame.loc[[90, 91]] = np.nan
    expected = lipschitz_index(frame.y, frame[["u", "v"]], max_lag=2, delay=[1, 0])
    assert [each["value"] for each in outcome["index"]] == pytest.approx(list(expected.values.values()))
    assert outcome["chosen"]["delay"] == [1, 0]


@pytest.mark.parametrize("name", ["gas_furnace.csv", "dryer.dat"])
def test_real_records_get_their_known_delay(command, real_data, name):
    assert abs(command.json("lags", real_data / name, "--target", 2)["chosen"]["delay"] - 3) <= 1


def test_the_bundled_config_finds_its_systems_lags(command):
    outcome = command.json("run", ROOT / "configs" / "lags_example.yaml")
    assert outcome["chosen"] == outcome["knee"] == {"output_lags": 2, "input_lags": 1, "delay": 1}


@pytest.mark.parametrize("columns", [["time", "u", "y"], ["u", "y"]])
@pytest.mark.parametrize("grown", [False, True])
def test_update_continues_a_recording(tmp_path, columns, grown):
    frame = log(48)[columns]
    fit(tmp_path / "whole", frame)
    fit(tmp_path / "parts", frame[:30])
    outcome = update(tmp_path / "parts", frame if grown else frame[30:])
    assert (outcome.new_rows, outcome.skipped_rows) == (18, 30 * grown)
    assert "continue the last recording" in outcome.account[-1]
    tracks = [(tmp_path / name / "prequential.csv").read_text() for name in ("whole", "parts")]
    assert tracks[0] == tracks[1]
    np.testing.assert_equal(*(predict(tmp_path / name, frame, free_run=True) for name in ("whole", "parts")))


@pytest.mark.parametrize("columns", [["time", "u", "y"], ["u", "y"]])
def test_update_starts_a_new_recording_if_the_file_does_not_follow_on(tmp_path, columns):
    fit(tmp_path / "model", log(40)[columns])
    later = log(20, seed=1)
    outcome = update(tmp_path / "model", later.assign(y=later.y + 10 * 0.9 ** np.arange(20))[columns])
    assert "start a new recording" in outcome.account[-1]
    assert len(outcome.model.engine.model.regression().y) == 39 + 19


def test_a_file_sampled_at_another_rate_is_refused(tmp_path):
    fit(tmp_path / "model", log(40))
    for job in (predict, update):
        with pytest.raises(InputError, match=r"a row every 0\.2 in time"):
            job(tmp_path / "model", log(40, seed=1)[::2])


def test_a_series_runs_on_through_empty_rows_or_for_a_horizon(tmp_path):
    frame = log(45)[["time", "y"]]
    fit(tmp_path / "model", frame, lags="2")
    whole = predict(tmp_path / "model", frame, free_run=True).prediction
    np.testing.assert_equal(predict(tmp_path / "model", frame[:2], horizon=43).prediction, whole)
    frame.loc[2:, "y"] = np.nan
    np.testing.assert_equal(predict(tmp_path / "model", frame, free_run=True).prediction, whole)
    np.testing.assert_equal(predict(tmp_path / "model", frame[["y"]], free_run=True).prediction, whole)


def test_the_report_says_when_a_short_record_narrowed_the_search(command, tmp_path):
    done = command("fit", saved(log(20), tmp_path / "log.csv"), "--target", "y", "--lags", "auto")
    assert "only lags up to 4, and delays up to 4" in done.stdout


def test_fit_never_joins_files(tmp_path):
    frame = log(40)
    assert len(fit(tmp_path / "model", frame[:25], frame[25:]).model.engine.model.regression().y) == 24 + 14


def test_a_free_run_that_diverges_says_where_and_writes_only_numbers(command, tmp_path):
    fit(tmp_path / "model", log(100, feedback=[1.1]))
    frame = log(9000)
    frame.loc[1:, "y"], frame.loc[0, "y"] = np.nan, 100.0
    done = command("predict", "model", saved(frame, tmp_path / "new.csv"), "--free-run")
    assert re.search(r"diverges\. At row \d+ .* From row \d+ it is left empty", done.stderr)
    assert not re.search("nan|inf", done.stdout, re.IGNORECASE)
    made = pd.read_csv(io.StringIO(done.stdout))
    assert len(made) == 9000
    assert made.prediction[60] / made.prediction[59] == pytest.approx(1.1, abs=0.01)


def test_a_horizon_counts_from_the_last_known_value(tmp_path):
    frame = log(45)
    model = fit(tmp_path / "model", frame[:35]).model.engine.model
    frame.loc[35:, "y"] = np.nan
    made = predict(tmp_path / "model", frame, horizon=10)
    np.testing.assert_allclose(made.prediction[35:], model.forecast(10, frame.u[35:]).mean)
    assert "--horizon 10" in predict(tmp_path / "model", frame).notes[-1]
    with pytest.raises(InputError, match="needs the inputs"):
        predict(tmp_path / "model", frame, horizon=20)


@pytest.mark.parametrize(
    ("lags", "message"),
    [
        ("2", "NY,NU,D"),
        ("a,b,c", "NY,NU,D"),
        ("1,0,1", "--inputs none"),
        ("1,1,-1", "delays from 0"),
        ("90,1,1", "Too few rows"),
    ],
)
def test_bad_lags_are_refused_and_no_model_is_written(tmp_path, lags, message):
    with pytest.raises(InputError, match=message):
        fit(tmp_path / "model", log(40), lags=lags)
    assert not (tmp_path / "model").exists()


def test_the_tutorial_runs(command, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    commands = re.findall(r"^prequential (.*)$", (ROOT / "docs" / "tutorial.md").read_text(), re.MULTILINE)
    said = "".join(command(*shlex.split(line)).stdout for line in commands)
    assert "delay 2" in said
    assert "Stability in free run: stable" in said
    drawn = set(re.findall(r"(\w+)\.png", said))
    assert drawn >= {"knee", "map", "free_run", "residuals", "poles", "step_response", "frequency_response"}
    actual = pd.read_csv(ROOT / "examples" / "simulated_heater_next_day.csv", comment="#").temperature
    assert (pd.read_csv(tmp_path / "free_run.csv").prediction - actual).std() < 0.2
    assert len(pd.read_csv(tmp_path / "forecast.csv")) == 309 + 11


def test_several_targets_go_through_every_command(command, tmp_path):
    y, u = coupled(150, 0)
    frame = pd.DataFrame(np.hstack([u, y]), columns=["u", "v", "a", "b"])
    frame.insert(0, "time", pd.date_range("2024", periods=150, freq="30s"))
    saved(frame[:140], tmp_path / "log.csv")
    chosen = command.json("lags", "log.csv", "--target", "a,b", "--max-lag", 2, "--out", "lags")
    assert (chosen["targets"], chosen["chosen"]["delay"]) == (["a", "b"], [1, 3])
    fitted = command.json("fit", "log.csv", "--target", "a,b", "--lags", "1,1,1,3", "--out", "model")
    assert fitted["free_run"]["beats_constant"] == [True, True]
    gains = {(each["target"], each["input"]): each["gain"] for each in fitted["gains"]}
    assert gains == pytest.approx(
        {("a", "u"): 1, ("a", "v"): 0.222, ("b", "u"): -1, ("b", "v"): 0.444}, abs=0.07
    )
    assert command.json("update", "model", saved(frame[140:], tmp_path / "more.csv"))["new_rows"] == 10
    done = command("predict", "model", saved(frame, tmp_path / "all.csv"), "--free-run", "--plot", "run.svg")
    assert rmse(pd.read_csv(io.StringIO(done.stdout))[["prediction_a", "prediction_b"]].to_numpy() - y) < 0.03
    assert re.search(r"RMSE of b: .* for a linear model and .* for a constant", done.stderr)
    assert "2024-Jan-01" in (tmp_path / "run.svg").read_text()


def test_a_rising_column_named_sampling_time_is_the_time_and_goes_on_past_the_file(command, tmp_path):
    frame = log(60).rename(columns={"time": "sampling_time"})
    assert command.json("fit", saved(frame, tmp_path / "log.csv"), "--target", "y", "--lags", "1,1,1")[
        "inputs"
    ] == ["u"]
    command("fit", "log.csv", "--target", "y", "--inputs", "none", "--lags", 1, "--out", "alone")
    made = pd.read_csv(io.StringIO(command("predict", "alone", "log.csv", "--horizon", 2).stdout))
    assert made.sampling_time.tail(3).tolist() == pytest.approx([5.9, 6.0, 6.1])


def test_a_validation_figure_replaces_none_of_the_users_files(cli, tmp_path):
    fit(tmp_path / "model", log(40))
    (tmp_path / "mine.png").write_text("mine")
    assert "--force" in cli("predict", "model", "model0.csv", "--plot", "mine.png", status=2).stderr
    assert (tmp_path / "mine.png").read_text() == "mine"


def test_the_report_says_when_a_free_run_is_no_better_than_a_constant(command, tmp_path):
    frame = log(100).assign(y=np.random.default_rng(9).normal(size=100))
    assert (
        "no better than the constant"
        in command("fit", saved(frame, tmp_path / "log.csv"), "--target", "y", "--lags", "1,1,1").stdout
    )
