"""Real processes, killed and starved in every way that a long study meets."""

import json
import os
import random
import resource
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from prequential_cli import load_results, run_study
from prequential_cli.storage.folders import locked
from tests.conftest import Cli
from tests.studies import contents, stamps

ON_THREADS = ("run", "hill_sine", "--set", "runs=15000", "--set", "admit=all", "--jobs", 2)
ON_PROCESSES = ("run", "hill_sine", "--set", "runs=1000", "--set", "method=ridge", "--set", "steps=2")
SHORT = ("run", "hill_sine", "--set", "runs=600")


def uninterrupted(factory, arguments):
    folder = factory.mktemp("uninterrupted")
    Cli(folder)(*arguments, "--jobs", 1, "--out", "whole")
    return contents(folder / "whole")


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return uninterrupted(tmp_path_factory, ON_THREADS)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found


def piece_count(folder):
    return len(list(folder.glob("pieces/*/*.npz")))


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


def test_twenty_kills_then_a_resume_change_nothing(cli, tmp_path, whole):
    rng, folder, killed = random.Random(0), tmp_path / "study", 0
    while killed < 20:
        process, wanted = cli.start(*ON_THREADS, "--out", folder), piece_count(folder) + rng.randrange(3)
        wait_for(lambda: piece_count(folder) >= wanted)  # noqa: B023
        time.sleep(rng.uniform(0, 0.005) if piece_count(folder) else rng.uniform(0, 0.5))
        process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        killed += 1
    assert "unfinished" in cli("plot", folder).stderr
    assert "unfinished" in (folder / "report.html").read_text()
    assert 0 < cli.json(*ON_THREADS, "--out", folder)["computed_runs"] < 45_000
    assert contents(folder) == whole
    assert not list(folder.rglob("*.partial"))


@pytest.mark.parametrize("how", ["threads", "processes", "parent killed"])
def test_an_interruption_leaves_no_worker_and_keeps_finished_work(cli, tmp_path, how):
    arguments = ON_THREADS if how == "threads" else ON_PROCESSES
    process = cli.start(
        *arguments, "--set", "runs=100000", "--jobs", 2, "--out", "study", start_new_session=True
    )
    wait_for(lambda: piece_count(tmp_path / "study") >= 4)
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


