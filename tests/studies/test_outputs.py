"""Exports and figures."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

from prequential_cli import run_study
from prequential_cli.config.load import open_config
from prequential_cli.figures.overlays import View, facets
from prequential_cli.figures.study import page
from prequential_cli.studies.config import StudyConfig
from prequential_cli.studies.study import Study
from tests.conftest import ROOT

AWKWARD = "=a_b & 5%"


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """Of 36 cells."""
    config = {
        "method": ["paper", "bic", {"name": AWKWARD, "regressor": "Ridge", "alpha": [1, 10]}],
        "target": ["hill", "tooth", "valley"],
        "noise": ["normal", "t3", "laplace"],
    }
    return run_study(config, steps=2, runs=3, jobs=1, out=tmp_path_factory.mktemp("grid"))


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_an_export_has_a_row_for_each_cell_run_tau_and_step(command, kind):
    results = run_study({"method": ["paper", "aic"], "tau": [1, 2]}, steps=3, runs=27, out="study")
    command("export", "study", "--out", f"runs.{kind}")
    runs = getattr(pd, f"read_{kind}")(f"runs.{kind}")
    assert len(runs) == 27 * 3 * 3 == len(runs.drop_duplicates(["method", "run", "tau", "step"]))
    np.testing.assert_allclose(runs.query("method == 'aic'").pmse, results.cell(method="aic").pmse.ravel())
    outcomes = ["n", "ape", "pmse", "cumulative", "log_score", "crps", "coverage", "width"]
    by_row = runs.groupby(["method", "tau", "step"], dropna=False, sort=False)
    summary = pd.DataFrame(results.summary)
    np.testing.assert_allclose(by_row[outcomes].mean(), summary[outcomes])
    np.testing.assert_allclose(
        by_row[outcomes[1:]].sem(), summary[[f"{name}_se" for name in outcomes[1:]]], atol=1e-12
    )
    np.testing.assert_allclose(by_row.pmse.median(), summary.pmse_median)


def test_an_export_replaces_only_its_own_file(command, grid, tmp_path):
    for _ in range(2):
        command("export", grid.folder, "--out", "runs.csv")
    assert f"'{AWKWARD}" in set(pd.read_csv("runs.csv").method)
    (tmp_path / "runs.csv").write_text("mine")
    assert "edited" in command("export", grid.folder, "--out", "runs.csv", status=2).stderr
    assert "must end in" in command("export", grid.folder, "--out", "runs.xlsx", status=2).stderr
    command("export", grid.folder, "--out", grid.folder / "summary.csv", "--force", status=2)
    assert (tmp_path / "runs.csv").read_text() == "mine"
    command("export", grid.folder, "--out", "runs.csv", "--force")


def test_the_latex_table_has_the_methods_down_and_the_noises_across(command, grid, tmp_path):
    command("export", grid.folder, "--out", "table.tex")
    text = (tmp_path / "table.tex").read_text()
    rows = [line.removesuffix(r" \\").split(" & ") for line in text.splitlines() if line.endswith(r"\\")]
    assert rows[0] == ["target", "method", "normal noise", "t3 noise", "laplace noise"]
    assert [row[1] for row in rows[1:4]] == [
        r"paper$^\dagger$",
        r"bic$^\dagger$",
        r"=a\_b \& 5\% (alpha = 1)",
    ]
    assert (len(rows), text.count(r"\mathbf"), text.isascii()) == (13, 9, True)
    shown = float(rows[4][3].removeprefix("$").removeprefix(r"\mathbf{").split("$")[0].rstrip("}"))
    assert shown == pytest.approx(
        grid.cell(alpha=10, target="hill", noise="t3").statistics["pmse"][0, -1], abs=0.01
    )
    assert (
        "No cell" in command("export", grid.folder, "--out", "t.tex", "--metric", "free_run", status=2).stderr
    )


def test_a_grid_of_36_cells_is_overlaid_on_nine_panels(grid):
    drawings = {drawing.name: drawing for drawing in page(grid.folder, "pmse", None, None, None).drawings}
    figure = drawings["first_kind"].draw()
    assert (len(figure.axes), figure.get_figwidth()) == (9, 9)
    assert figure.axes[1].get_title() == "hill, t3 noise"
    assert figure.axes[0].get_ylim() == figure.axes[2].get_ylim()
    assert [text.get_text() for text in figure.legends[0].get_texts()][:3] == [
        "paper†",
        "bic†",
        f"{AWKWARD} (alpha = 1)",
    ]
    assert not any("best τ" in drawing.caption for drawing in drawings.values())
    assert len(drawings["bias_variance_step"].draw().axes[0].collections) == 4  # a band for each method


def test_x_colour_and_facet(command, grid, tmp_path):
    found = facets(grid, "alpha", View(colour="noise", facet="target"))
    assert [facet.title for facet in found] == ["hill", "tooth", "valley"]
    assert [len(line.points) for line in found[0].lines] == [1] * 6 + [
        2
    ] * 3  # `paper` and `bic` have no alpha
    figure = page(grid.folder, "crps", "Noise", None, None).drawings[0].draw()
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == ["normal", "t3", "laplace"]
    assert (
        figure.axes[0].lines[0].get_ydata()[1]
        == grid.cell(method="paper", target="hill", noise="t3").statistics["crps"][0, -1]
    )
    assert "Did you mean 'noise'" in command("plot", grid.folder, "--x", "nois", status=2).stderr
    assert (
        "different axes" in command("plot", grid.folder, "--x", "noise", "--facet", "noise", status=2).stderr
    )


def test_best_tau_is_spoken_of_only_after_a_sweep(command):
    for name, has_best in (("run", False), ("sweep-tau", True)):
        options = [
            "--set=method=[paper, bic]",
            "--set=tau=[1, 1.4]",
            "--set=runs=3",
            "--set=as=2",
            "--out",
            name,
        ]
        shown = command(name, "hill_sine", *options).stdout
        captions = " ".join(drawing.caption for drawing in page(name, "pmse", None, None, None).drawings)
        assert ("best τ" in shown, "best τ" in captions) == (has_best, has_best)


def test_error_against_complexity_and_against_penalty_each_have_a_minimum_inside(tmp_path):
    results = run_study("complexity", runs=100, intervals=False, out=tmp_path)
    drawings = {drawing.name: drawing for drawing in page(results.folder, "pmse", None, None, None).drawings}
    for name, sign in (("complexity", 1), ("penalty", -1)):
        error, _, variance = (line.get_ydata() for line in drawings[name].draw().axes[0].lines[:3])
        assert 0 < error.argmin() < len(error) - 1
        assert (sign * np.diff(variance) > 0).all()


def test_more_runs_leave_no_stale_figure_or_page(command, tmp_path):
    study = ["run", "hill_sine", "--set=as=2", "--set=steps=1", "--set=intervals=no", "--out=study"]
    command(*study, "--set=runs=3")
    command("plot", "--jobs", 1)
    shutil.copy(
        tmp_path / "study" / "figures" / "first_kind.png", tmp_path / "study" / "figures" / "mine.png"
    )
    command(*study, "--set=runs=3")
    assert (tmp_path / "study" / "report.html").exists()
    command(*study, "--set=runs=4")
    assert [path.name for path in tmp_path.rglob("*") if path.suffix in (".png", ".html")] == ["mine.png"]


def test_the_tutorial_runs_its_commands_on_the_bundled_config(command, tmp_path):
    text = (ROOT / "docs" / "comparing.md").read_text()
    bundled = (ROOT / "configs" / "friedman.yaml").read_text()
    assert len(bundled.splitlines()) < 30
    assert bundled.endswith(re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1])
    smaller = ["--set=runs=2", "--set=steps=1", "--set=batch_size=12", "--set=noise=[t3, t4]", "--jobs=1"]
    for line in re.findall(r"^prequential (?!.*dry-run)(.*)", text, re.MULTILINE):
        command(
            *line.split(), *(smaller if line.startswith("run") else ["--jobs=1"] * line.startswith("plot"))
        )
    assert {"first_kind.pdf", "table.tex", "runs.parquet"} <= {path.name for path in tmp_path.rglob("*")}


@pytest.mark.parametrize("name", ["studies.md", "configs.md"])
def test_the_configs_in_the_docs_are_valid(tmp_path, name):
    (tmp_path / "houses.csv").write_text(
        "area,price\n" + "".join(f"{n**2 % 17},{n % 7}\n" for n in range(40))
    )
    for block in re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / name).read_text(), re.DOTALL):
        (tmp_path / "study.yaml").write_text(block)
        document = open_config(tmp_path / "study.yaml")
        assert Study.of(document.typed(StudyConfig), document, sweep=False, imports=["lightgbm"]).cells
