import csv
import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from prequential_cli import __version__, load_results, run_study
from prequential_cli.figures.study import page
from prequential_cli.studies.published import published_curves
from prequential_cli.studies.statistics import choose_tau, tau_intervals
from tests.conftest import ROOT
from tests.studies import contents, stamps

SMALL = ("--set", "runs=30")


def test_run_then_sweep_then_plot(command, tmp_path):
    shown = command("run", ROOT / "configs" / "hill_sine.yaml", *SMALL, "--set", "min_models=100").stdout
    assert "noise floor" in shown
    assert "min_models overrode μ" in shown
    swept = command("sweep-tau").stdout
    assert "hill_sine.yaml --set runs=30" in swept
    assert "knee" in swept
    assert "\x1b" not in shown + swept
    run, sweep = sorted((tmp_path / "results" / "hill_sine").iterdir())
    assert load_results(run).cells[0].pmse.shape == (30, 1, 10)
    rows = list(csv.DictReader((sweep / "summary.csv").read_text().splitlines()))
    assert ",".join(rows[0]).startswith(
        "method,target,ensemble,tf,as,tau,step,n,ape,ape_se,pmse,pmse_se,bias2"
    )
    assert len(rows) == 3 * 41 * 10
    assert rows[60]["tau"] == "0.3"

    plotted = command("plot", "--format", "svg", "--format", "pdf", "--metric", "ape")
    assert sweep.name in plotted.stdout
    assert "next-batch error (ape)" in (sweep / "figures" / "second_kind_ape.svg").read_text()
    assert (sweep / "figures" / "first_kind_ape.pdf").read_bytes().startswith(b"%PDF")
    page = (sweep / "report.html").read_text()
    assert page.count('src="data:image/png;base64,') == page.count("src=") == 5


def test_with_nothing_run_yet(command):
    assert "no results yet" in command("plot", status=2).stderr
    outcome = command.json("sweep-tau", *SMALL)
    assert outcome["name"] == "hill_sine"
    assert outcome["cells"][0]["knee"] <= outcome["cells"][0]["best_tau"]


def test_version_and_completion(cli):
    assert cli("--version").stdout == f"prequential {__version__}\n"
    asked = {"_PREQUENTIAL_COMPLETE": "complete_bash", "COMP_WORDS": "prequential sw", "COMP_CWORD": "1"}
    assert cli(env=os.environ | asked).stdout.split() == ["sweep-tau"]


def test_help_and_a_config_error_load_no_numerical_library(cli):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    for arguments, status in ((["--help"], 0), (["run", "hill_sine", "--set", "tua=1"], 2)):
        imports = cli(*arguments, status=status, env=environment).stderr
        assert "typer" in imports
        assert "numpy" not in imports


def test_the_same_command_recomputes_nothing_and_more_runs_only_the_new(command, tmp_path):
    first = command.json("sweep-tau", "hill_sine", "--set", "runs=260", "--jobs", 1)
    before = stamps(tmp_path)
    assert command.json("sweep-tau", "hill_sine", "--set", "runs=260")["computed_runs"] == 0
    assert stamps(tmp_path) == before
    more = command.json("sweep-tau", "hill_sine", "--set", "runs=520", "--jobs", 1)
    assert (more["folder"], more["computed_runs"]) == (first["folder"], 3 * 260)
    command("sweep-tau", "hill_sine", "--set", "runs=520", "--jobs", 3, "--out", "at_once")
    assert contents(tmp_path / more["folder"]) == contents(tmp_path / "at_once")


def test_a_changed_config_leaves_earlier_results_alone(command, tmp_path):
    first = tmp_path / command.json("run", "hill_sine", *SMALL)["folder"]
    before = contents(first)
    for change, computed in (("seed=1", 90), ("runs=10", 30), ("as=[1, 2, 3, all]", 30)):
        outcome = command.json("run", "hill_sine", *SMALL, "--set", change)
        assert tmp_path / outcome["folder"] != first
        assert outcome["computed_runs"] == computed
        command("run", "hill_sine", *SMALL, "--set", change, "--out", first, status=2)
    command("sweep-tau", "hill_sine", *SMALL, "--out", first, status=2)
    assert "other files" in command("run", "hill_sine", "--out", ".", status=2).stderr
    assert contents(first) == before


def test_a_dry_run_writes_nothing_and_knows_the_disk(command, tmp_path):
    planned = command.json("sweep-tau", "hill_sine", "--dry-run")
    assert not list(tmp_path.iterdir())
    assert (planned["cells"], planned["runs_to_compute"]) == (3, 3000)
    command("sweep-tau", "hill_sine")
    assert sum(path.stat().st_size for path in tmp_path.rglob("*")) == pytest.approx(
        planned["disk_bytes"], rel=0.1
    )
    assert "0 runs still to compute" in command("sweep-tau", "--dry-run").stdout


def test_a_study_that_cannot_fit_on_the_disk_is_refused_at_once(command, tmp_path):
    refusal = command("sweep-tau", "hill_sine", "--set=runs=1e8", "--set=steps=1000", status=2).stderr
    assert re.search(r"needs about [\d,.]+ GB more, but the disk", refusal)
    assert not list(tmp_path.iterdir())


