"""Tasks on a Dask cluster. Every failure there ends in an error here, which names the task."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from typing import Any, TypeVar

from prequential_cli.errors import InputError, RunError
from prequential_cli.progress import log

Task = TypeVar("Task")
Result = TypeVar("Result")

_ALWAYS_CHECKED = ("prequential_cli", "numpy", "scipy", "numba")


@dataclass(frozen=True)
class Patience:
    """How long a cluster is waited for, in seconds, and how far ahead it is fed."""

    to_connect: float = 5.0
    with_no_worker: float = 10.0
    """Long enough for Dask to restart a worker that has died."""
    between_checks: float = 0.5
    tasks_per_thread: int = 4


PATIENCE = Patience()


def connect(scheduler: str) -> Any:
    """A Dask client, which the caller closes."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install prequential with its `cluster` extra.") from None
    try:
        return Client(scheduler, timeout=PATIENCE.to_connect, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"The Dask scheduler at {scheduler} cannot be reached: {error}") from None


def on_cluster(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    client: Any,
    *,
    describe: Callable[[Task], str],
    packages: Sequence[str],
) -> Iterator[tuple[Task, Result]]:
    """Workers send their results back, so they need no shared disk."""
    import cloudpickle

    versions = {
        name: getattr(import_module(name), "__version__", "") for name in (*_ALWAYS_CHECKED, *packages)
    }
    checked_call = _checked_call(versions)
    if not client.nthreads():
        log.info("Waiting for the cluster's first worker.")
        client.wait_for_workers(1)
    executor = client.get_executor(pure=False)
    waiting = iter(tasks)
    running: dict[Future[Result], Task] = {}
    last_alive = time.monotonic()
    while True:
        if threads := _thread_count(client):
            last_alive = time.monotonic()
        for task in islice(waiting, max(PATIENCE.tasks_per_thread * max(threads, 1) - len(running), 0)):
            running[executor.submit(checked_call, cloudpickle.dumps((function, task)))] = task
        if not running:
            return
        if time.monotonic() - last_alive > PATIENCE.with_no_worker:
            oldest = describe(next(iter(running.values())))
            raise RunError(f"Every worker of the cluster has died. The first task left undone is {oldest}.")
        done = wait(running, PATIENCE.between_checks, FIRST_COMPLETED).done
        # Results come before failures, so that none that has arrived is lost.
        for future in sorted(done, key=lambda future: future.cancelled() or future.exception() is not None):
            task = running.pop(future)
            yield task, _result(future, describe(task))


def _thread_count(client: Any) -> int:
    try:
        return sum(client.nthreads().values())
    except (OSError, AttributeError, RuntimeError, CancelledError):  # a closed client has no `scheduler`
        raise RunError("The connection to the cluster's scheduler was lost.") from None


def _result(future: Future[Result], task: str) -> Result:
    from distributed import KilledWorker

    try:
        return future.result()
    except InputError:
        raise
    except KilledWorker:
        raise RunError(f"Each worker that took {task} died, perhaps for lack of memory.") from None
    except CancelledError:
        raise RunError(f"The cluster cancelled {task}: its scheduler may be lost.") from None
    except Exception as error:
        raise RunError(f"The cluster failed on {task}: {error}") from error


def _checked_call(versions: dict[str, str]) -> Callable[[bytes], Any]:
    """What a worker runs. Being nested, it travels by value, and so works where this package is missing."""

    def call(pickled: bytes) -> Any:
        import importlib
        import pickle

        for name, wanted in versions.items():
            try:
                found = getattr(importlib.import_module(name), "__version__", "")
            except ImportError:
                raise RuntimeError(f"a worker cannot import {name}. Install it on every worker.") from None
            if found != wanted:
                raise RuntimeError(
                    f"a worker has {name} {found}, and this machine {wanted}. Install the same everywhere."
                )
        from threadpoolctl import threadpool_limits

        function, task = pickle.loads(pickled)
        with threadpool_limits(1):
            return function(task)

    return call
