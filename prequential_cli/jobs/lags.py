"""The job of choosing lags, and its results folder."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from prequential_cli import __version__, files
from prequential_cli.dynamics.choice import ErrorSearch, Recommendation, index_and_recommendation
from prequential_cli.dynamics.lag_search import LagSearch
from prequential_cli.dynamics.lipschitz import Candidate, IndexSearch, LipschitzIndex
from prequential_cli.dynamics.series import Lags
from prequential_cli.dynamics.systems import parse_system, simulate, true_lags
from prequential_cli.errors import InputError
from prequential_cli.jobs.fitting import default_folder
from prequential_cli.jobs.recordings import Recordings, read_recordings
from prequential_cli.progress import Progress, silent
from prequential_cli.storage.folders import locked, own_manifest, write_manifest

if TYPE_CHECKING:
    from prequential_cli.jobs.lags_config import LagsConfig, SystemSection

METHOD_VERSION = 2  # raise it whenever the same data would give another outcome
SHOWN_BEYOND = 3  # regressors past a choice
_OUTCOME = "lags.json"


class LagJob(NamedTuple):
    name: str
    recordings: Recordings
    search: LagSearch
    fraction: float

    @classmethod
    def from_config(cls, config: "LagsConfig", base: Path) -> Self:
        if config.system:
            name = "simulated"
            recordings = _simulated(config.system)
        else:
            paths = [base / path for path in config.data]
            recordings = read_recordings(paths, str(config.target), config.inputs, config.options())
            name = paths[0].name.split(".")[0]
        limits = config.model_dump(include={"max_lag", "delay", "max_delay"})
        search = LagSearch.of(recordings.series.input_count, **limits)
        return cls(config.name or name, recordings, search, config.fraction)

    def settings(self) -> dict[str, Any]:
        delays = [[tried[0], tried[-1]] for tried in self.search.delays]
        columns = _columns(self.recordings.signals, self.recordings.series.output_count)
        return columns | {"max_lag": self.search.max_lag, "delays": delays, "fraction": self.fraction}

    def digest(self) -> str:
        series = self.recordings.series
        data = hashlib.sha256(series.signals.tobytes() + series.starts.tobytes()).hexdigest()
        return files.short_digest([data, self.settings(), METHOD_VERSION, __version__])


class LagOutcome(NamedTuple):
    signals: Sequence[str]
    lipschitz: LipschitzIndex
    knee: Lags | None
    recommendation: Recommendation
    at_edge: bool

    @property
    def inputs(self) -> Sequence[str]:
        return self.signals[len(self.targets) :]

    @property
    def targets(self) -> Sequence[str]:
        return self.signals[: len(self.signals) - len(self.lipschitz.candidates[0].lags.delays)]

    def as_json(self) -> dict[str, Any]:
        entries = [candidate._asdict() for candidate in self.lipschitz.candidates]
        errors = sorted(self.recommendation.errors.items())
        return {
            "chosen": lags_as_json(self.recommendation.chosen),
            "knee": lags_as_json(self.knee),
            "least_error": lags_as_json(self.recommendation.best),
            "agree": self.knee == self.recommendation.best,
            "at_edge": self.at_edge,
            **_columns(self.signals, len(self.targets)),
            "rows": self.lipschitz.rows,
            "quotients": self.lipschitz.quotients,
            "index": [_entry(entry.pop("lags"), **entry) for entry in entries],
            "errors": [_entry(lags, value=error) for lags, error in errors],
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        def lags(key: str) -> Lags | None:
            return saved[key] and lags_from_json(saved[key])

        candidates = [
            Candidate(lags_from_json(entry), *(_number(entry[name]) for name in Candidate._fields[1:]))
            for entry in saved["index"]
        ]
        errors = {lags_from_json(entry): entry["value"] for entry in saved["errors"]}
        index = LipschitzIndex(candidates, saved["rows"], saved["quotients"])
        recommendation = Recommendation(errors, lags("least_error"), lags("chosen"))
        return cls(
            [*saved.get("targets", [saved["target"]]), *saved["inputs"]],
            index,
            lags("knee"),
            recommendation,
            saved["at_edge"],
        )


def choose_lags(job: LagJob, *, jobs: int | None = None, progress: Progress = silent) -> LagOutcome:
    series, signals, _ = job.recordings
    indexing = IndexSearch(series, job.search, fraction=job.fraction, names=signals, jobs=jobs)
    errors = ErrorSearch(series, job.search)
    index, knee, recommendation = index_and_recommendation(indexing, errors, progress)
    if (
        recommendation.chosen
    ):  # for the report and the knee plot: the search passes over what is plainly worse
        shown = index.lowest_of_each_size(up_to=recommendation.chosen.size + SHOWN_BEYOND)
        recommendation = recommendation._replace(
            errors=recommendation.errors | {lags: errors.error(lags) for lags in shown}
        )
    at_edge = recommendation.chosen is not None and job.search.at_edge(recommendation.chosen)
    return LagOutcome(signals, index, knee, recommendation, at_edge)


def run_job(
    job: LagJob, out: Path | None, *, jobs: int | None = None, progress: Progress = silent
) -> tuple[LagOutcome, Path]:
    """The outcome and its folder. A job that was done before is read back."""
    digest = job.digest()
    folder = out or default_folder(job.name).with_name(f"lags-{digest}")
    if _holds(folder, digest) and (folder / _OUTCOME).exists():
        return load_outcome(folder), folder
    outcome = choose_lags(job, jobs=jobs, progress=progress)
    with locked(folder):
        _holds(folder, digest)
        facts = {
            "name": job.name,
            "digest": digest,
            "settings": job.settings(),
            "account": job.recordings.account,
        }
        write_manifest(folder, "lags", facts)
        _write_table(folder / "index.csv", outcome)
        files.write_text(folder / _OUTCOME, json.dumps(outcome.as_json(), indent=1, allow_nan=False) + "\n")
    return outcome, folder


def load_outcome(folder: Path) -> LagOutcome:
    try:
        return LagOutcome.from_json(json.loads((folder / _OUTCOME).read_bytes()))
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder / _OUTCOME} is missing or damaged. Delete it, and choose the lags again."
        ) from None


def lags_as_json(lags: Lags | None) -> dict[str, Any] | None:
    return lags and _entry(lags)


def lags_from_json(entry: Mapping[str, Any]) -> Lags:
    delay = entry["delay"] if entry["input_lags"] else []
    return Lags(
        entry["output_lags"], entry["input_lags"], (delay,) if isinstance(delay, int) else tuple(delay)
    )


def _columns(signals: Sequence[str], outputs: int) -> dict[str, Any]:
    several = {"targets": list(signals[:outputs])} if outputs > 1 else {}
    return {"target": signals[0], **several, "inputs": list(signals[outputs:])}


def _simulated(settings: "SystemSection") -> Recordings:
    system = parse_system(settings.expression)
    series = simulate(system, rows=settings.rows, noise=settings.noise, seed=settings.seed)
    account = (
        f"Simulated {series.rows:,} rows of y[t] = {system.text}, with noise {settings.noise:g} and seed "
        f"{settings.seed}. Its true lags are {true_lags(system)}."
    )
    return Recordings(series, ["y", "u"][: 1 + series.input_count], [account])


def _entry(lags: Lags, **numbers: float) -> dict[str, Any]:
    delay = list(lags.delays) if len(lags.delays) > 1 else sum(lags.delays)
    known = {name: None if math.isnan(number) else number for name, number in numbers.items()}
    return {"output_lags": lags.output_lags, "input_lags": lags.input_lags, "delay": delay, **known}


def _number(saved: Any) -> Any:
    return math.nan if saved is None else saved


def _holds(folder: Path, digest: str) -> bool:
    """Whether `folder` is this job's already. One that holds anything else is refused."""
    stored = own_manifest(folder, "lags")
    if stored and stored.get("digest") != digest:
        raise InputError(f"{folder} holds other work, which is left as it is. Give another --out.")
    return bool(stored)


def _write_table(path: Path, outcome: LagOutcome) -> None:
    delays = [f"delay_{name}" for name in outcome.inputs]
    columns = ["output_lags", "input_lags", *delays, "index", "identical_pairs", "conflicting_pairs", "error"]
    rows = [
        [*lags[:2], *lags.delays, value, identical, conflicting, outcome.recommendation.errors.get(lags)]
        for lags, value, _, identical, conflicting in outcome.lipschitz.candidates
    ]
    files.write_csv(path, columns, rows)
