"""Improving a set of terms by weighted least squares: dropping the idle ones, and reshaping the rest."""

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.shapes import Product, Shape
from prequential_cli.explanation.settings import SETTINGS
from prequential_cli.explanation.vocabulary import Vocabulary, is_supported

_RIDGE = 1e-12
_LEAST_NOVELTY = 1e-6
_KNOT_STEPS = (0.3, 0.08, 0.02)
"""The moves tried for a knot, in SDs."""
_ALIKE = 0.9
"""The correlation above which two terms in the same inputs may be one term that is out of place."""
_MOST_MERGES = 4


class Refinement:
    """Lowers the squared error plus `price` times the terms' costs. The weights add up to 1."""

    def __init__(
        self, vocabulary: Vocabulary, terms: list[Product], target: Floats, weights: Floats, price: float
    ) -> None:
        self.vocabulary = vocabulary
        self.terms = list(terms)
        self.price = price
        self.weights = weights
        self.roots = np.sqrt(weights)
        self.target = self.roots * (target - weights @ target)
        self.design = np.array([self._column(term) for term in terms]).reshape(len(terms), len(target))
        self.gram = self.design @ self.design.T

    def squared_error(self) -> float:
        residual = self._residual(self._coefficients())
        return float(residual @ residual)

    def prune(self, limit: int) -> None:
        """Drop terms, the least useful first, until at most `limit` are left and each is worth its price."""
        costs = np.array([self.vocabulary.cost(term) for term in self.terms])
        dots = self.design @ self.target
        kept = np.arange(len(self.terms))
        while len(kept):
            inverse = _inverse(self.gram[np.ix_(kept, kept)])
            worth = (inverse @ dots[kept]) ** 2 / np.diag(inverse) - self.price * costs[kept]
            if len(kept) <= limit and worth.min() > 0:
                break
            kept = np.delete(kept, worth.argmin())
        self._keep(kept)

    def reshape(self) -> None:
        """Give each factor in turn its best shape, with every coefficient refitted."""
        for place, term in enumerate(self.terms):
            if term[0].kind == "table":
                self._refit_table(place)
            else:
                self._reshape_term(place)

    def merge(self) -> None:
        """Replace pairs of like terms by one, where a few rounds of reshaping make that as good."""
        for _ in range(min(_MOST_MERGES, len(self.terms))):
            keys = [[shape.input for shape in term if shape.kind != "table"] for term in self.terms]
            is_pair = np.triu([[bool(own) and own == other for other in keys] for own in keys], 1)
            likeness = np.abs(self.gram) * is_pair
            if likeness.max(initial=0) < _ALIKE:
                return
            first, second = np.unravel_index(likeness.argmax(), likeness.shape)
            before = self.terms, self.design, self.gram
            objective = self.objective()
            self._keep(np.delete(np.arange(len(self.terms)), second))
            for _ in range(_MOST_MERGES):
                self._reshape_term(int(first))
            if self.objective() > objective:
                self.terms, self.design, self.gram = before
                return

    def objective(self) -> float:
        return self.squared_error() + self.price * sum(map(self.vocabulary.cost, self.terms))

    def _keep(self, places: Ints) -> None:
        self.terms = [self.terms[place] for place in places]
        self.design = self.design[places]
        self.gram = self.gram[np.ix_(places, places)]

    def _reshape_term(self, place: int) -> None:
        for shape in self.terms[place]:
            self._reshape_factor(place, shape.input)

    def _reshape_factor(self, place: int, column: int) -> None:
        vocabulary = self.vocabulary
        (own,) = (shape for shape in self.terms[place] if shape.input == column)
        rest = tuple(shape for shape in self.terms[place] if shape.input != column)
        rivals = [own, *(shape for shape in vocabulary.shapes[column] if shape.kind != "table")]
        nearby = [shape for step in _KNOT_STEPS for shape in vocabulary.neighbours(own, step)]
        candidates = np.array(
            [*map(vocabulary.values, rivals), *map(vocabulary.computed, nearby), np.ones(len(self.roots))]
        )
        rivals += nearby
        others = self.roots * vocabulary.column(rest)
        apart = (others @ others) * (candidates**2 @ self.weights)
        candidates *= others
        # Of what the factor adds to the term. The last candidate is to drop it.
        costs = np.array([*map(vocabulary.factor_cost, rivals), -SETTINGS.factor_cost])
        worth = self._gains(place, candidates, SETTINGS.least_overlap * apart) - self.price * costs
        if rest:
            worth[:-1] = np.where(is_supported(candidates[:-1]), worth[:-1], -np.inf)
        best = int(np.argmax(worth if rest else worth[:-1]))
        if best:
            self._replace(place, tuple(sorted((*rest, *rivals[best : best + 1]))))

    def _gains(self, place: int, candidates: Floats, floors: Floats) -> Floats:
        """The squared error that each candidate removes, beside the intercept and all terms but this one.

        It is none if the candidate's own sum of squares is under its floor.
        """
        others = np.delete(np.arange(len(self.terms)), place)
        crosses = (self.design @ candidates.T)[others]
        solved = _inverse(self.gram[np.ix_(others, others)]) @ crosses
        squares = np.einsum("ij,ij->i", candidates, candidates)
        unspanned = squares - (candidates @ self.roots) ** 2 - np.sum(crosses * solved, axis=0)
        dots = candidates @ self.target - (self.design @ self.target)[others] @ solved
        is_fit = (unspanned > _LEAST_NOVELTY * squares) & (squares >= floors)
        return (dots / np.sqrt(np.where(is_fit, unspanned, np.inf))) ** 2

    def _refit_table(self, place: int) -> None:
        """Set each entry to the mean of what the other terms leave at its level."""
        shape: Shape = self.terms[place][0]
        coefficients = self._coefficients()
        coefficients[place] = 0
        left = self.roots * self._residual(coefficients)
        codes = self.vocabulary.x[:, shape.input]
        present = ~np.isnan(codes)
        count = len(self.vocabulary.tables[shape.input])
        sums = np.bincount(codes[present].astype(int), left[present], count)
        totals = np.bincount(codes[present].astype(int), self.weights[present], count)
        self.vocabulary.set_table(shape.input, np.divide(sums, totals, out=np.zeros(count), where=totals > 0))
        self._replace(place, (shape,))

    def _coefficients(self) -> Floats:
        return _inverse(self.gram) @ (self.design @ self.target)

    def _residual(self, coefficients: Floats) -> Floats:
        return self.target - coefficients @ self.design

    def _replace(self, place: int, term: Product) -> None:
        self.terms[place] = term
        self.design[place] = self._column(term)
        self.gram[place] = self.gram[:, place] = self.design @ self.design[place]

    def _column(self, term: Product) -> Floats:
        """Weighted, centred, and of length 1."""
        values = self.vocabulary.column(term)
        centred = self.roots * (values - self.weights @ values)
        return centred / (np.linalg.norm(centred) or 1)


def _inverse(gram: Floats) -> Floats:
    return np.linalg.inv(gram + _RIDGE * np.eye(len(gram)))
