"""Real processes, killed and starved in every way that a long study meets."""

import json
import os
import random
import resource
import signal
import time
from contextlib import suppress

import psutil
import pytest

from prequential_cli import load_results, run_study
from prequential_cli.figures.study import page
from prequential_cli.storage.folders import locked
from prequential_cli.studies import jobs
from tests.studies import ON_THREADS, contents, piece_count, stamps, wait_for

ON_PROCESSES = ("run", "hill_sine", "--set=runs=5000", "--set=method=bic", "--set=steps=10")
SHORT = ("run", "hill_sine", "--set", "runs=600")


def pool_of(process):
    with suppress(psutil.NoSuchProcess):
        return [
            child
            for child in psutil.Process(process.pid).children()
            if "LokyProcess" in " ".join(child.cmdline())
        ]


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_several_kills_then_a_resume_change_nothing(cli, command, tmp_path, whole):
    rng, folder, killed = random.Random(0), tmp_path / "study", 0
    while killed < 4:
        process, wanted = cli.start(*ON_THREADS, "--out", folder), piece_count(folder) + rng.randrange(3)
        wait_for(lambda: piece_count(folder) >= wanted)  # noqa: B023
        time.sleep(rng.uniform(0, 0.005) if piece_count(folder) else rng.uniform(0, 0.5))
        process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        killed += 1
    assert "unfinished" in page(folder, "pmse", None, None, None).summary[0]
    assert 0 < command.json(*ON_THREADS, "--out", folder)["computed_runs"] < 5000
    assert contents(folder) == whole
    assert not list(folder.rglob("*.partial"))


@pytest.mark.parametrize("how", ["threads", "processes", "parent killed"])
def test_an_interruption_leaves_no_worker_and_keeps_finished_work(cli, tmp_path, how):
    arguments = ON_THREADS if how == "threads" else ON_PROCESSES
    process = cli.start(
        *arguments, "--set", "runs=20000", "--jobs", 2, "--out", "study", start_new_session=True
    )
    wait_for(lambda: piece_count(tmp_path / "study") >= 3)
    workers = pool_of(process)
    assert bool(workers) == (how != "threads")
    if how == "parent killed":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    errors = process.communicate(timeout=60)[1]
    assert how == "parent killed" or (process.returncode, "Traceback" in errors) == (130, False)
    wait_for(lambda: all(map(is_gone, workers)))
    assert load_results(tmp_path / "study").finished_runs > 0


def test_a_killed_worker_is_reported_and_finished_pieces_are_kept(cli, tmp_path):
    process = cli.start(*ON_PROCESSES, "--jobs", 2, "--out", "study")
    wait_for(lambda: pool_of(process))[0].kill()
    errors = process.communicate()[1]
    assert (process.returncode, "same command again" in errors, "Traceback" in errors) == (1, True, False)
    assert load_results(tmp_path / "study").finished_runs >= 25


def test_processes_give_the_numbers_of_one_core(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "_SECONDS_WORTH_A_POOL", 0)
    for cores in (1, 2):
        run_study({"method": "bic", "noise": "t3"}, runs=60, steps=2, jobs=cores, out=tmp_path / str(cores))
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


def test_a_second_command_on_a_folder_is_refused(command, tmp_path):
    with locked(tmp_path / "study"):
        assert "in use" in command(*SHORT, "--out", "study", status=2).stderr
    command(*SHORT, "--out", "study")


def test_a_full_disk_loses_nothing(cli, command, tmp_path):
    command(*SHORT, "--out", "study")
    before = contents(tmp_path / "study")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))  # noqa: E731
    failed = cli(*SHORT, "--set", "runs=2000", "--out", "study", status=1, preexec_fn=limit)
    assert "File too large" in failed.stderr
    assert contents(tmp_path / "study") == before
    assert command.json(*SHORT, "--set", "runs=2000", "--out", "study")["reused_runs"] == 1800


@pytest.mark.parametrize(
    "damage", [lambda data: data[:999], lambda data: b"", lambda data: data[:500] + b"12345678" + data[508:]]
)
def test_a_damaged_piece_is_named_and_alone_computed_again(command, tmp_path, damage):
    command(*SHORT, "--out", "study")
    before, piece = contents(tmp_path / "study"), next(tmp_path.rglob("000000250.npz"))
    size = piece.stat().st_size
    piece.write_bytes(damage(piece.read_bytes()))
    if piece.stat().st_size < size:
        assert piece.name in command("plot", status=2).stderr
    mended = command(*SHORT, "--out", "study", "--json")
    assert piece.name in mended.stderr
    assert json.loads(mended.stdout)["computed_runs"] == 250
    assert contents(tmp_path / "study") == before


def test_a_newer_format_is_refused_and_left_alone(command, tmp_path):
    command(*SHORT, "--out", "study")
    manifest = tmp_path / "study" / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    before = stamps(tmp_path)
    assert "Upgrade" in command(*SHORT, "--out", "study", status=2).stderr
    assert "Upgrade" in command("plot", status=2).stderr
    assert stamps(tmp_path) == before


def test_several_first_runs_at_once_share_the_compile_cache(cli, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    few_kernels = (*SHORT, "--set=method=least_squares", "--set=ensemble=linear", "--set=intervals=no")
    for process in [cli.start(*few_kernels, "--out", name, env=environment) for name in "ab"]:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert "Compiling" not in cli(*few_kernels, "--out", "c", env=environment).stderr
    assert contents(tmp_path / "a") == contents(tmp_path / "b") == contents(tmp_path / "c")


def test_output_closed_early_is_no_error(cli, tmp_path):
    process = cli.start(*SHORT, "--out", "study")
    process.stdout.close()
    assert "Error" not in process.stderr.read()
    process.wait()
    assert load_results(tmp_path / "study").is_complete
