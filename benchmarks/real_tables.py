"""Held-out accuracy and coverage on real tables, beside the best peer for each table.

`python -m benchmarks.real_tables [tuning] [held-out]`. The peers take most of an hour, so their answers
are kept in results/peers/, or in $PREQUENTIAL_PEERS.
"""

import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks import table_peers
from benchmarks import tables as listings
from benchmarks.measure import ROOT, print_table
from benchmarks.table_peers import LEVELS, Answer, Peer
from benchmarks.tables import Split, Table, splits, tables
from prequential_cli import PrequentialClassifier, PrequentialRegressor
from prequential_cli.arrays import Flags, Floats
from prequential_cli.core.progressive import WARM_UP, progressive
from prequential_cli.methods.adaptive.learner import AdaptiveLearner
from prequential_cli.tables import frames

KEPT = Path(os.environ.get("PREQUENTIAL_PEERS", ROOT / "results" / "peers"))
HALVES = {
    "tuning": (listings.TUNING, listings.TUNING_CLASSES),
    "held-out": (listings.HELD_OUT, listings.HELD_OUT_CLASSES),
}
SCORES = ["RMSE", "CRPS", "interval score"]
CLASS_PEERS = {"catboost": table_peers.catboost_classes, "logistic": table_peers.logistic}


def ours(split: Split) -> Answer:
    model = PrequentialRegressor().fit(split.x, split.y)
    return Answer(model.predict(split.test_x), model.predict_quantiles(split.test_x, LEVELS))


def our_classes(split: Split) -> Answer:
    return Answer(
        PrequentialClassifier().fit(split.x, split.y).predict_proba(split.test_x)[:, 1], np.empty(0)
    )


def answer(table: Table, peer: Peer) -> Answer:
    """For the test rows of all the table's splits."""
    return Answer(*map(np.concatenate, zip(*map(peer, splits(table)), strict=True)))


def kept_answer(table: Table, name: str, peer: Peer) -> Answer:
    path = KEPT / f"{table.name}, {name}.npz"
    if not path.exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        found = answer(table, peer)
        np.savez(path, **found._asdict())
    kept = np.load(path)
    return Answer(kept["mean"], kept["quantiles"])


def actual(table: Table) -> Floats:
    return np.concatenate([split.test_y for split in splits(table)])


def limits(found: Answer) -> Floats:
    return found.quantiles[:, np.searchsorted(LEVELS, [0.025, 0.975])].T


def scores(found: Answer, y: Floats) -> Floats:
    misses, (lower, upper) = y[:, None] - found.quantiles, limits(found)
    crps = 2 * np.mean(misses * (LEVELS - (misses < 0)))
    interval = np.mean(upper - lower + 40 * (np.maximum(lower - y, 0) + np.maximum(y - upper, 0)))
    return np.array([np.sqrt(np.mean((found.mean - y) ** 2)), crps, interval])


def log_loss(found: Answer, y: Floats) -> float:
    return float(-np.mean(np.log(np.where(y == 1, found.mean, 1 - found.mean))))


def peer_answers(table: Table) -> dict[str, Answer]:
    return {name: kept_answer(table, name, peer) for name, peer in table_peers.peers(next(splits(table)))}


def covered_in_file_order(table: Table) -> Flags:
    inputs = frames.inputs_of(table.x)
    track = progressive(AdaptiveLearner(inputs), frames.to_matrix(table.x, inputs, learn=True), table.y)
    return ((track.lower <= table.y) & (table.y <= track.upper))[WARM_UP:]


def regression_rows(listing: str) -> Iterator[dict[str, object]]:
    for table in tables(listing):
        y, found, peers = actual(table), answer(table, ours), peer_answers(table)
        mine, (lower, upper) = scores(found, y), limits(found)
        theirs = pd.DataFrame({name: scores(each, y) for name, each in peers.items()}, index=SCORES).T
        # On log y, a peer's median can be nearer than its mean, and it is given the better of the two.
        medians = {
            name: each._replace(mean=np.median(each.quantiles, axis=1)) for name, each in peers.items()
        }
        theirs["RMSE"] = np.minimum(theirs["RMSE"], [scores(each, y)[0] for each in medians.values()])
        by_peer = theirs.groupby(lambda name: name.partition(",")[0]).min()
        covered = ((lower <= y) & (y <= upper))[np.argsort(found.mean, kind="stable")]
        yield {
            "table": table.name,
            **(mine / theirs.min()),
            **{f"RMSE ÷ {name}'s": mine[0] / rmse for name, rmse in by_peer["RMSE"].items()},
            "thirds": np.array_split(covered, 3),
            "in file order": covered_in_file_order(table),
            "discrete": np.mean(table.y == table.y.min()) > 0.05,
        }


def report_regression(half: str, listing: str) -> None:
    found = pd.DataFrame(regression_rows(listing)).set_index("table")
    ratios = found.drop(columns=["thirds", "in file order", "discrete"])
    ratios.loc["**geometric mean**"] = gmean(ratios)
    title = f"The {half} tables: our scores ÷ the best peer's for that table and score"
    print_table(title, ["table", *ratios], list(ratios.itertuples()))
    rows = []
    for is_discrete, group in found.groupby("discrete"):
        thirds = [np.concatenate(third) for third in zip(*group["thirds"], strict=True)]
        shares = [
            f"{each.mean():.1%}"
            for each in (np.concatenate(thirds), *thirds, np.concatenate(list(group["in file order"])))
        ]
        rows.append(
            [f"{len(group)} {'with many at their least value' if is_discrete else 'continuous'}", *shares]
        )
    print_table(
        "Coverage of 95% intervals",
        ["tables", "pooled", "lowest third", "middle", "highest", "track record, in file order"],
        rows,
    )


def report_classes(half: str, listing: str) -> None:
    ratios = {}
    for table in tables(listing):
        y = actual(table)
        theirs = [log_loss(kept_answer(table, name, peer), y) for name, peer in CLASS_PEERS.items()]
        ratios[table.name] = log_loss(answer(table, our_classes), y) / np.array([min(theirs), *theirs])
    ratios["**geometric mean**"] = gmean(list(ratios.values()))
    columns = ["table", "÷ the better", "÷ CatBoost", "÷ logistic regression"]
    print_table(
        f"The {half} tables of two classes: log loss", columns, [[name, *row] for name, row in ratios.items()]
    )


def main(halves: list[str]) -> None:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for half in halves or HALVES:
            numbers, classes = HALVES[half]
            report_regression(half, numbers)
            report_classes(half, classes)


if __name__ == "__main__":
    main(sys.argv[1:])
