"""Format version 2: its keys are the documented ones, and models saved in it go on opening."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from prequential_cli.figures.fit import page
from prequential_cli.jobs import store
from tests.conftest import ROOT
from tests.models.conftest import sample
from tests.models.write_fixtures import FIRST_ROWS, FIXTURES, MODELS, write_fixtures

TEXT = (ROOT / "docs" / "model-format.md").read_text()


def sections():
    """For each heading's anchor, the keys in its tables, each with the anchors that its row links to."""
    found = {}
    for heading, body in re.findall(r"^#+ (.*)\n((?:(?!#).*\n)*)", TEXT, re.MULTILINE):
        rows = re.findall(r"^\| (`.*?) \|(.*)", body, re.MULTILINE)
        found[re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")] = [
            (key, re.findall(r"\]\(#(.*?)\)", meaning))
            for keys, meaning in rows
            for key in re.findall(r"`(.*?)`", keys)
        ]
    return found


SECTIONS = sections()


def entries(key, section="the-arrays"):
    """The entries of the manual that lead to `key`; none if it is not documented."""
    found = set()
    for entry, links in SECTIONS[section]:
        pattern = re.escape(entry).replace("N", r"\d+").replace(r"\*", "(.+)")
        if match := re.fullmatch(pattern, key):
            below = set().union(*(entries(match[1], link) for link in links if match.groups()))
            if below or not match.groups():
                found |= below | {(section, entry)}
    return found


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    write_fixtures(folder)
    return folder


def test_the_stored_keys_are_the_documented_ones(written):
    used = set()
    for name in MODELS:
        with np.load(written / name / "model.npz") as arrays:
            assert [key for key in arrays if not entries(key)] == [], name
            used |= set().union(*map(entries, arrays))
            description = json.loads(arrays["description"].item())
        assert set(description) == {key for key, _ in SECTIONS["the-description"]}
        assert json.loads((written / name / "manifest.json").read_text())["format_version"] == 2
    complete = (
        "the-arrays",
        "a-table",
        "a-plant",
        "a-posterior",
        "an-additive-model",
        "all-subsets",
        "the-papers-method",
    )
    unused = {key for section in complete for key, _ in SECTIONS[section] if (section, key) not in used}
    assert unused <= {"rows.ids", "id_labels", "old_weight", "carried.predictor.*"}


@pytest.mark.parametrize("name", sorted(path.stem for path in FIXTURES.glob("*/") if path.is_dir()))
def test_a_version_2_model_predicts_as_it_did_and_goes_on_learning(jobs, tmp_path, name):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "model")
    expected = pd.read_csv(FIXTURES / f"{name}.csv")
    made = jobs.predict(FIXTURES / "whole.csv")
    np.testing.assert_allclose(made[expected.columns], expected, rtol=1e-6, atol=1e-9)
    before = jobs.track()
    assert page(folder).drawings
    outcome = jobs.update(FIXTURES / "whole.csv")
    assert (outcome.skipped_rows, outcome.new_rows) == (FIRST_ROWS, 10)
    pd.testing.assert_frame_equal(jobs.track()[: len(before)], before)


def test_predicting_reads_neither_the_rows_nor_the_track_record(jobs, tmp_path, monkeypatch):
    jobs.fit(sample(), method="all-subsets")
    read, get = [], np.lib.npyio.NpzFile.__getitem__
    monkeypatch.setattr(
        np.lib.npyio.NpzFile, "__getitem__", lambda own, key: read.append(key) or get(own, key)
    )
    store.load_for_prediction(tmp_path / "model")
    assert read and not [key for key in read if key.startswith(("rows.", "track."))]
