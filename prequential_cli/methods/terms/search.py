"""The search for a model list: grow the candidates in rounds, add smooth parts, and draw the list."""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.methods.terms import growth
from prequential_cli.methods.terms.chain import NOISE_FLOOR, Draws, State
from prequential_cli.methods.terms.cholesky import empty_factor
from prequential_cli.methods.terms.dictionary import Candidates, Dictionary
from prequential_cli.methods.terms.pool import Data, Pool
from prequential_cli.methods.terms.sampler import run_chain
from prequential_cli.methods.terms.shapes import is_linear
from prequential_cli.methods.terms.smooth import SmoothPart, rates_to_try, smooth_parts, stacked

NEW_PER_ROUND = 160
PILOT_MODELS = 24
DICTIONARY_ROWS = 16_384
LEAST_GAIN = 1.0
"""In log likelihood. A round of growth that gains less is the last."""
SMOOTH_OPERATIONS = 1e10
"""On a long file, the rows times the square of the smooth part's inducing points is held to this."""
LEAST_USE = 0.02
"""The share of a sample's models that must hold a term, for it to be tried on all the rows."""
CHAINS = 4


class Effort(NamedTuple):
    rows: int  # on which terms are chosen, at most
    models: int  # on the list
    rounds: int  # of growth, at most
    inducing: int  # in a smooth part, at most
    most_terms: int  # in a model
    steps: int  # between draws, beyond the first few: one for each term, up to this many
    knots: int  # shared among the inputs
    unscreened: int  # rows, beyond which Gram matrices cost so much that new candidates are screened first
    least_start_score: float = 0.0  # chains start from the lines whose t statistics pass this


class ModelList(NamedTuple):
    pool: Pool
    parts: list[SmoothPart]
    draws: Draws


class Place(NamedTuple):
    """Where a chain stands."""

    state: State
    members: Ints
    log_variances: Floats

    @classmethod
    def start(cls, members: Ints, *, part: int = 0, log_amplitude: float = 1.0) -> "Place":
        return cls(State(len(members), -1.0, part, log_amplitude), members, np.full(len(members), -1.0))


