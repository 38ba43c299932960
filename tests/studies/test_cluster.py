"""A real Dask scheduler and workers, on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn

from prequential_cli import load_results, run_study
from prequential_cli.errors import RunError
from prequential_cli.parallel import cluster as cluster_module
from tests.studies import ON_THREADS, contents, piece_count, wait_for

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
FLAT = "def flat(x, y, new_x): return 0 * new_x + {}"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Cluster:
    """Its processes run in a folder of their own, which is first on the workers' path."""

    def __init__(self, home):
        port = free_port()
        self.home = home
        self.address = f"tcp://127.0.0.1:{port}"
        self.processes = []
        self.scheduler = self._start("scheduler", "--port", str(port))
        self.workers = []

    def _start(self, *arguments):
        path = os.pathsep.join([str(self.home), *os.environ.get("PYTHONPATH", "").split(os.pathsep)])
        environment = os.environ | {"PYTHONPATH": path, "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
        command = [Path(sys.executable).with_name("dask"), *arguments, *LOCAL]
        with (self.home / f"{len(self.processes)}.log").open("w") as log:
            self.processes.append(subprocess.Popen(command, cwd=self.home, stderr=log, env=environment))
        return self.processes[-1]

    def with_workers(self, count):
        """Start as many as are needed for so many to be alive."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < count:
            self.workers.append(self._start("worker", self.address, "--nthreads", "1", "--no-nanny"))
        logs = [self.home / f"{self.processes.index(worker)}.log" for worker in self.workers]
        wait_for(lambda: all("Registered to" in log.read_text() for log in logs))
        return self.address

    def keep_workers(self, count):
        for worker in self.workers[count:]:
            worker.kill()
            worker.wait()
        return self.with_workers(count)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("cluster"))
    yield started
    for process in started.processes:
        process.kill()
        process.wait()


def test_the_numbers_are_the_same_though_a_worker_is_killed(tmp_path, whole, cluster):
    address = cluster.with_workers(2)

    def kill_one(done, total):
        if done >= 1000:
            cluster.workers[1].kill()

    overrides = {"runs": 5000, "admit": "all", "as": 3, "steps": 20, "intervals": False}
    run_study("hill_sine", scheduler=address, progress=kill_one, out=tmp_path / "study", **overrides)
    assert contents(tmp_path / "study") == whole
    assert not list(cluster.home.rglob("*.npz"))
    # The one worker that is left still does the work: this method predicts the ID of its process.
    config = {"method": lambda x, y, new_x: 0 * new_x + os.getpid(), "runs": 1, "steps": 1}
    results = run_study(config, scheduler=address, out=tmp_path / "where")
    assert results.cells[0].mean_curves[0, 0] == cluster.workers[0].pid


def test_a_worker_without_the_users_module_or_with_another_is_refused(tmp_path, cluster, own_modules):
    own_modules(flat_method=FLAT.format(1))
    config = {"method": {"regressor": "flat_method.flat"}, "runs": 1}
    options = {"scheduler": cluster.keep_workers(1), "imports": ["flat_method"], "out": tmp_path / "study"}
    with pytest.raises(RunError, match=r"runs 0 to 0 of flat on hill.*a worker cannot import flat_method"):
        run_study(config, **options)
    (cluster.home / "flat_method.py").write_text(FLAT.format(2))
    with pytest.raises(RunError, match="a worker has other code in flat_method"):
        run_study(config, **options)
    assert not piece_count(tmp_path / "study")


def test_a_worker_with_another_scikit_learn_is_refused(tmp_path, cluster, monkeypatch):
    installed = sklearn.__version__
    monkeypatch.setattr(sklearn, "__version__", "1.0.0")
    with pytest.raises(RunError, match=f"a worker has sklearn {installed}, and this machine 1.0.0"):
        run_study({"method": "ridge"}, runs=1, scheduler=cluster.keep_workers(1), out=tmp_path)


@pytest.mark.parametrize(
    ("workers", "words"), [(1, "Every worker of the cluster has died"), (2, "Each worker that took")]
)
def test_a_method_that_kills_each_worker_is_named_and_finished_pieces_are_kept(
    tmp_path, cluster, monkeypatch, workers, words
):
    monkeypatch.setattr(
        cluster_module, "PATIENCE", cluster_module.Patience(with_no_worker=1.0, tasks_per_thread=1)
    )
    config = {"method": ["least_squares", {"name": "deadly", "regressor": lambda x, y, new_x: os._exit(1)}]}
    if workers > 1:
        config["method"].pop(0)
    with pytest.raises(RunError, match=f"{words}.* the piece of runs 0 to 1 of deadly on hill"):
        run_study(config, runs=2, scheduler=cluster.keep_workers(workers), out=tmp_path)
    assert workers > 1 or load_results(tmp_path).finished_runs == 2
    for worker in cluster.workers:
        worker.wait()


def test_a_worker_without_the_package_is_named_and_then_a_lost_scheduler(cli, tmp_path, cluster):
    broken = cluster.home / "prequential_cli.py"
    broken.write_text("raise ImportError")
    cluster.keep_workers(0)
    with pytest.raises(RunError, match=r"runs 0 to 1 of paper.*a worker cannot import prequential_cli"):
        run_study({"runs": 2}, scheduler=cluster.with_workers(1), out=tmp_path / "first")
    broken.unlink()
    cluster.keep_workers(0)
    process = cli.start(*ON_THREADS, "--set=runs=1e5", "--scheduler", cluster.with_workers(1), "--out=study")
    wait_for(lambda: piece_count(tmp_path / "study") >= 2)
    cluster.scheduler.kill()
    errors = process.communicate(timeout=120)[1]
    assert (process.returncode, "same command again" in errors, "Traceback" in errors) == (1, True, False), (
        errors
    )


def test_an_unreachable_scheduler_is_a_clear_error(command, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "PATIENCE", cluster_module.Patience(to_connect=0.2))
    address = f"tcp://127.0.0.1:{free_port()}"
    assert "cannot be reached" in command("run", "hill_sine", "--scheduler", address, status=2).stderr
    assert not list(tmp_path.iterdir())
