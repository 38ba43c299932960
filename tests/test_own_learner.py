"""The learner that the manual shows works in every command, and only when it is asked for."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from tests.conftest import ROOT

PAGE = (ROOT / "docs" / "extending.md").read_text()
SOURCE = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
FIT, PREDICT, UPDATE, RUN = (shlex.split(line)[1:] for line in re.findall(r"^prequential .*", PAGE, re.M)[:4])


@pytest.fixture
def log(tmp_path):
    (tmp_path / "nearest.py").write_text(SOURCE + "\nopen('imported', 'w').close()\n")
    log = pd.DataFrame({"x": np.random.default_rng(0).uniform(size=120)}).eval("strength = sin(6 * x)")
    log[:100].to_csv(tmp_path / "log.csv", index=False)
    log[100:].to_csv(tmp_path / "new.csv", index=False)
    return log


def test_it_is_fitted_saved_and_updated(cli, log, tmp_path):
    fitted = cli.json(*FIT)
    assert (
        fitted["method"] == "nearest"
        and fitted["prequential"]["rmse"] < fitted["baselines"]["linear"]["rmse"]
    )
    expected = [log.strength[(log.x[:100] - x).abs().nsmallest(10).index].mean() for x in log.x[100:]]
    assert cli.json(*PREDICT)["prediction"] == pytest.approx(expected)
    assert cli.json(*UPDATE[:-1], tmp_path / "nearest.py")["new_rows"] == 20
    (tmp_path / "imported").unlink()
    assert "--import" in cli(*PREDICT[:-2], status=2).stderr
    assert not (tmp_path / "imported").exists()


def test_it_is_measured_in_a_study(cli, log):
    assert {cell["method"] for cell in cli.json(*RUN)["cells"]} == {"paper", "nearest"}


def test_an_import_that_fails_gets_a_message(cli, log):
    assert "No module named 'nerest'" in cli(*FIT[:-1], "nerest", status=2).stderr