def test_users_text_stays_text_and_defaults_for_expressions_are_said(command, tmp_path):
    name = "=<b>[red]$x_$"
    config = {
        "target": {"expression": "-x", "domain": [0, 30], "name": name},
        "ensemble": "sine",
        "runs": 1,
        "steps": 1,
    }
    (tmp_path / "own.yaml").write_text(json.dumps(config))
    shown = command("run", "own.yaml", "--out", "own").stdout
    for words in (name, "signed is false", "1 / mean(f²) = 0.003333", "sine is a poor choice"):
        assert words in shown
    command("plot")
    assert f",'{name}," in (tmp_path / "own" / "summary.csv").read_text()
    assert "<b>" not in (tmp_path / "own" / "report.html").read_text()


@pytest.mark.parametrize(
    ("config", "figure"),
    [("fig9", "paper_figure_9"), ("variance_law", "variance_law"), ("fixed_list", "differences")],
)
def test_the_papers_configs_draw_their_figures(command, tmp_path, config, figure):
    folder = tmp_path / command.json("sweep-tau", config, "--set", "runs=3", "--set", "steps=2")["folder"]
    (drawing,) = (each for each in page(folder, "pmse", None, None, None).drawings if each.name == figure)
    assert all(axes.lines for axes in drawing.draw().axes)


def test_the_tf_1_panels_are_near_the_published_curves(tmp_path):
    gaps = []
    for figure, panel in ((2, 1), (6, 1), (6, 4), (6, 6), (7, 1), (8, 1)):
        curve = published_curves(figure)[panel - 1]
        ours = run_study(
            curve.settings,
            tau=curve.taus,
            min_models=100,
            runs=400,
            intervals=False,
            out=tmp_path / f"{figure}.{panel}",
        )
        gaps.append(np.abs(np.log(ours.cells[0].statistics["pmse"][:, -1] / curve.ape)).mean())
    assert np.mean(gaps) < 0.22


@pytest.mark.parametrize(
    ("curve", "expected"),
    [([3, 1.04, 1, 1, 2], (2, 1, 0)), ([1, 1, 1], (0, None, 0)), ([1, 2, 3], (0, None, 2))],
)
def test_best_knee_and_worst(curve, expected):
    assert choose_tau(np.array(curve, dtype=float)) == expected


def test_bootstrap_intervals_are_wide_only_where_the_runs_disagree():
    noise = np.random.default_rng(0).normal(0, 0.01, (200, 5))
    errors = np.array([3, 1.02, 1, 1, 2]) + noise - noise.mean(axis=0)
    assert tau_intervals([errors], np.arange(5.0), 0, 200) == ((2, 3), (1, 1))


def test_a_folder_written_by_format_1_opens_whole(command, tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "study_v1", tmp_path / "old")
    results, stored = load_results(folder), (folder / "summary.csv").read_text().splitlines()
    assert results.is_complete
    for row, old in zip(results.summary, csv.DictReader(stored), strict=True):
        for name in ("ape", "ape_se", "pmse", "pmse_se", "basis_size", "list_size"):
            assert row[name] == pytest.approx(float(old[name]))
        within_runs = float(old["list_variance"] or 0) / 2  # of two replicates
        excess_in_bias = (float(old["variance"]) - within_runs) / 3  # of four runs
        assert row["bias2"] == pytest.approx(float(old["bias2"]) - excess_in_bias)
        assert row["variance"] == pytest.approx(float(old["variance"]) + excess_in_bias)
    assert results.cells[0].told == ["σ"]
    assert command.json("export", folder, "--out", "runs.csv")["rows"] == 4 * 4 * 2
    assert results.cells[0].ape.shape == (4, 3, 2)
    assert len(command.json("plot", folder, "--jobs", 1)["figures"]) == 6


def test_a_folder_written_by_format_2_opens_whole(command, tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "study_v2", tmp_path / "old")
    results, stored = load_results(folder), pd.read_csv(folder / "summary.csv")
    numbers = stored.loc[:, "ape":"failures"]
    np.testing.assert_allclose(
        pd.DataFrame(results.summary)[numbers.columns].astype(float), numbers, atol=1e-12
    )
    assert results.is_complete
    assert [failure[:2] for failure in results.cells[1].failures()] == [(run, 1) for run in range(3)]


def test_the_config_in_an_old_manifest_runs_the_same_study(tmp_path):
    old = load_results(ROOT / "tests" / "fixtures" / "study_v1")
    new = run_study(old.manifest["config"], sweep=True, out=tmp_path)
    for before, now in zip(old.cells, new.cells, strict=True):
        assert np.allclose(before.pmse, now.pmse, rtol=1e-9)


def test_the_wheel_runs_a_bundled_config_read_only_and_with_no_home(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    # Files where numba would make its cache folders stop even the superuser from writing there.
    for package in (tmp_path / "site").rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    environment = {"PYTHONPATH": str(tmp_path / "site"), "HOME": os.devnull, "LANG": "C.UTF-8"}
    command = [sys.executable, "-m", "prequential_cli", "run", "complexity", *SMALL]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.startswith("Compiling")
    assert "config/bundled" in (tmp_path / "results" / ".recent.json").read_text()
