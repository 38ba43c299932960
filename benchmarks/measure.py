"""What all benchmarks share: clocks, a runner for the real command, and a table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

ROOT = Path(__file__).parents[1]
REAL_DATA = Path(os.environ.get("PREQUENTIAL_DATA", ROOT / "data"))


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # peak resident memory


def best_time(work: Callable[[], object], *, repeats: int = 3) -> float:
    """The least wall time of `work`, with one BLAS thread."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    return min(times)


# A child's peak memory starts from its parent's size, so a small process stands between the two.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(status, time.perf_counter() - start, used.ru_utime + used.ru_stime, megabytes)
"""


def process_usage(
    command: Sequence[object], *, cwd: Path = ROOT, status: int = 0, **environment: str
) -> Usage:
    """What a whole process takes, start-up included."""
    metered = [sys.executable, "-c", _METER, *map(str, command)]
    done = subprocess.run(metered, cwd=cwd, capture_output=True, text=True, env=os.environ | environment)
    found, *figures = done.stdout.split()
    if int(found) != status:
        raise RuntimeError(f"{command} ended with status {found}:\n{done.stderr}")
    return Usage(*map(float, figures))


def command_usage(*arguments: object, cwd: Path, status: int = 0, **environment: str) -> Usage:
    """What `prequential ARGUMENTS` takes."""
    command = [Path(sys.executable).with_name("prequential"), *arguments]
    return process_usage(command, cwd=cwd, status=status, **environment)


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def print_table(title: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """A Markdown table, ready for the docs."""

    def field(value: object) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        return str(value)

    print(f"\n{title}\n")
    for row in (columns, ["---"] * len(columns), *rows):
        print("| " + " | ".join(map(field, row)) + " |", flush=True)
