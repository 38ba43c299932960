"""Running under a limit on memory, such as `ulimit -v` or a batch system sets.

Compiled libraries abort the process when they are refused memory, and nothing inside it can catch that. So
under a limit the command runs as a child, with allocators that reserve little, and its parent reports on it.
"""

import os
import signal
import sys

from prequential_cli.errors import RunError

_MARK = "PREQUENTIAL_WATCHED"
_LEAST = 6e8  # bytes of address space: in fewer the libraries fail to load, or hang
_FRUGAL = {
    "MALLOC_ARENA_MAX": "1",  # glibc reserves 64 MB for each thread
    "_RJEM_MALLOC_CONF": "retain:false,narenas:1,dirty_decay_ms:0,muzzy_decay_ms:0",  # for polars
}


def memory_limit() -> int | None:
    """In bytes, if one is set on this process."""
    if os.name != "posix":
        return None
    import resource

    limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((limit for limit in limits if limit != resource.RLIM_INFINITY), default=None)


def out_of_memory() -> str:
    if limit := memory_limit():
        return f"The command ran out of memory under its limit of {limit / 1e9:.2g} GB."
    return "This machine has run out of memory."


def watch_if_limited() -> None:
    """Under a limit, run this same command as a child, and exit as it does."""
    if _MARK in os.environ or not memory_limit():
        return
    import resource
    import subprocess

    if 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] < _LEAST:
        raise RunError(out_of_memory())

    environment = _FRUGAL | dict(os.environ) | {_MARK: "1"}
    child = subprocess.Popen([sys.executable, *sys.orig_argv[1:]], env=environment, close_fds=False)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the child by itself
    signal.signal(signal.SIGTERM, lambda number, _: child.send_signal(number))
    status = child.wait()
    if -status in (signal.SIGABRT, signal.SIGSEGV):
        raise RunError(out_of_memory())
    sys.exit(status if status >= 0 else 128 - status)
