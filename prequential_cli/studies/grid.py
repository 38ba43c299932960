"""From a config to its cells: one for each combination of the settings that matter to a method."""

import itertools
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prequential_cli.config.fields import KeyProblem
from prequential_cli.errors import InputError
from prequential_cli.files import short_digest
from prequential_cli.methods.paper.ensembles import build_ensemble, split_families
from prequential_cli.numerics.draws import RunKey
from prequential_cli.progress import log
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.config import AXES, Axes, StudyConfig
from prequential_cli.studies.config_values import target_spelled
from prequential_cli.studies.entries import Entry, entries_of, method_axes
from prequential_cli.studies.scoring import HeldOutScorer, Scorer, TruthScorer, simulation_scorer
from prequential_cli.studies.simulation import Simulation
from prequential_cli.studies.sources import Source
from prequential_cli.studies.table_source import LEARNED_SHARE, Columns, TableSource
from prequential_cli.studies.targets import PAPERS_TARGETS, TARGETS, Target

MAX_CELLS = 2000
MAX_POINTS = 100_000
MAX_NUMBERS_PER_RUN = 20_000_000

_DISCRETE = ("poisson", "bernoulli")
_OF_SOURCES = {
    "data": ("data", "target"),
    "system": ("system", "lags", "noise", "noise_sd"),
    "target": ("target", "design", "correlation", "noise", "noise_sd"),
}


def expand(
    config: StudyConfig, *, sweep: bool = False, base: Path = Path(), imports: Collection[str] = ()
) -> list[Cell]:
    """Every distinct cell, checked in full.

    Parameters
    ----------
    sweep : bool
        Whether τ takes the values of `tau_grid`, and not those of `tau`.
    base : Path
        The folder from which the paths of tables start.
    imports : list of str
        The modules whose regressors the config may name.
    """
    grids = list(_grids(config, imports))
    count = sum(math.prod(map(len, grid.values())) for _, grid, _ in grids)
    if count > MAX_CELLS:
        raise InputError(f"The grid has {count:,} cells, and the limit is {MAX_CELLS:,}. Split the study.")
    maker = _CellMaker(config, sweep, base)
    cells: dict[str, Cell] = {}
    for entry, grid, inputs in grids:
        for values in itertools.product(*grid.values()):
            cell = maker.cell(entry, dict(zip(grid, values, strict=True)), inputs)
            _check(cell)
            identity = [
                cell.settings,
                cell.source.identity(),
                cell.families,
                entry.registered_name,
                entry.version,
            ]
            cells.setdefault(short_digest(identity), cell)
    return _named_apart(list(cells.values()))


def _grids(
    config: StudyConfig, imports: Collection[str]
) -> Iterator[tuple[Entry, dict[str, list[Any]], str | None]]:
    """For each case and entry, the values of the axes that matter to it, and a table's inputs."""
    entries: dict[int, list[Entry]] = {}
    for case in config.every_case:
        for given in config.axes_of(case)["method"]:
            with _blaming("method"):
                entries[id(given)] = entries.get(id(given)) or entries_of(given, imports)
            for entry in entries[id(given)]:
                axes = config.axes_of(case, entry.axes)
                kind = next(kind for kind in _OF_SOURCES if axes[kind])
                _refuse_idle_keys(config, case, kind)
                used = {*_OF_SOURCES[kind], "batch_size", "steps", *method_axes(entry)}
                yield entry, {axis: axes[axis] or [None] for axis in AXES if axis in used}, axes["inputs"]


def _refuse_idle_keys(config: StudyConfig, case: Axes, kind: str) -> None:
    """One that the source has no use for would be ignored in silence. Above cases, it may serve another."""
    defaults = Axes.model_validate({})
    for key in {key for keys in _OF_SOURCES.values() for key in keys} | {"inputs"}:
        is_used = key in _OF_SOURCES[kind] or (key, kind) == ("inputs", "data")
        if not is_used and getattr(case if config.cases else config, key) != getattr(defaults, key):
            advice = " A function's are counted inside `target`." if key == "inputs" else ""
            raise KeyProblem(key, f"this key does not go with `{kind}`.{advice}")


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except KeyProblem:
        raise
    except ValueError as error:
        causes = [each.get("ctx", {}).get("error") for each in getattr(error, "errors", list)()]
        raise KeyProblem(key, str(next(filter(None, causes), error))) from None


