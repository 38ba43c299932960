"""A saved model survives kills, full disks and other commands, and nobody's files are overwritten."""

import json
import os
import resource
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from prequential_cli.errors import InputError
from prequential_cli.jobs import store
from prequential_cli.storage.folders import locked
from prequential_cli.storage.model_folder import OWN_FILES
from tests.models.conftest import sample

FRAME = sample(80)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


def check_old_or_new(jobs, name, finished):
    """The model agrees with its track record, and the same update again ends as if nothing had happened."""
    model, track = store.load(jobs.directory / name), jobs.track(name)
    assert model.engine.rows_learned == len(track) in (50, 80)
    np.testing.assert_array_equal(model.track.prediction, track.prediction)
    jobs.update(jobs.directory / "grown.csv", name)
    pd.testing.assert_frame_equal(jobs.track(name), finished, check_exact=True)
    assert set(contents(jobs.directory / name)) == set(OWN_FILES)
    return len(track)


@pytest.fixture
def finished(jobs):
    """Leaves a model of 50 rows and a log of 80, and returns the track record of them all."""
    jobs.fit(jobs.write(FRAME, "grown.csv"), "whole", method="all-subsets")
    jobs.fit(FRAME[:50], method="all-subsets")
    return jobs.track("whole")


def test_kills_leave_the_old_model_or_the_new(cli, jobs, finished, tmp_path):
    random = np.random.default_rng(0)
    for attempt in range(4):
        folder = shutil.copytree(tmp_path / "model", tmp_path / str(attempt))
        with cli.start("update", folder, "grown.csv") as process:
            # Nothing is written until the last hundredth of a second, so most kills are aimed there.
            while attempt % 4 and process.poll() is None and not any("next" in n for n in os.listdir(folder)):  # noqa: PTH208
                time.sleep(0.0002)
            time.sleep(random.uniform(0, 0.02 if attempt % 4 else 0.5))
            process.kill()
        check_old_or_new(jobs, folder.name, finished)


def test_the_folder_is_sound_before_and_after_every_rename(jobs, finished, tmp_path, monkeypatch):
    copies, replace = [], Path.replace

    def copying(path, target):
        copies.append(shutil.copytree(tmp_path / "model", tmp_path / f"copy {len(copies)}"))
        replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copying)
        jobs.update(FRAME)
    assert [check_old_or_new(jobs, copy.name, finished) for copy in copies] == [50, 50, 50, 80, 80]


@pytest.mark.parametrize("room", [1000, 12_000], ids=["for neither file", "for the track record only"])
def test_a_full_disk_loses_nothing(cli, finished, tmp_path, room):
    before = contents(tmp_path / "model")

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert "too large: model" in cli("update", "model", "grown.csv", status=1, preexec_fn=fill_disk).stderr
    assert contents(tmp_path / "model") == before


def test_a_second_command_on_one_model_is_refused_but_may_predict(cli, jobs, finished, tmp_path):
    with locked(tmp_path / "model"):
        assert "in use" in cli("update", "model", "grown.csv", status=2).stderr
        with pytest.raises(InputError, match="in use"):
            jobs.fit(FRAME, force=True, method="all-subsets")
        assert len(jobs.predict(FRAME)) == 80
    assert check_old_or_new(jobs, "model", finished) == 50


def test_a_damaged_or_newer_model_gets_a_message(jobs, finished, tmp_path):
    model, manifest = tmp_path / "model" / "model.npz", tmp_path / "model" / "manifest.json"
    whole = model.read_bytes()
    for damaged in (b"", whole[:10], whole[: len(whole) // 2], whole[:200] + bytes(3000) + whole[3200:]):
        model.write_bytes(damaged)
        for job in (jobs.predict, jobs.update):
            with pytest.raises(InputError, match="damaged"):
                job(FRAME)
        assert model.read_bytes() == damaged
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    for job in (jobs.predict, jobs.update, lambda frame: jobs.fit(frame, force=True)):
        with pytest.raises(InputError, match="newer"):
            job(FRAME)


def test_fit_replaces_only_a_model_and_only_when_forced(jobs, finished, tmp_path):
    before = contents(tmp_path / "model")
    with pytest.raises(InputError, match="--force"):
        jobs.fit(FRAME)
    with pytest.raises(InputError, match="overwrite"):
        jobs.fit(tmp_path / "model" / "prequential.csv", force=True, target="actual")
    assert contents(tmp_path / "model") == before
    for out in (".", "grown.csv", "grown.csv/model"):
        with pytest.raises(InputError, match="--out"):
            jobs.fit(FRAME, out, force=True)
    jobs.fit(FRAME[:20], force=True, method="all-subsets")
    assert len(jobs.track()) == 20


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the limit")
def test_under_a_limit_on_memory_a_command_works_or_says_why_not(cli, jobs, finished, tmp_path):
    def update(*options, limit, status):
        def limited():
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        return cli("update", "model", "grown.csv", *options, status=status, preexec_fn=limited).stderr

    (tmp_path / "refused.py").write_text("import os; os.abort()")  # as a compiled library does
    assert "out of memory" in update(limit=10**8, status=1)
    assert "out of memory under its limit of 2 GB" in update("--import", "refused", limit=2 * 10**9, status=1)
    update(limit=2 * 10**9, status=0)
    assert check_old_or_new(jobs, "model", finished) == 80
