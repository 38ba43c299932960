"""`python -m benchmarks [NAME ...]` runs the named benchmarks, or all, each in a process of its own."""

import os
import platform
import subprocess
import sys

from benchmarks.measure import ROOT

BENCHMARKS = (
    "start_up",
    "studies",
    "subsets",
    "accuracy_1d",
    "real_tables",
    "table_times",
    "ablation",
    "formulas",
    "effects",
    "streaming",
    "reading",
    "commands_on_tables",
    "lags",
    "dynamics",
    "series",
)


def main(names: list[str]) -> None:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"There is no benchmark {', '.join(unknown)}. Choose from: {', '.join(BENCHMARKS)}.")
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in names or BENCHMARKS:
        print(f"\n## {name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=ROOT, check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
