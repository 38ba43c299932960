"""The comparators of the paper's method, under their registered names."""

from prequential_cli.methods.paper.base import EnsembleLearner
from prequential_cli.methods.paper.penalised import Lasso, LeastSquares, Ridge
from prequential_cli.methods.paper.reweighed import BestModel, MedianModel, Stacking
from prequential_cli.methods.paper.whole_lists import Aic, Bic, ChainList, FixedList, Mdl, OccamsWindow

COMPARATORS: dict[str, type[EnsembleLearner]] = {
    "best_model": BestModel,
    "median_model": MedianModel,
    "stacking": Stacking,
    "fixed_list": FixedList,
    "mcmc": ChainList,
    "occam": OccamsWindow,
    "aic": Aic,
    "bic": Bic,
    "mdl": Mdl,
    "least_squares": LeastSquares,
    "ridge": Ridge,
    "lasso": Lasso,
}
