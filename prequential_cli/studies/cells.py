"""A cell of a study: one method, with one value of each setting, on one source."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from prequential_cli.core.inputs import Input
from prequential_cli.files import short_digest
from prequential_cli.methods.paper.ensembles import Domain
from prequential_cli.numerics.draws import RunKey
from prequential_cli.studies.entries import Entry
from prequential_cli.studies.outcomes import OF_FORECASTS, OF_SYSTEMS
from prequential_cli.studies.scoring import Scorer, TruthScorer
from prequential_cli.studies.sources import Source

if TYPE_CHECKING:
    from prequential_cli.core.learner import Learner

SIMULATION_VERSION = 2
"""Raise this with any change to the draws or the scores, so that stored results are not reused."""

_PIECE_SIZES = (250, 50, 25, 10, 5, 1)  # each divides the first, so the pieces of any two cells line up
_SCORES_PER_PIECE = 1_000_000
_COMPILED = ("paper", "least_squares")  # whole runs of these need no Python
_SEARCHING = ("adaptive", "gaussian_process")  # a run of these takes about a second


@dataclass(frozen=True, eq=False)
class Cell:
    """All that determines the numbers of a cell's runs, and so all that a worker needs."""

    entry: Entry
    source: Source
    scorer: Scorer
    settings: dict[str, Any]
    families: tuple[str, ...]  # of the ensemble, if the method has one
    taus: tuple[float, ...]  # ascending; empty if the method has no τ
    replicates: int
    intervals: bool  # whether whole forecasts are scored

    def __getitem__(self, setting: str) -> Any:
        return self.settings[setting]

    @property
    def is_dynamic(self) -> bool:
        return "lags" in self.settings

    @property
    def is_compiled(self) -> bool:
        """Then it cannot fail, and runs free of the GIL."""
        return self.entry.registered_name in _COMPILED and not self.is_dynamic

    @property
    def noise_sd(self) -> float | None:
        """What the method is told. Where the noise is uneven, it is the root of the mean variance."""
        if self.settings.get("sigma") != "known":
            return None
        given = self.settings.get("noise_sd")
        return given if isinstance(given, float) else math.sqrt(self.scorer.floors.mean())

    @property
    def delta(self) -> float | None:
        """With None, the method takes it from the rows."""
        if self.settings.get("delta") != "auto":
            return self.settings.get("delta")
        if self.noise_sd is None or not isinstance(self.scorer, TruthScorer):
            return None
        return 1 / (self.scorer.mean_square or 1.0)

    @property
    def told(self) -> list[str]:
        """What the method is told of the truth."""
        facts = {
            "everything": self.entry.method is None,
            "σ": self.noise_sd,
            "mean(f²)": self.settings.get("delta") == "auto" and self.delta,
            "the lags": self.settings.get("lags") == "known",
        }
        return [fact for fact, is_told in facts.items() if is_told]

    @cached_property
    def keywords(self) -> dict[str, Any]:
        """The settings, as the method's learner takes them."""
        supplied = self.settings | {
            "strategy": self.settings.get("as"),
            "ensemble": self.families,
            "noise_sd": self.noise_sd,
            "delta": self.delta,
            "two_valued": self.source.two_valued,
            "timed": self.source.drifts,
        }
        return {
            name: supplied[name] for name in self.entry.settings if name in supplied
        } | self.entry.keywords

    def new_learner(
        self, key: RunKey, tau: float | None, names: list[str] | None = None, domain: Domain | None = None
    ) -> "Learner":
        """On the source's inputs, unless others are named."""
        assert self.entry.method
        labels = self.source.labels
        inputs = [
            Input(name, name in labels, list(labels.get(name, ())))
            for name in names or self.source.input_names
        ]
        of_run = {"key": key, "tau": tau, "domain": domain or self.source.domain}
        chosen = {name: value for name, value in of_run.items() if name in self.entry.settings}
        return self.entry.method.learner()(inputs, **self.keywords, **chosen)

    @property
    def outcomes(self) -> tuple[str, ...]:
        """Those that are kept for every run, τ and step."""
        optional = [*OF_FORECASTS * self.intervals, *OF_SYSTEMS * self.is_dynamic]
        return ("ape", "pmse", *optional, *(() if self.is_compiled else ("failed",)))

    @property
    def score_shape(self) -> tuple[int, int]:
        return max(len(self.taus), 1), self.source.steps

    @property
    def numbers_per_run(self) -> int:
        """A bound on the size of the arrays that one run needs."""
        columns = self.scorer.width if self.scorer.ensemble else len(self.source.domain)
        fits = math.prod(self.score_shape) * self.replicates
        return max(fits * self.scorer.width, self.source.points * columns)

    @property
    def piece_size(self) -> int:
        is_slow = self.entry.registered_name in _SEARCHING or self.is_dynamic
        most = 250 if self.is_compiled else 5 if is_slow else 25
        most = min(most, _SCORES_PER_PIECE // math.prod(self.score_shape))
        return next(size for size in _PIECE_SIZES if size <= max(most, 1))

    @cached_property
    def record(self) -> dict[str, Any]:
        """The cell as the manifest holds it. Its key names its pieces, and does not depend on `runs`."""
        identity = {
            "settings": self.settings,
            "source": self.source.identity(),
            "families": list(self.families),
            "taus": list(self.taus),
            "seed": self.source.seed,
            "list_replicates": self.replicates,
            "outcomes": list(self.outcomes),
            "piece_size": self.piece_size,
            "version": f"{SIMULATION_VERSION}, {self.entry.registered_name or 'own'} {self.entry.version}",
        }
        floor = float(self.scorer.floors[-1])
        derived: dict[str, Any] = {
            "noise_floor": None if math.isnan(floor) else floor,
            "delta": self.delta,
            "told": self.told,
        }
        own_axes = self.entry.axes.model_dump(by_alias=True, exclude_unset=True) if self.entry.axes else {}
        derived["parameters"] = [*own_axes, *self.entry.parameters]
        return {"key": short_digest(identity), **identity, **derived}
