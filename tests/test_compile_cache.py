"""The cache of machine code never runs stale code, and repairs itself."""

import os
import resource
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT

KERNELS = """
from prequential_cli.constants import OFFSET
from prequential_cli.numerics.compiled import kernel, leaf_kernel

@leaf_kernel
def inner(value):
    return value + OFFSET

@kernel
def outer(pair):
    return 10 * inner(pair.first)
"""
RUN = """
import collections, logging, sys
from prequential_cli.kernels import outer
logging.basicConfig(level="INFO", stream=sys.stdout, format="%(message).9s")
Pair = collections.namedtuple("Pair", sys.argv[1])
print(outer(Pair(first=1, second=5)))
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the little that compiling needs, with two kernels and a constant of its own."""
    package = tmp_path / "prequential_cli"
    (package / "numerics").mkdir(parents=True)
    for name in ("__init__", "errors", "files", "progress", "numerics/compiled", "numerics/numba_internals"):
        shutil.copy(ROOT / "prequential_cli" / f"{name}.py", package / f"{name}.py")
    (package / "kernels.py").write_text(KERNELS)
    (package / "constants.py").write_text("OFFSET = 1")
    return package


def run(package, fields="first second", **options):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "-B", "-c", RUN, fields]
    done = subprocess.run(
        command, cwd=package.parent, env=environment, capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def fill_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))


def test_changed_code_runs_though_its_cache_write_failed(package):
    assert run(package) == ["Compiling", "20"]
    (package / "constants.py").write_text("OFFSET = 2")
    assert run(package, preexec_fn=fill_disk) == ["Compiling", "30"]
    assert run(package) == ["Compiling", "30"]
    assert len(list(package.glob("__pycache__/*"))) == 1
    assert run(package, "second first") == ["Compiling", "30"]


def test_a_damaged_cache_is_repaired(package):
    run(package)
    (entry,) = package.glob("__pycache__/*")
    whole = entry.read_bytes()
    for damaged in (b"", whole[:500] + bytes(50) + whole[550:]):
        entry.write_bytes(damaged)
        assert run(package) == ["Compiling", "20"]
    assert run(package) == ["20"]
