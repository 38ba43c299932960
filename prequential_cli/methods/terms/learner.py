"""The average over sparse models as a learner of its own: Gaussian noise, and no missing inputs."""

from prequential_cli.core.refitting import RefittingLearner
from prequential_cli.core.rows import forgetting
from prequential_cli.methods.terms.posterior import Posterior
from prequential_cli.methods.terms.search import Effort
from prequential_cli.methods.terms.selection import QUICK, THOROUGH, select
from prequential_cli.methods.terms.summary import family_inclusions


class TermsLearner(RefittingLearner[Posterior]):
    """A Bayesian average over small models, each a few terms and perhaps a smooth part.

    Examples
    --------
    >>> import numpy as np
    >>> from prequential_cli.core.inputs import Input
    >>> x = np.linspace(0, 1, 50)[:, None]
    >>> learner = TermsLearner([Input("x")])
    >>> learner.learn(x, 3 * x[:, 0] ** 2)
    >>> learner.conclude().mean(np.array([[0.5]])).round(3)
    array([0.75])
    """

    takes_weights = True

    def conclude(self) -> Posterior:
        self.require_rows()
        return self._search(self.rows, THOROUGH)

    def inclusion_by_name(self) -> dict[str, float]:
        posterior = self.current()
        return family_inclusions(posterior.features.terms, posterior.usage, self.inputs)

    def _search(self, rows: int, effort: Effort = QUICK) -> Posterior:
        return select(forgetting(self.learned.pick(slice(rows)), self.half_life), self.inputs, effort)

    def _updated(self, fit: Posterior, batch: slice) -> Posterior:
        rows = self.learned.pick(batch)
        return fit.given(forgetting(rows, self.half_life), retained=0.5 ** (len(rows.y) / self.half_life))
