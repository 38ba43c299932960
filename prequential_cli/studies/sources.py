"""Where a run's rows come from: a simulation, a table or a dynamic system."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

from prequential_cli.arrays import Floats
from prequential_cli.methods.paper.ensembles import Domain


class Runs(NamedTuple):
    """The rows of consecutive runs, in the order in which they are met."""

    x: Floats  # [run, point, input]
    y: Floats  # [run, point]


class Truth(NamedTuple):
    """The mean of y at fixed points, on which predictors are scored."""

    nodes: Floats  # [node, input]
    weights: Floats  # they sum to 1
    values: Floats  # [step, node]: over the batch that follows; one row if it does not drift
    floors: Floats  # [step]: the error of those values themselves


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """A run has `steps` batches to learn, and one more on which to score the last predictor."""

    name: str
    batch_size: int
    steps: int
    seed: int

    @property
    def points(self) -> int:
        return (self.steps + 1) * self.batch_size

    @property
    @abstractmethod
    def domain(self) -> Domain:
        """The range of each input."""

    @property
    def two_valued(self) -> tuple[int, ...]:
        """The positions of the inputs that take two values."""
        return ()

    @property
    def drifts(self) -> bool:
        """If so, a learner is told that the rows are in time order, as `fit` tells it of dated ones."""
        return False

    @property
    def input_names(self) -> list[str]:
        return [f"x{number + 1}" for number in range(len(self.domain))]

    @property
    def labels(self) -> dict[str, tuple[str, ...]]:
        """The levels of each categorical input."""
        return {}

    @abstractmethod
    def draw(self, runs: range) -> Runs:
        """A run's rows depend only on the source and the run's number."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """What determines its rows, beside the cell's settings."""
