"""The peers for real tables. Each gives a mean and quantiles, on y and, where it can, on log y.

CatBoost and EBM take their quantiles from the errors on a quarter of the rows (split conformal prediction),
and are then fitted again to all. The Gaussian process and mgcv give their own.
"""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.stats import nbinom, norm

from benchmarks.measure import scratch
from benchmarks.tables import Split
from prequential_cli.arrays import Floats

LEVELS = np.arange(1, 200) / 200
PROCESS_ROWS = 3500
PROCESS_TUNING_ROWS = 800


class Answer(NamedTuple):
    mean: Floats
    quantiles: Floats  # (rows, LEVELS)


Peer = Callable[[Split], Answer]


def peers(split: Split) -> Iterator[tuple[str, Peer]]:
    plain = {"catboost": catboost, "ebm": ebm, "process": gaussian_process}
    if shutil.which("Rscript"):
        plain["mgcv"] = mgcv
    everything = np.append(split.y, split.test_y)
    for name, peer in plain.items():
        yield name, peer
        if everything.min() > 0:
            yield f"{name}, log", lambda split, peer=peer: on_logarithms(peer, split)
    if "mgcv" in plain and everything.min() == 0 and (everything % 1 == 0).all():
        yield "mgcv, negative binomial", lambda split: mgcv(split, family="nb")


def on_logarithms(peer: Peer, split: Split) -> Answer:
    quantiles = np.exp(peer(split._replace(y=np.log(split.y))).quantiles)
    return Answer(quantiles.mean(axis=1), quantiles)


def _labels(x: pd.DataFrame) -> list[str]:
    return [name for name in x if not pd.api.types.is_numeric_dtype(x[name])]


def _with_text_gaps(x: pd.DataFrame) -> pd.DataFrame:
    return x.fillna(dict.fromkeys(_labels(x), "missing")).astype(dict.fromkeys(_labels(x), object))


def _filled(split: Split) -> pd.DataFrame:
    """All the rows, with each gap in a number filled by the median, and flagged."""
    x = _with_text_gaps(pd.concat([split.x, split.test_x], ignore_index=True))
    flags = x.isna().loc[:, split.x.isna().any().to_numpy() & x.isna().any()].add_prefix("no ").astype(float)
    return pd.concat([x.fillna(split.x.median(numeric_only=True)), flags], axis=1)


def _standardised(split: Split) -> list[Floats]:
    x = pd.get_dummies(_filled(split))
    x = x.to_numpy(float) / np.where(x.dtypes == "bool", 1.0, x.std() + 1e-12)
    return np.split(x - x.mean(axis=0), [len(split.y)])


def _catboost(kind: str, x: pd.DataFrame, y: Floats, **settings: int):
    import catboost

    options = {"thread_count": 1, "verbose": False, "allow_writing_files": False, "cat_features": _labels(x)}
    return getattr(catboost, kind)(**options, **settings).fit(_with_text_gaps(x), y)


def catboost(split: Split, *, refit: bool = True) -> Answer:
    """With its defaults. A second, short model of the errors' size scales the conformal residuals."""
    cut, (x, y, test_x, _) = len(split.y) * 3 // 4, split
    x, test_x = _with_text_gaps(x), _with_text_gaps(test_x)
    model = _catboost("CatBoostRegressor", x[:cut], y[:cut])
    errors = y[cut:] - model.predict(x[cut:])
    half = len(errors) // 2
    sizes = _catboost("CatBoostRegressor", x[cut:][:half], np.abs(errors[:half]), iterations=100)

    def scale(rows: pd.DataFrame) -> Floats:
        return np.maximum(sizes.predict(rows), 0) + 0.25 * np.abs(errors).mean()

    residuals = np.quantile(errors[half:] / scale(x[cut:][half:]), LEVELS, method="weibull")
    mean = (_catboost("CatBoostRegressor", x, y) if refit else model).predict(test_x)
    return Answer(mean, mean[:, None] + np.outer(scale(test_x), residuals))


def ebm(split: Split) -> Answer:
    """With four bags and ten interactions, since its defaults take minutes a table."""
    from interpret.glassbox import ExplainableBoostingRegressor

    def fitted(rows: slice, bags: int) -> ExplainableBoostingRegressor:
        model = ExplainableBoostingRegressor(outer_bags=bags, interactions=10, n_jobs=1, max_bins=256)
        return model.fit(x[rows], split.y[rows])

    cut, x = len(split.y) * 3 // 4, _with_text_gaps(split.x)
    errors = split.y[cut:] - fitted(slice(cut), 1).predict(x[cut:])
    mean = fitted(slice(None), 4).predict(_with_text_gaps(split.test_x))
    return Answer(mean, mean[:, None] + np.quantile(errors, LEVELS, method="weibull"))


