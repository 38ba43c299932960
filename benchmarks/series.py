"""Forecasts of series beside statsforecast's: accuracy, intervals, speed and memory.

`python -m benchmarks.series [competitions|seasons|sunspots|speed|scale|quick ...]`
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import ROOT, command_usage, print_table, process_usage, scratch
from benchmarks.series_data import COMPETITIONS, FREQUENCIES, Split, competition, two_seasons
from benchmarks.series_peers import AUTOMATIC, CACHE, arima_sample, peer_forecasts
from prequential_cli import fit_dynamic, forecast
from prequential_cli.jobs.series.batch import Request, forecast_batch
from prequential_cli.jobs.series.history import SeriesRows
from prequential_cli.methods.smoothing.seasons import checked_periods

LEVELS = [0.5, 0.025, 0.975]


def many(splits: Sequence[Split]) -> np.ndarray:
    """The median, the limits and the mean, as `forecast --id` makes them. Each is (series, horizon)."""
    horizon = len(splits[0].future)
    series = [SeriesRows(split.past, np.empty((len(split.past), 0))) for split in splits]
    batch = forecast_batch(series, Request(horizon, checked_periods(splits[0].seasons)))
    made = np.vstack([batch.forecast.quantile(LEVELS).T, batch.forecast.mean]).reshape(4, -1, horizon)
    return made[:, np.argsort(list(batch.made))]


def interval_score(lower: np.ndarray, upper: np.ndarray, actual: np.ndarray) -> np.ndarray:
    return upper - lower + 40 * (np.maximum(lower - actual, 0) + np.maximum(actual - upper, 0))


def coverage(lower: np.ndarray, upper: np.ndarray, actual: np.ndarray) -> float:
    return float(np.mean((lower <= actual) & (actual <= upper)))


def geometric_mean(rows: Sequence[Sequence[float]]) -> list[float]:
    return np.exp(np.log(rows).mean(axis=0)).tolist()


def competition_scores(name: str, frequency: str) -> list[float]:
    splits = competition(name, frequency)
    actual = np.array([split.future for split in splits])
    lag = splits[0].seasons[0]
    scales = np.array([np.abs(split.past[lag:] - split.past[:-lag]).mean() for split in splits])
    peers = {peer: peer_forecasts(peer, f"{name}-{frequency}", splits) for peer in AUTOMATIC}
    median, lower, upper, mean = many(splits)

    def ratio(own: np.ndarray, theirs: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        """Of the mean scaled losses, over the series that the peer forecast."""
        scaled = np.array([own.mean(axis=1), theirs.mean(axis=1)])[:, rows] / scales[rows]
        own_total, their_total = scaled[:, np.isfinite(scaled[1])].sum(axis=1)
        return own_total / their_total

    errors = np.abs(median - actual)
    points = [peer.point for peer in peers.values()]
    sample = arima_sample(splits)
    ets = peers["AutoETS"]
    return [
        float((errors.mean(axis=1) / scales).mean()),
        ratio(errors, np.abs(np.nanmedian(points, axis=0) - actual), sample),
        ratio(errors, np.abs(np.nanmedian(points[:3], axis=0) - actual)),
        *(ratio(errors, np.abs(point - actual)) for point in points),
        ratio(np.abs(mean - actual), np.abs(ets.point - actual)),
        ratio(interval_score(lower, upper, actual), interval_score(ets.lower, ets.upper, actual)),
        100 * coverage(lower, upper, actual),
        100 * coverage(ets.lower, ets.upper, actual),
    ]


def competitions(names: Sequence[str] = COMPETITIONS) -> None:
    scores = {f"{name} {each}": competition_scores(name, each) for name in names for each in FREQUENCIES}
    held_out = [row for group, row in scores.items() if not group.startswith("M3")]
    means = {"geometric mean": geometric_mean(list(scores.values()))}
    means |= {"held out only": geometric_mean(held_out)} if held_out else {}
    columns = ["group", "MASE", "÷ median of four", "÷ median of three", *(f"÷ {peer}" for peer in AUTOMATIC)]
    columns += ["mean's MASE ÷ AutoETS", "interval score ÷ AutoETS", "covered, %", "AutoETS covered, %"]
    rows = [
        [group, *(f"{value:.3f}" for value in row[:-2]), *row[-2:]] for group, row in (scores | means).items()
    ]
    print_table(
        "The median forecast; AutoARIMA and the median of four on a sample of monthly series", columns, rows
    )


def seasons() -> None:
    rows = []
    for held_out in (False, True):
        for name, splits in two_seasons(held_out=held_out).items():
            actual = np.array([split.future for split in splits])
            made = [forecast(past, len(future), periods).quantile(LEVELS) for past, future, periods in splits]
            median, lower, upper = np.moveaxis(made, -1, 0)
            peer = peer_forecasts("MSTL", name, splits)
            error = np.abs(median - actual).mean() / np.abs(peer.point - actual).mean()
            score = interval_score(lower, upper, actual).mean() / interval_score(*peer[1:3], actual).mean()
            covered = [f"{coverage(*limits, actual):.0%}" for limits in ((lower, upper), peer[1:3])]
            rows.append([name, "yes" if held_out else "no", error, score, *covered])
    columns = ["series", "held out", "MAE ÷ MSTL", "interval score ÷ MSTL", "covered", "MSTL covered"]
    print_table("Two seasons", columns, rows)


def sunspots(horizon: int = 11) -> None:
    y = pl.read_csv(ROOT / "examples" / "sunspots.csv", comment_prefix="#")["sunspots"].to_numpy()
    origins = range(200, len(y) - horizon + 1, 4)
    actual = np.array([y[origin : origin + horizon] for origin in origins])
    models = {
        "forecast": lambda past: forecast(past, horizon),
        "the lagged model alone": lambda past: fit_dynamic(past).forecast(horizon),
    }
    rows = []
    for name, model in models.items():
        made = [model(y[:origin]) for origin in origins]
        mean, lower, upper = np.moveaxis([[each.mean, *each.interval(0.95)] for each in made], 1, 0)
        squares = (mean - actual) ** 2
        score = interval_score(lower, upper, actual).mean()
        rows.append(
            [name, squares[:, 0].mean() ** 0.5, squares.mean() ** 0.5, score, coverage(lower, upper, actual)]
        )
    columns = ["model", "RMSE, 1 year", f"RMSE, 1 to {horizon} years", "interval score", "covered"]
    print_table(f"Sunspots, from {len(origins)} origins", columns, rows)


def write_series(path: Path, series: Sequence[np.ndarray]) -> None:
    lengths = [len(y) for y in series]
    months = np.datetime64("1990-01") + np.concatenate([np.arange(length) for length in lengths])
    ids = np.repeat(np.arange(len(series)), lengths)
    pl.DataFrame({"id": ids, "date": months.astype("datetime64[D]"), "y": np.concatenate(series)}).write_csv(
        path
    )


def forecast_command(file: str) -> list[str]:
    return ["forecast", file, "--id", "id", "--target", "y", "--horizon", "18", "--out", "made.csv"]


def speed() -> None:
    splits = competition("M3", "monthly")
    peer = float(np.nansum(peer_forecasts("AutoETS", "M3-monthly", splits).seconds))
    rows = []
    with scratch() as folder:
        write_series(folder / "m3.csv", [split.past for split in splits])
        for jobs in (1, 2):
            used = min(
                command_usage(*forecast_command("m3.csv"), "--jobs", jobs, cwd=folder) for _ in range(4)
            )
            rows.append([jobs, *used, peer / used.cpu_seconds])
    columns = ["cores", "seconds", "CPU seconds", "MB", "AutoETS's CPU time ÷ ours"]
    print_table(
        f"The whole command on the monthly M3 series; AutoETS takes {peer:.1f} s to fit", columns, rows
    )


_READ_ONLY = """
from pathlib import Path
from prequential_cli.tables.reader import read_table
from prequential_cli.tables.records import choose
choose(read_table(Path("many.csv")), "y", series=True, id="id")
"""


def scale(counts: Sequence[int] = (10_000, 100_000)) -> None:
    """Each series is the last 48 to 96 months of one from M3, with new noise."""
    random = np.random.default_rng(0)
    pasts = [split.past for split in competition("M3", "monthly")]
    rows = []
    with scratch() as folder:
        for count in counts:
            tails = [pasts[at][-random.integers(48, 97) :] for at in random.integers(len(pasts), size=count)]
            write_series(
                folder / "many.csv", [(y * random.lognormal(0, 0.02, len(y))).round(2) for y in tails]
            )
            table = process_usage([sys.executable, "-c", _READ_ONLY], cwd=folder)
            used = command_usage(*forecast_command("many.csv"), "--jobs", 1, cwd=folder)
            rows.append([f"{count:,}", *used, table.megabytes])
    print_table(
        "Many series, on one core", ["series", "seconds", "CPU seconds", "MB", "MB to read the table"], rows
    )


def main(names: list[str]) -> None:
    parts = {part.__name__: part for part in (competitions, seasons, sunspots, speed, scale)}
    if not CACHE.is_dir():
        print(f"Skipped: {CACHE} is absent. benchmarks/series_peers.py says how to fill it.")
        return
    if names == ["quick"]:
        speed()
        scale((1000, 10_000))
        return
    for name in names or parts:
        parts[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
