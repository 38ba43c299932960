"""Tasks on this machine's cores, as threads or as processes."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from itertools import islice
from typing import Any, TypeVar

from prequential_cli.errors import RunError

Task = TypeVar("Task")
Result = TypeVar("Result")

_TASKS_IN_FLIGHT_PER_CORE = 16


def on_threads(
    function: Callable[[Task], Result], tasks: Iterable[Task], cores: int
) -> Iterator[tuple[Task, Result]]:
    """For a `function` that releases the GIL."""
    return _in_waves(function, tasks, cores, backend="threading")


def on_processes(
    function: Callable[[Task], Result], tasks: Iterable[Task], cores: int
) -> Iterator[tuple[Task, Result]]:
    """The processes leave Ctrl-C to this one, and end with it however it dies."""
    start = {"initializer": _follow_parent, "initargs": (os.getpid(),)}
    try:
        yield from _in_waves(function, tasks, cores, backend="loky", inner_max_num_threads=1, **start)
    except BrokenExecutor:
        raise RunError("A worker process was killed, perhaps for lack of memory.") from None


def _in_waves(
    function: Callable[[Task], Result], tasks: Iterable[Task], cores: int, **backend: Any
) -> Iterator[tuple[Task, Result]]:
    """Waves bound the results that wait in memory for a slow caller."""
    from joblib import Parallel, delayed, parallel_config

    waiting = iter(tasks)
    with parallel_config(**backend), Parallel(cores, batch_size=1, return_as="generator_unordered") as pool:
        while wave := list(islice(waiting, _TASKS_IN_FLIGHT_PER_CORE * cores)):
            calls = (delayed(_numbered)(place, function, task) for place, task in enumerate(wave))
            for place, result in pool(calls):
                yield wave[place], result


def _numbered(place: int, function: Callable[[Task], Result], task: Task) -> tuple[int, Result]:
    return place, function(task)


def _follow_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