def test_a_killed_worker_is_reported_and_the_study_resumes(cli, tmp_path, tmp_path_factory):
    process = cli.start(*ON_PROCESSES, "--jobs", 2, "--out", "study")
    wait_for(lambda: piece_count(tmp_path / "study") >= 3)
    pool_of(process)[0].kill()
    errors = process.communicate()[1]
    assert (process.returncode, "same command again" in errors, "Traceback" in errors) == (1, True, False)
    cli(*ON_PROCESSES, "--jobs", 2, "--out", "study")
    assert contents(tmp_path / "study") == uninterrupted(tmp_path_factory, ON_PROCESSES)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler and two workers on loopback, in a folder of their own."""
    home, port = tmp_path_factory.mktemp("cluster"), free_port()
    dask, address = Path(sys.executable).with_name("dask"), f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [dask, "worker", address, "--nthreads", "1", "--no-nanny", *local]
    commands = [dask, "scheduler", "--port", str(port), *local], worker, worker
    logs = [home / f"{number}.log" for number in range(3)]
    processes = []
    try:
        for command, log in zip(commands, logs, strict=True):
            with log.open("w") as file:
                processes.append(subprocess.Popen(command, cwd=home, stderr=file))
        wait_for(lambda: all("Registered to" in log.read_text() for log in logs[1:]))
        yield address, processes, home
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_numbers_though_a_worker_is_killed(cli, tmp_path, whole, cluster):
    address, (_, worker, survivor), home = cluster
    process = cli.start(*ON_THREADS, "--scheduler", address, "--out", "study")
    wait_for(lambda: piece_count(tmp_path / "study") >= 5)
    worker.kill()
    assert process.poll() is None
    errors = process.communicate(timeout=120)[1]
    assert "Traceback" not in errors
    if process.returncode:
        cli(*ON_THREADS, "--scheduler", address, "--out", "study")
    assert contents(tmp_path / "study") == whole
    assert not list(home.rglob("*.npz"))
    # The one worker that is left still does the work: this method predicts the ID of its process.
    config = {"method": lambda x, y, new_x: 0 * new_x + os.getpid(), "runs": 1, "steps": 1}
    results = run_study(config, scheduler=address, out=tmp_path / "where")
    assert results.cells[0].mean_curves[0, 0] == survivor.pid


def test_a_lost_scheduler_is_reported(cli, tmp_path, cluster):
    address, (scheduler, *_), _ = cluster
    process = cli.start(*ON_THREADS, "--set", "runs=1e6", "--scheduler", address, "--out", "study")
    wait_for(lambda: piece_count(tmp_path / "study") >= 5)
    scheduler.kill()
    errors = process.communicate(timeout=120)[1]
    assert (process.returncode, "same command again" in errors, "Traceback" in errors) == (1, True, False), (
        errors
    )


def test_an_unreachable_scheduler_is_a_clear_error(cli, tmp_path):
    assert (
        "cannot be reached" in cli(*SHORT, "--scheduler", f"tcp://127.0.0.1:{free_port()}", status=2).stderr
    )
    assert not list(tmp_path.iterdir())


def test_a_second_command_on_a_folder_is_refused(cli, tmp_path):
    with locked(tmp_path / "study"):
        assert "in use" in cli(*SHORT, "--out", "study", status=2).stderr
    cli(*SHORT, "--out", "study")


def test_a_full_disk_loses_nothing(cli, tmp_path):
    cli(*SHORT, "--out", "study")
    before = contents(tmp_path / "study")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))  # noqa: E731
    failed = cli(*SHORT, "--set", "runs=2000", "--out", "study", status=1, preexec_fn=limit)
    assert "File too large" in failed.stderr
    assert contents(tmp_path / "study") == before
    assert cli.json(*SHORT, "--set", "runs=2000", "--out", "study")["reused_runs"] == 1800


@pytest.mark.parametrize(
    "damage", [lambda data: data[:999], lambda data: b"", lambda data: data[:500] + b"12345678" + data[508:]]
)
def test_a_damaged_piece_is_named_and_alone_computed_again(cli, tmp_path, damage):
    cli(*SHORT, "--out", "study")
    before, piece = contents(tmp_path / "study"), next(tmp_path.rglob("000000250.npz"))
    size = piece.stat().st_size
    piece.write_bytes(damage(piece.read_bytes()))
    if piece.stat().st_size < size:
        assert piece.name in cli("plot", status=2).stderr
    mended = cli(*SHORT, "--out", "study", "--json")
    assert piece.name in mended.stderr
    assert json.loads(mended.stdout)["computed_runs"] == 250
    assert contents(tmp_path / "study") == before


def test_a_newer_format_is_refused_and_left_alone(cli, tmp_path):
    cli(*SHORT, "--out", "study")
    manifest = tmp_path / "study" / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    before = stamps(tmp_path)
    assert "Upgrade" in cli(*SHORT, "--out", "study", status=2).stderr
    assert "Upgrade" in cli("plot", status=2).stderr
    assert stamps(tmp_path) == before


def test_several_first_runs_at_once_share_the_compile_cache(cli, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for process in [cli.start(*SHORT, "--out", name, env=environment) for name in "ab"]:
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert "Compiling" not in cli(*SHORT, "--out", "c", env=environment).stderr
    assert contents(tmp_path / "a") == contents(tmp_path / "b") == contents(tmp_path / "c")


def test_output_closed_early_is_no_error(cli, tmp_path):
    process = cli.start(*SHORT, "--out", "study")
    process.stdout.close()
    assert "Error" not in process.stderr.read()
    process.wait()
    assert load_results(tmp_path / "study").is_complete
