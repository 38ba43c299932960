"""Spreading a study's pieces over threads, processes or a cluster. The numbers are the same on all."""

import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from prequential_cli.errors import RunError
from prequential_cli.parallel.workers import Workers
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.pieces import Task, compute_piece
from prequential_cli.studies.store import CellStore, Piece
from prequential_cli.studies.user_code import code_digest

_SECONDS_WORTH_A_POOL = 4.0


class Job(NamedTuple):
    """A piece to compute, and where it goes."""

    cell: Cell
    store: CellStore
    runs: range
    new_runs: int

    def task(self) -> Task:
        return Task(
            self.cell, self.runs, self.store.load(self.runs) if self.new_runs < len(self.runs) else None
        )


def finish(jobs: list[Job], workers: Workers) -> Iterator[Job]:
    """Compute and save every piece, yielding each job as it ends."""
    try:
        if workers.client:
            yield from _finish_elsewhere(jobs, workers)
            return
        compiled = [job for job in jobs if job.cell.is_compiled]
        yield from _finish_here(compiled, workers if len(compiled) > 1 else Workers(1))
        yield from _finish_interpreted([job for job in jobs if not job.cell.is_compiled], workers)
    except RunError as error:
        raise RunError(f"{error} Finished runs are kept: give the same command again to resume.") from error


def _finish_interpreted(jobs: list[Job], workers: Workers) -> Iterator[Job]:
    """Each method's first piece is made here: that compiles its kernels, and shows if a pool will pay."""
    seconds: dict[str, float] = {}
    rest = []
    for job in jobs:
        if workers.cores == 1 or job.cell.entry.name in seconds:
            rest.append(job)
        else:
            started = time.perf_counter()
            yield from _finish_here([job], Workers(1))
            seconds[job.cell.entry.name] = time.perf_counter() - started
    if sum(seconds.get(job.cell.entry.name, 0) for job in rest) < _SECONDS_WORTH_A_POOL:
        yield from _finish_here(rest, Workers(1))
    else:
        yield from _finish_elsewhere(rest, workers)


def _finish_here(jobs: list[Job], workers: Workers) -> Iterator[Job]:
    def compute_and_save(job: Job) -> None:
        job.store.save(job.runs, compute_piece(job.task()))

    return (job for job, _ in workers.map(compute_and_save, jobs, threaded=True)) if jobs else iter(())


def _finish_elsewhere(jobs: list[Job], workers: Workers) -> Iterator[Job]:
    """Workers send their pieces back, so they need no disk."""
    entries = {job.cell.entry for job in jobs}
    modules = tuple(sorted({name for entry in entries for name in entry.modules}))
    compute = partial(_compute_with_same_code, modules, code_digest(modules))
    packages = sorted({name for entry in entries for name in entry.packages})
    by_start = {(job.cell, job.runs.start): job for job in jobs}
    for task, piece in workers.map(compute, map(Job.task, jobs), describe=_described, packages=packages):
        job = by_start[task.cell, task.runs.start]
        job.store.save(job.runs, piece)
        yield job


def _compute_with_same_code(modules: tuple[str, ...], digest: str, task: Task) -> Piece:
    if code_digest(modules) != digest:
        raise RunError(f"a worker has other code in {', '.join(modules)}, or in a module imported there.")
    return compute_piece(task)


def _described(task: Task) -> str:
    cell, runs, _ = task
    name = f"{cell['method']} on {cell['target']} (cell {cell.record['key']})"
    return f"the piece of runs {runs.start} to {runs.stop - 1} of {name}"
