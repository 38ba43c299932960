"""No command replaces a file that it did not write, opens one to others, or leaves a stale figure."""

import os
import stat
import subprocess
import sys

import pytest

from prequential_cli.errors import InputError
from prequential_cli.figures.publish import publish
from prequential_cli.jobs import updating
from prequential_cli.progress import silent
from prequential_cli.storage import drawn
from prequential_cli.storage.folders import locked, own_manifest
from prequential_cli.storage.outputs import check_free
from tests.models.conftest import sample

FRAME = sample(80)
QUICK = {"method": "all-subsets", "inputs": "a"}
FIGURES = {"figures/fit.png": b"a figure", "report.html": b"a page"}


def plot(folder, out=None):
    return publish(folder, out, metric="pmse", formats=["png"], jobs=1, progress=silent)


def listing(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*") if path.is_file()}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("name", ["report.html", "figures/error_over_time.png", "figures"])
def test_plot_refuses_to_replace_a_users_file(jobs, tmp_path, name):
    jobs.fit(FRAME, **QUICK)
    mine = tmp_path / "mine" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(InputError, match="--out"):
        plot(tmp_path / "model", tmp_path / "mine")
    assert mine.read_text() == "mine" and listing(tmp_path / "mine") == {name}


def test_plot_replaces_its_own_files_until_they_are_edited(jobs, tmp_path):
    jobs.fit(FRAME[:4], **QUICK)
    page = plot(tmp_path / "model").pages[0]
    assert plot(tmp_path / "model").pages == [page]
    page.write_text(page.read_text() + "my notes")
    with pytest.raises(InputError, match="edited"):
        plot(tmp_path / "model")
    jobs.update(FRAME[4:])
    assert page.read_text().endswith("my notes") and not (tmp_path / "model" / "figures").exists()


@pytest.mark.parametrize("change", ["update", "undo", "fit"])
def test_new_results_leave_no_stale_figure(jobs, tmp_path, change):
    model = tmp_path / "model"
    jobs.fit(FRAME[:40], **QUICK)
    jobs.update(FRAME[:50])
    drawn.write_figures(model, FIGURES, drawn.results_digest(model))
    (model / "figures" / "my copy.png").write_bytes(b"a figure")
    jobs.update(FRAME[:50])
    assert listing(model) >= set(FIGURES)
    {
        "update": lambda: jobs.update(FRAME),
        "undo": lambda: updating.undo(model),
        "fit": lambda: jobs.fit(FRAME, force=True, **QUICK),
    }[change]()
    assert listing(model) == {"manifest.json", "model.npz", "prequential.csv", "figures/my copy.png"}


def test_drawing_again_removes_only_what_no_longer_matches(tmp_path):
    drawn.write_figures(tmp_path, FIGURES, "first")
    drawn.write_figures(tmp_path, {"figures/fit.pdf": b"pdf"}, "first")
    assert listing(tmp_path) == {*FIGURES, "figures/fit.pdf"}
    drawn.write_figures(tmp_path, FIGURES, "second")
    assert listing(tmp_path) == set(FIGURES)


def test_the_figures_of_the_first_release_are_known_without_a_record(tmp_path):
    (tmp_path / "figures").mkdir()
    for name in ("fit.png", "first_kind_2.pdf", "mine.png"):
        (tmp_path / "figures" / name).write_bytes(b"a figure")
    (tmp_path / "report.html").write_text(
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta name="viewport">\n'
        "<title>y</title>\n<style>\nbody { font: 15px/1.5 system-ui, sans-serif; color: #222 }"
    )
    drawn.clear_figures(tmp_path)
    assert listing(tmp_path) == {"figures/mine.png"}


def test_the_figures_of_a_private_model_are_private(jobs, tmp_path):
    jobs.fit(FRAME[:40], **QUICK)
    (tmp_path / "model/model.npz").chmod(0o600)
    written = plot(tmp_path / "model")
    assert {mode(path) for path in (*written.figures, *written.pages)} == {0o600}


def test_replaced_files_keep_their_permissions(jobs, tmp_path, monkeypatch):
    model = tmp_path / "model"
    jobs.fit(FRAME[:40], **QUICK)
    modes = {"model.npz": 0o600, "prequential.csv": 0o640, "manifest.json": 0o400}
    for name, wanted in modes.items():
        (model / name).chmod(wanted)
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor)))
    for change in (
        lambda: jobs.update(FRAME),
        lambda: updating.undo(model),
        lambda: jobs.fit(FRAME, force=True, method="all-subsets"),
    ):
        change()
        assert {name: mode(model / name) for name in modes} == modes
        assert all(mode(path) == 0o600 for path in model.glob(".*.npz"))
    assert {stat.S_IMODE(each.st_mode) for each in synced if stat.S_ISREG(each.st_mode)} <= set(
        modes.values()
    )
    assert any(each.st_ino == model.stat().st_ino for each in synced)


@pytest.mark.parametrize("out", ["loop", "loop/below", "nowhere"])
def test_a_link_loop_or_a_dead_link_gets_a_message(jobs, tmp_path, out):
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    (tmp_path / "nowhere").symlink_to(tmp_path / "gone" / "away")
    jobs.fit(data := jobs.write(FRAME), **QUICK)
    for job in (
        lambda: jobs.fit(FRAME, out, **QUICK),
        lambda: plot(tmp_path / "model", tmp_path / out),
        lambda: check_free(tmp_path / out, None, inputs=[data], force=False),
        lambda: own_manifest(tmp_path / out, "study"),
    ):
        with pytest.raises(InputError, match=r"link.*--out"):
            job()


def test_a_folder_has_one_owner(jobs, tmp_path):
    jobs.fit(FRAME, **QUICK)
    assert own_manifest(tmp_path / "new", "lags") == {}
    assert own_manifest(tmp_path / "model", "fit")["kind"] == "fit"
    for folder in (tmp_path, tmp_path / "model", tmp_path / "data.csv"):
        with pytest.raises(InputError, match="--out"):
            own_manifest(folder, "lags")


def test_a_lock_clears_only_what_killed_commands_left(tmp_path):
    for name in (".model.npz.123.partial", ".notes.partial"):
        (tmp_path / name).touch()
    with locked(tmp_path):
        assert [path.name for path in tmp_path.glob("*.partial")] == [".notes.partial"]


HOLDER = """
import errno, fcntl, os, pathlib, sys
def refuse(*_):
    raise OSError(errno.ENOSYS, "no flock on this file system")
fcntl.flock = refuse
from prequential_cli.storage.folders import locked
with locked(pathlib.Path(sys.argv[1])):
    print("held", flush=True)
    sys.stdin.read()
"""


def test_without_flock_a_lock_still_holds_and_ends_with_its_process(tmp_path):
    command = [sys.executable, "-c", HOLDER, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as first:
        assert first.stdout.readline() == "held\n"
        assert "in use" in subprocess.run(command, input="", capture_output=True, text=True).stderr
        first.kill()
    assert subprocess.run(command, input="", capture_output=True, text=True).stdout == "held\n"
