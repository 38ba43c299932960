"""The formula on real tables' test rows, beside the model that it stands for and MARS (R's earth).

`python -m benchmarks.formulas [held-out|tuning|quick]`
"""

import shutil
import subprocess
import sys
import time
from itertools import islice

import numpy as np
import pandas as pd

from benchmarks.measure import print_table, scratch
from benchmarks.table_peers import write_for_r
from benchmarks.tables import HELD_OUT, TUNING, Split, splits, tables
from prequential_cli.arrays import Floats
from prequential_cli.core.progressive import progressive
from prequential_cli.explanation.explain import explain
from prequential_cli.methods.adaptive.learner import AdaptiveLearner
from prequential_cli.tables import frames

QUICK_TABLES = 4

# With earth's default limit on terms, which is 21 to 201 by the number of columns.
_EARTH = """
suppressMessages(library(earth))
all <- read.csv("x.csv", stringsAsFactors = TRUE)
x <- model.matrix(~ ., Filter(function(column) length(unique(column)) > 1, all[names(all) != "y"]))[, -1]
known <- !is.na(all$y)
y <- all$y[known]
plain <- function(degree) predict(earth(x[known, ], y, degree = degree), x[!known, ])[, 1]
logged <- function(degree) {
  model <- earth(x[known, ], log(y), degree = degree)
  exp(predict(model, x[!known, ])[, 1]) * mean(exp(residuals(model)))
}
write.csv(cbind(sapply(2:1, plain), if (min(y) > 0) sapply(2:1, logged)), "out.csv")
"""


def mars(split: Split) -> Floats:
    """A column of predictions for degree 2, one for degree 1, and the same on log y if y is positive."""
    with scratch() as folder:
        write_for_r(split, folder / "x.csv")
        subprocess.run(["Rscript", "-e", _EARTH], cwd=folder, check=True, capture_output=True)
        return pd.read_csv(folder / "out.csv", index_col=0).to_numpy()


def measure(split: Split) -> dict[str, float]:
    inputs = frames.inputs_of(split.x)
    x = frames.to_matrix(split.x, inputs, learn=True)
    test_x = frames.to_matrix(split.test_x, inputs, learn=False)
    start = time.process_time()
    learner = AdaptiveLearner(inputs)
    progressive(learner, x, split.y)
    predictor = learner.conclude()
    learned = time.process_time()
    formula = explain(predictor, inputs, x).formula
    explained = time.process_time()
    rivals = mars(split) if shutil.which("Rscript") else np.full((len(test_x), 1), np.nan)
    squares = np.mean((rivals - split.test_y[:, None]) ** 2, axis=0)
    return {
        "model": np.mean((predictor.mean(test_x) - split.test_y) ** 2),
        "formula": np.mean((formula.predict(test_x) - split.test_y) ** 2),
        **{f"mars {place}": value for place, value in enumerate(squares)},
        "stated": 1 + formula.added_error,
        "terms": len(formula.terms),
        "entries": sum(map(len, formula.tables().values())),
        "learning": learned - start,
        "explaining": explained - learned,
    }


def main(part: str = "held-out") -> None:
    chosen = tables(TUNING if part == "tuning" else HELD_OUT)
    rows = {}
    for table in islice(chosen, QUICK_TABLES if part == "quick" else None):
        if not rows:
            measure(next(splits(table)))  # loads the kernels
        found = pd.DataFrame(map(measure, splits(table))).mean()
        rows[table.name] = {
            "terms": found["terms"],
            "table entries": found["entries"],
            "RMSE / model's": np.sqrt(found["formula"] / found["model"]),
            "as the report expected": found["stated"],
            "/ MARS, degree 2": np.sqrt(found["formula"] / found["mars 0"]),
            "/ best MARS in hindsight": np.sqrt(found["formula"] / found.filter(like="mars").min()),
            "seconds to explain": found["explaining"],
            "/ seconds to learn": found["explaining"] / found["learning"],
        }
    results = pd.DataFrame(rows).T
    results.loc["median"] = results.median()
    print_table("The formula on test rows", ["table", *results], list(results.itertuples()))


if __name__ == "__main__":
    main(*sys.argv[1:])