class Search:
    """A chain together with its pool of candidates, which changes as the chain finds its way."""

    def __init__(self, data: Data, effort: Effort, rng: np.random.Generator) -> None:
        self.data = data
        self.effort = effort
        self.rng = rng
        shown = data.showing_every_kind(DICTIONARY_ROWS)
        self.dictionary = Dictionary(data.v[:, shown], data.y[shown], data.categorical, knots=effort.knots)
        self.parts: list[SmoothPart] = []
        self.place = Place.start(np.empty(0, np.int64))
        self.pool = Pool.empty(data)

    def model_list(self) -> ModelList:
        data = self.data
        effort = self.effort
        draws = self._fit_polynomials()
        if not self._exact(draws):
            self._add(self.dictionary.curves(), self._cycles(self._residual(draws)))
            draws = self._run(PILOT_MODELS)
        first = self.pool.candidates
        for _ in range(effort.rounds):
            if self._exact(draws):
                break
            before = draws.residuals[PILOT_MODELS // 2 :].mean()
            self._grow(draws, first)
            draws = self._run(PILOT_MODELS)
            gain = (
                self.problem.degrees_of_freedom
                / 2
                * np.log(before / draws.residuals[PILOT_MODELS // 2 :].mean())
            )
            if gain < LEAST_GAIN:
                break
        if not self._exact(draws):
            rates = rates_to_try(growth.relevance(self.pool, draws, data), data, effort.inducing)
            self.parts = smooth_parts(self.pool, rates, data, effort.inducing)
        return self._draw_list(effort.models, chains=CHAINS if self.parts else 1)

    def redrawn(self, found: ModelList) -> ModelList:
        """The list on all the rows, from what was `found` on a sample and from the plain terms.

        So every row counts, and an effect too rare or too weak to show in the sample still gets its term.
        """
        draws = found.draws
        most = int(math.sqrt(SMOOTH_OPERATIONS / len(self.data.y)))
        uses = np.bincount(draws.members[draws.members >= 0], minlength=len(found.pool.means))
        last = np.sort(draws.members[-1][draws.members[-1] >= 0])
        kept = np.union1d(np.flatnonzero(uses >= LEAST_USE * len(draws.parts)), last)
        useful = found.pool.candidates.pick(kept)
        self._add(useful, self.dictionary.polynomials().apart_from(useful.terms))
        part = np.bincount(draws.parts).argmax()
        if part:
            rates = [found.parts[part - 1].inducing.rates[:, 0]]
            self.parts = smooth_parts(self.pool, rates, self.data, min(most, self.effort.inducing))
        self.place = Place.start(np.searchsorted(kept, last), part=len(self.parts))
        self._run(PILOT_MODELS)
        return self._draw_list(self.effort.models, chains=1)

    def _fit_polynomials(self) -> Draws:
        """Plain terms get the first chance, lest a crowd of curves settle in where they would do."""
        self._add(self.dictionary.polynomials())
        self.place = Place.start(self._strongest_lines())
        self._run(PILOT_MODELS // 2, allowed=is_linear(self.pool.candidates.terms))
        return self._run(PILOT_MODELS // 2)

    def _exact(self, draws: Draws) -> bool:
        return bool(draws.residuals[-1] < 10 * NOISE_FLOOR * self.data.degrees_of_freedom)

    def _strongest_lines(self) -> Ints:
        lines = np.flatnonzero(is_linear(self.pool.candidates.terms))
        ranking = np.argsort(-np.abs(self.pool.gram[-1, lines]), kind="stable")
        lines = np.sort(lines[ranking[: min(self.effort.most_terms, self.data.degrees_of_freedom // 2)]])
        if not self.effort.least_start_score:
            return lines
        # A chain that starts with every line keeps the idle ones too, with coefficients next to 0.
        gram = self.pool.gram
        inverse = np.linalg.inv(gram[np.ix_(lines, lines)] + 1e-6 * np.eye(len(lines)))
        slopes = inverse @ gram[-1, lines]
        variance = max(gram[-1, -1] - slopes @ gram[-1, lines], 0.0) / (
            self.data.degrees_of_freedom - len(lines)
        )
        return lines[slopes**2 > self.effort.least_start_score**2 * variance * np.diag(inverse)]

    def _add(self, *new: Candidates) -> None:
        self.pool = self.pool.extended(Candidates.joined(list(new)), self.data)
        self.problem = self.pool.problem(self.data)

    def _run(self, models: int, *, steps: int = 6, allowed: Flags | None = None) -> Draws:
        """Move the chain on, adding only `allowed` terms."""
        problem = self.problem
        state, members, log_variances = self.place
        if allowed is not None:
            problem = problem._replace(prior=problem.prior * allowed)
        # A model always leaves some degrees of freedom over, so none can fit by interpolation alone.
        capacity = min(self.effort.most_terms, max(self.data.degrees_of_freedom - 2, 1))
        factor = empty_factor(capacity, len(problem.gram))
        factor.members[: state.size] = members
        factor.log_variances[: state.size] = log_variances
        draws = Draws.blank(models, capacity, self.rng)
        steps += min(state.size, self.effort.steps)
        state = run_chain(
            problem, stacked(self.parts, len(problem.gram)), factor, state, draws, steps, self.rng
        )
        self.place = Place(state, factor.members[: state.size], factor.log_variances[: state.size])
        return draws

    def _residual(self, draws: Draws) -> Floats:
        """Of the chain's current model, which is the last that it drew."""
        members = self.place.members
        coefficients = draws.means[-1, : len(members)] / self.pool.scales[members]
        return self.data.residual(self.pool.candidates.terms[members], coefficients)

    def _cycles(self, residual: Floats) -> Candidates:
        return Candidates.joined(
            [growth.cycles(axis, residual, self.data) for axis in self.dictionary.curved]
        )

    def _grow(self, draws: Draws, first: Candidates) -> None:
        """Drop the added candidates that found no use, and add new ones for the chain's current model."""
        pool = self.pool
        data = self.data
        members = self.place.members
        model = pool.candidates.pick(members)
        residual = self._residual(draws)
        new = [
            growth.variations(
                model, int(np.clip(NEW_PER_ROUND // max(len(model.prior), 1), 2, 16)), self.rng
            ),
            growth.products(model.terms, self.dictionary.factors(), residual, data, NEW_PER_ROUND),
            self._cycles(residual),
        ]
        if len(self.dictionary.axes) > len(self.dictionary.curved):
            columns = np.array([axis.column for axis in self.dictionary.axes])
            new.append(growth.line_products(columns, residual, data))
        frugal = len(data.y) > self.effort.unscreened
        lasting = (
            is_linear(pool.candidates.terms) if frugal else np.arange(len(pool.means)) < len(first.prior)
        )
        kept = np.flatnonzero(np.isin(np.arange(len(lasting)), draws.members) | lasting)
        self.place = self.place._replace(members=np.searchsorted(kept, members))
        self.pool = pool.pick(kept)
        added = Candidates.joined([*new, first] if frugal else new).apart_from(self.pool.candidates.terms)
        self._add(growth.screened(added, model.terms, residual, data, NEW_PER_ROUND) if frugal else added)

    def _draw_list(self, models: int, *, chains: int, steps: int = 6) -> ModelList:
        """Chains start from different explanations of the data, since they pass between those slowly."""
        starts = self._starts()[:chains]
        lists = []
        burn_in = models // chains // 4
        for chain, start in enumerate(starts):
            self.place = start
            if chain % 2:
                self._run(8, allowed=is_linear(self.pool.candidates.terms))
            lists.append(self._run(burn_in + models // chains, steps=steps).pick(slice(burn_in, None)))
        # A chain that is stuck on a plainly worse fit would spoil the average.
        fits = np.array([draws.residuals.mean() for draws in lists])
        good = compress(lists, fits <= fits.min() * (1.03 + 20 / self.data.degrees_of_freedom))
        return ModelList(self.pool, self.parts, Draws._make(map(np.concatenate, zip(*good, strict=True))))

    def _starts(self) -> list[Place]:
        """The pilot's model, in turn with the lines beside a faint smooth part and beside a strong one."""
        middle = 1 + len(self.parts) // 2
        finest = len(self.parts) if len(self.data.v) == 1 else middle
        linear = Place.start(self._strongest_lines(), part=middle, log_amplitude=0.0)
        return [
            self.place,
            linear,
            self.place,
            Place.start(linear.members, part=finest, log_amplitude=3.0),
        ]
