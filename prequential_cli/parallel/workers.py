"""One map over tasks, on this machine or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from threadpoolctl import threadpool_limits

from prequential_cli.numerics.cores import core_count
from prequential_cli.parallel.cluster import connect, on_cluster
from prequential_cli.parallel.local import on_processes, on_threads

Task = TypeVar("Task")
Result = TypeVar("Result")


class Workers(NamedTuple):
    """Where tasks run. `open_workers` makes one."""

    cores: int
    client: Any = None  # of a Dask cluster

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Iterable[Task],
        *,
        describe: Callable[[Task], str] = str,
        threaded: bool = False,
        packages: Sequence[str] = (),
    ) -> Iterator[tuple[Task, Result]]:
        """Each task with its result, in the order in which they end. Tasks are taken a few at a time.

        Parameters
        ----------
        describe
            Names a task in an error, as in "the series 1 to 500".
        threaded
            Whether `function` releases the GIL, and so needs no processes of its own on this machine.
        packages
            Modules whose version on a cluster's workers must be this machine's, beside the numerical ones.

        Examples
        --------
        >>> with open_workers(jobs=2, scheduler=None) as workers:
        ...     sorted(workers.map(abs, [-1, 2], threaded=True))
        [(-1, 1), (2, 2)]
        """
        with threadpool_limits(1):
            if self.client:
                yield from on_cluster(function, tasks, self.client, describe=describe, packages=packages)
            elif self.cores == 1:
                yield from ((task, function(task)) for task in tasks)
            else:
                yield from (on_threads if threaded else on_processes)(function, tasks, self.cores)


@contextmanager
def open_workers(jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    """The Dask cluster at `scheduler`, or else `jobs` cores of this machine: by default, all."""
    if scheduler is None:
        yield Workers(core_count(jobs))
    else:
        with connect(scheduler) as client:
            yield Workers(core_count(jobs), client)
