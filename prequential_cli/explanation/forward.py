"""Forward selection of products, as in MARS (Friedman, 1991): a new term is an earlier one times a factor."""

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.core.shapes import Product
from prequential_cli.explanation.settings import SETTINGS
from prequential_cli.explanation.vocabulary import Vocabulary

_LEAST_NOVELTY = 1e-4
"""The share of a candidate's square that the chosen terms must leave over. Less is lost in rounding."""
_SEEDS = 6
_HINTED_SEEDS = 12


def forward_selection(
    vocabulary: Vocabulary, target: Floats, weights: Floats, *, limit: int, price: float
) -> list[Product]:
    """Up to `limit` terms, each removing the most squared error for its cost, while that beats `price`."""
    search = _Search(vocabulary, target, weights, limit)
    # Products of inputs that do nothing alone are reached from these.
    for shapes in list(vocabulary.shapes.values())[:_SEEDS]:
        search.add_parent(tuple(shapes[:1]))
    for hint in [hint for hint in vocabulary.hints if len(hint) > 1][:_HINTED_SEEDS]:
        search.add_parent(hint[:-1])
    terms: list[Product] = []
    while len(terms) < limit and (term := search.best(price)):
        terms.append(term)
        search.take(term)
        search.add_parent(term)
        search.add_parent(term[-1:])
    return [tuple(sorted(term)) for term in terms]


class _Search:
    """For every parent and factor: their product's dot with the residual, and its square not yet spanned.

    Taking a term updates both exactly, with one matrix product. That is done in single precision, on rows
    scaled by the roots of their weights.
    """

    def __init__(self, vocabulary: Vocabulary, target: Floats, weights: Floats, limit: int) -> None:
        self.vocabulary = vocabulary
        self.shapes = [shape for shapes in vocabulary.shapes.values() for shape in shapes]
        self.roots = np.sqrt(weights)
        self.factors = np.array([_unit(vocabulary.values(shape)) for shape in self.shapes], np.float32)
        self.factors = self.factors.reshape(-1, len(target)).T
        self.squares = self.factors**2
        self.fourth_powers = self.squares**2
        self.mean_squares = weights.astype(np.float32) @ self.squares
        self.inputs = np.array([shape.input for shape in self.shapes])
        self.is_table = np.array([shape.kind == "table" for shape in self.shapes], bool)
        self.factor_costs = np.array([vocabulary.factor_cost(shape) for shape in self.shapes])

        self.scale = float(np.abs(target - target[0]).max()) or 1.0
        self.residual = self.roots * (target - target[0]) / self.scale
        self.basis = np.empty((limit + 1, len(target)))
        self.rank = 0

        most = 1 + _SEEDS + _HINTED_SEEDS + 2 * limit
        self.parents: list[Product] = []
        self.parent_values = np.empty((most, len(target)), np.float32)
        self.dots, self.unspanned, self.floors, self.costs = np.zeros((4, most, len(self.shapes)))
        self.take(())
        self.add_parent(())

    def best(self, price: float) -> Product:
        """The empty product if no term is worth its price."""
        live = slice(len(self.parents))
        is_new = self.unspanned[live] > self.floors[live]
        merits = self.dots[live] ** 2 / np.where(is_new, self.unspanned[live] * self.costs[live], np.inf)
        if not merits.size or merits.max() * self.scale**2 <= price:
            return ()
        parent, factor = np.unravel_index(merits.argmax(), merits.shape)
        self.floors[parent, factor] = np.inf
        return (*self.parents[parent], self.shapes[factor])

    def take(self, term: Product) -> None:
        direction = self.roots * _unit(self.vocabulary.column(term))
        basis = self.basis[: self.rank]
        for _ in range(2):  # once is not orthogonal enough
            direction -= (basis @ direction) @ basis
        direction /= np.linalg.norm(direction)
        self.basis[self.rank] = direction
        self.rank += 1
        step = direction @ self.residual
        self.residual -= step * direction
        live = slice(len(self.parents))
        along = (self.parent_values[live] * direction.astype(np.float32)) @ self.factors
        self.dots[live] -= step * along
        self.unspanned[live] -= along**2

    def add_parent(self, parent: Product) -> None:
        is_full = len(parent) >= SETTINGS.most_factors or any(shape.kind == "table" for shape in parent)
        if is_full or parent in self.parents:
            return
        place = len(self.parents)
        self.parents.append(parent)
        self.parent_values[place] = self.roots * _unit(self.vocabulary.column(parent))
        values = self.parent_values[place]
        directions = np.vstack([self.basis[: self.rank], self.residual], dtype=np.float32)
        along = (directions * values) @ self.factors
        squares = values**2 @ self.squares
        self.dots[place] = along[-1]
        self.unspanned[place] = squares - np.sum(along[:-1] ** 2, axis=0)
        barred = squares < SETTINGS.least_overlap * (values @ values) * self.mean_squares
        if parent:
            barred |= self.is_table | (squares**2 < SETTINGS.least_support * (values**4 @ self.fourth_powers))
        for shape in parent:
            barred |= self.inputs == shape.input
        self.floors[place] = np.where(barred, np.inf, _LEAST_NOVELTY * squares + 1e-30)
        self.costs[place] = self.vocabulary.cost(parent) + SETTINGS.factor_cost + self.factor_costs


def _unit(values: Floats) -> Floats:
    """Scaled to at most 1, and with no values so small that single precision would be slow on them."""
    scaled = values / (np.abs(values).max() or 1)
    return np.where(np.abs(scaled) < 1e-6, 0.0, scaled)
