"""How many runs give a cell a standard error. It looks at fixed counts, so a resumed study agrees."""

import math
from collections.abc import Iterator

from prequential_cli.arrays import Floats
from prequential_cli.studies.statistics import mean_and_error
from prequential_cli.studies.store import CellStore

FEWEST_RUNS = 50
"""With fewer, the standard error is itself too unsure to stop by."""
_ROUNDED_TO = 25
_MOST_GROWTH = 4


def runs_needed(store: CellStore, runs: int, precision: float) -> int:
    """`runs` if so many make the final error precise enough at every τ, and else how many to try."""

    def final_errors() -> Iterator[Floats]:
        return (store.read(piece, "final_pmse")[0][: len(piece)] for piece in store.ranges(runs))

    mean, error = mean_and_error(final_errors())
    shortfall = float((error / (precision * mean.clip(1e-300))).max()) ** 2
    if shortfall < 1:
        return runs
    return _ROUNDED_TO * (math.floor(runs * min(shortfall, _MOST_GROWTH) / _ROUNDED_TO) + 1)
