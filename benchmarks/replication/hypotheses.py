"""Experiments on where the published curves that we cannot reproduce might come from."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.replication.evidence import markdown_table
from prequential_cli.files import short_digest, write_text
from prequential_cli.methods.paper.average import SolvedList
from prequential_cli.reports.study import with_error
from prequential_cli.studies.cells import Cell, expand
from prequential_cli.studies.comparators import Rule, on_the_papers_lists
from prequential_cli.studies.config import StudyConfig
from prequential_cli.studies.fits import Step, draw_batches
from prequential_cli.studies.published import published_curves

RUNS = 300
LOG_SMALLEST_DOUBLE = np.log(np.finfo(float).smallest_subnormal)


def _cell(**settings: Any) -> Cell:
    config = StudyConfig.model_validate({"min_models": 100, **settings})
    return expand(config, config.tau)[0]


def _final_errors(cell: Cell, rule: Rule) -> list[str]:
    fits = on_the_papers_lists(rule, cell, draw_batches(cell, range(RUNS)))
    errors = cell["noise_sd"] ** 2 + cell.scorer.excess(fits.predictors)[fits.which[:, -1]]
    return [with_error(column.mean(), column.std(ddof=1) / RUNS**0.5) for column in errors.T]


def _by_evidence(listed: SolvedList, step: Step) -> np.ndarray:
    return listed.mixture(listed.average.weights)


def _equally(listed: SolvedList, step: Step) -> np.ndarray:
    return listed.mixture(np.full(len(listed.average.weights), 1 / len(listed.average.weights)))


def equal_weights() -> str:
    """The final error on the paper's own lists, if the models' weights carry no information."""
    rows, taus = [], [0.8, 1.2, 2.0]
    for figure in (4, 5):
        curve = published_curves(figure)[0]
        cell = _cell(**curve.settings, tau=taus)
        rows += [
            [f"{figure}.1", "published", *(f"{value:.2f}" for value in curve.ape[np.isin(curve.taus, taus)])],
            ["", "weighted by evidence", *_final_errors(cell, _by_evidence)],
            ["", "weighted equally", *_final_errors(cell, _equally)],
        ]
    return markdown_table(["Panel", "Curve", *(f"τ = {tau:g}" for tau in taus)], rows)


def underflow() -> str:
    """The share of runs in which every listed model's evidence, as a plain double, is zero."""
    rows = []
    for figure in (1, 3):
        second_kind, first_kind = (published_curves(figure)[panel] for panel in (0, 3))
        for tau, step, published in (
            (0.6, 10, second_kind.ape[second_kind.taus == 0.6][0]),
            (first_kind.taus[0], 1, first_kind.ape[0]),
        ):
            best = _best_log_evidence(_cell(**second_kind.settings, init="random", tau=tau, steps=step))
            share = np.mean(best < LOG_SMALLEST_DOUBLE)
            rows.append(
                [
                    figure,
                    f"{tau:g}",
                    step,
                    f"{published:.1f}",
                    f"{share:.1%} ± {np.sqrt(share * (1 - share) / RUNS):.1%}",
                    f"{np.median(best):.0f}",
                ]
            )
    return markdown_table(
        ["Fig.", "τ", "Step", "Published error", "Runs that underflow", "Median best log evidence"], rows
    )


def _best_log_evidence(cell: Cell) -> np.ndarray:
    found = []

    def note(listed: SolvedList, step: Step) -> np.ndarray:
        design, y = step.design, step.y
        if len(y) == cell["steps"] * cell["batch_size"]:
            best = listed.average.weights.argmax()
            x = design[:, [0, *listed.basis[listed.models.members[best, : listed.models.sizes[best]], 0]]]
            covariance = listed.prior.variance * np.eye(len(y)) + x @ x.T / cell.delta
            found.append(
                -0.5 * (np.linalg.slogdet(2 * np.pi * covariance)[1] + y @ np.linalg.solve(covariance, y))
            )
        return _by_evidence(listed, step)

    on_the_papers_lists(note, cell, draw_batches(cell, range(RUNS)))
    return np.array(found)


def stored(experiment: Callable[[], str], root: Path) -> str:
    """An experiment's table, computed once for each version of this file and of the method."""
    path = root / f".{experiment.__name__}-{short_digest([Path(__file__).read_text(), _cell().record()])}.md"
    if not path.exists():
        write_text(path, experiment())
    return path.read_text(encoding="utf-8")
