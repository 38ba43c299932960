"""Spreading a study's pieces over threads, processes or a Dask cluster. The numbers are the same on all."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from prequential_cli.errors import InputError, RunError
from prequential_cli.numerics.cores import core_count
from prequential_cli.progress import log
from prequential_cli.studies.cells import SIMULATION_VERSION, Cell
from prequential_cli.studies.methods import METHODS
from prequential_cli.studies.store import CellStore, Piece

_SECONDS_WORTH_A_POOL = 4.0
_SECONDS_TO_CONNECT = 5
_PIECES_IN_FLIGHT_PER_CORE = 16
_RESUME = "Finished runs are kept: give the same command again to resume."


class Job(NamedTuple):
    """A piece to compute, and where it goes."""

    cell: Cell
    store: CellStore
    runs: range
    new_runs: int

    def task(self) -> Any:
        from prequential_cli.studies.pieces import Task

        return Task(
            self.cell, self.runs, self.store.load(self.runs) if self.new_runs < len(self.runs) else None
        )


class Workers(NamedTuple):
    cores: int
    client: Any = None  # of a Dask cluster

    def finish(self, jobs: list[Job]) -> Iterator[Job]:
        """Compute and save every piece, yielding each job as it ends."""
        if not jobs:
            return
        with threadpool_limits(1):
            if self.client:
                yield from self._on_cluster(jobs)
            else:
                yield from self._on_threads([job for job in jobs if job.cell.method.threaded])
                yield from self._on_processes([job for job in jobs if not job.cell.method.threaded])

    def _on_threads(self, jobs: list[Job]) -> Iterator[Job]:
        if self.cores == 1 or len(jobs) < 2:
            return map(_finish_here, jobs)
        from joblib import Parallel, delayed

        pool = Parallel(self.cores, backend="threading", batch_size=1, return_as="generator_unordered")
        return pool(map(delayed(_finish_here), jobs))

    def _on_processes(self, jobs: list[Job]) -> Iterator[Job]:
        """Each method's first piece is made here: that compiles its kernels, and shows if a pool will pay."""
        seconds: dict[str, float] = {}
        rest = []
        for job in jobs:
            if job.cell.method.name in seconds:
                rest.append(job)
            else:
                started = time.perf_counter()
                yield _finish_here(job)
                seconds[job.cell.method.name] = time.perf_counter() - started
        if self.cores == 1 or sum(seconds[job.cell.method.name] for job in rest) < _SECONDS_WORTH_A_POOL:
            yield from map(_finish_here, rest)
            return
        options = {"inner_max_num_threads": 1, "initializer": _follow_parent, "initargs": (os.getpid(),)}
        try:
            yield from _finish_elsewhere(rest, self.cores, "loky", **options)
        except BrokenExecutor:
            raise RunError(f"A worker process was killed, perhaps for lack of memory. {_RESUME}") from None

    def _on_cluster(self, jobs: list[Job]) -> Iterator[Job]:
        from distributed import KilledWorker
        from joblib._dask import DaskDistributedBackend

        class AlwaysRemote(DaskDistributedBackend):
            def effective_n_jobs(self, n_jobs: int) -> int:
                return n_jobs  # on a cluster of one core, joblib would do the work here instead

        if not self.client.nthreads():
            log.info("Waiting for the cluster's first worker.")
            self.client.wait_for_workers(1)
        cores = max(2, sum(self.client.nthreads().values()))
        try:
            yield from _finish_elsewhere(jobs, cores, AlwaysRemote(client=self.client))
        except (KilledWorker, CancelledError, ConnectionError) as error:
            raise RunError(f"The cluster failed: {error} {_RESUME}") from None


@contextmanager
def open_workers(jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    if scheduler is None:
        yield Workers(core_count(jobs))
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install prequential with its `cluster` extra.") from None
    try:
        client = Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"The Dask scheduler at {scheduler} cannot be reached: {error}") from None
    with client:
        yield Workers(core_count(jobs), client)


def _finish_here(job: Job) -> Job:
    from prequential_cli.studies.pieces import compute_piece

    job.store.save(job.runs, compute_piece(job.task()))
    return job


def _finish_elsewhere(jobs: list[Job], cores: int, backend: Any, **options: Any) -> Iterator[Job]:
    """Workers send their pieces back, so they need no disk. Waves bound what waits in memory to be saved."""
    from joblib import Parallel, delayed, parallel_config

    wave = _PIECES_IN_FLIGHT_PER_CORE * cores
    with (
        parallel_config(backend, **options),
        Parallel(cores, batch_size=1, return_as="generator_unordered") as pool,
    ):
        for first in range(0, len(jobs), wave):
            places = range(first, min(first + wave, len(jobs)))
            for place, piece in pool(
                delayed(_compute)(place, jobs[place].task(), _versions()) for place in places
            ):
                jobs[place].store.save(jobs[place].runs, piece)
                yield jobs[place]


def _versions() -> list[Any]:
    return [SIMULATION_VERSION, *(method.version for method in METHODS.values())]


def _compute(place: int, task: Any, versions: list[Any]) -> tuple[int, Piece]:
    from prequential_cli.studies.pieces import compute_piece

    if versions != _versions():
        raise RunError("A worker has another version of prequential. Install the same one everywhere.")
    with threadpool_limits(1):
        return place, compute_piece(task)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
