"""Which terms the models on the list use."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.core.inputs import Input
from prequential_cli.core.shapes import Product
from prequential_cli.methods.terms.naming import family_name, in_own_units
from prequential_cli.methods.terms.shapes import Scaling

LEAST_INCLUSION = 0.05
MOST_SHAPES = 40


class Usage(NamedTuple):
    """What the list's models are made of."""

    members: Flags  # (models, terms)
    smooth: float  # the share that have a smooth part

    def inclusion(self, terms: Ints | list[int]) -> float:
        """The probability of any of these terms."""
        return float(self.members[:, terms].any(axis=1).mean())


def family_inclusions(terms: Floats, usage: Usage, inputs: list[Input]) -> dict[str, float]:
    """By `family_name`, for following terms through time."""
    families = defaultdict(list)
    for position in range(1, len(terms)):
        families[family_name(terms[position], inputs)].append(position)
    found = {name: usage.inclusion(members) for name, members in families.items()}
    return {
        name: share
        for name, share in (found | {"smooth(…)": usage.smooth}).items()
        if share >= LEAST_INCLUSION
    }


def probable_shapes(terms: Floats, usage: Usage, scaling: Scaling) -> list[Product]:
    """The most probable terms but the constant, in the inputs' own units."""
    order = np.argsort(-usage.members.sum(axis=0), kind="stable")[: 1 + MOST_SHAPES]
    return [product for position in order if (product := in_own_units(terms[position], scaling))]