def _matern(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The Matérn 5/2 correlation, and minus twice its derivative by the squared distance."""
    distance = np.sqrt(5 * cdist(a, b, "sqeuclidean"))
    decay = np.exp(-distance)
    return (1 + distance + distance**2 / 3) * decay, 5 / 3 * (1 + distance) * decay


def gaussian_process(split: Split) -> Answer:
    """Matérn 5/2, with a length scale for each column, set by the evidence on some of the rows."""
    x, test_x = _standardised(split)
    x, y = x[:PROCESS_ROWS], ((split.y - split.y.mean()) / split.y.std())[:PROCESS_ROWS]

    def loss(logs: Floats) -> tuple[float, Floats]:
        signal, noise = np.exp(logs[:2])
        v, few = x[:PROCESS_TUNING_ROWS] / np.exp(logs[2:]), y[:PROCESS_TUNING_ROWS]
        correlation, slope = _matern(v, v)
        factor = cho_factor(signal * correlation + noise * np.eye(len(few)))
        inverse = cho_solve(factor, np.eye(len(few)))
        pull = inverse - np.outer(inverse @ few, inverse @ few)
        pairs = signal * pull * slope
        by_length = pairs.sum(axis=0) @ v**2 - np.einsum("ij,ij->j", v, pairs @ v)
        gradient = np.r_[signal * np.sum(pull * correlation) / 2, noise * np.trace(pull) / 2, by_length]
        return few @ inverse @ few / 2 + np.log(np.diag(factor[0])).sum(), gradient

    start = np.r_[0.0, -2.0, np.full(x.shape[1], np.log(x.shape[1]) / 2)]
    bounds = [(-5, 7), (-12, 1), *[(-3, 7)] * x.shape[1]]
    logs = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B", options={"maxiter": 50}).x
    (signal, noise), lengths = np.exp(logs[:2]), np.exp(logs[2:])
    lower = np.linalg.cholesky(signal * _matern(x / lengths, x / lengths)[0] + noise * np.eye(len(y)))
    cross = solve_triangular(lower, signal * _matern(x / lengths, test_x / lengths)[0], lower=True)
    mean = split.y.mean() + split.y.std() * solve_triangular(lower, y, lower=True) @ cross
    sd = split.y.std() * np.sqrt(np.maximum(signal - (cross**2).sum(axis=0), 0) + noise)
    return Answer(mean, mean[:, None] + np.outer(sd, norm.ppf(LEVELS)))


_MGCV = """
suppressMessages(library(mgcv))
all <- read.csv("x.csv", stringsAsFactors = TRUE)
train <- all[!is.na(all$y), ]
most <- max(3, nrow(train) %/% (2 * ncol(train)))
term <- function(name) {
  count <- length(unique(train[[name]]))
  if (count < 2) NULL
  else if (is.factor(train[[name]])) sprintf("s(%s, bs = 're')", name)
  else if (count < 5) name
  else sprintf("s(%s, bs = 'cr', k = %d)", name, min(count - 1, 10, most))
}
formula <- reformulate(unlist(lapply(setdiff(names(all), "y"), term)), "y")
model <- bam(formula, data = train, family = FAMILY(), discrete = TRUE, drop.unused.levels = FALSE)
found <- predict(model, all[is.na(all$y), ], se.fit = TRUE)
spread <- if (is.null(model$family$getTheta)) model$sig2 else model$family$getTheta(TRUE)
write.csv(data.frame(fit = found$fit, se = found$se.fit, spread = spread), "out.csv")
"""


def write_for_r(split: Split, path: Path) -> None:
    """All the rows, under plain names and with their gaps filled. The test rows have no y."""
    x = _filled(split)
    x = x.assign(**{name: "L" + x[name].astype(str) for name in _labels(x)}).astype(
        {name: float for name in x if x[name].dtype == bool}
    )
    x.columns = [f"x{position}" for position in range(x.shape[1])]
    x.assign(y=np.append(split.y, np.full(len(split.test_y), np.nan))).to_csv(path, index=False)


def mgcv(split: Split, family: str = "gaussian") -> Answer:
    """Additive: a spline for each number, and a random effect for each label."""
    with scratch() as folder:
        write_for_r(split, folder / "x.csv")
        subprocess.run(
            ["Rscript", "-e", _MGCV.replace("FAMILY", family)], cwd=folder, check=True, capture_output=True
        )
        fit, se, spread = pd.read_csv(folder / "out.csv", index_col=0).to_numpy().T
    if family == "nb":
        return Answer(
            np.exp(fit), nbinom.ppf(LEVELS, spread[:, None], (spread / (spread + np.exp(fit)))[:, None])
        )
    return Answer(fit, fit[:, None] + np.outer(np.sqrt(se**2 + spread), norm.ppf(LEVELS)))


def catboost_classes(split: Split) -> Answer:
    model = _catboost("CatBoostClassifier", split.x, split.y)
    return Answer(model.predict_proba(_with_text_gaps(split.test_x))[:, 1], np.empty(0))


def logistic(split: Split) -> Answer:
    """With its ridge chosen by cross-validated log loss."""
    from sklearn.linear_model import LogisticRegressionCV

    x, test_x = _standardised(split)
    model = LogisticRegressionCV(scoring="neg_log_loss", max_iter=500).fit(x, split.y)
    return Answer(model.predict_proba(test_x)[:, 1], np.empty(0))
