"""A study's cells: one for each combination of the settings that its method depends on."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from prequential_cli.config.fields import KeyProblem
from prequential_cli.errors import InputError
from prequential_cli.files import short_digest
from prequential_cli.methods.paper.ensembles import build_ensemble, split_families
from prequential_cli.studies.config import Axes, StudyConfig
from prequential_cli.studies.methods import Method, as_method
from prequential_cli.studies.scoring import Scorer, build_scorer
from prequential_cli.studies.targets import TARGETS, Target

MAX_CELLS = 2000
MAX_POINTS = 100_000
MAX_NUMBERS_PER_RUN = 20_000_000

DATA_SETTINGS = ("target", "noise_sd", "batch_size", "steps")
SIMULATION_VERSION = 1
"""Raise this with any change to the draws or the scores, so that stored results are not reused."""

_PIECE_SIZES = (250, 50, 25, 10, 5, 1)  # each divides the first, so the pieces of any two cells line up
_SCORES_PER_PIECE = 250_000


@dataclass(frozen=True, eq=False)
class Cell:
    """All that determines the numbers of a cell's runs, and so all that a worker needs."""

    method: Method
    target: Target
    settings: dict[str, Any]
    taus: tuple[float, ...]  # ascending; empty if the method has no τ
    seed: int
    replicates: int
    scorer: Scorer

    def __getitem__(self, setting: str) -> Any:
        return self.settings[setting]

    @property
    def delta(self) -> float:
        return 1 / (self.scorer.mean_square or 1.0) if self["delta"] == "auto" else self["delta"]

    @property
    def score_shape(self) -> tuple[int, int]:
        return max(len(self.taus), 1), self["steps"]

    @property
    def numbers_per_run(self) -> int:
        """A bound on the size of the arrays that one run needs."""
        points = (self["steps"] + 1) * self["batch_size"]
        design = points * (self.scorer.width if self.scorer.ensemble else 1)
        return max(math.prod(self.score_shape) * self.scorer.width * self.replicates, design)

    @property
    def piece_size(self) -> int:
        most = min(_SCORES_PER_PIECE // math.prod(self.score_shape), 250 if self.method.threaded else 25)
        return next(size for size in _PIECE_SIZES if size <= max(most, 1))

    def record(self) -> dict[str, Any]:
        """The cell as the manifest holds it. Its key names its pieces, and does not depend on `runs`."""
        identity = {
            "settings": self.settings,
            "expression": self.target.expression,
            "domain": list(self.target.domain),
            "taus": list(self.taus),
            "seed": self.seed,
            "list_replicates": self.replicates,
            "piece_size": self.piece_size,
            "version": f"{SIMULATION_VERSION}.{self.method.full_version()}",
        }
        found = {"delta": self.delta} if "delta" in self.settings else {}
        return {"key": short_digest(identity), **identity, **found}


def expand(config: StudyConfig, taus: list[float]) -> list[Cell]:
    """Every distinct cell, checked in full."""
    grids = list(_grids(config))
    count = sum(math.prod(map(len, grid.values())) for _, grid in grids)
    if count > MAX_CELLS:
        raise InputError(f"The grid has {count:,} cells, and the limit is {MAX_CELLS:,}. Split the study.")
    cells = {}
    for method, grid in grids:
        cell_taus = tuple(sorted(set(taus))) if "tau" in method.settings else ()
        replicates = config.list_replicates if "as" in method.settings else 1
        for target, settings in _combinations(method, grid):
            cell = Cell(
                method, target, settings, cell_taus, config.seed, replicates, _scorer(target, settings)
            )
            _check(cell)
            cells[method, target, short_digest(settings)] = cell
    return _named_apart(list(cells.values()))


def _grids(config: StudyConfig) -> Iterator[tuple[Method, dict[str, list[Any]]]]:
    """For each case and method, the values of the axes that the method depends on."""
    methods: dict[tuple[str, str], Method] = {}
    for case in config.cases or [config]:
        axes = {
            field.alias or name: getattr(case if name in case.model_fields_set else config, name) or [None]
            for name, field in Axes.model_fields.items()
        }
        axes["target"] = [_target(given) for given in axes["target"]]
        axes["ensemble"] = ["+".join(split_families(given)) for given in axes["ensemble"]]
        for given in map(as_method, axes["method"]):
            method = methods.setdefault((given.name, given.version), given)
            yield method, {key: axes[key] for key in axes if key in (*DATA_SETTINGS, *method.settings)}


def _target(given: Any) -> Target:
    if isinstance(given, str):
        return TARGETS[given]
    return Target(given["name"] or given["expression"], given["expression"], tuple(given["domain"]))


def _named_apart(cells: list[Cell]) -> list[Cell]:
    """Number the different methods, or targets, that go by one name."""
    for setting in ("method", "target"):
        distinct = list(dict.fromkeys(getattr(cell, setting) for cell in cells))
        for cell in cells:
            namesakes = [other for other in distinct if other.name == cell[setting]]
            if len(namesakes) > 1:
                cell.settings[setting] += f" ({namesakes.index(getattr(cell, setting)) + 1})"
    return cells


def _combinations(method: Method, grid: dict[str, list[Any]]) -> Iterator[tuple[Target, dict[str, Any]]]:
    for values in itertools.product(*grid.values()):
        settings = {"method": method.name, **dict(zip(grid, values, strict=True))}
        target = settings["target"]
        # The paper's distance and prior suit its own targets, but not every sign and scale.
        is_papers = target in TARGETS.values()
        defaults = {"signed": is_papers, "delta": 1.0 if is_papers else "auto"}
        settings = {key: defaults[key] if value is None else value for key, value in settings.items()}
        yield target, settings | {"target": target.name}


def _scorer(target: Target, settings: dict[str, Any]) -> Scorer:
    if "ensemble" not in settings:
        return build_scorer(target, None)
    try:
        families = split_families(settings["ensemble"])
        return build_scorer(target, build_ensemble(families, settings["ensemble_size"], target.domain))
    except KeyProblem:
        raise
    except InputError as error:
        raise KeyProblem("ensemble", str(error)) from None


def _check(cell: Cell) -> None:
    if cell.settings.get("residuals") == "batch" and cell["batch_size"] == 1:
        raise KeyProblem("residuals", "batch needs a batch_size of 2 or more: one point has no direction.")
    if cell.settings.get("mu") == "auto" and not cell.taus:
        raise KeyProblem("mu", f"auto follows tau, which {cell.method.name} does not have. Give a number.")
    if cell["steps"] * cell["batch_size"] > MAX_POINTS:
        raise KeyProblem(
            "batch_size", f"steps × batch_size is past the limit of {MAX_POINTS:,} points in a run."
        )
    if cell.numbers_per_run > MAX_NUMBERS_PER_RUN:
        raise InputError(
            f"One run needs {cell.numbers_per_run:,} numbers, and the limit is {MAX_NUMBERS_PER_RUN:,}. "
            "Use fewer τ values, steps, points, replicates or ensemble elements."
        )
