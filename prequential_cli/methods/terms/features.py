"""The columns of the averaged model, as functions of the inputs."""

from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.methods.terms.shapes import Scaling, fill_terms
from prequential_cli.methods.terms.smooth import InducingPoints, fill_covariances


class Features(NamedTuple):
    """Everything that some listed model uses: the constant and the other terms, then the inducing."""

    scaling: Scaling
    terms: Floats
    inducing: InducingPoints

    def design(self, x: Floats, *, spare: int = 0) -> Floats:
        """Laid out (features, rows), with `spare` more rows left for the caller to fill."""
        v = self.scaling.apply(x)
        count = len(self.terms) + self.inducing.centres.shape[1]
        design = np.empty((count + spare, len(x)))
        fill_terms(self.terms, v, design)
        fill_covariances(self.inducing, v, self.scaling.categorical, design[len(self.terms) : count])
        return design
