"""Regressors named in a config, users' modules, and fits that fail."""

import csv
import subprocess
import sys

import numpy as np
import pytest
from sklearn.svm import NuSVR

from prequential_cli import PrequentialRegressor, load_results, run_study
from tests.studies import cell_of, piece_of

SHRUNK = """
from sklearn.base import BaseEstimator

class Shrunk(BaseEstimator):
    def __init__(self, Factor=1.0):
        self.Factor = Factor

    def fit(self, x, y):
        from shrinking import SHARE
        self.mean_ = self.Factor * SHARE * y.mean()
        return self

    def predict(self, x):
        return 0 * x[:, 0] + self.mean_
"""


def test_a_regressor_in_a_config_has_its_own_grid_of_typed_parameters(command, tmp_path):
    svm = "{name: svm, regressor: NuSVR, C: [1, 1e1], nu: 0.3, shrinking: false}"
    method = f"[{svm}, {{name: paper, prune: [0, 0.5]}}]"
    (tmp_path / "own.yaml").write_text(f"method: {method}\nnu: 0.1\nruns: 2\nsteps: 2")
    assert "svm (C = 10)" in command("run", "own.yaml", "--out", "own").stdout
    results = load_results(tmp_path / "own")
    expected = piece_of(2, method=NuSVR(C=10, nu=0.3, shrinking=False), steps=2)["pmse"]
    np.testing.assert_array_equal(results.cell(C=10).pmse, expected)
    np.testing.assert_array_equal(results.cell(prune=0.5).pmse, piece_of(2, prune=0.5, steps=2)["pmse"])
    assert {"C", "svm.nu", "prune"} <= results.summary[0].keys()
    assert len(results.comparisons) == 4


def test_a_study_of_adaptive_measures_what_fit_concludes():
    settings = {"method": "adaptive", "target": "friedman1", "noise_sd": 1, "steps": 1, "batch_size": 40}
    (x,), (y,) = cell_of(**settings).source.draw(range(1))
    model, piece = PrequentialRegressor().fit(x[:40], y[:40]), piece_of(1, **settings)
    assert piece["ape"].item() == pytest.approx(np.mean((model.predict(x[40:]) - y[40:]) ** 2))
    assert piece["width"].item() == pytest.approx(np.diff(model.predict_interval(x[40:])).mean())


def test_a_module_is_imported_only_if_allowed_and_an_edit_of_what_it_imports_is_noticed(
    command, own_modules, tmp_path
):
    own_modules(mine=SHRUNK, shrinking="SHARE = 1")
    (tmp_path / "own.yaml").write_text("method: {regressor: mine.Shrunk, factor: 0.5}\nruns: 2\nsteps: 1")
    assert "--import mine" in command("run", "own.yaml", status=2).stderr
    assert "mine" not in sys.modules
    first, again = (command.json("run", "own.yaml", "--import", "mine") for _ in range(2))
    assert (first["computed_runs"], again["computed_runs"]) == (2, 0)
    own_modules(shrinking="SHARE = 2")
    edited = command.json("run", "own.yaml", "--import", "mine")
    assert edited["computed_runs"] == 2
    assert edited["cells"][0]["pmse"] < first["cells"][0]["pmse"]


def test_an_allowed_module_lends_nothing_but_methods(command, own_modules, tmp_path):
    own_modules(mine="from os import getcwd\nfrom shutil import which\nfrom pathlib import Path")
    for name in ("getcwd", "which", "Path"):
        (tmp_path / "own.yaml").write_text(f"method: {{regressor: mine.{name}}}")
        assert "neither a regressor" in command("run", "own.yaml", "--import", "mine", status=2).stderr


def test_a_function_from_python_is_computed_again_when_its_helper_changes(own_modules, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    errors = []
    for level in (0, 2):
        own_modules(
            mine="import helper\ndef flat(x, y, new): return helper.level(new)",
            helper=f"level = lambda x: 0 * x + {level}",
        )
        errors.append(run_study({"method": __import__("mine").flat}, runs=1, steps=1).summary[0]["pmse"])
    assert errors[0] - errors[1] == pytest.approx(4)


def line(x, y, new_x):
    return np.polyval(np.polyfit(x, y, 1), new_x)


def wild(x, y, new_x):
    return line(x, y, new_x) + 10 * (x[0] > 0.5)


def shy(x, y, new_x):
    """`wild`, but it gives up where that would do badly."""
    if x[0] > 0.5 and len(x) != 10:
        raise ArithmeticError("too hard")
    return wild(x, y, new_x)


def test_a_failed_fit_is_counted_and_named_and_never_wins(command, tmp_path):
    results = run_study({"method": [wild, shy]}, runs=30, steps=3, out="out")
    x, y = cell_of(steps=3).source.draw(range(30))
    hard = np.flatnonzero(x[:, 0, 0] > 0.5)
    reference, failing = results.cells
    assert failing.statistics["failures"].tolist() == [[len(hard), 0, len(hard)]]
    assert [failure[:2] for failure in failing.failures()] == [(run, step) for run in hard for step in (1, 3)]
    np.testing.assert_array_equal(failing.pmse[..., 1], reference.pmse[..., 1])
    assert failing.ape[hard[0], 0, 0] == pytest.approx(
        np.mean((y[hard[0], 5:10] - y[hard[0], :5].mean()) ** 2)
    )
    assert results.comparisons[0].at_best_taus() == (0, 0)
    reversed_order = run_study({"method": [shy, wild, line]}, runs=30, steps=3, out="reversed").comparisons
    assert reversed_order[0].at_best_taus()[0] == 0 > reversed_order[1].at_best_taus()[0]

    listed = list(csv.DictReader((tmp_path / "out" / "failures.csv").read_text().splitlines()))
    assert (listed[0]["run"], listed[0]["message"]) == (str(hard[0]), "ArithmeticError: too hard")
    command("export", "out", "--out", "table.tex")
    rows = {row.split()[0]: row for row in (tmp_path / "table.tex").read_text().splitlines()}
    assert ("mathbf" in rows["wild"], "mathbf" in rows["shy"], "ddagger" in rows["shy"]) == (
        True,
        False,
        True,
    )


def test_a_step_at_which_every_fit_fails_has_no_figures(command, tmp_path):
    (tmp_path / "own.yaml").write_text(
        "method: {regressor: KNeighborsRegressor, n_neighbors: 7}\nruns: 2\nsteps: 2"
    )
    assert (
        "2 fits of KNeighborsRegressor failed, as in runs 0, 1"
        in command("run", "own.yaml", "--out", "own").stdout
    )
    first, second = load_results("own").summary
    assert (np.isnan(first["pmse"]), first["failures"], second["pmse"] > 0) == (True, 2, True)


SCRIPT = """
from sklearn.base import BaseEstimator
from prequential_cli.studies.user_code import fingerprint
{extra}
def level(): return {level}
class Flat(BaseEstimator):
    def fit(self, x, y): return self
    def predict(self, x): return level() + ("a" in {{"a", "b", "c"}})
print(fingerprint(Flat()))
"""


def test_a_class_in_a_script_changes_with_its_helpers_and_with_nothing_else(tmp_path):
    def printed(**parts):
        (tmp_path / "script.py").write_text(SCRIPT.format(**parts))
        return subprocess.run(
            [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, check=True
        ).stdout

    assert printed(extra="import yaml\n", level=1) == printed(extra="", level=1) != printed(extra="", level=2)