class _CellMaker:
    def __init__(self, config: StudyConfig, sweep: bool, base: Path) -> None:
        self.config = config
        self.base = base
        self.taus = tuple(sorted(set(config.tau_grid if sweep else config.tau)))
        self.intervals = not sweep if config.intervals is None else config.intervals
        self.tables: dict[tuple[str, str, str | None], Columns] = {}
        self.sources: dict[Source, Source] = {}  # equal ones are shared, with all that they have worked out

    def cell(self, entry: Entry, given: dict[str, Any], inputs: str | None) -> Cell:
        settings = {"method": entry.name, **given}
        if "data" in given:
            source: Source = self._table(entry, settings, inputs)
        else:
            source = self._system(settings) if "system" in given else self._simulation(settings)
        source = self.sources.setdefault(source, source)
        settings |= {"target": source.name, "batch_size": source.batch_size}
        if entry.method is None and not isinstance(source, Simulation):
            raise KeyProblem("method", "the oracle needs a `target` function, whose truth is known.")
        if entry.registered_name == "smoothing" and not isinstance(source, Simulation):
            raise KeyProblem(
                "method", "smoothing follows a `target` function in time, and takes no other data."
            )

        # The paper's distance and prior suit its own targets, but not every sign and scale.
        is_papers = isinstance(source, Simulation) and source.target in PAPERS_TARGETS
        defaults = {"signed": is_papers, "delta": 1.0 if is_papers else "auto"}
        settings = {key: defaults[key] if value is None else value for key, value in settings.items()}
        families: tuple[str, ...] = ()
        if "ensemble" in settings:
            settings["ensemble"], families = _named_families(settings["ensemble"])
        return Cell(
            entry=entry,
            source=source,
            scorer=_scorer(source, families, settings),
            settings=settings | entry.parameters,
            families=families,
            taus=self.taus if "tau" in entry.settings else (),
            replicates=self.config.list_replicates if "as" in settings else 1,
            intervals=self.intervals,
        )

    def _simulation(self, settings: dict[str, Any]) -> Simulation:
        given = settings["target"]
        if isinstance(given, str):
            target = TARGETS[target_spelled(given)]
        else:
            target = Target(given["name"], given["expression"], tuple(map(tuple, given["domain"])))
        if len(target.domain) == 1:
            del settings["correlation"]
        if settings["noise"] in _DISCRETE:
            del settings["noise_sd"]
        return Simulation(
            name=target.name,
            batch_size=settings["batch_size"] or 5,
            steps=settings["steps"],
            seed=self.config.seed,
            target=target,
            **{
                key: settings[key]
                for key in ("design", "correlation", "noise", "noise_sd")
                if key in settings
            },
        )

    def _system(self, settings: dict[str, Any]) -> Source:
        from prequential_cli.studies.system_source import SystemSource

        if settings["noise"] in _DISCRETE or isinstance(settings["noise_sd"], str):
            raise KeyProblem("system", "its noise is added to y, with a `noise_sd` that is a number.")
        system = settings.pop("system")
        return SystemSource(
            name=system["name"],
            batch_size=settings["batch_size"] or 50,
            steps=settings["steps"],
            seed=self.config.seed,
            expression=system["expression"],
            noise=settings["noise"],
            noise_sd=settings["noise_sd"],
        )

    def _table(self, entry: Entry, settings: dict[str, Any], inputs: str | None) -> TableSource:
        file = settings["data"]
        target = settings["target"]
        steps = settings["steps"]
        if (file, target, inputs) not in self.tables:
            with _blaming("data"):
                read = self.tables[file, target, inputs] = Columns.read(
                    self.base / file, target, inputs, self.config.options()
                )
            for line in read.account:
                log.info("%s", line)
        columns = self.tables[file, target, inputs]
        settings["data"] = Path(file).name
        if "sigma" in settings:
            settings["sigma"] = "unknown"
        rows = len(columns.y)
        fitting = min(int(LEARNED_SHARE * rows) // steps, rows // (steps + 1), MAX_POINTS // steps)
        size = settings["batch_size"] or max(fitting, 1)
        source = TableSource.of(columns, name=target, batch_size=size, steps=steps, seed=self.config.seed)
        return source if entry.method and entry.method.learner().takes_missing_inputs else source.as_numbers()


def _named_families(given: Any) -> tuple[str, tuple[str, ...]]:
    texts = [given] if isinstance(given, str) else given["expression"]
    families = tuple(dict.fromkeys(family for text in texts for family in split_families(text)))
    return (None if isinstance(given, str) else given["name"]) or "+".join(families), families


def _scorer(source: Source, families: tuple[str, ...], settings: dict[str, Any]) -> Scorer:
    ensemble = None
    if families:
        with _blaming("ensemble"):
            ensemble = build_ensemble(families, settings["ensemble_size"], source.domain, source.two_valued)
    if isinstance(source, Simulation):
        with _blaming("target"):
            return simulation_scorer(source, ensemble)
    if isinstance(source, TableSource):
        return HeldOutScorer(range(source.learned, source.points), ensemble)
    with _blaming("system"):
        return TruthScorer.of(source.truth(), None)  # type: ignore[attr-defined]


def _named_apart(cells: list[Cell]) -> list[Cell]:
    """Number the different methods, targets or ensembles that go by one name."""
    identities = {
        "method": lambda cell: [cell.entry.registered_name, not cell.entry.parameters and cell.entry.version],
        "target": lambda cell: [cell.source.identity().get(key) for key in ("expression", "domain")],
        "data": lambda cell: cell.source.identity()["digest"].partition(",")[0] + cell["target"],
        "ensemble": lambda cell: cell.families,
    }
    for setting, identity in identities.items():
        named = [cell for cell in cells if setting in cell.settings]
        groups = [(cell[setting], cell["target"] if setting == "data" else "") for cell in named]
        namesakes: dict[tuple[str, str], list[Any]] = {}
        for cell, group in zip(named, groups, strict=True):
            if identity(cell) not in namesakes.setdefault(group, []):
                namesakes[group].append(identity(cell))
        for cell, group in zip(named, groups, strict=True):
            if len(namesakes[group]) > 1:
                cell.settings[setting] += f" ({namesakes[group].index(identity(cell)) + 1})"
    return cells


def _check(cell: Cell) -> None:
    if cell.settings.get("residuals") == "batch" and cell["batch_size"] == 1:
        raise KeyProblem("residuals", "batch needs a batch_size of 2 or more: one point has no direction.")
    if cell.settings.get("mu") == "auto" and not cell.taus:
        raise KeyProblem("mu", f"auto follows tau, which {cell.entry.name} does not have. Give a number.")
    if cell["steps"] * cell["batch_size"] > MAX_POINTS:
        raise KeyProblem(
            "batch_size", f"steps × batch_size is past the limit of {MAX_POINTS:,} points in a run."
        )
    if cell.numbers_per_run > MAX_NUMBERS_PER_RUN:
        raise InputError(
            f"One run needs {cell.numbers_per_run:,} numbers, and the limit is {MAX_NUMBERS_PER_RUN:,}. "
            "Use fewer τ values, steps, points, replicates or ensemble elements."
        )
    if cell.entry.method and cell.entry.parameters:
        try:
            cell.new_learner(RunKey(0, 0, 0), tau=0.0)
        except (TypeError, ValueError) as error:
            raise KeyProblem("method", f"{cell.entry.name} refuses its parameters: {error}") from None
